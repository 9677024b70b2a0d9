//! Free writing.

use super::{Context, Pace, Token, choose::log_sum_exp};
use anyhow::{Context as _, Result};

#[derive(Debug)]
pub struct Generated {
    pub text: String,
    /// The geometric mean of the written tokens' probabilities.
    pub confidence: f32,
}

impl Context {
    /// Writes the likeliest tokens until the turn ends, `enough` says so, or `limit` are written.
    pub fn generate(
        &mut self,
        prompt: &[Token],
        limit: usize,
        pace: &mut Pace,
        mut enough: impl FnMut(&str) -> bool,
    ) -> Result<Generated> {
        let model = self.model().clone();
        let (mut tokens, mut bytes, mut log_probability) = (prompt.to_vec(), Vec::new(), 0.0);
        for _ in 0..limit {
            let logits = self.logits(&tokens, pace)?;
            let best = (0..).zip(&logits).max_by(|a, b| a.1.total_cmp(b.1));
            let (token, logit) = best.context("the vocabulary is empty")?;
            if model.vocab().ends_turn(token) {
                break;
            }
            log_probability += logit - log_sum_exp(logits.iter().copied());
            tokens.push(token);
            bytes.extend(model.vocab().bytes(token));
            if enough(&String::from_utf8_lossy(&bytes)) {
                break;
            }
        }
        let written = (tokens.len() - prompt.len()).max(1);
        Ok(Generated {
            text: String::from_utf8_lossy(&bytes).into_owned(),
            confidence: (log_probability / written as f32).exp(),
        })
    }
}
