//! One device, as the devices file gives it or a bridge discovers it.

use super::{Failure, readings::Reading, settings};
use crate::base::template::{Payload, Template};
use crate::base::topic::Topic;
use indexmap::IndexMap;
use serde::Deserialize;

pub const MAX_DEVICES: usize = 20_000;
pub const MAX_ALIASES: usize = 32;
pub const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Device {
    pub id: String,
    #[serde(default)]
    pub name: String,
    /// One of Home Assistant's, such as `light`. The default is the id's part before the dot.
    #[serde(default)]
    pub domain: String,
    pub area: Option<String>,
    pub floor: Option<String>,
    pub class: Option<String>,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Every action on it needs confirmation.
    #[serde(default)]
    pub confirm: bool,
    /// Whether a command to turn off many devices leaves it on. By default its name decides.
    pub keep_on: Option<bool>,
    #[serde(alias = "command_topic")]
    pub topic: Option<Template>,
    pub payload: Option<Payload>,
    pub state_topic: Option<Topic>,
    /// Where the state is in a JSON payload, with dots between the levels.
    pub state_key: Option<String>,
    pub unit: Option<String>,
    /// The topics of functions that don't go to `topic`, by the keys of a payload table.
    #[serde(default)]
    pub topics: IndexMap<String, Template>,
    #[serde(default)]
    pub readings: IndexMap<String, Reading>,
    /// By a slot's name: a thermostat's limits, or the device's own values for 0% and 100%.
    #[serde(default)]
    pub ranges: IndexMap<String, [f64; 2]>,
    pub availability_topic: Option<Topic>,
    /// The firmware whose usual topics and payloads go on from `topic`.
    pub preset: Option<String>,
    /// Which of its outputs a preset is for, as the firmware counts them.
    pub channel: Option<u8>,
    #[serde(skip)]
    pub discovery: Discovery,
}

/// What only a bridge or a preset knows of a device.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovery {
    /// What stays the same when the device is renamed.
    pub identity: Option<String>,
    /// What never passes to other hardware, one from each bridge that knows such a thing.
    pub serials: Vec<String>,
    /// The radio address of its hardware, which may be several devices.
    pub address: Option<String>,
    /// What the devices file may give in place of its id.
    pub keys: Vec<String>,
    /// The keys that it had before it was renamed.
    pub former_keys: Vec<String>,
    /// Each topic under which its bridge takes commands for it, without the level `set`.
    pub topics: Vec<String>,
    /// The ids of the devices that it sets, if it is a group or a scene.
    pub members: Vec<String>,
    /// Those that most of its kind lack; see `Device::has`.
    pub functions: Vec<&'static str>,
    /// It can't be spoken to, but a group or a message to its topic may still switch it.
    pub hidden: bool,
    /// It is a sensor that stands for one of another device's readings.
    pub is_reading: bool,
    pub area_aliases: Vec<String>,
    pub floor_aliases: Vec<String>,
    /// Why it is hidden, if its owner might miss it.
    pub left_out: Option<LeftOut>,
    /// Its id in Home Assistant's MQTT discovery, by which two bridges know the same device.
    pub unique_id: Option<String>,
    /// The topics that it has announced for commands, in lower case.
    pub command_topics: Vec<String>,
    /// What it has announced for "on" and for "off", a line each, and then what kind of device it is.
    pub switching: String,
    /// Where its state is in the `StateCache`. It has none if it never reports.
    pub state_keys: Vec<String>,
    /// Where it says whether it is online.
    pub availability_topics: Vec<String>,
    /// By their topics, the messages that make it report its state.
    pub polls: IndexMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LeftOut {
    Disabled,
    /// Its bridge does not know the model.
    UnknownModel,
    /// It is a remote control or a button.
    OnlySendsPresses,
    NothingToDrive,
    MixedGroup,
    UnsupportedKind,
    NeedsCode,
    BadTopic,
    BadAnnouncement,
    AimsAtPiwit,
    /// It has the id, the name or the command of a device that is known already.
    AlreadyKnown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Room {
    pub name: String,
    pub aliases: Vec<String>,
}

impl Device {
    /// Whether it is a device by itself, and not only an addition to one that a bridge finds.
    pub fn is_whole(&self) -> bool {
        self.name.contains(char::is_alphanumeric) && !self.domain.is_empty()
    }

    /// A thermostat that has no `unit` is taken to be in Celsius.
    pub fn is_in_fahrenheit(&self) -> bool {
        let unit = self.unit.as_deref().unwrap_or_default().trim_start_matches(['°', ' ']);
        unit.starts_with(['F', 'f', '℉'])
    }

    /// Refuses a temperature outside the range in its entry or, without one, the safe range.
    pub fn check_degrees(&self, degrees: f64) -> Result<(), Failure> {
        let safe = settings::safe_degrees(self.is_in_fahrenheit());
        let limits = self.ranges.get("temperature").copied().unwrap_or(safe);
        settings::degrees(degrees, limits, None).map(drop)
    }

    pub fn is_sensor(&self) -> bool {
        self.domain.ends_with("sensor")
    }

    pub fn leave_out(&mut self, reason: LeftOut) {
        (self.discovery.hidden, self.discovery.left_out) = (true, Some(reason));
    }

    /// Whether it names a topic of its own for any command.
    pub fn is_wired(&self) -> bool {
        self.topic.is_some() || !self.topics.is_empty()
    }

    /// Whether it names a topic of its own for its state.
    pub fn has_readings(&self) -> bool {
        self.state_topic.is_some() || self.readings.keys().any(|name| Reading::is_of_state(name))
    }

    /// Where its state is in the `StateCache`.
    pub fn state_keys(&self) -> impl Iterator<Item = &str> {
        let readings = self.readings.values().flat_map(|reading| &reading.topic.0);
        let own = self.state_topic.iter().chain(readings).map(|topic| &*topic.0);
        own.chain(self.discovery.state_keys.iter().map(String::as_str))
    }

    /// The topics, or filters, that tell its state and whether it is online.
    pub fn followed_topics(&self) -> impl Iterator<Item = &str> {
        let availability = self.availability_topic.iter().map(|topic| &*topic.0);
        let states = self.state_keys().filter(|key| super::StateCache::is_of_broker(key));
        states
            .chain(availability)
            .chain(self.discovery.availability_topics.iter().map(String::as_str))
    }

    /// Whether it has a function that most of its kind lack. That is named as its slot is, such as `tilt`.
    pub fn has(&self, function: &str) -> bool {
        let in_payload =
            matches!(&self.payload, Some(Payload::ByAction(all)) if all.contains_key(function));
        in_payload
            || self.topics.contains_key(function)
            || self.discovery.functions.contains(&function)
    }

    /// Its name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }
}
