//! What a BERT model does to each token between its matrix products. ggml looks each value's GELU
//! up in a table, and sums a row one value at a time. These are plain loops that vectorise.

use std::f32::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_E, SQRT_2};

/// Separate sums, which the compiler may keep in vectors. A row's length must be a multiple.
pub const LANES: usize = 32;

/// What is done to a row.
#[derive(Clone, Copy)]
pub enum Step {
    /// In its tanh form, as ggml has it.
    Gelu,
    /// To a mean of 0 and a variance of 1. `epsilon` is added to the variance.
    Normalise { epsilon: f32 },
}

impl Step {
    pub fn apply(self, row: &mut [f32]) {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx2,fma")]
            fn with_avx2(step: Step, row: &mut [f32]) {
                step.run(row)
            }
            #[target_feature(enable = "avx512f,fma")]
            fn with_avx512(step: Step, row: &mut [f32]) {
                step.run(row)
            }
            if is_x86_feature_detected!("avx512f") {
                // SAFETY: the CPU has the feature, which brings FMA with it.
                return unsafe { with_avx512(self, row) };
            }
            if super::attention::is_available() {
                // SAFETY: that has asked for both features.
                return unsafe { with_avx2(self, row) };
            }
        }
        self.run(row)
    }

    #[inline(always)]
    fn run(self, row: &mut [f32]) {
        match self {
            Self::Gelu => row.iter_mut().for_each(|value| *value = gelu(*value)),
            Self::Normalise { epsilon } => {
                let mean = mean_of(row, |value| value);
                let variance = mean_of(row, |value| (value - mean) * (value - mean));
                let scale = (variance + epsilon).sqrt().recip();
                row.iter_mut().for_each(|value| *value = (*value - mean) * scale);
            }
        }
    }
}

#[inline(always)]
fn mean_of(row: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let mut sums = [0.0; LANES];
    for values in row.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            sums[lane] += term(values[lane]);
        }
    }
    sums.iter().sum::<f32>() / row.len() as f32
}

/// `x / (1 + exp(-2u))` is `x (1 + tanh u) / 2`. Far below 0, where that would overflow, it is 0.
#[inline(always)]
fn gelu(x: f32) -> f32 {
    const SLOPE: f32 = FRAC_2_SQRT_PI * SQRT_2;
    const LARGEST_POWER: f32 = 60.0;
    let power = x * (x * x).mul_add(-0.044_715 * SLOPE, -SLOPE);
    x / (1.0 + exp(if power < LARGEST_POWER { power } else { LARGEST_POWER }))
}

/// For values up to 80, by Taylor's series, in steps that vectorise. From -60 down it gives exactly
/// 0, since subnormal products are slow.
#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    /// Adding this rounds to a whole number, which then stands in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let rest = (shifted - ROUNDER).mul_add(-LN_2, x);
    let series = [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]
        .into_iter()
        .fold(1.0 / 120.0, |sum: f32, term| sum.mul_add(rest, term));
    let power = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x <= -60.0 { 0.0 } else { series * power }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steps_match_plain_arithmetic() {
        let values = Vec::from_iter((0..384).map(|at| (at as f32 - 200.0).powi(3) / 9e4));
        let check = |step: Step, wanted: &dyn Fn(f64) -> f64| {
            let mut row = values.clone();
            step.apply(&mut row);
            for (value, got) in values.iter().zip(row) {
                let wanted = wanted(f64::from(*value));
                assert!((f64::from(got) - wanted).abs() < 1e-5, "{value}: {got}, not {wanted}");
            }
        };
        let slope = (2.0 / std::f64::consts::PI).sqrt();
        check(Step::Gelu, &|x| x * (1.0 + (slope * (x + 0.044715 * x.powi(3))).tanh()) / 2.0);
        let mean = values.iter().map(|it| f64::from(*it)).sum::<f64>() / 384.0;
        let variance = values.iter().map(|it| (f64::from(*it) - mean).powi(2)).sum::<f64>() / 384.0;
        check(Step::Normalise { epsilon: 0.5 }, &|x| (x - mean) / (variance + 0.5).sqrt());
    }
}
