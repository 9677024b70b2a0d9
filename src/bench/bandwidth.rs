//! How fast the model's threads can read memory. Writing a token can't be faster than that allows.

use std::{hint::black_box, thread, time::Instant};

/// Far more than any cache holds.
const BYTES: usize = 512 << 20;
const ROUNDS: usize = 5;
/// A core reads several streams faster than one.
const STREAMS: usize = 4;

/// Bytes a second, in the best round.
pub fn measure(threads: usize) -> f64 {
    let words: Vec<u64> = (0..BYTES as u64 / 8).collect();
    let round = |_| {
        let start = Instant::now();
        thread::scope(|scope| {
            for share in words.chunks(words.len().div_ceil(threads)) {
                scope.spawn(|| black_box(sum(share)));
            }
        });
        BYTES as f64 / start.elapsed().as_secs_f64()
    };
    (0..ROUNDS).map(round).fold(0.0, f64::max)
}

/// One word of each cache line, which brings all of the line.
fn sum(words: &[u64]) -> u64 {
    let length = words.len() / STREAMS;
    let lines =
        (0..length).step_by(8).flat_map(|at| (0..STREAMS).map(move |stream| stream * length + at));
    lines.fold(0, |sum, at| sum ^ words[at])
}
