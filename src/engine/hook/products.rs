//! ggml's matrix products, on our kernels for a Cortex-A72.

use super::{Kernel, Tensor, Thread, backend, holds, row, share, sys};
use piwit_kernels::products::{self, PANEL, Weights};
use std::{ffi::c_int, slice};

pub(super) fn kernel(op: &Tensor, weights: &Tensor, batch: &Tensor) -> Option<Kernel> {
    // The second parameter asks for special treatment.
    let is_plain = op.op == sys::GGML_OP_MUL_MAT
        && op.op_params[1] == 0
        && holds::<f32>(batch, sys::GGML_TYPE_F32)
        && batch.ne[2] == 1
        && weights.ne[2] == 1;
    match weights.type_ {
        _ if !is_plain || backend().name != "neon" => None,
        sys::GGML_TYPE_Q4_K => product_of::<products::Q4K>(weights, batch),
        sys::GGML_TYPE_Q6_K => product_of::<products::Q6K>(weights, batch),
        sys::GGML_TYPE_Q4_0 => product_of::<products::Q4_0>(weights, batch),
        sys::GGML_TYPE_Q8_0 => product_of::<products::Q8_0>(weights, batch),
        _ => None,
    }
}

fn product_of<W: Weights>(weights: &Tensor, batch: &Tensor) -> Option<Kernel> {
    let blocks = weights.ne[0] as usize / W::WIDTH;
    let work_size = batch.ne[1] as usize * blocks * size_of::<W::Input>() + align_of::<W::Input>();
    (weights.nb[1] == blocks * size_of::<W>()).then_some(Kernel { run: product::<W>, work_size })
}

/// # Safety
/// `product_of` must have accepted `op`, and all threads must call this with it.
unsafe fn product<W: Weights>(thread: &Thread, op: &Tensor) {
    // SAFETY: the slices lie within the tensors and the work area. Each input and each result has
    // one writer, and `share` lets no thread read an input before all are written.
    unsafe {
        let (weights, batch) = (&*op.src[0], &*op.src[1]);
        let (width, rows, tokens) =
            (weights.ne[0] as usize, weights.ne[1] as usize, batch.ne[1] as usize);
        let blocks = width / W::WIDTH;
        let inputs =
            thread.work.add(thread.work.align_offset(align_of::<W::Input>())).cast::<W::Input>();
        let cut = |number: c_int| number as usize * tokens * blocks / thread.count as usize;
        for at in cut(thread.number)..cut(thread.number + 1) {
            let values = row::<f32>(batch, at / blocks, 0).add(at % blocks * W::WIDTH);
            inputs.add(at).write(W::input(slice::from_raw_parts(values, W::WIDTH)));
        }
        for panel in share(thread, rows.div_ceil(PANEL)) {
            let first = panel * PANEL;
            let panel = slice::from_raw_parts(
                row::<W>(weights, first, 0),
                PANEL.min(rows - first) * blocks,
            );
            let store = |at, token, sum| row::<f32>(op, token, 0).add(first + at).write(sum);
            products::multiply(
                panel,
                slice::from_raw_parts(inputs, tokens * blocks),
                blocks,
                store,
            );
        }
    }
}
