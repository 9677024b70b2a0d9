//! Which of several labels a text has, if any, from their names, descriptions and examples.
//!
//! Each label is scored by itself, so their order changes nothing.

use crate::engine::{Context, Pace, dot, softmax};
use crate::language::{PROMPTS, text::spoken};
use crate::models::Models;
use anyhow::Result;
use serde::Serialize;
use std::{cell::RefCell, collections::HashMap};

/// The vectors of so many descriptions and examples are kept, which is 6 MB.
const MAX_KEPT: usize = 4000;
/// The language model reads no more of a text or of a description.
const MAX_READ_TOKENS: usize = 48;
const CONTEXT_TOKENS: usize = 256;

/// A label's log-odds against none, from its cosine with the text and the mean of the other labels'.
/// All weights are a logistic regression's, on 230 messages of training/filler/catalogues/labels.txt with SmolLM2-1.7B.
struct Weights {
    own: f32,
    others: f32,
    bias: f32,
}

const BY_LIKENESS: Weights = Weights { own: 18.0, others: -8.1, bias: -2.5 };
const WITH_MODEL: Weights = Weights { own: 9.6, others: -3.7, bias: -1.9 };
/// For how much likelier the language model finds the text after a label, in nats, and for the mean of that.
const GAIN: f32 = 0.36;
const MEAN_GAIN: f32 = -0.16;
/// It is asked unless one label, or none, has this probability.
const CLOSE_CALL: f32 = 0.9;
/// It reads so many labels. Each other one is taken to gain so much less than the worst of them.
const CONTENDERS: usize = 3;
const UNREAD: f32 = 2.0;
/// The cosine of two texts that have nothing in common.
const UNRELATED: f32 = 0.1;
const SURE_ENOUGH: f32 = 0.55;

#[derive(Clone, Debug, Default)]
pub struct Label {
    pub name: String,
    pub description: String,
    pub examples: Vec<String>,
}

impl Label {
    fn about(&self) -> String {
        let colon = if self.description.is_empty() { "" } else { ": " };
        format!("{}{colon}{}", spoken(&self.name), self.description)
    }
}

#[derive(Debug, Serialize)]
pub struct Score {
    pub name: String,
    /// The probability that it is the text's label.
    #[serde(serialize_with = "crate::base::json::two_places")]
    pub score: f32,
}

#[derive(Debug, Serialize)]
pub struct Ranking {
    /// None unless the first is likely enough.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The likeliest first. What their scores lack to 1 is the probability that none fits.
    pub labels: Vec<Score>,
}

pub struct Classifier {
    models: Models,
    vectors: RefCell<HashMap<String, Vec<f32>>>,
    /// Made for the first close call.
    context: Option<Context>,
}

impl Classifier {
    pub fn new(models: &Models) -> Self {
        Self { models: models.clone(), vectors: RefCell::default(), context: None }
    }

    /// For each label, the cosine between the text and the nearest thing that is known of it.
    pub fn likeness(&self, labels: &[Label], text: &str, pace: &mut Pace) -> Result<Vec<f32>> {
        let known =
            Vec::from_iter(labels.iter().map(|it| [&[it.about()], &it.examples[..]].concat()));
        let (embedder, mut vectors) = (&self.models.embedder, self.vectors.take());
        if vectors.len() > MAX_KEPT {
            vectors.clear();
        }
        let new = Vec::from_iter(known.iter().flatten().filter(|it| !vectors.contains_key(*it)));
        vectors.extend(new.iter().map(|it| it.to_string()).zip(embedder.embed_all(&new, pace)?));
        let own = embedder.embed(text, pace)?;
        let nearest = |texts: &Vec<String>| {
            texts.iter().map(|it| dot(&vectors[it], &own)).fold(-1.0, f32::max)
        };
        let likeness = known.iter().map(nearest).collect();
        self.vectors.replace(vectors);
        Ok(likeness)
    }

    pub fn classify(&mut self, labels: &[Label], text: &str, pace: &mut Pace) -> Result<Ranking> {
        let likeness = self.likeness(labels, text, pace)?;
        let mut order = Vec::from_iter(0..labels.len());
        order.sort_by(|a, b| {
            likeness[*b].total_cmp(&likeness[*a]).then(labels[*a].name.cmp(&labels[*b].name))
        });
        let sum: f32 = order.iter().map(|at| likeness[*at]).sum();
        let others = |own: f32| {
            if labels.len() > 1 { (sum - own) / (labels.len() - 1) as f32 } else { UNRELATED }
        };
        let odds = |weights: &Weights, at: &usize| {
            weights.own * likeness[*at] + weights.others * others(likeness[*at]) + weights.bias
        };
        let with_none = |odds: Vec<f32>| softmax(odds.into_iter().chain([0.0]).collect());
        let mut scores = with_none(order.iter().map(|at| odds(&BY_LIKENESS, at)).collect());
        if scores[0] < CLOSE_CALL && scores[labels.len()] < CLOSE_CALL {
            let (base, tokens) = self.likelihood(PROMPTS.any_subject, text, pace)?;
            let gain = |at: &usize| {
                Ok((self.likelihood(&labels[*at].about(), text, pace)?.0 - base) * tokens as f32)
            };
            let gains = order.iter().take(CONTENDERS).map(gain).collect::<Result<Vec<_>>>()?;
            let (mean, least) = (
                gains.iter().sum::<f32>() / gains.len() as f32,
                gains.iter().copied().fold(f32::MAX, f32::min),
            );
            let gains = gains.iter().copied().chain(std::iter::repeat(least - UNREAD));
            let odds = order
                .iter()
                .zip(gains)
                .map(|(at, gain)| odds(&WITH_MODEL, at) + GAIN * gain + MEAN_GAIN * mean);
            scores = with_none(odds.collect());
        }
        let mut labels = Vec::from_iter(
            order
                .iter()
                .zip(scores)
                .map(|(at, score)| Score { name: labels[*at].name.clone(), score }),
        );
        labels.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(Ranking {
            label: labels.first().filter(|it| it.score >= SURE_ENOUGH).map(|it| it.name.clone()),
            labels,
        })
    }

    /// The mean log-probability of the text's tokens after a subject, and their number.
    fn likelihood(&mut self, subject: &str, text: &str, pace: &mut Pace) -> Result<(f32, usize)> {
        let model = &self.models.model;
        let context = match &mut self.context {
            Some(context) => context,
            none => none.insert(Context::new(model, CONTEXT_TOKENS)?),
        };
        let line = |text: &str| {
            let mut tokens = model
                .vocab()
                .text(&format!(" {}", Vec::from_iter(text.split_whitespace()).join(" ")));
            tokens.truncate(MAX_READ_TOKENS);
            tokens
        };
        let [before, between] =
            PROMPTS.message_after_label.map(|it| model.vocab().text(it.trim_end_matches(' ')));
        let text = line(text);
        Ok((
            context.likelihood(&[before, line(subject), between].concat(), &text, pace)?,
            text.len(),
        ))
    }
}
