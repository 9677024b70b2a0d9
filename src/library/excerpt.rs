//! A document's text around a citation, as the index has it.

use super::index::{Doc, Index};
use super::{passages::Passage, readers::Kind};
use crate::engine::Pace;
use anyhow::Result;
use serde::Serialize;
use std::collections::HashSet;

/// Passages before and after the cited one.
const REACH: u32 = 60;
const PASSAGES_A_STEP: u32 = 1024;

#[derive(Debug, Serialize)]
pub struct Excerpt {
    passages: Vec<Shown>,
}

#[derive(Debug, Serialize)]
struct Shown {
    heading: Option<String>,
    text: String,
    /// It continues the paragraph before.
    follows: bool,
    code: bool,
    cited: bool,
}

pub fn around(
    index: &Index,
    doc: &Doc,
    (page, heading): (Option<u32>, &str),
    quote: &str,
    pace: &mut Pace,
) -> Result<Excerpt> {
    let is_on_page = |passage: &Passage| page.is_none() || passage.page == page;
    let quoted = plain_words(quote);
    let shared = |passage: &Passage| {
        // A table's row is quoted in other words than it is kept in, so their order can't count.
        let own = plain_words(&passage.spoken());
        let count = own.intersection(&quoted).count();
        let holds = count > 0
            && (count == quoted.len()
                || plain_words(&passage.text).is_subset(&quoted)
                || count == own.len());
        if holds && is_on_page(passage) { count } else { 0 }
    };
    // The passage with the most of the quote marks the place, or else the start of the page. A
    // table of faults has the same remedy under several headings.
    let is_under_heading =
        |passage: &Passage| passage.headings.lines().next_back().unwrap_or_default() == heading;
    let (mut best, mut middle) = ((false, false, 0, false), 0);
    for start in (0..doc.passages).step_by(PASSAGES_A_STEP as usize) {
        pace.pause()?;
        for passage in index.passages(doc.id, start..start + PASSAGES_A_STEP)? {
            let count = shared(&passage);
            let is_exact = count > 0 && is_quoted(&passage, quote);
            let fit =
                (count > 0 && is_under_heading(&passage), is_exact, count, is_on_page(&passage));
            if fit > best {
                (best, middle) = (fit, passage.position);
            }
        }
    }
    let near = index.passages(doc.id, middle.saturating_sub(REACH)..middle + REACH)?;
    // A quote is unbroken, so the same words further on are not marked.
    let at = near.iter().position(|it| it.position == middle).unwrap_or_default();
    let goes_on = |it: &&Passage| it.headings == near[at].headings && is_quoted(it, quote);
    let before = near[..at].iter().rev().take_while(goes_on).count() as u32;
    let after = near.iter().skip(at + 1).take_while(goes_on).count() as u32;
    let show = |passage: &Passage| Shown {
        heading: passage.headings.lines().next_back().map(str::to_owned),
        text: passage.spoken(),
        follows: passage.follows,
        code: passage.kind == Kind::Code,
        cited: best.2 > 0 && (middle - before..=middle + after).contains(&passage.position),
    };
    Ok(Excerpt { passages: near.iter().filter(|passage| is_on_page(passage)).map(show).collect() })
}

/// A row is quoted as it is written, or with the names of its columns.
fn is_quoted(passage: &Passage, quote: &str) -> bool {
    [passage.text.replace('\t', " | "), passage.spoken()].iter().any(|it| quote.contains(it))
}

fn plain_words(text: &str) -> HashSet<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
