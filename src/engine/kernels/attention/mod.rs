//! Attention over keys and values that are stored as halves.
//!
//! ggml widens each key and value again for every query, and narrows its sums after every key. Here
//! four queries, a lane each, share that work, and the sums stay in single precision.

#[cfg_attr(target_arch = "aarch64", path = "neon.rs")]
#[cfg_attr(target_arch = "x86_64", path = "avx2.rs")]
mod simd;
#[cfg(test)]
mod tests;

pub use simd::is_available;

use super::{Half, rows::exp};

/// How many queries are worked out together.
pub const QUERIES: usize = 4;
/// A head's size must be a multiple of this.
pub const STEP: usize = 16;
/// The mask's value for a key that a query may not see: minus infinity.
const HIDDEN: Half = 0xfc00;
/// Hidden keys are passed over this many at a time. In a pass of many texts, most keys are hidden.
const SKIPPED: usize = 16;
/// Values are summed this many at a time. Rows lie a power of two apart, so L1 holds few of them.
const RUN: usize = 32;

/// The keys or the values of one head. Row `n` starts at `n * stride`.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub halves: &'a [Half],
    pub stride: usize,
}

/// Each query's sums for `STEP` dimensions.
type Sums = [[f32; STEP]; QUERIES];

/// A thread's working memory.
#[derive(Default)]
pub struct Attention {
    /// The queries, in the order that `simd::score` likes.
    queries: Vec<f32>,
    /// The keys that some query sees.
    seen: Vec<usize>,
    /// For each of those, its scores and later its weights.
    weights: Vec<[f32; QUERIES]>,
    sums: Vec<Sums>,
    totals: [f32; QUERIES],
}

impl Attention {
    /// Mixes the values for each query. A mask has an entry for every key, which is added to its score.
    pub fn run(
        &mut self,
        queries: [&[f32]; QUERIES],
        masks: [&[Half]; QUERIES],
        rows: [Rows; 2],
        scale: f32,
    ) {
        assert!(is_available());
        // SAFETY: the CPU has the features, as was just checked.
        unsafe { self.run_simd(queries, masks, rows, scale) }
    }

    /// The last run's result for one query.
    pub fn result(&self, query: usize, out: &mut [f32]) {
        let share = self.totals[query].recip();
        for (out, sums) in out.as_chunks_mut().0.iter_mut().zip(&self.sums) {
            *out = sums[query].map(|sum| sum * share);
        }
    }

    #[cfg_attr(target_arch = "aarch64", target_feature(enable = "neon"))]
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,f16c"))]
    fn run_simd(
        &mut self,
        queries: [&[f32]; QUERIES],
        masks: [&[Half]; QUERIES],
        [keys, values]: [Rows; 2],
        scale: f32,
    ) {
        let (size, count) = (queries[0].len(), masks[0].len());
        self.queries.resize(QUERIES * size, 0.0);
        for (lane, query) in queries.iter().enumerate() {
            let places = self
                .queries
                .as_chunks_mut::<{ simd::TOGETHER }>()
                .0
                .iter_mut()
                .skip(lane)
                .step_by(QUERIES);
            places
                .zip(query.as_chunks().0)
                .for_each(|(place, part)| *place = part.map(|value| value * scale));
        }
        self.seen.clear();
        self.weights.clear();
        let masks = four!(|lane| &masks[lane][..count]);
        for first in (0..count).step_by(SKIPPED) {
            let hides_all = |mask: &[Half]| mask[first..].first_chunk() == Some(&[HIDDEN; SKIPPED]);
            if masks.into_iter().all(hides_all) {
                continue;
            }
            let run = first..count.min(first + SKIPPED);
            for (key, mask) in run.map(|key| (key, four!(|lane| masks[lane][key]))) {
                if mask != [HIDDEN; QUERIES] {
                    self.seen.push(key);
                    self.weights.push(simd::widen(mask));
                }
            }
        }
        // Keys are scored in fours. The fillers get no weight.
        self.seen
            .resize(self.seen.len().next_multiple_of(4), self.seen.first().copied().unwrap_or(0));
        self.weights.resize(self.seen.len(), [f32::NEG_INFINITY; QUERIES]);
        for (seen, scores) in
            self.seen.as_chunks::<4>().0.iter().zip(self.weights.as_chunks_mut().0)
        {
            simd::score(
                &self.queries,
                four!(|at| &keys.halves[seen[at] * keys.stride..][..size]),
                scores,
            );
        }

        let top = self
            .weights
            .iter()
            .fold([f32::MIN; QUERIES], |top, scores| four!(|lane| larger(top[lane], scores[lane])));
        self.weights.iter_mut().for_each(|scores| *scores = four!(|lane| scores[lane] - top[lane]));
        self.weights.as_flattened_mut().iter_mut().for_each(|score| *score = exp(*score));
        // A query that sees nothing gets zeros.
        self.totals = self.weights.iter().fold([f32::MIN_POSITIVE; QUERIES], |sum, weights| {
            four!(|lane| sum[lane] + weights[lane])
        });

        self.sums.clear();
        self.sums.resize(size / STEP, Sums::default());
        for (seen, weights) in self.seen.chunks(RUN).zip(self.weights.chunks(RUN)) {
            for (step, sums) in self.sums.iter_mut().enumerate() {
                let halves = &values.halves[step * STEP..];
                let value = |key: &usize| {
                    halves[key * values.stride..].first_chunk().expect("a row is whole")
                };
                simd::mix(sums, seen.iter().map(value).zip(weights));
            }
        }
    }
}

/// Unlike `f32::max`, this is one vector instruction on x86.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}
