//! Choosing among candidate continuations, all scored together as one token tree.

use super::context::{MAX_BRANCHES, shared_len};
use super::raw::{Entry, Output};
use super::{Context, Pace, Prefix, Token};
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet};

/// A place where candidates part ways.
struct Fork<'a> {
    path: &'a [Token],
    /// The tokens with which they go on, sorted.
    ways: Vec<Token>,
}

impl Context {
    /// The probability of each candidate as the continuation of `prompt`, summing to 1.
    ///
    /// It is the chance that sampling would arrive there if only the candidates were allowed. So
    /// length plays no part, and nothing past the last fork is evaluated. No candidate may be the
    /// start of another: end each with a line break.
    pub fn choose(
        &mut self,
        prefix: &Prefix,
        prompt: &[Token],
        candidates: &[Vec<Token>],
        pace: &mut Pace,
    ) -> Result<Vec<f32>> {
        let forks = forks(candidates)?;
        let mut probabilities = vec![1.0; candidates.len()];
        let mut weigh = |fork: &Fork, logits: &[f32]| {
            let total = log_sum_exp(logits.iter().copied());
            for (probability, candidate) in probabilities.iter_mut().zip(candidates) {
                let way = candidate
                    .strip_prefix(fork.path)
                    .and_then(|rest| fork.ways.binary_search(&rest[0]).ok());
                *probability *= way.map_or(1.0, |way| (logits[way] - total).exp());
            }
        };

        self.restore(prefix)?;
        if self.model().is_recurrent() {
            for fork in forks {
                let tokens = [prompt, fork.path].concat();
                if !tokens.starts_with(&self.held) {
                    self.restore(prefix)?;
                }
                weigh(&fork, &self.logits_of(&tokens, &fork.ways, pace)?);
            }
        } else {
            for forks in forks.chunks(MAX_BRANCHES) {
                self.walk(prompt, forks, pace, &mut weigh)?;
            }
        }
        Ok(probabilities)
    }

    /// Evaluates the prompt and the path to every fork together, and hands over each fork's logits.
    fn walk(
        &mut self,
        prompt: &[Token],
        forks: &[Fork],
        pace: &mut Pace,
        take: &mut impl FnMut(&Fork, &[f32]),
    ) -> Result<()> {
        let mut entries = self.rewind_to_predict(prompt, Output::None)?;
        let root = entries.len() - 1;

        // Sorted paths share their tokens with the one before. `trail` is that one's entries.
        let (mut trail, mut previous, mut ends) = (Vec::new(), &[][..], Vec::new());
        for (sequence, Fork { path, ways }) in (1..).zip(forks) {
            self.branch(sequence);
            trail.truncate(shared_len(previous, path));
            for (depth, &token) in path.iter().enumerate().skip(trail.len()) {
                trail.push(entries.len());
                let position = prompt.len() + depth;
                entries.push(Entry {
                    token,
                    position,
                    sequences: Vec::new(),
                    output: Output::None,
                });
            }
            for index in (0..=root).chain(trail.iter().copied()) {
                entries[index].sequences.push(sequence);
            }
            let end = trail.last().copied().unwrap_or(root);
            entries[end].output = Output::Only(ways.clone());
            ends.push(end);
            previous = path;
        }

        let result = self.run(&entries, pace, |index, logits| {
            let fork = ends.iter().position(|end| *end == index).expect("only ends are outputs");
            take(&forks[fork], logits);
        });
        for sequence in 1..=forks.len() {
            self.remove(sequence as i32, 0);
        }
        result
    }
}

/// Sorted by their paths.
fn forks(candidates: &[Vec<Token>]) -> Result<Vec<Fork<'_>>> {
    let mut sorted: Vec<_> = candidates.iter().collect();
    sorted.sort();
    let mut forks = BTreeMap::<_, BTreeSet<_>>::new();
    for pair in sorted.windows(2) {
        ensure!(!pair[1].starts_with(pair[0]), "one candidate is the start of another");
        let at = shared_len(pair[0], pair[1]);
        forks.entry(&pair[0][..at]).or_default().extend([pair[0][at], pair[1][at]]);
    }
    Ok(forks.into_iter().map(|(path, ways)| Fork { path, ways: Vec::from_iter(ways) }).collect())
}

pub fn log_sum_exp(values: impl Iterator<Item = f32> + Clone) -> f32 {
    let top = values.clone().fold(f32::NEG_INFINITY, f32::max);
    top + values.map(|value| (value - top).exp()).sum::<f32>().ln()
}

pub fn softmax(logits: Vec<f32>) -> Vec<f32> {
    let total = log_sum_exp(logits.iter().copied());
    logits.into_iter().map(|logit| (logit - total).exp()).collect()
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}
