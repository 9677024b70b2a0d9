//! The last command for other devices: "and the hall", "no, the lamp", "the other one".

use crate::language::{CUES, PHRASES};
use crate::understand::read::names::{Asked, Targets};
use crate::understand::read::{Entity, Token, clauses, grammar};
use crate::understand::{Setting, candidate::Candidate};

pub fn retargeted(earlier: &Candidate, tokens: &[Token], setting: Setting) -> Option<Candidate> {
    let (spec, home, ids) = (&*earlier.intent, setting.home, &earlier.targets.ids);
    let first = &home.devices()[*ids.first()?];
    if let Some(length) = PHRASES.follow_up.the_other.starting(tokens) {
        return the_other(earlier, &tokens[length..], setting);
    }
    let lead = tokens.iter().take_while(|token| token.is(CUES.fragment_leads)).count();
    let mut tokens = tokens[lead..].to_vec();
    // "The one on the stairs".
    if let Some(at) = tokens.windows(2).position(|two| two[0].is_one() && two[1].is(CUES.on)) {
        tokens.remove(at + 1);
    }
    // After "the", any word of a name will do, however common: "and the back one".
    if !tokens.iter().any(Token::is_target) && tokens.first()?.is_determiner() {
        tokens
            .iter_mut()
            .filter(|token| grammar::is_content(token) && !token.is(CUES.choice_fillers))
            .for_each(|token| token.entity = Entity::Part);
    }
    let end = 1 + tokens.iter().rposition(Token::is_target)?;
    let (names, value) = tokens.split_at(end);
    if !names.split(|token| token.is(CUES.list_joints)).all(clauses::only_names) {
        return None;
    }
    let is_one_room = ids.iter().all(|id| home.devices()[*id].area == first.area);
    let here = first.area.as_deref().filter(|_| is_one_room).or(setting.here);
    let find = |kind: Option<Token>| {
        home.targets(&[names, kind.as_slice()].concat(), Asked { spec, here }).ok()
    };
    // A room alone means the same kind of device as before, and never whatever else is there.
    let is_whole = names.iter().any(|token| token.is_device() && token.entity != Entity::Part);
    let is_only_place = !names.iter().any(Token::is_device);
    let kinds = home.kinds_like(ids[0], &earlier.words.unused, is_only_place);
    let is_implied =
        spec.surveys || spec.or_sensor.is_some() || spec.implies.as_ref() == Some(&first.domain);
    let of_kind =
        kinds.into_iter().filter(|_| !is_whole && !spec.surveys).find_map(|kind| find(Some(kind)));
    let targets = of_kind.or_else(|| find(None).filter(|_| !is_only_place || is_implied))?;
    let mut candidate =
        Candidate { targets: home.with_swept(targets, names, spec), ..earlier.clone() };
    if names.iter().any(|token| matches!(token.entity, Entity::Kind { .. })) || is_whole {
        candidate.words.unused = names.iter().filter(|it| it.is_target()).cloned().collect();
    }
    match value.iter().all(clauses::is_filler) {
        true => Some(candidate),
        false => super::values::revalued(&candidate, value, true, setting)
            .map(|(candidate, _)| candidate),
    }
}

/// The others of its kind in the room of the last device.
fn the_other(earlier: &Candidate, rest: &[Token], setting: Setting) -> Option<Candidate> {
    let (home, &[id]) = (setting.home, &earlier.targets.ids[..]) else { return None };
    if !rest.iter().all(|token| token.is_device() || clauses::is_filler(token)) {
        return None;
    }
    let (devices, named) = (home.devices(), home.matching(rest));
    let is_other = |other: &usize| {
        let is_alike = (&devices[*other].domain, &devices[*other].area)
            == (&devices[id].domain, &devices[id].area);
        *other != id && is_alike && named.as_ref().is_none_or(|ids| ids.contains(other))
    };
    let ids = Vec::from_iter((0..devices.len()).filter(is_other));
    let targets = Targets {
        is_ambiguous: ids.len() > 1 || devices[id].domain == "switch",
        ..Targets::these(ids)
    };
    (!targets.ids.is_empty()).then(|| Candidate { targets, ..earlier.clone() })
}
