//! A linear reading of one layer, with a record of how often near misses fool it.

use super::regression::Linear;
use crate::engine::sigmoid;
use crate::engine::{Model, dot};
use crate::language::ProbeTask;
use serde::{Deserialize, Serialize};
use std::fmt;

/// Scores of near misses that are kept, evenly spread. This gives risks in steps of half a percent.
const QUANTILES: usize = 200;

#[derive(Clone, Deserialize, Serialize)]
pub struct Probe {
    /// The fingerprints of what it was fitted with.
    pub(super) prompt: u32,
    pub(super) pairs: u32,
    pub(super) layer: usize,
    /// The area under the ROC curve on held-out pairs: 0.5 is chance, and 1 is perfect.
    pub auc: f32,
    /// How held-out near misses scored, ascending.
    near_misses: Vec<f32>,
    bias: f32,
    weights: Vec<f32>,
}

/// What the probe makes of one sentence and one candidate.
#[derive(Clone, Copy, Debug)]
pub struct Opinion {
    pub probability: f32,
    /// The share of held-out near misses that look as much like a request as this does. Unlike a
    /// probability, it means the same for a strong model and a weak one.
    pub risk: f32,
}

/// The scores that pairs got from fits that had not seen them.
pub struct HeldOut {
    pub wanted: Vec<f32>,
    /// Ascending.
    pub unwanted: Vec<f32>,
}

impl HeldOut {
    pub fn auc(&self) -> f32 {
        let beaten = |score: &f32| self.unwanted.partition_point(|other| other < score);
        let wins: usize = self.wanted.iter().map(beaten).sum();
        wins as f32 / (self.wanted.len() * self.unwanted.len()) as f32
    }
}

impl Probe {
    pub(super) fn new(task: &ProbeTask, layer: usize, linear: Linear, held_out: &HeldOut) -> Self {
        let unwanted = &held_out.unwanted;
        let quantile = |at: usize| unwanted[(2 * at + 1) * unwanted.len() / (2 * QUANTILES)];
        Self {
            prompt: super::prompt_fingerprint(task),
            pairs: super::pairs::fingerprint(task),
            layer,
            auc: held_out.auc(),
            near_misses: (0..QUANTILES).map(quantile).collect(),
            bias: linear.bias,
            weights: linear.weights,
        }
    }

    pub(super) fn rejecting_all(layer: usize, width: usize) -> Self {
        let (near_misses, weights) = (vec![0.0; QUANTILES], vec![0.0; width]);
        Self { prompt: 0, pairs: 0, layer, auc: 0.5, near_misses, bias: f32::MIN, weights }
    }

    pub(super) fn suits(&self, model: &Model, task: &ProbeTask) -> bool {
        self.prompt == super::prompt_fingerprint(task)
            && self.weights.len() == model.width()
            && self.layer < model.layers()
    }

    pub(super) fn opinion(&self, state: &[f32]) -> Opinion {
        let score = dot(&self.weights, state) + self.bias;
        let lower = self.near_misses.partition_point(|other| *other < score);
        Opinion { probability: sigmoid(score), risk: 1.0 - lower as f32 / QUANTILES as f32 }
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "layer {}, held-out AUC {:.3}", self.layer, self.auc)
    }
}
