//! The inner loop of the panel kernel for Q8_0 on a Cortex-A72, which has no `sdot`.

use super::lanes::{self, Words};
use super::{Input, PANEL, Unpacked};
use std::arch::{aarch64::*, asm};

/// Adds one group's products with every token. The group's weights stay in registers meanwhile.
#[inline(never)]
pub fn sweep(weights: [&Unpacked; 2], inputs: &[Input], results: &mut [[f32; PANEL]]) {
    let [first, second] = weights.map(|it| (it.words, it.scales[0]));
    for (input, results) in inputs.iter().zip(results) {
        let words = spread(&input.bytes[0]);
        let sums = [start(&first.0[..4], words), start(&second.0[..4], words)];
        let words = spread(&input.bytes[1]);
        let sums = [add(sums[0], &first.0[4..], words), add(sums[1], &second.0[4..], words)];
        let results = results.as_chunks_mut().0;
        for (at, scales) in [first.1, second.1].into_iter().enumerate() {
            // SAFETY: NEON.
            let dots = unsafe { vreinterpretq_u32_s32(vpaddq_s32(sums[at][0], sums[at][1])) };
            let dots = lanes::multiply(lanes::float(dots), scales);
            results[at] =
                lanes::values(lanes::add_scaled(lanes::load(&results[at]), dots, input.scale));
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
