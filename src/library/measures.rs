//! The kind of quantity that a question asks for, and whether a passage states one.

use super::phrases::Word;
use crate::language::text::listed;
use crate::language::{DOCUMENT_WORDS, LANGUAGE, Measure};
use std::ops::Range;

/// Stands for the units of a measure that is a part's number.
const PART_NUMBER: &str = "#";

/// Unlike a quantity, it is long, or has letters before its digits.
fn is_part_number(word: &str) -> bool {
    let digits = word.matches(char::is_numeric).count();
    digits >= 5 || digits >= 2 && word.trim_start_matches('(').starts_with(char::is_uppercase)
}

/// The measure whose phrase comes first, and that phrase's words.
pub fn asked(words: &[Word]) -> Option<(&'static Measure, Range<usize>)> {
    (0..words.len()).find_map(|at| {
        DOCUMENT_WORDS.measures.iter().find_map(|measure| {
            let length = measure.asked_by.split(',').find_map(|phrase| {
                let length = phrase.split(' ').count();
                phrase
                    .split(' ')
                    .eq(words[at..].iter().take(length).map(|it| &it.folded))
                    .then_some(length)
            })?;
            Some((measure, at..at + length))
        })
    })
}

/// Whether a text has a number and one of the measure's units. A table may set them apart.
pub fn is_stated(measure: &Measure, text: &str) -> bool {
    if measure.units == PART_NUMBER {
        return text.split(' ').any(is_part_number);
    }
    let text = LANGUAGE.with_digits(&deunicode::deunicode(text));
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let runs = text.as_bytes().chunk_by(|a, b| class(a) == class(b));
    let runs: Vec<_> =
        runs.filter(|run| run[0].is_ascii_alphanumeric()).flat_map(str::from_utf8).collect();
    let is_number = |at: usize| runs.get(at).is_some_and(|run| run.starts_with(char::is_numeric));
    let has_number = (0..runs.len()).any(is_number);
    let is_unit = |(at, run): (usize, &&str)| {
        let is_by_number = is_number(at.wrapping_sub(1)) || run.len() == 1 && is_number(at + 1);
        (listed(measure.units, run) || listed(measure.units, &run.to_lowercase()))
            && (is_by_number || run.len() > 1 && has_number || run.len() > 3)
    };
    if measure.units.is_empty() { has_number } else { runs.iter().enumerate().any(is_unit) }
}

#[cfg(test)]
mod tests {
    use super::super::phrases::words;
    use super::*;

    #[test]
    fn only_a_quantity_of_the_asked_kind_counts() {
        for (question, stated, other) in [
            ("how heavy is the lid", "Mass (kg): 4.5", "Lift the heavy lid with 2 hands."),
            ("so how many amps", "Rated current (A): 9", "Takes a 9 V cell."),
            ("how long is the cure", "Wait for two hours.", "It is cured at 40 °C."),
            ("what is its part number", "Lid: LX-204", "The lid is 255 mm wide."),
            ("how hot does it run", "Up to 40°C", "It runs hot for 40 min."),
        ] {
            let (measure, _) = asked(&words(question)).unwrap();
            assert!(is_stated(measure, stated) && !is_stated(measure, other), "{question}");
        }
        assert!(asked(&words("how do I lift it")).is_none());
    }
}
