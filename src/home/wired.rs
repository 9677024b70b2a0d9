//! Devices and intents that name their own topics.

use super::colour::Colour;
use super::{
    Action, Device, Failure, Intent, NameHints, Outgoing, OwnIntent, Plan, Publication, Switching,
    guard, settings,
};
use crate::base::template::{Payload, Template};
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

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

/// An intent that sends what switches a device which the home does not have yet.
pub fn trial(
    device: &Device,
    turns_on: bool,
    label: String,
    hints: &dyn NameHints,
) -> Result<Intent, Failure> {
    let action = if turns_on { Action::TurnOn } else { Action::TurnOff };
    let plan = device_plan(&Intent::new(action, Vec::new(), Map::new()), device, None)
        .ok_or(Failure::NoRoute)??;
    let message = plan.outgoing.publications().first().ok_or(Failure::NoRoute)?;
    let [topic, payload] =
        [&message.topic, &message.payload].map(|text| Template::literal(text).ok());
    let own = OwnIntent {
        label,
        topic,
        payload: Some(payload.ok_or(Failure::Unsupported)?),
        ..OwnIntent::default()
    };
    let intent = Intent::new(Action::Own("TryDevice".into()), Vec::new(), Map::new());
    Ok(Intent { confirm: guard::is_protected(device, hints), own: Some(own), ..intent })
}

/// The topics to which a device's commands go, in lower case.
pub(super) fn topics(device: &Device) -> Vec<String> {
    let rendered = |action| {
        let values = values(&Intent::new(action, Vec::new(), Map::new()), Some(device), None);
        let all = device.topic.iter().chain(device.topics.values());
        all.filter_map(move |topic| Some(topic.topic(&values).ok()?.to_lowercase()))
    };
    let own = [Action::TurnOn, Action::TurnOff].into_iter().flat_map(rendered);
    own.chain(device.discovery.command_topics.iter().cloned()).collect()
}

/// What tells a device that has topics of its own from any other: how it is switched on.
pub(super) fn address(device: &Device) -> Option<String> {
    let topic = device.topic.iter().chain(device.topics.values()).next()?;
    let on = switch_message(device, &Action::TurnOn, None);
    Some(on.map_or(topic.as_str().into(), |it| format!("{} {}", it.topic, it.payload)))
}

/// Whether a message is one of the two that switch a device which has topics of its own.
pub fn switches(message: &Publication, device: &Device, area: Option<&str>) -> bool {
    [Action::TurnOn, Action::TurnOff]
        .iter()
        .any(|it| switch_message(device, it, area).as_ref() == Some(message))
}

fn switch_message(device: &Device, action: &Action, area: Option<&str>) -> Option<Publication> {
    let intent = Intent::new(action.clone(), Vec::new(), Map::new());
    device_plan(&intent, device, area)?.ok()?.outgoing.publications().first().cloned()
}

/// What a device is sent to switch it on or off.
pub(super) fn switch_payload(device: &Device, action: &Action) -> Option<String> {
    Some(switch_message(device, action, None)?.payload)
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
    let colour = intent.slots.get("color").and_then(|name| Colour::named(name.as_str()?));
    let rgb = colour.map(|colour| ("color_rgb".into(), json!(colour.0)));
    given.chain(rgb).chain(intent.slots.clone()).collect()
}

fn publish(
    intent: &Intent,
    topic: anyhow::Result<String>,
    payload: anyhow::Result<String>,
) -> Result<Plan, Failure> {
    let outgoing = topic.and_then(|topic| Ok(Outgoing::publish(topic, payload?)));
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

/// For a device that has a topic.
fn device_plan(
    intent: &Intent,
    device: &Device,
    area: Option<&str>,
) -> Option<Result<Plan, Failure>> {
    device.is_wired().then(|| {
        let (topic, payload) = templates(intent, device).ok_or(Failure::Unsupported)?;
        let mut values = values(intent, Some(device), area);
        for (slot, value) in intent.slots.iter().filter_map(|(slot, it)| Some((slot, it.as_f64()?)))
        {
            let range = device.ranges.get(slot).copied();
            if intent.action == Action::ClimateSetTemperature {
                device.check_degrees(value)?;
            } else if let Some(range) = range.filter(|_| slot != "temperature") {
                values[slot] = settings::scaled(value, range);
            }
        }
        publish(intent, topic.topic(&values), payload.payload(&values))
    })
}

/// The topic and the payload for an intent. There are none if they would drop one of its values.
fn templates<'a>(intent: &Intent, device: &'a Device) -> Option<(&'a Template, Template)> {
    let action = command(intent, device);
    let further = [Action::Toggle, Action::StopMoving].iter().position(|it| *it == intent.action);
    let keys =
        [intent.action.name()].into_iter().chain(action).chain(further.map(|at| FURTHER_KEYS[at]));
    let keys: Vec<_> =
        keys.chain(intent.slots.keys().map(String::as_str)).map(str::to_lowercase).collect();
    let listed =
        |table: &'a IndexMap<String, Template>| keys.iter().filter_map(|key| table.get(key));

    let own_topic = listed(&device.topics).next();
    let topic = own_topic.or(device.topic.as_ref())?;
    let uses = |template: &Template, name: &str| {
        [template, topic].iter().any(|it| it.names().contains(name))
    };
    let takes_slots = |template: &Template| {
        intent
            .slots
            .keys()
            .all(|slot| uses(template, slot) || slot == "color" && uses(template, "color_rgb"))
    };
    // One text for everything could open what was to be closed.
    let names_intent = |template: &Template| {
        !intent.slots.is_empty()
            || uses(template, "intent")
            || action.is_some() && uses(template, "state")
    };
    let written = match &device.payload {
        None => None,
        Some(Payload::Any(one)) => Some(one).filter(|it| takes_slots(it) && names_intent(it)),
        Some(Payload::ByAction(all)) => listed(all).find(|it| takes_slots(it)),
    };
    let usual = match intent.slots.keys().next() {
        _ if device.payload.is_some() && own_topic.is_none() => None,
        None if intent.action == Action::StopMoving => Some("STOP".into()),
        None if intent.action == Action::Toggle => own_topic.map(|_| "TOGGLE".into()),
        None => action.map(|_| "{{ state }}".into()),
        Some(slot) => own_topic.map(|_| format!("{{{{ {slot} }}}}")),
    };
    let usual = usual.and_then(|text: String| Template::try_from(text).ok()).filter(takes_slots);
    Some((topic, written.cloned().or(usual)?))
}
