//! ggml's matrix products for a batch, on our panel kernel.

use super::super::kernels::panels::{self, FEWEST_TOKENS, Format, GROUP, Input, PANEL};
use super::{Kernel, Tensor, Thread, row, share, sys};
use std::{ffi::c_int, slice};

/// A job is a run of panels, since each fetches the next. With fewer jobs, threads end far apart.
const JOBS_A_THREAD: usize = 8;

pub(super) fn kernel(weights: &Tensor, batch: &Tensor) -> Option<Kernel> {
    match weights.type_ {
        _ if (batch.ne[1] as usize) < FEWEST_TOKENS => None,
        sys::GGML_TYPE_Q4_K => product_of::<panels::Q4K>(weights, batch),
        sys::GGML_TYPE_Q6_K => product_of::<panels::Q6K>(weights, batch),
        sys::GGML_TYPE_Q4_0 => product_of::<panels::Q4_0>(weights, batch),
        sys::GGML_TYPE_Q8_0 => product_of::<panels::Q8_0>(weights, batch),
        _ => None,
    }
}

/// On a Cortex-A72, panels only pay for Q8_0, which leaves no room for longer sums in 16 bits.
#[cfg(target_arch = "aarch64")]
pub(super) fn kernel_without_sdot(weights: &Tensor, batch: &Tensor) -> Option<Kernel> {
    let pays = weights.type_ == sys::GGML_TYPE_Q8_0 && batch.ne[1] as usize >= FEWEST_TOKENS;
    product_of::<panels::Q8_0WithoutDot>(weights, batch).filter(|_| pays)
}

fn product_of<F: Format>(weights: &Tensor, batch: &Tensor) -> Option<Kernel> {
    let groups = weights.ne[0] as usize / GROUP;
    let work_size = batch.ne[1] as usize * groups * size_of::<Input>() + align_of::<Input>();
    let is_unbroken = weights.nb[1] == groups / F::GROUPS * F::BYTES;
    let has_whole_panels = (weights.ne[1] as usize).is_multiple_of(PANEL);
    (is_unbroken && has_whole_panels).then_some(Kernel { run: product::<F>, work_size })
}

/// # Safety
/// The CPU must have the kernel, `product_of` must have accepted `op`, and all threads must call
/// this with it.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx512bw,avx512vnni"))]
unsafe fn product<F: Format>(thread: &Thread, op: &Tensor) {
    // SAFETY: the slices lie within the tensors and the work area. Each input and each result has
    // one writer, and `share` lets no thread read an input before all are written.
    unsafe {
        let (weights, batch) = (&*op.src[0], &*op.src[1]);
        let (groups, rows, tokens) =
            (weights.ne[0] as usize / GROUP, weights.ne[1] as usize, batch.ne[1] as usize);
        let inputs = thread.work.add(thread.work.align_offset(align_of::<Input>())).cast::<Input>();
        let cut = |number: c_int| number as usize * groups / thread.count as usize;
        for token in 0..tokens {
            for group in cut(thread.number)..cut(thread.number + 1) {
                let values = &*row::<[f32; GROUP]>(batch, token, 0).add(group);
                inputs.add(group * tokens + token).write(panels::input::<F>(values));
            }
        }
        let mut sums = vec![[0.0; PANEL]; tokens];
        let count = rows / PANEL;
        let run = (count / (JOBS_A_THREAD * thread.count as usize)).max(1);
        let panels_of = |job: usize| job * run..count.min((job + 1) * run);
        for first in share(thread, count.div_ceil(run)).flat_map(panels_of).map(|it| it * PANEL) {
            let panel = slice::from_raw_parts(row(weights, first, 0), PANEL * weights.nb[1]);
            panels::multiply::<F>(panel, slice::from_raw_parts(inputs, groups * tokens), &mut sums);
            for (token, sums) in sums.iter().enumerate() {
                row::<f32>(op, token, 0).add(first).cast::<[f32; PANEL]>().write(*sums);
            }
        }
    }
}
