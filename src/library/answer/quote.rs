//! The chosen candidate in the document's own words, with its sources.

use super::super::{Source, index::Index, passages::Passage, readers::Kind, retrieve::Hit};
use super::candidates::{joined, list_of};
use super::rank::{self, Ranked};
use crate::language::DOCUMENT_WORDS;
use crate::language::text::listed;
use anyhow::Result;

const MAX_WORDS: usize = 58;
/// With a smaller lead, the runner-up may as well be the answer.
const CLOSE: f32 = 3.0;

/// The first candidate. A close runner-up from the same section comes with it, if both are short.
pub fn answer(best: &[Ranked], index: &Index) -> Result<(String, Vec<Source>)> {
    let (text, sources) = quote(&best[0], index)?;
    let section = |one: &Ranked| {
        (one.is_fact, one.candidate.hit.doc.id, one.candidate.hit.passage.headings.clone())
    };
    let is_close = |second: &&Ranked| {
        second.is_fact && rank::lead(best) < CLOSE && section(second) == section(&best[0])
    };
    if let Some(second) = best.get(1).filter(is_close) {
        let (more, further) = quote(second, index)?;
        let both = format!("{text} {more}");
        if length(&both) <= MAX_WORDS && !text.contains(&more) && !more.contains(&text) {
            return Ok((both, [sources, further].concat()));
        }
    }
    Ok((text, sources))
}

/// A passage as it stands in its document. That takes two quotes for a row: itself and its header.
pub fn sources(hit: &Hit) -> Vec<Source> {
    let Passage { text, before, kind, .. } = &hit.passage;
    let header = Some(before).filter(|header| *kind == Kind::Row && !header.is_empty());
    let quoted = |line: &String| Source { quote: line.replace('\t', " | "), ..Source::of(hit) };
    [text].into_iter().chain(header).map(quoted).collect()
}

fn quote(weighed: &Ranked, index: &Index) -> Result<(String, Vec<Source>)> {
    let (chosen, span) = (&weighed.candidate, weighed.span.as_ref());
    let stands_alone = span.is_some_and(|span| span.margin > 0.0);
    let (source, passage) = (Source::of(&chosen.hit), &chosen.hit.passage);
    let whole =
        if chosen.is_procedure() { chosen.procedure.clone() } else { list_of(&chosen.hit, index)? };
    let introduces = passage.kind == Kind::Prose && passage.position == passage.list.start;
    let is_command = whole.iter().skip(1).all(|item| item.kind == Kind::Code);
    if !whole.is_empty() && (chosen.is_procedure() || is_command || introduces && !stands_alone) {
        let on_page =
            |part: &[Passage]| Source { page: part[0].page, quote: joined(part), ..source.clone() };
        return Ok((
            joined(&whole),
            whole.chunk_by(|a, b| a.page == b.page).map(on_page).collect(),
        ));
    }
    if passage.kind == Kind::Row {
        return Ok((passage.spoken(), sources(&chosen.hit)));
    }
    let both = format!("{} {}", passage.before, passage.text);
    let points_back = passage.follows
        && listed(
            DOCUMENT_WORDS.back_references,
            passage.text.split(' ').next().unwrap_or_default(),
        );
    let quote = if points_back && length(&both) <= MAX_WORDS { both } else { passage.text.clone() };
    Ok((shorten(&quote, span.map_or("", |span| &span.words)), vec![Source { quote, ..source }]))
}

/// Numbers with points and words with hyphens count for more than one.
fn length(text: &str) -> usize {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count()
}

/// The sentence, or the stretch of a long one that has the answer in its middle.
fn shorten(sentence: &str, answer: &str) -> String {
    let middle = sentence.find(answer).unwrap_or(0) + answer.len() / 2;
    let mut stretch = 0..sentence.len();
    while length(&sentence[stretch.clone()]) > MAX_WORDS
        && let (Some(first), Some(last)) =
            (sentence[stretch.clone()].find(' '), sentence[stretch.clone()].rfind(' '))
    {
        if middle.saturating_sub(stretch.start) > stretch.end.saturating_sub(middle) {
            stretch.start += first + 1;
        } else {
            stretch.end = stretch.start + last;
        }
    }
    sentence[stretch].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_sentence_is_cut_around_its_answer() {
        for (before, after) in [(0, 90), (45, 45), (90, 0)] {
            let sentence = format!("{}two years{}", "très ".repeat(before), " so".repeat(after));
            let short = shorten(&sentence, "two years");
            assert!(short.contains("two years") && sentence.contains(&short));
            assert_eq!(length(&short), MAX_WORDS);
        }
    }
}
