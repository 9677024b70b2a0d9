//! What the devices last reported.

use super::{Action, Device};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;
use std::time::{Duration, Instant};

const MAX_TOTAL_BYTES: usize = 16 << 20;
/// In the key of a part, it ends the topic. No topic has it.
const PART: char = '\0';

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct State {
    /// In Home Assistant's words: `on`, `closed`, `locked`, `unavailable`, or a reading.
    pub value: String,
    pub unit: Option<String>,
    /// Brightness, position or speed.
    pub percent: Option<f64>,
    /// What a thermostat or a weather station measures.
    pub temperature: Option<f64>,
    /// What a thermostat is set to.
    pub setpoint: Option<f64>,
    /// The charge of the battery that it runs on, in percent.
    pub battery: Option<f64>,
    /// The slot and the value by which a light was last given a colour or a shade of white.
    pub colour: Option<(String, Value)>,
}

impl State {
    pub fn of(value: impl Into<String>) -> Self {
        Self { value: value.into(), ..Self::default() }
    }

    /// Without what is no measurement, such as a failed sensor's `nan`, or Z-Wave's level of 255.
    pub fn sane(self) -> Option<Self> {
        let is_number = |number: &f64| number.is_finite();
        let is_blank = self.value == "None" || self.value.parse().is_ok_and(|it| !is_number(&it));
        (!is_blank).then(|| Self {
            percent: self.percent.filter(is_number).map(|it| it.clamp(0.0, 100.0)),
            temperature: self.temperature.filter(is_number),
            setpoint: self.setpoint.filter(is_number),
            battery: self.battery.filter(is_number),
            ..self
        })
    }

    pub fn is_known(&self) -> bool {
        !["unknown", "unavailable"].contains(&&*self.value)
    }

    /// Whether it has something to say to a question.
    pub fn answers(&self, question: &Action) -> bool {
        match question {
            Action::ClimateGetTemperature => {
                self.temperature.or(self.setpoint).is_some() || self.value == "unavailable"
            }
            _ => self.value != "unknown",
        }
    }

    /// Whether it is the state that was asked about. A player that is playing, or a thermostat
    /// that heats, is on.
    pub fn is(&self, asked: &str) -> bool {
        let rests = ["off", "standby", "closed", "docked", "error"].contains(&&*self.value);
        match asked {
            _ if !self.is_known() => false,
            "on" => !rests,
            "off" => rests,
            "not_home" => self.value != "home",
            _ => self.value == asked,
        }
    }

    /// The same for one device among several kinds: a door's sensor is "on" when the door is open.
    pub fn is_as_asked(&self, device: &Device, asked: &str) -> bool {
        match (&*device.domain, asked) {
            ("binary_sensor", "open") => self.is("on"),
            ("binary_sensor", "closed") => self.is("off"),
            _ => self.is(asked),
        }
    }
}

/// The last message on each state topic, or about each entity.
#[derive(Default)]
pub struct StateCache {
    /// Each with its number in the order of arrival, and its time.
    messages: HashMap<String, (u64, Box<[u8]>, Instant)>,
    bytes: usize,
    arrivals: u64,
    /// The mode in which each thermostat was last on, by its id.
    pub last_modes: HashMap<String, String>,
}

impl StateCache {
    pub const MAX_MESSAGE_BYTES: usize = 16 << 10;
    /// Starts the key of a state that does not come from the broker. No filter that we follow has it.
    pub const NO_TOPIC: char = '#';

    pub fn is_of_broker(key: &str) -> bool {
        !key.starts_with(Self::NO_TOPIC)
    }

    /// Many devices publish only what has changed, so one JSON object on a topic adds to the last.
    /// A message that is empty or past a limit leaves the state unknown, rather than outdated.
    pub fn put(&mut self, key: &str, message: &[u8]) {
        let may_add = Self::is_of_broker(key) && message.len() <= Self::MAX_MESSAGE_BYTES;
        let earlier = may_add.then(|| self.get(key)).flatten().filter(Value::is_object);
        let merged = earlier.and_then(|mut all| {
            merge(&mut all, serde_json::from_slice(message).ok()?);
            serde_json::to_vec(&all).ok().filter(|all| all.len() <= Self::MAX_MESSAGE_BYTES)
        });
        let message = merged.as_deref().unwrap_or(message);
        self.bytes -= self.messages.remove(key).map_or(0, |old| key.len() + old.1.len());
        let size = key.len() + message.len();
        if (1..=Self::MAX_MESSAGE_BYTES).contains(&message.len())
            && self.bytes + size <= MAX_TOTAL_BYTES
        {
            self.arrivals += 1;
            self.messages.insert(key.into(), (self.arrivals, message.into(), Instant::now()));
            self.bytes += size;
        }
    }

    /// The key for what one reading has taken from a topic's messages. It is forgotten with the topic.
    pub fn key_of_part(topic: &str, reading: &str) -> String {
        format!("{topic}{PART}{:x}", crc32fast::hash(reading.as_bytes()))
    }

    pub fn age(&self, key: &str) -> Option<Duration> {
        Some(self.messages.get(key)?.2.elapsed())
    }

    pub fn forget(&mut self, unwanted: impl Fn(&str) -> bool) {
        let is_unwanted = |key: &str| unwanted(key.split(PART).next().unwrap_or(key));
        for (key, old) in self.messages.extract_if(|key, _| is_unwanted(key)) {
            self.bytes -= key.len() + old.1.len();
        }
    }

    /// The message as JSON, or else as a string.
    pub fn get(&self, key: &str) -> Option<Value> {
        let text = self.text(key)?;
        Some(serde_json::from_str(text).unwrap_or_else(|_| text.into()))
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        Some(str::from_utf8(&self.messages.get(key)?.1).ok()?.trim())
    }

    /// Larger for a later message.
    pub fn arrival(&self, key: &str) -> Option<u64> {
        Some(self.messages.get(key)?.0)
    }
}

fn merge(all: &mut Value, news: Value) {
    match (all, news) {
        (Value::Object(all), Value::Object(news)) => news
            .into_iter()
            .for_each(|(key, new)| merge(all.entry(key).or_insert(Value::Null), new)),
        (all, news) => *all = news,
    }
}
