//! How much the loaded model's odds are worth. It is measured on the device, on built-in probes.

use super::first_word::FirstWordScorer;
use crate::base::cache::Cache;
use crate::engine::{Context, Pace};
use crate::language::PROMPTS;
use anyhow::Result;

/// Added to the variance, so that a dozen probes never make a model seem infallible.
const DOUBT: f32 = 0.5;
/// The most that the model's word can count for, either way.
pub const MAX_EVIDENCE: f32 = 4.0;

pub struct Trust {
    cache: Cache,
    key: String,
    /// The odds for each probe's two questions, so far. They are saved, so a restart resumes.
    odds: Vec<[f32; 2]>,
}

impl Trust {
    pub fn new(scorer: &FirstWordScorer, cache: &Cache) -> Self {
        let key =
            format!("trust {} {trust_probes:?}", scorer.id(), trust_probes = PROMPTS.trust_probes);
        Self { odds: cache.load(&key).unwrap_or_default(), cache: cache.clone(), key }
    }

    /// Puts the next probe to the model. Returns false when there was none left.
    pub fn probe(
        &mut self,
        scorer: &FirstWordScorer,
        context: &mut Context,
        pace: &mut Pace,
    ) -> Result<bool> {
        let Some([text, answered, open]) = PROMPTS.trust_probes.get(self.odds.len()) else {
            return Ok(false);
        };
        let mut odds = |question| {
            scorer.read(context, question, &[(*text).into()], pace).map(|one| one[0].odds)
        };
        self.odds.push([odds(answered)?, odds(open)?]);
        log::debug!("odds on the probes: {:.1?}", self.odds);
        self.cache.store(&self.key, &self.odds);
        Ok(true)
    }

    /// How much likelier such odds are for an answer than for none, as a logarithm. It is 0 until
    /// the probes are done, and for a model that can't tell the two apart.
    pub fn evidence(&self, odds: f32) -> f32 {
        if self.odds.len() < PROMPTS.trust_probes.len() { 0.0 } else { evidence(&self.odds, odds) }
    }
}

/// Takes both kinds of question to give normal distributions of one width.
fn evidence(probes: &[[f32; 2]], odds: f32) -> f32 {
    let mean = |value: &dyn Fn(&[f32; 2]) -> f32| {
        probes.iter().map(value).sum::<f32>() / probes.len() as f32
    };
    let (answered, open) = (mean(&|probe| probe[0]), mean(&|probe| probe[1]));
    let variance =
        mean(&|probe| f32::midpoint((probe[0] - answered).powi(2), (probe[1] - open).powi(2)));
    let slope = (answered - open).max(0.0) / (variance + DOUBT);
    (slope * (odds - f32::midpoint(answered, open))).clamp(-MAX_EVIDENCE, MAX_EVIDENCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_counts_for_as_much_as_it_can_tell_whatever_its_leaning() {
        let sharp = [[3.0, 0.0], [2.0, -1.0], [4.0, 1.0]];
        let eager = sharp.map(|probe| probe.map(|odds| odds + 5.0));
        assert!(evidence(&sharp, 3.0) > 2.0 && evidence(&sharp, 0.0) < -2.0);
        assert_eq!(evidence(&eager, 7.0), evidence(&sharp, 2.0));
        assert_eq!(evidence(&[[1.0, 3.0], [3.0, 1.5]], 9.0), 0.0);
    }
}
