//! Quantised weights times a batch of tokens, on CPUs that multiply and add four bytes in one
//! step: `sdot` on a Cortex-A76, and AVX-512 VNNI on x86.
//!
//! Each lane of a vector stands for one row of weights, so nothing is ever summed across lanes. A
//! strip of a panel of rows is unpacked into that form once, and stays in L1 while all tokens pass.

/// Declares functions of one instruction each, which are inlined for certain.
macro_rules! steps {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty = $body:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name($($argument: $kind),*) -> $result {
            // SAFETY: all ways here lead through this module's unsafe functions, which ask for
            // the CPU's features. A step reads no more than the array that it is given.
            unsafe { $body }
        }
    )*};
}

mod formats;
#[cfg_attr(target_arch = "aarch64", path = "sdot.rs")]
#[cfg_attr(target_arch = "x86_64", path = "vnni.rs")]
mod lanes;
#[cfg(target_arch = "aarch64")]
mod smlal;

#[cfg(target_arch = "aarch64")]
pub use formats::Q8_0WithoutDot;
pub use formats::{Format, Q4_0, Q4K, Q6K, Q8_0};
pub use lanes::is_available;

use lanes::{Floats, LANES, Words};

/// Vectors of rows, and tokens, that are multiplied at once. Their sums fill half of the registers.
const VECTORS: usize = 2;
const TOKENS: usize = 4;
/// The rows that are multiplied together.
pub const PANEL: usize = VECTORS * LANES;
/// Values of a token that share a scale.
pub const GROUP: usize = 32;
/// Groups that are unpacked at once: one block of Q4_K or Q6_K.
const STRIP: usize = 8;
/// With fewer tokens, unpacking costs more than it saves.
pub const FEWEST_TOKENS: usize = 4;
const CACHE_LINE: usize = 64;

/// A group of a token's values, which are `scale` times `bytes`.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Input {
    bytes: [[i8; 16]; 2],
    scale: f32,
    /// Of the values, for a format that has a minimum.
    sum: f32,
    /// What each part's products start from, so that the format's `ZERO` counts for nothing.
    starts: [i32; 2],
}

/// A group of weights in each of `LANES` rows. A weight is `scale × (byte - ZERO) - minimum`.
/// What a format needs stands side by side, so that ARM loads it in pairs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Unpacked {
    /// Four bytes of each row in each.
    words: [Words; GROUP / 4],
    minimum: Floats,
    /// One for each part.
    scales: [Floats; 2],
}

/// Rounds a group of values to eight bits.
///
/// # Safety
/// `is_available` must hold, if the format needs that.
#[inline]
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx512bw,avx512vnni"))]
pub unsafe fn input<F: Format>(values: &[f32; GROUP]) -> Input {
    let top = lanes::largest_size(values);
    let factor = if (127.0 / top).is_finite() { 127.0 / top } else { 0.0 };
    let halves = values.as_chunks().0;
    let bytes = [lanes::round(&halves[0], factor), lanes::round(&halves[1], factor)];
    let sums = [lanes::total(&bytes[0]), lanes::total(&bytes[1])];
    let (scale, total) = (top / 127.0, sums[0] + sums[1]);
    let starts = if F::PARTS == 2 { sums } else { [total, 0] }.map(|sum| -F::ZERO * sum);
    Input { bytes, scale, sum: if F::HAS_MINIMUM { scale * total as f32 } else { 0.0 }, starts }
}

/// The dot products of `PANEL` rows with each token, into that token's `sums`. `inputs` has
/// the first group of every token, then the second of every token, and so on.
///
/// # Safety
/// `is_available` must hold, if the format needs that.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx512bw,avx512vnni"))]
pub unsafe fn multiply<F: Format>(rows: &[u8], inputs: &[Input], sums: &mut [[f32; PANEL]]) {
    let tokens = sums.len();
    let (row_bytes, strip_bytes) = (rows.len() / PANEL, STRIP / F::GROUPS * F::BYTES);
    let zero = lanes::splat(0.0);
    let blank =
        Unpacked { words: [lanes::splat_word(0); GROUP / 4], scales: [zero; 2], minimum: zero };
    let mut strip = [[blank; STRIP]; VECTORS];
    sums.fill([0.0; PANEL]);
    // The core sees no stream in so many short runs. So the next panel, which follows this one in
    // memory, is asked for bit by bit meanwhile.
    let mut ahead = rows.as_ptr_range().end;
    let lines_a_tile = (PANEL * strip_bytes / CACHE_LINE).div_ceil(tokens.div_ceil(TOKENS));
    for (number, inputs) in inputs.chunks(STRIP * tokens).enumerate() {
        for (vector, strip) in strip.iter_mut().enumerate() {
            let rows = &rows[vector * LANES * row_bytes + number * strip_bytes..];
            let blocks = strip[..inputs.len() / tokens].chunks_exact_mut(F::GROUPS);
            for (block, groups) in blocks.enumerate() {
                F::unpack(formats::Blocks { bytes: &rows[block * F::BYTES..], row_bytes }, groups);
            }
        }
        #[cfg(target_arch = "aarch64")]
        if !F::NEEDS_DOT {
            for (group, inputs) in inputs.chunks(tokens).enumerate() {
                smlal::sweep([&strip[0][group], &strip[1][group]], inputs, sums);
            }
            continue;
        }
        // A row's last strip may be short.
        let [first, second] = strip.each_ref().map(|strip| &strip[..inputs.len() / tokens]);
        let mut done = 0;
        while done < tokens {
            for _ in 0..if done % TOKENS == 0 { lines_a_tile } else { 0 } {
                lanes::prefetch(ahead);
                ahead = ahead.wrapping_add(CACHE_LINE);
            }
            let (inputs, sums) = (&inputs[done..], &mut sums[done..]);
            // SAFETY: as for this function.
            done += unsafe {
                match tokens - done {
                    1 => tile::<F, 1>(first, second, inputs, tokens, sums),
                    2 | 3 => tile::<F, 2>(first, second, inputs, tokens, sums),
                    _ => tile::<F, TOKENS>(first, second, inputs, tokens, sums),
                }
            };
        }
    }
}

/// Adds a strip's products with the first `COUNT` tokens, whose groups lie `stride` apart.
///
/// # Safety
/// `is_available` must hold, if the format needs that.
#[inline(never)]
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx512bw,avx512vnni"))]
unsafe fn tile<F: Format, const COUNT: usize>(
    first: &[Unpacked],
    second: &[Unpacked],
    inputs: &[Input],
    stride: usize,
    results: &mut [[f32; PANEL]],
) -> usize {
    /// Runs `$step` for each token and each vector of rows.
    macro_rules! each {
        (|$token:ident, $vector:ident| $step:expr) => {
            for $token in 0..COUNT {
                for $vector in 0..VECTORS {
                    $step;
                }
            }
        };
    }
    let results = &mut results[..COUNT];
    let mut sums = [[lanes::splat(0.0); VECTORS]; COUNT];
    each!(|t, v| sums[t][v] = lanes::load(&results[t].as_chunks().0[v]));
    assert!(first.len().saturating_sub(1) * stride + COUNT <= inputs.len());
    for (group, (first, second)) in first.iter().zip(second).enumerate() {
        // SAFETY: the last group's end was just checked.
        let inputs = unsafe { inputs.get_unchecked(group * stride..group * stride + COUNT) };
        let weights = [first, second];
        let mut dots = [[lanes::splat_word(0); VECTORS]; COUNT];
        macro_rules! add_words {
            ($half:literal, $($word:literal)*) => {$(each!(|t, v| {
                let words = weights[v].words[4 * $half + $word];
                dots[t][v] = lanes::dot::<$word>(dots[t][v], words, &inputs[t].bytes[$half]);
            });)*};
        }
        // As a loop, this is not unrolled for Q6_K.
        macro_rules! add_halves {
            ($($half:literal)*) => {$(
                let part = [0, F::PARTS - 1][$half];
                if F::ZERO != 0 && $half == part {
                    each!(|t, v| dots[t][v] = lanes::splat_word(inputs[t].starts[part] as u32));
                }
                add_words!($half, 0 1 2 3);
                if $half + F::PARTS > 1 {
                    each!(|t, v| {
                        let dot = lanes::multiply(lanes::float(dots[t][v]), weights[v].scales[part]);
                        sums[t][v] = lanes::add_scaled(sums[t][v], dot, inputs[t].scale);
                    });
                }
            )*};
        }
        add_halves!(0 1);
        if F::HAS_MINIMUM {
            each!(|t, v| {
                sums[t][v] = lanes::take_scaled(sums[t][v], weights[v].minimum, inputs[t].sum);
            });
        }
    }
    each!(|t, v| results[t].as_chunks_mut().0[v] = lanes::values(sums[t][v]));
    COUNT
}
