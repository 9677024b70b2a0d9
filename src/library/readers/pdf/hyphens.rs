//! Tells a hyphen at the end of a line from a word that was split, by the document's other words.

use super::Frame;
use crate::language::{CUES, DOCUMENT_WORDS, text::listed};
use std::collections::HashSet;

/// In lower case.
pub(super) struct Words(HashSet<String>);

impl Words {
    pub fn of<'a>(lines: impl Iterator<Item = &'a Frame>) -> Self {
        Self(lines.flat_map(whole_words).collect())
    }

    /// Joins lines, and mends the words that were split between them.
    pub fn join(&self, lines: &str) -> String {
        let mut text = String::new();
        for line in lines.lines().map(str::trim) {
            match text.strip_suffix(['-', '‐']).filter(|text| text.ends_with(char::is_alphanumeric))
            {
                Some(start) if self.was_split(start, line) => drop(text.pop()),
                None if !text.is_empty() && !is_cut_at_its_sign(&text, line) => text.push(' '),
                _ => {}
            }
            text += line;
        }
        text
    }

    fn was_split(&self, before: &str, after: &str) -> bool {
        let not_letter = |c: char| !c.is_alphabetic();
        let start = before.rsplit(not_letter).next().unwrap_or_default().to_lowercase();
        let end = after.split(not_letter).next().unwrap_or_default();
        let has = |word: &str| self.0.contains(word);
        let is_compound = has(&format!("{start}-{end}"))
            || [&*start, end].iter().all(|part| part.len() > 3 && has(part));
        let is_word = !start.is_empty() && end.starts_with(char::is_lowercase);
        // Nobody hyphenates an address, a code or a password, so a hyphen there belongs to it.
        let whole = format!(
            "{}{}",
            before.rsplit(' ').next().unwrap_or_default(),
            after.split(' ').next().unwrap_or_default()
        );
        let sentence = before.rsplit(". ").next().unwrap_or_default().to_lowercase();
        let mut earlier = sentence.rsplit(' ').skip(1);
        let is_value =
            earlier.next().is_some_and(|word| word.ends_with(':') || listed(CUES.copulas, word));
        let is_secret =
            is_value && sentence.split([' ', ':']).any(|word| listed(DOCUMENT_WORDS.secrets, word));
        let is_verbatim =
            is_secret || whole.contains(|c: char| c.is_numeric() || "@/_".contains(c));
        is_word && (has(&format!("{start}{end}")) || !is_compound && !is_verbatim)
    }
}

/// Whether a line ends in the minus of the number that opens the next. After a number, it makes a range.
fn is_cut_at_its_sign(before: &str, after: &str) -> bool {
    let lead = before.strip_suffix(" -").or(before.strip_suffix(" −"));
    let is_small_word =
        |it: &str| it.rsplit(' ').next().is_some_and(crate::language::text::is_function_word);
    after.starts_with(char::is_numeric) && lead.is_some_and(is_small_word)
}

/// A line's words, but for the first and last, which may be halves.
fn whole_words(line: &Frame) -> Vec<String> {
    let words = line.text.split(' ').skip(line.text.starts_with(char::is_lowercase).into());
    let whole = words.filter(|word| !word.ends_with('-'));
    whole.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase()).collect()
}
