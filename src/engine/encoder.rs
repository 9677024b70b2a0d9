//! A BERT model's last hidden states, which the embedder and the judges build on.

use super::raw::{Entry, Output, Raw};
use super::{Model, Token, sys};
use anyhow::{Result, bail, ensure};
use std::rc::Rc;

pub(super) struct Encoder {
    raw: Raw,
    /// The tokens that open and close a text.
    pub start: Token,
    pub end: Token,
}

impl Encoder {
    pub fn new(model: &Rc<Model>, max_tokens: usize) -> Result<Self> {
        let [start, end] = model.vocab().tokenize("", true, false)[..] else {
            bail!("it is not a BERT model")
        };
        let raw = Raw::new(model, |params| {
            let size = max_tokens as u32;
            (params.n_ctx, params.n_batch, params.n_ubatch) = (size, size, size);
            params.embeddings = true;
            params.pooling_type = sys::LLAMA_POOLING_TYPE_NONE;
        })?;
        Ok(Self { raw, start, end })
    }

    pub fn model(&self) -> &Model {
        &self.raw.model
    }

    /// One row of the model's width for each token.
    pub fn states(&self, tokens: &[Token]) -> Result<Vec<f32>> {
        let entry = |(position, &token)| Entry::in_trunk(position, token, Output::All);
        self.raw.decode(&tokens.iter().enumerate().map(entry).collect::<Vec<_>>())?;
        // SAFETY: every token was an output, so there is a row for each. They are copied before
        // the context is used again.
        unsafe {
            let rows = sys::llama_get_embeddings(self.raw.as_ptr());
            ensure!(!rows.is_null(), "the model gave no embedding");
            Ok(std::slice::from_raw_parts(rows, tokens.len() * self.model().width()).to_vec())
        }
    }
}
