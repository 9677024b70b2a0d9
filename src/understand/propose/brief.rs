//! What a larger model is told about a command that was declined: the intents and the devices, as
//! far as its context has room, and the form of its reply.

use super::MAX_COMMANDS;
use super::upstream::{may_be_proposed, named};
use crate::classify::Label;
use crate::engine::Pace;
use crate::home::Device;
use crate::language::{Brief, CUES, PROMPTS};
use crate::understand::catalogue::{IntentSpec, Slot, SlotType};
use crate::understand::{Parser, Said};
use anyhow::Result;
use serde_json::{Value, json};
use std::cmp::Reverse;

/// However large the context is, more would make each request slow and dear.
const MAX_DEVICES: usize = 300;
const EXAMPLES: usize = 2;
/// For the reply, and for what the server's template adds.
const RESERVED_TOKENS: usize = 500;
/// Of the room, the intents in full get this share, and all the intents that one. The rest is the devices'.
const FULL_INTENTS_SHARE: f32 = 0.3;
const INTENTS_SHARE: f32 = 0.55;

impl Parser {
    /// `context` is how many tokens that model can hold.
    pub fn brief(&self, said: &Said, context: usize, pace: &mut Pace) -> Result<Brief> {
        let case = json!({ "said": said.text, "in_room": said.area });
        let mut instruction = format!("{}\n\nIntents:\n", PROMPTS.upstream_command);
        let room = context.saturating_sub(RESERVED_TOKENS + tokens_in(&case.to_string()));
        let mut used = tokens_in(&instruction);
        let mut add = |line: String, share: f32| {
            let fits = (used + tokens_in(&line)) as f32 <= share * room as f32;
            if fits {
                used += tokens_in(&line);
                instruction += &line;
            }
            fits
        };

        let mut devices = self.devices_by_relevance(said, pace)?;
        let mut specs = self.intents_by_relevance(said, &devices, pace)?;
        let intents_share = if devices.is_empty() { 1.0 } else { INTENTS_SHARE };
        specs.retain(|spec| {
            let slots = spec.slots.iter().filter(|it| it.1.kind != SlotType::Internal);
            let short =
                json!({ "intent": spec.key, "slots": Vec::from_iter(slots.map(|it| it.0)) });
            add(line(in_full(spec)), FULL_INTENTS_SHARE) || add(line(short), intents_share)
        });
        if !devices.is_empty() {
            add("\nDevices, each as its id, its room and its names:\n".into(), 1.0);
        }
        let listed = devices.iter().take_while(|it| {
            let names = it.names().map(|name| json!(name));
            let place = Vec::from_iter(it.area.iter().chain(&it.floor).map(String::as_str));
            let row = [json!(it.id), json!(place.join(", "))].into_iter().chain(names);
            add(format!("{}\n", Value::from_iter(row)), 1.0)
        });
        devices.truncate(listed.count());
        specs.retain(|spec| spec.domains.is_empty() || !devices.is_empty());

        let shapes = Vec::from_iter(specs.into_iter().map(intent_schema));
        let intents =
            json!({ "type": "array", "maxItems": MAX_COMMANDS, "items": { "anyOf": shapes } });
        let mut schema = closed(json!({ "intents": intents }), &["intents"]);
        if !devices.is_empty() {
            let id = json!({ "enum": Vec::from_iter(devices.iter().map(|device| &device.id)) });
            schema["$defs"]["ids"] =
                json!({ "type": "array", "minItems": 1, "maxItems": devices.len(), "items": id });
        }
        Ok(Brief { instruction, case, schema })
    }

    /// First those that the words point to, then those in the speaker's room, and sensors last.
    fn devices_by_relevance(&self, said: &Said, pace: &mut Pace) -> Result<Vec<&Device>> {
        let named = named(&self.home, &self.read(self.setting(said), pace)?.tokens);
        let mut all = Vec::from_iter(self.home.devices().iter().enumerate());
        all.sort_by_cached_key(|(id, device)| {
            let is_here = said.area.is_some() && device.area.as_deref() == said.area;
            let mentions = named.iter().filter(|ids| ids.contains(id)).count();
            (Reverse(mentions), !is_here, device.is_sensor())
        });
        Ok(all.into_iter().take(MAX_DEVICES).map(|it| it.1).collect())
    }

    /// Those that these devices can do, the nearest to the words first.
    fn intents_by_relevance(
        &self,
        said: &Said,
        devices: &[&Device],
        pace: &mut Pace,
    ) -> Result<Vec<&IntentSpec>> {
        let has_devices = |spec: &&IntentSpec| {
            spec.domains.is_empty() && !(spec.built_in && devices.is_empty())
                || devices.iter().any(|it| spec.domains.contains(&it.domain))
        };
        let recognisers = self.knowledge.recognisers(said.acts).iter();
        let all = recognisers.flat_map(|it| &it.catalogue.specs).map(|it| &**it);
        let specs = Vec::from_iter(all.filter(has_devices).filter(|spec| may_be_proposed(spec)));
        let label = |spec: &&IntentSpec| Label {
            name: spec.key.clone(),
            description: spec.description.clone(),
            examples: Vec::new(),
        };
        let labels = Vec::from_iter(specs.iter().map(label));
        let likeness = self.classifier.likeness(&labels, said.text, pace)?;
        let mut ranked = Vec::from_iter(specs.into_iter().zip(likeness));
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(ranked.into_iter().map(|it| it.0).collect())
    }
}

/// An estimate for a tokenizer that we don't have: four letters a token, each digit by itself, and
/// nearly each sign.
fn tokens_in(text: &str) -> usize {
    let quarters = |c: char| match c {
        'a'..='z' | 'A'..='Z' | ' ' => 1,
        _ if c.is_ascii_punctuation() => 3,
        _ => 4 * c.len_utf8().div_ceil(2),
    };
    text.chars().map(quarters).sum::<usize>().div_ceil(4)
}

fn in_full(spec: &IntentSpec) -> Value {
    let examples = Vec::from_iter(spec.examples.iter().take(EXAMPLES).map(|it| &it.text));
    json!({
        "intent": spec.key, "does": spec.description, "examples": examples,
        "domains": spec.domains, "slots": slot_schemas(spec),
    })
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
