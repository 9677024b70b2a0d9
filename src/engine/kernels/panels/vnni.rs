//! The steps of the panel kernel on x86 with AVX-512 VNNI.

use std::arch::{is_x86_feature_detected, x86_64::*};
use std::mem::transmute;

pub const LANES: usize = 16;
pub const TAKES_SIGNED_WEIGHTS: bool = false;
pub type Words = __m512i;
pub type Floats = __m512;

pub fn is_available() -> bool {
    is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni")
}

steps! {
    fn splat_word(word: u32) -> Words = _mm512_set1_epi32(word as i32);
    fn and(words: Words, mask: u32) -> Words = _mm512_and_si512(words, splat_word(mask));
    fn xor(words: Words, mask: u32) -> Words = _mm512_xor_si512(words, splat_word(mask));
    fn or(a: Words, b: Words) -> Words = _mm512_or_si512(a, b);
    fn shift_left(words: Words, bits: u32) -> Words = _mm512_sllv_epi32(words, splat_word(bits));
    fn shift_right(words: Words, bits: u32) -> Words = _mm512_srlv_epi32(words, splat_word(bits));
    /// Each lane as a signed integer.
    fn float(words: Words) -> Floats = _mm512_cvtepi32_ps(words);
    /// Each lane's low sixteen bits as an IEEE half.
    fn half(words: Words) -> Floats = _mm512_cvtph_ps(_mm512_cvtepi32_epi16(words));
    fn splat(value: f32) -> Floats = _mm512_set1_ps(value);
    fn load(values: &[f32; LANES]) -> Floats = _mm512_loadu_ps(values.as_ptr());
    fn values(floats: Floats) -> [f32; LANES] = transmute::<Floats, [f32; LANES]>(floats);
    fn multiply(a: Floats, b: Floats) -> Floats = _mm512_mul_ps(a, b);
    fn add_scaled(sums: Floats, terms: Floats, scale: f32) -> Floats = _mm512_fmadd_ps(terms, splat(scale), sums);
    fn take_scaled(sums: Floats, terms: Floats, scale: f32) -> Floats = _mm512_fnmadd_ps(terms, splat(scale), sums);
    /// A hint, which never faults.
    fn prefetch(address: *const u8) -> () = _mm_prefetch::<_MM_HINT_T1>(address.cast());
}

steps! {
    fn largest_size(values: &[f32; 32]) -> f32 = {
        let size = |at: usize| _mm512_abs_ps(_mm512_loadu_ps(values.as_ptr().add(at)));
        _mm512_reduce_max_ps(_mm512_max_ps(size(0), size(16)))
    };
    /// Each value times `factor`, which must leave it within a byte.
    fn round(values: &[f32; 16], factor: f32) -> [i8; 16] = {
        let whole = _mm512_cvtps_epi32(multiply(load(values), splat(factor)));
        transmute::<__m128i, [i8; 16]>(_mm512_cvtepi32_epi8(whole))
    };
    fn total(bytes: &[i8; 16]) -> i32 = {
        let raised = _mm_xor_si128(transmute::<[i8; 16], __m128i>(*bytes), _mm_set1_epi8(i8::MIN));
        let halves = _mm_sad_epu8(raised, _mm_setzero_si128());
        _mm_cvtsi128_si32(_mm_add_epi32(halves, _mm_unpackhi_epi64(halves, halves))) - 16 * 128
    };
}

/// Adds to each lane the products of its four bytes with the token's `WORD`th four.
#[inline(always)]
pub fn dot<const WORD: usize>(sums: Words, weights: Words, token: &[i8; 16]) -> Words {
    // SAFETY: as in `steps`. Sixteen bytes are four words.
    unsafe {
        let word = token.as_ptr().cast::<u32>().add(WORD).read_unaligned();
        _mm512_dpbusd_epi32(sums, weights, splat_word(word))
    }
}

/// The first word of every row, then the second, the third and the fourth.
#[inline(always)]
pub fn transpose(rows: [&[u8; 16]; LANES]) -> [Words; 4] {
    // SAFETY: as in `steps`.
    unsafe {
        // Interleaving works within each quarter of a vector, so a quarter gets four neighbours.
        let [a, b, c, d] = four!(|row| {
            let [a, b, c, d] = four!(|at| _mm_loadu_si128(rows[4 * at + row].as_ptr().cast()));
            let two = _mm512_inserti32x4::<1>(_mm512_zextsi128_si512(a), b);
            _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(two, c), d)
        });
        let low = [_mm512_unpacklo_epi32(a, c), _mm512_unpacklo_epi32(b, d)];
        let high = [_mm512_unpackhi_epi32(a, c), _mm512_unpackhi_epi32(b, d)];
        [
            _mm512_unpacklo_epi32(low[0], low[1]),
            _mm512_unpackhi_epi32(low[0], low[1]),
            _mm512_unpacklo_epi32(high[0], high[1]),
            _mm512_unpackhi_epi32(high[0], high[1]),
        ]
    }
}
