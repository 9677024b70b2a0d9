//! One clause against the catalogues: what it could mean, and how likely each meaning is.

use super::Command;
use super::aim::{filled, tagged_texts};
use crate::engine::Pace;
use crate::language::{CUES, PHRASES, Reason, Word, extent};
use crate::understand::candidate::Candidate;
use crate::understand::learn::{Heard, Recogniser, Scope, masked};
use crate::understand::read::grammar::{self, trimmed, without_courtesy};
use crate::understand::read::{Entity, Token, clauses, names::outline, plain_tokens};
use crate::understand::{Parser, Setting, check};
use anyhow::Result;

/// Intents that are tried on a clause, from the likeliest down.
const TRIED: usize = 12;
/// Candidates that are kept, for the model and for `--explain`.
const SHORTLIST: usize = 3;
/// What is left of an intent's probability when the words don't suit it, or it lacks a value.
const MISFIT: f32 = 0.02;
const INCOMPLETE: f32 = 0.25;
/// The same when another candidate explains every word, and it does not.
const UNEXPLAINED: f32 = 0.1;
/// A candidate explains nothing if it has less than this share of the likeliest one's probability.
const RIVAL: f32 = 0.3;
/// Nor does it with less confidence than this.
const PLAIN: f32 = 0.6;
/// How sharply a lead in likeness decides between the home's intents and the owner's.
const ROUTING: f32 = 12.0;
/// What is left of the home's likeness when the names in a clause are not the home's.
const FOREIGN_NAMES: f32 = 0.4;
/// From this likeness on, an owner's intent goes before a built-in one that needs no device.
const OWN_PRECEDENCE: f32 = 0.6;

/// What one catalogue makes of a clause.
pub struct Ranking<'a> {
    pub command: Command,
    pub recogniser: &'a Recogniser,
    /// To its nearest intent's examples.
    pub likeness: f32,
}

impl Parser {
    /// `tokens` are the clause as the home reads it, and `said` as it was said.
    pub(super) fn rank<'a>(
        &self,
        tokens: &[Token],
        said: &[Word],
        setting: Setting<'a>,
        pace: &mut Pace,
    ) -> Result<Ranking<'a>> {
        let (mut tokens, mut all) = (grammar::with_verb(tokens, setting.text), Vec::new());
        let recent = setting.memory.last_devices();
        if let Some(at) = clauses::pronoun(&tokens).filter(|_| !recent.is_empty()) {
            tokens[at].entity = Entity::Pronoun(recent.into());
        }
        for recogniser in setting.recognisers {
            let heard = match recogniser.scope {
                Scope::Home => {
                    let outline = masked(&outline(setting.home, &tokens), &tagged_texts(&tokens));
                    let mut heard = recogniser.hear(outline, &self.models.embedder, pace)?;
                    recogniser.heed(self.tagger.leaning(&tokens), &mut heard);
                    heard
                }
                _ => recogniser.hear(said.into(), &self.models.embedder, pace)?,
            };
            all.push(ranked(recogniser, &heard, &tokens, setting));
        }
        all.sort_by(|a, b| a.likeness.total_cmp(&b.likeness));
        let mut best = all.pop().expect("there is at least one catalogue");
        match all.pop() {
            Some(rival) if rival.goes_before(&best) => best = rival,
            Some(rival) if !best.goes_before(&rival) => {
                let (lead, own) = (best.likeness - rival.likeness, &mut best.command);
                let doubt = (1.0 - rival.command.refusal) / (1.0 + (ROUTING * lead).exp());
                own.candidates.iter_mut().for_each(|it| it.support.confidence *= 1.0 - doubt);
                own.refusal += (1.0 - own.refusal) * doubt;
            }
            _ => {}
        }
        for candidate in &mut best.command.candidates {
            candidate.doubt_if(candidate.support.confidence < PLAIN, super::Doubt::Unexplained);
        }
        best.command.heard = setting.text[extent(said.iter())].into();
        best.command.asks = PHRASES.question.starting(&grammar::unnamed(&tokens)).is_some();
        Ok(best)
    }
}

fn ranked<'a>(
    recogniser: &'a Recogniser,
    heard: &Heard,
    tokens: &[Token],
    setting: Setting,
) -> Ranking<'a> {
    let (intents, priors) = (&recogniser.catalogue.specs, &heard.prediction.probabilities);
    let (is_home, none) = (recogniser.scope == Scope::Home, priors[intents.len()]);
    let plain = plain_tokens(&without_courtesy(heard.words.clone()));
    let mut order = Vec::from_iter(0..intents.len());
    order.sort_by(|a, b| priors[*b].total_cmp(&priors[*a]));
    let untried: f32 = order.iter().skip(TRIED).map(|number| priors[*number]).sum();
    let (mut refusal, mut reason, mut likeliest) = (none + untried * MISFIT, None, 0.0_f32);
    let (mut all, named) = (Vec::<Candidate>::new(), tokens);
    for &number in order.iter().take(TRIED) {
        let (intent, prior) = (&intents[number], priors[number]);
        if intent.is_only_described() {
            refusal += prior;
            continue;
        }
        let tokens = if is_home || intent.has_area_slot() { tokens } else { trimmed(&plain) };
        let candidate =
            filled(intent, tokens, recogniser.text_values(intent, setting.text, heard), setting);
        let mut candidate =
            match candidate.and_then(|it| check::obstacle(&it, setting).map_or(Ok(it), Err)) {
                Ok(candidate) => candidate,
                Err(obstacle) => {
                    refusal += prior * if obstacle.is_misfit { MISFIT } else { 1.0 };
                    reason = reason.or((prior > none).then_some(obstacle.reason));
                    continue;
                }
            };
        candidate.doubt_if(
            !is_home && has_other_command(&candidate, named),
            super::Doubt::AsideMayMatter,
        );
        let is_incomplete = is_home && candidate.missing().is_some();
        candidate.support.confidence *= prior * if is_incomplete { INCOMPLETE } else { 1.0 };
        recogniser.note_support(number, heard, &mut candidate);
        // Known words can leave out the one that matters, as "set the brightness" does "higher".
        likeliest = likeliest.max(prior);
        let same = all.iter_mut().find(|other| other.has_same_effect(&candidate));
        let is_plain = (same.is_some() || prior >= RIVAL * likeliest)
            && recogniser.explains(&candidate)
            && !recogniser.lacks_direction(&candidate, setting.home);
        candidate = if is_plain { candidate.explained() } else { candidate };
        match same {
            Some(same) => merge(same, candidate),
            None => all.push(candidate),
        }
    }
    give_way(&mut all);
    all.sort_by(|a, b| b.support.confidence.total_cmp(&a.support.confidence));
    refusal += all.drain(all.len().min(SHORTLIST)..).map(|it| it.support.confidence).sum::<f32>();
    let total = refusal + all.iter().map(|it| it.support.confidence).sum::<f32>();
    all.iter_mut().for_each(|it| it.support.confidence /= total);
    let refusal = refusal / total;
    let likeness =
        heard.prediction.strength * if is_home && refusal > 0.5 { FOREIGN_NAMES } else { 1.0 };
    let command =
        Command { candidates: all, refusal, reason, ..Command::only(Err(Reason::NoMatch), "") };
    Ranking { command, recogniser, likeness }
}

/// Whether one of the home's devices is named beside an owner's intent, as in "fan off and feed the fish".
fn has_other_command(candidate: &Candidate, tokens: &[Token]) -> bool {
    let is_strange = |it: &Token| {
        it.is_device() && !candidate.quotes(it) && !candidate.intent.says(&[it.as_ref()])
    };
    let mut parts = tokens.split(|it| it.is(CUES.sequence_joints));
    parts.clone().count() > 1
        && parts.any(|part| {
            part.iter().any(is_strange)
                && part.iter().any(|it| it.is(CUES.on_off) || it.is(CUES.command_verbs))
        })
}

/// Two intents have given the same command. It keeps the words of the one that explains them.
fn merge(first: &mut Candidate, mut second: Candidate) {
    if second.is_explained() && !first.is_explained() {
        std::mem::swap(first, &mut second);
    }
    first.support.confidence += second.support.confidence;
    first.support.likeness = first.support.likeness.max(second.support.likeness);
    first.support.is_familiar |= second.support.is_familiar;
}

/// A candidate that explains every word goes first, and among those, one that is for just this class of
/// device: "roll up" closes an awning, though it opens any other cover.
fn give_way(all: &mut Vec<Candidate>) {
    let is_plain = |it: &Candidate| it.is_explained() && it.words.quoted.is_empty();
    let is_for_its_class = |it: &Candidate| !it.intent.classes.is_empty() && !it.intent.question;
    if all.iter().any(|it| is_plain(it) && is_for_its_class(it)) {
        all.retain(is_for_its_class);
    }
    if all.iter().any(is_plain) {
        all.iter_mut()
            .filter(|it| !it.is_explained())
            .for_each(|it| it.support.confidence *= UNEXPLAINED);
    }
}

impl Ranking<'_> {
    /// An owner's own timer, list or reminder wins over the one that piwit would keep.
    fn goes_before(&self, other: &Self) -> bool {
        let (own, theirs) = (self.command.candidates.first(), other.command.candidates.first());
        let has_devices = other.recogniser.knows_home();
        let gives_way = !has_devices || theirs.is_some_and(|it| it.action().is_piwits_own());
        // Without devices, a loose fit to a timer counts for less than the owner's own values.
        let has_more_to_go_by = !has_devices
            && theirs.is_some_and(|it| !it.is_explained())
            && own.is_some_and(|it| it.values.len() > 1);
        let is_likely = self.command.confidence() > 0.5
            && (self.likeness >= OWN_PRECEDENCE || has_more_to_go_by);
        self.recogniser.scope == Scope::Own && is_likely && gives_way
    }
}
