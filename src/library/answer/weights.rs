//! How much each feature counts. `scripts/fit-answers` makes `weights.json`, and nothing else does.
//!
//! Each set of weights is a conditional logit: an option's chance goes with the exponential of its
//! weighted features.

use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::LazyLock};

pub type Features = BTreeMap<&'static str, f32>;

pub static FITTED: LazyLock<Weights> = LazyLock::new(|| {
    serde_json::from_str(include_str!("weights.json")).expect("the built-in weights are valid")
});

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Weights {
    /// Which passage answers, if one does.
    pub passage: Linear,
    /// Which quote answers, or none: by the small models alone, and with the language model.
    pub without_model: Verdict,
    pub with_model: Verdict,
    /// The language model is asked only where the confidence without it lies between these.
    pub unsure: [f32; 2],
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Verdict {
    pub linear: Linear,
    /// The confidence that an answer needs.
    pub threshold: f32,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Linear(BTreeMap<String, f32>);

/// One question's options, each with whether it is right.
pub type Choice = Vec<(Features, bool)>;

/// Whether "none of these" is an option too, with a score of 0.
#[derive(Clone, Copy, PartialEq)]
pub enum Declining {
    Never,
    Allowed,
}

fn chances(scores: Vec<f32>, declining: Declining) -> Vec<f32> {
    let none = if declining == Declining::Allowed { 0.0 } else { f32::MIN };
    let total = crate::engine::log_sum_exp(scores.iter().copied().chain([none]));
    scores.into_iter().map(|score| (score - total).exp()).collect()
}

impl Linear {
    pub fn chances<'a>(
        &self,
        options: impl Iterator<Item = &'a Features>,
        declining: Declining,
    ) -> Vec<f32> {
        let term = |(name, value): (&&str, &f32)| value * self.0.get(*name).unwrap_or(&0.0);
        chances(options.map(|features| features.iter().map(term).sum()).collect(), declining)
    }

    /// Makes the right options as likely as it can, by gradient descent with momentum.
    pub fn fit(choices: &[&Choice], declining: Declining) -> Self {
        /// On squared weights, for the whole set. Features run from about -1 to 1.
        const PENALTY: f32 = 0.1;
        const RATE: f32 = 0.3;
        const MOMENTUM: f32 = 0.95;
        const STEPS: usize = 600;
        let first = choices.iter().find_map(|choice| choice.first());
        let names: Vec<_> = first.iter().flat_map(|option| option.0.keys()).collect();
        let dense = |choice: &&Choice| -> Vec<(Vec<f32>, bool)> {
            choice
                .iter()
                .map(|(features, right)| (features.values().copied().collect(), *right))
                .collect()
        };
        let teaches =
            |choice: &&&Choice| declining == Declining::Allowed || choice.iter().any(|it| it.1);
        let choices: Vec<_> = choices.iter().filter(teaches).map(dense).collect();
        let (mut weights, mut velocity) = (vec![0.0; names.len()], vec![0.0; names.len()]);
        for _ in 0..STEPS {
            let mut gradient: Vec<f32> = weights.iter().map(|weight| PENALTY * weight).collect();
            for choice in &choices {
                let scores = choice.iter().map(|(values, _)| crate::engine::dot(values, &weights));
                let chances = chances(scores.collect(), declining);
                let right: f32 =
                    choice.iter().zip(&chances).filter(|it| it.0.1).map(|it| it.1).sum();
                for ((values, is_right), chance) in choice.iter().zip(&chances) {
                    let error = chance
                        - if *is_right { chance / right.max(f32::MIN_POSITIVE) } else { 0.0 };
                    gradient.iter_mut().zip(values).for_each(|(sum, value)| *sum += error * value);
                }
            }
            for (at, gradient) in gradient.into_iter().enumerate() {
                velocity[at] = MOMENTUM * velocity[at] + gradient / choices.len().max(1) as f32;
                weights[at] -= RATE * velocity[at];
            }
        }
        let rounded = weights.into_iter().map(|weight| (weight * 1000.0).round() / 1000.0);
        Self(names.into_iter().map(|name| name.to_string()).zip(rounded).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fit_finds_the_feature_that_tells_and_learns_when_to_decline() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut option = |right: bool| {
            (Features::from([("one", 1.0), ("noise", random.f32()), ("sign", right.into())]), right)
        };
        let choices: Vec<Choice> =
            (0..60).map(|at| vec![option(false), option(at % 2 == 0)]).collect();
        let linear = Linear::fit(&Vec::from_iter(&choices), Declining::Allowed);
        let chances =
            |at: usize| linear.chances(choices[at].iter().map(|it| &it.0), Declining::Allowed);
        assert!(chances(0)[1] > 0.9 && chances(1).iter().sum::<f32>() < 0.1);
    }
}
