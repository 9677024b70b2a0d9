//! Blocks cut into sentences, the unit that is retrieved and quoted.

use super::readers::Block;
use crate::text;
use unicode_segmentation::UnicodeSegmentation;

/// A longer sentence is cut, so that the model's prompt has a known size.
const MAX_BYTES: usize = 700;
const ABBREVIATIONS: &str = "approx ca dr fig gen jr lt max min mr mrs ms mt no prof rev st vol vs";

#[derive(Clone, Debug, Default)]
pub struct Passage {
    pub id: i64,
    pub doc: String,
    /// From the outermost to the nearest, one a line.
    pub headings: String,
    /// The sentence before this one in its block, which pronouns may refer to.
    pub before: String,
    pub text: String,
}

impl Passage {
    /// What the passage is about without saying so: its file's name and its headings.
    pub fn subject(&self) -> String {
        let name = self.doc.rsplit_once('.').map_or(self.doc.as_str(), |(name, _)| name);
        format!("{name}\n{}", self.headings)
    }

    pub fn embedded_text(&self) -> String {
        format!("{}: {}", self.headings.replace('\n', ", "), self.text)
    }
}

pub fn split(blocks: &[Block]) -> Vec<Passage> {
    let mut passages = Vec::new();
    for block in blocks {
        let mut before = String::new();
        for text in sentences(&block.text).into_iter().flat_map(pieces) {
            passages.push(Passage {
                headings: block.headings.join("\n"),
                before: std::mem::replace(&mut before, text.into()),
                text: text.into(),
                ..Passage::default()
            });
        }
    }
    passages
}

fn sentences(text: &str) -> Vec<&str> {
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
    let numbers_an_item = word.len() == sentence.len() && word.parse::<u8>().is_ok();
    initial || numbers_an_item || text::listed(ABBREVIATIONS, &word.to_lowercase())
}

fn pieces(mut sentence: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while sentence.len() > MAX_BYTES {
        let head = &sentence[..sentence.floor_char_boundary(MAX_BYTES)];
        let late = |mark| head.rfind(mark).filter(|at| *at > MAX_BYTES / 2).map(|at| at + 1);
        let cut = ["; ", ", ", " "].into_iter().find_map(late).unwrap_or(head.len());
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
