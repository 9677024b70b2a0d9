//! Which block answers, and the chance that it does. `training/calibration.py` fits the weights.

use super::blocks::{Block, FEATURES};
use crate::engine::{Reading, dot, log_sum_exp, sigmoid};
use crate::library::passages::Passage;
use crate::models::Difference;
use anyhow::Result;

/// A lone block has no rival to be measured against, so its log-odds are cut off here.
const MAX_LOG_ODDS: f32 = 5.0;

pub struct Weights {
    /// For the reader's fit, and then for each feature.
    merit: Vec<f32>,
    /// For the same, then for the log-odds of a block's share, and then a constant.
    trust: Vec<f32>,
}

/// A block that has been read.
pub struct Candidate<'a> {
    pub block: Block<'a>,
    pub reading: Reading,
    /// The logarithm of its share: the chance that it is the right one, if any is.
    pub merit: f32,
}

impl Candidate<'_> {
    pub fn share(&self) -> f32 {
        self.merit.exp()
    }

    /// The passage that is likeliest to answer.
    pub fn lead(&self) -> &Passage {
        let all = self.block.passages.iter().zip(&self.reading.picks);
        all.rev().max_by(|a, b| a.1.total_cmp(b.1)).map_or(&self.block.passages[0], |it| it.0)
    }

    fn inputs(&self) -> Vec<f32> {
        [&[self.reading.fit], &self.block.features[..]].concat()
    }
}

impl Weights {
    pub fn new(trained: &Difference) -> Result<Self> {
        trained.calibration(&FEATURES).map(|[merit, trust]| Self { merit, trust })
    }

    /// The best first.
    pub fn rank<'a>(&self, read: Vec<(Block<'a>, Reading)>) -> Vec<Candidate<'a>> {
        let mut all = Vec::from_iter(read.into_iter().map(|(block, reading)| Candidate {
            block,
            reading,
            merit: 0.0,
        }));
        all.iter_mut().for_each(|it| it.merit = dot(&it.inputs(), &self.merit));
        reorder(&mut all);
        all
    }

    /// The chance that a block answers the question, if it and its like have this share.
    pub fn confidence(&self, candidate: &Candidate, share: f32) -> f32 {
        let log_odds = (share / (1.0 - share).max(f32::EPSILON)).ln().min(MAX_LOG_ODDS);
        sigmoid(dot(&[candidate.inputs(), vec![log_odds, 1.0]].concat(), &self.trust))
    }
}

/// After a change to the merits: has the shares sum to 1 again, and puts the best first.
pub fn reorder(all: &mut [Candidate]) {
    let total = log_sum_exp(all.iter().map(|it| it.merit));
    all.iter_mut().for_each(|it| it.merit -= total);
    all.sort_by(|a, b| b.merit.total_cmp(&a.merit));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_weights_are_for_these_features_and_no_others() {
        let trained = Difference::new(&crate::models::READER).unwrap();
        let weights = Weights::new(&trained).unwrap();
        assert_eq!(
            (weights.merit.len(), weights.trust.len()),
            (FEATURES.len() + 1, FEATURES.len() + 3)
        );
        let mut renamed = FEATURES;
        renamed[0] = "another";
        assert!(trained.calibration(&renamed).is_err());
    }
}
