//! The steps of the panel kernel on x86 with AVX-512 VNNI, whose weights are unsigned bytes.

use super::{formats::Format, input::total, lanes::Lanes};
use std::arch::{is_x86_feature_detected, x86_64::*};

pub struct Vnni;

type Words = __m512i;
type Floats = __m512;

impl Lanes for Vnni {
    const COUNT: usize = 16;
    const TAKES_SIGNED_BYTES: bool = false;
    type Words = Words;
    type Floats = Floats;

    fn is_available() -> bool {
        is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni")
    }

    #[inline(always)]
    fn enter(work: impl FnOnce()) {
        #[inline(never)]
        #[target_feature(enable = "avx512bw,avx512vnni")]
        fn within(work: impl FnOnce()) {
            work();
        }
        // SAFETY: as in `steps`.
        unsafe { within(work) }
    }

    steps! {
        fn prefetch(address: *const u8) -> () = _mm_prefetch::<_MM_HINT_T1>(address.cast());
        fn load_words(bytes: &[u8]) -> Words = _mm512_loadu_si512(bytes[..64].as_ptr().cast());
        fn splat_word(word: u32) -> Words = _mm512_set1_epi32(word as i32);
        fn and(words: Words, mask: u32) -> Words = _mm512_and_si512(words, Self::splat_word(mask));
        fn or(a: Words, b: Words) -> Words = _mm512_or_si512(a, b);
        fn xor(words: Words, mask: u32) -> Words = _mm512_xor_si512(words, Self::splat_word(mask));
        fn look_up(table: [i8; 16], bytes: Words) -> Words = _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128(table.as_ptr().cast())), bytes);
        fn subtract(a: Words, b: Words) -> Words = _mm512_sub_epi32(a, b);
        fn shift_left(words: Words, bits: u32) -> Words = _mm512_sllv_epi32(words, Self::splat_word(bits));
        fn shift_right(words: Words, bits: u32) -> Words = _mm512_srlv_epi32(words, Self::splat_word(bits));
        fn shift_right_signed(words: Words, bits: u32) -> Words = _mm512_srav_epi32(words, Self::splat_word(bits));
        fn float(words: Words) -> Floats = _mm512_cvtepi32_ps(words);
        fn load_halves(bytes: &[u8]) -> Floats = _mm512_cvtph_ps(_mm256_loadu_si256(bytes[..32].as_ptr().cast()));
        fn load(values: &[f32]) -> Floats = _mm512_loadu_ps(values[..16].as_ptr());
        fn store(floats: Floats, values: &mut [f32]) -> () = _mm512_storeu_ps(values[..16].as_mut_ptr(), floats);
        fn multiply(a: Floats, b: Floats) -> Floats = _mm512_mul_ps(a, b);
        fn add_scaled(sums: Floats, terms: Floats, scale: f32) -> Floats = _mm512_fmadd_ps(terms, _mm512_set1_ps(scale), sums);
        fn round(values: &[f32; 16], factor: f32) -> [i8; 16] = {
            let whole = _mm512_cvtps_epi32(Self::multiply(Self::load(values), _mm512_set1_ps(factor)));
            std::mem::transmute::<__m128i, [i8; 16]>(_mm512_cvtepi32_epi8(whole))
        };
        fn add_times(totals: Words, dots: Words, factors: Words) -> Words = _mm512_add_epi32(totals, _mm512_mullo_epi32(dots, factors));
    }

    #[inline(always)]
    fn start<F: Format>(token: &[i8]) -> u32 {
        let zero = if F::IS_BYTES { 128 } else { i32::from(F::ZERO) };
        (-zero * total(token)) as u32
    }

    #[inline(always)]
    fn dot<F: Format, const WORD: usize>(
        dots: Words,
        weights: Words,
        token: &[[i8; 16]; 2],
    ) -> Words {
        // SAFETY: as in `steps`. A group has eight words.
        unsafe {
            let word = token.as_ptr().cast::<u32>().add(WORD).read_unaligned();
            _mm512_dpbusd_epi32(dots, weights, Self::splat_word(word))
        }
    }
}
