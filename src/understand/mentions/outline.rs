//! A sentence with its names taken out: "dim Ann's bedside to 5%" is "dim light to 50 percent".
//!
//! The classifier and the model see only this, so neither has to learn again when devices change.

use super::{HomeIndex, Item, Mark, kinds::KINDS};
use crate::language::{CUES, Quantity, Unit, Word, extent};

pub fn outline(home: &HomeIndex, items: &[Item]) -> Vec<Word> {
    let (mut outline, mut at): (Vec<Word>, _) = (Vec::new(), 0);
    let mut after_device = false;
    while at < items.len() {
        let lead = place_lead(items, at);
        let run = items[at + lead..].iter().take_while(|item| item.is_target()).count();
        let group = &items[at..at + lead + run.max(1)];
        let span = extent(group.iter().map(|item| &item.word));
        at += group.len();
        let text = match &group[0].mark {
            _ if group.iter().any(Item::is_device) => noun(home, group),
            _ if run > 0
                && after_device
                && (lead == 0 || outline[outline.len() - 1].text != CUES.stand_ins.vacuum) =>
            {
                let device = outline.last_mut().expect("the device is there");
                device.span.end = device.span.end.max(span.end);
                continue;
            }
            _ if run > 0 && group.iter().any(|item| home.is_floor(item)) => CUES.stand_ins.floor,
            _ if lead > 0 => CUES.stand_ins.in_room,
            _ if run > 0 => CUES.stand_ins.room,
            Mark::Quantity(Quantity::Number(_, Some(Unit::Percent))) => CUES.stand_ins.percent,
            Mark::Quantity(Quantity::Number(
                _,
                Some(Unit::Degrees | Unit::Celsius | Unit::Fahrenheit),
            )) => CUES.stand_ins.degrees,
            Mark::Quantity(Quantity::Number(_, Some(Unit::Kelvin))) => CUES.stand_ins.kelvin,
            Mark::Quantity(Quantity::Number(1000.0.., None)) => CUES.stand_ins.large_number,
            Mark::Quantity(Quantity::Number(..)) => CUES.stand_ins.number,
            Mark::Quantity(Quantity::Duration(_)) => CUES.stand_ins.duration,
            Mark::Quantity(Quantity::Time(_)) => CUES.stand_ins.time,
            _ => &group[0].word.text,
        };
        after_device = group.iter().any(Item::is_device);
        outline.push(Word { text: text.into(), span });
    }
    outline
}

/// The number of words at `at` that lead up to a place, as "in the" does in "in the hall".
pub fn place_lead(items: &[Item], at: usize) -> usize {
    let rest = &items[at..];
    let lead = 1 + rest[1..].iter().take_while(|item| item.is(CUES.before_a_place)).count();
    let run = rest[lead..].iter().take_while(|item| item.is_target());
    let is_place = run.clone().count() > 0 && run.clone().all(Item::is_place);
    // "On" is more often a command's own word: "turn on the hall", "lamps on upstairs".
    let after_verb = at == 0 || items[at - 1].is(CUES.switching_verbs);
    let on_a_floor = rest[0].is(CUES.on) && lead > 1 && !after_verb;
    let compound = rest.get(lead + run.count()).is_some_and(|item| item.is(CUES.timers));
    if is_place && !compound && (rest[0].is(CUES.within) || on_a_floor) { lead } else { 0 }
}

fn noun(home: &HomeIndex, group: &[Item]) -> &'static str {
    let of_kind = |item: &Item| match item.mark {
        Mark::Kind { word, .. } => KINDS.called(word).next().map(|kind| kind.words[0].as_str()),
        _ => None,
    };
    let named = || {
        // A sensor often shares words with the device that it watches.
        let ids = home.described(group)?;
        let acts = |id: &&usize| !home.devices()[**id].is_sensor();
        ids.iter().find(acts).or(ids.first()).map(|id| home.about[*id].noun)
    };
    group.iter().rev().find_map(of_kind).or_else(named).unwrap_or(CUES.stand_ins.device)
}
