//! Steps that the NEON kernels share.

use super::Half;
use std::arch::aarch64::*;
use std::arch::asm;

/// The `index`th sixteen bytes.
#[inline(always)]
pub fn bytes(all: &[u8], index: usize) -> uint8x16_t {
    // SAFETY: NEON, and the slice has sixteen items.
    unsafe { vld1q_u8(all[16 * index..][..16].as_ptr()) }
}

#[inline(always)]
pub fn signed(all: &[i8], index: usize) -> int8x16_t {
    // SAFETY: NEON, and the slice has sixteen items.
    unsafe { vld1q_s8(all[16 * index..][..16].as_ptr()) }
}

#[inline(always)]
pub fn shorts(all: &[i16; 8]) -> int16x8_t {
    // SAFETY: NEON, and the array has eight items.
    unsafe { vld1q_s16(all.as_ptr()) }
}

#[inline(always)]
pub fn floats(all: [f32; 4]) -> float32x4_t {
    // SAFETY: both types are four floats.
    unsafe { std::mem::transmute(all) }
}

#[inline(always)]
pub fn lanes(all: float32x4_t) -> [f32; 4] {
    // SAFETY: both types are four floats.
    unsafe { std::mem::transmute(all) }
}

#[inline(always)]
pub fn widen(all: [Half; 4]) -> float32x4_t {
    // SAFETY: NEON, and both types are four halves.
    unsafe { vcvt_f32_f16(std::mem::transmute::<[Half; 4], float16x4_t>(all)) }
}

/// The largest absolute value.
#[inline(always)]
pub fn largest_size<const N: usize>(values: &[f32; N]) -> f32 {
    // SAFETY: NEON.
    unsafe {
        let larger = |top, four: &[f32; 4]| vmaxq_f32(top, vabsq_f32(floats(*four)));
        vmaxvq_f32(values.as_chunks().0.iter().fold(vdupq_n_f32(0.0), larger))
    }
}

/// Each value times `factor`, which must leave it within a byte.
#[inline(always)]
pub fn round(values: &[f32; 16], factor: f32) -> [i8; 16] {
    let fours = values.as_chunks().0;
    // SAFETY: NEON, and both types are sixteen bytes.
    unsafe {
        let [a, b, c, d] = four!(|at| vcvtnq_s32_f32(vmulq_n_f32(floats(fours[at]), factor)));
        let (low, high) = (vmovn_high_s32(vmovn_s32(a), b), vmovn_high_s32(vmovn_s32(c), d));
        std::mem::transmute(vmovn_high_s16(vmovn_s16(low), high))
    }
}

/// Sixteen products, two in each 16-bit lane.
#[inline(always)]
pub fn products(a: int8x16_t, b: int8x16_t) -> int16x8_t {
    // SAFETY: NEON.
    unsafe { vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b) }
}

/// Adds sixteen products to a sum, two to each lane.
#[inline(always)]
pub fn add_products(sum: int16x8_t, a: int8x16_t, b: int8x16_t) -> int16x8_t {
    // SAFETY: NEON.
    unsafe { vmlal_high_s8(vmlal_s8(sum, vget_low_s8(a), vget_low_s8(b)), a, b) }
}

/// Adds eight products to a sum, two to each 32-bit lane.
#[inline(always)]
pub fn add_wide_products(sum: int32x4_t, a: int16x8_t, b: int16x8_t) -> int32x4_t {
    // SAFETY: NEON.
    unsafe { vmlal_high_s16(vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b)), a, b) }
}

/// In each byte, the high nibble of `high` and then that of `low`. Rust 1.95 makes two
/// instructions of `vsriq_n_u8`.
#[inline(always)]
pub fn high_nibbles(mut high: uint8x16_t, low: uint8x16_t) -> uint8x16_t {
    // SAFETY: NEON, on registers alone.
    unsafe {
        asm!(
            "sri {:v}.16b, {:v}.16b, #4",
            inout(vreg) high,
            in(vreg) low,
            options(pure, nomem, nostack, preserves_flags),
        )
    };
    high
}

/// The sums of neighbouring lanes, which wrap. In the Q6_K loop, Rust 1.95 makes three
/// instructions of `vpaddq_s16`.
#[inline(always)]
fn add_neighbours(a: int16x8_t, b: int16x8_t) -> int16x8_t {
    let sums;
    // SAFETY: NEON, on registers alone.
    unsafe {
        asm!(
            "addp {:v}.8h, {:v}.8h, {:v}.8h",
            lateout(vreg) sums,
            in(vreg) a,
            in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        )
    };
    sums
}

/// Shrinks each vector to two neighbouring lanes of the result. The sums wrap.
#[inline(always)]
pub fn fold_to_pairs([a, b, c, d]: [int16x8_t; 4]) -> int16x8_t {
    // SAFETY: NEON.
    unsafe { add_neighbours(vpaddq_s16(a, b), vpaddq_s16(c, d)) }
}

/// The sum of each vector, as a lane of the result.
#[inline(always)]
pub fn totals([a, b, c, d]: [int32x4_t; 4]) -> float32x4_t {
    // SAFETY: NEON.
    unsafe { vcvtq_f32_s32(vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d))) }
}

/// Makes the compiler finish a sum here. Left alone, it starts all loads first and runs out of registers.
#[inline(always)]
pub fn settle(mut sum: int32x4_t) -> int32x4_t {
    // SAFETY: there is no instruction.
    unsafe { asm!("// {:v}", inout(vreg) sum, options(nostack, readonly, preserves_flags)) };
    sum
}

/// Asks for the cache lines of `4 / TOKENS` blocks ahead of their use.
#[inline(always)]
pub fn prefetch<Block, const TOKENS: usize>(blocks: *const Block) {
    // SAFETY: this is a hint. It never faults, whatever the address.
    unsafe {
        asm!(
            ".set .Loffset, 0",
            ".rept {lines}",
            "prfm pldl2keep, [{blocks}, .Loffset]",
            ".set .Loffset, .Loffset + 64",
            ".endr",
            blocks = in(reg) blocks,
            lines = const (4 / TOKENS * size_of::<Block>()).div_ceil(64),
            options(nostack, readonly, preserves_flags),
        )
    }
}
