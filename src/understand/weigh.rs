//! One clause against the catalogues: what it could mean, and how likely each meaning is.

use super::clauses::{trimmed, without_courtesy};
use super::draft::{Draft, Setting};
use super::learn::{Heard, Learnt, Scope};
use super::mentions::{Item, outline, plain_items};
use super::{skill::Skill, slots};
use crate::engine::{Embedder, Pace};
use crate::language::{Reason, Word};
use anyhow::Result;

/// Entries that are tried on a clause, from the classifier's likeliest down.
const TRIED: usize = 12;
/// Readings that are kept, for the model and for `--explain`.
const SHORTLIST: usize = 3;
/// What is left of an entry's probability when the words don't suit it, or it lacks a value.
const MISFIT: f32 = 0.02;
const INCOMPLETE: f32 = 0.25;
/// The same when another reading explains every word, and it does not.
const UNEXPLAINED: f32 = 0.1;
/// A reading explains nothing if it has less than this share of the likeliest one's probability.
const RIVAL: f32 = 0.3;
/// How sharply a lead in raw score decides between the home's intents and the user's own.
const ROUTING: f32 = 12.0;

/// From this raw score on, an owner's intent goes before a built-in one that needs no device.
const OWN_PRECEDENCE: f32 = 0.6;

pub struct Weighed<'a> {
    pub skill: &'a Skill,
    pub heard: Heard,
    /// What could be done, likeliest first. With `refusal`, the confidences sum to 1.
    pub drafts: Vec<Draft>,
    /// The probability that none of them is meant.
    pub refusal: f32,
    /// Why the likeliest entry that can't be done can't, if it outweighs "none of them".
    pub reason: Option<Reason>,
}

/// `items` are the clause as the home reads it, and `words` as it was said.
pub fn weigh<'a>(
    skills: &'a [Skill],
    items: &[Item],
    words: &[Word],
    setting: Setting,
    embedder: &Embedder,
    pace: &mut Pace,
) -> Result<Weighed<'a>> {
    let mut heard = Vec::new();
    for skill in skills {
        let words =
            if skill.scope == Scope::Home { outline(setting.home, items) } else { words.to_vec() };
        let mut sentence = skill.learnt.hear(words, embedder, pace)?;
        if skill.scope == Scope::Home {
            skill.learnt.look_again(
                &mut sentence,
                &skill.catalogue.entries,
                setting.text,
                embedder,
                pace,
            )?;
        } else {
            Learnt::heed_dictation(&mut sentence, &skill.catalogue.entries);
        }
        let mut all = drafts(skill, sentence, items, setting);
        // An outline that fits well says little when its names are not the home's.
        if all.refusal > 0.5 && skill.scope == Scope::Home {
            all.heard.prediction.strength *= 0.4;
        }
        heard.push(all);
    }
    heard.sort_by(|a, b| a.heard.prediction.strength.total_cmp(&b.heard.prediction.strength));
    let mut best = heard.pop().expect("there is at least one catalogue");
    if let Some(rival) = heard.pop() {
        if rival.goes_before(&best) {
            return Ok(rival);
        }
        if best.goes_before(&rival) {
            return Ok(best);
        }
        let lead = best.heard.prediction.strength - rival.heard.prediction.strength;
        let doubt = (1.0 - rival.refusal) / (1.0 + (ROUTING * lead).exp());
        best.drafts.iter_mut().for_each(|draft| draft.confidence *= 1.0 - doubt);
        best.refusal += (1.0 - best.refusal) * doubt;
    }
    Ok(best)
}

fn drafts<'a>(skill: &'a Skill, heard: Heard, items: &[Item], setting: Setting) -> Weighed<'a> {
    let (entries, priors) = (&skill.catalogue.entries, &heard.prediction.probabilities);
    let mut order: Vec<_> = (0..entries.len()).collect();
    order.sort_by(|a, b| priors[*b].total_cmp(&priors[*a]));
    let untried: f32 = order.iter().skip(TRIED).map(|number| priors[*number]).sum();
    let none = priors[entries.len()];
    let (mut drafts, mut refusal, mut reason): (Vec<Draft>, _, _) =
        (Vec::new(), none + untried * MISFIT, None);
    for &number in order.iter().take(TRIED) {
        let (entry, prior) = (&entries[number], priors[number]);
        let own_items;
        let items = if skill.scope == Scope::Home || entry.has_area_slot() {
            items
        } else {
            own_items = trimmed(&plain_items(&without_courtesy(heard.words.clone()))).to_vec();
            &own_items
        };
        match Draft::new(skill, number, items, &heard, setting) {
            Ok(mut draft) => {
                let lacks = draft.missing(entry).is_some() && skill.scope == Scope::Home;
                draft.confidence = prior * if lacks { INCOMPLETE } else { 1.0 };
                let effect = |draft: &Draft| {
                    let entry = &entries[draft.entry];
                    (
                        &entry.name,
                        draft.targets.clone(),
                        slots::render(entry, &draft.values),
                        draft.missing(entry),
                    )
                };
                match drafts.iter_mut().find(|other| effect(other) == effect(&draft)) {
                    Some(same) => {
                        same.confidence += draft.confidence;
                        same.explained |= draft.explained;
                        same.lacks_direction &= draft.lacks_direction;
                        same.familiar |= draft.familiar;
                    }
                    None => drafts.push(draft),
                }
            }
            Err(obstacle) => {
                refusal += prior * if obstacle.misfit { MISFIT } else { 1.0 };
                reason = reason.or((prior > none).then_some(obstacle.reason));
            }
        }
    }
    // Known words can leave out the one that matters, as "set the brightness" does "higher".
    let likeliest = drafts.iter().map(|draft| priors[draft.entry]).fold(0.0, f32::max);
    drafts.iter_mut().for_each(|it| it.explained &= priors[it.entry] >= RIVAL * likeliest);
    if drafts.iter().any(|draft| draft.explained && draft.quoted.is_empty()) {
        drafts.iter_mut().filter(|it| !it.explained).for_each(|it| it.confidence *= UNEXPLAINED);
    }
    drafts.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    refusal +=
        drafts.drain(drafts.len().min(SHORTLIST)..).map(|draft| draft.confidence).sum::<f32>();
    let total = refusal + drafts.iter().map(|draft| draft.confidence).sum::<f32>();
    drafts.iter_mut().for_each(|draft| draft.confidence /= total);
    Weighed { skill, heard, drafts, refusal: refusal / total, reason }
}

impl Weighed<'_> {
    /// An owner's own timer, list or reminder wins over the one that piwit would keep.
    fn goes_before(&self, other: &Self) -> bool {
        let is_kept =
            |draft: &Draft| other.skill.catalogue.entries[draft.entry].action().is_piwits_own();
        let gives_way = !other.skill.knows_home() || other.drafts.first().is_some_and(is_kept);
        // Without devices, a loose fit to a timer counts for less than the owner's own values.
        let has_more_to_go_by = !other.skill.knows_home()
            && other.drafts.first().is_some_and(|draft| !draft.explained)
            && self.drafts.first().is_some_and(|draft| draft.values.len() > 1);
        let is_alike = self.heard.prediction.strength >= OWN_PRECEDENCE;
        let is_likely = self.confidence() > 0.5 && (is_alike || has_more_to_go_by);
        self.skill.scope == Scope::Own && is_likely && gives_way
    }

    pub fn confidence(&self) -> f32 {
        self.drafts.first().map_or(0.0, |draft| draft.confidence)
    }
}
