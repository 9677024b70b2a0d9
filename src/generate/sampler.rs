//! From logits to the next token.

use crate::engine::{Token, largest};

/// A token that is less likely than this share of the likeliest is never drawn.
const MIN_P: f32 = 0.05;

pub struct Sampler {
    temperature: f32,
    random: fastrand::Rng,
}

impl Sampler {
    pub fn new(temperature: f32, seed: Option<u64>) -> Self {
        Self { temperature, random: seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed) }
    }

    pub fn pick(&mut self, mut logits: Vec<f32>) -> Token {
        if self.temperature > 0.0 {
            let floor = logits[largest(&logits) as usize] + MIN_P.ln();
            // The largest after adding Gumbel noise is a draw from the softmax.
            for logit in &mut logits {
                *logit = match *logit >= floor {
                    true => *logit - self.temperature * (-self.random.f32().max(1e-9).ln()).ln(),
                    false => f32::NEG_INFINITY,
                };
            }
        }
        largest(&logits)
    }
}
