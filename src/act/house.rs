//! The devices as they are now: who drives each, and what was last heard from it.

use super::{Driver, State, names::Names, wired};
use crate::intent::{Device, Home};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

const MAX_MESSAGE_BYTES: usize = 16 << 10;
const MAX_HEARD_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum Origin {
    HomeAssistant,
    Zigbee2mqtt,
}

pub struct Found {
    pub device: Device,
    pub driver: Arc<dyn Driver>,
}

#[derive(Default)]
pub struct House {
    /// As the parser has it.
    pub home: Arc<Home>,
    pub heard: Heard,
    /// The room of each of Home Assistant's devices, by its id there.
    pub rooms: HashMap<String, String>,
    pub names: Names,
    found: [Vec<Device>; 2],
    drivers: [HashMap<String, Arc<dyn Driver>>; 2],
    changed: bool,
}

impl House {
    pub(super) fn new(names: Names) -> Self {
        Self { names, ..Self::default() }
    }

    pub fn set_found(&mut self, origin: Origin, found: Vec<Found>) {
        let mut devices: Vec<_> = found.iter().map(|found| found.device.clone()).collect();
        if let Origin::Zigbee2mqtt = origin {
            self.names.follow(&mut devices);
        }
        self.changed |= devices != self.found[origin as usize];
        self.found[origin as usize] = devices;
        self.drivers[origin as usize] =
            found.into_iter().map(|found| (found.device.id, found.driver)).collect();
    }

    /// The found devices, if they have changed since the last call.
    ///
    /// Home Assistant usually has Zigbee2MQTT's devices too, and knows their rooms. Its device then
    /// stands for both, and takes over what the devices file says of the other.
    pub fn take_news(&mut self) -> Option<Vec<Device>> {
        if !std::mem::take(&mut self.changed) {
            return None;
        }
        let likeness = |device: &Device| {
            (
                device.domain.clone(),
                device.name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), ""),
            )
        };
        let [mut all, zigbee] = self.found.clone();
        let known: HashMap<_, _> = all.iter().map(likeness).zip(0..).collect();
        let mut replaced = HashMap::new();
        for device in zigbee {
            let Some(twin) = known.get(&likeness(&device)).map(|at: &usize| &mut all[*at]) else {
                all.push(device);
                continue;
            };
            twin.found.keys.extend(device.found.keys.into_iter().chain([device.id.clone()]));
            twin.found.former_keys.extend(device.found.former_keys);
            twin.found.members.extend(device.found.members);
            replaced.insert(device.id, twin.id.clone());
        }
        for member in all.iter_mut().flat_map(|device| &mut device.found.members) {
            *member = replaced.get(member).unwrap_or(member).clone();
        }
        Some(all)
    }

    pub fn driver(&self, id: &str) -> Option<&dyn Driver> {
        self.drivers.iter().find_map(|drivers| drivers.get(id)).map(|driver| &**driver)
    }

    pub fn state(&self, device: &Device) -> Option<State> {
        match device.state_topic {
            Some(_) => wired::state(device, &self.heard),
            None => self.driver(&device.id)?.state(&self.heard),
        }
    }

    /// The state topics in the devices file.
    pub fn state_topics(&self) -> HashSet<String> {
        self.home.devices.iter().filter_map(|device| Some(device.state_topic.clone()?.0)).collect()
    }
}

/// The last message on each state topic, or about each entity.
#[derive(Default)]
pub struct Heard {
    messages: HashMap<String, Box<[u8]>>,
    bytes: usize,
}

impl Heard {
    /// A message that is empty or past a limit leaves the state unknown, rather than outdated.
    pub fn put(&mut self, key: &str, message: &[u8]) {
        self.bytes -= self.messages.remove(key).map_or(0, |old| key.len() + old.len());
        let size = key.len() + message.len();
        if (1..=MAX_MESSAGE_BYTES).contains(&message.len()) && self.bytes + size <= MAX_HEARD_BYTES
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
