//! ggml's fused attention, on our kernel.

use super::{Kernel, Tensor, Thread, holds, row, share, sys};
use piwit_kernels::Half;
use piwit_kernels::attention::{Attention, QUERIES, Rows, STEP, is_available};
use std::slice;

pub(super) fn kernel(
    op: &Tensor,
    [queries, keys, values, mask, sinks]: [Option<&Tensor>; 5],
) -> Option<Kernel> {
    let (queries, keys, values, mask) = (queries?, keys?, values?, mask?);
    // The parameters after the scale are for slopes (ALiBi) and for a cap on the scores.
    let plain = op.op_params[1..3] == [0, 0] && sinks.is_none() && mask.ne[2] == 1;
    let fits = holds::<f32>(queries, sys::GGML_TYPE_F32)
        && [keys, values, mask].iter().all(|tensor| holds::<Half>(tensor, sys::GGML_TYPE_F16))
        && keys.ne == values.ne
        && (keys.ne[0] as usize).is_multiple_of(STEP);
    (plain && fits && is_available()).then_some(Kernel { run: attend, work_size: 0 })
}

/// # Safety
/// `kernel` must have accepted `op`, and all threads must call this with it.
unsafe fn attend(thread: &Thread, op: &Tensor) {
    // SAFETY: the slices lie within the tensors, and each row of the result has one writer.
    unsafe {
        let [queries, keys, values, mask] = [0, 1, 2, 3].map(|number| &*op.src[number]);
        let [size, length, shared_heads, _] = keys.ne.map(|count| count as usize);
        // So many heads of a token use the same keys. They are taken together, token after token.
        let sharing = queries.ne[2] as usize / shared_heads;
        let count = queries.ne[1] as usize * sharing;
        let (groups, mut attention) = (count.div_ceil(QUERIES), Attention::default());
        for job in share(thread, groups * shared_heads) {
            let (shared, first) = (job / groups, job % groups * QUERIES);
            let places: [_; QUERIES] = std::array::from_fn(|lane| {
                let at = (first + lane).min(count - 1);
                (at / sharing, shared * sharing + at % sharing)
            });
            let rows = |tensor: &Tensor| {
                let stride = tensor.nb[1] / 2;
                Rows {
                    halves: slice::from_raw_parts(
                        row(tensor, 0, shared),
                        (length - 1) * stride + size,
                    ),
                    stride,
                }
            };
            attention.run(
                places.map(|(token, head)| slice::from_raw_parts(row(queries, token, head), size)),
                places.map(|(token, _)| slice::from_raw_parts(row(mask, token, 0), length)),
                [rows(keys), rows(values)],
                f32::from_bits(op.op_params[0] as u32),
            );
            for (lane, (token, head)) in places.into_iter().enumerate() {
                attention.result(lane, slice::from_raw_parts_mut(row(op, head, token), size));
            }
        }
    }
}
