//! A BERT model's last hidden states, which the embedder and the reader build on.

use super::raw::{Entry, Output, Raw};
use super::{Model, Pace, Token, sys};
use anyhow::{Result, bail, ensure};
use std::rc::Rc;

/// Texts in one pass. They see nothing of each other, and need no padding.
const MAX_TEXTS: usize = 32;

pub(super) struct Encoder {
    raw: Raw,
    /// In one pass.
    max_tokens: usize,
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
            params.n_seq_max = MAX_TEXTS as u32;
            params.embeddings = true;
            params.pooling_type = sys::LLAMA_POOLING_TYPE_NONE;
        })?;
        Ok(Self { raw, max_tokens, start, end })
    }

    pub fn model(&self) -> &Model {
        &self.raw.model
    }

    /// What `take` makes of each text's number and states. As many texts as fit share a pass.
    pub fn map<T>(
        &self,
        texts: &[&[Token]],
        pace: &mut Pace,
        take: impl Fn(usize, &[f32]) -> T,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        while results.len() < texts.len() {
            pace.pause()?;
            let (left, mut tokens) = (&texts[results.len()..], 0);
            let fitting = left.iter().take(MAX_TEXTS).take_while(|text| {
                tokens += text.len();
                tokens <= self.max_tokens
            });
            let batch = &left[..fitting.count().max(1)];
            let states = self.states(batch)?;
            let mut rest = &states[..];
            for text in batch {
                let own;
                (own, rest) = rest.split_at(text.len() * self.model().width());
                results.push(take(results.len(), own));
            }
        }
        Ok(results)
    }

    /// One row of the model's width for each token of each text, in one pass.
    pub fn states(&self, texts: &[&[Token]]) -> Result<Vec<f32>> {
        let mut entries = Vec::new();
        for (sequence, tokens) in (0..).zip(texts) {
            entries.extend(tokens.iter().enumerate().map(|(position, &token)| Entry {
                token,
                position,
                sequences: vec![sequence],
                output: Output::All,
            }));
        }
        self.raw.decode(&entries)?;
        // SAFETY: every token was an output, so there is a row for each. They are copied before
        // the context is used again.
        unsafe {
            let rows = sys::llama_get_embeddings(self.raw.as_ptr());
            ensure!(!rows.is_null(), "the model gave no embedding");
            Ok(std::slice::from_raw_parts(rows, entries.len() * self.model().width()).to_vec())
        }
    }
}
