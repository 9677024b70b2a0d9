//! The only place that says act, ask or decline.
//!
//! A candidate without doubts is taken at once. One whose doubts the language model can dispel is put to
//! it. A sentence's commands are taken all together, or not at all.

use super::candidate::Candidate;
use super::check::Checked;
use super::doubt::{Doubt, Weight};
use super::propose::{Command, Proposal};
use super::read::grammar;
use super::thresholds::Thresholds;
use super::turn::Understood;
use super::{Parser, Scored, Setting, dialogue};
use crate::engine::Pace;
use crate::home::Action;
use crate::language::{Reason, text::terms};
use crate::probe::Opinion;
use anyhow::Result;

/// Without the model's opinion, it takes this much confidence to be offered as a guess.
const UNCHECKED_GUESS: f32 = 0.6;
/// Beyond this chance that none of a command's candidates is meant, it is like no intent at all.
const UNLIKE_ANY: f32 = 0.5;

pub enum Decision {
    Act(Vec<Checked>),
    /// They are carried out if the speaker agrees.
    Guess(Vec<Checked>),
    /// One of them lacks a device, a value or a time.
    Ask(Vec<Checked>),
    Decline(Reason),
}

impl Decision {
    pub fn commands(&self) -> &[Checked] {
        match self {
            Self::Act(all) | Self::Guess(all) | Self::Ask(all) => all,
            Self::Decline(_) => &[],
        }
    }

    /// Its commands, to be proposed again some other time.
    pub fn candidates(&self) -> Vec<Candidate> {
        self.commands().iter().map(|it| Candidate::clone(it).remembered()).collect()
    }

    /// Whether there is no need to look for another reading.
    pub fn is_sure(&self) -> bool {
        matches!(self, Self::Act(_))
    }

    /// For choosing between two readings of one sentence. A reason that names the trouble is worth more than none.
    pub fn merit(&self) -> u8 {
        match self {
            Self::Act(_) => 4,
            Self::Ask(all) if all.iter().all(|it| it.doubts.is_empty()) => 3,
            Self::Ask(_) | Self::Guess(_) => 2,
            Self::Decline(reason) => u8::from(!reason.is_doubt()),
        }
    }
}

impl Parser {
    pub(super) fn decide(
        &self,
        proposal: Proposal<Checked>,
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Understood> {
        let (mut chosen, mut readings, mut for_documents) = (Vec::new(), Vec::new(), None);
        // A question that is none of the intents goes to the documents, if it comes with a command.
        let is_command = |it: &Command<Checked>| {
            !it.asks || it.candidates.first().is_some_and(|it| it.intent.built_in)
        };
        let (has_command, mut refusal) =
            (proposal.commands.len() > 1 && proposal.commands.iter().any(is_command), None);
        // In "did you stop the fan", the first two words are no question of their own.
        let is_whole_question = |it: &Command<Checked>| it.asks && !terms(&it.heard).is_empty();
        for command in &proposal.commands {
            let opinions = self.opinions(command, &proposal.sentence, setting, pace)?;
            readings.extend(Scored::all(command, &opinions, setting.home));
            match self.choose(command, &opinions) {
                Ok(one) => match self.with_free_text(one, setting, pace)? {
                    Ok(one) => chosen.push(one),
                    Err(reason) => refusal = Some(reason),
                },
                Err(reason)
                    if has_command && is_whole_question(command) && reason.is_no_command() =>
                {
                    for_documents = Some(command.heard.clone())
                }
                Err(reason) => refusal = Some(reason),
            }
            if refusal.is_some() {
                break;
            }
        }
        let decision = refusal.map_or_else(|| together(chosen, setting), Decision::Decline);
        let for_documents = for_documents.filter(|_| !decision.commands().is_empty());
        Ok(Understood { decision, readings, for_documents, is_answer: proposal.is_answer })
    }

    fn needs_model(&self, candidate: &Checked) -> bool {
        candidate.doubts.iter().any(|doubt| doubt.weight() != Weight::NeedsYes)
            || !self.settings.stages.fast && !candidate.words.all.is_empty()
    }

    /// The model's opinions of the likeliest candidates, until one of them is good enough to act on.
    fn opinions(
        &self,
        command: &Command<Checked>,
        sentence: &str,
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Vec<Opinion>> {
        let mut opinions = Vec::new();
        for candidate in command.candidates.iter().take_while(|it| self.needs_model(it)) {
            let thresholds = Thresholds::new(candidate, self.settings.caution);
            if thresholds.is_hopeless() {
                break;
            }
            let Some(opinion) = self.opinion(candidate, sentence, setting, pace)? else { break };
            opinions.push(opinion);
            if thresholds.acts(opinion) {
                break;
            }
        }
        Ok(opinions)
    }

    /// The candidate to go on with. It has no doubts left unless it takes a yes.
    fn choose(&self, command: &Command<Checked>, opinions: &[Opinion]) -> Result<Checked, Reason> {
        let thresholds = |candidate| Thresholds::new(candidate, self.settings.caution);
        let judged =
            command.candidates.iter().zip(opinions).map(|(it, of)| (it, thresholds(it), *of));
        let best = judged
            .filter(|(_, thresholds, opinion)| thresholds.guesses(*opinion))
            .min_by(|a, b| a.1.share_used(a.2).total_cmp(&b.1.share_used(b.2)));
        let first = command.candidates.first();
        let (candidate, confidence, is_sure) = match (best, first) {
            (Some((it, thresholds, opinion)), _) => {
                (it, opinion.probability, thresholds.acts(opinion) && !self.only_guesses)
            }
            (_, Some(it)) if !self.needs_model(it) => {
                (it, it.support.confidence, it.doubts.is_empty())
            }
            (_, Some(it)) if opinions.is_empty() && is_likely(it) => {
                (it, it.support.confidence, false)
            }
            _ => return Err(why_declined(command)),
        };
        // What changes nothing needs no yes.
        let only_reads = command.asks
            && candidate.intent.built_in
            && candidate.intent.question
            && candidate.words.unused.iter().any(|it| it.is_target())
            && !candidate.has_doubt(Weight::Against);
        Ok(candidate
            .clone()
            .settled(confidence, (!is_sure && !only_reads).then_some(Doubt::Unconfirmed)))
    }
}

fn is_likely(candidate: &Checked) -> bool {
    candidate.support.confidence >= UNCHECKED_GUESS
        && !candidate.has_doubt(Weight::Against)
        && !candidate.doubts.contains(&Doubt::AsideMayMatter)
}

fn why_declined(command: &Command<Checked>) -> Reason {
    let is_unlike_any = command.refusal > UNLIKE_ANY;
    let doubts = command.candidates.iter().take(1).flat_map(|it| &it.doubts);
    let doubted = doubts.filter(|_| !is_unlike_any).find_map(Doubt::reason);
    let unsure = if is_unlike_any { Reason::NoMatch } else { Reason::Unclear };
    doubted.or(command.reason.clone()).unwrap_or(unsure)
}

/// What becomes of a sentence, given one candidate for each of its commands.
fn together(chosen: Vec<Checked>, setting: Setting) -> Decision {
    // "It's dark, open the blinds" asks for no lamp.
    let is_remark = |it: &Checked| it.intent.remark && grammar::is_complaint(&it.words.unused);
    let has_plain_command = !chosen.iter().all(is_remark);
    let mut all: Vec<Checked> = Vec::new();
    for candidate in chosen.into_iter().filter(|it| !(has_plain_command && is_remark(it))) {
        if !all.iter().any(|earlier| earlier.has_same_effect(&candidate)) {
            all.push(candidate);
        }
    }
    match all {
        none if none.is_empty() => Decision::Decline(Reason::NoMatch),
        all if !setting.acts && all.iter().any(|it| needs_say(it, setting)) => {
            Decision::Decline(Reason::OnlyOnSay)
        }
        all if all.iter().any(|it| dialogue::question(it, setting).is_some()) => Decision::Ask(all),
        all if all.iter().any(|it| !it.doubts.is_empty()) => Decision::Guess(all),
        all => Decision::Act(all),
    }
}

/// Whether a caller that only parses would have no use for it. One with only its own intents gets
/// no built-in ones but those for its delays.
fn needs_say(candidate: &Checked, setting: Setting) -> bool {
    use Action::{CancelAllTimers, CancelTimer, TimerStatus};
    let is_for_delays = matches!(candidate.action(), CancelTimer | CancelAllTimers | TimerStatus);
    let knows_home = setting.recognisers.iter().any(|it| it.knows_home());
    candidate.action().is_piwits_own() || candidate.intent.built_in && !is_for_delays && !knows_home
}
