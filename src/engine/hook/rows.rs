//! ggml's GELU and layer normalisation, on our loops.

use super::{Kernel, Tensor, Thread, holds, row, sys};
use piwit_kernels::{attention, rows};
use std::{ffi::c_int, ptr, slice};

pub(super) fn kernel(op: &Tensor, source: &Tensor) -> Option<Kernel> {
    let fits = [op, source].iter().all(|it| holds::<f32>(it, sys::GGML_TYPE_F32) && it.ne[2] == 1)
        && (op.ne[0] as usize).is_multiple_of(rows::LANES);
    // On a CPU without a fused multiply and add, ggml is faster.
    (fits && step_of(op).is_some() && attention::is_available())
        .then_some(Kernel { run, work_size: 0 })
}

fn step_of(op: &Tensor) -> Option<rows::Step> {
    let parameter = op.op_params[0] as u32;
    match op.op {
        sys::GGML_OP_NORM => Some(rows::Step::Normalise { epsilon: f32::from_bits(parameter) }),
        sys::GGML_OP_UNARY if parameter == sys::GGML_UNARY_OP_GELU => Some(rows::Step::Gelu),
        _ => None,
    }
}

/// # Safety
/// `kernel` must have accepted `op`, and all threads must call this with it.
unsafe fn run(thread: &Thread, op: &Tensor) {
    let (step, width) = (step_of(op).expect("it was accepted"), op.ne[0] as usize);
    let cut = |number: c_int| number as usize * op.ne[1] as usize / thread.count as usize;
    for token in cut(thread.number)..cut(thread.number + 1) {
        // SAFETY: both tensors have this row, and may be the same. Each row has one writer.
        let result = unsafe {
            ptr::copy(row::<f32>(&*op.src[0], token, 0), row(op, token, 0), width);
            slice::from_raw_parts_mut(row(op, token, 0), width)
        };
        step.apply(result);
    }
}
