//! A command that was declined, for a larger model: what that is told, and the checks on what it proposes.

use super::{MAX_COMMANDS, Proposal};
use crate::engine::Pace;
use crate::language::{Brief, CUES, Duration, PROMPTS, Quantity, Reason, words};
use crate::understand::candidate::Candidate;
use crate::understand::catalogue::{IntentSpec, Slot, SlotType};
use crate::understand::learn::Scope;
use crate::understand::read::names::{HomeIndex, Level, Targets};
use crate::understand::read::values::SlotValue;
use crate::understand::read::{Entity, Token, plain_tokens};
use crate::understand::{Parser, Said, Setting, Verdict, check::check};
use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Of a larger home, the devices that the words point to are sent first.
const MAX_DEVICES: usize = 300;
const EXAMPLES: usize = 2;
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
    pub fn brief(&self, said: &Said, pace: &mut Pace) -> Result<Brief> {
        let (home, recognisers) = (&self.home, self.knowledge.recognisers(said.acts));
        let tokens = self.read(self.setting(said), pace)?.tokens;
        let mut ids: Vec<_> = (0..home.devices().len()).collect();
        if ids.len() > MAX_DEVICES {
            let named = named(home, &tokens);
            ids.sort_by_cached_key(|id| {
                let is_here =
                    said.area.is_some() && home.devices()[*id].area.as_deref() == said.area;
                (std::cmp::Reverse(named.iter().filter(|ids| ids.contains(id)).count()), !is_here)
            });
            ids.truncate(MAX_DEVICES);
        }
        let devices = || ids.iter().map(|id| &home.devices()[*id]);
        let has_devices = |spec: &&IntentSpec| {
            spec.domains.is_empty() && !(spec.built_in && ids.is_empty())
                || devices().any(|it| spec.domains.contains(&it.domain))
        };
        let all = || recognisers.iter().flat_map(|it| &it.catalogue.specs).map(|it| &**it);
        let specs = || all().filter(has_devices).filter(|spec| may_be_proposed(spec));

        let mut instruction = format!(
            "{upstream_command}\n\nIntents:\n",
            upstream_command = PROMPTS.upstream_command
        );
        for spec in specs() {
            let examples: Vec<_> = spec.examples.iter().take(EXAMPLES).map(|it| &it.text).collect();
            instruction += &line(json!({
                "intent": spec.key, "does": spec.description, "examples": examples,
                "domains": spec.domains, "slots": slot_schemas(spec),
            }));
        }
        instruction += if ids.is_empty() { "" } else { "\nDevices:\n" };
        for it in devices() {
            instruction += &line(json!({
                "id": it.id, "name": it.name, "aliases": it.aliases, "domain": it.domain,
                "room": it.area, "floor": it.floor,
            }));
        }
        let shapes: Vec<_> = specs().map(intent_schema).collect();
        let intents =
            json!({ "type": "array", "maxItems": MAX_COMMANDS, "items": { "anyOf": shapes } });
        let mut schema = closed(json!({ "intents": intents }), &["intents"]);
        if !ids.is_empty() {
            let id = json!({ "enum": Vec::from_iter(devices().map(|device| &device.id)) });
            schema["$defs"]["ids"] =
                json!({ "type": "array", "minItems": 1, "maxItems": ids.len(), "items": id });
        }
        Ok(Brief { instruction, case: json!({ "said": said.text, "in_room": said.area }), schema })
    }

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
fn may_be_proposed(spec: &IntentSpec) -> bool {
    !spec.action().is_piwits_own() && !spec.surveys && spec.steps.is_empty()
}

/// For each name, kind or place that was said, the devices that fit it.
fn named(home: &HomeIndex, tokens: &[Token]) -> Vec<Vec<usize>> {
    tokens.chunks(1).filter_map(|token| home.matching(token)).collect()
}

/// An object on one line, without what is empty.
fn line(mut object: Value) -> String {
    let empty = [Value::Null, json!(""), json!([]), json!({})];
    object.as_object_mut().expect("it is an object").retain(|_, value| !empty.contains(value));
    format!("{object}\n")
}

fn closed(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn intent_schema(spec: &IntentSpec) -> Value {
    let needed = spec.slots.iter().filter(|(_, slot)| slot.required && slot.default.is_none());
    let slots = closed(slot_schemas(spec), &Vec::from_iter(needed.map(|(name, _)| &**name)));
    let targets = match spec.domains.is_empty() {
        true => json!({ "const": [] }),
        false => json!({ "$ref": "#/$defs/ids" }),
    };
    let properties = json!({ "intent": { "const": spec.key }, "targets": targets, "slots": slots });
    closed(properties, &["intent", "targets", "slots"])
}

fn slot_schemas(spec: &IntentSpec) -> Value {
    let schema = |(name, slot): (&String, &Slot)| {
        let (mut schema, unit) = match slot.kind {
            SlotType::Internal => return None,
            SlotType::Text => (json!({ "type": "string", "maxLength": 200 }), None),
            SlotType::Area => (json!({ "type": "string" }), Some("a room")),
            SlotType::Time => (json!({ "type": "string" }), Some("HH:MM")),
            SlotType::Date => (json!({ "type": "string" }), Some("YYYY-MM-DD")),
            SlotType::Boolean => (json!({ "type": "boolean" }), None),
            SlotType::Duration => (json!({ "type": "integer" }), Some("seconds")),
            SlotType::Integer => (json!({ "type": "integer" }), slot.unit.as_deref()),
            SlotType::Number => (json!({ "type": "number" }), slot.unit.as_deref()),
            SlotType::List => {
                (json!({ "enum": Vec::from_iter(slot.named.iter().map(|it| &it.0)) }), None)
            }
        };
        let [from, to] = [(CUES.from, slot.min), ("to", slot.max)]
            .map(|(word, limit)| limit.map(|limit| format!("{word} {limit}")));
        let about = [Some(&*slot.description), from.as_deref(), to.as_deref(), unit];
        let about = about.into_iter().flatten().collect::<Vec<_>>().join(" ");
        if !about.trim().is_empty() {
            schema["description"] = about.trim().into();
        }
        Some((name.clone(), schema))
    };
    spec.slots.iter().filter_map(schema).collect()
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
