//! Fills the slots that have a type from a clause's quantities, listed words and places.

use super::catalogue::{Entry, Slot, SlotType};
use super::draft::Setting;
use super::mentions::{Item, Level, Mark, place_lead};
use super::obstacle::Obstacle;
use crate::base::json::whole_if_it_is;
use crate::language::text::spoken;
use crate::language::text::{is_function_word, listed, stem};
use crate::language::{CUES, Duration, LANGUAGE, Quantity, Reason, ValueProblem, words};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Filling {
    value: Value,
    /// The duration as it was said, if the value is one.
    duration: Option<Duration>,
}

impl From<Value> for Filling {
    fn from(value: Value) -> Self {
        Self { value, duration: None }
    }
}

impl From<Duration> for Filling {
    fn from(duration: Duration) -> Self {
        Self { value: whole_if_it_is(duration.seconds()), duration: Some(duration) }
    }
}

pub type Values = BTreeMap<usize, Filling>;

/// The slots as a reply gives them.
pub fn render(entry: &Entry, values: &Values) -> Map<String, Value> {
    let mut slots = Map::new();
    for (at, (name, slot)) in entry.slots.iter().enumerate() {
        match (values.get(&at), &slot.parts) {
            (Some(Filling { duration: Some(duration), .. }), Some(prefix)) => {
                let parts =
                    Duration::PARTS.iter().zip(duration.0).filter(|(_, amount)| *amount > 0.0);
                slots.extend(
                    parts.map(|(part, amount)| (format!("{prefix}{part}"), whole_if_it_is(amount))),
                );
            }
            (filling, _) => {
                let value = filling.map(|filling| &filling.value).or(slot.default.as_ref());
                slots.extend(value.map(|value| (name.clone(), value.clone())));
            }
        }
    }
    slots
}

/// Fills the slots that are still empty, and takes the words that it used out of `items`.
pub fn fill(
    entry: &Entry,
    items: &mut Vec<Item>,
    values: &mut Values,
    setting: Setting,
) -> Result<(), Obstacle> {
    quantities(entry, items, values)?;
    for (at, (name, slot)) in entry.slots.iter().enumerate() {
        if values.contains_key(&at) {
            continue;
        }
        let value = if slot.kind == SlotType::Area {
            area(items, setting)
        } else {
            named(name, slot, items)?
        };
        values.extend(value.map(|value| (at, value.into())));
    }
    Ok(())
}

/// Reads the answer to a question about one slot.
pub fn answer(
    slot: &Slot,
    mut items: Vec<Item>,
    setting: Setting,
) -> Option<Result<Filling, ValueProblem>> {
    let quantity = items.iter().position(|item| filling(slot, item).is_some());
    let value = match (slot.kind, quantity) {
        (SlotType::Text, _) => {
            return Some(Ok(Value::from(setting.text.trim_end_matches(['.', '!'])).into()));
        }
        (SlotType::Area, _) => Ok(area(&mut items, setting)?.into()),
        (_, Some(at)) => match other_measure(slot, items.get(at + 1)) {
            Some(problem) => Err(problem),
            None => filling(slot, &items.remove(at))?,
        },
        _ => Ok(named("", slot, &mut items).ok()??.into()),
    };
    // Any word that an answer doesn't need makes it a new request.
    let unit = slot.own_unit().map(|unit| stem(&unit));
    let belongs = |item: &Item| {
        let word = item.word.text.as_str();
        is_function_word(word) && !listed(CUES.comparatives, word)
            || listed(CUES.answer_fillers, word)
            || unit.is_some() && (unit == Some(stem(word)) || measure(word).is_some())
    };
    items.iter().all(belongs).then_some(value)
}

fn filling(slot: &Slot, item: &Item) -> Option<Result<Filling, ValueProblem>> {
    let Mark::Quantity(quantity) = item.mark else { return None };
    let duration = if let Quantity::Duration(duration) = quantity { Some(duration) } else { None };
    Some(slot.value(quantity)?.map(|value| Filling { value, duration }))
}

/// Gives each quantity to the slot whose examples have it in the most similar surroundings.
fn quantities(entry: &Entry, items: &mut Vec<Item>, values: &mut Values) -> Result<(), Obstacle> {
    let (mut pairs, mut changes, mut all_seen) = (Vec::new(), Vec::new(), None);
    for (number, (name, slot)) in entry.slots.iter().enumerate() {
        for (at, item) in items.iter().enumerate() {
            let Some(filling) = filling(slot, item) else { continue };
            let seen: &Vec<_> = all_seen.get_or_insert_with(|| surroundings(entry));
            let own = || seen.iter().filter(|seen| seen.0 == number).flat_map(|seen| &seen.1);
            let word = |at: Option<usize>| at.and_then(|at| items.get(at)).map_or("", Item::as_ref);
            let around = [word(at.checked_sub(1)), word(Some(at + 1))];

            let moves = matches!(item.mark, Mark::Quantity(Quantity::Number(..)))
                && items.iter().any(|item| item.is(CUES.directions))
                && !listed(CUES.absolute_value_leads, around[0]);
            let is_change = (moves || around.iter().any(|word| listed(CUES.comparatives, word)))
                && slot.kind != SlotType::Time;
            let takes_changes =
                own().count() == 0 || own().any(|word| listed(CUES.comparatives, word));
            // A bare number is an hour only after a word such as "at".
            let is_no_time = slot.kind == SlotType::Time
                && matches!(item.mark, Mark::Quantity(Quantity::Number(..)))
                && !listed(CUES.hour_leads, around[0]);
            if is_no_time {
                continue;
            }
            if is_change && !takes_changes {
                changes.push((number, at));
                continue;
            }

            let share = |side: usize| {
                let alike = seen.iter().filter(|seen| seen.1[side] == around[side]);
                alike.clone().filter(|seen| seen.0 == number).count() as f32
                    / (alike.count() as f32 + 0.5)
            };
            let own_words = spoken(&format!("{name} {}", slot.unit.as_deref().unwrap_or_default()));
            let near = [around[0], around[1], word(at.checked_sub(2))];
            let is_named =
                near.iter().any(|near| own_words.split(' ').any(|own| stem(own) == stem(near)));
            let merit = share(0)
                + share(1)
                + f32::from(is_named)
                + 0.3 * f32::from(filling.is_ok())
                + 0.1 * f32::from(slot.required);
            pairs.push((
                merit,
                number,
                at,
                other_measure(slot, items.get(at + 1)).map_or(filling, Err),
            ));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut used = Vec::new();
    for (_, number, at, filling) in pairs {
        if !values.contains_key(&number) && !used.contains(&at) {
            let name = entry.slots.get_index(number).map(|slot| spoken(slot.0)).unwrap_or_default();
            values.insert(
                number,
                filling.map_err(|problem| {
                    Obstacle::plain(Reason::BadValue { slot: Some(name), problem })
                })?,
            );
            used.push(at);
        }
    }
    if changes.iter().any(|(number, at)| !values.contains_key(number) && !used.contains(at)) {
        return Err(Obstacle::misfit(Reason::RelativeValue));
    }
    *items = items
        .drain(..)
        .enumerate()
        .filter(|(at, _)| !used.contains(at))
        .map(|(_, item)| item)
        .collect();
    Ok(())
}

/// For each value in the examples: its slot, and the word before and after it.
fn surroundings(entry: &Entry) -> Vec<(usize, [String; 2])> {
    let marked = entry
        .examples
        .iter()
        .flat_map(|example| example.values.iter().map(move |value| (&example.text, value)));
    let around = marked.map(|(text, (slot, span))| {
        let (before, after) =
            (words(&text[..span.start]).pop(), words(&text[span.end..]).into_iter().next());
        (*slot, [before, after].map(|word| word.map(|word| word.text).unwrap_or_default()))
    });
    around.collect()
}

fn measure(word: &str) -> Option<usize> {
    CUES.measures.iter().position(|spellings| {
        spellings.split(' ').any(|unit| word == unit || word == LANGUAGE.plural(unit))
    })
}

fn other_measure(slot: &Slot, next: Option<&Item>) -> Option<ValueProblem> {
    let (own, said) = (slot.own_unit()?, &next?.word.text);
    (measure(said)? != measure(&own)?)
        .then(|| ValueProblem::OtherUnit { wanted: own, said: said.clone() })
}

/// The one listed value that the words name.
fn named(name: &str, slot: &Slot, items: &mut Vec<Item>) -> Result<Option<Value>, Obstacle> {
    let (mut found, mut at): (Option<&Value>, _) = (None, 0);
    while at < items.len() && !slot.named.is_empty() {
        let matches = slot
            .named
            .iter()
            .filter_map(|(value, words)| Some((words.starting(&items[at..])?, value)));
        let free = !items[at].is_target() && place_lead(items, at) == 0;
        let Some((length, value)) = matches.max_by_key(|found| found.0).filter(|_| free) else {
            at += 1;
            continue;
        };
        if found.replace(value).is_some_and(|other| other != value) {
            return Err(Obstacle::plain(Reason::SeveralValues(spoken(name))));
        }
        items.drain(at..at + length);
    }
    Ok(found.cloned())
}

fn area(items: &mut Vec<Item>, Setting { home, here, .. }: Setting) -> Option<Value> {
    let room = |item: &Item| match item.mark {
        Mark::Place(place) => Some(place),
        Mark::Here => home.place(here?),
        _ => None,
    };
    let is_area =
        |item: &Item| room(item).is_some_and(|place| home.places[place].level == Level::Area);
    let item = items.remove(items.iter().position(is_area)?);
    Some(home.places[room(&item)?].name.as_str().into())
}
