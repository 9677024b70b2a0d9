//! The blocks that might answer a question, as the reader is given them.
//!
//! A block is a few passages in a row under one heading, or a table's row with those on the same
//! subject. A sentence seldom says what it is about, and its block does.

use crate::language::text;
use crate::library::index::{Doc, Index};
use crate::library::retrieve::{Hit, Search};
use crate::library::{numbers, passages::Passage, products, readers::Kind, terms};
use anyhow::Result;
use serde_json::{Value, json};
use std::{collections::HashSet, ops::Range};

/// How many blocks are made from the best hits, and how many of those are read.
const MADE: usize = 32;
const READ: usize = 16;
/// With a question and a subject, so many fill the reader's window.
pub const BLOCK_WORDS: usize = 80;
/// How many passages a block may reach from its hit.
const REACH: u32 = 5;
/// A longer list is not given whole.
const MAX_LIST_ITEMS: usize = 40;
/// What a question's word counts for when it is only in the hit's neighbours, on retrieval's scale.
const FROM_NEIGHBOURS: f32 = 0.25;

/// What retrieval knows of a block, from 0 to 1. The largest gap is the share of the rarest term that it lacks.
pub const FEATURES: [&str; 3] = ["cosine", "coverage", "largest gap"];

pub struct Block<'a> {
    pub doc: &'a Doc,
    pub passages: Vec<Passage>,
    /// Retrieval's.
    pub score: f32,
    pub features: [f32; FEATURES.len()],
    /// For each passage, whether it is about the code and the product that were asked about.
    pub may_answer: Vec<bool>,
}

/// The likeliest first.
pub fn gather<'a>(
    search: &Search<'a>,
    rules_out: &dyn Fn(&Doc, &Passage) -> bool,
    index: &Index,
) -> Result<Vec<Block<'a>>> {
    let (mut blocks, mut taken, mut wordings) = (Vec::new(), HashSet::new(), HashSet::new());
    for hit in search.hits.iter().filter(|hit| hit.may_answer && !rules_out(hit.doc, &hit.passage))
    {
        let (doc, position) = (hit.doc, hit.passage.position);
        // A manual repeats its warnings, and a shelf may hold one book in two formats.
        if blocks.len() == MADE
            || taken.contains(&(doc.id, position))
            || !wordings.insert(text::terms(&hit.passage.embedded_text()))
        {
            continue;
        }
        let near = index.passages(doc.id, position.saturating_sub(REACH)..position + REACH + 1)?;
        let Some(at) = near.iter().position(|it| it.position == position) else { continue };
        let passages = near
            [grown(&near, at, |it| !taken.contains(&(doc.id, it.position)) && !rules_out(doc, it))]
        .to_vec();
        taken.extend(passages.iter().map(|it| (doc.id, it.position)));
        // A code that stands alone matches best of all, and says nothing.
        if !matches!(&passages[..], [only] if terms::is_only_a_code(&only.spoken())) {
            blocks.push(Block::new(hit, passages, search, index)?);
        }
    }
    blocks.sort_by(|a, b| b.score.total_cmp(&a.score));
    blocks.truncate(READ);
    Ok(blocks)
}

/// The block around a hit under its headings, for a caller with a model of its own. A list is whole.
pub fn context(hit: &Hit, index: &Index) -> Result<String> {
    let Passage { position, list, headings, .. } = &hit.passage;
    let (from, to) = (position.saturating_sub(REACH), position + REACH + 1);
    let is_short_list = !list.is_empty() && list.len() <= MAX_LIST_ITEMS;
    let near = index.passages(
        hit.doc.id,
        if is_short_list { from.min(list.start)..to.max(list.end) } else { from..to },
    )?;
    let at = near.iter().position(|it| it.position == *position);
    let block = at.map_or(0..0, |at| grown(&near, at, |_| true));
    let is_wanted = |(at, it): &(usize, Passage)| {
        block.contains(at) || is_short_list && list.contains(&it.position)
    };
    let passages = Vec::from_iter(near.into_iter().enumerate().filter(is_wanted).map(|it| it.1));
    Ok(format!("{headings}\n{}", super::quote::lines(&passages, Passage::spoken)).trim().into())
}

pub fn word_count(passages: &[Passage]) -> usize {
    let words = passages.iter().flat_map(|it| it.text.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).count()
}

/// Whether two passages may be read as parts of one text.
pub fn belong_together(a: &Passage, b: &Passage) -> bool {
    let has_row = a.kind == Kind::Row || b.kind == Kind::Row;
    a.headings == b.headings && (!has_row || a.list == b.list && !a.list.is_empty())
}

/// A passage with as many of its neighbours as fit, first those of its paragraph.
fn grown(near: &[Passage], at: usize, is_free: impl Fn(&Passage) -> bool) -> Range<usize> {
    let mut block = at..at + 1;
    loop {
        let with = |next: usize| block.start.min(next)..block.end.max(next + 1);
        let fits = |next: &usize| {
            near.get(*next).is_some_and(|it| belong_together(&near[at], it) && is_free(it))
                && word_count(&near[with(*next)]) <= BLOCK_WORDS
        };
        let (before, after) =
            (block.start.checked_sub(1).filter(fits), Some(block.end).filter(fits));
        let in_paragraph =
            after.filter(|it| near[*it].follows).or(before.filter(|it| near[it + 1].follows));
        // What follows a match is likelier to answer than what leads up to it.
        let leans_ahead = block.end - at > 2 * (at - block.start + 1);
        match in_paragraph.or(before.filter(|_| leans_ahead)).or(after).or(before) {
            Some(next) => block = with(next),
            None => return block,
        }
    }
}

impl<'a> Block<'a> {
    fn new(
        hit: &Hit<'a>,
        passages: Vec<Passage>,
        search: &Search<'a>,
        index: &Index,
    ) -> Result<Self> {
        let hits = passages.iter().map(|it| search.weigh(hit.doc, it.clone(), index));
        let hits = hits.collect::<Result<Vec<_>>>()?;
        let most = |value: &dyn Fn(&Hit) -> f32| hits.iter().map(value).fold(0.0, f32::max);
        let worths = Vec::from_iter((0..hit.worths.len()).map(|at| most(&|it| it.worths[at])));
        let gaps = worths.iter().zip(&search.shares).filter(|it| *it.0 == 0.0).map(|it| *it.1);
        let coverage = search.coverage(&worths);
        let features = [most(&|it| it.cosine), coverage, gaps.fold(0.0, f32::max)];
        let score = hit.score + FROM_NEIGHBOURS * (coverage - hit.coverage);
        Ok(Self {
            doc: hit.doc,
            passages,
            score,
            features,
            may_answer: hits.iter().map(|it| it.may_answer).collect(),
        })
    }

    pub fn positions(&self) -> Range<u32> {
        self.passages[0].position..self.passages[0].position + self.passages.len() as u32
    }

    /// Its headings, and the line that leads up to it, if it is in a list. A note's name tells what its headings leave unsaid.
    pub fn subject(&self) -> String {
        let first = &self.passages[0];
        let (section, name) = (first.section(), products::spoken_name(&self.doc.name));
        let is_unsaid =
            self.doc.pages.is_none() && !section.to_lowercase().contains(&name.to_lowercase());
        let section = match () {
            () if section.is_empty() => name,
            () if is_unsaid => format!("{name}, {section}"),
            () => section,
        };
        let has_lead = !first.follows && first.kind != Kind::Row && !first.before.is_empty();
        if has_lead {
            format!("{section}, {}", first.before.trim_end_matches(':'))
        } else {
            section
        }
    }

    pub fn parts(&self, numbers: &numbers::Asked) -> Vec<String> {
        self.passages.iter().map(|it| numbers.marked(&it.spoken())).collect()
    }
}

/// All that the reader would be given for a question, for `training/reader/prepare.py`.
pub fn for_training(search: &Search, index: &Index) -> Result<Value> {
    let numbers = numbers::Asked::in_question(&search.question);
    let describe = |block: &Block| {
        let features =
            indexmap::IndexMap::<_, _>::from_iter(FEATURES.into_iter().zip(block.features));
        json!({
            "doc": block.doc.name, "first": block.positions().start, "features": features,
            "subject": block.subject(), "parts": block.parts(&numbers),
        })
    };
    let blocks = Vec::from_iter(gather(search, &|_, _| false, index)?.iter().map(describe));
    Ok(json!({ "question": numbers.marked(&search.question), "blocks": blocks }))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::library::{passages, readers};

    /// The passages of a Markdown text.
    pub fn passages(markdown: &str) -> Vec<Passage> {
        passages::split(&readers::read_markdown(markdown).blocks)
    }

    #[test]
    fn a_block_stays_under_its_heading_and_within_its_size() {
        let long = format!("Then {}.", "wait ".repeat(BLOCK_WORDS - 5));
        let all =
            passages(&format!("# A\nOver.\n# B\nOpen it. Oil it. {long} Shut it.\n# C\nUnder."));
        assert_eq!(grown(&all, 1, |_| true), 1..4);
        assert_eq!(grown(&all, 2, |it| it.position != 1), 2..5);
    }

    #[test]
    fn a_row_is_joined_only_by_rows_on_the_same_subject() {
        let all = passages("Faults.\n\n|Fault|Cause|\n|-|-|\n|Hum|Dust|\n|Hum|Wear|\n|Leak|Seal|");
        assert_eq!([0, 1, 2, 3].map(|at| grown(&all, at, |_| true)), [0..1, 1..3, 1..3, 3..4]);
    }
}
