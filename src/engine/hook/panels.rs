//! ggml's operations on packed matrices, which it can't read itself.

use super::super::{packing, raw::Output};
use super::{Kernel, Tensor, Thread, row, share, shortlist, sys};
use piwit_kernels::panels::{self, Input, STRIP_WIDTH, Task};
use std::{ffi::c_int, slice};

/// A job is a run of panels. With fewer jobs, threads end far apart.
const JOBS_A_THREAD: usize = 16;
/// A parameter of a product that ggml has no use for. If it is set, only the last token's result is made.
pub const ONLY_LAST_TOKEN: usize = 15;

pub(super) fn kernel(op: &Tensor, weights: &Tensor) -> Option<Kernel> {
    let is_product = op.op == sys::GGML_OP_MUL_MAT;
    let kernel = packing::kernel_of(weights)?;
    if !is_product {
        return Some(Kernel { run: look_up, work_size: 0 });
    }
    let tokens = (op.ne[1] * op.ne[2] * op.ne[3]) as usize;
    let inputs = tokens * (weights.ne[0] as usize).div_ceil(STRIP_WIDTH) * size_of::<Input>();
    // ggml plans its work area before a head knows its outputs.
    let scores =
        if kernel.estimate.is_some() { tokens * op.ne[0] as usize / kernel.layout.rows } else { 0 };
    Some(Kernel {
        run: multiply,
        work_size: align_of::<Input>() + inputs + scores * size_of::<f32>(),
    })
}

/// One thread's view of a product whose inputs are in the work area.
pub(super) struct Product<'a> {
    pub thread: &'a Thread,
    pub kernel: &'static panels::Kernel,
    pub panels: usize,
    pub tokens: usize,
    /// The tokens before those, which are left out.
    skipped: usize,
    op: &'a Tensor,
    inputs: *mut Input,
    strips: usize,
}

/// # Safety
/// `kernel` must have accepted `op`, and all threads must call this with it.
unsafe fn multiply(thread: &Thread, op: &Tensor) {
    // SAFETY: as for this function. Only `Tap` sets a product's `extra`, to outputs that outlive the pass.
    unsafe {
        let product = Product::new(thread, op);
        let outputs = op.extra.cast::<Vec<Output>>().as_ref();
        match outputs.filter(|it| it.len() == product.tokens && !it.contains(&Output::All)) {
            Some(outputs) => shortlist::multiply(&product, outputs),
            None => product.store(product.panels, |panel| panel),
        }
    }
}

impl<'a> Product<'a> {
    /// Rounds this thread's share of the inputs.
    ///
    /// # Safety
    /// As for `multiply`.
    unsafe fn new(thread: &'a Thread, op: &'a Tensor) -> Self {
        // SAFETY: the slices lie within the batch and the work area, and each input has one writer.
        unsafe {
            let (weights, batch) = (&*op.src[0], &*op.src[1]);
            assert!(batch.type_ == sys::GGML_TYPE_F32 && batch.nb[0] == size_of::<f32>());
            let kernel = packing::kernel_of(weights).expect("it was accepted");
            let (width, all) = (weights.ne[0] as usize, sys::ggml_nrows(batch) as usize);
            let tokens = if op.op_params[ONLY_LAST_TOKEN] == 0 { all } else { all.min(1) };
            let skipped = all - tokens;
            let strips = width.div_ceil(STRIP_WIDTH);
            let inputs =
                thread.work.add(thread.work.align_offset(align_of::<Input>())).cast::<Input>();
            let cut = |number: c_int| number as usize * tokens * strips / thread.count as usize;
            for at in cut(thread.number)..cut(thread.number + 1) {
                let (token, strip) = (at / strips, at % strips);
                let values = &slice::from_raw_parts(nth_row::<f32>(batch, skipped + token), width)
                    [strip * STRIP_WIDTH..];
                (kernel.round)(
                    &values[..values.len().min(STRIP_WIDTH)],
                    &mut *inputs.add(strip * tokens + token),
                );
            }
            let panels = weights.ne[1] as usize / kernel.layout.rows;
            Self { thread, kernel, panels, tokens, skipped, op, inputs, strips }
        }
    }

    /// Room for a number for each token and panel, in a product whose kernel can estimate.
    pub fn scores(&self) -> *mut f32 {
        self.inputs.wrapping_add(self.strips * self.tokens).cast()
    }

    /// A token's row of the result.
    pub fn results(&self, token: usize) -> *mut f32 {
        nth_row(self.op, self.skipped + token)
    }

    /// Works out `count` panels, whose numbers `panel_at` gives, into the result.
    ///
    /// # Safety
    /// As for `each_panel`.
    pub unsafe fn store(&self, count: usize, panel_at: impl Fn(usize) -> usize) {
        let rows = self.kernel.layout.rows;
        // SAFETY: a panel's rows of the result have one writer.
        unsafe {
            self.each_panel(self.kernel.multiply, count, panel_at, |panel, token, sums| {
                let results = self.results(token).add(panel * rows).cast::<[f32; 4]>();
                // A copy of so few floats must not become a call.
                for (at, four) in sums.as_chunks::<4>().0.iter().enumerate() {
                    results.add(at).write_volatile(*four);
                }
            });
        }
    }

    /// Has the threads share `count` panels, and gives `take` each panel's sums for each token.
    ///
    /// # Safety
    /// As for `share`. `panel_at` must give each panel at most once, and only the matrix's.
    pub unsafe fn each_panel(
        &self,
        multiply: fn(Task),
        count: usize,
        panel_at: impl Fn(usize) -> usize,
        mut take: impl FnMut(usize, usize, &[f32]),
    ) {
        let rows = self.kernel.layout.rows;
        let run = (count / (JOBS_A_THREAD * self.thread.count as usize)).max(1);
        let mut sums = vec![0.0; self.tokens * rows];
        // SAFETY: `share` lets no thread read an input before all are written.
        unsafe {
            let weights = &*self.op.src[0];
            let jobs = share(self.thread, count.div_ceil(run));
            let mut panels =
                jobs.flat_map(|job| job * run..count.min((job + 1) * run)).map(panel_at).peekable();
            let inputs = slice::from_raw_parts(self.inputs, self.strips * self.tokens);
            while let Some(number) = panels.next() {
                let panel =
                    slice::from_raw_parts(row(weights, number * rows, 0), rows * weights.nb[1]);
                let next = row(weights, panels.peek().unwrap_or(&number) * rows, 0);
                multiply(Task { panel, next, inputs, sums: &mut sums });
                sums.chunks_exact(rows)
                    .enumerate()
                    .for_each(|(token, sums)| take(number, token, sums));
            }
        }
    }
}

/// A row by its number among those of all planes.
#[inline(always)]
fn nth_row<T>(tensor: &Tensor, number: usize) -> *mut T {
    let (rows, planes) = (tensor.ne[1] as usize, tensor.ne[2] as usize);
    if number < rows {
        return row(tensor, number, 0);
    }
    let plane = number / rows;
    row::<T>(tensor, number % rows, plane % planes).wrapping_byte_add(plane / planes * tensor.nb[3])
}

/// Gives tokens their embeddings, from a table that is packed since it is the head too.
///
/// # Safety
/// As for `multiply`.
unsafe fn look_up(thread: &Thread, op: &Tensor) {
    // SAFETY: the result has a row of floats for each token, with one writer. `unpack_row` checks
    // the token. The row is in words, so that it is aligned.
    unsafe {
        let (table, tokens) = (&*op.src[0], &*op.src[1]);
        let layout = &packing::kernel_of(table).expect("it was accepted").layout;
        let to_float = (*sys::ggml_get_type_traits(table.type_)).to_float.expect("it is quantised");
        let matrix = slice::from_raw_parts(table.data.cast(), sys::ggml_nbytes(table));
        let mut words = vec![0_u32; table.nb[1].div_ceil(4)];
        for at in (thread.number as usize..tokens.ne[0] as usize).step_by(thread.count as usize) {
            let token = tokens.data.byte_add(at * tokens.nb[0]).cast::<i32>().read();
            let bytes = slice::from_raw_parts_mut(words.as_mut_ptr().cast(), table.nb[1]);
            layout.unpack_row(matrix, token as usize, bytes);
            to_float(words.as_ptr().cast(), row(op, at, 0), table.ne[0]);
        }
    }
}
