//! The inner loop of the panel kernel for Q8_0 on a Cortex-A72, which has no `sdot`.

use super::strips::{Packed, Strip};
use super::tiles::Ahead;
use super::{Input, Task, formats::Q8_0, lanes::Lanes, layout::VECTORS, neon::Neon};
use std::arch::{aarch64::*, asm};

type Plain = Neon<false>;
type Words = <Plain as Lanes>::Words;
/// The tokens whose strips stay in L1 while each block passes.
const TOKENS: usize = 32;

pub fn multiply(task: Task) {
    let tokens = task.sums.len() / (VECTORS * Plain::COUNT);
    let mut ahead = Ahead::new::<Plain, Q8_0>(&task, tokens.div_ceil(TOKENS));
    task.sums.fill(0.0);
    let sums = task.sums.as_chunks_mut().0.as_chunks_mut().0;
    for (number, inputs) in task.inputs.chunks_exact(tokens).enumerate() {
        let strip = Packed::<Q8_0>::new::<Plain>(task.panel, number);
        for (inputs, sums) in inputs.chunks(TOKENS).zip(sums.chunks_mut(TOKENS)) {
            ahead.step::<Plain>();
            (0..strip.blocks).for_each(|block| sweep(&strip, block, inputs, sums));
        }
    }
}

/// Adds one block's products with these tokens. The block's weights stay in registers meanwhile.
#[inline(never)]
fn sweep(
    strip: &impl Strip<Plain>,
    block: usize,
    inputs: &[Input],
    results: &mut [[[f32; 4]; VECTORS]],
) {
    let half = |half: usize, vector| four!(|word| strip.weights(block, 0, 4 * half + word, vector));
    let (early, late) = ([half(0, 0), half(0, 1)], [half(1, 0), half(1, 1)]);
    let scales = [strip.scale(block, 0), strip.scale(block, 1)];
    for (input, results) in inputs.iter().zip(results) {
        let words = spread(&input.bytes[block][0]);
        let sums = [start(&early[0], words), start(&early[1], words)];
        let words = spread(&input.bytes[block][1]);
        let sums = [add(sums[0], &late[0], words), add(sums[1], &late[1], words)];
        for (at, results) in results.iter_mut().enumerate() {
            // SAFETY: NEON.
            let dots = unsafe { vreinterpretq_u32_s32(vpaddq_s32(sums[at][0], sums[at][1])) };
            let dots = Plain::multiply(Plain::float(dots), scales[at]);
            Plain::store(
                Plain::add_scaled(Plain::load(results), dots, input.scales[block]),
                results,
            );
        }
    }
}

/// For the first two rows and the last two, with two lanes for each row.
type Sums = [int32x4_t; 2];

/// Each four of a token's bytes, in every lane.
#[inline(always)]
fn spread(bytes: &[i8; 16]) -> [int32x4_t; 4] {
    // SAFETY: NEON, and an `Input` is aligned for words.
    let int32x4x4_t(a, b, c, d) = unsafe { vld4q_dup_s32(bytes.as_ptr().cast()) };
    [a, b, c, d]
}

/// Multiplies four words of weights by four of a token. Two products of at most 128 × 127 fit a
/// 16-bit lane, so each two are widened at once: the first by `$widen`, and the others by adding.
/// Left to the compiler, the steps get reordered until the registers run out.
macro_rules! half_group {
    ($widen:literal, $direction:ident $sums:ident, $weights:ident, $token:ident) => {
        // SAFETY: NEON, on registers alone.
        unsafe {
            asm!(
                "smull {p:v}.8h, {w0:v}.8b, {t0:v}.8b",
                "smull2 {q:v}.8h, {w0:v}.16b, {t0:v}.16b",
                "smlal {p:v}.8h, {w1:v}.8b, {t1:v}.8b",
                "smlal2 {q:v}.8h, {w1:v}.16b, {t1:v}.16b",
                concat!($widen, " {low:v}.4s, {p:v}.8h"),
                concat!($widen, " {high:v}.4s, {q:v}.8h"),
                "smull {p:v}.8h, {w2:v}.8b, {t2:v}.8b",
                "smull2 {q:v}.8h, {w2:v}.16b, {t2:v}.16b",
                "smlal {p:v}.8h, {w3:v}.8b, {t3:v}.8b",
                "smlal2 {q:v}.8h, {w3:v}.16b, {t3:v}.16b",
                "sadalp {low:v}.4s, {p:v}.8h",
                "sadalp {high:v}.4s, {q:v}.8h",
                low = $direction(vreg) $sums[0], high = $direction(vreg) $sums[1],
                p = out(vreg) _, q = out(vreg) _,
                w0 = in(vreg) $weights[0], w1 = in(vreg) $weights[1],
                w2 = in(vreg) $weights[2], w3 = in(vreg) $weights[3],
                t0 = in(vreg) $token[0], t1 = in(vreg) $token[1],
                t2 = in(vreg) $token[2], t3 = in(vreg) $token[3],
                options(nomem, nostack, preserves_flags),
            )
        }
    };
}

#[inline(always)]
fn start(weights: &[Words], token: [int32x4_t; 4]) -> Sums {
    // Both are overwritten.
    let mut sums = [token[0]; 2];
    half_group!("saddlp", out sums, weights, token);
    sums
}

#[inline(always)]
fn add(mut sums: Sums, weights: &[Words], token: [int32x4_t; 4]) -> Sums {
    half_group!("sadalp", inout sums, weights, token);
    sums
}
