//! Puts a loaded model's matrices into the order of our panel kernel, and marks them for the hook.

use super::lookup::{HEAD, TABLE, get_tensor};
use super::{cpu, heartbeat, sys};
use piwit_kernels::panels::{Kernel, Quant};
use std::{ffi::CString, ptr, slice, sync::Mutex, thread};

/// The matrices of a layer that every architecture only multiplies by. ggml could read no other.
const MATRICES: [&str; 10] = [
    "attn_q",
    "attn_k",
    "attn_v",
    "attn_qkv",
    "attn_output",
    "ffn_up",
    "ffn_gate",
    "ffn_down",
    "shortconv.in_proj",
    "shortconv.out_proj",
];

/// The kernel that a tensor has been packed for.
pub(super) fn kernel_of(tensor: &sys::ggml_tensor) -> Option<&'static Kernel> {
    let is_ours = cpu::kernels() == cpu::Kernels::Piwit;
    // SAFETY: with our kernels, ggml's extensions are off, so only `pack` sets this field of weights.
    is_ours.then(|| unsafe { tensor.extra.cast::<Kernel>().as_ref() })?
}

/// The matrix that gives the logits. Some models use their table of embeddings for that too.
///
/// # Safety
/// `model` must be loaded, and outlive the result.
pub(super) unsafe fn head<'a>(model: *const sys::llama_model) -> Option<&'a sys::ggml_tensor> {
    // SAFETY: as for this function.
    let tensor = |name: &std::ffi::CStr| unsafe { get_tensor(model, name.as_ptr()).as_ref() };
    tensor(HEAD).or_else(|| tensor(c"output_norm.weight").and(tensor(TABLE)))
}

/// # Safety
/// `model` must have been read, not mapped, and no context may use it yet.
pub(super) unsafe fn pack(model: *const sys::llama_model, threads: usize) {
    // SAFETY: each tensor is met once, and nothing else is using its bytes.
    let matrices = unsafe {
        let names = (0..sys::llama_model_n_layer(model))
            .flat_map(|layer| MATRICES.map(|name| format!("blk.{layer}.{name}.weight")))
            .filter_map(|name| CString::new(name).ok());
        let layers = names.map(|name| (get_tensor(model, name.as_ptr()), false));
        let head = head(model).map(|head| (ptr::from_ref(head), true));
        Vec::from_iter(head.into_iter().chain(layers).filter_map(|(tensor, is_head)| {
            let tensor = tensor.cast_mut().as_mut()?;
            let kernel = kernel_for(tensor).filter(|it| is_head || it.suits_batches)?;
            tensor.extra = ptr::from_ref(kernel).cast_mut().cast();
            let bytes =
                slice::from_raw_parts_mut(tensor.data.cast::<u8>(), sys::ggml_nbytes(tensor));
            Some((kernel, bytes, tensor.nb[1]))
        }))
    };
    let queue = Mutex::new(matrices.into_iter());
    let work = || {
        while let Some((kernel, bytes, row_bytes)) = queue.lock().ok().and_then(|mut it| it.next())
        {
            kernel.layout.pack(bytes, row_bytes);
            heartbeat();
        }
    };
    thread::scope(|scope| {
        (1..threads).for_each(|_| drop(scope.spawn(work)));
        work();
    });
}

fn kernel_for(matrix: &sys::ggml_tensor) -> Option<&'static Kernel> {
    let quant = match matrix.type_ {
        sys::GGML_TYPE_Q4_K => Quant::Q4K,
        sys::GGML_TYPE_Q6_K => Quant::Q6K,
        sys::GGML_TYPE_Q4_0 => Quant::Q4_0,
        sys::GGML_TYPE_Q8_0 => Quant::Q8_0,
        _ => return None,
    };
    let [_, rows, 1, 1] = matrix.ne else { return None };
    Kernel::all(quant).find(|it| (rows as usize).is_multiple_of(it.layout.rows))
}
