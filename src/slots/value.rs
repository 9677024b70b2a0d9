//! The value that a span of a text gives a slot. Only code makes these.

use super::{Slot, SlotType, units};
use crate::base::json::plain;
use crate::language::text::{is_function_word, spoken, terms};
use crate::language::{LANGUAGE, Quantity, Unit, Word, extent, words};
use jiff::civil::Date;
use serde_json::Value;
use std::ops::Range;

/// A unit, or the rest of a duration or a date, is within so many bytes after a span.
const REACH: usize = 40;

/// None if the words are not of the slot's type, are out of its range, or can be read in two ways.
pub fn of(slot: &Slot, text: &str, place: Range<usize>, today: Option<Date>) -> Option<Value> {
    let (said, before, after) = (&text[place.clone()], &text[..place.start], &text[place.end..]);
    let (own, onward) =
        (words(said), words(&text[place.start..text.floor_char_boundary(place.end + REACH)]));
    match slot.kind {
        SlotType::Text => Some(said.into()),
        SlotType::List => named(slot, &own),
        // The year of "Feb 14th '25" must not be taken from the clock.
        SlotType::Date
            if after
                .trim_start()
                .strip_prefix(['\'', '’'])
                .is_some_and(|it| it.starts_with(char::is_numeric)) =>
        {
            None
        }
        SlotType::Date => {
            let dates = |words: &[Word]| {
                let texts = Vec::from_iter(words.iter().map(AsRef::as_ref));
                Vec::from_iter(
                    (0..own.len().min(texts.len()))
                        .filter_map(|at| LANGUAGE.date_at(&texts[at..], today)),
                )
            };
            Some(
                [dates(&own), dates(&onward)]
                    .concat()
                    .into_iter()
                    .rev()
                    .max_by_key(|it| it.1)?
                    .0?
                    .to_string()
                    .into(),
            )
        }
        // The model leaves out a number's unit, which a time needs.
        _ => time(slot, text, &place)
            .or_else(|| number(slot, &own, &onward, money(before, said, after)?)),
    }
}

/// What the marks around an amount of money multiply it by. None for "($5)" and "1.500 €", which can be read in two ways.
fn money(before: &str, said: &str, after: &str) -> Option<f64> {
    let is_sign = |c: char| "$€£¥₹".contains(c);
    let (marks, digits) = said.split_at(said.find(char::is_numeric).unwrap_or(0));
    let lead = format!(
        "{}{marks}",
        &before[before.floor_char_boundary(before.len().saturating_sub(REACH))..]
    );
    let outer = lead.strip_suffix(is_sign);
    let is_money =
        outer.is_some() || digits.ends_with(is_sign) || after.trim_start().starts_with(is_sign);
    let has_three_places = digits
        .split_once('.')
        .is_some_and(|it| it.1.chars().take_while(char::is_ascii_digit).count() == 3)
        && !digits.contains(',');
    let sign = outer
        .and_then(|it| it.strip_suffix(['-', '−']))
        .filter(|it| !it.ends_with(char::is_alphanumeric));
    let is_bracketed = outer.is_some_and(|it| it.ends_with('(')) && after.starts_with(')');
    (!(is_money && has_three_places || is_bracketed)).then_some(if sign.is_some() {
        -1.0
    } else {
        1.0
    })
}

/// Where a text has one of a slot's listed values, if it has only one, and that is a word.
pub fn said_by_name(slot: &Slot, text: &str) -> Option<Range<usize>> {
    let said =
        if slot.kind == SlotType::List && !slot.several { words(text) } else { return None };
    let mut places = slot.named.iter().filter_map(|(_, phrases)| Some(&said[phrases.find(&said)?]));
    let only = places.next().filter(|_| places.next().is_none())?;
    let is_telling =
        |word: &Word| !is_function_word(&word.text) && word.text.contains(char::is_alphabetic);
    only.iter().any(is_telling).then(|| extent(only.iter()))
}

/// The listed value that the words name, whatever their endings. Of several, that is the longest.
fn named(slot: &Slot, said: &[Word]) -> Option<Value> {
    let stems = terms(&spoken(&crate::language::join(said)));
    let length = |(value, phrases): &(Value, crate::language::Phrases)| {
        let own = terms(&spoken(&plain(value)));
        let by_stems = !own.is_empty() && stems.windows(own.len()).any(|it| it == own);
        phrases.find(said).map(|it| 2 * it.len() + 1).max(by_stems.then_some(2 * own.len()))
    };
    let longest = slot.named.iter().filter_map(length).max()?;
    let mut best = slot.named.iter().filter(|it| length(it) == Some(longest));
    best.next().filter(|_| best.next().is_none()).map(|it| it.0.clone())
}

/// The duration or the time of day that a span is a part of.
fn time(slot: &Slot, text: &str, place: &Range<usize>) -> Option<Value> {
    let start = text.floor_char_boundary(place.start.saturating_sub(REACH));
    let said = words(&text[start..text.floor_char_boundary(place.end + REACH)]);
    let covering = (0..said.len()).filter_map(|at| {
        let (quantity, length) = LANGUAGE.quantity_at(&said[at..])?;
        let own = extent(said[at..at + length].iter());
        (start + own.start < place.end && place.start < start + own.end).then_some(quantity)
    });
    slot.value(covering.into_iter().next().filter(|it| !matches!(it, Quantity::Number(..)))?)?.ok()
}

fn number(slot: &Slot, own: &[Word], onward: &[Word], factor: f64) -> Option<Value> {
    if let Some(value) = named(slot, own) {
        return Some(value);
    }
    let mut numbers = (0..own.len()).filter_map(|at| Some((at, LANGUAGE.number_at(&own[at..])?)));
    let (at, (mut amount, length)) = numbers.next()?;
    if numbers.any(|(other, _)| other >= at + length) {
        return None;
    }
    let next = onward.get(at + length).map(AsRef::as_ref).unwrap_or_default();
    if let Some(wanted) = slot.own_unit() {
        // Minutes were wanted, and "2 days" must not give 2.
        let is_duration =
            matches!(LANGUAGE.quantity_at(onward.get(at..)?), Some((Quantity::Duration(_), _)));
        amount = match units::measure(next) {
            _ if is_duration => return None,
            Some(_) => units::convert(amount, next, &wanted)?,
            None => amount,
        };
    }
    // "40k" is not "40 K".
    let is_attached =
        onward.get(at + length).is_some_and(|it| it.span.start == onward[at + length - 1].span.end);
    amount *= LANGUAGE
        .multiplier(next)
        .filter(|_| is_attached && slot.common_unit() != Some(Unit::Kelvin))
        .unwrap_or(1.0);
    slot.value(Quantity::Number(factor * amount, None))?.ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::slots::schema;
    use serde_json::json;

    #[test]
    fn a_span_gives_a_value_of_its_slots_type() {
        let minutes = json!({"type": "integer", "description": "In minutes"});
        let (date, number) =
            (json!({"type": "string", "format": "date"}), json!({"type": "number"}));
        let colour = json!({"enum": ["green", "light_green", "roses"]});
        for (schema, text, wanted) in [
            (&minutes, "for [half] an hour", json!(30)),
            (&minutes, "for [2] hours", json!(120)),
            (&number, "total $[1,204.50]", json!(1204.5)),
            (&number, "total [1.204,50] €", json!(1204.5)),
            (&minutes, "took 1 hour [30] minutes", json!(90)),
            (
                &json!({"type": "integer", "description": "In milliseconds"}),
                "[5] seconds",
                Value::Null,
            ),
            (&number, "refund -$[45.20]", json!(-45.2)),
            (&number, "$10-$[45]", json!(45)),
            (&number, "[1.500] €", Value::Null),
            (&number, "$[1.2bn]", json!(1_200_000_000)),
            (&date, "[Feb 14th] '25", Value::Null),
            (&date, "[Feb 14th], 2025", json!("2025-02-14")),
            (&number, "up to [40]k", json!(40_000)),
            (&number, "[twenty five] bolts", json!(25)),
            (&number, "[3 or 4] bolts", Value::Null),
            (&json!({"type": "integer", "maximum": 9}), "[12]", Value::Null),
            (&json!({"type": "string", "format": "time"}), "at [7:30] pm", json!("19:30")),
            (&date, "on [Sunday, 14 February 2027]", json!("2027-02-14")),
            (&date, "on [tomorrow]", json!("2027-01-15")),
            (&date, "on [03/04/2027]", Value::Null),
            (&colour, "in [light green]", json!("light_green")),
            (&colour, "a [rose]", json!("roses")),
        ] {
            let (slot, today) =
                (schema::slot("x", schema, false).unwrap(), jiff::civil::date(2027, 1, 14));
            let place = text.find('[').unwrap()..text.find(']').unwrap() - 1;
            let value = of(&slot, &text.replace(['[', ']'], ""), place, Some(today));
            assert_eq!(value.unwrap_or_default(), wanted, "{text}");
        }
    }
}
