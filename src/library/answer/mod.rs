//! From the nearest passages to an answer, or to none.
//!
//! `blocks` → the trained reader → `ranking` → `close_call` → `quote` → `written`, if that is asked for.

mod blocks;
mod close_call;
mod grounds;
pub mod proposal;
mod quote;
mod ranking;
mod written;

pub(super) use blocks::{context, for_training};

use super::{Source, Topic, index::Index, numbers, products, retrieve::Search};
use crate::engine::{Context, Model, Pace, Reader};
use crate::models::{Difference, Models, READER};
use anyhow::Result;
use quote::Quote;
use ranking::{Candidate, Weights};
use serde::{Deserialize, Serialize};
use written::Writer;

/// The confidence that an answer needs. On held-out questions, a lower one adds as many bad answers as right ones.
const SURE_ENOUGH: f32 = 0.55;
/// The share of a block that has won clearly. The language model is not asked if the first block has
/// that already, or would not be sure enough even with it.
const CLEAR_WIN: f32 = 0.8;
/// Nor is it asked at this confidence, where the close blocks are most likely all right.
const BEYOND_DOUBT: f32 = 0.8;
/// Two manuals fit equally if the second has this share of the first one's chance.
const RIVAL: f32 = 0.4;
/// With a smaller chance, the nearest passage is not worth pointing to.
const WORTH_POINTING_TO: f32 = 0.1;
/// Room for the longest quote, with the prompt and the text of a written answer.
const CONTEXT_TOKENS: usize = 2048;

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
    /// What the last question in its session was about.
    pub earlier: Option<&'a Topic>,
}

#[derive(Debug)]
pub enum Answer {
    /// `gist` is the part to be spoken.
    Found {
        text: String,
        gist: String,
        style: Style,
        confidence: f32,
        sources: Vec<Source>,
    },
    /// The manuals of these two products each have an answer.
    Ambiguous {
        products: [String; 2],
    },
    NotFound {
        nearest: Vec<Source>,
        is_close: bool,
    },
}

pub struct Answerer {
    reader: Reader,
    weights: Weights,
    context: Context,
    writer: Writer,
}

impl Answerer {
    /// `reader` has had `READER` added to it.
    pub fn new(models: &Models, reader: Model) -> Result<Self> {
        let trained = Difference::new(&READER)?;
        Ok(Self {
            reader: Reader::new(reader, trained.heads()?)?,
            weights: Weights::new(&trained)?,
            context: Context::new(&models.model, CONTEXT_TOKENS)?,
            writer: Writer::new(models),
        })
    }

    pub(super) fn answer(
        &mut self,
        question: &Question,
        search: &Search,
        index: &Index,
        partial: &mut dyn FnMut(&str),
        pace: &mut Pace,
    ) -> Result<Answer> {
        let mut ranked = self.read(search, index, pace)?;
        if ranked.is_empty() {
            return Ok(Answer::NotFound { nearest: nearest(&ranked, search), is_close: false });
        }
        if let Some(products) = self.rival_products(&ranked) {
            return Ok(Answer::Ambiguous { products });
        }
        let mut quote = Quote::new(&search.question, &ranked, index)?;
        let confidence_at = |share| self.weights.confidence(&ranked[0], share);
        let is_open = confidence_at(quote.share) < BEYOND_DOUBT && quote.share < CLEAR_WIN;
        if is_open
            && confidence_at(CLEAR_WIN) >= SURE_ENOUGH
            && close_call::settle(&search.question, &mut ranked, &mut self.context, pace)?
        {
            quote = Quote::new(&search.question, &ranked, index)?;
        }
        let confidence = self.weights.confidence(&ranked[0], quote.share);
        if confidence < SURE_ENOUGH {
            let is_close = confidence >= WORTH_POINTING_TO;
            return Ok(Answer::NotFound { nearest: nearest(&ranked, search), is_close });
        }
        // No summary of a procedure is as good as all its steps.
        if question.style == Style::Written
            && !quote.is_list
            && let Some(text) =
                self.writer.write(&mut self.context, question.text, &quote, partial, pace)?
        {
            let (gist, sources) = (text.clone(), quote.sources);
            return Ok(Answer::Found { text, gist, style: Style::Written, confidence, sources });
        }
        let Quote { text, gist, sources, .. } = quote;
        Ok(Answer::Found { text, gist, style: Style::Quoted, confidence, sources })
    }

    /// The blocks that the search leads to, the best first.
    fn read<'a>(
        &self,
        search: &Search<'a>,
        index: &Index,
        pace: &mut Pace,
    ) -> Result<Vec<Candidate<'a>>> {
        let numbers = numbers::Asked::in_question(&search.question);
        let (question, mut read) = (numbers.marked(&search.question), Vec::new());
        for block in blocks::gather(search, index)? {
            let mut reading =
                self.reader.read(&question, &block.subject(), &block.parts(&numbers), pace)?;
            let ruled_out = reading.picks.iter_mut().zip(&block.may_answer).filter(|it| !it.1);
            ruled_out.for_each(|(pick, _)| *pick = f32::NEG_INFINITY);
            read.push((block, reading));
        }
        Ok(self.weights.rank(read))
    }

    /// The names of two manuals between which the chance of an answer is split.
    fn rival_products(&self, ranked: &[Candidate]) -> Option<[String; 2]> {
        let name = |it: &Candidate| products::spoken_name(&it.block.doc.name);
        let pair @ [first, second] =
            [&ranked[0], ranked.iter().find(|it| name(it) != name(&ranked[0]))?];
        let are_rivals = pair.iter().all(|it| products::is_of_a_product(it.block.doc))
            && second.share() >= RIVAL * first.share()
            && self.weights.confidence(first, first.share() + second.share()) >= SURE_ENOUGH;
        are_rivals.then(|| pair.map(name))
    }
}

/// The first three places that differ in their document, or in their page or else their heading.
fn nearest(ranked: &[Candidate], search: &Search) -> Vec<Source> {
    let of_block = |Candidate { block, reading, .. }: &Candidate| {
        let likeliest =
            block.passages.iter().zip(&reading.picks).rev().max_by(|a, b| a.1.total_cmp(b.1))?;
        Some(Source::new(block.doc, likeliest.0, block.score))
    };
    let mut seen = std::collections::HashSet::new();
    let is_new = |it: &Source| {
        seen.insert((it.doc.clone(), it.page, it.heading.clone().filter(|_| it.page.is_none())))
    };
    let all = ranked.iter().filter_map(of_block).chain(search.hits.iter().map(Source::of));
    all.filter(is_new).take(3).collect()
}
