//! How many tokens go into one pass. It follows the machine's speed.

use std::time::Duration;

/// The matrix kernels take so many tokens at once, and some take the larger number.
const TILE: usize = 4;
const WIDE_TILE: usize = 16;
/// The size on a fast machine. More would gain nothing, and take more memory.
const LARGEST: usize = 64;
pub(super) const MAX_TOKENS: usize = stretched(LARGEST);
/// How long a batch should take, and so how long more urgent work may wait.
const TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(super) struct BatchSize(pub usize);

impl BatchSize {
    pub const FIRST: Self = Self(TILE);
    /// For work that nothing waits for.
    pub const FASTEST: Self = Self(LARGEST);

    /// How many of the tokens that are left to take now.
    pub fn take(self, left: usize) -> usize {
        if left <= stretched(self.0) { left } else { self.0 }
    }

    /// A short batch says little about the speed of a full one.
    pub fn learn(&mut self, tokens: usize, took: Duration) {
        if tokens >= self.0 {
            let fitting = (tokens as f64 * TIME.div_duration_f64(took)) as usize;
            let step = if fitting >= WIDE_TILE { WIDE_TILE } else { TILE };
            self.0 = (fitting / step * step).clamp(TILE, LARGEST);
        }
    }
}

/// The last batch may grow to this, so that a few tokens don't need a pass of their own.
const fn stretched(size: usize) -> usize {
    size + size / 4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_takes_half_a_second_at_most_on_any_machine_that_allows_it() {
        let settled = |ms_a_token: u64| {
            let mut size = BatchSize::FIRST;
            for _ in 0..5 {
                // Fetching the weights takes as long for one token as for many.
                size.learn(size.0, Duration::from_millis(100 + ms_a_token * size.0 as u64));
                size.learn(1, Duration::from_millis(100 + ms_a_token));
            }
            size
        };
        assert_eq!([1, 8, 24, 30, 900].map(|ms| settled(ms).0), [64, 32, 12, 8, 4]);
        assert_eq!([3, 80, 81].map(|left| settled(1).take(left)), [3, MAX_TOKENS, 64]);
    }
}
