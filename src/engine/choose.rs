//! Choosing among candidate continuations, all scored together as one token tree.

use super::context::{Entry, MAX_BRANCHES, shared_len};
use super::{Context, Pace, Prefix, Token};
use anyhow::{Context as _, Result, ensure};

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
        let mut weigh = |fork: &[Token], logits: &[f32]| {
            let next = |c: &Vec<Token>| c.strip_prefix(fork).map(|rest| rest[0] as usize);
            let mut allowed: Vec<_> = candidates.iter().filter_map(next).collect();
            allowed.sort_unstable();
            allowed.dedup();
            let total = log_sum_exp(allowed.iter().map(|token| logits[*token]));
            for (probability, candidate) in probabilities.iter_mut().zip(candidates) {
                *probability *= next(candidate).map_or(1.0, |token| (logits[token] - total).exp());
            }
        };

        self.restore(prefix)?;
        if self.model().is_recurrent() {
            for fork in forks {
                let tokens = [prompt, fork].concat();
                if !tokens.starts_with(&self.held) {
                    self.restore(prefix)?;
                }
                weigh(fork, &self.logits(&tokens, pace)?);
            }
        } else {
            for forks in forks.chunks(MAX_BRANCHES) {
                self.walk(prompt, forks, pace, &mut weigh)?;
            }
        }
        Ok(probabilities)
    }

    /// Evaluates the prompt and every path after it together, and hands over each path's logits.
    fn walk(
        &mut self,
        prompt: &[Token],
        paths: &[&[Token]],
        pace: &mut Pace,
        take: &mut impl FnMut(&[Token], &[f32]),
    ) -> Result<()> {
        let (last, before) = prompt.split_last().context("the prompt is empty")?;
        let mut entries = self.rewind_for(before);
        entries.push(Entry {
            token: *last,
            position: before.len(),
            sequences: vec![0],
            output: false,
        });
        let root = entries.len() - 1;

        // Sorted paths share their tokens with the one before. `trail` is that one's entries.
        let (mut trail, mut previous, mut ends) = (Vec::new(), &[][..], Vec::new());
        for (sequence, path) in (1..).zip(paths) {
            self.branch(sequence);
            trail.truncate(shared_len(previous, path));
            for (depth, &token) in path.iter().enumerate().skip(trail.len()) {
                trail.push(entries.len());
                let position = prompt.len() + depth;
                entries.push(Entry { token, position, sequences: Vec::new(), output: false });
            }
            for index in (0..=root).chain(trail.iter().copied()) {
                entries[index].sequences.push(sequence);
            }
            let end = trail.last().copied().unwrap_or(root);
            entries[end].output = true;
            ends.push(end);
            previous = path;
        }

        let result = self.run(&entries, pace, |index, logits| {
            let path = ends.iter().position(|end| *end == index).expect("only ends are outputs");
            take(paths[path], logits);
        });
        for sequence in 1..=paths.len() {
            self.remove(sequence as i32, 0);
        }
        result
    }
}

/// The starts after which candidates part ways, sorted.
fn forks(candidates: &[Vec<Token>]) -> Result<Vec<&[Token]>> {
    let mut sorted: Vec<_> = candidates.iter().collect();
    sorted.sort();
    let mut forks = Vec::new();
    for pair in sorted.windows(2) {
        ensure!(!pair[1].starts_with(pair[0]), "one candidate is the start of another");
        forks.push(&pair[0][..shared_len(pair[0], pair[1])]);
    }
    forks.sort();
    forks.dedup();
    Ok(forks)
}

pub fn log_sum_exp(values: impl Iterator<Item = f32> + Clone) -> f32 {
    let top = values.clone().fold(f32::NEG_INFINITY, f32::max);
    top + values.map(|value| (value - top).exp()).sum::<f32>().ln()
}
