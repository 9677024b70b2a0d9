//! What the devices last reported.

use super::Action;
use std::collections::HashMap;

const MAX_TOTAL_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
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
}

impl State {
    pub fn of(value: impl Into<String>) -> Self {
        Self { value: value.into(), ..Self::default() }
    }

    pub fn is_known(&self) -> bool {
        !["unknown", "unavailable"].contains(&&*self.value)
    }

    /// Whether it has something to say to a question.
    pub fn answers(&self, question: &Action) -> bool {
        match question {
            Action::ClimateGetTemperature => {
                self.temperature.is_some() || self.value == "unavailable"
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
}

/// The last message on each state topic, or about each entity.
#[derive(Default)]
pub struct StateCache {
    messages: HashMap<String, Box<[u8]>>,
    bytes: usize,
}

impl StateCache {
    pub const MAX_MESSAGE_BYTES: usize = 16 << 10;

    /// A message that is empty or past a limit leaves the state unknown, rather than outdated.
    pub fn put(&mut self, key: &str, message: &[u8]) {
        self.bytes -= self.messages.remove(key).map_or(0, |old| key.len() + old.len());
        let size = key.len() + message.len();
        if (1..=Self::MAX_MESSAGE_BYTES).contains(&message.len())
            && self.bytes + size <= MAX_TOTAL_BYTES
        {
            self.messages.insert(key.into(), message.into());
            self.bytes += size;
        }
    }

    pub fn forget(&mut self, unwanted: impl Fn(&str) -> bool) {
        for (key, old) in self.messages.extract_if(|key, _| unwanted(key)) {
            self.bytes -= key.len() + old.len();
        }
    }

    /// The message as JSON, or else as a string.
    pub fn get(&self, key: &str) -> Option<serde_json::Value> {
        let message = self.messages.get(key)?;
        serde_json::from_slice(message)
            .ok()
            .or_else(|| Some(str::from_utf8(message).ok()?.trim().into()))
    }
}
