//! Free writing.

use super::raw::{Entry, Output};
use super::{Context, Pace, Token};
use anyhow::Result;
use std::collections::VecDeque;

/// With the token before them, these make two of the kernels' tiles.
const MAX_GUESSES: usize = 7;
/// With no more tokens allowed, working them all out reads less than estimating the rest.
const FEW_ALLOWED: usize = 1024;

/// What a pass has found out about the tokens after the next, in case these are as guessed.
#[derive(Default)]
pub struct Foresight {
    /// The length of the text that the guesses follow.
    start: usize,
    /// Each with the logits for the token after it.
    guesses: VecDeque<(Token, Vec<f32>)>,
}

impl Foresight {
    /// The logits after `tokens`, if what has been added to them was guessed.
    fn take(&mut self, tokens: &[Token]) -> Option<Vec<f32>> {
        let added = tokens.get(std::mem::replace(&mut self.start, tokens.len())..)?;
        let mut logits = None;
        for token in added {
            logits = Some(self.guesses.pop_front().filter(|(guess, _)| guess == token)?.1);
        }
        logits
    }
}

#[derive(Debug)]
pub struct Generated {
    pub text: String,
    /// Whether the model ended its turn, rather than being stopped.
    pub ended: bool,
}

impl Context {
    /// The logits of the likely tokens after `tokens`, and minus infinity for those that `barred`
    /// marks. It may be empty.
    ///
    /// Where the text is repeating an earlier part, the tokens that follow there are read in the same
    /// pass, and kept in `foresight`, which must go with one growing text. Rounding aside, that changes
    /// only how long it takes.
    pub fn likely(
        &mut self,
        tokens: &[Token],
        barred: &[bool],
        foresight: &mut Foresight,
        pace: &mut Pace,
    ) -> Result<Vec<f32>> {
        // Foresight knew of no bar, so it may lack the best of what is allowed.
        let is_usable = |logits: &Vec<f32>| barred.get(largest(logits) as usize) != Some(&true);
        let mut logits = match foresight.take(tokens).filter(is_usable) {
            Some(logits) => logits,
            None => self.look_ahead(tokens, barred, foresight, pace)?,
        };
        for (logit, _) in logits.iter_mut().zip(barred).filter(|(_, is_barred)| **is_barred) {
            *logit = f32::NEG_INFINITY;
        }
        Ok(logits)
    }

    fn look_ahead(
        &mut self,
        tokens: &[Token],
        barred: &[bool],
        foresight: &mut Foresight,
        pace: &mut Pace,
    ) -> Result<Vec<f32>> {
        foresight.guesses.clear();
        let allowed =
            (0..).zip(barred).filter(|(_, is_barred)| !**is_barred).map(|(token, _)| token);
        let allowed = Vec::from_iter(allowed.take(FEW_ALLOWED + 1));
        if (1..=FEW_ALLOWED).contains(&allowed.len()) {
            let mut logits = vec![f32::NEG_INFINITY; barred.len()];
            for (token, logit) in allowed.iter().zip(self.logits_of(tokens, &allowed, pace)?) {
                logits[*token as usize] = logit;
            }
            return Ok(logits);
        }
        // A recurrent model can't take a wrong guess back.
        let room = if self.model().is_recurrent() { 0 } else { self.room_after(tokens.len()) };
        let guesses = guess(tokens, room);
        let mut entries = self.rewind_to_predict(tokens, Output::Likely(barred.into()))?;
        let entry = |(position, token): (_, &Token)| {
            Entry::in_trunk(position, *token, Output::Likely(Vec::new()))
        };
        entries.extend((tokens.len()..).zip(guesses).map(entry));
        let mut all = VecDeque::new();
        self.run(&entries, pace, |_, logits| all.push_back(logits.to_vec()))?;
        let logits = all.pop_front().unwrap_or_default();
        foresight.guesses.extend(guesses.iter().copied().zip(all));
        Ok(logits)
    }

    /// Writes the likeliest tokens until the turn ends, `enough` says so, or `limit` are written.
    pub fn generate(
        &mut self,
        prompt: &[Token],
        limit: usize,
        pace: &mut Pace,
        mut enough: impl FnMut(&str) -> bool,
    ) -> Result<Generated> {
        let model = self.model().clone();
        let (mut tokens, mut bytes) = (prompt.to_vec(), Vec::new());
        let (mut ended, foresight) = (false, &mut Foresight::default());
        for _ in 0..limit {
            let token = largest(&self.likely(&tokens, &[], foresight, pace)?);
            ended = model.vocab().ends_turn(token);
            if ended {
                break;
            }
            tokens.push(token);
            bytes.extend(model.vocab().bytes(token));
            if enough(&String::from_utf8_lossy(&bytes)) {
                break;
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
