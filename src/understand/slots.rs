//! Fills the slots that have a type from a clause's quantities, listed words and places.

use super::catalogue::{Entry, Slot, SlotType};
use super::draft::Setting;
use super::mentions::{Item, Level, Mark, place_lead};
use super::{obstacle::Obstacle, units};
use crate::base::json::{plain, whole_if_it_is};
use crate::language::text::spoken;
use crate::language::text::{is_function_word, listed, stem};
use crate::language::{
    CUES, Duration, Message, Quantity, Reason, Unit, ValueProblem, extent, words,
};
use serde_json::{Map, Value};
use std::{collections::BTreeMap, ops::Range};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filling {
    value: Value,
    /// The rest of a list, as in "valves 2 and 3".
    more: Vec<Value>,
    /// The quantity as it was said, if the value is one.
    said: Option<Quantity>,
}

impl From<Value> for Filling {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl From<Duration> for Filling {
    fn from(duration: Duration) -> Self {
        let said = Some(Quantity::Duration(duration));
        Self { said, ..whole_if_it_is(duration.seconds()).into() }
    }
}

impl Filling {
    fn all(&self) -> impl Iterator<Item = &Value> {
        [&self.value].into_iter().chain(&self.more)
    }

    /// Free text that lists things with commas, as "nuts, bolts and washers" does, as a list.
    pub fn of_things(text: &str) -> Self {
        let mut things = if text.contains(", ") { parts(text) } else { Vec::new() }.into_iter();
        let first = things.next().unwrap_or(text.into());
        Self { more: things.collect(), ..first.into() }
    }

    pub fn duration(&self) -> Option<Duration> {
        if let Some(Quantity::Duration(duration)) = self.said { Some(duration) } else { None }
    }

    /// Another amount in the same unit, if it is a quantity and the slot takes that.
    pub fn with_amount(&self, amount: f64, slot: &Slot) -> Option<Self> {
        let quantity = match self.said? {
            Quantity::Duration(duration) => Quantity::Duration(duration.with_amount(amount)),
            Quantity::Number(_, unit) => Quantity::Number(amount, unit),
            Quantity::Time(_) => return None,
        };
        Some(Self { said: Some(quantity), ..slot.value(quantity)?.ok()?.into() })
    }

    pub fn in_words(&self, slot: &Slot) -> String {
        if let Some(Quantity::Duration(duration)) = self.said {
            return Message::Duration(duration.seconds()).to_string();
        }
        let unit = slot.unit.as_deref().unwrap_or_default();
        let gap = if unit.starts_with(char::is_alphabetic) { " " } else { "" };
        let values = Vec::from_iter(self.all().map(plain)).join(&format!(" {} ", CUES.and));
        format!("{values}{gap}{unit}")
    }

    /// Puts a temperature that was said with its scale on a device's.
    pub fn rescale(&mut self, wanted: Unit, is_change: bool) {
        if let (Some(Quantity::Number(_, Some(said))), Some(degrees)) =
            (self.said, self.value.as_f64())
        {
            self.value = whole_if_it_is(units::on_scale(degrees, said, wanted, is_change));
        }
    }
}

/// One set of values for each in a list, unless its slot takes them all at once.
pub fn one_by_one(entry: &Entry, values: &Values) -> Vec<Values> {
    match values.iter().find(|(at, it)| !it.more.is_empty() && !entry.slots[**at].several) {
        Some((at, list)) => {
            let with =
                |value: &Value| values.clone().into_iter().chain([(*at, value.clone().into())]);
            list.all().map(|value| with(value).collect()).collect()
        }
        None => vec![values.clone()],
    }
}

pub type Values = BTreeMap<usize, Filling>;

/// The slots as a reply gives them.
pub fn render(entry: &Entry, values: &Values) -> Map<String, Value> {
    let mut slots = Map::new();
    for (at, (name, slot)) in entry.slots.iter().enumerate() {
        match (values.get(&at), &slot.parts) {
            (Some(Filling { said: Some(Quantity::Duration(duration)), .. }), Some(prefix)) => {
                let parts =
                    Duration::PARTS.iter().zip(duration.0).filter(|(_, amount)| *amount > 0.0);
                slots.extend(
                    parts.map(|(part, amount)| (format!("{prefix}{part}"), whole_if_it_is(amount))),
                );
            }
            (Some(filling), _) if slot.several => {
                let text = filling.value.as_str().filter(|_| slot.kind == SlotType::Text);
                let all = text.map_or_else(|| filling.all().cloned().collect(), parts);
                slots.insert(name.clone(), all.into());
            }
            (filling, _) => {
                let value = filling.map(|filling| &filling.value).or(slot.default.as_ref());
                slots.extend(value.map(|value| (name.clone(), value.clone())));
            }
        }
    }
    slots
}

/// What stands between the commas and each "and".
fn parts(text: &str) -> Vec<Value> {
    let words = words(text);
    let parts = words.split(|word| word.is(CUES.list_joints)).filter(|part| !part.is_empty());
    parts.map(|part| text[extent(part.iter())].into()).collect()
}

/// Whether two values stand in one list: "2 and 3", "valve 2 and valve 3", "east belt and the west
/// belt". `first` and `second` are their items' places.
fn are_listed(items: &[Item], first: Range<usize>, second: Range<usize>) -> bool {
    let between = &items[first.end..second.start];
    let around = [first.start.checked_sub(1), Some(second.end)].map(|at| items.get(at?));
    let is_repeated = |item: &Item| {
        around.iter().flatten().any(|other| stem(&other.word.text) == stem(&item.word.text))
    };
    between.iter().any(|item| item.is(CUES.list_joints))
        && between.iter().all(|it| it.is(CUES.list_joints) || it.is_determiner() || is_repeated(it))
}

/// Fills the slots that are still empty, and takes the words that it used out of `items`.
pub fn fill(
    entry: &Entry,
    items: &mut Vec<Item>,
    values: &mut Values,
    setting: Setting,
) -> Result<(), Obstacle> {
    // In "from 18 to 21", the first is only what it is now.
    let is_number = |item: &Item| matches!(item.mark, Mark::Quantity(Quantity::Number(..)));
    let is_old = |four: &[Item]| {
        four[0].is(CUES.from) && is_number(&four[1]) && four[2].is(CUES.to) && is_number(&four[3])
    };
    let numbers =
        entry.slots.values().filter(|it| matches!(it.kind, SlotType::Integer | SlotType::Number));
    let said = items.iter().filter(|item| is_number(item)).count();
    if let Some(at) = items.windows(4).position(is_old).filter(|_| said > numbers.count()) {
        items.drain(at..at + 2);
    }
    quantities(entry, items, values)?;

    for (at, (name, slot)) in entry.slots.iter().enumerate() {
        if values.contains_key(&at) {
            continue;
        }
        let value = if slot.kind == SlotType::Area {
            area(items, setting).map(Filling::from)
        } else {
            named(name, slot, items, !entry.built_in)?
        };
        values.extend(value.map(|value| (at, value)));
    }
    // With two lists, it is not clear which values go together.
    let mut lists =
        values.iter().filter(|(at, it)| !it.more.is_empty() && !entry.slots[**at].several);
    match lists.nth(1).and_then(|(at, _)| entry.slots.get_index(*at)) {
        Some((name, _)) => Err(Obstacle::plain(Reason::SeveralValues(spoken(name)))),
        None => Ok(()),
    }
}

/// Reads the answer to a question about one slot.
pub fn answer(
    name: &str,
    slot: &Slot,
    mut items: Vec<Item>,
    setting: Setting,
) -> Option<Result<Filling, ValueProblem>> {
    let quantity = (0..items.len()).find_map(|at| Some((at, filling(slot, &items[at..], false)?)));
    let value = match (slot.kind, quantity) {
        (SlotType::Text, _) => {
            return Some(Ok(Value::from(setting.text.trim_end_matches(['.', '!'])).into()));
        }
        (SlotType::Area, _) => Ok(area(&mut items, setting)?.into()),
        (_, Some((at, filling))) => {
            items.remove(at);
            filling
        }
        _ => Ok(named("", slot, &mut items, slot.several).ok()??),
    };
    // Any word that an answer doesn't need makes it a new request.
    let unit = slot.own_unit().map(|unit| stem(&unit));
    let belongs = |item: &Item| {
        let word = item.word.text.as_str();
        is_function_word(word) && !listed(CUES.comparatives, word)
            || listed(CUES.answer_fillers, word)
            || spoken(name).split(' ').any(|own| stem(own) == stem(word))
            || unit.is_some() && (unit == Some(stem(word)) || units::measure(word).is_some())
    };
    items.iter().all(belongs).then_some(value)
}

/// The quantity that `items` start with, in the slot's unit.
fn filling(slot: &Slot, items: &[Item], is_change: bool) -> Option<Result<Filling, ValueProblem>> {
    let Mark::Quantity(mut quantity) = items[0].mark else { return None };
    let next = items.get(1).map(|item| &item.word.text).filter(|it| units::measure(it).is_some());
    match (&mut quantity, slot.own_unit().zip(next), slot.common_unit()) {
        (Quantity::Number(amount, None), Some((wanted, said)), _) => {
            match units::convert(*amount, said, &wanted) {
                Some(converted) => *amount = converted,
                None => return Some(Err(ValueProblem::OtherUnit { wanted, said: said.clone() })),
            }
        }
        (
            Quantity::Number(amount, Some(said)),
            _,
            Some(wanted @ (Unit::Celsius | Unit::Fahrenheit)),
        ) if said.family() == Unit::Degrees && *said != Unit::Degrees && *said != wanted => {
            let exact = units::on_scale(*amount, *said, wanted, is_change);
            (*amount, *said) =
                (if slot.kind == SlotType::Integer { exact.round() } else { exact }, wanted);
        }
        _ => {}
    }
    Some(slot.value(quantity)?.map(|value| Filling { said: Some(quantity), ..value.into() }))
}

/// Gives each quantity to the slot whose examples have it in the most similar surroundings.
fn quantities(entry: &Entry, items: &mut Vec<Item>, values: &mut Values) -> Result<(), Obstacle> {
    let (mut pairs, mut changes, mut all_seen) = (Vec::new(), Vec::new(), None);
    for (number, (name, slot)) in entry.slots.iter().enumerate() {
        for (at, item) in items.iter().enumerate() {
            if filling(slot, &items[at..], false).is_none() || counts_things(entry, items, at) {
                continue;
            }
            let seen: &Vec<_> = all_seen.get_or_insert_with(|| surroundings(entry));
            let own = || seen.iter().filter(|seen| seen.0 == number).flat_map(|seen| &seen.1);
            let own_leads = || own().step_by(2).map(String::as_str).collect();
            let word = |at: Option<usize>| at.and_then(|at| items.get(at)).map_or("", Item::as_ref);
            let around = [word(at.checked_sub(1)), word(Some(at + 1))];

            let moves = matches!(item.mark, Mark::Quantity(Quantity::Number(..)))
                && items.iter().any(|item| item.is(CUES.directions))
                && !listed(CUES.absolute_value_leads, around[0])
                && stem(around[0]) != stem(&spoken(name))
                && !is_label(slot, around[0], own_leads());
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

            let Some(filling) = filling(slot, &items[at..], is_change) else { continue };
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
            pairs.push((merit, number, at, filling));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut used = Vec::new();
    for (_, number, at, filling) in pairs {
        if !values.contains_key(&number) && !used.contains(&at) {
            let (name, slot) = entry.slots.get_index(number).expect("it is the entry's");
            let refused =
                |problem| Obstacle::plain(Reason::BadValue { slot: Some(spoken(name)), problem });
            let places = if entry.built_in { vec![at] } else { list_around(items, at, &used) };
            let mut filling = filling.map_err(refused)?;
            let mut all = Vec::new();
            for place in &places {
                let each = self::filling(slot, &items[*place..], false).filter(|_| *place != at);
                all.push(each.transpose().map_err(refused)?.unwrap_or(filling.clone()).value);
            }
            (filling.value, filling.more) = (all.remove(0), all);
            values.insert(number, filling);
            let has_unit = |next: &usize| {
                let is_unit = |item: &Item| units::measure(&item.word.text).is_some();
                slot.own_unit().is_some() && items.get(*next).is_some_and(is_unit)
            };
            used.extend(
                places.iter().map(|place| place + 1).filter(has_unit).chain(places.clone()),
            );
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

/// Whether the number at `at` counts things or stands for one, and so is no value: "the two lamps",
/// "one of the belts", "the porch one".
fn counts_things(entry: &Entry, items: &[Item], at: usize) -> bool {
    let (item, next) = (&items[at], items.get(at + 1));
    let before = at.checked_sub(1).map(|at| &items[at]);
    let is_before_a_kind = |is_plural: bool| {
        next.is_some_and(|it| matches!(it.mark, Mark::Kind { plural, .. } if plural == is_plural))
    };
    let is_bare = matches!(item.mark, Mark::Quantity(Quantity::Number(_, None)));
    let is_pronoun = item.is_one()
        && (next.is_some_and(|it| it.is(CUES.partitive))
            || before.is_some_and(|it| it.is_place() || it.mark == Mark::Part)
            || before.is_some_and(|it| it.is(CUES.definite))
                && next.is_some_and(|it| it.is(CUES.belonging)));
    // An owner's intent may well take the number of things, as in "order two lamps".
    is_bare && (is_pronoun || entry.built_in && is_before_a_kind(!item.is_one()))
}

/// Whether a number after this word tells which thing is meant, as in "fire up belt 2", and so is
/// no amount. `leads` has the word before each of the slot's values in the examples.
fn is_label(slot: &Slot, before: &str, leads: Vec<&str>) -> bool {
    let is_noun = |word: &&str| {
        !word.is_empty()
            && !is_function_word(word)
            && ![CUES.directions, CUES.comparatives].iter().any(|list| listed(list, word))
    };
    let only_numbers_things = slot.kind == SlotType::Integer
        && slot.unit.is_none()
        && leads.len() > 1
        && leads.iter().all(is_noun);
    only_numbers_things && leads.iter().any(|lead| stem(lead) == stem(before))
}

/// The places of the numbers that stand in one list with the one at `at`, in order.
fn list_around(items: &[Item], at: usize, used: &[usize]) -> Vec<usize> {
    let unit = |at: usize| match items[at].mark {
        Mark::Quantity(Quantity::Number(_, unit)) if !used.contains(&at) => Some(unit),
        _ => None,
    };
    let is_alike = |other: &usize| *other == at || unit(at).is_some() && unit(*other) == unit(at);
    let alike: Vec<_> = (0..items.len()).filter(is_alike).collect();
    let mut lists = alike.chunk_by(|a, b| are_listed(items, *a..a + 1, *b..b + 1));
    lists.find(|list| list.contains(&at)).unwrap_or_default().into()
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

/// The listed value that the words name. There may be several only in a list, if `lists` are taken.
fn named(
    name: &str,
    slot: &Slot,
    items: &mut Vec<Item>,
    lists: bool,
) -> Result<Option<Filling>, Obstacle> {
    let (mut found, mut at): (Vec<(Range<usize>, &Value)>, _) = (Vec::new(), 0);
    while at < items.len() && !slot.named.is_empty() {
        let matches = slot
            .named
            .iter()
            .filter_map(|(value, words)| Some((words.starting(&items[at..])?, value)));
        let free = !items[at].is_target() && place_lead(items, at) == 0;
        let longest = matches.max_by_key(|found| found.0).filter(|_| free);
        found.extend(longest.map(|(length, value)| (at..at + length, value)));
        at += longest.map_or(1, |(length, _)| length);
    }
    // In "from red to blue", the first is only what it is now.
    let is_old = |place: &Range<usize>| place.start > 0 && items[place.start - 1].is(CUES.from);
    let wanted = &found[usize::from(found.len() == 2 && is_old(&found[0].0))..];
    let mut values: Vec<_> = wanted.iter().map(|(_, value)| (*value).clone()).collect();
    values.dedup();
    let is_list =
        wanted.windows(2).all(|two| are_listed(items, two[0].0.clone(), two[1].0.clone()));
    if values.len() > 1 && !(lists && is_list) {
        return Err(Obstacle::plain(Reason::SeveralValues(spoken(name))));
    }
    found.into_iter().rev().for_each(|(place, _)| drop(items.drain(place)));
    let first = (!values.is_empty()).then(|| values.remove(0));
    Ok(first.map(|value| Filling { more: values, ..value.into() }))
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
