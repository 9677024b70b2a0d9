//! Blocks cut into sentences and rows, the units that are retrieved and quoted.

use super::lists;
use super::readers::{Block, Kind};
use crate::language::{DOCUMENT_WORDS, text};
use std::{ops::Range, sync::Arc};
use unicode_segmentation::UnicodeSegmentation;

/// A longer sentence or row is cut, so that the model's prompt has a known size.
const MAX_BYTES: usize = 700;
/// What is repeated with each part of a long row, of its first cell and of a column's name.
const MAX_LABEL_BYTES: usize = 80;

#[derive(Clone, Debug, Default)]
pub struct Passage {
    /// Its number within the document.
    pub position: u32,
    pub page: Option<u32>,
    pub kind: Kind,
    /// Whether it continues the paragraph or item of the passage before.
    pub follows: bool,
    /// The positions of the list that it is in or introduces. Empty if there is none.
    pub list: Range<u32>,
    /// From the outermost to the nearest, one a line.
    pub headings: Arc<str>,
    /// What it needs to be understood: the sentence before it, the one that introduces its list,
    /// or a row's column names.
    pub before: String,
    pub text: String,
}

impl Passage {
    /// The text as it is read out: a row has the names of its columns.
    pub fn spoken(&self) -> String {
        if self.kind == Kind::Row { labelled(&self.before, &self.text) } else { self.text.clone() }
    }

    /// The nearest two headings, without their numbers, which would cost tokens and say nothing.
    pub fn section(&self) -> String {
        let headings: Vec<_> = self.headings.lines().map(without_number).collect();
        headings[headings.len().saturating_sub(2)..].join(", ")
    }

    /// It leaves out the file's name, so that a file that is moved keeps its vectors.
    pub fn embedded_text(&self) -> String {
        format!("{}: {}", self.section(), self.spoken())
    }
}

fn without_number(heading: &str) -> &str {
    let numbered = ["Chapter ", "Figure ", "Step ", "Table "]
        .iter()
        .find_map(|word| heading.strip_prefix(word));
    let (number, rest) =
        numbered.unwrap_or(heading).split_once(' ').unwrap_or((numbered.unwrap_or(heading), ""));
    let is_number =
        number.split_terminator('.').all(|part| part.len() < 3 && part.parse::<u8>().is_ok());
    if is_number && (numbered.is_some() || number.contains('.') || rest.is_empty()) {
        rest
    } else {
        heading
    }
}

pub fn labelled(columns: &str, cells: &str) -> String {
    if columns.is_empty() {
        // The words before the first number name it, as in "Size, Width: 110 cm".
        let cells: Vec<_> = cells.split('\t').filter(|cell| !cell.is_empty()).collect();
        let first_value = cells.iter().position(|cell| cell.starts_with(char::is_numeric));
        let (name, values) = cells.split_at(first_value.unwrap_or(0).max(1).min(cells.len()));
        return format!("{}: {}", name.join(", ").trim_end_matches(':'), values.join("; "));
    }
    let columns = columns.split('\t').chain(std::iter::repeat(""));
    let filled = columns.zip(cells.split('\t')).filter(|(_, cell)| !cell.is_empty());
    let label = |(column, cell): (&str, &str)| match column.trim_end_matches(':') {
        "" => cell.to_owned(),
        column => format!("{column}: {cell}"),
    };
    filled.map(label).collect::<Vec<_>>().join("; ")
}

pub fn split(blocks: &[Block]) -> Vec<Passage> {
    let (mut passages, mut starts) = (Vec::<Passage>::new(), Vec::new());
    for block in blocks {
        starts.push(passages.len());
        let parts = match block.kind {
            Kind::Row => row_parts(&block.columns, &block.text),
            Kind::Code => with_previous(pieces(&block.text)),
            _ => with_previous(sentences(&block.text).into_iter().flat_map(pieces).collect()),
        };
        for (part, (before, text)) in parts.into_iter().enumerate() {
            let (position, follows, list) = (passages.len() as u32, part > 0, 0..0);
            let (page, kind, headings) = (block.page, block.kind, block.headings.clone());
            passages.push(Passage { position, page, kind, follows, list, headings, before, text });
        }
    }
    starts.push(passages.len());

    // A short line before a paragraph is its label, as in a glossary.
    for (pair, start) in blocks.windows(2).zip(&starts[1..]) {
        let is_label =
            pair[0].text.len() <= MAX_LABEL_BYTES / 2 && !pair[0].text.ends_with(['.', '!']);
        let is_prose = |block: &Block| matches!(block.kind, Kind::Prose | Kind::Bullet);
        if is_label
            && pair[1].text.ends_with('.')
            && pair.iter().all(is_prose)
            && pair[0].headings == pair[1].headings
        {
            passages[*start].before.clone_from(&pair[0].text);
        }
    }
    for list in lists::find(blocks) {
        let (first, end) = (starts[list.items.start], starts[list.items.end]);
        let start = first - usize::from(list.introduced);
        let lead = if list.introduced { passages[start].text.clone() } else { String::new() };
        for passage in &mut passages[start..end] {
            passage.list = start as u32..end as u32;
            if passage.before.is_empty() && !matches!(passage.kind, Kind::Row | Kind::Prose) {
                passage.before.clone_from(&lead);
            }
        }
    }
    // The rows of a fault with several causes are a list too.
    let have_one_subject = |a: &Passage, b: &Passage| {
        let is_row = |it: &Passage| it.kind == Kind::Row;
        is_row(a)
            && is_row(b)
            && a.headings == b.headings
            && a.text.split('\t').next() == b.text.split('\t').next()
    };
    for rows in passages.chunk_by_mut(have_one_subject).filter(|rows| rows.len() > 1) {
        let list = rows[0].position..rows[0].position + rows.len() as u32;
        rows.iter_mut().for_each(|row| row.list = list.clone());
    }
    passages
}

fn with_previous(texts: Vec<&str>) -> Vec<(String, String)> {
    let previous = [""].into_iter().chain(texts.clone());
    previous.zip(texts).map(|(before, text)| (before.into(), text.into())).collect()
}

/// A row's columns and cells. Each part of a long row starts with the row's first cell.
fn row_parts(columns: &str, cells: &str) -> Vec<(String, String)> {
    if columns.len() + cells.len() <= MAX_BYTES {
        return vec![(columns.into(), cells.into())];
    }
    let label = |text: &str| text[..text.floor_char_boundary(MAX_LABEL_BYTES)].to_owned();
    let named: Vec<_> =
        columns.split('\t').chain(std::iter::repeat("")).zip(cells.split('\t')).collect();
    let subject = (label(named[0].0), label(named[0].1));
    let mut parts = vec![subject.clone()];
    for (column, cell) in named.iter().skip(usize::from(subject.1 == named[0].1)) {
        for piece in pieces(cell).into_iter().filter(|piece| !piece.is_empty()) {
            let last = &parts[parts.len() - 1];
            if *last != subject && last.0.len() + last.1.len() + piece.len() > MAX_BYTES {
                parts.push(subject.clone());
            }
            let last = parts.last_mut().expect("there is a part");
            last.0.extend(["\t", &label(column)]);
            last.1.extend(["\t", piece]);
        }
    }
    parts
}

pub fn sentences(text: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, part) in text.split_sentence_bound_indices() {
        let end = at + part.len();
        if end == text.len() || !ends_in_abbreviation(part) {
            sentences.push(text[start..end].trim());
            start = end;
        }
    }
    sentences
}

/// Unicode's rules end a sentence at every full stop before a capital, as in "J. Smith".
fn ends_in_abbreviation(sentence: &str) -> bool {
    let Some(sentence) = sentence.trim_end().strip_suffix('.') else { return false };
    let word = sentence.rsplit([' ', '.', '(']).next().unwrap_or_default();
    let initial = word.len() == 1 && word.chars().all(char::is_alphabetic);
    // "3.", "2.4.1." or "Table 7."
    let numbers_an_item = word.parse::<u8>().is_ok()
        && sentence.matches(' ').count() < 2
        && without_number(sentence).is_empty();
    initial || numbers_an_item || text::listed(DOCUMENT_WORDS.abbreviations, &word.to_lowercase())
}

fn pieces(mut sentence: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while sentence.len() > MAX_BYTES {
        let head = &sentence[..sentence.floor_char_boundary(MAX_BYTES)];
        let late = |mark| head.rfind(mark).filter(|at| *at > MAX_BYTES / 2).map(|at| at + 1);
        let cut = ["\n", ". ", "; ", ", ", " "].into_iter().find_map(late).unwrap_or(head.len());
        pieces.push(sentence[..cut].trim_end());
        sentence = sentence[cut..].trim_start();
    }
    pieces.push(sentence);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abbreviations_do_not_end_a_sentence() {
        let text = "1. Ask Dr. A. Lind, e.g. Monday. See Fig. 2 for 1.5 bar. Done";
        assert_eq!(
            sentences(text),
            ["1. Ask Dr. A. Lind, e.g. Monday.", "See Fig. 2 for 1.5 bar.", "Done"]
        );
        assert_eq!(
            sentences("Table 2.1. Set it to 4. Wait."),
            ["Table 2.1. Set it to 4.", "Wait."]
        );
    }

    #[test]
    fn each_part_of_a_long_row_names_its_subject_and_columns() {
        let parts = row_parts("Code\tCause\tFix", &format!("U3\t{}\tReset", "dust ".repeat(200)));
        let parts: Vec<_> = parts.iter().map(|part| labelled(&part.0, &part.1)).collect();
        assert!(parts.len() == 2 && parts.iter().all(|part| part.starts_with("Code: U3; Cause: ")));
        assert_eq!(parts.concat().matches("dust").count(), 200);
        assert!(parts[1].ends_with("; Fix: Reset"));
    }

    #[test]
    fn a_long_sentence_is_cut_and_nothing_is_lost() {
        for sentence in ["größer, ".repeat(300), "é".repeat(1001)] {
            let pieces = pieces(sentence.trim());
            assert!(pieces.iter().all(|piece| piece.len() <= MAX_BYTES));
            assert_eq!(pieces.concat().replace(' ', ""), sentence.replace(' ', ""));
        }
    }
}
