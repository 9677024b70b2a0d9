//! The number or the date in a table's cell.

use crate::language::{LANGUAGE, words};
use jiff::civil::{Date, date};

/// After a number, more than this is a remark and no unit.
const MAX_UNIT_CHARS: usize = 12;
const MINUTES_A_DAY: f64 = 1440.0;
/// No date with its time is written longer.
const MAX_DATE_BYTES: usize = 40;

/// A number as it is written, such as "£1,204.50" or "2,5 kg".
#[derive(Debug, PartialEq)]
pub struct Figure<'a> {
    pub value: f64,
    pub decimals: usize,
    pub currency: &'a str,
    pub unit: &'a str,
}

pub fn figure(cell: &str) -> Option<Figure<'_>> {
    let bracketed = cell.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    let cell = bracketed.unwrap_or(cell);
    let (lead, rest) = cell.split_at(cell.find(|c: char| c.is_ascii_digit())?);
    let (digits, unit) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_digit() && c != '.' && c != ',').unwrap_or(rest.len()),
    );
    let currency = lead.trim_matches(['-', '−', '+', ' ']);
    // "0417" and "1.2.3" are codes, and "3rd" or "4B" a label.
    let is_code = digits.starts_with('0') && digits[1..].starts_with(|c: char| c.is_ascii_digit())
        || unit.len() == 1 && unit.starts_with(|c: char| ('A'..='F').contains(&c));
    if is_code
        || !["", "£", "$", "€", "¥", "₹"].contains(&currency)
        || unit.chars().count() > MAX_UNIT_CHARS
        || unit.contains(|c: char| c.is_ascii_digit())
    {
        return None;
    }
    // A comma is the decimal point, unless three digits follow it.
    let point = digits.rfind(['.', ',']).filter(|at| {
        digits[*at..].starts_with('.') || digits.len() - at != 4 || digits.starts_with('0')
    });
    let (whole, fraction) = point.map_or((digits, ""), |at| (&digits[..at], &digits[at + 1..]));
    if whole.split(['.', ',']).skip(1).any(|group| group.len() != 3) {
        return None;
    }
    let value: f64 = format!("{}.{fraction}", whole.replace(['.', ','], "")).parse().ok()?;
    let is_negative = bracketed.is_some() || lead.contains(['-', '−']);
    Some(Figure {
        value: if is_negative { -value } else { value },
        decimals: fraction.len(),
        currency,
        unit,
    })
}

/// A date as a number, for comparing.
pub fn days(day: Date) -> f64 {
    (day.duration_since(date(1970, 1, 1)).as_hours() / 24) as f64
}

pub fn date_of(days: f64) -> Option<Date> {
    date(1970, 1, 1).checked_add(jiff::SignedDuration::from_hours(24 * days.floor() as i64)).ok()
}

/// A cell's `days`, with its time of day: if the day comes before the month, and if after it.
pub fn moment(cell: &str) -> [Option<f64>; 2] {
    if cell.len() > MAX_DATE_BYTES || !cell.contains(|c: char| c.is_ascii_digit()) {
        return [None; 2];
    }
    let (day, time) = match cell.rsplit_once([' ', 'T']).filter(|it| it.1.contains(':')) {
        Some((day, time)) => (day, time),
        None => (cell, ""),
    };
    let minutes = time
        .split(':')
        .take(2)
        .map_while(|it| it.parse::<f64>().ok())
        .reduce(|hours, minutes| hours * 60.0 + minutes);
    let dates = in_figures(day).unwrap_or_else(|| [in_words(day); 2]);
    dates.map(|it| Some(days(it?) + minutes.unwrap_or(0.0) / MINUTES_A_DAY))
}

/// None if it has letters.
fn in_figures(text: &str) -> Option<[Option<Date>; 2]> {
    if text.contains(char::is_alphabetic) {
        return None;
    }
    let day = |year: &str, month: &str, day: &str| {
        let century = match year.len() {
            2 => 2000,
            4 => 0,
            _ => return None,
        };
        Date::new(century + year.parse::<i16>().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
    };
    Some(match Vec::from_iter(text.split(['-', '/', '.']))[..] {
        [year, month, own] if year.len() == 4 => [day(year, month, own); 2],
        [year, month] if year.len() == 4 && text.contains('-') => [day(year, month, "1"); 2],
        // Nobody puts the month first with stops between.
        [a, b, year] => [day(year, b, a), day(year, a, b).filter(|_| !text.contains('.'))],
        _ => [None; 2],
    })
}

/// "Tue 14 Mar 2026", and "March 2026" as its first day.
fn in_words(text: &str) -> Option<Date> {
    let words = words(text);
    let words = Vec::from_iter(words.iter().filter(|it| !it.is_pause()).map(AsRef::as_ref));
    let whole = |words: &[&str]| {
        let (periods, length) = LANGUAGE.period_at(words, None).filter(|it| it.1 == words.len())?;
        periods.first().filter(|_| length > 1).map(|it| it.first)
    };
    whole(&words).or_else(|| whole(words.get(1..)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_read_as_it_is_shown_and_a_code_is_none() {
        let cells = ["£1,204.50", "1.204,5 kg", "2,500", "0,125", "(12.00)", "−3 °C", "4.25%"];
        assert_eq!(
            cells.map(|it| figure(it).unwrap().value),
            [1204.5, 1204.5, 2500.0, 0.125, -12.0, -3.0, 4.25]
        );
        for code in ["0417", "B7", "4B", "1.2.3", "12-14", "3 x 20", "2 left in the old shed"] {
            assert_eq!(figure(code), None, "{code}");
        }
    }

    #[test]
    fn a_date_has_one_reading_or_two() {
        let [march, april] = [date(2026, 3, 4), date(2026, 4, 3)].map(|it| Some(days(it)));
        assert_eq!(moment("04/03/26"), [march, april]);
        assert_eq!(moment("4.3.2026"), [march, None]);
        for cell in ["2026-03-04", "Wed 4 Mar 2026", "March 4th, 2026", "4-Mar-26"] {
            assert_eq!(moment(cell), [march; 2], "{cell}");
        }
        assert_eq!(moment("2026-03-04 18:00")[0], march.map(|it| it + 0.75));
        assert_eq!(["2026", "12.5", "Bay 2026"].map(moment), [[None; 2]; 3]);
    }
}
