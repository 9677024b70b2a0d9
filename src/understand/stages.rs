//! One clause is settled. A reading that explains every word is taken at once. Any other is put to
//! the model, and is then taken, offered as a guess, or declined.

use super::allowance::Allowance;
use super::{Scored, decide::Decider, draft::Draft, extract, grammar, guards, weigh::Weighed};
use crate::probe::Opinion;

use crate::language::{Reason, extent};
use anyhow::Result;

/// From here on, a reading that explains every word needs no second opinion.
const PLAIN: f32 = 0.6;
/// Without the model's opinion, it takes this much support to be offered as a guess.
const UNCHECKED_GUESS: f32 = 0.6;

impl Weighed<'_> {
    /// Whether the likeliest reading explains every word.
    pub fn is_plain(&self) -> bool {
        self.drafts.first().is_some_and(|draft| draft.explained && draft.confidence >= PLAIN)
    }
}

impl Decider<'_, '_> {
    /// `is_alone` tells that the sentence has no unexplained words outside this clause.
    pub fn settle(&mut self, weighed: Weighed, is_alone: bool) -> Result<Result<Draft, Reason>> {
        let is_plain = self.settings.stages.fast && is_alone && weighed.is_plain();
        let opinions = if is_plain { Vec::new() } else { self.consult(&weighed, is_alone)? };
        self.note_candidates(&weighed, &opinions);
        let likeliest = weighed.drafts.first();
        let chosen = match opinions.is_empty() {
            _ if is_plain => likeliest.cloned(),
            true => likeliest.cloned().and_then(|draft| self.unchecked_guess(draft)),
            false => self.judge(&weighed, &opinions, is_alone),
        };
        let doubt = likeliest.and_then(|draft| draft.doubt.clone());
        let Weighed { skill, refusal, reason, .. } = weighed;
        let unsure = if refusal > 0.5 { Reason::NoMatch } else { Reason::Unclear };
        let Some(mut draft) = chosen else {
            return Ok(Err(reason.or(doubt.filter(|_| refusal <= 0.5)).unwrap_or(unsure)));
        };
        let entry = draft.entry(self.skills);
        if !draft.untaught(entry).is_empty() {
            if self.settings.stages.model {
                let (text, models) = (self.setting.text, self.models);
                extract::fill(&mut draft, skill, text, models, self.context, self.pace)?;
            }
            if let Err(obstacle) = guards::check_leftovers(entry, &[], &draft.unused) {
                return Ok(Err(obstacle.reason));
            }
        }
        Ok(Ok(draft))
    }

    fn unchecked_guess(&self, draft: Draft) -> Option<Draft> {
        let only_tells = !draft.familiar && grammar::is_statement(&grammar::unnamed(&draft.unused));
        let entry = draft.entry(self.skills);
        let is_likely = draft.confidence >= UNCHECKED_GUESS
            && draft.doubt.is_none()
            && (!only_tells || entry.remark || entry.habits.asks);
        is_likely.then_some(Draft { is_guess: true, ..draft })
    }

    fn allowance(&self, draft: &Draft, weighed: &Weighed, is_alone: bool) -> Allowance {
        let allowance = Allowance::new(draft, weighed, self.settings.caution);
        if is_alone { allowance } else { allowance.beside_other_words(self.settings.caution) }
    }

    /// The model's opinions of the likeliest readings, until one of them is good enough to act on.
    fn consult(&mut self, weighed: &Weighed, is_alone: bool) -> Result<Vec<Opinion>> {
        let (mut opinions, Some(checker)) = (Vec::new(), self.checker) else {
            return Ok(Vec::new());
        };
        for draft in &weighed.drafts {
            let allowance = self.allowance(draft, weighed, is_alone);
            if allowance.is_hopeless() {
                break;
            }
            let action = draft.gloss(weighed, self.setting.home);
            let (models, sentence) = (self.models, self.sentence);
            let Some(opinion) =
                checker.check(sentence, &action, models, self.context, self.pace)?
            else {
                break;
            };
            opinions.push(opinion);
            if allowance.acts(opinion) {
                break;
            }
        }
        Ok(opinions)
    }

    /// The reading that is furthest within its allowance, if any is.
    fn judge(&self, weighed: &Weighed, opinions: &[Opinion], is_alone: bool) -> Option<Draft> {
        let allowance = |draft| self.allowance(draft, weighed, is_alone);
        let checked =
            weighed.drafts.iter().zip(opinions).map(|(it, opinion)| (it, allowance(it), *opinion));
        let (draft, allowance, opinion) = checked
            .filter(|(_, allowance, opinion)| allowance.guesses(*opinion))
            .min_by(|a, b| a.1.share_used(a.2).total_cmp(&b.1.share_used(b.2)))?;
        let is_guess = !allowance.acts(opinion);
        Some(Draft { is_guess, confidence: opinion.probability, ..draft.clone() })
    }

    fn note_candidates(&mut self, weighed: &Weighed, opinions: &[Opinion]) {
        let heard = self.setting.text[extent(weighed.heard.words.iter())].to_owned();
        let likeness = weighed.heard.prediction.strength;
        for (at, draft) in weighed.drafts.iter().enumerate() {
            let opinion = opinions.get(at);
            self.candidates.push(Scored {
                heard: heard.clone(),
                reading: draft.intent(self.skills, self.setting.home).to_string(),
                likeness,
                explained: draft.explained,
                fast: draft.confidence,
                model: opinion.map(|opinion| opinion.probability),
                risk: opinion.map(|opinion| opinion.risk),
                combined: opinion.map_or(draft.confidence, |opinion| opinion.probability),
            });
        }
        let reading = weighed.reason.as_ref().map_or("none".into(), Reason::to_string);
        let (fast, combined) = (weighed.refusal, weighed.refusal);
        self.candidates.push(Scored {
            heard,
            reading,
            likeness,
            fast,
            combined,
            ..Scored::default()
        });
    }
}
