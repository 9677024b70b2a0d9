//! Attention over keys and values that are stored as halves.
//!
//! ggml widens each key and value again for every query, and narrows its sums after every key. Here
//! four queries, a lane each, share that work, and the sums stay in single precision.

use super::neon::{Half, floats, four, lanes, widen};
use std::arch::aarch64::*;

/// How many queries are worked out together.
pub const QUERIES: usize = 4;
/// The mask's value for a key that a query may not see: minus infinity.
const HIDDEN: Half = 0xfc00;
/// Values are summed this many at a time. Rows lie a power of two apart, so L1 holds few of them.
const RUN: usize = 32;

/// The keys or the values of one head. Row `n` starts at `n * stride`.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub halves: &'a [Half],
    pub stride: usize,
}

/// A thread's working memory.
#[derive(Default)]
pub struct Attention {
    /// Each dimension of the four queries.
    queries: Vec<float32x4_t>,
    /// The keys that some query sees, each with its score and later its weight.
    seen: Vec<(usize, float32x4_t)>,
    /// For every sixteen dimensions, each query's sums.
    sums: Vec<[[float32x4_t; 4]; QUERIES]>,
}

impl Attention {
    /// A head's size must be a multiple of this.
    pub const STEP: usize = 16;

    /// Mixes the values for each query. A mask has an entry for every key, which is added to its score.
    pub fn run(
        &mut self,
        queries: [&[f32]; QUERIES],
        masks: [&[Half]; QUERIES],
        [keys, values]: [Rows; 2],
        scale: f32,
    ) {
        let (size, count) = (queries[0].len(), masks[0].len());
        self.queries.clear();
        self.queries.extend((0..size).map(|at| floats(four!(|lane| queries[lane][at] * scale))));
        let masks = four!(|lane| &masks[lane][..count]);
        let masks = (0..count).map(|key| (key, four!(|lane| masks[lane][key])));
        self.seen.clear();
        self.seen.extend(masks.filter(|key| key.1 != [HIDDEN; 4]).map(|key| (key.0, widen(key.1))));
        self.score(keys);
        self.soften();
        self.mix(values);
    }

    /// The last run's result for one query.
    pub fn result(&self, query: usize, out: &mut [f32]) {
        for (out, sums) in out.as_chunks_mut::<4>().0.chunks_exact_mut(4).zip(&self.sums) {
            out.copy_from_slice(&sums[query].map(lanes));
        }
    }

    fn score(&mut self, keys: Rows) {
        let (size, queries) = (self.queries.len(), self.queries.as_chunks::<8>().0);
        for seen in self.seen.chunks_mut(4) {
            // Past the last key, that one is scored again.
            let each = four!(|at| seen[at.min(seen.len() - 1)]);
            let rows =
                four!(|at| keys.halves[each[at].0 * keys.stride..][..size].as_chunks::<8>().0);
            let (rows, mut scores) =
                (four!(|at| &rows[at][..queries.len()]), four!(|at| each[at].1));
            for (step, [early @ .., e, f, g, h]) in queries.iter().enumerate() {
                scores = four!(|at| {
                    let [low, high] = widen_eight(&rows[at][step]);
                    add_by_lane(add_by_lane(scores[at], *early, low), [*e, *f, *g, *h], high)
                });
            }
            seen.iter_mut().zip(scores).for_each(|(key, score)| key.1 = score);
        }
    }

    /// Turns the scores into weights that sum to 1, or to 0 for a query that sees nothing.
    fn soften(&mut self) {
        // SAFETY: NEON.
        unsafe {
            let top =
                self.seen.iter().fold(vdupq_n_f32(f32::MIN), |top, key| vmaxq_f32(top, key.1));
            let mut total = vdupq_n_f32(f32::MIN_POSITIVE);
            for (_, weight) in &mut self.seen {
                *weight = exp(vsubq_f32(*weight, top));
                total = vaddq_f32(total, *weight);
            }
            let share = vdivq_f32(vdupq_n_f32(1.0), total);
            self.seen.iter_mut().for_each(|(_, weight)| *weight = vmulq_f32(*weight, share));
        }
    }

    fn mix(&mut self, values: Rows) {
        self.sums.clear();
        self.sums.resize(self.queries.len() / Self::STEP, [[floats([0.0; 4]); 4]; QUERIES]);
        for run in self.seen.chunks(RUN) {
            for (step, stored) in self.sums.iter_mut().enumerate() {
                let (mut sums, halves) = (*stored, &values.halves[step * Self::STEP..]);
                for &(key, weights) in run {
                    let eights = halves[key * values.stride..][..Self::STEP].as_chunks::<8>().0;
                    let ([a, b], [c, d]) = (widen_eight(&eights[0]), widen_eight(&eights[1]));
                    let (value, weights) = ([a, b, c, d], lanes(weights));
                    // SAFETY: NEON.
                    sums = unsafe {
                        four!(|query| four!(|at| vfmaq_n_f32(
                            sums[query][at],
                            value[at],
                            weights[query]
                        )))
                    };
                }
                *stored = sums;
            }
        }
    }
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
#[inline(always)]
fn add_by_lane(
    sum: float32x4_t,
    [a, b, c, d]: [float32x4_t; 4],
    factors: float32x4_t,
) -> float32x4_t {
    // SAFETY: NEON.
    unsafe {
        let sum = vfmaq_laneq_f32::<1>(vfmaq_laneq_f32::<0>(sum, a, factors), b, factors);
        vfmaq_laneq_f32::<3>(vfmaq_laneq_f32::<2>(sum, c, factors), d, factors)
    }
}

/// For values up to 0, by Taylor's series. From -88 down it gives exactly 0.
#[inline(always)]
fn exp(x: float32x4_t) -> float32x4_t {
    // SAFETY: NEON.
    unsafe {
        let x = vmaxq_f32(x, vdupq_n_f32(-88.0));
        let whole = vrndnq_f32(vmulq_n_f32(x, std::f32::consts::LOG2_E));
        let rest = vfmsq_n_f32(x, whole, std::f32::consts::LN_2);
        let terms = [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
        let series = terms
            .iter()
            .fold(vdupq_n_f32(1.0 / 120.0), |sum, term| vfmaq_f32(vdupq_n_f32(*term), sum, rest));
        // Two to the power of `whole`, built as an exponent. At -127 its bits are all zero.
        let power = vshlq_n_s32::<23>(vaddq_s32(vcvtq_s32_f32(whole), vdupq_n_s32(127)));
        vmulq_f32(series, vreinterpretq_f32_s32(power))
    }
}
