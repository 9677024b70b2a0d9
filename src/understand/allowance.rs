//! How much risk a reading may carry in the model's eyes, given what else speaks for it.
//!
//! A risk is the share of near misses that the probe likes as much as this reading. The more a
//! sentence is like the examples, the fewer near misses it could be, and the more risk is allowed.
//! The numbers were chosen on the sets that docs/accuracy.md marks as seen.

use super::{draft::Draft, weigh::Weighed};
use crate::config::Caution;
use crate::probe::Opinion;

/// The likeness to the examples that a free paraphrase has, and a near miss too.
const USUAL_LIKENESS: f32 = 0.4;
/// The allowance doubles with each such gain in likeness.
const DOUBLING_LIKENESS: f32 = 0.17;
/// With fewer examples than this, likeness to them is weaker evidence.
const ENOUGH_EXAMPLES: f32 = 10.0;
/// For a sentence whose words are all in the examples, which leaves little room for another sense.
const FAMILIAR_FACTOR: f32 = 2.0;
/// For an owner's intent that only asks, or a question on what piwit keeps. Its wordings vary most, and a mistake switches nothing.
const ASKING_FACTOR: f32 = 4.0;
/// A wrong guess costs only a question.
const GUESS_FACTOR: f32 = 6.0;
/// The same for a sentence whose form speaks against it.
const DOUBTED_GUESS_FACTOR: f32 = 2.0;
/// Whatever speaks for a reading, the model can veto it beyond these.
const MAX_ACTING_RISK: f32 = 0.5;
const MAX_GUESSING_RISK: f32 = 0.7;
const MAX_DOUBTED_RISK: f32 = 0.2;
/// With less support from the classifier, a reading is at most a guess.
const LEAST_ACTING_SUPPORT: f32 = 0.3;
/// A probe can't tell risks below the first apart, and below the second it is not worth its tokens.
const LEAST_RISK: f32 = 0.005;
const LEAST_GUESSING_RISK: f32 = 0.02;

/// The risk that is allowed at the usual likeness.
fn usual_risk(caution: Caution) -> f32 {
    match caution {
        Caution::Cautious => 0.02,
        Caution::Balanced => 0.05,
        Caution::Eager => 0.125,
    }
}

pub struct Allowance {
    to_act: f32,
    to_guess: f32,
}

impl Allowance {
    pub fn new(draft: &Draft, weighed: &Weighed, caution: Caution) -> Self {
        let entry = &weighed.skill.catalogue.entries[draft.entry];
        // Its name and description count for two.
        let examples = (entry.examples.len().max(2) as f32 / ENOUGH_EXAMPLES).min(1.0);
        let likeness = weighed.heard.prediction.strength.min(1.0) * examples.sqrt();
        let only_asks = entry.habits.asks && !entry.built_in
            || entry.question && entry.action().is_piwits_own();
        let factor = |applies: bool, factor: f32| if applies { factor } else { 1.0 };
        let risk = usual_risk(caution)
            * ((likeness - USUAL_LIKENESS) / DOUBLING_LIKENESS).exp2()
            * draft.confidence
            * factor(draft.familiar, FAMILIAR_FACTOR)
            * factor(only_asks, ASKING_FACTOR);
        let to_guess = match draft.doubt {
            Some(_) => (risk * DOUBTED_GUESS_FACTOR).min(MAX_DOUBTED_RISK),
            None => (risk * GUESS_FACTOR).min(MAX_GUESSING_RISK),
        };
        let may_act = draft.doubt.is_none()
            && !draft.lacks_direction
            && draft.confidence >= LEAST_ACTING_SUPPORT;
        Self { to_act: if may_act { risk.min(MAX_ACTING_RISK) } else { 0.0 }, to_guess }
    }

    /// For one clause of several, whose likeness says nothing of the words around it.
    pub fn beside_other_words(self, caution: Caution) -> Self {
        Self { to_act: self.to_act.min(usual_risk(caution)), ..self }
    }

    pub fn is_hopeless(&self) -> bool {
        self.to_guess < LEAST_GUESSING_RISK
    }

    pub fn acts(&self, opinion: Opinion) -> bool {
        opinion.risk.max(LEAST_RISK) <= self.to_act
    }

    pub fn guesses(&self, opinion: Opinion) -> bool {
        opinion.risk <= self.to_guess
    }

    pub fn share_used(&self, opinion: Opinion) -> f32 {
        opinion.risk.max(LEAST_RISK) / self.to_guess
    }
}
