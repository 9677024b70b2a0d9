//! Where statements of different ages answer a question: which of them holds.
//!
//! Two statements are rivals only if they are close in meaning, and the reader takes both for
//! answers.

use super::ranking::Candidate;
use crate::language::Period;
use crate::library::{dating::Age, querier::Purpose, terms};

/// Of two statements without numbers, the shorter has this share of its own words in the other if they agree.
const AGREEING: f32 = 0.6;

/// The time that a question asks about.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub purpose: Purpose,
    pub period: Option<Period>,
}

/// The one that is wanted. Among those that nothing tells apart, that is the first.
pub fn choose(ages: &[Age], Wanted { purpose, period }: Wanted) -> usize {
    let latest = |among: &dyn Fn(usize) -> bool| {
        let all = || (0..ages.len()).filter(|at| among(*at));
        all().find(|at| !all().any(|other| ages[other].supersedes(&ages[*at])))
    };
    let present = latest(&|_| true).unwrap_or(0);
    let dated = |test: &dyn Fn(Period) -> bool| {
        let all = (0..ages.len()).filter(|at| ages[*at].date.is_some_and(test));
        all.rev().max_by_key(|at| ages[*at].date.map(|it| it.first))
    };
    let found = match (period, purpose) {
        // What was said then, or else what still stood from before.
        (Some(then), _) if ages[present].date.is_none_or(|it| it.is_after(&then)) => {
            dated(&|it| !it.is_after(&then))
        }
        (_, Purpose::Earlier) => {
            dated(&|it| ages[present].date.is_some_and(|now| now.is_after(&it)))
                .or(latest(&|at| ages[present].supersedes(&ages[at])))
        }
        (_, Purpose::First) => {
            (0..ages.len()).find(|at| !ages.iter().any(|other| ages[*at].supersedes(other)))
        }
        _ => None,
    };
    found.unwrap_or(present)
}

/// Whether two answers to a question say different things.
pub fn differ(question: &str, a: &Candidate, b: &Candidate) -> bool {
    let asked = terms::of_text(question);
    let [a, b] = [a, b].map(|it| {
        Vec::from_iter(terms::of_text(&it.lead().text).into_iter().filter(|it| !asked.contains(it)))
    });
    let numbers = |all: &[String]| {
        Vec::from_iter(all.iter().filter(|it| it.starts_with(char::is_numeric)).cloned())
    };
    let (a, b, least) = match [numbers(&a), numbers(&b)] {
        [a, b] if !a.is_empty() && !b.is_empty() => (a, b, 1.0),
        _ => (a, b, AGREEING),
    };
    (a.iter().filter(|it| b.contains(it)).count() as f32) < least * a.len().min(b.len()) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use jiff::civil::date;

    #[test]
    fn the_present_wins_unless_another_time_is_asked_for() {
        let day = |year| Some(Period::day(date(year, 6, 1)));
        let ages = [2023, 2026, 2025].map(|year| Age {
            date: day(year),
            is_obsolete: year == 2023,
            is_news: false,
        });
        let chosen = |purpose, period| choose(&ages, Wanted { purpose, period });
        assert_eq!(
            [Purpose::Ask, Purpose::Earlier, Purpose::First].map(|it| chosen(it, None)),
            [1, 2, 0]
        );
        assert_eq!([2024, 2025, 2027].map(|it| chosen(Purpose::Ask, day(it))), [0, 2, 1]);
    }
}
