//! Numbers with their units, durations and times of day. Values come from here, never from a model.

use crate::language::{Duration, Quantity, Unit, Word};

const MAX_WORDS: usize = 24;

pub fn unit_named(word: &str) -> Option<Unit> {
    match word {
        "percent" | "pct" => Some(Unit::Percent),
        "degrees" | "degree" | "deg" => Some(Unit::Degrees),
        "celsius" | "centigrade" | "c" => Some(Unit::Celsius),
        "fahrenheit" | "f" => Some(Unit::Fahrenheit),
        "kelvin" | "k" => Some(Unit::Kelvin),
        _ => None,
    }
}

/// The quantity that `words` start with, and how many of them it takes up.
pub fn quantity_at(words: &[Word]) -> Option<(Quantity, usize)> {
    let texts: Vec<_> = words.iter().take(MAX_WORDS).map(|word| word.text.as_str()).collect();
    let (quantity, rest) = time(&texts).or_else(|| duration(&texts)).or_else(|| measure(&texts))?;
    Some((quantity, texts.len() - rest.len()))
}

/// The same for a number by itself.
pub fn number_at(words: &[Word]) -> Option<(f64, usize)> {
    let texts: Vec<_> = words.iter().take(MAX_WORDS).map(|word| word.text.as_str()).collect();
    let lone = || match texts[..] {
        ["a" | "an" | "one"] => Some((1.0, &texts[1..])),
        ["dozen", ..] => Some((12.0, &texts[1..])),
        _ => None,
    };
    let (amount, rest) = fraction(&texts).or_else(|| number(&texts)).or_else(lone)?;
    // "2 million" has come as two numbers.
    let scale = rest.first().and_then(|it| digits(it)).filter(|it| [1e3, 1e6, 1e9].contains(it));
    Some((amount * scale.unwrap_or(1.0), texts.len() - rest.len() + usize::from(scale.is_some())))
}

pub fn multiplier(word: &str) -> Option<f64> {
    [("k", 1e3), ("mn", 1e6), ("bn", 1e9)].iter().find(|it| it.0 == word).map(|it| it.1)
}

/// A value, and the words after it.
type Read<'a, T> = Option<(T, &'a [&'a str])>;

fn digits(word: &str) -> Option<f64> {
    let plain = |text: &str| text.parse().ok().filter(|_| !text.contains(char::is_alphabetic));
    let value: f64 = match word.split_once('/') {
        Some((above, below)) => plain(above)? / plain(below)?,
        None => plain(word)?,
    };
    value.is_finite().then_some(value)
}

fn fraction<'a>(words: &'a [&'a str]) -> Read<'a, f64> {
    match words {
        ["a" | "1", "half", rest @ ..] | ["half", rest @ ..] => Some((0.5, rest)),
        ["a" | "1", "quarter", rest @ ..] | ["quarter", rest @ ..] => Some((0.25, rest)),
        ["3", "quarters" | "quarter", rest @ ..] => Some((0.75, rest)),
        ["a" | "1", "third", rest @ ..] => Some((1.0 / 3.0, rest)),
        ["2", "thirds", rest @ ..] => Some((2.0 / 3.0, rest)),
        _ => None,
    }
}

/// Adds "and a half", if that follows.
fn and_fraction<'a>(whole: f64, words: &'a [&'a str]) -> (f64, &'a [&'a str]) {
    let part = words.strip_prefix(&["and"]).and_then(fraction);
    part.map_or((whole, words), |(part, rest)| (whole + part, rest))
}

fn number<'a>(words: &'a [&'a str]) -> Read<'a, f64> {
    let (first, rest) = words.split_first()?;
    Some(and_fraction(digits(first)?, rest))
}

fn measure<'a>(words: &'a [&'a str]) -> Read<'a, Quantity> {
    let share = fraction(words).or_else(|| Some((0.5, words.strip_prefix(&["halfway"])?)));
    if let Some((share, rest)) = share {
        let rest = rest.strip_prefix(&["way"]).unwrap_or(rest);
        return Some((Quantity::Number((share * 100.0).round(), Some(Unit::Percent)), rest));
    }
    let (value, rest) = match words {
        ["a" | "another", "degree", ..] => (1.0, &words[1..]),
        ["a", "couple", "of", "degrees", ..] => (2.0, &words[3..]),
        _ => number(words)?,
    };
    let (unit, rest) = match rest {
        ["per", "cent", rest @ ..] => (Some(Unit::Percent), rest),
        ["degrees", unit, rest @ ..] if unit_named(unit).is_some() => (unit_named(unit), rest),
        [unit, rest @ ..] if unit_named(unit).is_some() => (unit_named(unit), rest),
        _ => (None, rest),
    };
    Some((Quantity::Number(value, unit), rest))
}

/// An amount of one unit of time, as (index into `Duration`, amount).
fn span<'a>(words: &'a [&'a str]) -> Read<'a, (usize, f64)> {
    let (amount, rest) = match words {
        ["a", "couple", "of", rest @ ..] | ["a", "couple", rest @ ..] => (2.0, rest),
        ["a" | "an" | "another", "hour" | "minute", ..] => (1.0, &words[1..]),
        _ => fraction(words).or_else(|| number(words))?,
    };
    let skipped = rest.iter().take_while(|word| ["of", "a", "an", "more", "extra"].contains(word));
    let (unit, rest) = rest[skipped.count()..].split_first()?;
    let (part, factor) = match *unit {
        "days" | "day" => (0, 24.0),
        "hours" | "hour" | "hrs" | "hr" | "h" => (0, 1.0),
        "minutes" | "minute" | "mins" | "min" => (1, 1.0),
        "seconds" | "second" | "secs" | "sec" | "s" => (2, 1.0),
        _ => return None,
    };
    let (amount, rest) = and_fraction(amount, rest);
    Some(((part, amount * factor), rest))
}

fn duration<'a>(words: &'a [&'a str]) -> Read<'a, Quantity> {
    let ((mut last, amount), mut rest) = span(words)?;
    let mut total = Duration::default();
    total.0[last] = amount;
    while let Some(((part, amount), after)) =
        span(&rest[rest.iter().take_while(|word| ["and", ","].contains(word)).count()..])
        && part > last
    {
        (total.0[part], last, rest) = (amount, part, after);
    }
    Some((Quantity::Duration(total.whole()), rest))
}

pub fn time<'a>(words: &'a [&'a str]) -> Read<'a, Quantity> {
    let whole = |word: &str, limit: i32| word.parse().ok().filter(|n| (0..limit).contains(n));
    let (offset, words) = match words {
        ["noon" | "midday", rest @ ..] => return Some((Quantity::Time(12 * 60), rest)),
        ["midnight", rest @ ..] => return Some((Quantity::Time(0), rest)),
        ["half", "past", rest @ ..] => (Some(30), rest),
        ["quarter", "past" | "after", rest @ ..]
        | ["a", "quarter", "past" | "after", rest @ ..] => (Some(15), rest),
        ["quarter", "to" | "till" | "til", rest @ ..]
        | ["a", "quarter", "to" | "till" | "til", rest @ ..] => (Some(-15), rest),
        // Without the "at", it is more often a number and its new value.
        ["at", minutes @ ("5" | "10" | "20" | "25"), "to", rest @ ..]
            if rest.get(1).is_none_or(|next| unit_named(next).is_none()) =>
        {
            (Some(-whole(minutes, 60)?), rest)
        }
        ["at", minutes @ ("5" | "10" | "20" | "25"), "after", rest @ ..] => {
            (Some(whole(minutes, 60)?), rest)
        }
        [minutes, "past", rest @ ..] => (Some(whole(minutes, 60)?), rest),
        _ => (None, words),
    };
    let (first, rest) = words.split_first()?;
    // "7:30" is a time by itself; "7 30" and "7.30" only with something like "pm".
    let (hour, minute, rest) = match (first.split_once([':', '.']), rest) {
        (Some((hour, minute)), _) if minute.len() == 2 => (hour, whole(minute, 60)?, rest),
        (_, [minute, after @ ..]) if whole(minute, 60).is_some() => {
            (*first, whole(minute, 60)?, after)
        }
        _ => (*first, 0, rest),
    };
    let hour = whole(hour, 24)?;
    let on_the_hour = rest.strip_prefix(&["oclock"]).or(rest.strip_prefix(&["o", "clock"]));
    let (hour, rest) = match on_the_hour.unwrap_or(rest) {
        ["am", rest @ ..] | ["in", "the", "morning", rest @ ..] => (hour % 12, rest),
        ["tonight", rest @ ..] | ["at", "night", rest @ ..] if hour % 12 < 5 => (hour % 12, rest),
        ["pm" | "tonight", rest @ ..]
        | ["at", "night", rest @ ..]
        | ["in", "the", "afternoon" | "evening", rest @ ..] => (hour % 12 + 12, rest),
        rest if first.contains(':') || offset.is_some() || on_the_hour.is_some() => (hour, rest),
        _ => return None,
    };
    let minutes = (hour * 60 + minute + offset.unwrap_or(0)).rem_euclid(24 * 60);
    Some((Quantity::Time(minutes as u32), rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::words;

    fn only(text: &str) -> Quantity {
        let words = words(text);
        let (quantity, length) = quantity_at(&words).expect(text);
        assert_eq!(length, words.len(), "{text}");
        quantity
    }

    #[test]
    fn durations_keep_the_parts_that_were_said() {
        for (text, parts) in [
            ("ninety minutes", [0.0, 90.0, 0.0]),
            ("an hour and a half", [1.0, 30.0, 0.0]),
            ("two and a quarter hours", [2.0, 15.0, 0.0]),
            ("three quarters of an hour", [0.0, 45.0, 0.0]),
            ("2h, 10 min and 5 s", [2.0, 10.0, 5.0]),
            ("1.1 hours", [1.0, 6.0, 0.0]),
        ] {
            assert_eq!(only(text), Quantity::Duration(Duration(parts)), "{text}");
        }
    }

    #[test]
    fn times_and_measures() {
        for (text, minutes) in [
            ("12 am", 0),
            ("six forty five pm", 1125),
            ("quarter to eight", 465),
            ("23:05", 1385),
            ("at twenty to nine", 520),
            ("twelve thirty at night", 30),
        ] {
            assert_eq!(only(text), Quantity::Time(minutes), "{text}");
        }
        assert_eq!(only("three quarters"), Quantity::Number(75.0, Some(Unit::Percent)));
        assert_eq!(only("21 and a half °C"), Quantity::Number(21.5, Some(Unit::Celsius)));
    }
}
