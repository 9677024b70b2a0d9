//! A sentence with its names taken out: "dim Ann's bedside to 5%" is "dim light to 50 percent".
//!
//! The classifier sees only this, so it does not have to learn again when devices change.

use super::{HomeIndex, Level, kinds::KINDS};
use crate::language::{CUES, Quantity, Unit, Word};
use crate::understand::read::{Entity, Token, span};

pub fn outline(home: &HomeIndex, tokens: &[Token]) -> Vec<Word> {
    let (mut outline, mut at): (Vec<Word>, _) = (Vec::new(), 0);
    // Once its up and down have changed places, an awning goes as any other cover does.
    let (mut after_device, is_turned) = (false, tokens.iter().any(|it| it.is_turned));
    let is_floor = |it: &Token| matches!(it.entity, Entity::Place(at) if home.places[at].level == Level::Floor);
    while at < tokens.len() {
        let lead = place_lead(tokens, at);
        let run = tokens[at + lead..].iter().take_while(|token| token.is_target()).count();
        let group = &tokens[at..at + lead + run.max(1)];
        let span = span(group);
        at += group.len();
        let text = match &group[0].entity {
            _ if group.iter().any(Token::is_device) && is_turned => CUES.stand_ins.cover,
            _ if group.iter().any(Token::is_device) => noun(home, group),
            _ if run > 0
                && after_device
                && (lead == 0 || outline[outline.len() - 1].text != CUES.stand_ins.vacuum) =>
            {
                let device = outline.last_mut().expect("the device is there");
                device.span.end = device.span.end.max(span.end);
                continue;
            }
            _ if run > 0 && group.iter().any(is_floor) => CUES.stand_ins.floor,
            _ if lead > 0 => CUES.stand_ins.in_room,
            _ if run > 0 => CUES.stand_ins.room,
            Entity::Count(_) => continue,
            Entity::Quantity(Quantity::Number(..0.0, _)) => CUES.stand_ins.negative_number,
            Entity::Quantity(Quantity::Number(_, Some(Unit::Percent))) => CUES.stand_ins.percent,
            Entity::Quantity(Quantity::Number(
                _,
                Some(Unit::Degrees | Unit::Celsius | Unit::Fahrenheit),
            )) => CUES.stand_ins.degrees,
            Entity::Quantity(Quantity::Number(_, Some(Unit::Kelvin))) => CUES.stand_ins.kelvin,
            Entity::Quantity(Quantity::Number(1000.0.., None)) => CUES.stand_ins.large_number,
            Entity::Quantity(Quantity::Number(..)) => CUES.stand_ins.number,
            Entity::Quantity(Quantity::Duration(_)) => CUES.stand_ins.duration,
            Entity::Quantity(Quantity::Time(_)) => CUES.stand_ins.time,
            _ => &group[0].word.text,
        };
        after_device = group.iter().any(Token::is_device);
        outline.push(Word { text: text.into(), span });
    }
    outline
}

/// The number of words at `at` that lead up to a place, as "in the" does in "in the hall".
pub fn place_lead(tokens: &[Token], at: usize) -> usize {
    let rest = &tokens[at..];
    let lead = 1 + rest[1..].iter().take_while(|token| token.is(CUES.before_a_place)).count();
    let run = rest[lead..].iter().take_while(|token| token.is_target());
    let is_place = run.clone().count() > 0 && run.clone().all(Token::is_place);
    // "On" is more often a command's own word: "turn on the hall", "lamps on upstairs".
    let after_verb = at == 0 || tokens[at - 1].is(CUES.switching_verbs);
    let on_a_floor = rest[0].is(CUES.on) && lead > 1 && !after_verb;
    let compound = rest.get(lead + run.count()).is_some_and(|token| token.is(CUES.timers));
    if is_place && !compound && (rest[0].is(CUES.within) || on_a_floor) { lead } else { 0 }
}

fn noun(home: &HomeIndex, group: &[Token]) -> &'static str {
    let of_kind = |token: &Token| match token.entity {
        Entity::Kind { word, .. } => {
            KINDS.called(word).next().filter(|kind| !kind.loose).map(|kind| kind.words[0].as_str())
        }
        _ => None,
    };
    let named = || home.noun_for(&home.described(group)?);
    group.iter().rev().find_map(of_kind).or_else(named).unwrap_or(CUES.stand_ins.device)
}
