//! Attention's inner loops for x86.

use super::{Half, QUERIES, STEP, Sums};
use std::arch::{is_x86_feature_detected as has, x86_64::*};
use std::mem::transmute;

/// So many dimensions of one query stand together, before the next query's.
pub const TOGETHER: usize = 8;

pub fn is_available() -> bool {
    has!("avx2") && has!("fma") && has!("f16c")
}

#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
pub fn widen([a, b, c, d]: [Half; 4]) -> [f32; 4] {
    // SAFETY: each pair of types is the same numbers.
    unsafe { transmute(_mm_cvtph_ps(transmute::<[Half; 8], __m128i>([a, b, c, d, 0, 0, 0, 0]))) }
}

/// Adds each key's dot product with each query to its scores.
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
pub fn score(queries: &[f32], keys: [&[Half]; 4], scores: &mut [[f32; QUERIES]; 4]) {
    let queries = queries.as_chunks::<TOGETHER>().0.as_chunks::<QUERIES>().0;
    // The registers hold the sums of two keys.
    for (keys, scores) in
        keys.as_chunks::<2>().0.iter().zip(scores.as_flattened_mut().as_chunks_mut().0)
    {
        let mut sums = [[_mm256_setzero_ps(); QUERIES]; 2];
        for ((queries, a), b) in
            queries.iter().zip(keys[0].as_chunks().0).zip(keys[1].as_chunks().0)
        {
            let add = |sums: [__m256; QUERIES], key| {
                four!(|lane| _mm256_fmadd_ps(load(&queries[lane]), key, sums[lane]))
            };
            sums = [add(sums[0], widen_eight(a)), add(sums[1], widen_eight(b))];
        }
        let fold = |[a, b, c, d]: [__m256; QUERIES]| {
            _mm256_hadd_ps(_mm256_hadd_ps(a, b), _mm256_hadd_ps(c, d))
        };
        let (a, b) = (fold(sums[0]), fold(sums[1]));
        let dots = _mm256_add_ps(
            _mm256_permute2f128_ps::<0x20>(a, b),
            _mm256_permute2f128_ps::<0x31>(a, b),
        );
        // SAFETY: both types are eight floats.
        *scores = unsafe { transmute::<__m256, [f32; 8]>(_mm256_add_ps(dots, load(scores))) };
    }
}

/// Adds each value, times each query's weight for it, to that query's sums.
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
pub fn mix<'a>(
    stored: &mut Sums,
    values: impl Iterator<Item = (&'a [Half; STEP], &'a [f32; QUERIES])>,
) {
    type Vectors = [[__m256; 2]; QUERIES];
    // SAFETY: both types are the same floats.
    let mut sums = unsafe { transmute::<Sums, Vectors>(*stored) };
    for (value, weights) in values {
        let eights = value.as_chunks().0;
        let (low, high) = (widen_eight(&eights[0]), widen_eight(&eights[1]));
        sums = four!(|lane| {
            let weight = _mm256_set1_ps(weights[lane]);
            [
                _mm256_fmadd_ps(low, weight, sums[lane][0]),
                _mm256_fmadd_ps(high, weight, sums[lane][1]),
            ]
        });
    }
    // SAFETY: as above.
    *stored = unsafe { transmute::<Vectors, Sums>(sums) };
}

#[inline(always)]
fn load(values: &[f32; 8]) -> __m256 {
    // SAFETY: both types are eight floats.
    unsafe { transmute(*values) }
}

#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn widen_eight(halves: &[Half; 8]) -> __m256 {
    // SAFETY: both types are sixteen bytes.
    _mm256_cvtph_ps(unsafe { transmute::<[Half; 8], __m128i>(*halves) })
}
