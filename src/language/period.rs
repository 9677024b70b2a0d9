//! A stretch of days.

use super::{LANGUAGE, Word};
use jiff::civil::Date;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub first: Date,
    pub last: Date,
}

impl Period {
    pub fn day(date: Date) -> Self {
        Self { first: date, last: date }
    }

    pub fn is_after(&self, other: &Self) -> bool {
        self.first > other.last
    }

    /// Each that some words name, with its place among them. Without `today`, only those with a year.
    pub fn all_in(words: &[Word], today: Option<Date>) -> Vec<(Range<usize>, Vec<Self>)> {
        let (words, mut found, mut at) =
            (Vec::from_iter(words.iter().map(AsRef::as_ref)), Vec::new(), 0);
        while at < words.len() {
            let period = LANGUAGE.period_at(&words[at..], today).filter(|it| !it.0.is_empty());
            let end = at + period.as_ref().map_or(1, |it| it.1);
            found.extend(period.map(|(meanings, _)| (at..end, meanings)));
            at = end;
        }
        found
    }
}
