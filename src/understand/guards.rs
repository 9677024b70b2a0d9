//! Words that a reading leaves over, and that were surely meant to change something. These checks
//! hold whatever the classifier or the model thinks, and only ever decline.

use super::catalogue::Entry;
use super::grammar::{is_content, unnamed, unusual};
use super::mentions::{Item, Mark, is_purpose};
use super::obstacle::Obstacle;
use crate::home::Action;
use crate::language::{CUES, PHRASES, Quantity, Reason};

/// Looks for a word where a room's or a device's name would stand, so that nothing else is switched
/// in its place. One that sounds like a name is refused, and any other is returned as a doubt.
/// `common` tells the words that commands are built from.
pub fn check_names(
    entry: &Entry,
    items: &[Item],
    common: &dyn Fn(&str) -> bool,
) -> Result<Option<Reason>, Obstacle> {
    let (names_device, mut doubt) = (items.iter().any(Item::is_device), None);
    let is_open = |item: &Item| is_content(item) && !item.is(CUES.idle_words);
    for (at, item) in items.iter().enumerate().filter(|(_, item)| is_open(item)) {
        let follows = |back: usize, list| at >= back && items[at - back].is(list);
        let (word, after) = (item.word.text.as_str(), items.get(at + 1));
        let is_usual = entry.says(&[word]);
        let after_article = follows(1, CUES.definite);
        let names_next = after.is_some_and(|next| match next.mark {
            Mark::Kind { word, .. } => !is_purpose(word),
            _ => next.mark == Mark::Part,
        });
        let qualifies =
            names_next && (item.thing && (after_article || !is_usual) || !common(word) && at > 0);
        let leads = if common(word) { CUES.inside } else { CUES.inside_or_near };
        let is_where =
            after_article && follows(2, leads) || follows(1, CUES.in_or_at) && !common(word);
        let is_listed = after_article && follows(2, CUES.list_joints) && item.thing;
        let is_object = !names_device && !entry.domains.is_empty() && (after_article || item.thing);
        let unknown = || Reason::UnknownName(word.into());
        let is_name =
            qualifies || !is_usual && (is_where && (item.thing || !common(word)) || is_listed);
        if is_name && item.thing {
            return Err(Obstacle::plain(unknown()));
        }
        if is_name || is_object && !is_usual && (item.thing || !common(word)) {
            doubt.get_or_insert_with(unknown);
        }
    }
    Ok(doubt)
}

/// Looks for a part or a setting of a device that the examples don't know, as in "set the bass on
/// the radio to 5". The command may then be for that, and not for the device. Returns the doubt.
pub fn unknown_part(entry: &Entry, items: &[Item]) -> Option<Reason> {
    let leads_to_device = |at: &usize| {
        let next = items[at + 1..].iter().find(|it| !it.is_determiner() && !it.is_place());
        items[*at].is(CUES.belonging) && next.is_some_and(Item::is_device)
    };
    let part_before = |at: usize| {
        let noun = items[..at].iter().rev().take_while(|it| is_content(it)).count();
        let (before, part) = items[..at].split_at(at - noun);
        let is_unknown = |item: &&Item| !item.is(CUES.idle_words) && !entry.says(&[item.as_ref()]);
        part.iter()
            .find(is_unknown)
            .filter(|_| before.last().is_some_and(|it| it.is(CUES.definite)))
    };
    let part = (0..items.len()).filter(leads_to_device).find_map(part_before)?;
    (!entry.question).then(|| Reason::UnusedName(part.word.text.clone()))
}

/// Refuses a time, a condition or a value that nothing takes. `others` are the entry's siblings,
/// whose values it must not drop either.
pub fn check_leftovers(entry: &Entry, others: &[Entry], items: &[Item]) -> Result<(), Obstacle> {
    let (said, habits) = (unnamed(items), entry.habits);
    let has = |list| unusual(entry, list, &said).is_some();
    // An owner's intent that only asks, or whose examples speak of times, drops nothing by these.
    let is_lenient = !entry.built_in && habits.asks || entry.action() == Action::ListScheduled;
    if has(&PHRASES.other_time) && !is_lenient && (entry.built_in || !habits.has_times) {
        return Err(Obstacle::plain(Reason::OtherTime));
    }
    if has(&PHRASES.condition) && !is_lenient && !entry.question {
        return Err(Obstacle::plain(Reason::Condition));
    }
    let takes_any_number = !entry.built_in && habits.has_loose_numbers;
    let related = |other: &&Entry| {
        !other.question
            && other.implies.as_ref().is_some_and(|domain| entry.domains.contains(domain))
    };
    let slots = || others.iter().filter(related).flat_map(|other| other.slots.values());
    let is_value = |item: &Item| {
        let mut named = slots().filter(|slot| slot.required).flat_map(|slot| &slot.named);
        item.mark == Mark::Word
            && named.any(|named| named.1.starting(&[item]).is_some())
            && !entry.says(&[&item.word.text])
    };
    let is_number = |item: &Item| matches!(item.mark, Mark::Quantity(_)) && !item.is_one();
    match items.iter().find(|item| is_number(item) && !takes_any_number || is_value(item)) {
        Some(Item { mark: Mark::Quantity(Quantity::Time(_)), .. }) => {
            Err(Obstacle::plain(Reason::OtherTime))
        }
        Some(item) => Err(Obstacle::misfit(Reason::UnusedValue(item.word.text.clone()))),
        None => Ok(()),
    }
}
