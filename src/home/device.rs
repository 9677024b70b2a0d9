//! One device, as the devices file gives it or a bridge discovers it.

use crate::base::template::{Payload, Template};
use crate::base::topic::Topic;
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
    #[serde(skip)]
    pub discovery: Discovery,
}

/// What only a bridge knows of a device.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovery {
    /// What stays the same when the device is renamed.
    pub identity: Option<String>,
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
    /// It can't be spoken to, but a group or a message to its topic may still switch it.
    pub hidden: bool,
    pub area_aliases: Vec<String>,
    pub floor_aliases: Vec<String>,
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

    pub fn is_sensor(&self) -> bool {
        self.domain.ends_with("sensor")
    }

    /// Its name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }
}
