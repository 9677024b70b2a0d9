//! A matrix of quantised weights times a batch of tokens.

mod inputs;
mod q4_k;
mod q6_k;
mod short_blocks;

pub use q4_k::Q4K;
pub use q6_k::Q6K;
pub use short_blocks::{Q4_0, Q8_0};

use super::{Half, neon};
use neon::{lanes, prefetch};
use std::arch::aarch64::*;

/// The rows that a thread takes at a time. They stay in the 1 MiB L2 cache, which four cores share
/// with the whole batch, while four tokens at a time (at most 23 KiB for MiniCPM5) stay in L1.
pub const PANEL: usize = 16;

/// One of ggml's blocks of weights.
pub trait Weights: Sized {
    /// How many weights a block holds.
    const WIDTH: usize;
    /// As many values of a token, in the form that suits `add`.
    type Input: Copy;

    fn input(values: &[f32]) -> Self::Input;

    /// Adds four dot products to the lanes of `sums`. Where a block is given more than once, the
    /// compiler unpacks it only once.
    fn add(sums: float32x4_t, weights: [&Self; 4], inputs: [&Self::Input; 4]) -> float32x4_t;
}

/// Hands `store` each row's number, each token's, and their dot product. Both are `blocks` long.
pub fn multiply<W: Weights>(
    rows: &[W],
    tokens: &[W::Input],
    blocks: usize,
    mut store: impl FnMut(usize, usize, f32),
) {
    let (mut done, count) = (0, tokens.len() / blocks);
    while done < count {
        let (rest, store) =
            (&tokens[done * blocks..], |row, token, sum| store(row, done + token, sum));
        done += match count - done {
            1 => sweep::<W, 1>(rows, rest, blocks, store),
            2 | 3 => sweep::<W, 2>(rows, rest, blocks, store),
            _ => sweep::<W, 4>(rows, rest, blocks, store),
        };
    }
}

/// Takes the first `TOKENS` tokens through all rows, `4 / TOKENS` rows at a time.
#[inline(always)]
fn sweep<W: Weights, const TOKENS: usize>(
    rows: &[W],
    tokens: &[W::Input],
    blocks: usize,
    mut store: impl FnMut(usize, usize, f32),
) -> usize {
    let count = rows.len() / blocks;
    for first in (0..count).step_by(4 / TOKENS) {
        // Past the last row, that one is worked out again.
        let numbers = four!(|lane| (first + lane / TOKENS).min(count - 1));
        let sums = tile::<W, TOKENS>(
            four!(|lane| &rows[numbers[lane] * blocks..][..blocks]),
            four!(|lane| &tokens[lane % TOKENS * blocks..][..blocks]),
        );
        (0..4).for_each(|lane| store(numbers[lane], lane % TOKENS, sums[lane]));
    }
    TOKENS
}

/// The inner loop, which `scripts/kernel-cycles` finds by this name.
#[inline(never)]
fn tile<W: Weights, const TOKENS: usize>(rows: [&[W]; 4], tokens: [&[W::Input]; 4]) -> [f32; 4] {
    let blocks = rows[0].len();
    // Taking repeated ones from one place shows the compiler that they are the same.
    let rows = four!(|lane| &rows[lane / TOKENS * TOKENS][..blocks]);
    let tokens = four!(|lane| &tokens[lane % TOKENS][..blocks]);
    // The rows of a tile are too short for the core to see a stream in them. So the next tile's
    // rows, which follow these in memory, are asked for at the pace at which these are used.
    let ahead = rows[3].as_ptr_range().end;
    // SAFETY: NEON.
    let mut sums = unsafe { vdupq_n_f32(0.0) };
    for block in 0..blocks {
        prefetch::<W, TOKENS>(ahead.wrapping_add(4 / TOKENS * block));
        sums = W::add(sums, four!(|lane| &rows[lane][block]), four!(|lane| &tokens[lane][block]));
    }
    lanes(sums)
}
