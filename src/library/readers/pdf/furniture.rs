//! What only helps to find a page: running headers and footers, and the table of contents.

use super::{Frame, Page};
use crate::language::DOCUMENT_WORDS;
use std::collections::{BTreeMap, HashSet};

/// The share of a page's height, at the top and at the bottom, that may hold them.
const MARGIN: f32 = 0.15;
/// Heights that differ by no more than this are the same.
const TOLERANCE: f32 = 2.0;

/// A page's pieces of text, but for lines in which dots lead to ever higher page numbers.
pub(super) fn without_contents(pieces: &[Frame], pages: usize) -> Vec<Frame> {
    const FEWEST_LINES: usize = 4;
    let lines: Vec<_> = pieces.chunk_by(Frame::is_level_with).collect();
    let leads_to = |line: &&[Frame]| {
        let text: String = line.iter().flat_map(|piece| piece.text.split(' ')).collect();
        text.rsplit_once("...")?.1.parse::<usize>().ok().filter(|page| *page <= pages)
    };
    let numbers: Vec<_> = lines.iter().filter_map(leads_to).collect();
    // One page may hold the end of one list and the start of the next.
    let falls = numbers.windows(2).filter(|pair| pair[1] < pair[0]).count();
    let is_contents = numbers.len() >= FEWEST_LINES && 10 * falls < numbers.len();
    let kept = lines.into_iter().filter(|line| !is_contents || leads_to(line).is_none());
    kept.flatten().cloned().collect()
}

/// Removes what recurs at one height in the margins. Returns the texts that stand on most pages,
/// which tend to name the product.
pub(super) fn remove(pages: &mut [Page]) -> Vec<String> {
    let margins: Vec<_> = pages.iter().map(margin_lines).collect();
    // Left and right pages may differ, and a chapter's name changes.
    let recurs = |number: usize, frame: &Frame| {
        let mut near =
            (number.saturating_sub(2)..pages.len().min(number + 3)).filter(|n| *n != number);
        near.any(|other| {
            let same = |twin: &Frame| is_repeat(&frame.text, &twin.text, number.abs_diff(other));
            margins[other].iter().filter(|twin| (twin.top - frame.top).abs() <= TOLERANCE).any(same)
        })
    };
    let mut heights: BTreeMap<i32, HashSet<usize>> = BTreeMap::new();
    let mut texts: BTreeMap<String, usize> = BTreeMap::new();
    for (number, frames) in margins.iter().enumerate() {
        for frame in frames.iter().filter(|frame| recurs(number, frame)) {
            for offset in -(TOLERANCE as i32)..=TOLERANCE as i32 {
                heights.entry(frame.top as i32 + offset).or_default().insert(number);
            }
            *texts.entry(frame.text.clone()).or_default() += 1;
        }
    }
    let most = |count: usize| 5 * count >= 2 * pages.len();
    heights.retain(|_, pages| most(pages.len()));
    texts.retain(|text, count| most(*count) && text.contains(char::is_alphabetic));

    // A cover has no header, and may have its title at that height.
    let largest = |top: f32| {
        let at_height =
            margins.iter().enumerate().flat_map(|(n, all)| all.iter().map(move |f| (n, f)));
        let mut running =
            at_height.filter(|(n, f)| (f.top - top).abs() <= TOLERANCE && recurs(*n, f));
        running.next().map_or(0.0, |(_, frame)| frame.size * 1.3)
    };
    let sizes: BTreeMap<_, _> = heights.keys().map(|top| (*top, largest(*top as f32))).collect();
    for (page, margin) in pages.iter_mut().zip(&margins) {
        page.frames.retain(|frame| {
            let runs = sizes.get(&(frame.top as i32)).is_some_and(|size| frame.size <= *size);
            !(runs && margin.iter().any(|line| line.top == frame.top))
        });
    }
    texts.into_keys().collect()
}

/// What stands in the margins, apart from the body: at most two lines at each end.
fn margin_lines(page: &Page) -> Vec<Frame> {
    let mut frames: Vec<_> = page.frames.iter().collect();
    frames.sort_by(|a, b| a.top.total_cmp(&b.top));
    let mut lines: Vec<_> = frames.chunk_by(|a, b| a.is_level_with(b)).collect();
    let mut found = Vec::new();
    for _ in ["top", "bottom"] {
        let in_margin = |line: &[&Frame]| {
            line.len() <= 5 && (line[0].top / page.height - 0.5).abs() > 0.5 - MARGIN
        };
        let stands_apart = |at: usize| {
            let Some(next) = lines.get(at + 1) else { return true };
            let (line, distance) = (lines[at], (next[0].top - lines[at][0].top).abs());
            // The header of a long table recurs too, with its rows right under it.
            let heads_table = line.len() > 1
                && line.len() == next.len()
                && line.iter().all(|cell| {
                    next.iter().any(|under| (under.left - cell.left).abs() <= TOLERANCE)
                });
            distance > if heads_table { 3.0 } else { 1.7 } * line[0].size
        };
        let outer = lines.iter().take(2).take_while(|line| in_margin(line)).count();
        let count = (0..outer).rfind(|at| stands_apart(*at)).map_or(0, |at| at + 1);
        found.extend(lines.drain(..count).flatten().map(|frame| (*frame).clone()));
        lines.reverse();
    }
    found
}

/// Whether two texts are the same but for a page number.
fn is_repeat(a: &str, b: &str, pages_apart: usize) -> bool {
    // "Error 21" and "Error 22" may head two pages.
    let counts_else =
        DOCUMENT_WORDS.numbered_things.split(' ').any(|word| a.to_lowercase().starts_with(word));
    let words = |text| str::split(text, |c: char| !c.is_alphanumeric());
    let counts_pages = |a: &str, b: &str| match (a.parse::<usize>(), b.parse::<usize>()) {
        (Ok(a), Ok(b)) => a.abs_diff(b) == pages_apart && !counts_else,
        _ => false,
    };
    words(a).count() == words(b).count()
        && words(a).zip(words(b)).all(|(a, b)| a == b || counts_pages(a, b))
}
