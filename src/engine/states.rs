//! What a model makes of a text part of the way up. The pass stops there, which saves the rest.

use super::raw::Output;
use super::{Context, Pace, Token};
use anyhow::{Result, ensure};

impl Context {
    /// The last token's hidden state after each of `layers`, which count from 0 and ascend.
    pub fn hidden_states(
        &mut self,
        tokens: &[Token],
        layers: &[usize],
        pace: &mut Pace,
    ) -> Result<Vec<Vec<f32>>> {
        self.tap.stop_after(layers);
        let read = self
            .rewind_to_predict(tokens, Output::None)
            .and_then(|entries| self.run(&entries, pace, |_, _| ()));
        let states = self.tap.take_states();
        self.tap.stop_after(&[]);
        read?;
        ensure!(states.len() == layers.len(), "the model does not show its layers' outputs");
        Ok(states)
    }
}
