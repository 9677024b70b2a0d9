//! From the nearest passages to an answer, or to none.
//!
//! `candidates` → `rank` (the judges) → `first_word` (the model) → `quote` or `written`.

mod candidates;
mod first_word;
mod grounds;
pub mod proposal;
mod quote;
mod rank;
mod trust;
mod written;

use super::{Source, index::Index, retrieve::Search};
use crate::engine::{Context, Pace};
use crate::models::{Judges, Models};
use anyhow::Result;
use first_word::FirstWordScorer;
use rank::Ranked;
use serde::{Deserialize, Serialize};
use trust::Trust;
use written::Writer;

/// Room for the examples, four excerpts, an answer, and the longest question at a token a byte.
const CONTEXT_TOKENS: usize = 2048;
/// How many passages come with `unknown`.
const NEAREST: usize = 3;
const MIN_CONFIDENCE: f32 = 0.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    #[default]
    Quoted,
    Written,
}

pub struct Question<'a> {
    pub text: &'a str,
    /// The folder or file to which it is limited.
    pub scope: Option<&'a str>,
    pub style: Style,
}

#[derive(Debug)]
pub enum Answer {
    Found { text: String, style: Style, confidence: f32, sources: Vec<Source> },
    NotFound { nearest: Vec<Source> },
}

pub struct Answerer {
    judges: Judges,
    context: Context,
    scorer: FirstWordScorer,
    trust: Trust,
    writer: Writer,
}

impl Answerer {
    pub fn new(models: &Models, judges: Judges, pace: &mut Pace) -> Result<Self> {
        let mut context = Context::new(&models.model, CONTEXT_TOKENS)?;
        let scorer = FirstWordScorer::new(models, &mut context, pace)?;
        let trust = Trust::new(&scorer, &models.cache);
        Ok(Self { judges, context, scorer, trust, writer: Writer::new(models) })
    }

    /// Measures a little more of how far the model is to be trusted. Returns false when that is known.
    pub fn calibrate(&mut self, pace: &mut Pace) -> Result<bool> {
        self.trust.probe(&self.scorer, &mut self.context, pace)
    }

    pub(super) fn answer(
        &mut self,
        question: &Question,
        search: &Search,
        index: &Index,
        partial: &mut dyn FnMut(&str),
        pace: &mut Pace,
    ) -> Result<Answer> {
        let all = candidates::gather(question.text, &search.hits, index)?;
        let mut best = rank::shortlist(question.text, all.clone(), &self.judges, pace)?;
        let Some(confidence) = self.pick(question.text, &mut best, search, pace)? else {
            return Ok(Answer::NotFound {
                nearest: search.hits.iter().take(NEAREST).map(Source::of).collect(),
            });
        };
        // No summary of a procedure is as good as all its steps.
        if question.style == Style::Written && !best[0].candidate.is_procedure() {
            let notes = best.iter().map(|one| &one.candidate).chain(&all);
            if let Some((text, sources)) =
                self.writer.write(&mut self.context, question.text, notes, partial, pace)?
            {
                return Ok(Answer::Found { text, style: Style::Written, confidence, sources });
            }
        }
        let (text, sources) = quote::answer(&best, index)?;
        Ok(Answer::Found { text, style: Style::Quoted, confidence, sources })
    }

    /// Puts the model's choice first, and returns the confidence in it if that is enough.
    fn pick(
        &mut self,
        question: &str,
        best: &mut Vec<Ranked>,
        search: &Search,
        pace: &mut Pace,
    ) -> Result<Option<f32>> {
        let has_a_chance = |one: &Ranked| {
            one.confidence(search, rank::lead(&[]), trust::MAX_EVIDENCE) >= MIN_CONFIDENCE
        };
        if !best.iter().any(has_a_chance) {
            return Ok(None);
        }
        let texts: Vec<_> = best.iter().map(|one| one.candidate.text()).collect();
        rank::add_opinions(best, &self.scorer.read(&mut self.context, question, &texts, pace)?);
        let confidence =
            best[0].confidence(search, rank::lead(best), self.trust.evidence(best[0].odds));
        Ok(Some(confidence).filter(|confidence| *confidence >= MIN_CONFIDENCE))
    }
}
