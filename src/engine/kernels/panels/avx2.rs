//! The steps of the panel kernel on x86 with AVX2, whose weights are unsigned bytes.
//!
//! A lane's dots are two sums of 16 bits: of the first two bytes of each word, and of the last two.
//! They hold a whole part: 16 products of 15 × 127, or 8 of 32 × 127 once `start` has counted. On the
//! way there they may wrap. Q8_0 leaves no such room, so its dots have 32 bits.

use super::{formats::Format, lanes::Lanes};
use std::arch::{asm, is_x86_feature_detected, x86_64::*};

pub struct Avx2;

type Words = __m256i;
type Floats = __m256;

/// Makes the compiler finish a sum here. Left alone, it makes all products first, and the
/// registers run out.
#[inline]
#[target_feature(enable = "avx2")]
fn settle(mut sums: Words) -> Words {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", inout(ymm_reg) sums, options(nomem, nostack, preserves_flags)) };
    sums
}

impl Lanes for Avx2 {
    const COUNT: usize = 8;
    const TAKES_SIGNED_BYTES: bool = true;
    type Words = Words;
    type Floats = Floats;

    fn is_available() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
    }

    #[inline(always)]
    fn enter(work: impl FnOnce()) {
        #[inline(never)]
        #[target_feature(enable = "avx2,fma,f16c")]
        fn within(work: impl FnOnce()) {
            work();
        }
        // SAFETY: as in `steps`.
        unsafe { within(work) }
    }

    steps! {
        fn prefetch(address: *const u8) -> () = _mm_prefetch::<_MM_HINT_T1>(address.cast());
        fn load_words(bytes: &[u8]) -> Words = _mm256_loadu_si256(bytes[..32].as_ptr().cast());
        fn splat_word(word: u32) -> Words = _mm256_set1_epi32(word as i32);
        fn and(words: Words, mask: u32) -> Words = _mm256_and_si256(words, Self::splat_word(mask));
        fn or(a: Words, b: Words) -> Words = _mm256_or_si256(a, b);
        fn xor(words: Words, mask: u32) -> Words = _mm256_xor_si256(words, Self::splat_word(mask));
        fn look_up(table: [i8; 16], bytes: Words) -> Words = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast())), bytes);
        fn subtract(a: Words, b: Words) -> Words = _mm256_sub_epi32(a, b);
        fn shift_left(words: Words, bits: u32) -> Words = _mm256_sllv_epi32(words, Self::splat_word(bits));
        fn shift_right(words: Words, bits: u32) -> Words = _mm256_srlv_epi32(words, Self::splat_word(bits));
        fn shift_right_signed(words: Words, bits: u32) -> Words = _mm256_srav_epi32(words, Self::splat_word(bits));
        fn float(words: Words) -> Floats = _mm256_cvtepi32_ps(words);
        fn load_halves(bytes: &[u8]) -> Floats = _mm256_cvtph_ps(_mm_loadu_si128(bytes[..16].as_ptr().cast()));
        fn load(values: &[f32]) -> Floats = _mm256_loadu_ps(values[..8].as_ptr());
        fn store(floats: Floats, values: &mut [f32]) -> () = _mm256_storeu_ps(values[..8].as_mut_ptr(), floats);
        fn multiply(a: Floats, b: Floats) -> Floats = _mm256_mul_ps(a, b);
        fn add_scaled(sums: Floats, terms: Floats, scale: f32) -> Floats = _mm256_fmadd_ps(terms, _mm256_set1_ps(scale), sums);
        fn round(values: &[f32; 16], factor: f32) -> [i8; 16] = {
            let factor = _mm256_set1_ps(factor);
            let low = _mm256_cvtps_epi32(Self::multiply(Self::load(values), factor));
            let high = _mm256_cvtps_epi32(Self::multiply(Self::load(&values[8..]), factor));
            // Packing works within each half of a vector.
            let shorts = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi32(low, high));
            let bytes = _mm_packs_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256::<1>(shorts));
            std::mem::transmute::<__m128i, [i8; 16]>(bytes)
        };
        fn factors(integers: Words) -> Words = _mm256_blend_epi16::<0xaa>(integers, _mm256_slli_epi32::<16>(integers));
        fn add_times(totals: Words, dots: Words, factors: Words) -> Words = settle(_mm256_add_epi32(totals, _mm256_madd_epi16(dots, factors)));
    }

    #[inline(always)]
    fn start<F: Format>(token: &[i8]) -> u32 {
        let mut sums = [0_i16; 2];
        for [a, b, c, d] in token.as_chunks().0 {
            sums =
                [sums[0] + i16::from(*a) + i16::from(*b), sums[1] + i16::from(*c) + i16::from(*d)];
        }
        let [low, high] = sums.map(|sum| u32::from(sum.wrapping_mul((-F::ZERO).into()) as u16));
        low | high << 16
    }

    #[inline(always)]
    fn dot<F: Format, const WORD: usize>(
        dots: Words,
        weights: Words,
        token: &[[i8; 16]; 2],
    ) -> Words {
        // SAFETY: as in `steps`. A group has eight words.
        unsafe {
            let values = Self::splat_word(token.as_ptr().cast::<u32>().add(WORD).read_unaligned());
            settle(if F::IS_BYTES {
                let pairs = _mm256_maddubs_epi16(
                    _mm256_abs_epi8(weights),
                    _mm256_sign_epi8(values, weights),
                );
                _mm256_add_epi32(dots, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
            } else {
                _mm256_add_epi16(dots, _mm256_maddubs_epi16(weights, values))
            })
        }
    }

    #[inline(always)]
    fn whole<F: Format>(dots: Words) -> Words {
        // SAFETY: as in `steps`.
        if F::IS_BYTES { dots } else { unsafe { _mm256_madd_epi16(dots, _mm256_set1_epi16(1)) } }
    }
}
