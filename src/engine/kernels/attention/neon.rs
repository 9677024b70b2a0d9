//! Attention's inner loops for NEON, which can multiply by one lane of a register.

use super::super::neon::{self, floats, lanes};
use super::{Half, QUERIES, STEP, Sums};
use std::arch::aarch64::*;
use std::mem::transmute;

/// So many dimensions of one query stand together, before the next query's.
pub const TOGETHER: usize = 1;

pub fn is_available() -> bool {
    true
}

#[inline(always)]
pub fn widen(halves: [Half; 4]) -> [f32; 4] {
    lanes(neon::widen(halves))
}

/// Adds each key's dot product with each query to its scores.
#[inline]
#[target_feature(enable = "neon")]
pub fn score(queries: &[f32], keys: [&[Half]; 4], scores: &mut [[f32; QUERIES]; 4]) {
    let queries = queries.as_chunks::<QUERIES>().0.as_chunks::<8>().0;
    let keys = four!(|key| &keys[key].as_chunks().0[..queries.len()]);
    let mut sums = four!(|key| floats(scores[key]));
    for (step, queries) in queries.iter().enumerate() {
        let queries = [four!(|at| floats(queries[at])), four!(|at| floats(queries[4 + at]))];
        sums = four!(|key| {
            let [low, high] = widen_eight(&keys[key][step]);
            add_by_lane(add_by_lane(sums[key], queries[0], low), queries[1], high)
        });
    }
    *scores = four!(|key| lanes(sums[key]));
}

/// Adds each value, times each query's weight for it, to that query's sums.
#[inline]
#[target_feature(enable = "neon")]
pub fn mix<'a>(
    stored: &mut Sums,
    values: impl Iterator<Item = (&'a [Half; STEP], &'a [f32; QUERIES])>,
) {
    type Vectors = [[float32x4_t; 4]; QUERIES];
    // SAFETY: both types are the same floats.
    let mut sums = unsafe { transmute::<Sums, Vectors>(*stored) };
    for (value, weights) in values {
        let eights = value.as_chunks().0;
        let ([a, b], [c, d], weights) =
            (widen_eight(&eights[0]), widen_eight(&eights[1]), floats(*weights));
        let value = [a, b, c, d];
        sums = [
            four!(|at| vfmaq_laneq_f32::<0>(sums[0][at], value[at], weights)),
            four!(|at| vfmaq_laneq_f32::<1>(sums[1][at], value[at], weights)),
            four!(|at| vfmaq_laneq_f32::<2>(sums[2][at], value[at], weights)),
            four!(|at| vfmaq_laneq_f32::<3>(sums[3][at], value[at], weights)),
        ];
    }
    // SAFETY: as above.
    *stored = unsafe { transmute::<Vectors, Sums>(sums) };
}

#[inline(always)]
fn widen_eight(halves: &[Half; 8]) -> [float32x4_t; 2] {
    // SAFETY: NEON, and the array has eight items.
    unsafe {
        let all = vreinterpretq_f16_u16(vld1q_u16(halves.as_ptr()));
        [vcvt_f32_f16(vget_low_f16(all)), vcvt_high_f32_f16(all)]
    }
}

/// Adds each vector times its lane of `factors`.
#[inline]
#[target_feature(enable = "neon")]
fn add_by_lane(
    sum: float32x4_t,
    [a, b, c, d]: [float32x4_t; 4],
    factors: float32x4_t,
) -> float32x4_t {
    let sum = vfmaq_laneq_f32::<1>(vfmaq_laneq_f32::<0>(sum, a, factors), b, factors);
    vfmaq_laneq_f32::<3>(vfmaq_laneq_f32::<2>(sum, c, factors), d, factors)
}
