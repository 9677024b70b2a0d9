//! One word of a sentence, in the form in which words are compared.

use super::text::listed;
use std::ops::Range;

/// Stands for any punctuation that makes a pause.
pub(super) const PAUSE: &str = ",";

#[derive(Clone, Debug)]
pub struct Word {
    /// Lower case and without accents or apostrophes. A number is in digits.
    pub text: String,
    /// Where it stands in the original.
    pub span: Range<usize>,
}

impl AsRef<str> for Word {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl Word {
    pub fn is_pause(&self) -> bool {
        self.text == PAUSE
    }

    /// Whether it is one of these words, which are separated by spaces.
    pub fn is(&self, list: &str) -> bool {
        listed(list, &self.text)
    }
}

pub fn join(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// The stretch of text that holds all the words, which a self-correction may have reordered.
pub fn extent<'a>(words: impl Iterator<Item = &'a Word>) -> Range<usize> {
    words
        .map(|word| word.span.clone())
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        .unwrap_or_default()
}
