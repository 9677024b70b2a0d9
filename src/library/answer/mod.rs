//! From the nearest passages to an answer, or to none.
//!
//! `blocks` → the trained reader → `ranking` → `rivals` → `close_call` → `quote` → `written`, if that is asked for.

mod blocks;
mod close_call;
mod conflict;
mod grounds;
pub mod proposal;
mod quote;
mod ranking;
mod rivals;
mod written;

pub(super) use blocks::{context, for_training};
pub(super) use conflict::Wanted;

use super::index::{Doc, Index};
use super::{
    Source, Topic, dating::Age, numbers, passages::Passage, products, querier::Querier,
    retrieve::Search,
};
use crate::engine::{Context, Model, Pace, Reader};
use crate::language::{DOCUMENT_WORDS, Message};
use crate::models::{Difference, Models, READER};
use anyhow::Result;
use quote::Quote;
use ranking::{Candidate, Weights};
use rivals::Rivals;
use serde::{Deserialize, Serialize};
use written::Writer;

/// The confidence that an answer needs. On held-out questions, a lower one adds as many bad answers as right ones.
const SURE_ENOUGH: f32 = 0.6;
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
    /// Worked out from a table. It can't be asked for.
    #[serde(skip_deserializing)]
    #[value(skip)]
    Computed,
}

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub text: &'a str,
    /// The folder or file to which it is limited.
    pub scope: Option<&'a str>,
    pub style: Style,
    /// What the last question in its session was about.
    pub earlier: Option<&'a Topic>,
    /// None if the box does not know the date.
    pub today: Option<jiff::civil::Date>,
}

#[derive(Clone, Debug, Default)]
pub struct Found {
    pub text: String,
    /// The part of it that is to be spoken.
    pub gist: String,
    pub style: Style,
    pub confidence: f32,
    pub sources: Vec<Source>,
    /// The sources that say otherwise.
    pub conflicts: Vec<Source>,
    /// The half of a double question that it does not answer.
    pub unanswered: Option<String>,
    /// The passage that it rests on, with its age.
    pub(super) lead: Option<(Passage, Age)>,
    /// The list that this is in, an item each, and how many of those have been spoken.
    pub(super) items: (Vec<String>, usize),
}

#[derive(Debug)]
pub enum Answer {
    Found(Box<Found>),
    /// It was no question, and this has been done about it.
    Done(String),
    /// Why it was not.
    NotDone(String),
    /// This is to be noted, or its note to be deleted.
    Note(String),
    ForgetNote(String),
    /// The manuals of these two products each have an answer.
    Ambiguous {
        products: [String; 2],
    },
    NotFound {
        nearest: Vec<Source>,
        is_close: bool,
        /// What a table lacks.
        reason: Option<String>,
    },
}

/// What may have a say in an answer, beside the blocks themselves.
pub(super) struct Bounds<'a> {
    pub wanted: Wanted,
    pub rules_out: &'a dyn Fn(&Doc, &Passage) -> bool,
}

pub struct Answerer {
    pub(super) querier: Querier,
    reader: Reader,
    weights: Weights,
    context: Context,
    writer: Writer,
}

impl Answerer {
    /// The two have had `READER` and `QUERIER` added to them.
    pub fn new(models: &Models, [reader, querier]: [Model; 2]) -> Result<Self> {
        let trained = Difference::new(&READER)?;
        Ok(Self {
            querier: Querier::new(querier)?,
            reader: Reader::new(reader, trained.heads()?)?,
            weights: Weights::new(&trained)?,
            context: Context::new(&models.model, CONTEXT_TOKENS)?,
            writer: Writer::new(models),
        })
    }

    pub(super) fn answer(
        &mut self,
        (question, bounds): (&Question, &Bounds),
        search: &Search,
        index: &Index,
        partial: &mut dyn FnMut(&str),
        pace: &mut Pace,
    ) -> Result<Answer> {
        let mut ranked = self.read(search, bounds, index, pace)?;
        let not_found = |ranked: &[Candidate], is_close| Answer::NotFound {
            nearest: nearest(ranked, search),
            is_close,
            reason: None,
        };
        if ranked.is_empty() {
            return Ok(not_found(&ranked, false));
        }
        let rivals =
            Rivals::settle(&search.question, &mut ranked, bounds.wanted, &self.weights, index)?;
        if let Some(products) = self.rival_products(&ranked) {
            return Ok(Answer::Ambiguous { products });
        }
        let mut quote = Quote::new(&search.question, &ranked, index)?;
        let confidence_at = |share| self.weights.confidence(&ranked[0], share);
        let is_open = confidence_at(quote.share) < BEYOND_DOUBT && quote.share < CLEAR_WIN;
        if is_open
            && rivals.conflicts.is_empty()
            && confidence_at(CLEAR_WIN) >= SURE_ENOUGH
            && close_call::settle(&search.question, &mut ranked, &mut self.context, pace)?
        {
            quote = Quote::new(&search.question, &ranked, index)?;
        }
        let confidence = self.weights.confidence(&ranked[0], quote.share).max(rivals.confidence);
        if confidence < SURE_ENOUGH {
            return Ok(not_found(&ranked, confidence >= WORTH_POINTING_TO));
        }
        // No summary of a procedure is as good as all its steps.
        let wants_written = question.style == Style::Written && !quote.is_list;
        let written = wants_written
            .then(|| self.writer.write(&mut self.context, question.text, &quote, partial, pace));
        let (text, gist, style) = match written.transpose()?.flatten() {
            Some(text) => (text.clone(), text, Style::Written),
            None => (quote.text, quote.gist, Style::Quoted),
        };
        let (doc, lead) = (ranked[0].block.doc, ranked[0].lead().clone());
        let age = Age::of(doc, &lead);
        let is_stale = age.is_obsolete && rivals.conflicts.is_empty();
        let undecided =
            rivals.undecided.map(|it| Message::Undecided(&products::spoken_name(&it)).to_string());
        let remarks =
            undecided.into_iter().chain(is_stale.then(|| Message::FromArchive.to_string()));
        let gist =
            Vec::from_iter([spoken(&gist, search.subject_of(doc))].into_iter().chain(remarks))
                .join(" ");
        let (sources, conflicts, lead, items) =
            (quote.sources, rivals.conflicts, Some((lead, age)), quote.items);
        Ok(Answer::Found(
            Found {
                text,
                gist,
                style,
                confidence,
                sources,
                conflicts,
                unanswered: None,
                lead,
                items,
            }
            .into(),
        ))
    }

    /// The blocks that the search leads to, the best first.
    fn read<'a>(
        &self,
        search: &Search<'a>,
        bounds: &Bounds,
        index: &Index,
        pace: &mut Pace,
    ) -> Result<Vec<Candidate<'a>>> {
        let numbers = numbers::Asked::in_question(&search.question);
        let (blocks, mut read) = (blocks::gather(search, bounds.rules_out, index)?, Vec::new());
        let options = Vec::from_iter(blocks.iter().map(|it| (it.subject(), it.parts(&numbers))));
        let readings = self.reader.read(&numbers.marked(&search.question), &options, pace)?;
        for (block, mut reading) in blocks.into_iter().zip(readings) {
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

/// With its subject in front unless it names that, and with boxes in words.
fn spoken(gist: &str, subject: Option<String>) -> String {
    let [empty, ticked] = DOCUMENT_WORDS.boxes;
    let (gist, own) =
        (gist.replace('☐', empty).replace(['☒', '☑'], ticked), super::terms::of_text(gist));
    let is_unnamed =
        |name: &String| super::terms::of_question(name).terms.iter().any(|it| !own.contains(it));
    subject.filter(is_unnamed).map_or(gist.clone(), |name| Message::About(&name, &gist).to_string())
}

/// The first three places that differ in their document, or in their page or else their heading.
fn nearest(ranked: &[Candidate], search: &Search) -> Vec<Source> {
    let of_block = |it: &Candidate| Source::new(it.block.doc, it.lead(), it.block.score);
    let mut seen = std::collections::HashSet::new();
    let is_new = |it: &Source| {
        seen.insert((it.doc.clone(), it.page, it.heading.clone().filter(|_| it.page.is_none())))
    };
    let all = ranked.iter().map(of_block).chain(search.hits.iter().map(Source::of));
    all.filter(is_new).take(3).collect()
}
