//! Fills the slots that have a type from a clause's quantities, listed words and places.

use super::names::{Level, place_lead};
use super::{Entity, Token, units};
use crate::base::json::{plain, whole_if_it_is};
use crate::language::text::{is_function_word, listed, spoken, stem};
use crate::language::{
    CUES, Duration, LANGUAGE, Message, Quantity, Reason, Unit, ValueProblem, extent, words,
};
use crate::understand::catalogue::{IntentSpec, Slot, SlotType};
use crate::understand::{Setting, candidate::Obstacle};
use serde_json::{Map, Value};
use std::{collections::BTreeMap, ops::Range};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SlotValue {
    value: Value,
    /// The rest of a list, as in "valves 2 and 3".
    more: Vec<Value>,
    /// The quantity as it was said, if the value is one.
    said: Option<Quantity>,
}

impl From<Value> for SlotValue {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl From<Duration> for SlotValue {
    fn from(duration: Duration) -> Self {
        let said = Some(Quantity::Duration(duration));
        Self { said, ..whole_if_it_is(duration.seconds()).into() }
    }
}

impl SlotValue {
    fn all(&self) -> impl Iterator<Item = &Value> {
        [&self.value].into_iter().chain(&self.more)
    }

    /// None if there are no values.
    pub fn list(mut values: impl Iterator<Item = Value>) -> Option<Self> {
        Some(Self { value: values.next()?, more: values.collect(), said: None })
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
pub fn one_by_one(spec: &IntentSpec, values: &Values) -> Vec<Values> {
    match values.iter().find(|(at, it)| !it.more.is_empty() && !spec.slots[**at].several) {
        Some((at, list)) => {
            let with =
                |value: &Value| values.clone().into_iter().chain([(*at, value.clone().into())]);
            list.all().map(|value| with(value).collect()).collect()
        }
        None => vec![values.clone()],
    }
}

pub type Values = BTreeMap<usize, SlotValue>;

/// The slots as a reply gives them.
pub fn render(spec: &IntentSpec, values: &Values) -> Map<String, Value> {
    let mut slots = Map::new();
    for (at, (name, slot)) in spec.slots.iter().enumerate() {
        match (values.get(&at), &slot.parts) {
            (Some(SlotValue { said: Some(Quantity::Duration(duration)), .. }), Some(prefix)) => {
                slots.extend(parts_of(*duration, prefix))
            }
            (Some(slot_value), _) if slot.several => {
                let is_one_text = slot.kind == SlotType::Text
                    && slot_value.more.is_empty()
                    && !spec.is_only_described();
                let text = slot_value.value.as_str().filter(|_| is_one_text);
                let all = text.map_or_else(|| slot_value.all().cloned().collect(), parts);
                slots.insert(name.clone(), all.into());
            }
            (slot_value, _) => {
                let value =
                    slot_value.map(|slot_value| &slot_value.value).or(slot.default.as_ref());
                slots.extend(value.map(|value| (name.clone(), value.clone())));
            }
        }
    }
    slots
}

/// A duration as the slots `hours`, `minutes` and `seconds`, each with `prefix` before it.
pub fn parts_of(duration: Duration, prefix: &str) -> impl Iterator<Item = (String, Value)> {
    let parts = Duration::PARTS.iter().zip(duration.0).filter(|(_, amount)| *amount > 0.0);
    parts.map(move |(part, amount)| (format!("{prefix}{part}"), whole_if_it_is(amount)))
}

/// What stands between the commas and each "and".
fn parts(text: &str) -> Vec<Value> {
    let words = words(text);
    let parts = words.split(|word| word.is(CUES.list_joints)).filter(|part| !part.is_empty());
    parts.map(|part| text[extent(part.iter())].into()).collect()
}

/// Whether two values stand in one list: "2 and 3", "valve 2 and valve 3", "east belt and the west
/// belt". `first` and `second` are their tokens' places.
fn are_listed(tokens: &[Token], first: Range<usize>, second: Range<usize>) -> bool {
    let between = &tokens[first.end..second.start];
    let around = [first.start.checked_sub(1), Some(second.end)].map(|at| tokens.get(at?));
    let is_repeated = |token: &Token| {
        around.iter().flatten().any(|other| stem(&other.word.text) == stem(&token.word.text))
    };
    between.iter().any(|token| token.is(CUES.list_joints))
        && between.iter().all(|it| it.is(CUES.list_joints) || it.is_determiner() || is_repeated(it))
}

/// Fills the slots that are still empty, and takes the words that it used out of `tokens`.
pub fn fill(
    spec: &IntentSpec,
    tokens: &mut Vec<Token>,
    values: &mut Values,
    setting: Setting,
) -> Result<(), Obstacle> {
    // In "from 18 to 21", the first is only what it is now.
    let is_number = |token: &Token| matches!(token.entity, Entity::Quantity(Quantity::Number(..)));
    let is_old = |four: &[Token]| {
        four[0].is(CUES.from) && is_number(&four[1]) && four[2].is(CUES.to) && is_number(&four[3])
    };
    let numbers =
        spec.slots.values().filter(|it| matches!(it.kind, SlotType::Integer | SlotType::Number));
    let said = tokens.iter().filter(|token| is_number(token)).count();
    if let Some(at) = tokens.windows(4).position(is_old).filter(|_| said > numbers.count()) {
        tokens.drain(at..at + 2);
    }
    for (at, _) in spec.slots.values().enumerate().filter(|(_, slot)| slot.kind == SlotType::Date) {
        values.extend(date(tokens, setting).map(|date| (at, date.into())));
    }
    quantities(spec, tokens, values)?;

    for (at, (name, slot)) in spec.slots.iter().enumerate() {
        if values.contains_key(&at) {
            continue;
        }
        let value = if slot.kind == SlotType::Area {
            area(tokens, setting).map(SlotValue::from)
        } else {
            named(name, slot, tokens, !spec.built_in)?
        };
        values.extend(value.map(|value| (at, value)));
    }
    // With two lists, it is not clear which values go together.
    let mut lists =
        values.iter().filter(|(at, it)| !it.more.is_empty() && !spec.slots[**at].several);
    match lists.nth(1).and_then(|(at, _)| spec.slots.get_index(*at)) {
        Some((name, _)) => Err(Obstacle::plain(Reason::SeveralValues(spoken(name)))),
        None => Ok(()),
    }
}

/// Reads the answer to a question about one slot.
pub fn answer(
    name: &str,
    slot: &Slot,
    mut tokens: Vec<Token>,
    setting: Setting,
) -> Option<Result<SlotValue, ValueProblem>> {
    let quantity =
        (0..tokens.len()).find_map(|at| Some((at, slot_value(slot, &tokens[at..], false)?)));
    let value = match (slot.kind, quantity) {
        (SlotType::Text, _) => {
            return Some(Ok(Value::from(setting.text.trim_end_matches(['.', '!'])).into()));
        }
        (SlotType::Area, _) => Ok(area(&mut tokens, setting)?.into()),
        (SlotType::Date, _) => Ok(date(&mut tokens, setting)?.into()),
        (_, Some((at, slot_value))) => {
            tokens.remove(at);
            slot_value
        }
        _ => Ok(named("", slot, &mut tokens, slot.several).ok()??),
    };
    // Any word that an answer doesn't need makes it a new request.
    let unit = slot.own_unit().map(|unit| stem(&unit));
    let belongs = |token: &Token| {
        let word = token.word.text.as_str();
        is_function_word(word) && !listed(CUES.comparatives, word)
            || listed(CUES.answer_fillers, word)
            || spoken(name).split(' ').any(|own| stem(own) == stem(word))
            || unit.is_some() && (unit == Some(stem(word)) || units::measure(word).is_some())
    };
    tokens.iter().all(belongs).then_some(value)
}

/// The quantity that `tokens` start with, in the slot's unit.
fn slot_value(
    slot: &Slot,
    tokens: &[Token],
    is_change: bool,
) -> Option<Result<SlotValue, ValueProblem>> {
    let Entity::Quantity(mut quantity) = tokens[0].entity else { return None };
    let next =
        tokens.get(1).map(|token| &token.word.text).filter(|it| units::measure(it).is_some());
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
    Some(slot.value(quantity)?.map(|value| SlotValue { said: Some(quantity), ..value.into() }))
}

/// Gives each quantity to the slot whose examples have it in the most similar surroundings.
fn quantities(
    spec: &IntentSpec,
    tokens: &mut Vec<Token>,
    values: &mut Values,
) -> Result<(), Obstacle> {
    let (mut pairs, mut changes, mut all_seen) = (Vec::new(), Vec::new(), None);
    for (number, (name, slot)) in spec.slots.iter().enumerate() {
        for (at, token) in tokens.iter().enumerate() {
            if slot_value(slot, &tokens[at..], false).is_none() || counts_things(spec, tokens, at) {
                continue;
            }
            let seen: &Vec<_> = all_seen.get_or_insert_with(|| surroundings(spec));
            let own = || seen.iter().filter(|seen| seen.0 == number).flat_map(|seen| &seen.1);
            let own_leads = || own().step_by(2).map(String::as_str).collect();
            let word =
                |at: Option<usize>| at.and_then(|at| tokens.get(at)).map_or("", Token::as_ref);
            let around = [word(at.checked_sub(1)), word(Some(at + 1))];

            let moves = matches!(token.entity, Entity::Quantity(Quantity::Number(..)))
                // "Down halfway" is a level, and "down 50" a change.
                && token.as_ref().starts_with(|it: char| it.is_numeric() || it == '-')
                && tokens.iter().any(|token| token.is(CUES.directions))
                && !listed(CUES.absolute_value_leads, around[0])
                && stem(around[0]) != stem(&spoken(name))
                && !is_label(slot, around[0], own_leads());
            let is_change = (moves || around.iter().any(|word| listed(CUES.comparatives, word)))
                && slot.kind != SlotType::Time;
            // The examples may have such a word after a value, as "80% down" has.
            let tells_way = |word: &String| listed(CUES.directions, word) && word == around[1];
            let takes_changes = own().count() == 0
                || own().any(|word| listed(CUES.comparatives, word))
                || own().skip(1).step_by(2).any(tells_way);
            // A bare number is an hour only after a word such as "at".
            let is_no_time = slot.kind == SlotType::Time
                && matches!(token.entity, Entity::Quantity(Quantity::Number(..)))
                && !listed(CUES.hour_leads, around[0]);
            if is_no_time {
                continue;
            }
            if is_change && !takes_changes {
                changes.push((number, at));
                continue;
            }

            let Some(slot_value) = slot_value(slot, &tokens[at..], is_change) else { continue };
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
                + 0.3 * f32::from(slot_value.is_ok())
                + 0.1 * f32::from(slot.required);
            pairs.push((merit, number, at, slot_value));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut used = Vec::new();
    for (_, number, at, slot_value) in pairs {
        if !values.contains_key(&number) && !used.contains(&at) {
            let (name, slot) = spec.slots.get_index(number).expect("it is the entry's");
            let refused =
                |problem| Obstacle::plain(Reason::BadValue { slot: Some(spoken(name)), problem });
            let places = if spec.built_in { vec![at] } else { list_around(tokens, at, &used) };
            let mut slot_value = slot_value.map_err(refused)?;
            let mut all = Vec::new();
            for place in &places {
                let each =
                    self::slot_value(slot, &tokens[*place..], false).filter(|_| *place != at);
                all.push(each.transpose().map_err(refused)?.unwrap_or(slot_value.clone()).value);
            }
            (slot_value.value, slot_value.more) = (all.remove(0), all);
            values.insert(number, slot_value);
            let has_unit = |next: &usize| {
                let is_unit = |token: &Token| units::measure(&token.word.text).is_some();
                slot.own_unit().is_some() && tokens.get(*next).is_some_and(is_unit)
            };
            used.extend(
                places.iter().map(|place| place + 1).filter(has_unit).chain(places.clone()),
            );
        }
    }
    if changes.iter().any(|(number, at)| !values.contains_key(number) && !used.contains(at)) {
        return Err(Obstacle::misfit(Reason::RelativeValue));
    }
    *tokens = tokens
        .drain(..)
        .enumerate()
        .filter(|(at, _)| !used.contains(at))
        .map(|(_, token)| token)
        .collect();
    Ok(())
}

/// Whether the number at `at` stands for a thing, and so is no value: "one of the belts", "the porch one".
fn counts_things(spec: &IntentSpec, tokens: &[Token], at: usize) -> bool {
    let (token, next) = (&tokens[at], tokens.get(at + 1));
    let before = at.checked_sub(1).map(|at| &tokens[at]);
    let is_before_a_kind = next.is_some_and(|it| matches!(it.entity, Entity::Kind { .. }));
    let is_bare = matches!(token.entity, Entity::Quantity(Quantity::Number(_, None)));
    let is_pronoun = token.is_one()
        && (next.is_some_and(|it| it.is(CUES.partitive))
            || before.is_some_and(|it| it.is_place() || it.entity == Entity::Part));
    // An owner's intent may well take the number of things, as in "order one lamp".
    is_bare && (is_pronoun || spec.built_in && token.is_one() && is_before_a_kind)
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
fn list_around(tokens: &[Token], at: usize, used: &[usize]) -> Vec<usize> {
    let unit = |at: usize| match tokens[at].entity {
        Entity::Quantity(Quantity::Number(_, unit)) if !used.contains(&at) => Some(unit),
        _ => None,
    };
    let is_alike = |other: &usize| *other == at || unit(at).is_some() && unit(*other) == unit(at);
    let alike: Vec<_> = (0..tokens.len()).filter(is_alike).collect();
    let mut lists = alike.chunk_by(|a, b| are_listed(tokens, *a..a + 1, *b..b + 1));
    lists.find(|list| list.contains(&at)).unwrap_or_default().into()
}

/// For each value in the examples: its slot, and the word before and after it.
fn surroundings(spec: &IntentSpec) -> Vec<(usize, [String; 2])> {
    let marked = spec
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
    tokens: &mut Vec<Token>,
    lists: bool,
) -> Result<Option<SlotValue>, Obstacle> {
    let (mut found, mut at): (Vec<(Range<usize>, &Value)>, _) = (Vec::new(), 0);
    while at < tokens.len() && !slot.named.is_empty() {
        let matches = slot
            .named
            .iter()
            .filter_map(|(value, words)| Some((words.starting(&tokens[at..])?, value)));
        let free = !tokens[at].is_target() && place_lead(tokens, at) == 0;
        let longest = matches.max_by_key(|found| found.0).filter(|_| free);
        found.extend(longest.map(|(length, value)| (at..at + length, value)));
        at += longest.map_or(1, |(length, _)| length);
    }
    // In "from red to blue", the first is only what it is now.
    let is_old = |place: &Range<usize>| place.start > 0 && tokens[place.start - 1].is(CUES.from);
    let wanted = &found[usize::from(found.len() == 2 && is_old(&found[0].0))..];
    let mut values: Vec<_> = wanted.iter().map(|(_, value)| (*value).clone()).collect();
    values.dedup();
    let is_list =
        wanted.windows(2).all(|two| are_listed(tokens, two[0].0.clone(), two[1].0.clone()));
    if values.len() > 1 && !(lists && is_list) {
        return Err(Obstacle::plain(Reason::SeveralValues(spoken(name))));
    }
    found.into_iter().rev().for_each(|(place, _)| drop(tokens.drain(place)));
    let first = (!values.is_empty()).then(|| values.remove(0));
    Ok(first.map(|value| SlotValue { more: values, ..value.into() }))
}

/// The first date, unless that is ambiguous.
fn date(tokens: &mut Vec<Token>, Setting { today, .. }: Setting) -> Option<Value> {
    let said = Vec::from_iter(tokens.iter().map(AsRef::as_ref));
    let (at, (date, length)) =
        (0..said.len()).find_map(|at| Some((at, LANGUAGE.date_at(&said[at..], today)?)))?;
    let date = date?.to_string();
    tokens.drain(at..at + length);
    Some(date.into())
}

fn area(tokens: &mut Vec<Token>, Setting { home, here, .. }: Setting) -> Option<Value> {
    let room = |token: &Token| match token.entity {
        Entity::Place(place) => Some(place),
        Entity::Here => home.place(here?),
        _ => None,
    };
    let is_area =
        |token: &Token| room(token).is_some_and(|place| home.places[place].level == Level::Area);
    let token = tokens.remove(tokens.iter().position(is_area)?);
    Some(home.places[room(&token)?].name.as_str().into())
}
