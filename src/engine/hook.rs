//! Takes the operations that our NEON kernels do faster out of ggml's hands.
//!
//! ggml asks two functions whether some extension wants an operation, and build.rs points those
//! calls here. Their signatures are internal, which is one reason for the crate's exact version.

use super::cpu::{self, Kernels, backend};
use super::kernels::{self, Attention, PANEL, QUERIES, Rows, Weights};
use super::sys::{self, ggml_tensor as Tensor};
use std::ffi::c_int;
use std::slice;

/// ggml's `ggml_compute_params`. Each of its threads runs an operation with one of its own.
#[repr(C)]
struct Thread {
    number: c_int,
    count: c_int,
    work_size: usize,
    work: *mut u8,
    pool: sys::ggml_threadpool_t,
}

struct Kernel {
    run: unsafe fn(&Thread, &Tensor),
    /// How much memory it needs for all threads together.
    work_size: usize,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_ggml_cpu_extra_work_size(
    threads: c_int,
    op: &Tensor,
    size: &mut usize,
) -> bool {
    // SAFETY: ggml passes a node of a graph that it is about to run.
    unsafe {
        let ours = kernel_for(op).map(|kernel| *size = kernel.work_size);
        ours.is_some() || (backend().extra_work_size)(threads, op, size)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_ggml_cpu_extra_compute_forward(
    thread: *mut Thread,
    op: &Tensor,
) -> bool {
    // SAFETY: every thread comes here with the same node, whose sources are ready, and so makes the
    // same choice. The work area has the size that was asked for above.
    unsafe {
        let ours = kernel_for(op).map(|kernel| (kernel.run)(&*thread, op));
        ours.is_some() || (backend().extra_compute_forward)(thread.cast(), op)
    }
}

/// # Safety
/// `op` must be a node of a graph.
unsafe fn kernel_for(op: &Tensor) -> Option<Kernel> {
    // SAFETY: a source is null or a tensor of the same graph.
    let source = |number: usize| unsafe { op.src[number].as_ref() };
    let is = |tensor: &Tensor, kind, size| {
        tensor.type_ == kind && tensor.nb[0] == size && tensor.ne[3] == 1
    };
    match op.op {
        _ if cpu::kernels() == Kernels::Ggml => None,
        // With `sdot`, ggml's own products are faster. Its parameters ask for special treatment.
        sys::GGML_OP_MUL_MAT if !backend().is_fast && op.op_params[1] == 0 => {
            let (weights, batch) = (source(0)?, source(1)?);
            let plain = is(batch, sys::GGML_TYPE_F32, 4) && batch.ne[2] == 1 && weights.ne[2] == 1;
            match weights.type_ {
                _ if !plain => None,
                sys::GGML_TYPE_Q4_K => product_of::<kernels::Q4K>(weights, batch),
                sys::GGML_TYPE_Q6_K => product_of::<kernels::Q6K>(weights, batch),
                sys::GGML_TYPE_Q4_0 => product_of::<kernels::Q4_0>(weights, batch),
                sys::GGML_TYPE_Q8_0 => product_of::<kernels::Q8_0>(weights, batch),
                _ => None,
            }
        }
        sys::GGML_OP_FLASH_ATTN_EXT => {
            let (queries, keys, values, mask) = (source(0)?, source(1)?, source(2)?, source(3)?);
            // No slopes (ALiBi), no cap on the scores, and no sinks.
            let plain = op.op_params[1..3] == [0, 0] && source(4).is_none();
            let fits = is(queries, sys::GGML_TYPE_F32, 4)
                && [keys, values, mask].iter().all(|tensor| is(tensor, sys::GGML_TYPE_F16, 2))
                && (keys.ne == values.ne && mask.ne[2] == 1)
                && (keys.ne[0] as usize).is_multiple_of(Attention::STEP);
            (plain && fits).then_some(Kernel { run: attend, work_size: 0 })
        }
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
            kernels::multiply(panel, slice::from_raw_parts(inputs, tokens * blocks), blocks, store);
        }
    }
}

/// # Safety
/// `kernel_for` must have accepted `op`, and all threads must call this with it.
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

fn row<T>(tensor: &Tensor, row: usize, plane: usize) -> *mut T {
    tensor.data.wrapping_byte_add(row * tensor.nb[1] + plane * tensor.nb[2]).cast()
}

/// Waits for the other threads, and then gives the jobs that this one is the first to reach. So a
/// core that is busy with something else holds nobody up.
///
/// # Safety
/// All threads must call this, once in an operation.
unsafe fn share(thread: &Thread, jobs: usize) -> impl Iterator<Item = usize> {
    let (ggml, pool) = (backend(), thread.pool);
    // SAFETY: the pool lives while its threads run, and the counter is atomic.
    unsafe {
        if thread.number == 0 {
            (ggml.chunk_set)(pool, 0);
        }
        (ggml.barrier)(pool);
        std::iter::repeat_with(move || (ggml.chunk_add)(pool, 1) as usize)
            .take_while(move |job| *job < jobs)
    }
}
