//! A command that was declined, for a larger model: what that is told, and the checks on what it proposes.

use super::catalogue::{Entry, Slot, SlotType};
use super::decide::MAX_CLAUSES;
use super::draft::{Draft, Setting};
use super::learn::Scope;
use super::mentions::{HomeIndex, Item, Level, Mark, plain_items};
use super::{Parser, Said, grammar, guards, reading, skill::Skill, slots::Filling};
use crate::engine::Pace;
use crate::home::Intent;
use crate::language::Brief;
use crate::language::{CUES, Duration, PROMPTS, Quantity, Reason, words};
use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Of a larger home, the devices that the words point to are sent first.
const MAX_DEVICES: usize = 300;
const EXAMPLES: usize = 2;
/// Nothing has been measured of that model, and a reply must give a number.
const CONFIDENCE: f32 = 0.5;

#[derive(Deserialize)]
struct Proposal {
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
    pub(super) fn setting<'a>(&'a self, said: &Said<'a>) -> Setting<'a> {
        Setting { text: said.text, home: &self.home, here: said.area, acts: said.acts }
    }

    pub fn brief(&self, said: &Said, pace: &mut Pace) -> Result<Brief> {
        let (home, skills) = (&self.home, self.knowledge.skills(said.acts));
        let items = reading::items(skills, &self.models, self.setting(said), pace)?;
        let mut ids: Vec<_> = (0..home.devices().len()).collect();
        if ids.len() > MAX_DEVICES {
            let named = named(home, &items);
            ids.sort_by_cached_key(|id| {
                let is_here =
                    said.area.is_some() && home.devices()[*id].area.as_deref() == said.area;
                (std::cmp::Reverse(named.iter().filter(|ids| ids.contains(id)).count()), !is_here)
            });
            ids.truncate(MAX_DEVICES);
        }
        let devices = || ids.iter().map(|id| &home.devices()[*id]);
        let has_devices = |entry: &&Entry| {
            entry.domains.is_empty() && !(entry.built_in && ids.is_empty())
                || devices().any(|it| entry.domains.contains(&it.domain))
        };
        let all = || skills.iter().flat_map(|skill| &skill.catalogue.entries);
        let entries = || all().filter(has_devices).filter(|entry| may_be_proposed(entry));

        let mut instruction = format!(
            "{upstream_command}\n\nIntents:\n",
            upstream_command = PROMPTS.upstream_command
        );
        for entry in entries() {
            let examples: Vec<_> =
                entry.examples.iter().take(EXAMPLES).map(|it| &it.text).collect();
            instruction += &line(json!({
                "intent": entry.key, "does": entry.description, "examples": examples,
                "domains": entry.domains, "slots": slot_schemas(entry),
            }));
        }
        instruction += if ids.is_empty() { "" } else { "\nDevices:\n" };
        for it in devices() {
            instruction += &line(json!({
                "id": it.id, "name": it.name, "aliases": it.aliases, "domain": it.domain,
                "room": it.area, "floor": it.floor,
            }));
        }
        let shapes: Vec<_> = entries().map(entry_schema).collect();
        let intents =
            json!({ "type": "array", "maxItems": MAX_CLAUSES, "items": { "anyOf": shapes } });
        let mut schema = closed(json!({ "intents": intents }), &["intents"]);
        if !ids.is_empty() {
            let id = json!({ "enum": Vec::from_iter(devices().map(|device| &device.id)) });
            schema["$defs"]["ids"] =
                json!({ "type": "array", "minItems": 1, "maxItems": ids.len(), "items": id });
        }
        Ok(Brief { instruction, case: json!({ "said": said.text, "in_room": said.area }), schema })
    }

    /// The proposed intents, which may be none, or why they are refused.
    pub fn vet(
        &self,
        said: &Said,
        proposal: &str,
        pace: &mut Pace,
    ) -> Result<Result<Vec<Intent>, String>> {
        let (setting, skills) = (self.setting(said), self.knowledge.skills(said.acts));
        let items = reading::items(skills, &self.models, setting, pace)?;
        let check = || {
            let Proposal { intents } = serde_json::from_str(proposal)
                .map_err(|_| "It is not the JSON that was asked for.")?;
            if intents.len() > MAX_CLAUSES {
                return Err(format!("It has over {MAX_CLAUSES} intents."));
            }
            let drafts = intents.iter().map(|proposed| draft(proposed, skills, &items, setting));
            let mut drafts = drafts.collect::<Result<Vec<_>, _>>()?;
            check_quantities(&drafts, skills, &items)?;
            let mut seen = std::collections::HashSet::new();
            drafts.retain(|draft| seen.insert(draft.intent(skills, setting.home).to_string()));
            self.intents(drafts, said).map_err(|reason| reason.to_string())
        };
        Ok(check())
    }
}

/// What works on piwit's own memory, or stands for other sentences, is not left to another model.
fn may_be_proposed(entry: &Entry) -> bool {
    !entry.action().is_piwits_own() && !entry.surveys && entry.steps.is_empty()
}

/// For each name, kind or place that was said, the devices that fit it.
fn named(home: &HomeIndex, items: &[Item]) -> Vec<Vec<usize>> {
    items.chunks(1).filter_map(|item| home.matching(item)).collect()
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

fn entry_schema(entry: &Entry) -> Value {
    let needed = entry.slots.iter().filter(|(_, slot)| slot.required && slot.default.is_none());
    let slots = closed(slot_schemas(entry), &Vec::from_iter(needed.map(|(name, _)| &**name)));
    let targets = match entry.domains.is_empty() {
        true => json!({ "const": [] }),
        false => json!({ "$ref": "#/$defs/ids" }),
    };
    let properties =
        json!({ "intent": { "const": entry.key }, "targets": targets, "slots": slots });
    closed(properties, &["intent", "targets", "slots"])
}

fn slot_schemas(entry: &Entry) -> Value {
    let schema = |(name, slot): (&String, &Slot)| {
        let (mut schema, unit) = match slot.kind {
            SlotType::Internal => return None,
            SlotType::Text => (json!({ "type": "string", "maxLength": 200 }), None),
            SlotType::Area => (json!({ "type": "string" }), Some("a room")),
            SlotType::Time => (json!({ "type": "string" }), Some("HH:MM")),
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
    entry.slots.iter().filter_map(schema).collect()
}

fn draft(
    proposed: &Proposed,
    skills: &[Skill],
    items: &[Item],
    setting: Setting,
) -> Result<Draft, String> {
    let number_in = |skill: &Skill| {
        skill
            .catalogue
            .entries
            .iter()
            .position(|it| it.key == proposed.intent && may_be_proposed(it))
    };
    let found = skills.iter().rev().find_map(|skill| Some((skill, number_in(skill)?)));
    let (skill, number) = found.ok_or("It names an intent that is not in the catalogue.")?;
    let (entry, home) = (&skill.catalogue.entries[number], setting.home);
    let mut draft = Draft { confidence: CONFIDENCE, ..Draft::empty(skill.scope, number) };

    for (name, value) in proposed.slots.iter().filter(|(_, value)| !value.is_null()) {
        let wrong = || format!("It gives {} a slot or a value that it doesn't take.", entry.key);
        let (at, _, slot) = entry.slots.get_full(name).ok_or_else(wrong)?;
        let filling = filling(slot, value, setting, &mut draft).ok_or_else(wrong)?;
        draft.values.insert(at, filling);
    }
    if draft.missing(entry).is_some() {
        return Err(format!("It leaves out a value that {} needs.", entry.key));
    }

    let mut rest =
        if skill.scope == Scope::Home { items.to_vec() } else { plain_items(&words(setting.text)) };
    rest.retain(|item| !draft.quotes(item));
    let named = named(home, &rest);
    let fits = |id: &usize| {
        entry.domains.contains(&home.devices()[*id].domain)
            && (named.is_empty() || named.iter().any(|ids| ids.contains(id)))
    };
    let targets = proposed.targets.iter().map(|id| home.number(id).filter(fits));
    let targets: Option<Vec<_>> = targets.collect();
    draft.targets = targets
        .filter(|targets| targets.is_empty() == entry.domains.is_empty())
        .ok_or(format!("Its devices don't fit {}, or what was said.", entry.key))?;
    draft.targets.sort_unstable();
    draft.targets.dedup();
    draft.note_kept_on(entry, &rest, home);

    let common = |word: &str| skill.learnt.is_common(word);
    let unknown_name = match skill.scope {
        Scope::Home => {
            guards::check_names(entry, &rest, &common).map_err(|it| it.reason.to_string())?
        }
        _ => None,
    };
    let tells = !entry.question && !entry.remark && grammar::is_statement(&grammar::unnamed(&rest));
    let statement = (tells && entry.built_in).then_some(Reason::Statement);
    if let Some(doubt) = grammar::doubt(entry, &rest).or(statement).or(unknown_name) {
        return Err(doubt.to_string());
    }
    // Whether its values take up the numbers is checked for all drafts together.
    rest.retain(|item| !matches!(item.mark, Mark::Quantity(_)));
    guards::check_leftovers(entry, &[], &rest).map_err(|it| it.reason.to_string())?;
    Ok(draft)
}

/// The value, if the slot takes it. A text must be a stretch of the request, which is noted in `draft`.
fn filling(slot: &Slot, value: &Value, setting: Setting, draft: &mut Draft) -> Option<Filling> {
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
            draft.quoted.push(start..start + wanted.len());
            Some(setting.text[start..start + wanted.len()].into())
        }
    };
    value.map(Filling::from)
}

/// A number or a delay that was said and that nothing takes was surely meant to change something.
fn check_quantities(drafts: &[Draft], skills: &[Skill], items: &[Item]) -> Result<(), String> {
    let is_taken = |item: &Item| {
        let Mark::Quantity(quantity) = item.mark else { return true };
        let takes = |draft: &Draft| {
            let slots = &draft.entry(skills).slots;
            draft.quotes(item) || draft.values.keys().any(|at| slots[*at].value(quantity).is_some())
        };
        item.is_one() || drafts.is_empty() || drafts.iter().any(takes)
    };
    match items.iter().find(|item| !is_taken(item)) {
        Some(item) => Err(Reason::UnusedValue(item.word.text.clone()).to_string()),
        None => Ok(()),
    }
}
