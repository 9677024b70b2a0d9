//! How far to trust the model beside the classifier. It is measured on the device, for whatever
//! model is loaded, on the examples that the classifier found hardest when they were left out.

use crate::engine::log_sum_exp;
use serde::{Deserialize, Serialize};

/// The most tokens that the model reads for one catalogue, its prompt included.
pub const BUDGET: usize = 3000;
/// No option counts as less likely than this, so that neither side alone can rule one out.
const LEAST: f32 = 1e-3;

/// The log-probabilities of the classifier and of the model are weighted and added.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Fusion {
    pub classifier: f32,
    pub model: f32,
    /// Added for "none", which some models favour and others never pick.
    pub none: f32,
}

/// Serves until the measurement is done: it leans towards declining.
pub const CAUTIOUS: Fusion = Fusion { classifier: 1.0, model: 0.3, none: 0.5 };

impl Fusion {
    /// Each option is (the classifier's probability, the model's). The last one is "none".
    pub fn apply(self, options: &[(f32, f32)]) -> Vec<f32> {
        let logit = |(prior, model): &(f32, f32)| {
            self.classifier * prior.max(1e-9).ln() + self.model * model.max(LEAST).ln()
        };
        let mut logits: Vec<_> = options.iter().map(logit).collect();
        *logits.last_mut().expect("none is always an option") += self.none;
        let total = log_sum_exp(logits.iter().copied());
        logits.iter().map(|logit| (logit - total).exp()).collect()
    }
}

/// What has been measured so far. It is saved as it grows, so a restart resumes.
#[derive(Default, Serialize, Deserialize)]
pub struct Trials {
    /// The options of each probe, and which of them was right.
    pub results: Vec<(Vec<(f32, f32)>, usize)>,
    pub probes_done: usize,
    pub tokens: usize,
}

impl Trials {
    /// The weights under which the right answers were likeliest, kept near the usual ones unless
    /// the evidence is strong.
    pub fn fit(&self) -> Fusion {
        let loss = |fusion: &Fusion| {
            let surprise =
                |(options, right): &(Vec<_>, usize)| -fusion.apply(options)[*right].max(0.01).ln();
            let prior = 20.0 * (fusion.classifier - 1.0).powi(2)
                + 4.0 * (fusion.model - 0.4).powi(2)
                + 8.0 * fusion.none.powi(2);
            self.results.iter().map(surprise).sum::<f32>() + prior
        };
        let steps = |range: std::ops::RangeInclusive<i8>, step: f32| {
            range.map(move |n| f32::from(n) * step)
        };
        let grid = steps(7..=13, 0.1).flat_map(|classifier| {
            steps(1..=24, 0.05).flat_map(move |model| {
                steps(-4..=4, 0.25).map(move |none| Fusion { classifier, model, none })
            })
        });
        let best = grid.map(|fusion| (loss(&fusion), fusion)).min_by(|a, b| a.0.total_cmp(&b.0));
        best.map_or(CAUTIOUS, |best| best.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_trusted_as_far_as_it_is_right() {
        let weight = |share_right: f32| {
            let mut random = fastrand::Rng::with_seed(7);
            let trial = |_| {
                (
                    vec![(0.45, 0.9), (0.45, 0.09), (0.1, 0.01)],
                    usize::from(random.f32() > share_right),
                )
            };
            Trials { results: (0..100).map(trial).collect(), ..Trials::default() }.fit().model
        };
        assert!(weight(0.95) > 0.8, "{}", weight(0.95));
        assert!(weight(0.5) < 0.2, "{}", weight(0.5));
    }
}
