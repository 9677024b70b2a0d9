//! Shows the reader where a question's numbers and codes stand in a text under another form.
//!
//! A small model matches digits well, but can't tell that 25 lies in "21-30", that "twice" is 2, or
//! that "F: 21" is F21. So the plain form is written behind such a place, in brackets.

use super::{phrases, terms};
use crate::language::{DOCUMENT_WORDS, LANGUAGE, text::listed};
use std::ops::Range;

struct Number {
    span: Range<usize>,
    value: f32,
    is_spelled: bool,
}

/// What a question has.
pub struct Asked {
    numbers: Vec<f32>,
    codes: Vec<String>,
}

impl Asked {
    pub fn in_question(question: &str) -> Self {
        // "One" is more often a pronoun.
        let counts = |it: &Number| !(it.is_spelled && it.value == 1.0);
        let numbers = numbers(question).into_iter().filter(counts).map(|it| it.value).collect();
        Self { numbers, codes: terms::of_question(question).codes }
    }

    pub fn marked(&self, text: &str) -> String {
        self.with_numbers(&self.with_codes(text))
    }

    fn with_codes(&self, text: &str) -> String {
        let words = if self.codes.is_empty() { Vec::new() } else { phrases::words(text) };
        let mark = |pair: &[phrases::Word]| {
            let (code, end) = (format!("{}{}", pair[0].folded, pair[1].folded), pair[1].span.end);
            self.codes.contains(&code).then(|| (end..end, format!(" ({code})")))
        };
        phrases::replaced(text, words.windows(2).filter_map(mark))
    }

    fn with_numbers(&self, text: &str) -> String {
        let all = if self.numbers.is_empty() { Vec::new() } else { numbers(text) };
        let mark = |(at, number): (usize, &Number)| {
            let low = at.checked_sub(1).map(|before| &all[before]);
            let low = low.filter(|low| joins_a_range(&text[low.span.end..number.span.start]));
            let lead = text[..number.span.start]
                .trim_end()
                .rsplit(' ')
                .next()
                .unwrap_or_default()
                .to_lowercase();
            let is_here = |asked: &&f32| {
                number.is_spelled && **asked == number.value
                    || listed(DOCUMENT_WORDS.above, &lead) && **asked > number.value
                    || listed(DOCUMENT_WORDS.below, &lead) && **asked < number.value
                    || low.is_some_and(|low| low.value < **asked && **asked < number.value)
            };
            Some((
                number.span.end..number.span.end,
                format!(" ({})", self.numbers.iter().find(is_here)?),
            ))
        };
        phrases::replaced(text, all.iter().enumerate().filter_map(mark))
    }
}

/// Whether this stands between the two ends of a range. It may start with a unit.
fn joins_a_range(between: &str) -> bool {
    const LONGEST_UNIT: usize = 4;
    let between = between.trim();
    let (unit, word) = between.rsplit_once(' ').unwrap_or(("", between));
    unit.chars().count() <= LONGEST_UNIT && listed(DOCUMENT_WORDS.range_words, word)
}

fn numbers(text: &str) -> Vec<Number> {
    let mut all = Vec::<Number>::new();
    for word in phrases::words(text) {
        let digits = word.text.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.text.len());
        let span = word.span.start..word.span.start + digits;
        let is_fraction = |last: &mut Number| digits > 0 && &text[last.span.end..span.start] == ".";
        let span = all.pop_if(is_fraction).map_or(span.clone(), |whole| whole.span.start..span.end);
        let times = DOCUMENT_WORDS.times.split(' ').position(|it| it == word.folded);
        let spelled = || {
            times
                .map(|at| at as f32 + 1.0)
                .or_else(|| LANGUAGE.with_digits(&word.folded).parse().ok())
        };
        all.extend(match digits {
            0 => spelled().filter(|it| it.is_finite()).map(|value| Number {
                span: word.span,
                value,
                is_spelled: true,
            }),
            _ => text[span.clone()].parse().ok().map(|value| Number {
                span,
                value,
                is_spelled: false,
            }),
        });
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_marked_where_it_is_spelled_or_lies_in_a_range() {
        for (question, text, marked) in [
            ("it beeps twice", "Beeps two times, or 12", "Beeps two (2) times, or 12"),
            ("it beeps 2 times", "Once or twice", "Once or twice (2)"),
            ("for 25 kg", "11-20, 21 – 30 kg, 31-40", "11-20, 21 – 30 (25) kg, 31-40"),
            ("at 1.8bar", "1.5 bar to 2.5 bar", "1.5 bar to 2.5 (1.8) bar"),
            ("for 25 kg", "Use 20 of them to make 30", "Use 20 of them to make 30"),
            ("it shows q7", "Q: 7 or Q: 71", "Q: 7 (q7) or Q: 71"),
            ("for 45 kg", "Under 10, <50, over 30, > 60", "Under 10, <50 (45), over 30 (45), > 60"),
            ("which one", "One of 0-9", "One of 0-9"),
        ] {
            assert_eq!(Asked::in_question(question).marked(text), marked);
        }
    }
}
