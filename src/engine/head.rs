//! Logits for a few tokens, without the rest of the output layer.
//!
//! That layer is over a quarter of what MiniCPM5-1B reads for a token. A pass is stopped just before
//! it, and the rows that matter are read from the file, since ggml may have repacked its own.

use super::{Token, cpu::backend, gguf::Header, lookup::TABLE, source::Source, sys};
use anyhow::{Context, Result};

use std::ffi::CStr;

pub(super) const HEAD: &CStr = c"output.weight";

pub(super) struct Head {
    pub name: &'static CStr,
    kind: sys::ggml_type,
    start: u64,
}

impl Head {
    pub fn new(header: &Header) -> Option<Self> {
        // Some models use their table of embeddings as the head too.
        let name = if header.tensor(HEAD).is_some() { HEAD } else { TABLE };
        header.tensor(name).map(|(kind, place)| Self { name, kind, start: place.start })
    }

    /// `state` is what the last layer gave, and is as long as a row.
    pub fn logits(&self, source: &Source, state: &[f32], tokens: &[Token]) -> Result<Vec<f32>> {
        let width = state.len() as i64;
        // SAFETY: llama.cpp has loaded a head of this type and width. Each buffer has the size that
        // ggml asks for, in words so that it is aligned.
        unsafe {
            let traits = &*(backend().type_traits)(self.kind);
            let convert = (*(backend().type_traits)(traits.vec_dot_type)).from_float;
            let (convert, dot) =
                convert.zip(traits.vec_dot).context("ggml can't multiply by the head")?;
            let size = sys::ggml_row_size(self.kind, width);
            let mut row = vec![0u64; size.div_ceil(8)];
            let mut input = vec![0u64; sys::ggml_row_size(traits.vec_dot_type, width).div_ceil(8)];
            convert(state.as_ptr(), input.as_mut_ptr().cast(), width);
            let logit = |token: &Token| {
                let bytes = std::slice::from_raw_parts_mut(row.as_mut_ptr().cast(), size);
                let place = self.start + *token as u64 * size as u64;
                source.read(bytes, place)?;
                let mut logit = 0.0;
                dot(
                    width as i32,
                    &mut logit,
                    0,
                    row.as_ptr().cast(),
                    0,
                    input.as_ptr().cast(),
                    0,
                    1,
                );
                Ok(logit)
            };
            tokens.iter().map(logit).collect()
        }
    }
}
