//! Looks into a context's passes, and ends them where the rest is not needed.

use super::{head::Head, sys};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_void};

/// Stops a pass before the head, or after a layer.
#[derive(Default)]
pub(super) struct Tap {
    head: Option<&'static CStr>,
    /// Whether a pass has shown the logits to be the head's product and no more. Some models go on
    /// to scale or cap them, and those always run in full.
    is_plain: Cell<bool>,
    skips: Cell<bool>,
    /// The layers whose output is wanted, ascending. Passes end after the last.
    layers: RefCell<Vec<usize>>,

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

    /// Has the next passes keep their last token's state after these layers, and go no higher.
    pub fn stop_after(&self, layers: &[usize]) {
        self.layers.replace(layers.into());
    }

    pub fn last_layer(&self) -> Option<usize> {
        self.layers.borrow().last().copied()
    }

    /// From the last pass: a state for each wanted layer or else for each output, or nothing if it
    /// ran in full.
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
        let wanted_layer = layer_of(name(node)).filter(|layer| tap.layers.borrow().contains(layer));
        if asks {
            if node.op == sys::GGML_OP_MUL_MAT && name(node) == c"result_output" {
                tap.is_plain.set(
                    Some(name(node.src[0])) == tap.head && name(node.src[1]) == c"result_norm",
                );
            }
            return wanted_layer.is_some() || tap.skips.get() && name(node) == c"result_norm";
        }
        let state = |row: i64| {
            let values = node.data.byte_add(row as usize * node.nb[1]).cast();
            std::slice::from_raw_parts(values, node.ne[0] as usize).to_vec()
        };
        if wanted_layer.is_some() {
            tap.states.borrow_mut().push(state(node.ne[1] - 1));
            return wanted_layer != tap.last_layer();
        }
        tap.states.replace((0..node.ne[1]).map(state).collect());
        false
    }
}

/// llama.cpp names each layer's output `l_out-` and its number.
fn layer_of(node_name: &CStr) -> Option<usize> {
    node_name.to_str().ok()?.strip_prefix("l_out-")?.parse().ok()
}
