//! The checks on what a larger model proposes for a command that was declined.

use super::{MAX_COMMANDS, Proposal};
use crate::engine::Pace;
use crate::language::{Duration, Quantity, Reason, words};
use crate::understand::candidate::Candidate;
use crate::understand::catalogue::{IntentSpec, Slot, SlotType};
use crate::understand::learn::Scope;
use crate::understand::read::names::{HomeIndex, Level, Targets};
use crate::understand::read::values::SlotValue;
use crate::understand::read::{Entity, Token, plain_tokens};
use crate::understand::{Parser, Said, Setting, Verdict, check::check};
use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Nothing has been measured of that model, and a reply must give a number.
const CONFIDENCE: f32 = 0.5;

#[derive(Deserialize)]
struct Reply {
    intents: Vec<Proposed>,
}

#[derive(Deserialize)]
struct Proposed {
    intent: String,
    #[serde(default)]
    targets: Vec<String>,
    #[serde(default)]
    slots: Map<String, Value>,
}

impl Parser {
    /// What becomes of the larger model's reply, or why it is refused. It is checked and decided as any other proposal.
    pub fn vet(
        &self,
        said: &Said,
        reply: &str,
        pace: &mut Pace,
    ) -> Result<Result<Verdict, String>> {
        let setting = self.setting(said);
        let mut tokens = self.read(setting, pace)?.tokens;
        // The tagger knows only English, and takes other words for names or for talk.
        if self.is_foreign(&tokens) {
            tokens.iter_mut().for_each(|it| (it.tagged, it.is_aside) = (None, false));
        }
        let proposal = match candidates(reply, &tokens, setting) {
            Ok(all) => Proposal::only(Ok(all), setting),
            Err(why) => return Ok(Err(why)),
        };
        let decision = self.decide(check(proposal, setting), setting, pace)?.decision;
        self.verdict(&decision, setting, pace).map(Ok)
    }
}

fn candidates(reply: &str, tokens: &[Token], setting: Setting) -> Result<Vec<Candidate>, String> {
    let Reply { intents } =
        serde_json::from_str(reply).map_err(|_| "It is not the JSON that was asked for.")?;
    if intents.len() > MAX_COMMANDS {
        return Err(format!("It has over {MAX_COMMANDS} intents."));
    }
    let all =
        intents.iter().map(|it| candidate(it, tokens, setting)).collect::<Result<Vec<_>, _>>()?;
    // A number or a delay that was said and that nothing takes was surely meant to change something.
    let is_taken = |token: &Token| {
        let Entity::Quantity(quantity) = token.entity else { return true };
        let takes = |it: &Candidate| {
            it.quotes(token)
                || it.values.keys().any(|at| it.intent.slots[*at].value(quantity).is_some())
        };
        token.is_one() || all.is_empty() || all.iter().any(takes)
    };
    match tokens.iter().find(|token| !is_taken(token)) {
        Some(token) => Err(Reason::UnusedValue(token.word.text.clone()).to_string()),
        None => Ok(all),
    }
}

/// What works on piwit's own memory, or stands for other sentences, is not left to another model.
pub(super) fn may_be_proposed(spec: &IntentSpec) -> bool {
    !spec.action().is_piwits_own() && !spec.surveys && spec.steps.is_empty()
}

/// For each name, kind or place that was said, the devices that fit it.
pub(super) fn named(home: &HomeIndex, tokens: &[Token]) -> Vec<Vec<usize>> {
    tokens.chunks(1).filter_map(|token| home.matching(token)).collect()
}

fn candidate(proposed: &Proposed, tokens: &[Token], setting: Setting) -> Result<Candidate, String> {
    let mut all = setting.recognisers.iter().rev().flat_map(|it| &it.catalogue.specs);
    let spec = all.find(|it| it.key == proposed.intent && may_be_proposed(it));
    let (spec, home) =
        (spec.ok_or("It names an intent that is not in the catalogue.")?, setting.home);
    // It is asked only about words that no example explains.
    let mut candidate = Candidate::certain(spec);
    candidate.support.confidence = CONFIDENCE;

    for (name, value) in proposed.slots.iter().filter(|(_, value)| !value.is_null()) {
        let wrong = || format!("It gives {} a slot or a value that it doesn't take.", spec.key);
        let (at, _, slot) = spec.slots.get_full(name).ok_or_else(wrong)?;
        let slot_value = slot_value(slot, value, setting, &mut candidate).ok_or_else(wrong)?;
        candidate.values.insert(at, slot_value);
    }
    if candidate.missing().is_some() {
        return Err(format!("It leaves out a value that {} needs.", spec.key));
    }

    let mut rest = if spec.scope == Scope::Home {
        tokens.to_vec()
    } else {
        plain_tokens(&words(setting.text))
    };
    candidate.words.all = rest.clone();
    rest.retain(|token| !candidate.quotes(token) && !token.is_quantity());
    let named = named(home, &rest);
    let fits = |id: &usize| {
        spec.domains.contains(&home.devices()[*id].domain)
            && (named.is_empty() || named.iter().any(|ids| ids.contains(id)))
    };
    let targets = proposed.targets.iter().map(|id| home.number(id).filter(fits));
    let targets: Option<Vec<_>> = targets.collect();
    let mut ids = targets
        .filter(|targets| targets.is_empty() == spec.domains.is_empty())
        .ok_or(format!("Its devices don't fit {}, or what was said.", spec.key))?;
    ids.sort_unstable();
    ids.dedup();
    candidate.targets = home.with_swept(Targets::these(ids), &rest, spec);
    candidate.words.unused = rest;
    Ok(candidate)
}

/// The value, if the slot takes it. A text must be a stretch of the request, which is noted in `candidate`.
fn slot_value(
    slot: &Slot,
    value: &Value,
    setting: Setting,
    candidate: &mut Candidate,
) -> Option<SlotValue> {
    let checked = |quantity| slot.value(quantity)?.ok();
    let value = match slot.kind {
        SlotType::Internal => None,
        SlotType::Integer | SlotType::Number => checked(Quantity::Number(value.as_f64()?, None)),
        SlotType::Duration => {
            let duration = Duration([0.0, 0.0, value.as_f64()?]);
            return checked(Quantity::Duration(duration)).map(|_| duration.into());
        }
        SlotType::Time => {
            let (hours, minutes) = value.as_str()?.split_once(':')?;
            let (hours @ 0..24, minutes @ 0..60) = (hours.parse().ok()?, minutes.parse().ok()?)
            else {
                return None;
            };
            checked(Quantity::Time(hours * 60 + minutes))
        }
        SlotType::Date => {
            Some(value.as_str()?.parse::<jiff::civil::Date>().ok()?.to_string().into())
        }
        SlotType::Boolean => value.as_bool().map(Value::from),
        SlotType::List => slot.named.iter().map(|named| named.0.clone()).find(|it| it == value),
        SlotType::Area => {
            let place = &setting.home.places[setting.home.place(value.as_str()?)?];
            (place.level == Level::Area).then(|| place.name.as_str().into())
        }
        SlotType::Text => {
            let wanted =
                Some(value.as_str()?.trim().to_ascii_lowercase()).filter(|it| !it.is_empty())?;
            let start = setting.text.to_ascii_lowercase().find(&wanted)?;
            candidate.words.quoted.push(start..start + wanted.len());
            Some(setting.text[start..start + wanted.len()].into())
        }
    };
    value.map(SlotValue::from)
}
