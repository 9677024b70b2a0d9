//! The state of a device that names its own topics.

use super::{Device, Discovery, State, StateCache, Switching, settings};
use crate::base::json::plain;
use crate::base::topic::Topic;
use serde::Deserialize;
use serde_json::Value;

/// The readings that are a percentage of the device, each as the slot that sets it is called.
const LEVELS: [&str; 3] = ["brightness", "position", "percentage"];
const OTHERS_OF_STATE: [&str; 3] = ["state", "temperature", "setpoint"];
/// What devices say for the state that `TurnOn` leads to, and for that of `TurnOff`.
const STATE_WORDS: [&str; 2] =
    ["on true 1 yes open opened wet detected", "off false 0 no close closed shut dry clear"];
const LOCK_WORDS: [&str; 2] =
    ["on true 1 lock locked secured", "off false 0 unlock unlocked unsecured"];
const OFFLINE_WORDS: &str = "offline false 0 lost disconnected unavailable";

/// One value that a device reports.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reading {
    /// The latest message that has the value counts.
    pub topic: Several<Topic>,
    /// Where it is in a JSON payload, with dots between the levels. The first that is there counts.
    /// An empty one stands for a payload that is no JSON object.
    #[serde(default)]
    pub key: Several<String>,
    pub unit: Option<String>,
    pub class: Option<String>,
}

/// A list, which may be written as its one item.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "Written<T>")]
pub struct Several<T>(pub Vec<T>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a topic or key in quotes, or a list of them")]
enum Written<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> From<Written<T>> for Several<T> {
    fn from(written: Written<T>) -> Self {
        Self(match written {
            Written::One(one) => vec![one],
            Written::Many(all) => all,
        })
    }
}

impl Reading {
    /// Whether one of this name belongs to its device's state. Any other is a sensor of its own.
    pub fn is_of_state(name: &str) -> bool {
        LEVELS.contains(&name) || OTHERS_OF_STATE.contains(&name)
    }

    fn value(&self, states: &StateCache) -> Option<Value> {
        let topics = self.topic.0.iter().map(|topic| &*topic.0);
        let values = topics
            .filter_map(|it| Some((states.arrival(it), within(&states.get(it)?, &self.key.0)?)));
        Some(values.max_by_key(|it| it.0)?.1)
    }
}

fn within(message: &Value, keys: &[String]) -> Option<Value> {
    let at = |key: &String| match &**key {
        "" => Some(message).filter(|it| !it.is_object()),
        key => key.split('.').try_fold(message, |within, key| within.get(key)),
    };
    let value = match keys {
        [] if message.is_object() => message.get("state"),
        [] => Some(message),
        keys => keys.iter().find_map(at),
    };
    value.filter(|value| !value.is_null()).cloned()
}

fn is_among(words: &str, text: &str) -> bool {
    words.split(' ').any(|word| word.eq_ignore_ascii_case(text))
}

pub(super) fn is_offline(device: &Device, states: &StateCache) -> bool {
    let message = device.availability_topic.as_ref().and_then(|topic| states.get(&topic.0));
    message.and_then(|it| within(&it, &[])).is_some_and(|it| is_among(OFFLINE_WORDS, &plain(&it)))
}

pub(super) fn state(device: &Device, states: &StateCache) -> Option<State> {
    let message = device.state_topic.as_ref().and_then(|topic| states.get(&topic.0));
    let read = |name: &str| device.readings.get(name)?.value(states);
    let number = |name: &str| plain(&read(name)?).parse::<f64>().ok();
    let level = |name: &&str| {
        let value = number(name)?;
        Some(device.ranges.get(*name).map_or(value, |range| settings::percent(value, *range)))
    };
    // A plain `brightness` may be out of 100, 254 or 255, so only a reading of that name counts.
    let beside = |keys: &[&str]| keys.iter().find_map(|key| message.as_ref()?.get(key)?.as_f64());
    let percent =
        LEVELS.iter().find_map(level).or(beside(&["position", "percentage", "brightness_pct"]));
    let value = read("state").or_else(|| within(message.as_ref()?, device.state_key.as_slice()));
    let [on, off] = Switching::of(&device.domain).states();
    let by_level = percent.map(|percent| State::of(if percent > 0.0 { on } else { off }));
    let state = value.map(|value| of_text(&device.domain, plain(&value))).or(by_level);
    let (temperature, setpoint) =
        (number("temperature"), number("setpoint").or(beside(&["setpoint"])));
    let state = state.or(temperature.or(setpoint).map(|_| State::of("unknown")))?;
    Some(State {
        unit: device.unit.clone(),
        percent: state.percent.or(percent),
        temperature: temperature.or(state.temperature),
        setpoint,
        battery: number("battery").or(beside(&["battery"])),
        ..state
    })
}

fn of_text(domain: &str, text: String) -> State {
    let (switching, number) = (Switching::of(domain), text.parse().ok());
    let words = if switching == Switching::LockUnlock { LOCK_WORDS } else { STATE_WORDS };
    match (domain, words.iter().position(|words| is_among(words, &text))) {
        ("sensor", _) => State::of(text),
        ("climate", _) if number.is_some() => State { temperature: number, ..State::of("unknown") },
        ("cover" | "valve", _) if number > Some(1.0) => {
            State { percent: number, ..State::of("open") }
        }
        (_, Some(at)) => State::of(switching.states()[at]),
        (_, None) => State::of(text.to_lowercase()),
    }
}

/// A sensor for each of a device's readings that is no part of its state.
pub(super) fn sensors(device: &Device) -> impl Iterator<Item = Device> {
    let is_apart = |name: &str| {
        !Reading::is_of_state(name) || name == "temperature" && device.domain != "climate"
    };
    let sensor = |(name, reading): (&String, &Reading)| Device {
        id: format!("sensor.{}_{name}", device.id.split_once('.').map_or(&*device.id, |it| it.1)),
        name: format!("{} {}", device.name, name.replace('_', " ")),
        domain: "sensor".into(),
        area: device.area.clone(),
        floor: device.floor.clone(),
        class: reading.class.clone().or(Some(name.clone())),
        unit: reading.unit.clone(),
        readings: [("state".into(), reading.clone())].into(),
        availability_topic: device.availability_topic.clone(),
        discovery: Discovery { is_reading: true, ..Discovery::default() },
        ..Device::default()
    };
    device.readings.iter().filter(move |it| is_apart(it.0)).map(sensor)
}
