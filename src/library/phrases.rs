//! A question's words with their places, and the groups of phrases that are looked for in them.

use crate::language::{DOCUMENT_WORDS, text};
use std::{ops::Range, sync::LazyLock};

pub static PRODUCTS: LazyLock<Groups> = LazyLock::new(|| Groups::new(DOCUMENT_WORDS.products));

pub struct Word<'a> {
    /// As it was written.
    pub text: &'a str,
    pub span: Range<usize>,
    pub folded: String,
    pub stem: String,
}

impl Word<'_> {
    pub fn is(&self, list: &str) -> bool {
        text::listed(list, &self.folded)
    }

    pub fn has_meaning(&self) -> bool {
        !text::is_function_word(&self.folded)
    }
}

pub fn words(all: &str) -> Vec<Word<'_>> {
    let word = |text| {
        let start = str::as_ptr(text) as usize - all.as_ptr() as usize;
        let folded = text::fold(text);
        Word { text, span: start..start + text.len(), stem: text::stem(&folded), folded }
    };
    all.split(|c: char| !c.is_alphanumeric()).filter(|text| !text.is_empty()).map(word).collect()
}

/// A text with some of its stretches replaced. Those ascend and don't overlap.
pub fn replaced(
    text: &str,
    changes: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> String {
    let (mut result, mut end) = (String::new(), 0);
    for (span, new) in changes {
        result.extend([&text[end..span.start], new.as_ref()]);
        end = span.end;
    }
    Vec::from_iter((result + &text[end..]).split_whitespace()).join(" ")
}

pub struct Groups(Vec<Vec<Phrase>>);

pub struct Phrase {
    pub text: &'static str,
    stems: Vec<String>,
}

/// Where a group's phrase stands among some words.
pub struct Found {
    pub group: usize,
    pub words: Range<usize>,
}

impl Groups {
    fn new(file: &'static str) -> Self {
        let phrase =
            |text| Phrase { text, stems: words(text).into_iter().map(|it| it.stem).collect() };
        let lines = file.lines().filter(|line| !line.starts_with('#'));
        Self(lines.map(|line| line.split(", ").map(phrase).collect()).collect())
    }

    pub fn phrases(&self, group: usize) -> &[Phrase] {
        &self.0[group]
    }

    /// The longest phrase at each place, from left to right.
    pub fn find(&self, words: &[Word]) -> Vec<Found> {
        let (mut found, mut at) = (Vec::new(), 0);
        while at < words.len() {
            let starts = |phrase: &&Phrase| {
                phrase
                    .stems
                    .iter()
                    .eq(words[at..].iter().take(phrase.stems.len()).map(|it| &it.stem))
            };
            let groups = self.0.iter().enumerate();
            let lengths = groups.filter_map(|(group, all)| {
                Some((all.iter().filter(starts).map(|it| it.stems.len()).max()?, group))
            });
            let longest = lengths.rev().max_by_key(|it| it.0);
            found.extend(longest.map(|(length, group)| Found { group, words: at..at + length }));
            at += longest.map_or(1, |it| it.0);
        }
        found
    }
}
