//! How likely a language model finds a text after a prompt.

use super::raw::{Entry, Output};
use super::{Context, Pace, Token, log_sum_exp};
use anyhow::{Context as _, Result};

impl Context {
    /// The mean log-probability of a text's tokens. Each takes a row of logits, so keep it short.
    pub fn likelihood(&mut self, prompt: &[Token], text: &[Token], pace: &mut Pace) -> Result<f32> {
        let (_, read) = text.split_last().context("the text is empty")?;
        let mut entries = self.rewind_to_predict(prompt, Output::All)?;
        let (first, mut sum) = (entries.len() - 1, 0.0);
        entries.extend(
            (prompt.len()..).zip(read).map(|(at, token)| Entry::in_trunk(at, *token, Output::All)),
        );
        self.run(&entries, pace, |at, logits| {
            sum += logits[text[at - first] as usize] - log_sum_exp(logits.iter().copied());
        })?;
        Ok(sum / text.len() as f32)
    }
}
