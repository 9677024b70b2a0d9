//! Takes the operations that our kernels do faster out of ggml's hands.
//!
//! ggml asks two functions whether some extension wants an operation, and build.rs points those
//! calls here. Their signatures are internal, which is one reason for the crate's exact version.

mod attention;
mod panels;
#[cfg(target_arch = "aarch64")]
mod products;
mod rows;
mod shortlist;

pub(super) use {panels::ONLY_LAST_TOKEN, shortlist::LIKELY_ROWS};

use super::cpu::{self, Kernels, backend};
use super::sys::{self, ggml_tensor as Tensor};
use std::ffi::c_int;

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
    let sources = std::array::from_fn(|number| unsafe { op.src[number].as_ref() });
    match op.op {
        _ if cpu::kernels() == Kernels::Ggml => None,
        sys::GGML_OP_MUL_MAT | sys::GGML_OP_GET_ROWS => {
            let kernel = panels::kernel(op, sources[0]?);
            #[cfg(target_arch = "aarch64")]
            let kernel = kernel.or_else(|| products::kernel(op, sources[0]?, sources[1]?));
            kernel
        }
        sys::GGML_OP_FLASH_ATTN_EXT => attention::kernel(op, sources),
        sys::GGML_OP_NORM | sys::GGML_OP_UNARY => rows::kernel(op, sources[0]?),
        _ => None,
    }
}

/// Whether a tensor has at most three dimensions, and unbroken rows of one type.
fn holds<T>(tensor: &Tensor, kind: sys::ggml_type) -> bool {
    tensor.type_ == kind && tensor.nb[0] == size_of::<T>() && tensor.ne[3] == 1
}

fn row<T>(tensor: &Tensor, row: usize, plane: usize) -> *mut T {
    tensor.data.wrapping_byte_add(row * tensor.nb[1] + plane * tensor.nb[2]).cast()
}

/// Waits for the other threads, and then gives the jobs that this one is the first to reach. So a
/// core that is busy with something else holds nobody up.
///
/// # Safety
/// All threads must call this. If they do so again in one operation, a barrier must come between.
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
