//! Free writing.

use super::context::shared_len;
use super::raw::{Entry, Output};
use super::{Context, Pace, Token};
use anyhow::Result;

/// With the token before them, these make two of the kernels' tiles.
const MAX_GUESSES: usize = 7;

#[derive(Debug)]
pub struct Generated {
    pub text: String,
    /// Whether the model ended its turn, rather than being stopped.
    pub ended: bool,
}

impl Context {
    /// Writes the likeliest tokens until the turn ends, `enough` says so, or `limit` are written.
    ///
    /// Where it is repeating a part of the prompt, the tokens that follow there are checked in the
    /// same pass. Rounding aside, that changes only how long it takes.
    pub fn generate(
        &mut self,
        prompt: &[Token],
        limit: usize,
        pace: &mut Pace,
        mut enough: impl FnMut(&str) -> bool,
    ) -> Result<Generated> {
        let model = self.model().clone();
        let (mut tokens, mut bytes) = (prompt.to_vec(), Vec::new());
        let (mut ended, mut stopped) = (false, limit == 0);
        while !stopped {
            let left = prompt.len() + limit - tokens.len();
            // A recurrent model can't take a wrong guess back.
            let room = if model.is_recurrent() {
                0
            } else {
                (left - 1).min(self.room_after(tokens.len()))
            };
            let guesses = guess(&tokens, room).to_vec();
            let mut entries = self.rewind_to_predict(&tokens, Output::All)?;
            let entry =
                |(position, token): (_, &Token)| Entry::in_trunk(position, *token, Output::All);
            entries.extend((tokens.len()..).zip(&guesses).map(entry));
            let mut likeliest = Vec::new();
            self.run(&entries, pace, |_, logits| likeliest.push(largest(logits)))?;

            for &token in &likeliest[..=shared_len(&likeliest, &guesses)] {
                ended = model.vocab().ends_turn(token);
                if !ended {
                    tokens.push(token);
                    bytes.extend(model.vocab().bytes(token));
                }
                stopped = ended
                    || enough(&String::from_utf8_lossy(&bytes))
                    || tokens.len() == prompt.len() + limit;
                if stopped {
                    break;
                }
            }
        }
        Ok(Generated { text: String::from_utf8_lossy(&bytes).into_owned(), ended })
    }
}

/// What followed when the last tokens stood together before. A longer match earns more guesses.
fn guess(tokens: &[Token], room: usize) -> &[Token] {
    let matched = |end: usize| {
        let pairs = tokens[..end].iter().rev().zip(tokens.iter().rev());
        pairs.take(MAX_GUESSES).take_while(|(a, b)| a == b).count()
    };
    let Some(end) = (1..tokens.len()).max_by_key(|end| matched(*end)) else { return &[] };
    let count = match matched(end) {
        0 | 1 => 0,
        2 | 3 => MAX_GUESSES / 2,
        _ => MAX_GUESSES,
    };
    &tokens[end..tokens.len().min(end + count.min(room))]
}

pub fn largest(logits: &[f32]) -> Token {
    let larger = |best: (Token, f32), (token, logit): (Token, &f32)| {
        if *logit > best.1 { (token, *logit) } else { best }
    };
    (0..).zip(logits).fold((0, f32::NEG_INFINITY), larger).0
}
