//! llama.cpp's context, and one pass through it.

use super::{Model, Token, cpu, heartbeat, pool::Pool, sys};
use anyhow::{Context as _, Result, ensure};
use std::{ptr::NonNull, rc::Rc};

/// One token to evaluate.
pub(super) struct Entry {
    pub token: Token,
    pub position: usize,
    pub sequences: Vec<i32>,
    pub output: Output,
}

/// The logits that are wanted for the token after an entry.
#[derive(Clone, PartialEq)]
pub(super) enum Output {
    None,
    All,
    /// Those of these tokens, in this order. A pass with no `All` skips most of the head.
    Only(Vec<Token>),
    /// Those of the likely tokens, among all that are not marked as barred. Others may be minus infinity.
    Likely(Vec<bool>),
}

impl Entry {
    pub fn in_trunk(position: usize, token: Token, output: Output) -> Self {
        Self { token, position, sequences: vec![0], output }
    }
}

/// An owned `llama_context`.
pub(super) struct Raw {
    context: NonNull<sys::llama_context>,
    pub model: Rc<Model>,
    _pool: Rc<Pool>,
}

impl Raw {
    pub fn new(
        model: &Rc<Model>,
        adjust: impl FnOnce(&mut sys::llama_context_params),
    ) -> Result<Self> {
        // SAFETY: this returns plain values.
        let mut params = unsafe { sys::llama_context_default_params() };
        (params.n_threads, params.n_threads_batch) = (model.threads, model.threads);
        params.kv_unified = true;
        adjust(&mut params);
        // SAFETY: the model is loaded, and stays so because `self` holds it.
        let context = unsafe { sys::llama_init_from_model(model.raw.as_ptr(), params) };
        heartbeat();
        let context = NonNull::new(context).with_context(cpu::take_error)?;
        let pool = Pool::shared(model.threads);
        // SAFETY: the context is live, and `self` holds the pool.
        unsafe { sys::llama_attach_threadpool(context.as_ptr(), pool.raw, pool.raw) };
        Ok(Self { context, model: model.clone(), _pool: pool })
    }

    pub fn as_ptr(&self) -> *mut sys::llama_context {
        self.context.as_ptr()
    }

    /// One pass over the weights.
    pub fn decode(&self, entries: &[Entry]) -> Result<()> {
        if let Some(lookup) = &self.model.lookup {
            entries.iter().try_for_each(|entry| lookup.fetch(&self.model.source, entry.token))?;
        }
        let mut tokens: Vec<_> = entries.iter().map(|entry| entry.token).collect();
        let mut positions: Vec<_> = entries.iter().map(|entry| entry.position as i32).collect();
        let mut counts: Vec<_> = entries.iter().map(|entry| entry.sequences.len() as i32).collect();
        let mut ids: Vec<_> = entries.iter().map(|e| e.sequences.as_ptr().cast_mut()).collect();
        let mut outputs: Vec<_> =
            entries.iter().map(|entry| i8::from(entry.output != Output::None)).collect();
        let batch = sys::llama_batch {
            n_tokens: entries.len() as i32,
            token: tokens.as_mut_ptr(),
            embd: std::ptr::null_mut(),
            pos: positions.as_mut_ptr(),
            n_seq_id: counts.as_mut_ptr(),
            seq_id: ids.as_mut_ptr(),
            logits: outputs.as_mut_ptr(),
        };
        // SAFETY: each array has `n_tokens` items and outlives the call, which only reads them.
        let status = unsafe { sys::llama_decode(self.as_ptr(), batch) };
        heartbeat();
        ensure!(status == 0, "the model failed ({status}): {}", cpu::take_error());
        Ok(())
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        // SAFETY: `self` is the context's only owner.
        unsafe { sys::llama_free(self.as_ptr()) }
    }
}
