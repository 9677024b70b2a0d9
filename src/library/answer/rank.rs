//! Adds up what retrieval, the judges and the model make of each candidate.
//!
//! The weights began as a logistic regression and were adjusted on the sets that docs/accuracy.md
//! names. They belong to the small models, which are pinned. The language model's rank counts as
//! the log-probability that it is, and its odds count through `Trust`.

use super::super::{readers::Kind, retrieve::Search};
use super::candidates::Candidate;
use crate::engine::{AnswerSpan, Pace};
use crate::language::{DOCUMENT_WORDS, text};
use crate::models::Judges;
use anyhow::Result;

/// How many candidates the extractive reader and the model read, and how far behind the best they may be.
const EXTRACTED: (usize, f32) = (3, 6.0);
const READ: (usize, f32) = (2, 4.0);
/// No candidate with less merit after the reranker is ever accepted.
const HOPELESS: f32 = -3.5;
/// A lead over the runner-up counts up to this.
const MAX_LEAD: f32 = 6.0;

pub struct Ranked<'a> {
    pub candidate: Candidate<'a>,
    fit: f32,
    pub span: Option<AnswerSpan>,
    /// Whether the extractive reader's word counts in full.
    pub is_fact: bool,
    in_person: bool,
    /// Decides between candidates.
    pub merit: f32,
    /// The model's odds that it is an answer.
    pub odds: f32,
}

/// The few candidates that the model should read, best first.
pub fn shortlist<'a>(
    question: &str,
    candidates: Vec<Candidate<'a>>,
    judges: &Judges,
    pace: &mut Pace,
) -> Result<Vec<Ranked<'a>>> {
    let folded = text::fold(question);
    let has =
        |list| folded.split(|c: char| !c.is_alphabetic()).any(|word| text::listed(list, word));
    let (wants_fact, in_person) =
        (has(DOCUMENT_WORDS.fact_question_words), has(DOCUMENT_WORDS.first_person));
    let mut all = Vec::new();
    for candidate in candidates {
        let (score, is_procedure) = (candidate.hit.score, candidate.is_procedure());
        let passage = format!("{}: {}", candidate.subject(), candidate.text());
        let fit = judges.reranker.fit(question, &passage, pace)?;
        let merit = fit + 8.0 * score + if is_procedure { 2.0 } else { 0.0 };
        let is_fact = wants_fact && !is_procedure && candidate.hit.passage.kind != Kind::Row;
        all.push(Ranked { candidate, fit, span: None, is_fact, in_person, merit, odds: 0.0 });
    }
    all.retain(|one| one.merit > HOPELESS);
    keep_best(&mut all, EXTRACTED);

    for one in &mut all {
        let (subject, text) = (one.candidate.subject(), one.candidate.text());
        let span =
            judges.reader.extract(question, [&subject, one.candidate.lead(), &text], pace)?;
        one.merit += span.margin * if one.is_fact { 0.4 } else { 0.16 };
        one.span = Some(span);
    }
    keep_best(&mut all, READ);
    Ok(all)
}

fn keep_best(all: &mut Vec<Ranked>, (count, gap): (usize, f32)) {
    all.sort_by(|a, b| b.merit.total_cmp(&a.merit));
    let best = all.first().map_or(0.0, |best| best.merit);
    all.retain(|one| one.merit > best - gap);
    all.truncate(count);
}

/// Takes in the model's rank and odds for each candidate, and sorts them again.
pub fn add_opinions(all: &mut Vec<Ranked>, opinions: &[super::first_word::Opinion]) {
    for (one, opinion) in all.iter_mut().zip(opinions) {
        (one.merit, one.odds) = (one.merit + opinion.rank, opinion.odds);
    }
    keep_best(all, (usize::MAX, f32::INFINITY));
}

/// By how much the first candidate is ahead.
pub fn lead(all: &[Ranked]) -> f32 {
    all.get(1).map_or(MAX_LEAD, |second| (all[0].merit - second.merit).min(MAX_LEAD))
}

impl Ranked<'_> {
    /// From 0 to 1; an answer needs a half. `evidence` is the model's, through `Trust`.
    pub fn confidence(&self, search: &Search, lead: f32, evidence: f32) -> f32 {
        let by_reader = match &self.span {
            Some(span) if self.is_fact && self.in_person => 0.7 + 0.06 * span.margin,
            Some(span) if self.is_fact => 0.115 * span.margin,
            _ => 1.2,
        };
        // A word that the shelf knows and this passage lacks suggests a question on something else.
        let astray = (1.0 - self.candidate.hit.coverage - search.foreign).max(0.0);
        let stranger = if search.foreign_name { 1.5 } else { 0.0 };
        let logit =
            0.18 * self.fit + by_reader + 0.17 * lead + 0.5 * evidence - astray - stranger - 0.2;
        1.0 / (1.0 + (-logit).exp())
    }
}
