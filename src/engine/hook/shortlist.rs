//! The head's product, for only the rows that matter. The others get minus infinity.
//!
//! The head is over a quarter of what MiniCPM5-1B reads for a token. A choice among a few tokens needs
//! only their panels. For free text, the top two bits of each weight show where the likely tokens are.

use super::super::{cpu::backend, raw::Output};
use super::panels::Product;
use std::slice;

/// The rows that are worked out in full for each output, around its best estimates.
pub const LIKELY_ROWS: usize = 2048;

/// # Safety
/// All threads must call this with the same outputs, one for each token.
pub(super) unsafe fn multiply(product: &Product, outputs: &[Output]) {
    let Product { thread, panels, kernel, .. } = *product;
    let rows = kernel.layout.rows;
    // SAFETY: each thread fills its own part of the result, and `store` waits for all of them.
    unsafe {
        let cut = |number: i32| number as usize * panels / thread.count as usize * rows;
        let (start, end) = (cut(thread.number), cut(thread.number + 1));
        for token in 0..outputs.len() {
            slice::from_raw_parts_mut(product.results(token).add(start), end - start)
                .fill(f32::NEG_INFINITY);
        }
    }
    let mut wanted = Vec::new();
    if outputs.iter().any(|it| matches!(it, Output::Likely(_))) {
        // SAFETY: as for this function.
        wanted = unsafe { likely_panels(product, outputs) };
    }
    for output in outputs {
        if let Output::Only(tokens) = output {
            wanted.extend(
                tokens.iter().map(|token| *token as usize / rows).filter(|it| *it < panels),
            );
        }
    }
    wanted.sort_unstable();
    wanted.dedup();
    // SAFETY: every thread has made the same list, with each panel once.
    unsafe { product.store(wanted.len(), |at| wanted[at]) };
}

/// # Safety
/// As for `multiply`.
unsafe fn likely_panels(product: &Product, outputs: &[Output]) -> Vec<usize> {
    let Product { thread, panels, kernel, .. } = *product;
    let (rows, kept) = (kernel.layout.rows, LIKELY_ROWS / kernel.layout.rows);
    let Some(estimate) = kernel.estimate.filter(|_| kept < panels) else {
        return (0..panels).collect();
    };
    // SAFETY: the work area has room for the scores. Each has one writer, and is read only after the barrier.
    let scores = unsafe {
        product.each_panel(
            estimate,
            panels,
            |panel| panel,
            |panel, token, sums| {
                let barred = match &outputs[token] {
                    Output::Likely(barred) => barred.get(panel * rows..).unwrap_or_default(),
                    _ => &[],
                };
                let open = sums.iter().enumerate().filter(|(at, _)| barred.get(*at) != Some(&true));
                let best = open.fold(f32::NEG_INFINITY, |best, (_, sum)| sum.max(best));
                product.scores().add(token * panels + panel).write(best);
            },
        );
        (backend().barrier)(thread.pool);
        slice::from_raw_parts(product.scores(), outputs.len() * panels)
    };
    let best_of = |scores: &[f32]| {
        let mut order = Vec::from_iter(0..panels);
        order.select_nth_unstable_by(kept, |a, b| scores[*b].total_cmp(&scores[*a]));
        order.into_iter().take(kept)
    };
    scores.chunks(panels).flat_map(best_of).collect()
}
