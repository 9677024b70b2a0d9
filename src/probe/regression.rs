//! Logistic regression on hidden states.

use crate::engine::sigmoid;
use crate::engine::{Pace, dot};
use anyhow::Result;

/// The penalty on squared weights, for each pair. There are about as many pairs as weights, so it
/// has to be strong.
const PENALTY: f32 = 0.1;
/// Held-out accuracy has stopped changing after this many steps.
const STEPS: usize = 150;
const MOMENTUM: f32 = 0.9;
/// Rounds of the power method, by which a safe step size is found.
const POWER_ROUNDS: usize = 12;

pub struct Linear {
    pub weights: Vec<f32>,
    pub bias: f32,
}

/// States with each feature scaled to a mean of 0 and a deviation of 1.
pub struct Standardised {
    rows: Vec<Vec<f32>>,
    means: Vec<f32>,
    deviations: Vec<f32>,
}

fn add_scaled(sum: &mut [f32], row: &[f32], factor: f32) {
    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
}

impl Standardised {
    pub fn new(mut rows: Vec<Vec<f32>>) -> Self {
        let (count, width) = (rows.len() as f32, rows[0].len());
        let (mut means, mut variances) = (vec![0.0; width], vec![f32::EPSILON; width]);
        rows.iter().for_each(|row| add_scaled(&mut means, row, 1.0 / count));
        for row in &mut rows {
            add_scaled(row, &means, -1.0);
            variances.iter_mut().zip(&*row).for_each(|(sum, value)| *sum += value * value / count);
        }
        let deviations: Vec<_> = variances.into_iter().map(f32::sqrt).collect();
        for row in &mut rows {
            row.iter_mut().zip(&deviations).for_each(|(value, deviation)| *value /= deviation);
        }
        Self { rows, means, deviations }
    }

    pub fn score(&self, linear: &Linear, row: usize) -> f32 {
        dot(&linear.weights, &self.rows[row]) + linear.bias
    }

    /// The same function, for states that are not standardised.
    pub fn for_raw_states(&self, Linear { mut weights, bias }: Linear) -> Linear {
        weights.iter_mut().zip(&self.deviations).for_each(|(weight, by)| *weight /= by);
        Linear { bias: bias - dot(&weights, &self.means), weights }
    }

    /// Gradient descent with Nesterov's momentum. `labelled` gives rows by their numbers.
    pub fn fit(&self, labelled: &[(usize, bool)], pace: &mut Pace) -> Result<Linear> {
        let (count, width) = (labelled.len() as f32, self.means.len());
        // The logistic loss curves at most a quarter as much as the squared one.
        let rate = 1.0 / (self.largest_variance(labelled).max(1.0) / 4.0 + PENALTY);
        let mut linear = Linear { weights: vec![0.0; width], bias: 0.0 };
        let (mut velocity, mut bias_velocity) = (vec![0.0; width], 0.0);
        for _ in 0..STEPS {
            pace.pause()?;
            let mut gradient: Vec<_> = linear.weights.iter().map(|it| it * PENALTY).collect();
            let mut bias_gradient = 0.0;
            for &(row, label) in labelled {
                let error = (sigmoid(self.score(&linear, row)) - f32::from(label)) / count;
                add_scaled(&mut gradient, &self.rows[row], error);
                bias_gradient += error;
            }
            let descend = |value: &mut f32, velocity: &mut f32, gradient: f32| {
                *velocity = MOMENTUM * *velocity + gradient;
                *value -= rate * (gradient + MOMENTUM * *velocity);
            };
            for (at, gradient) in gradient.into_iter().enumerate() {
                descend(&mut linear.weights[at], &mut velocity[at], gradient);
            }
            descend(&mut linear.bias, &mut bias_velocity, bias_gradient);
        }
        Ok(linear)
    }

    /// The variance of the rows in the direction in which it is largest.
    fn largest_variance(&self, labelled: &[(usize, bool)]) -> f32 {
        let mut direction = self.rows[0].clone();
        let length = |vector: &[f32]| dot(vector, vector).sqrt();
        for _ in 0..POWER_ROUNDS {
            let scale = length(&direction).max(f32::EPSILON) * labelled.len() as f32;
            let mut next = vec![0.0; direction.len()];
            for row in labelled.iter().map(|(row, _)| &self.rows[*row]) {
                add_scaled(&mut next, row, dot(row, &direction) / scale);
            }
            direction = next;
        }
        length(&direction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_signal_is_found_beside_large_noise() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut row = |label| vec![500.0 * random.f32(), 3.0 + 0.01 * f32::from(label), 7.0];
        let rows: Vec<_> = (0..200).map(|at| row(at % 2 == 0)).collect();
        let labelled: Vec<_> = (0..200).map(|at| (at, at % 2 == 0)).collect();
        let data = Standardised::new(rows);
        let linear = data.for_raw_states(data.fit(&labelled, &mut Pace::default()).unwrap());
        for label in [true, false] {
            assert_eq!(dot(&linear.weights, &row(label)) + linear.bias > 0.0, label);
        }
    }
}
