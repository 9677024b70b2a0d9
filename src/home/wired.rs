//! Devices and intents that name their own topics.

use super::{Action, Device, Failure, Intent, Outgoing, Plan, State, StateCache, Switching};
use crate::base::json::plain;
use crate::base::template::{Payload, Template};
use serde_json::{Map, Value};

/// The keys of a payload table, beside those that switch the device.
pub const FURTHER_KEYS: [&str; 2] = ["toggle", "stop"];

/// The message for an intent, if the intent or its device has a topic. `area` is the speaker's room.
pub fn plan(
    intent: &Intent,
    device: Option<&Device>,
    area: Option<&str>,
) -> Option<Result<Plan, Failure>> {
    // An owner's intent that the device has no payload for is left to other ways.
    let is_final = |plan: &Result<_, _>| plan.is_ok() || intent.own.is_none();
    own_plan(intent, device, area).or_else(|| device_plan(intent, device?, area).filter(is_final))
}

/// The topics to which a device's "on" and "off" go, in lower case.
pub(super) fn topics(device: &Device) -> Vec<String> {
    let topic = |action| {
        let values = values(&Intent::new(action, Vec::new(), Map::new()), Some(device), None);
        Some(device.topic.as_ref()?.topic(&values).ok()?.to_lowercase())
    };
    [Action::TurnOn, Action::TurnOff].into_iter().filter_map(topic).collect()
}

/// What a device is sent to switch it on or off.
pub(super) fn switch_payload(device: &Device, action: &Action) -> Option<String> {
    let intent = Intent::new(action.clone(), Vec::new(), Map::new());
    match device_plan(&intent, device, None)?.ok()?.outgoing {
        Outgoing::Publish { payload, .. } => Some(payload),
        Outgoing::Call { .. } => None,
    }
}

fn command(intent: &Intent, device: &Device) -> Option<&'static str> {
    Switching::of(&device.domain).command(&intent.action)
}

fn values(intent: &Intent, device: Option<&Device>, area: Option<&str>) -> Map<String, Value> {
    let given = [
        ("intent", Some(intent.action.to_string())),
        ("state", device.and_then(|device| command(intent, device)).map(str::to_uppercase)),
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
) -> Result<Plan, Failure> {
    let outgoing = topic.and_then(|topic| Ok(Outgoing::Publish { topic, payload: payload? }));
    let outgoing = outgoing.map_err(|error| Failure::Template(error.to_string()))?;
    Ok(Plan { outgoing, slots: intent.slots.clone() })
}

/// For a user's intent that has a topic. Its payload is by default its slots, as JSON.
fn own_plan(
    intent: &Intent,
    device: Option<&Device>,
    area: Option<&str>,
) -> Option<Result<Plan, Failure>> {
    let (own, values) = (intent.own.as_ref()?, values(intent, device, area));
    let slots = || Ok(Value::from(intent.slots.clone()).to_string());
    let payload = own.payload.as_ref().map_or_else(slots, |payload| payload.payload(&values));
    Some(publish(intent, own.topic.as_ref()?.topic(&values), payload))
}

/// For a device that has a topic. A value that its templates would drop is refused.
fn device_plan(
    intent: &Intent,
    device: &Device,
    area: Option<&str>,
) -> Option<Result<Plan, Failure>> {
    let (topic, action) = (device.topic.as_ref()?, command(intent, device));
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
    let stop = Template::try_from("STOP".to_owned()).expect("it is valid");
    let further = [Action::Toggle, Action::StopMoving].iter().position(|it| *it == intent.action);
    let template = match &device.payload {
        None if intent.action == Action::StopMoving => Some(&stop),
        None => action.map(|_| &usual),
        Some(Payload::Any(template)) => Some(template).filter(takes_slots).filter(names_intent),
        Some(Payload::ByAction(all)) => {
            let mut by_slot = intent.slots.keys().filter_map(|slot| all.get(&slot.to_lowercase()));
            let by_action =
                action.or(further.map(|at| FURTHER_KEYS[at])).and_then(|it| all.get(it));
            all.get(&intent.action.name().to_lowercase())
                .filter(takes_slots)
                .or(by_action)
                .or(by_slot.find(takes_slots))
        }
    };
    let values = values(intent, Some(device), area);
    let plan =
        |template: &Template| publish(intent, topic.topic(&values), template.payload(&values));
    Some(template.map_or(Err(Failure::Unsupported), plan))
}

pub(super) fn state(device: &Device, states: &StateCache) -> Option<State> {
    let message = states.get(&device.state_topic.as_ref()?.0)?;
    let value = match &device.state_key {
        Some(key) => key.split('.').try_fold(&message, |within, key| within.get(key))?,
        None if message.is_object() => message.get("state")?,
        None => &message,
    };
    let switching = Switching::of(&device.domain);
    let ([on, off], [is_on, is_off]) = (switching.commands(), switching.states());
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
    // A plain `brightness` may be out of 100, 254 or 255, so it is not read.
    let level = |slots: &[&str]| slots.iter().find_map(|slot| message.get(slot)?.as_f64());
    Some(State {
        unit: device.unit.clone(),
        percent: state.percent.or(level(&["position", "percentage", "brightness_pct"])),
        setpoint: level(&["setpoint"]),
        ..state
    })
}
