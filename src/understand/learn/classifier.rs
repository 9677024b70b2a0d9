//! Kernel ridge regression from sentences to intents.
//!
//! It is solved exactly, so nothing has to converge; it gives every example's leave-one-out score
//! for free, which is what it is calibrated on; and a sentence unlike all examples scores near zero.

use crate::engine::{Pace, dot, log_sum_exp};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

const RIDGE: f32 = 0.1;
/// The share of real requests that may be turned away for being unlike the examples.
const REJECTED: f32 = 0.07;
/// Few examples say little about that share, so the score that it leads to is kept within these.
const FLOOR: std::ops::RangeInclusive<f32> = 0.15..=0.22;
/// A class with fewer examples than this scores lower, by about the root of their share.
const ENOUGH_EXAMPLES: f32 = 10.0;

pub struct Sample {
    pub words: Vec<String>,
    pub vector: Vec<f32>,
    pub class: usize,
    /// It lowers every class's score nearby, and raises none: not even that of its own.
    pub background: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Classifier {
    /// The weight of shared words beside that of similar meaning.
    lexical: f32,
    vectors: Vec<Vec<f32>>,
    /// For each word and pair of words, the examples that have it, with its weight in each.
    postings: HashMap<String, Vec<(u32, f32)>>,
    /// By class, then by example. The last class is "none of them".
    weights: Vec<Vec<f32>>,
    /// A score below this says "none of them".
    floor: f32,
    sharpness: f32,
}

pub struct Prediction {
    /// By class, summing to 1.
    pub probabilities: Vec<f32>,
    /// The best intent's raw score: about 1 for an example, and 0 for something unrelated.
    pub strength: f32,
    /// How like each example the sentence is.
    pub likeness: Vec<f32>,
}

impl Prediction {
    /// Rules out every class that is not marked, and "none".
    pub fn narrow_to(&mut self, possible: &[bool]) {
        let kept = |(at, own): (usize, &f32)| match possible.get(at) {
            Some(true) => own.max(f32::MIN_POSITIVE),
            _ => 0.0,
        };
        let kept: Vec<_> = self.probabilities.iter().enumerate().map(kept).collect();
        let total: f32 = kept.iter().sum();
        self.probabilities = kept.into_iter().map(|probability| probability / total).collect();
        self.strength = self.strength.max(1.0);
    }
}

fn grams(words: &[String]) -> Vec<String> {
    let stems: Vec<_> =
        words.iter().flat_map(|word| word.split(' ')).map(crate::language::text::stem).collect();
    let mut grams: Vec<_> = stems.windows(2).map(|pair| pair.join(" ")).collect();
    grams.extend(stems);
    grams.sort();
    grams.dedup();
    grams
}

fn rarity(examples: usize, with_gram: usize) -> f32 {
    (examples as f32 / (with_gram + 1) as f32).ln().max(0.0) + 1.0
}

impl Classifier {
    pub fn learn(
        samples: &[Sample],
        classes: usize,
        lexical: f32,
        pace: &mut Pace,
    ) -> Result<Self> {
        let mut postings: HashMap<String, Vec<(u32, f32)>> = HashMap::new();
        for (index, sample) in (0..).zip(samples) {
            for gram in grams(&sample.words) {
                postings.entry(gram).or_default().push((index, 0.0));
            }
        }
        let lengths: Vec<f32> = samples
            .iter()
            .map(|sample| {
                let squares = grams(&sample.words)
                    .into_iter()
                    .map(|g| rarity(samples.len(), postings[&g].len()).powi(2));
                squares.sum::<f32>().sqrt()
            })
            .collect();
        for examples in postings.values_mut() {
            let rarity = rarity(samples.len(), examples.len());
            examples
                .iter_mut()
                .for_each(|(index, weight)| *weight = rarity / lengths[*index as usize]);
        }
        let vectors = samples.iter().map(|sample| sample.vector.clone()).collect();
        let mut this =
            Self { lexical, vectors, postings, weights: Vec::new(), floor: 0.0, sharpness: 1.0 };

        let mut kernel = Vec::new();
        for sample in samples {
            pace.pause()?;
            kernel.push(this.likeness(&sample.words, &sample.vector));
        }
        let inverse = invert(&kernel, pace)?;
        this.weights = vec![vec![0.0; samples.len()]; classes];
        let gain = |class| {
            let examples = samples.iter().filter(|sample| sample.class == class).count().max(1);
            if class + 1 == classes {
                1.0
            } else {
                (ENOUGH_EXAMPLES / examples as f32).max(1.0).sqrt()
            }
        };
        let gains: Vec<_> = (0..classes).map(gain).collect();
        let target = |sample: &Sample| if sample.background { 0.0 } else { gains[sample.class] };
        for (row, sample) in inverse.iter().zip(samples) {
            this.weights[sample.class]
                .iter_mut()
                .zip(row)
                .for_each(|(weight, value)| *weight += target(sample) * value);
        }

        let unseen = |(index, sample): (usize, &Sample)| -> Vec<f32> {
            let score = |(class, weights): (usize, &Vec<f32>)| {
                f32::from(class == sample.class) * target(sample)
                    - weights[index] / inverse[index][index]
            };
            this.weights.iter().enumerate().map(score).collect()
        };
        let scores: Vec<_> = samples.iter().enumerate().map(unseen).collect();
        this.calibrate(samples, &scores, pace)?;
        Ok(this)
    }

    fn calibrate(
        &mut self,
        samples: &[Sample],
        scores: &[Vec<f32>],
        pace: &mut Pace,
    ) -> Result<()> {
        let none = self.weights.len() - 1;
        let intents = samples.iter().zip(scores).filter(|(sample, _)| sample.class != none);
        let mut strengths: Vec<_> = intents.map(|(_, scores)| strength(scores)).collect();
        strengths.sort_by(f32::total_cmp);
        self.floor = strengths[(strengths.len() as f32 * REJECTED) as usize]
            .clamp(*FLOOR.start(), *FLOOR.end());

        log::debug!("scores under {:.2} mean no intent", self.floor);
        // However many negatives there are, together they count no more than the examples.
        let negative = (strengths.len() as f32 / (samples.len() - strengths.len()) as f32).min(1.0);
        let mut best = (f32::INFINITY, 0.0);
        for sharpness in (12..=24).step_by(2) {
            pace.pause()?;
            self.sharpness = sharpness as f32;
            let surprise = |(sample, scores): (&Sample, &Vec<f32>)| {
                let weight = if sample.class == none { negative } else { 1.0 };
                -weight
                    * self.prediction(scores, Vec::new()).probabilities[sample.class].max(1e-3).ln()
            };
            let loss: f32 = samples.iter().zip(scores).map(surprise).sum();
            if loss < best.0 {
                best = (loss, self.sharpness);
            }
        }
        self.sharpness = best.1;
        Ok(())
    }

    pub fn classify(&self, words: &[String], vector: &[f32]) -> Prediction {
        let likeness = self.likeness(words, vector);
        let scores: Vec<_> = self.weights.iter().map(|weights| dot(weights, &likeness)).collect();
        self.prediction(&scores, likeness)
    }

    fn prediction(&self, scores: &[f32], likeness: Vec<f32>) -> Prediction {
        let mut logits: Vec<_> = scores.iter().map(|score| score * self.sharpness).collect();
        let none = logits.last_mut().expect("there is always the class for none");
        *none = none.max(self.floor * self.sharpness);
        let total = log_sum_exp(logits.iter().copied());
        let probabilities = logits.iter().map(|logit| (logit - total).exp()).collect();
        Prediction { probabilities, strength: strength(scores), likeness }
    }

    /// The square of a blend of two cosines: between embeddings, and between weighted words.
    fn likeness(&self, words: &[String], vector: &[f32]) -> Vec<f32> {
        let (mut shared, mut square) = (vec![0.0; self.vectors.len()], f32::EPSILON);
        for gram in grams(words) {
            let examples = self.postings.get(&gram).map_or(&[][..], Vec::as_slice);
            let rarity = rarity(self.vectors.len(), examples.len());
            square += rarity * rarity;
            for (index, weight) in examples {
                shared[*index as usize] += rarity * weight;
            }
        }
        let blend = |(example, shared): (&Vec<f32>, f32)| {
            ((1.0 - self.lexical) * dot(example, vector) + self.lexical * shared / square.sqrt())
                .powi(2)
        };
        self.vectors.iter().zip(shared).map(blend).collect()
    }
}

fn strength(scores: &[f32]) -> f32 {
    scores[..scores.len() - 1].iter().copied().fold(0.0, f32::max)
}

/// The inverse of the kernel plus the ridge, by Cholesky's method. It is written out because it
/// takes a Pi many seconds, and has to let commands through after every row.
fn invert(kernel: &[Vec<f32>], pace: &mut Pace) -> Result<Vec<Vec<f32>>> {
    let size = kernel.len();
    let mut lower: Vec<Vec<f32>> = Vec::with_capacity(size);
    for (i, given) in kernel.iter().enumerate() {
        pace.pause()?;
        let mut row = Vec::with_capacity(i + 1);
        for (j, above) in lower.iter().enumerate() {
            row.push((given[j] - dot(&row, &above[..j])) / above[j]);
        }
        row.push((given[i] + RIDGE - dot(&row, &row)).max(f32::EPSILON).sqrt());
        lower.push(row);
    }
    // Column i of the inverse of `lower`, from its diagonal down.
    let mut columns = Vec::with_capacity(size);
    for i in 0..size {
        pace.pause()?;
        let mut column = vec![1.0 / lower[i][i]];
        for (j, row) in lower.iter().enumerate().skip(i + 1) {
            column.push(-dot(&row[i..j], &column) / row[j]);
        }
        columns.push(column);
    }
    drop(lower);
    let mut inverse = vec![vec![0.0; size]; size];
    for i in 0..size {
        pace.pause()?;
        for j in 0..=i {
            let value = dot(&columns[i], &columns[j][i - j..]);
            (inverse[i][j], inverse[j][i]) = (value, value);
        }
    }
    Ok(inverse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverse_undoes_the_kernel() {
        let mut random = fastrand::Rng::with_seed(1);
        let points: Vec<Vec<f32>> =
            (0..30).map(|_| (0..8).map(|_| random.f32() - 0.5).collect()).collect();
        let kernel: Vec<Vec<f32>> =
            points.iter().map(|a| points.iter().map(|b| dot(a, b)).collect()).collect();
        let inverse = invert(&kernel, &mut Pace::default()).unwrap();
        for (i, row) in kernel.iter().enumerate() {
            for (j, column) in inverse.iter().enumerate() {
                let product = dot(row, column) + RIDGE * column[i];
                assert!((product - f32::from(i == j)).abs() < 1e-4, "{i} {j} {product}");
            }
        }
    }
}
