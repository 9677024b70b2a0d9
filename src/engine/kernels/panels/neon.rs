//! The steps of the panel kernel on ARM. A Cortex-A76 has `sdot`, and a Cortex-A72 takes four
//! instructions for it.

use super::{formats::Format, lanes::Lanes};
use std::arch::{aarch64::*, asm, is_aarch64_feature_detected};
use std::mem::transmute;

pub struct Neon<const HAS_SDOT: bool>;

type Words = uint32x4_t;
type Floats = float32x4_t;

impl<const HAS_SDOT: bool> Lanes for Neon<HAS_SDOT> {
    const COUNT: usize = 4;
    const TAKES_SIGNED_BYTES: bool = true;
    const IS_CENTRED: bool = true;
    type Words = Words;
    type Floats = Floats;

    fn is_available() -> bool {
        !HAS_SDOT || is_aarch64_feature_detected!("dotprod")
    }

    #[inline(never)]
    fn enter(work: impl FnOnce()) {
        work();
    }

    steps! {
        fn prefetch(address: *const u8) -> () = asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        fn load_words(bytes: &[u8]) -> Words = bytes[..16].as_ptr().cast::<Words>().read_unaligned();
        fn splat_word(word: u32) -> Words = vdupq_n_u32(word);
        fn and(words: Words, mask: u32) -> Words = vandq_u32(words, vdupq_n_u32(mask));
        fn or(a: Words, b: Words) -> Words = vorrq_u32(a, b);
        fn subtract(a: Words, b: Words) -> Words = vsubq_u32(a, b);
        fn shift_left(words: Words, bits: u32) -> Words = vshlq_u32(words, vdupq_n_s32(bits as i32));
        fn shift_right(words: Words, bits: u32) -> Words = vshlq_u32(words, vdupq_n_s32(-(bits as i32)));
        fn shift_right_signed(words: Words, bits: u32) -> Words = vreinterpretq_u32_s32(vshlq_s32(vreinterpretq_s32_u32(words), vdupq_n_s32(-(bits as i32))));
        fn high_nibbles(words: Words) -> Words = vreinterpretq_u32_u8(vshrq_n_u8::<4>(vreinterpretq_u8_u32(words)));
        fn float(words: Words) -> Floats = vcvtq_f32_s32(vreinterpretq_s32_u32(words));
        fn load_halves(bytes: &[u8]) -> Floats = vcvt_f32_f16(transmute::<uint8x8_t, float16x4_t>(vld1_u8(bytes[..8].as_ptr())));
        fn load(values: &[f32]) -> Floats = vld1q_f32(values[..4].as_ptr());
        fn store(floats: Floats, values: &mut [f32]) -> () = vst1q_f32(values[..4].as_mut_ptr(), floats);
        fn multiply(a: Floats, b: Floats) -> Floats = vmulq_f32(a, b);
        fn add_scaled(sums: Floats, terms: Floats, scale: f32) -> Floats = vfmaq_n_f32(sums, terms, scale);
        fn round(values: &[f32; 16], factor: f32) -> [i8; 16] = super::super::neon::round(values, factor);
        fn xor(words: Words, mask: u32) -> Words = veorq_u32(words, vdupq_n_u32(mask));
        fn look_up(table: [i8; 16], bytes: Words) -> Words = vreinterpretq_u32_s8(vqtbl1q_s8(vld1q_s8(table.as_ptr()), vreinterpretq_u8_u32(bytes)));
        fn add_times(totals: Words, dots: Words, factors: Words) -> Words = {
            // Left to the compiler, all products are put off to the end, and the registers run out.
            let mut totals = totals;
            asm!("mla {:v}.4s, {:v}.4s, {:v}.4s", inout(vreg) totals, in(vreg) dots, in(vreg) factors, options(readonly, nostack, preserves_flags));
            totals
        };
    }

    /// A pair of vectors is loaded by one instruction only within a kilobyte of its base.
    #[inline(always)]
    fn near<T>(place: &T) -> &T {
        let mut address = std::ptr::from_ref(place).expose_provenance();
        // SAFETY: there is no instruction, so the address stays.
        unsafe {
            asm!("// {}", inout(reg) address, options(pure, nomem, nostack, preserves_flags));
            &*std::ptr::with_exposed_provenance(address)
        }
    }

    fn start<F: Format>(_: &[i8]) -> u32 {
        0
    }

    #[inline(always)]
    fn dot<F: Format, const WORD: usize>(
        mut dots: Words,
        weights: Words,
        token: &[[i8; 16]; 2],
    ) -> Words {
        // SAFETY: as in `steps`. A group has eight words. Rust has no stable intrinsic for `sdot`.
        unsafe {
            if !HAS_SDOT {
                let word = token.as_ptr().cast::<i32>().add(WORD).read_unaligned();
                let (weights, values) =
                    (vreinterpretq_s8_u32(weights), vreinterpretq_s8_s32(vdupq_n_s32(word)));
                // Two products of at most 128 × 127 fit 16 bits.
                let pairs = vpaddq_s16(
                    vmull_s8(vget_low_s8(weights), vget_low_s8(values)),
                    vmull_high_s8(weights, values),
                );
                return vreinterpretq_u32_s32(vpadalq_s16(vreinterpretq_s32_u32(dots), pairs));
            }
            asm!(
                ".arch_extension dotprod",
                "sdot {:v}.4s, {:v}.16b, {:v}.4b[{}]",
                inout(vreg) dots,
                in(vreg) weights,
                in(vreg) vld1q_s8(token[WORD / 4].as_ptr()),
                const WORD % 4,
                options(pure, nomem, nostack, preserves_flags),
            )
        };
        dots
    }
}
