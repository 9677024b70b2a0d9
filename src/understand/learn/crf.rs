//! Finds the words that fill text slots: a conditional random field over words and their embeddings.

use crate::engine::{Pace, dot, log_sum_exp};
use crate::language::Word;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::{collections::HashMap, ops::Range};

const EPOCHS: usize = 25;
const RATE: f32 = 0.15;
/// The share of features hidden in each step, so that a value never seen is still found.
const DROPOUT: f32 = 0.4;
/// Brings an embedding's values to the size of the other features.
const DENSE_SCALE: f32 = 3.0;
const BEAM: usize = 24;

/// One word, as the tagger sees it.
pub struct Cue {
    features: Vec<String>,
    vector: Vec<f32>,
}

/// `outside` tells whether examples have a word outside any slot.
pub fn cues(
    text: &str,
    words: &[Word],
    vectors: &[Vec<f32>],
    outside: impl Fn(&str) -> bool,
) -> Vec<Cue> {
    let word = |at: isize| words.get(at as usize).map_or("", |word| word.text.as_str());
    let shape = |at: isize| match words
        .get(at as usize)
        .and_then(|word| text[word.span.clone()].chars().next())
    {
        None => 'e',
        Some(_) if word(at).starts_with(|c: char| c.is_ascii_digit()) => {
            char::from(b'0' + word(at).len().min(5) as u8)
        }
        Some(first) if first.is_uppercase() && at > 0 => 'A',
        Some(_) => 'a',
    };
    let cue = |(at, vector): (isize, &Vec<f32>)| {
        let (before, this, after) = (word(at - 1), word(at), word(at + 1));
        let features = vec![
            format!("={this}"),
            format!("~{}", crate::language::text::stem(this)),
            format!("<{before}"),
            format!(">{after}"),
            format!("<<{}", word(at - 2)),
            format!(">>{}", word(at + 2)),
            format!("<2{} {before}", word(at - 2)),
            format!(">2{after} {}", word(at + 2)),
            format!("<={before} {this}"),
            format!("=>{this} {after}"),
            format!("${}", &this[this.len().saturating_sub(3)..]),
            format!("^{}", shape(at)),
            format!("^3{}{}{}", shape(at - 1), shape(at), shape(at + 1)),
            format!("o{}", outside(this)),
            format!("o3{}{}{}", outside(before), outside(this), outside(after)),
        ];
        Cue { features, vector: vector.iter().map(|value| value * DENSE_SCALE).collect() }
    };
    (0..).zip(vectors).map(cue).collect()
}

/// A sentence with each slot's number and words.
pub type Lesson = (Vec<Cue>, Vec<(usize, Range<usize>)>);

/// Label 0 is outside any slot; slot s begins with label 2s + 1 and goes on with 2s + 2.
#[derive(Serialize, Deserialize)]
pub struct Crf {
    /// Each feature's weight for each label.
    sparse: HashMap<String, Vec<f32>>,
    /// Each label's weights for an embedding.
    dense: Vec<Vec<f32>>,
    /// From a label to the next.
    moves: Vec<Vec<f32>>,
}

fn may_follow(from: usize, to: usize) -> bool {
    to == 0 || to % 2 == 1 || from == to || from + 1 == to
}

impl Crf {
    pub fn learn(lessons: &[Lesson], slots: usize, pace: &mut Pace) -> Result<Self> {
        let labels = 2 * slots + 1;
        let width = lessons
            .iter()
            .flat_map(|lesson| lesson.0.first())
            .next()
            .map_or(0, |cue| cue.vector.len());
        let mut this = Self {
            sparse: HashMap::new(),
            dense: vec![vec![0.0; width]; labels],
            moves: vec![vec![0.0; labels]; labels],
        };
        let mut random = fastrand::Rng::with_seed(0);
        let mut order: Vec<_> = lessons.iter().filter(|lesson| !lesson.0.is_empty()).collect();
        for epoch in 0..EPOCHS {
            random.shuffle(&mut order);
            for lesson in &order {
                pace.pause()?;
                this.step(lesson, RATE * (1.0 - epoch as f32 / EPOCHS as f32), &mut random);
            }
        }
        Ok(this)
    }

    /// One step of gradient ascent on a lesson's likelihood.
    fn step(&mut self, (cues, values): &Lesson, rate: f32, random: &mut fastrand::Rng) {
        let labels = self.moves.len();
        let mut truth = vec![0; cues.len()];
        for (slot, words) in values {
            words
                .clone()
                .for_each(|at| truth[at] = 2 * slot + if at == words.start { 1 } else { 2 });
        }
        let thinned = |cue: &Cue| Cue {
            features: cue.features.iter().filter(|_| random.f32() > DROPOUT).cloned().collect(),
            vector: cue
                .vector
                .iter()
                .map(|v| if random.f32() > DROPOUT { *v } else { 0.0 })
                .collect(),
        };
        let cues: Vec<_> = cues.iter().map(thinned).collect();
        let scores: Vec<_> =
            cues.iter().map(|cue| self.scores(cue, 1.0 / (1.0 - DROPOUT))).collect();

        // `forward[t]` holds the paths up to word t - 1; they start outside any slot.
        let mut forward = vec![
            (0..labels).map(|label| if label == 0 { 0.0 } else { -1e9 }).collect::<Vec<f32>>(),
        ];
        for (at, scores) in scores.iter().enumerate() {
            let into = |to| {
                scores[to]
                    + log_sum_exp(
                        (0..labels).map(|from| forward[at][from] + self.step_score(from, to)),
                    )
            };
            forward.push((0..labels).map(into).collect());
        }
        let total = log_sum_exp(forward[cues.len()].iter().copied());
        let mut backward = vec![0.0; labels];
        let mut moves = self.moves.clone();
        for (at, cue) in cues.iter().enumerate().rev() {
            let error: Vec<_> = (0..labels)
                .map(|label| {
                    rate * (f32::from(truth[at] == label)
                        - (forward[at + 1][label] + backward[label] - total).exp())
                })
                .collect();
            let onward = |from, to| self.step_score(from, to) + scores[at][to] + backward[to];
            for (from, row) in moves.iter_mut().enumerate() {
                for (to, weight) in row.iter_mut().enumerate() {
                    *weight -= rate * (forward[at][from] + onward(from, to) - total).exp();
                }
            }
            moves[at.checked_sub(1).map_or(0, |before| truth[before])][truth[at]] += rate;
            backward = (0..labels)
                .map(|from| log_sum_exp((0..labels).map(|to| onward(from, to))))
                .collect();
            for feature in &cue.features {
                let weights =
                    self.sparse.entry(feature.clone()).or_insert_with(|| vec![0.0; labels]);
                weights.iter_mut().zip(&error).for_each(|(weight, error)| *weight += error);
            }
            for (weights, error) in self.dense.iter_mut().zip(&error) {
                weights
                    .iter_mut()
                    .zip(&cue.vector)
                    .for_each(|(weight, value)| *weight += error * value);
            }
        }
        self.moves = moves;
    }

    fn step_score(&self, from: usize, to: usize) -> f32 {
        if may_follow(from, to) { self.moves[from][to] } else { -1e9 }
    }

    fn scores(&self, cue: &Cue, gain: f32) -> Vec<f32> {
        let mut scores: Vec<_> =
            self.dense.iter().map(|weights| dot(weights, &cue.vector)).collect();
        for weights in cue.features.iter().filter_map(|feature| self.sparse.get(feature)) {
            scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight);
        }
        scores.into_iter().map(|score| score * gain).collect()
    }

    /// The likeliest values, with no slot filled twice.
    pub fn tag(&self, cues: &[Cue]) -> Vec<(usize, Range<usize>)> {
        let mut beam = vec![(0.0, Vec::<usize>::new())];
        for cue in cues {
            let mut longer = Vec::new();
            for (to, score) in self.scores(cue, 1.0).into_iter().enumerate() {
                for (sum, path) in
                    beam.iter().filter(|(_, path)| to % 2 == 0 || !path.contains(&to))
                {
                    let from = path.last().copied().unwrap_or(0);
                    longer.push((sum + score + self.step_score(from, to), path, to));
                }
            }
            longer.sort_by(|a, b| b.0.total_cmp(&a.0));
            beam = longer
                .iter()
                .take(BEAM)
                .map(|(sum, path, to)| (*sum, [&path[..], &[*to]].concat()))
                .collect();
        }
        let path = &beam[0].1;
        let value = |(start, &label): (usize, &usize)| {
            let length =
                1 + path[start + 1..].iter().take_while(|next| **next == label + 1).count();
            (label % 2 == 1).then_some((label / 2, start..start + length))
        };
        path.iter().enumerate().filter_map(value).collect()
    }
}
