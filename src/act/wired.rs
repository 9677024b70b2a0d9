//! Devices and intents that name their own topics.

use super::{CANT, Errand, Heard, Plan, State};
use crate::intent::{Device, Intent};
use crate::template::{Payload, Template, plain};
use serde_json::{Map, Value};

/// For on and for off: the action, and the state that it leads to.
pub fn switching(domain: &str) -> [(&'static str, &'static str); 2] {
    match domain {
        "cover" | "valve" => [("open", "open"), ("close", "closed")],
        "lock" => [("lock", "locked"), ("unlock", "unlocked")],
        _ => [("on", "on"), ("off", "off")],
    }
}

fn action(intent: &Intent, device: &Device) -> Option<&'static str> {
    let at = ["HassTurnOn", "HassTurnOff"].iter().position(|name| *name == intent.name)?;
    Some(switching(&device.domain)[at].0)
}

fn values(intent: &Intent, device: Option<&Device>, area: Option<&str>) -> Map<String, Value> {
    let given = [
        ("intent", Some(intent.name.clone())),
        ("state", device.and_then(|device| action(intent, device)).map(str::to_uppercase)),
        ("target", device.map(|device| device.id.clone())),
        ("speaker_area", area.map(str::to_owned)),
    ];
    let given = given.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into())));
    given.chain(intent.slots.clone()).collect()
}

fn publish(
    intent: &Intent,
    topic: anyhow::Result<String>,
    payload: anyhow::Result<String>,
) -> Result<Plan, String> {
    let errand = topic.and_then(|topic| Ok(Errand::Publish { topic, payload: payload? }));
    Ok(Plan { errand: errand.map_err(|error| error.to_string())?, slots: intent.slots.clone() })
}

/// For a user's intent that has a topic. Its payload is by default its slots, as JSON.
pub fn own_plan(
    intent: &Intent,
    device: Option<&Device>,
    area: Option<&str>,
) -> Option<Result<Plan, String>> {
    let (own, values) = (intent.own.as_ref()?, values(intent, device, area));
    let slots = || Ok(Value::from(intent.slots.clone()).to_string());
    let payload = own.payload.as_ref().map_or_else(slots, |payload| payload.payload(&values));
    Some(publish(intent, own.topic.as_ref()?.topic(&values), payload))
}

/// For a device that has a topic. A value that its templates would drop is refused.
pub fn device_plan(
    intent: &Intent,
    device: &Device,
    area: Option<&str>,
) -> Option<Result<Plan, String>> {
    let (topic, action) = (device.topic.as_ref()?, action(intent, device));
    let takes_slots = |template: &&Template| {
        let names = &template.names() | &topic.names();
        intent.slots.keys().all(|slot| names.contains(slot))
    };
    // One text for everything could open what was to be closed.
    let names_intent = |template: &&Template| {
        let names = &template.names() | &topic.names();
        !intent.slots.is_empty()
            || names.contains("intent")
            || action.is_some() && names.contains("state")
    };
    let usual = Template::try_from("{{ state }}".to_owned()).expect("it is valid");
    let template = match &device.payload {
        None => action.map(|_| &usual),
        Some(Payload::Any(template)) => Some(template).filter(takes_slots).filter(names_intent),
        Some(Payload::ByAction(all)) => {
            let mut by_slot = intent.slots.keys().filter_map(|slot| all.get(&slot.to_lowercase()));
            let by_action = action.and_then(|action| all.get(action));
            all.get(&intent.name.to_lowercase())
                .filter(takes_slots)
                .or(by_action)
                .or(by_slot.find(takes_slots))
        }
    };
    let values = values(intent, Some(device), area);
    let plan =
        |template: &Template| publish(intent, topic.topic(&values), template.payload(&values));
    Some(template.map_or(Err(CANT.into()), plan))
}

pub fn state(device: &Device, heard: &Heard) -> Option<State> {
    let message = heard.get(&device.state_topic.as_ref()?.0)?;
    let value = match &device.state_key {
        Some(key) => key.split('.').try_fold(&message, |within, key| within.get(key))?,
        None if message.is_object() => message.get("state")?,
        None => &message,
    };
    let [(on, is_on), (off, is_off)] = switching(&device.domain);
    let text = plain(Some(value).filter(|value| !value.is_null())?);
    let is = |words: [&str; 5]| {
        device.domain != "sensor" && words.iter().any(|word| word.eq_ignore_ascii_case(&text))
    };
    let number = text.parse().ok();
    let state = match &*device.domain {
        "climate" if number.is_some() => State { temperature: number, ..State::of("unknown") },
        "cover" | "valve" if number > Some(1.0) => State { percent: number, ..State::of(is_on) },
        _ if is([on, is_on, "on", "true", "1"])
            || device.domain == "binary_sensor" && is(["open"; 5]) =>
        {
            State::of(is_on)
        }
        _ if is([off, is_off, "off", "false", "0"])
            || device.domain == "binary_sensor" && is(["closed"; 5]) =>
        {
            State::of(is_off)
        }
        _ => State::of(text),
    };
    Some(State { unit: device.unit.clone(), ..state })
}
