//! Two small BERT models that read a question together with a passage.

use super::{Model, Pace, Token, dot, encoder::Encoder, gguf::Header};
use anyhow::{Context, Result, ensure};
use std::path::Path;

/// By estimate, a Pi 4 takes about half a second for this many with the larger judge.
const MAX_TOKENS: usize = 176;
const MAX_QUESTION_TOKENS: usize = 40;
/// How much of a passage's subject is read with it.
const MAX_SUBJECT_TOKENS: usize = 20;
const MAX_SPAN_TOKENS: usize = 30;

/// A cross-encoder: how well a passage fits a question.
pub struct Reranker {
    encoder: Encoder,
    pooler: Layer,
    classifier: Layer,
}

impl Reranker {
    pub fn new(model: Model, path: &Path) -> Result<Self> {
        let encoder = Encoder::new(&model.into(), MAX_TOKENS)?;
        let (header, width) = (Header::read(path)?, encoder.model().width());
        let pooler = Layer::read(&header, "pooler.dense", width, width)?;
        Ok(Self { classifier: Layer::read(&header, "classifier", width, 1)?, pooler, encoder })
    }

    /// A logit: about -11 for a passage on another subject, and up to 11.
    pub fn fit(&self, question: &str, passage: &str, pace: &mut Pace) -> Result<f32> {
        pace.pause()?;
        let (model, end) = (self.encoder.model(), self.encoder.end);
        let mut tokens = opening(&self.encoder, question);
        // The second half of the vocabulary holds each token as a part of the second text.
        let second = (model.vocab().len() / 2) as Token;
        let passage = model.vocab().tokenize(passage, false, false);
        let room = MAX_TOKENS - tokens.len() - 1;
        tokens.extend(passage.iter().take(room).chain([&end]).map(|token| token + second));
        let states = self.encoder.states(&[&tokens])?;
        let pooled: Vec<_> = self.pooler.apply(&states[..model.width()]).map(f32::tanh).collect();
        Ok(self.classifier.apply(&pooled).sum())
    }
}

/// An extractive reader: where in a passage the answer stands, if it does.
pub struct ExtractiveReader {
    encoder: Encoder,
    ends: Layer,
}

impl ExtractiveReader {
    pub fn new(model: Model, path: &Path) -> Result<Self> {
        let encoder = Encoder::new(&model.into(), MAX_TOKENS)?;
        let ends = Layer::read(&Header::read(path)?, "qa_outputs", encoder.model().width(), 2)?;
        Ok(Self { encoder, ends })
    }

    /// By how much the likeliest answer's logit exceeds that of "no answer here": from about -20 to
    /// 20. The passage's subject is read too, but the answer can't be in it.
    pub fn margin(
        &self,
        question: &str,
        subject: &str,
        passage: &str,
        pace: &mut Pace,
    ) -> Result<f32> {
        pace.pause()?;
        let (model, end) = (self.encoder.model(), self.encoder.end);
        let tokenize = |text: &str| model.vocab().tokenize(text, false, false);
        let mut tokens = opening(&self.encoder, question);
        tokens.push(end);
        tokens.extend(tokenize(&format!("{subject}.")).iter().take(MAX_SUBJECT_TOKENS));
        let room = MAX_TOKENS - tokens.len() - 1;
        let mut passage = tokenize(&format!(" {passage}"));
        passage.truncate(room);
        let place = tokens.len()..tokens.len() + passage.len();
        tokens.extend(passage.into_iter().chain([end]));

        let states = self.encoder.states(&[&tokens])?;
        let logits: Vec<Vec<f32>> =
            states.chunks(model.width()).map(|state| self.ends.apply(state).collect()).collect();
        let logit = |(first, last): (usize, usize)| logits[first][0] + logits[last][1];
        let from = |first| (first..place.end).take(MAX_SPAN_TOKENS).map(move |last| (first, last));
        let best = place.clone().flat_map(from).map(logit).reduce(f32::max);
        Ok(best.context("the passage has no tokens")? - logit((0, 0)))
    }
}

fn opening(encoder: &Encoder, question: &str) -> Vec<Token> {
    let mut question = encoder.model().vocab().tokenize(question, false, false);
    question.truncate(MAX_QUESTION_TOKENS);
    [&[encoder.start], &question[..], &[encoder.end]].concat()
}

/// A linear layer of a model's head. llama.cpp has no place for these, so they are GGUF keys.
struct Layer {
    weights: Vec<f32>,
    biases: Vec<f32>,
}

impl Layer {
    fn read(header: &Header, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let weights = header.floats(&format!("piwit.{name}.weight"))?;
        let biases = header.floats(&format!("piwit.{name}.bias"))?;
        ensure!((weights.len(), biases.len()) == (inputs * outputs, outputs), "{name} doesn't fit");
        Ok(Self { weights, biases })
    }

    fn apply(&self, input: &[f32]) -> impl Iterator<Item = f32> {
        self.weights.chunks(input.len()).zip(&self.biases).map(|(row, bias)| dot(row, input) + bias)
    }
}
