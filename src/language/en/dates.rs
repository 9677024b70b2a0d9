//! Dates as they are written or said. One that can be read in two ways is read in neither.

use super::times::{self, MONTHS};
use crate::home::Day;
use crate::language::text::listed;
use jiff::{ToSpan, civil::Date};

/// A year of two digits is in this century.
const CENTURY: i16 = 2000;
const ORDINAL_ENDINGS: &str = "st nd rd th";

/// How many words a date at their start takes up. It is None if it is ambiguous or impossible, or if it
/// goes by a `today` that is not known.
pub fn date_at(words: &[&str], today: Option<Date>) -> Option<(Option<Date>, usize)> {
    in_figures(words).or_else(|| with_month(words, today)).or_else(|| relative(words, today))
}

fn year(word: &str) -> Option<i16> {
    let year: i16 = word.parse().ok().filter(|it| *it >= 0)?;
    match word.len() {
        2 => Some(CENTURY + year),
        4 => Some(year),
        _ => None,
    }
}

pub fn month(word: &str) -> Option<i8> {
    let at = MONTHS.split(' ').position(|month| word.len() >= 3 && month.starts_with(word))?;
    Some(at as i8 + 1)
}

/// "2027-02-14", "14.2.2027" and "2/14/27".
fn in_figures(words: &[&str]) -> Option<(Option<Date>, usize)> {
    let joined = Vec::from_iter(words.first()?.split(['/', '.']));
    let (parts, length) = if joined.len() == 3 { (&joined[..], 1) } else { (words.get(..3)?, 3) };
    let small = |word: &str| word.parse::<i8>().ok();
    if parts[0].len() == 4 {
        return Some((Date::new(year(parts[0])?, small(parts[1])?, small(parts[2])?).ok(), length));
    }
    let (year, a, b) = (year(parts[2])?, small(parts[0])?, small(parts[1])?);
    // Nobody puts the month first with stops between.
    let month_first = Date::new(year, a, b).ok().filter(|_| !words[0].contains('.'));
    let day_first = Date::new(year, b, a).ok();
    Some((day_first.xor(month_first).or(day_first.filter(|_| a == b)), length))
}

/// "14th of February 2027", "Feb 14, 2027" and "14-Feb-27". Without a year, it is the nearest such day.
fn with_month(words: &[&str], today: Option<Date>) -> Option<(Option<Date>, usize)> {
    let is_idle = |word: &str| listed(ORDINAL_ENDINGS, word) || listed("of the ,", word);
    let mut own = words.iter().zip(1..).filter(|(word, at)| *at == 1 || !is_idle(word));
    let ((first, _), (second, end)) = (own.next()?, own.next()?);
    let day_first = times::day_number(first).zip(month(second));
    let (day, month) = day_first.or(times::day_number(second).zip(month(first)))?;
    let end = end + usize::from(words.get(end).is_some_and(|it| listed(ORDINAL_ENDINGS, it)));
    // In "14 Feb, 10 am", the number is no year.
    let is_year = |(word, at): &(&&str, usize)| {
        word.len() == 4 || day_first.is_some() && *at == 3 && words.len() == 3
    };
    if let Some((year, end)) =
        own.next().filter(is_year).and_then(|(word, at)| Some((year(word)?, at)))
    {
        return Some((Date::new(year, month, day).ok(), end));
    }
    let nearest = |today: Date| {
        let each = (-1..=1).filter_map(|years| Date::new(today.year() + years, month, day).ok());
        // People plan further ahead than they look back.
        each.min_by_key(|it| (*it - today).get_days().max(-3 * (*it - today).get_days()))
    };
    Some((today.and_then(nearest), end))
}

/// "Tomorrow", "yesterday" and "on Friday". "Next Friday" and "last Friday" mean different days to different people.
fn relative(words: &[&str], today: Option<Date>) -> Option<(Option<Date>, usize)> {
    let after = |days: i64| today?.checked_add(days.days()).ok();
    match words {
        ["yesterday", ..] => return Some((after(-1), 1)),
        ["next" | "last", day, ..] if times::when_at(&[day]).is_some() => return Some((None, 2)),
        _ => {}
    }
    let (when, rest) = times::day(words)?;
    let date = match when.day {
        Day::After(days) => after(days.into()),
        Day::First(days) if days.0.count_ones() == 1 => {
            (0..7).filter_map(after).find(|it| days.has(*it))
        }
        _ => return None,
    };
    // In "Friday 14 May", the date says more.
    let length = words.len() - rest.len();
    let pause = usize::from(rest.first() == Some(&","));
    let rest = &rest[pause..];
    let exact = in_figures(rest).or_else(|| with_month(rest, today));
    Some(exact.map_or((date, length), |(date, more)| (date, length + pause + more)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::words;

    #[test]
    fn dates_are_read_in_their_usual_forms_and_never_guessed() {
        let today = Some(jiff::civil::date(2027, 1, 14));
        for (text, wanted) in [
            ("2027-02-14", "2027-02-14"),
            ("14/02/2027", "2027-02-14"),
            ("2/14/27", "2027-02-14"),
            ("3.4.2027", "2027-04-03"),
            ("Feb. 14th, 2027", "2027-02-14"),
            ("2nd of Sept 2026", "2026-09-02"),
            ("14-Feb-27", "2027-02-14"),
            ("Friday, 14 May", "2027-05-14"),
            ("30 December", "2026-12-30"),
            ("on Saturday", "2027-01-16"),
            ("3/4/2027", ""),
            ("30 February 2027", ""),
            ("next Friday", ""),
        ] {
            let words = words(text);
            let (date, length) =
                date_at(&Vec::from_iter(words.iter().map(AsRef::as_ref)), today).expect(text);
            assert_eq!(
                (&*date.map(|it| it.to_string()).unwrap_or_default(), length),
                (wanted, words.len()),
                "{text}"
            );
        }
        assert_eq!(date_at(&["tomorrow"], None), Some((None, 1)));
    }
}
