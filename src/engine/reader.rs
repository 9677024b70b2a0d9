//! A small BERT model that reads a query together with one option, such as a question with a block
//! of a manual. `training/encoder.py` is the same in PyTorch.

use super::{Model, Pace, Token, dot, encoder::Encoder};
use anyhow::Result;
use std::ops::Range;

/// Enough for a question and a block of 80 words. A longer window costs more for each token.
const MAX_TOKENS: usize = 176;
/// About five blocks. By estimate they take a Pi 4 a quarter of a second, which a command may have to wait.
const PASS_TOKENS: usize = 2 * MAX_TOKENS;
const MAX_QUERY_TOKENS: usize = 40;
const MAX_SUBJECT_TOKENS: usize = 24;

pub struct Reader {
    encoder: Encoder,
    heads: Heads,
}

/// The layers on top of the encoder, for which llama.cpp has no place.
pub struct Heads {
    pub pooler: Layer,
    pub fit: Layer,
    pub flag: Layer,
    pub pick: Layer,
}

/// A linear layer, with a row of weights for each bias.
pub struct Layer {
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
}

/// Logits for one option.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// That it is right, against that none is.
    pub fit: f32,
    /// For a further yes or no, whose meaning is the task's own.
    pub flag: f32,
    /// For each part, that it belongs to the answer. One that did not fit in has negative infinity.
    pub picks: Vec<f32>,
}

impl Reader {
    pub fn new(model: Model, heads: Heads) -> Result<Self> {
        Ok(Self { encoder: Encoder::new(&model.into(), PASS_TOKENS)?, heads })
    }

    /// Each option has its parts, and the subject that they stand under.
    pub fn read(
        &self,
        query: &str,
        options: &[(String, Vec<String>)],
        pace: &mut Pace,
    ) -> Result<Vec<Reading>> {
        let texts = Vec::from_iter(
            options.iter().map(|(subject, parts)| self.tokenize(query, subject, parts)),
        );
        let tokens = Vec::from_iter(texts.iter().map(|(tokens, _)| &tokens[..]));
        self.encoder.map(&tokens, pace, |number, states| self.reading(states, &texts[number].1))
    }

    /// Also gives the place of each part.
    fn tokenize(
        &self,
        query: &str,
        subject: &str,
        parts: &[String],
    ) -> (Vec<Token>, Vec<Range<usize>>) {
        let (model, Encoder { start, end, .. }) = (self.encoder.model(), &self.encoder);
        let tokenize = |text: &str| model.vocab().tokenize(text, false, false);
        let mut tokens = vec![*start];
        tokens.extend(tokenize(query).iter().take(MAX_QUERY_TOKENS).chain([end]));
        let (second, subject) = (tokens.len(), tokenize(&format!("{subject}:")));
        tokens.extend(&subject[subject.len().saturating_sub(MAX_SUBJECT_TOKENS)..]);
        let mut places = Vec::new();
        for part in parts {
            let first = tokens.len();
            tokens.extend(tokenize(part).iter().take(MAX_TOKENS - 1 - first));
            places.push(first..tokens.len());
        }
        tokens.push(*end);
        // The second half of the vocabulary holds each token as a part of the second text.
        tokens[second..].iter_mut().for_each(|token| *token += (model.vocab().len() / 2) as Token);
        (tokens, places)
    }

    fn reading(&self, states: &[f32], places: &[Range<usize>]) -> Reading {
        let (states, Heads { pooler, fit, flag, pick }) =
            (Vec::from_iter(states.chunks(self.encoder.model().width())), &self.heads);
        let mean = |rows: &[&[f32]]| match rows.len() {
            0 => f32::NEG_INFINITY,
            count => rows.iter().flat_map(|row| pick.apply(row)).sum::<f32>() / count as f32,
        };
        let pooled = Vec::from_iter(pooler.apply(states[0]).map(f32::tanh));
        Reading {
            fit: fit.apply(&pooled).sum(),
            flag: flag.apply(states[0]).sum(),
            picks: places.iter().map(|place| mean(&states[place.clone()])).collect(),
        }
    }
}

impl Layer {
    pub fn apply(&self, input: &[f32]) -> impl Iterator<Item = f32> {
        self.weights.chunks(input.len()).zip(&self.biases).map(|(row, bias)| dot(row, input) + bias)
    }
}
