//! Free writing.

use super::{Context, Pace, Token};
use anyhow::{Context as _, Result};

#[derive(Debug)]
pub struct Generated {
    pub text: String,
    /// Whether the model ended its turn, rather than being stopped.
    pub ended: bool,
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
        let (mut tokens, mut bytes) = (prompt.to_vec(), Vec::new());
        let mut ended = false;
        for _ in 0..limit {
            let logits = self.logits(&tokens, pace)?;
            let best = (0..).zip(&logits).max_by(|a, b| a.1.total_cmp(b.1));
            let (token, _) = best.context("the vocabulary is empty")?;
            ended = model.vocab().ends_turn(token);
            if ended {
                break;
            }
            tokens.push(token);
            bytes.extend(model.vocab().bytes(token));
            if enough(&String::from_utf8_lossy(&bytes)) {
                break;
            }
        }
        Ok(Generated { text: String::from_utf8_lossy(&bytes).into_owned(), ended })
    }
}
