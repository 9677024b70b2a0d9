//! Days and times of day, as they are said and as they are told.

use super::quantities::time;
use super::wording::list;
use crate::home::{Appointment, Day, DayPart, Weekdays, When};
use crate::language::Quantity;
use crate::language::text::listed;

const DAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub const MONTHS: &str =
    "january february march april may june july august september october november december";
/// A time with one of these has its half of the day.
const EXACT: &str = "am pm morning afternoon evening night tonight noon midday midnight";

/// What some words say of a time, and the words after them.
type Read<'a, T> = Option<(T, &'a [&'a str])>;

/// The time that `words` start with, and how many of them it takes up.
pub fn when_at(words: &[&str]) -> Option<(When, usize)> {
    let (mut when, mut rest) = (When::default(), words);
    loop {
        let next = rest.strip_prefix(&[","]).filter(|_| rest.len() < words.len()).unwrap_or(rest);
        let has_day = when.day != Day::Any;
        let piece = clock(next, has_day).or_else(|| day(next)).or_else(|| part(next));
        let Some((joined, after)) = piece.and_then(|(it, after)| Some((when.joined(it)?, after)))
        else {
            return (rest.len() < words.len()).then(|| (when, words.len() - rest.len()));
        };
        (when, rest) = (joined, after);
    }
}

fn skip<'a>(words: &'a [&'a str], list: &str) -> &'a [&'a str] {
    &words[words.iter().take_while(|word| listed(list, word)).count()..]
}

/// A bare number is an hour only after "at", or after a day.
fn clock<'a>(words: &'a [&'a str], follows_a_day: bool) -> Read<'a, When> {
    let start = skip(words, "at for around about");
    let may_be_bare = follows_a_day || words.first().is_some_and(|word| listed("at around", word));
    let (minute, rest) = match time(words).or_else(|| time(start)) {
        Some((Quantity::Time(minute), rest)) => (minute, rest),
        _ => bare_time(start).filter(|_| may_be_bare)?,
    };
    let said = &words[..words.len() - rest.len()];
    let has_leading_zero = start[0].starts_with('0');
    let is_exact = has_leading_zero || said.iter().any(|word| listed(EXACT, word));
    let part = said.iter().any(|word| listed("night tonight", word)).then_some(DayPart::Night);
    Some((When { minute: Some(minute), is_exact, part, ..When::default() }, skip(rest, "sharp")))
}

/// "7", "7 30", "7.30", "7 oh 5" and "half 7". Past 12, a lone number is more likely a value.
fn bare_time<'a>(words: &'a [&'a str]) -> Read<'a, u32> {
    let within = |word: &str, limit: u32| word.parse().ok().filter(|number| *number <= limit);
    let (hour, minute, rest) = match words {
        ["half", hour, rest @ ..] => (within(hour, 12)?, 30, rest),
        [hour, "oh" | "o" | "0", minute, rest @ ..] => {
            (within(hour, 23)?, within(minute, 9)?, rest)
        }
        [hour, minute, rest @ ..] if minute.len() == 2 && within(minute, 59).is_some() => {
            (within(hour, 23)?, within(minute, 59)?, rest)
        }
        [both, rest @ ..] => match both.split_once('.') {
            Some((hour, minute)) if minute.len() == 2 => {
                (within(hour, 23)?, within(minute, 59)?, rest)
            }
            _ => (within(both, 12).filter(|hour| *hour > 0)?, 0, rest),
        },
        [] => return None,
    };
    Some((hour * 60 + minute, rest))
}

fn part_named(word: &str) -> Option<DayPart> {
    match word.trim_end_matches('s') {
        "morning" => Some(DayPart::Morning),
        "afternoon" | "evening" => Some(DayPart::Afternoon),
        "night" => Some(DayPart::Night),
        _ => None,
    }
}

fn part<'a>(words: &'a [&'a str]) -> Read<'a, When> {
    let (part, rest) = match words {
        ["in", "the", part, rest @ ..] | ["at", part @ "night", rest @ ..] => {
            (part_named(part)?, rest)
        }
        ["am", rest @ ..] => (DayPart::Morning, rest),
        ["pm", rest @ ..] => (DayPart::Afternoon, rest),
        _ => return None,
    };
    Some((When { part: Some(part), ..When::default() }, rest))
}

pub fn day<'a>(words: &'a [&'a str]) -> Read<'a, When> {
    let words = skip(words, "on for at the");
    let (day, rest) = match words {
        ["tonight", rest @ ..] => {
            return Some((
                When { day: Day::After(0), part: Some(DayPart::Night), ..When::default() },
                rest,
            ));
        }
        ["today", rest @ ..] => (Day::After(0), rest),
        ["this", part, ..] if part_named(part).is_some() => (Day::After(0), &words[1..]),
        ["tomorrow", rest @ ..] => (Day::After(1), rest),
        ["day", "after", "tomorrow", rest @ ..] => (Day::After(2), rest),
        ["daily" | "everyday", rest @ ..] | ["every" | "each", "day", rest @ ..] => {
            (Day::Every(Weekdays::ALL), rest)
        }
        ["every" | "each", part, ..] if part_named(part).is_some() => {
            (Day::Every(Weekdays::ALL), &words[1..])
        }
        _ => weekdays(words).or_else(|| date(words))?,
    };
    let part = rest.first().and_then(|word| part_named(word));
    let said = &words[..words.len() - rest.len()];
    let implied =
        said.iter().any(|it| listed("weeknight weeknights", it)).then_some(DayPart::Night);
    let when = When { day, part: part.or(implied), ..When::default() };
    Some((when, &rest[usize::from(part.is_some())..]))
}

/// The days that a word names, and whether it is in the plural.
fn days_named(word: &str) -> Option<(Weekdays, bool)> {
    let single = word.strip_suffix('s').unwrap_or(word);
    let days = match single {
        "weekday" | "workday" | "weeknight" => Weekdays::WORKING,
        "weekend" => Weekdays::WEEKEND,
        _ => Weekdays(1 << DAYS.iter().position(|day| day.eq_ignore_ascii_case(single))?),
    };
    Some((days, single != word))
}

fn weekdays<'a>(words: &'a [&'a str]) -> Read<'a, Day> {
    let is_every = listed("every each", words.first()?);
    let (first, mut rest) = skip(words, "every each this next coming").split_first()?;
    let (Weekdays(mut days), is_plural) = days_named(first)?;
    loop {
        let is_range = rest.first().is_some_and(|word| listed("to through thru", word));
        let after = if is_range { &rest[1..] } else { skip(rest, "and ,") };
        let Some((Weekdays(next), _)) = after.first().and_then(|word| days_named(word)) else {
            break;
        };
        // A range that wraps around the week is left unread.
        days |= if is_range { next.checked_sub(1 << days.ilog2())? | next } else { next };
        rest = &after[1..];
    }
    let repeats = is_every || is_plural || days == Weekdays::WORKING.0;
    match days.count_ones() {
        _ if repeats => Some((Day::Every(Weekdays(days)), rest)),
        1 => Some((Day::First(Weekdays(days)), rest)),
        _ => None,
    }
}

pub fn day_number(word: &str) -> Option<i8> {
    let ordinal = ["first", "second", "third", "fourth"].iter().position(|it| *it == word);
    word.parse().ok().or(ordinal.map(|at| at as i8 + 1)).filter(|day| (1..=31).contains(day))
}

/// "3 March", "3rd of March" and "March the 15th".
fn date<'a>(words: &'a [&'a str]) -> Read<'a, Day> {
    let month =
        |word: &str| MONTHS.split(' ').position(|month| month == word).map(|at| at as i8 + 1);
    let number = |words: &'a [&'a str]| {
        let (first, rest) = words.split_first()?;
        Some((day_number(first)?, skip(rest, "st nd rd th")))
    };
    if let Some(month) = month(words.first()?) {
        let (day, rest) = number(skip(&words[1..], "the"))?;
        return Some((Day::Date { month, day }, rest));
    }
    let (day, rest) = number(words)?;
    let (name, rest) = skip(rest, "of").split_first()?;
    Some((Day::Date { month: month(name)?, day }, rest))
}

/// "Tomorrow at 6:45", or "every weekday at 19:00".
pub fn appointment(it: &Appointment) -> String {
    let names = (0..7).filter(|at| it.repeats.0 >> at & 1 == 1).map(|at| DAYS[at].to_owned());
    let day = match (it.repeats, (it.next.date() - it.today).get_days()) {
        (Weekdays::ALL, _) => "every day".into(),
        (Weekdays::WORKING, _) => "every weekday".into(),
        (days, _) if !days.is_empty() => format!("every {}", list(&Vec::from_iter(names))),
        (_, 0) => "today".into(),
        (_, 1) => "tomorrow".into(),
        (_, 2..7) => it.next.strftime("on %A").to_string(),
        _ => it.next.strftime("on %A %-d %B").to_string(),
    };
    format!("{day} at {}", it.next.strftime("%-H:%M"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::words;

    #[test]
    fn times_are_read_as_people_say_them_and_told_back() {
        // A Thursday.
        let now = jiff::civil::date(2027, 1, 14)
            .at(10, 0, 0, 0)
            .to_zoned_datetime(jiff::tz::TimeZone::UTC)
            .unwrap();
        for (said, told) in [
            ("at half seven", "today at 19:30"),
            ("at six forty five tomorrow morning", "tomorrow at 6:45"),
            ("tomorrow evening at 8", "tomorrow at 20:00"),
            ("at 03:00 tomorrow", "tomorrow at 3:00"),
            ("tomorrow at 3", "tomorrow at 15:00"),
            ("on Sunday, at quarter to nine", "on Sunday at 8:45"),
            ("every night at 11", "every day at 23:00"),
            ("every weeknight at 11", "every weekday at 23:00"),
            ("every Friday night at 1", "every Saturday at 1:00"),
            ("Monday to Friday at 6.15", "every weekday at 6:15"),
            ("on Mondays and Fridays at 5 p.m.", "every Monday and Friday at 17:00"),
            ("at weekends at 9", "every Saturday and Sunday at 9:00"),
            ("March 3rd at noon", "on Wednesday 3 March at 12:00"),
        ] {
            let words = words(said);
            let (when, length) =
                when_at(&Vec::from_iter(words.iter().map(AsRef::as_ref))).expect(said);
            assert_eq!(
                (length, &*appointment(&when.appointment(&now).unwrap())),
                (words.len(), told)
            );
        }
        for value in [&["at", "50"][..], &["for", "7"], &["7"], &["every", "light"], &["may", "i"]]
        {
            assert!(when_at(value).is_none(), "{value:?}");
        }
    }
}
