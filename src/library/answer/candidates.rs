//! The blocks that might answer a question, with all that is known of each of their passages.
//!
//! A block is a few passages in a row under one heading. A sentence seldom says what it is about,
//! and its block does.

use super::super::retrieve::{Hit, Search};
use super::super::{index::Index, passages::Passage, products, readers::Kind, terms};
use super::weights::Features;
use crate::engine::{Pace, Reranker};
use crate::language::DOCUMENT_WORDS;
use crate::language::text::{self, listed};
use anyhow::Result;
use std::collections::HashSet;

/// How many blocks are made from the best hits, how many of those the reranker reads whole, and
/// how many of those it reads passage by passage.
const MADE: usize = 30;
const RERANKED: usize = 14;
const READ_CLOSELY: usize = 6;
/// A block grows up to this, and so does a quote.
pub const BLOCK_WORDS: usize = 80;
const BLOCK_REACH: u32 = 4;
/// Retrieval's score runs from 0 to 1, and the reranker's over about this much.
const RERANKER_RANGE: f32 = 12.0;
/// A longer list is a part of a book rather than an answer.
const MAX_LIST_PASSAGES: usize = 200;

pub struct Block {
    pub doc: String,
    /// The first line of its document's title.
    pub title: String,
    pub is_of_a_product: bool,
    pub candidates: Vec<Candidate>,
}

pub struct Candidate {
    pub passage: Passage,
    pub score: f32,
    pub features: Features,
    /// For each concept of the question, how far it is there.
    pub worths: Vec<f32>,
    /// What is quoted if it is chosen, where that is all of a procedure or all of a fault's causes.
    pub whole: Vec<Passage>,
    /// Whether its heading has a word of the question that it lacks.
    pub needs_heading: bool,
}

/// What kind of thing a question asks for.
#[derive(Clone, Copy)]
pub struct Wants {
    pub steps: bool,
    /// It asks why, or only tells of a symptom.
    pub cause: bool,
    pub fact: bool,
    pub yes_or_no: bool,
}

impl Wants {
    pub fn of(question: &str) -> Self {
        let question = text::fold(question);
        let words: Vec<_> = question.split(|c: char| !c.is_ascii_alphanumeric()).collect();
        let has = |list| words.iter().any(|word| listed(list, word));
        let asks_how = |pair: &[&str]| {
            listed(DOCUMENT_WORDS.how, pair[0]) && listed(DOCUMENT_WORDS.after_how, pair[1])
                || pair == DOCUMENT_WORDS.way_to
        };
        let only_tells = !listed(DOCUMENT_WORDS.question_words, words[0])
            && !has(DOCUMENT_WORDS.fact_question_words);
        let steps = words.windows(2).any(asks_how) || has(DOCUMENT_WORDS.for_steps);
        let cause = only_tells
            || has(DOCUMENT_WORDS.for_a_cause)
            || question.contains(DOCUMENT_WORDS.what_i_do) && !steps;
        let fact = has(DOCUMENT_WORDS.fact_question_words) && !steps && !cause;
        Self {
            steps,
            cause,
            fact,
            yes_or_no: !only_tells && !has(DOCUMENT_WORDS.fact_question_words) && !steps && !cause,
        }
    }
}

pub fn word_count(text: &str) -> usize {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count()
}

/// A block on its way.
struct Run<'a> {
    hits: Vec<Hit<'a>>,
    coverage: f32,
    score: f32,
    fit: f32,
}

pub fn gather(
    search: &Search,
    index: &Index,
    reranker: &Reranker,
    pace: &mut Pace,
) -> Result<Vec<Block>> {
    let (mut runs, mut wordings) = (Vec::<Run>::new(), HashSet::new());
    for hit in search.hits.iter().filter(|hit| hit.may_answer) {
        let is_taken = |position: u32| {
            runs.iter()
                .flat_map(|run| &run.hits)
                .any(|it| (it.doc.id, it.passage.position) == (hit.doc.id, position))
        };
        // A manual repeats its warnings, and a shelf may hold one book in two formats.
        if runs.len() < MADE
            && !is_taken(hit.passage.position)
            && wordings.insert(text::terms(&hit.passage.embedded_text()))
        {
            let passages = around(hit, index, is_taken)?;
            let hits = passages.into_iter().map(|it| search.weigh(hit.doc, it, index));
            let hits = hits.collect::<Result<Vec<_>>>()?;
            let best = |at: usize| hits.iter().map(|it| it.worths[at]).fold(0.0, f32::max);
            let coverage = search.coverage(&Vec::from_iter((0..hit.worths.len()).map(best)));
            let score = hit.score + (coverage - hit.coverage) / 4.0;
            runs.push(Run { hits, coverage, score, fit: 0.0 });
        }
    }
    runs.retain(|run| !run.hits.is_empty());
    runs.sort_by(|a, b| b.score.total_cmp(&a.score));
    runs.truncate(RERANKED);
    for run in &mut runs {
        let texts: Vec<_> = run.hits.iter().map(|hit| hit.passage.spoken()).collect();
        let text = format!("{}: {}", run.hits[0].passage.section(), texts.join(" "));
        run.fit = reranker.fit(&search.question, &text, pace)?;
    }
    let merit = |run: &Run| run.fit + RERANKER_RANGE * run.score;
    runs.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let read = |run: &Run| read_closely(run, search, index, reranker, pace);
    runs.iter().take(READ_CLOSELY).map(read).collect()
}

/// A hit with its neighbours, first those of its paragraph. A row stands alone.
fn around(hit: &Hit, index: &Index, is_taken: impl Fn(u32) -> bool) -> Result<Vec<Passage>> {
    let own = &hit.passage;
    if own.kind == Kind::Row {
        return Ok(vec![own.clone()]);
    }
    let near = index.passages(
        hit.doc.id,
        own.position.saturating_sub(BLOCK_REACH)..own.position + BLOCK_REACH + 1,
    )?;
    let Some(at) = near.iter().position(|it| it.position == own.position) else {
        return Ok(Vec::new());
    };
    let (mut block, mut words) = (at..at + 1, word_count(&own.text));
    loop {
        let fits = |at: &usize| {
            near.get(*at).is_some_and(|it| {
                it.headings == own.headings
                    && it.kind != Kind::Row
                    && !is_taken(it.position)
                    && words + word_count(&it.text) <= BLOCK_WORDS
            })
        };
        let (before, after) =
            (block.start.checked_sub(1).filter(fits), Some(block.end).filter(fits));
        let in_paragraph =
            after.filter(|it| near[*it].follows).or(before.filter(|it| near[it + 1].follows));
        // What follows a match is likelier to answer than what leads up to it.
        let leans_ahead = block.end - at > 2 * (at - block.start + 1);
        let Some(next) = in_paragraph.or(before.filter(|_| leans_ahead)).or(after).or(before)
        else {
            return Ok(near[block].to_vec());
        };
        words += word_count(&near[next].text);
        block = block.start.min(next)..block.end.max(next + 1);
    }
}

fn read_closely(
    run: &Run,
    search: &Search,
    index: &Index,
    reranker: &Reranker,
    pace: &mut Pace,
) -> Result<Block> {
    let (wants, doc) = (Wants::of(&search.question), run.hits[0].doc);
    let asked = terms::of_question(&search.question).terms;
    let (mut candidates, mut fit_before) = (Vec::new(), None);
    for hit in &run.hits {
        let passage = &hit.passage;
        let fit = match run.hits.len() {
            1 => run.fit,
            _ => reranker.fit(&search.question, &passage.embedded_text(), pace)?,
        };
        // A row is found by its symptom or its label. The rest of it only blurs that.
        let label = passage
            .text
            .split('\t')
            .next()
            .filter(|it| passage.kind == Kind::Row && word_count(it) > 1);
        let first_cell_fit =
            label.map_or(Ok(fit), |label| reranker.fit(&search.question, label, pace))?;
        let whole = whole_of(hit, wants, &asked, index)?;
        let (is_row, words) = (passage.kind == Kind::Row, word_count(&passage.spoken()));
        let over = terms::of_text(&format!(
            "{} {}",
            passage.section(),
            if is_row { &passage.before } else { "" }
        ));
        let is_on_faults = over.iter().any(|term| listed(DOCUMENT_WORDS.fault_headings, term));
        let is_fragment = !is_row && (words < 4 || passage.text.ends_with(['?', ':']));
        let features = Features::from([
            ("fit", fit / RERANKER_RANGE),
            ("fit of its block", run.fit / RERANKER_RANGE),
            (
                "fit of the one before",
                fit_before.map_or(0.0, |before: f32| (before - fit).max(0.0)) / RERANKER_RANGE,
            ),
            ("cosine", hit.cosine),
            ("coverage", hit.coverage),
            ("coverage by its block", run.coverage),
            ("coverage by its heading", hit.heading_coverage),
            ("has the measure", hit.has_measure.into()),
            ("is a row with the measure", (is_row && hit.has_measure).into()),
            ("is a row", is_row.into()),
            ("fit of its first cell", first_cell_fit / RERANKER_RANGE),
            ("is steps", (!whole.is_empty() && !is_row && wants.steps).into()),
            ("is a cause", (is_on_faults && wants.cause).into()),
            (
                "is an item, for steps",
                (wants.steps && passage.kind != Kind::Prose && !is_row).into(),
            ),
            ("has a number", (wants.fact && passage.text.contains(char::is_numeric)).into()),
            ("is a fragment", is_fragment.into()),
            ("length", (words as f32).ln_1p() / 4.0),
            ("is hinted at", hit.is_hinted.into()),
        ]);
        fit_before = Some(fit);
        let heading = terms::of_text(passage.headings.lines().next_back().unwrap_or_default());
        let own = terms::of_text(&format!("{} | {}", passage.spoken(), products::identity(doc)));
        let needs_heading = asked.iter().any(|term| heading.contains(term) && !own.contains(term));
        if hit.may_answer {
            let (passage, worths) = (passage.clone(), hit.worths.clone());
            candidates.push(Candidate {
                passage,
                score: hit.score,
                features,
                worths,
                whole,
                needs_heading,
            });
        }
    }
    let title = doc.title.lines().next().unwrap_or_default().into();
    Ok(Block {
        doc: doc.name.clone(),
        title,
        is_of_a_product: products::is_of_a_product(doc),
        candidates,
    })
}

/// The list or the rows that must be quoted with a hit, itself among them, or nothing.
fn whole_of(hit: &Hit, wants: Wants, asked: &[String], index: &Index) -> Result<Vec<Passage>> {
    let passage = &hit.passage;
    if passage.list.len() > MAX_LIST_PASSAGES {
        return Ok(Vec::new());
    }
    let list = index.passages(hit.doc.id, passage.list.clone())?;
    let introduces = passage.kind == Kind::Prose
        && passage.position == passage.list.start
        && passage.text.ends_with(':');
    let is_command = list.iter().skip(1).all(|item| item.kind == Kind::Code);
    let is_needed = match passage.kind {
        Kind::Row => wants.cause,
        _ => introduces || is_command || (wants.steps || wants.cause) && is_procedure(&list, asked),
    };
    Ok(if is_needed { list } else { Vec::new() })
}

/// Bullets are steps only if what stands over them names the task.
fn is_procedure(list: &[Passage], asked: &[String]) -> bool {
    let items = |kind| list.iter().filter(|item| item.kind == kind && !item.follows).count();
    let names_task = |first: &Passage| {
        let lead = if first.kind == Kind::Prose { &first.text } else { "" };
        let heading = first.headings.lines().next_back().unwrap_or_default();
        let over = terms::of_text(&format!("{heading} {lead}"));
        asked.iter().any(|term| over.contains(term))
    };
    items(Kind::Step) > 1 || items(Kind::Bullet) > 1 && names_task(&list[0])
}
