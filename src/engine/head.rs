//! Logits for a few tokens, without the rest of the output layer.
//!
//! That layer is over a quarter of what MiniCPM5-1B reads for a token. A pass is stopped just before
//! it, and the rows that matter are read from the file, since ggml may have repacked its own.

use super::{Token, cpu::backend, gguf::Header, lookup::TABLE, source::Source, sys};
use anyhow::{Context, Result};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_void};

pub(super) const HEAD: &CStr = c"output.weight";

pub(super) struct Head {
    name: &'static CStr,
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

/// Watches a context's passes, and stops them before the head.
#[derive(Default)]
pub(super) struct Tap {
    head: Option<&'static CStr>,
    /// Whether a pass has shown the logits to be the head's product and no more. Some models go on
    /// to scale or cap them, and those always run in full.
    is_plain: Cell<bool>,
    skips: Cell<bool>,
    states: RefCell<Vec<Vec<f32>>>,
}

impl Tap {
    pub fn new(head: Option<&Head>) -> Self {
        Self { head: head.map(|head| head.name), ..Self::default() }
    }

    /// `self` must outlive the context, and stay where it is.
    pub fn attach(&self, params: &mut sys::llama_context_params) {
        params.cb_eval = Some(watch);
        params.cb_eval_user_data = (&raw const *self).cast_mut().cast();
    }

    /// Says whether the next pass can do without the head.
    pub fn skip_head(&self, skip: bool) {
        self.skips.set(skip && self.is_plain.get());
        self.states.take();
    }

    /// The state of each output of the last pass, or nothing if it ran in full.
    pub fn take_states(&self) -> Vec<Vec<f32>> {
        self.states.take()
    }
}

/// ggml asks of each node whether we want to see it, and then shows those. False ends the pass.
unsafe extern "C" fn watch(node: *mut sys::ggml_tensor, asks: bool, tap: *mut c_void) -> bool {
    // SAFETY: this runs on the context's thread while its tap lives. A node's name is a C string, a
    // product has two sources, and a node that is shown holds its values.
    unsafe {
        let (tap, node) = (&*tap.cast::<Tap>(), &*node);
        let name = |node: *const sys::ggml_tensor| CStr::from_ptr(sys::ggml_get_name(node));
        if asks {
            if node.op == sys::GGML_OP_MUL_MAT && name(node) == c"result_output" {
                tap.is_plain.set(
                    Some(name(node.src[0])) == tap.head && name(node.src[1]) == c"result_norm",
                );
            }
            return tap.skips.get() && name(node) == c"result_norm";
        }
        let state = |row: i64| {
            let values = node.data.byte_add(row as usize * node.nb[1]).cast();
            std::slice::from_raw_parts(values, node.ne[0] as usize).to_vec()
        };
        tap.states.replace((0..node.ne[1]).map(state).collect());
        false
    }
}
