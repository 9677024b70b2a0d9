//! How much risk a candidate may carry in the model's eyes, given what else speaks for it.
//!
//! A risk is the share of near misses that the probe likes as much as this candidate. The more a
//! sentence is like the examples, the fewer near misses it could be, and the more risk is allowed.
//! The numbers were chosen on the sets that docs/accuracy.md marks as seen.

use super::{check::Checked, doubt::Weight, read::Token};
use crate::config::Caution;
use crate::probe::Opinion;

/// The likeness to the examples that a free paraphrase has, and a near miss too.
const USUAL_LIKENESS: f32 = 0.4;
/// The risk that is allowed doubles with each such gain in likeness.
const DOUBLING_LIKENESS: f32 = 0.17;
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
/// Where no device is named, requests on other subjects come close to the built-in intents. So those need more,
/// and a tool needs as much of a lead over its siblings.
const LEAST_UNNAMED_SUPPORT: f32 = 0.6;
const LEAST_UNNAMED_LIKENESS: f32 = 0.35;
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

pub struct Thresholds {
    to_act: f32,
    to_guess: f32,
}

impl Thresholds {
    pub fn new(candidate: &Checked, caution: Caution) -> Self {
        let (intent, support) = (&candidate.intent, &candidate.support);
        let only_asks = intent.habits.asks && !intent.built_in
            || intent.question && intent.action().is_piwits_own();
        let factor = |applies: bool, factor: f32| if applies { factor } else { 1.0 };
        let by_likeness = ((support.likeness - USUAL_LIKENESS) / DOUBLING_LIKENESS).exp2();
        let risk = usual_risk(caution)
            * by_likeness
            * support.confidence
            * factor(support.is_familiar, FAMILIAR_FACTOR)
            * factor(only_asks, ASKING_FACTOR);
        // A description shares few words with a request, so a low likeness says little against a tool.
        let is_described = intent.is_only_described();
        let risk = if is_described {
            by_likeness.max(1.0) * usual_risk(caution) * support.confidence
        } else {
            risk
        };
        if candidate.has_doubt(Weight::Against) {
            return Self {
                to_act: 0.0,
                to_guess: (risk * DOUBTED_GUESS_FACTOR).min(MAX_DOUBTED_RISK),
            };
        }
        let is_unnamed = intent.built_in && !candidate.words.unused.iter().any(Token::is_target);
        let least =
            if is_unnamed || is_described { LEAST_UNNAMED_SUPPORT } else { LEAST_ACTING_SUPPORT };
        let is_loose =
            support.confidence < least || is_unnamed && support.likeness < LEAST_UNNAMED_LIKENESS;
        let may_act = !is_loose && !candidate.has_doubt(Weight::NeedsYes);
        let to_act = if may_act { risk.min(MAX_ACTING_RISK) } else { 0.0 };
        Self { to_act, to_guess: (risk * GUESS_FACTOR).min(MAX_GUESSING_RISK) }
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
