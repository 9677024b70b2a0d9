//! The constant start of a prompt, evaluated once and kept in memory and on disk.

use super::context::shared_len;
use super::{Context, Pace, Token, sys};
use crate::base::cache::Cache;
use anyhow::{Result, ensure};

pub struct Prefix {
    tokens: Vec<Token>,
    state: Vec<u8>,
}

#[cfg(test)]
impl Prefix {
    pub fn len(&self) -> usize {
        self.tokens.len()
    }
}

impl Context {
    /// Evaluates what two samples of a prompt start with, unless `cache` already holds that.
    pub fn prefix(
        &mut self,
        samples: [&[Token]; 2],
        cache: &Cache,
        pace: &mut Pace,
    ) -> Result<Prefix> {
        // The last shared token may merge with other text, so it is left out.
        let tokens = samples[0][..shared_len(samples[0], samples[1]).saturating_sub(1)].to_vec();
        let key = format!("prefix {} {tokens:?}", self.model().id());
        if let Some(state) = cache.get(&key) {
            let prefix = Prefix { tokens: tokens.clone(), state };
            if self.restore(&prefix).is_ok() {
                return Ok(prefix);
            }
        }

        self.read(&tokens, pace)?;
        let context = self.raw.as_ptr();
        // SAFETY: the context is live, and the buffer is passed with its length.
        let state = unsafe {
            let mut state = vec![0; sys::llama_state_seq_get_size(context, 0)];
            let written =
                sys::llama_state_seq_get_data(context, state.as_mut_ptr(), state.len(), 0);
            state.truncate(written);
            state
        };
        cache.put(&key, &state);
        Ok(Prefix { tokens, state })
    }

    /// Puts the prefix back, so that a prompt that starts with it costs only its own tokens.
    pub fn restore(&mut self, prefix: &Prefix) -> Result<()> {
        if self.held.starts_with(&prefix.tokens) && !self.model().is_recurrent() {
            return Ok(());
        }
        self.clear();
        let state = &prefix.state;
        // SAFETY: the buffer is passed with its length, and llama.cpp wrote it for this model.
        let read = unsafe {
            sys::llama_state_seq_set_data(self.raw.as_ptr(), state.as_ptr(), state.len(), 0)
        };
        ensure!(read > 0, "a saved state does not fit the model");
        self.held.clone_from(&prefix.tokens);
        Ok(())
    }
}
