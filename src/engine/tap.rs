//! Looks into a context's passes, and ends them where the rest is not needed.

use super::{hook::ONLY_LAST_TOKEN, raw::Output, sys};
use std::cell::RefCell;
use std::ffi::{CStr, c_void};

/// Tells the head what is wanted of it, or stops a pass after a layer.
#[derive(Default)]
pub(super) struct Tap {
    /// What each output of the pass is for.
    outputs: RefCell<Vec<Output>>,
    /// The layers whose output is wanted, ascending. Passes end after the last.
    layers: RefCell<Vec<usize>>,
    states: RefCell<Vec<Vec<f32>>>,
}

impl Tap {
    /// `self` must outlive the context, and stay where it is.
    pub fn attach(&self, params: &mut sys::llama_context_params) {
        params.cb_eval = Some(watch);
        params.cb_eval_user_data = (&raw const *self).cast_mut().cast();
    }

    /// Comes before each pass.
    pub fn expect(&self, outputs: Vec<Output>) {
        self.outputs.replace(outputs);
        self.states.take();
    }

    /// Has the next passes keep their last token's state after these layers, and go no higher.
    pub fn stop_after(&self, layers: &[usize]) {
        self.layers.replace(layers.into());
    }

    pub fn last_layer(&self) -> Option<usize> {
        self.layers.borrow().last().copied()
    }

    /// From the last pass: a state for each wanted layer.
    pub fn take_states(&self) -> Vec<Vec<f32>> {
        self.states.take()
    }
}

/// ggml asks of each node whether we want to see it, and then shows those. False ends the pass.
unsafe extern "C" fn watch(node: *mut sys::ggml_tensor, asks: bool, tap: *mut c_void) -> bool {
    // SAFETY: this runs on the context's thread while its tap lives, and never while a node is being
    // worked out. A node's name is a C string, and a node that is shown holds its values.
    unsafe {
        let (tap, node) = (&*tap.cast::<Tap>(), &mut *node);
        let name = CStr::from_ptr(sys::ggml_get_name(node));
        let wanted_layer = layer_of(name).filter(|layer| tap.layers.borrow().contains(layer));
        if asks {
            // A model that goes on to scale or cap its logits gives that name to its last step,
            // and has its whole head worked out.
            let is_product = node.op == sys::GGML_OP_MUL_MAT;
            if is_product && name == c"result_output" {
                node.extra = tap.outputs.as_ptr().cast();
            }
            // No other token reads what a token's feed-forward step makes in the pass's last layer.
            if is_product {
                let layer = feed_forward_layer(CStr::from_ptr(sys::ggml_get_name(node.src[0])));
                node.op_params[ONLY_LAST_TOKEN] =
                    (layer.is_some() && layer == tap.last_layer()).into();
            }
            return wanted_layer.is_some();
        }
        let last = node.data.byte_add((node.ne[1] as usize - 1) * node.nb[1]).cast();
        tap.states
            .borrow_mut()
            .push(std::slice::from_raw_parts(last, node.ne[0] as usize).to_vec());
        wanted_layer != tap.last_layer()
    }
}

/// llama.cpp names each layer's output `l_out-` and its number.
fn layer_of(node_name: &CStr) -> Option<usize> {
    node_name.to_str().ok()?.strip_prefix("l_out-")?.parse().ok()
}

/// Such weights have a name like `blk.7.ffn_up.weight`.
fn feed_forward_layer(weights_name: &CStr) -> Option<usize> {
    weights_name.to_str().ok()?.strip_prefix("blk.")?.split_once(".ffn_")?.0.parse().ok()
}
