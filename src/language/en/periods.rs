//! Stretches of days, as a question names them: "last year", "in March", "the past 30 days".

use super::dates;
use crate::language::{Period, text::listed};
use jiff::{Span, ToSpan, civil::Date};

/// A number of four digits within these is a year.
const YEARS: std::ops::Range<i16> = 1950..2100;
/// A month or a day without its year is looked for so many years back.
const YEARS_BACK: i16 = 6;

/// What the words at the start may mean, the likeliest first, and how many they are.
pub fn period_at(words: &[&str], today: Option<Date>) -> Option<(Vec<Period>, usize)> {
    range(words, today).or_else(|| single(words, today))
}

fn single(words: &[&str], today: Option<Date>) -> Option<(Vec<Period>, usize)> {
    let relative = || relative(words, today?).map(|(period, length)| (vec![period], length));
    relative().or_else(|| day(words, today)).or_else(|| months(words, today))
}

/// "Between March and May 2026" and "from 2024 to 2026".
fn range(words: &[&str], today: Option<Date>) -> Option<(Vec<Period>, usize)> {
    let rest = words.split_first().filter(|it| listed("between from", it.0))?.1;
    let (mut starts, length) = single(rest, today)?;
    rest.get(length).filter(|it| listed("and to until till through", it))?;
    let (ends, more) = single(&rest[length + 1..], today)?;
    starts.sort_by_key(|it| std::cmp::Reverse(it.first));
    let joined = |end: &Period| {
        let start = starts.iter().find(|it| it.first <= end.first)?;
        Some(Period { first: start.first, last: end.last })
    };
    Some((ends.iter().filter_map(joined).collect(), length + more + 2))
}

fn relative(words: &[&str], today: Date) -> Option<(Period, usize)> {
    let unit = |word: &str| match word.trim_end_matches('s') {
        "day" => Some(1.days()),
        "week" => Some(7.days()),
        "fortnight" => Some(14.days()),
        "month" => Some(1.months()),
        "year" => Some(1.years()),
        _ => None,
    };
    let rolling = |lead: &str, length: Span| match lead {
        "next" | "coming" => Some(Period { first: today, last: today.checked_add(length).ok()? }),
        _ => Some(Period { first: today.checked_sub(length).ok()?, last: today }),
    };
    match *words {
        [lead @ ("last" | "past" | "next" | "coming"), count, name, ..]
            if count.parse::<u16>().is_ok() =>
        {
            let length = unit(name)?.checked_mul(count.parse().ok()?).ok()?;
            Some((rolling(lead, length)?, 3))
        }
        [lead @ ("past" | "coming"), name, ..] => Some((rolling(lead, unit(name)?)?, 2)),
        ["the", lead @ ("last" | "next"), name, ..] => Some((rolling(lead, unit(name)?)?, 3)),
        [lead @ ("this" | "last" | "next"), name, ..] => {
            let start = match name.trim_end_matches('s') {
                "week" => today.checked_sub(today.weekday().to_monday_zero_offset().days()).ok()?,
                "month" => today.first_of_month(),
                "year" => today.first_of_year(),
                _ => return None,
            };
            let steps = i64::from(lead == "next") - i64::from(lead == "last");
            let first = start.checked_add(unit(name)?.checked_mul(steps).ok()?).ok()?;
            Some((lasting(first, unit(name)?)?, 2))
        }
        _ => None,
    }
}

fn lasting(first: Date, length: Span) -> Option<Period> {
    Some(Period { first, last: first.checked_add(length).ok()?.yesterday().ok()? })
}

/// The same days in each year that may be meant: the latest that has begun, the next, and then earlier ones.
fn in_any_year(today: Date, of_year: impl Fn(i16) -> Option<Period>) -> Vec<Period> {
    let has_begun = of_year(today.year()).is_some_and(|it| it.first <= today);
    let latest = today.year() - i16::from(!has_begun);
    [latest, latest + 1]
        .into_iter()
        .chain((latest - YEARS_BACK..latest).rev())
        .filter_map(of_year)
        .collect()
}

fn day(words: &[&str], today: Option<Date>) -> Option<(Vec<Period>, usize)> {
    let (date, length) = dates::date_at(words, today)?;
    let (date, has_year) = (date?, dates::date_at(words, None)?.0.is_some());
    let names_a_month = words[..length].iter().any(|it| dates::month(it).is_some());
    let in_year = |year| Date::new(year, date.month(), date.day()).ok().map(Period::day);
    Some((
        if has_year || !names_a_month {
            vec![Period::day(date)]
        } else {
            in_any_year(today?, in_year)
        },
        length,
    ))
}

/// A month, a quarter or a year.
fn months(words: &[&str], today: Option<Date>) -> Option<(Vec<Period>, usize)> {
    let year = |word: &str| word.parse().ok().filter(|it| YEARS.contains(it));
    let (month, count, length) = match *words {
        ["q", number @ ("1" | "2" | "3" | "4"), ..] => (3 * number.parse::<i8>().ok()? - 2, 3, 2),
        [first, ..] if year(first).is_some() => (1, 12, 0),
        _ => (dates::month(words.first()?)?, 1, 1),
    };
    let in_year = |year| lasting(Date::new(year, month, 1).ok()?, count.months());
    let rest = &words[length..];
    let of = usize::from(rest.first() == Some(&"of"));
    let named = rest.get(of).and_then(|it| year(it)).map(|year| (year, 1));
    let relative = || {
        let (period, length) =
            relative(&rest[of..], today?).filter(|_| rest.get(of + 1) == Some(&"year"))?;
        Some((period.first.year(), length))
    };
    match named.or_else(relative) {
        Some((year, more)) => Some((vec![in_year(year)?], length + of + more)),
        None => Some((in_any_year(today?, in_year), length)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_is_read_in_its_usual_forms() {
        for (text, first, last) in [
            ("last year", "2026-01-01", "2026-12-31"),
            ("this month", "2027-02-01", "2027-02-28"),
            ("last week", "2027-02-01", "2027-02-07"),
            ("past 30 days", "2027-01-11", "2027-02-10"),
            ("the next month", "2027-02-10", "2027-03-10"),
            ("March", "2026-03-01", "2026-03-31"),
            ("Jan last year", "2026-01-01", "2026-01-31"),
            ("Q2 of 2024", "2024-04-01", "2024-06-30"),
            ("2025", "2025-01-01", "2025-12-31"),
            ("14th of March", "2026-03-14", "2026-03-14"),
            ("between November and January", "2026-11-01", "2027-01-31"),
        ] {
            let words = crate::language::words(text);
            let words = Vec::from_iter(words.iter().map(AsRef::as_ref));
            let (all, length) =
                period_at(&words, Some(jiff::civil::date(2027, 2, 10))).expect(text);
            let found = (all[0].first.to_string(), all[0].last.to_string(), length);
            assert_eq!(found, (first.into(), last.into(), words.len()), "{text}");
        }
        assert_eq!(period_at(&["last", "year"], None), None);
    }
}
