//! The steps of the panel kernel on a Cortex-A76. All but `dot` run on a Cortex-A72 too.

use std::arch::{aarch64::*, asm, is_aarch64_feature_detected};
use std::mem::transmute;

pub use super::super::neon::{largest_size, round};

pub const LANES: usize = 4;
pub const TAKES_SIGNED_WEIGHTS: bool = true;
pub type Words = uint32x4_t;
pub type Floats = float32x4_t;

pub fn is_available() -> bool {
    is_aarch64_feature_detected!("dotprod")
}

steps! {
    fn splat_word(word: u32) -> Words = vdupq_n_u32(word);
    fn and(words: Words, mask: u32) -> Words = vandq_u32(words, splat_word(mask));
    fn xor(words: Words, mask: u32) -> Words = veorq_u32(words, splat_word(mask));
    fn or(a: Words, b: Words) -> Words = vorrq_u32(a, b);
    fn shift_left(words: Words, bits: u32) -> Words = vshlq_u32(words, vdupq_n_s32(bits as i32));
    fn shift_right(words: Words, bits: u32) -> Words = vshlq_u32(words, vdupq_n_s32(-(bits as i32)));
    /// Each lane as a signed integer.
    fn float(words: Words) -> Floats = vcvtq_f32_s32(vreinterpretq_s32_u32(words));
    /// Each lane's low sixteen bits as an IEEE half.
    fn half(words: Words) -> Floats = vcvt_f32_f16(transmute::<uint16x4_t, float16x4_t>(vmovn_u32(words)));
    fn splat(value: f32) -> Floats = vdupq_n_f32(value);
    fn load(values: &[f32; LANES]) -> Floats = vld1q_f32(values.as_ptr());
    fn values(floats: Floats) -> [f32; LANES] = transmute::<Floats, [f32; LANES]>(floats);
    fn multiply(a: Floats, b: Floats) -> Floats = vmulq_f32(a, b);
    fn add_scaled(sums: Floats, terms: Floats, scale: f32) -> Floats = vfmaq_n_f32(sums, terms, scale);
    fn take_scaled(sums: Floats, terms: Floats, scale: f32) -> Floats = vfmsq_n_f32(sums, terms, scale);
    fn total(bytes: &[i8; 16]) -> i32 = vaddlvq_s8(vld1q_s8(bytes.as_ptr())).into();
    /// A hint, which never faults.
    fn prefetch(address: *const u8) -> () = asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
}

/// Adds to each lane the products of its four bytes with the token's `WORD`th four.
#[inline(always)]
pub fn dot<const WORD: usize>(mut sums: Words, weights: Words, token: &[i8; 16]) -> Words {
    // SAFETY: as in `steps`. Rust has no stable intrinsic for this instruction.
    unsafe {
        asm!(
            ".arch_extension dotprod",
            "sdot {:v}.4s, {:v}.16b, {:v}.4b[{}]",
            inout(vreg) sums,
            in(vreg) weights,
            in(vreg) vld1q_s8(token.as_ptr()),
            const WORD,
            options(pure, nomem, nostack, preserves_flags),
        )
    };
    sums
}

/// The first word of every row, then the second, the third and the fourth.
#[inline(always)]
pub fn transpose(rows: [&[u8; 16]; LANES]) -> [Words; 4] {
    // SAFETY: as in `steps`.
    unsafe {
        let [a, b, c, d] = four!(|row| vreinterpretq_u32_u8(vld1q_u8(rows[row].as_ptr())));
        let (low, high) =
            ([vzip1q_u32(a, c), vzip1q_u32(b, d)], [vzip2q_u32(a, c), vzip2q_u32(b, d)]);
        [
            vzip1q_u32(low[0], low[1]),
            vzip2q_u32(low[0], low[1]),
            vzip1q_u32(high[0], high[1]),
            vzip2q_u32(high[0], high[1]),
        ]
    }
}
