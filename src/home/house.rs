//! The devices as they are now: who drives each, and what was last heard from it.

use super::{Definition, bridged, readings};
use super::{Device, Discovered, Driver, Home, Intent, NameHints, Names, Room, State, StateCache};
use crate::config::Config;
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeviceSource {
    HomeAssistant,
    Zigbee2mqtt,
    MqttDiscovery,
}

/// What the owner's devices and intents files say about the home.
#[derive(Clone, Default, PartialEq)]
pub struct OwnerFiles {
    pub devices: Vec<Device>,
    /// The owner's intents and routines, by their headings.
    pub intents: IndexMap<String, Definition>,
    /// The MQTT filters under which the owner's intents find their answers.
    pub answer_filters: Vec<String>,
}

/// What one bridge last listed.
#[derive(Default)]
struct Listing {
    /// The bridge is configured, and has listed no device yet.
    is_awaited: bool,
    devices: Vec<Device>,
    drivers: HashMap<String, Arc<dyn Driver>>,
}

pub struct House {
    home: Arc<Home>,
    /// The home as it was before a file changed, while that file may be only half saved.
    before_edit: Option<Arc<Home>>,
    pub states: StateCache,
    pub names: Names,
    files: OwnerFiles,
    /// By `DeviceSource`.
    listings: [Listing; 3],
    rooms: Vec<Room>,
    /// The numbers of the devices that report under each key.
    reporters: HashMap<String, Vec<usize>>,
    zigbee_base: Option<String>,
    hints: &'static dyn NameHints,
}

impl House {
    pub fn new(
        config: &Config,
        files: OwnerFiles,
        names: Names,
        hints: &'static dyn NameHints,
    ) -> Self {
        let zigbee_base = config.zigbee2mqtt.as_ref().map(|zigbee| zigbee.base_topic.0.clone());
        let listings = [
            config.home_assistant.url.is_some(),
            zigbee_base.is_some(),
            config.mqtt_discovery.is_some(),
        ]
        .map(|is_awaited| Listing { is_awaited, ..Listing::default() });
        let (home, before_edit, states, rooms, reporters) = Default::default();
        let mut house = Self {
            home,
            before_edit,
            states,
            names,
            files,
            listings,
            rooms,
            reporters,
            zigbee_base,
            hints,
        };
        house.rebuild();
        house
    }

    pub fn home(&self) -> &Arc<Home> {
        &self.home
    }

    /// Takes the files as they were just read. Until they have been seen to rest, what was guarded
    /// before stays guarded too.
    pub fn set_files(&mut self, files: OwnerFiles, have_rested: bool) {
        let before = self.before_edit.take().unwrap_or_else(|| self.home.clone());
        self.before_edit = (!have_rested).then_some(before);
        if files != self.files {
            self.files = files;
            self.rebuild();
        }
    }

    /// The files have rested, so only what they now say is guarded.
    pub fn end_edit(&mut self) {
        self.before_edit = None;
    }

    pub fn set_discovered(&mut self, source: DeviceSource, discovered: Vec<Discovered>) {
        let drivers =
            discovered.iter().filter_map(|it| Some((it.device.id.clone(), it.driver.clone()?)));
        let listing = &mut self.listings[source as usize];
        listing.drivers = drivers.collect();
        let devices: Vec<_> = discovered.into_iter().map(|it| it.device).collect();
        // It is usual that nothing announces itself, but a hub with no devices is still starting.
        let is_awaited =
            listing.is_awaited && devices.is_empty() && source != DeviceSource::MqttDiscovery;
        if devices != listing.devices || is_awaited != listing.is_awaited {
            self.names.follow(&listing.devices, &devices);
            listing.is_awaited = is_awaited;
            listing.devices = devices;
            self.rebuild();
        }
    }

    pub fn set_rooms(&mut self, rooms: Vec<Room>) {
        if rooms != self.rooms {
            self.rooms = rooms;
            self.rebuild();
        }
    }

    /// Takes in what a device has reported.
    pub fn report(&mut self, key: &str, message: &[u8]) {
        self.states.put(key, message);
        let devices = self.reporters.get(key).cloned().unwrap_or_default();
        for id in devices.iter().map(|at| &self.home.devices()[*at].id) {
            let driver = self.listings.iter().find_map(|it| it.drivers.get(id));
            if let Some((driver, message)) = driver.zip(str::from_utf8(message).ok()) {
                driver.hear(key, message.trim(), &mut self.states);
            }
        }
        self.note_modes(devices);
    }

    fn note_modes(&mut self, devices: impl IntoIterator<Item = usize>) {
        let devices = devices.into_iter().map(|at| &self.home.devices()[at]);
        for device in devices.filter(|it| it.domain == "climate") {
            if let Some(state) = self.state(device).filter(|state| state.is("on")) {
                self.states.last_modes.insert(device.id.clone(), state.value);
            }
        }
    }

    /// Takes in the names of a restored backup.
    pub fn absorb_names(&mut self, names: Names) {
        self.names.absorb(names);
        self.rebuild();
    }

    pub fn has_any_list(&self) -> bool {
        self.listings.iter().any(|listing| !listing.devices.is_empty())
    }

    /// The home as it is, or would be, with these files.
    pub fn with_files(&self, files: &OwnerFiles) -> Home {
        let [home_assistant, mut zigbee, mut announced]: [Vec<_>; 3] =
            self.listings.each_ref().map(|listing| {
                listing.devices.iter().map(|device| self.names.with_former_keys(device)).collect()
            });
        bridged::yield_to_known(&mut announced, &files.devices, &zigbee);
        self.names.hold_guards(&mut announced, &files.devices, self.hints);
        zigbee.append(&mut announced);
        Home::new(files, &bridged::join(home_assistant, zigbee), self.hints)
    }

    fn rebuild(&mut self) {
        let mut home = self.with_files(&self.files);
        self.names.note_guards(&home);
        home.rooms.clone_from(&self.rooms);
        home.is_complete = !self.listings.iter().any(|listing| listing.is_awaited);
        let has_zigbee_list = !self.listings[DeviceSource::Zigbee2mqtt as usize].devices.is_empty();
        home.guard.unlisted_base = self.zigbee_base.clone().filter(|_| !has_zigbee_list);
        self.reporters.clear();
        for (at, device) in home.devices().iter().enumerate() {
            for key in HashSet::<_>::from_iter(device.state_keys()) {
                self.reporters.entry(key.into()).or_default().push(at);
            }
        }
        self.states.last_modes.retain(|id, _| home.number(id).is_some());
        self.home = Arc::new(home);
        self.note_modes(0..self.home.devices().len());
    }

    /// Sets `confirm` on each intent that needs it. `area` is the speaker's room.
    pub fn mark(&self, intents: &mut [Intent], area: Option<&str>) {
        self.before_edit.iter().chain([&self.home]).for_each(|home| home.mark(intents, area));
    }

    /// Whether an intent by itself needs confirmation.
    pub fn asks_for(&self, intent: &Intent, area: Option<&str>) -> bool {
        self.before_edit.iter().chain([&self.home]).any(|home| home.asks_for(intent, area))
    }

    /// The bridge that has found each device, by its id.
    pub fn sources(&self) -> HashMap<&str, DeviceSource> {
        use DeviceSource::*;
        let each = [MqttDiscovery, Zigbee2mqtt, HomeAssistant].into_iter();
        each.flat_map(|source| {
            self.listings[source as usize].devices.iter().map(move |it| (&*it.id, source))
        })
        .collect()
    }

    pub fn driver(&self, id: &str) -> Option<&dyn Driver> {
        let is_discovered = self
            .home
            .device(id)
            .is_some_and(|it| !it.discovery.keys.is_empty() || it.discovery.identity.is_some());
        let mut drivers =
            self.listings.iter().filter(|_| is_discovered).filter_map(|it| it.drivers.get(id));
        drivers.next().map(|driver| &**driver)
    }

    /// Whether a device says so on an availability topic that it names itself.
    pub fn is_offline(&self, device: &Device) -> bool {
        readings::is_offline(device, &self.states)
    }

    pub fn state(&self, device: &Device) -> Option<State> {
        let state = match device.has_readings() {
            _ if self.is_offline(device) => State::of("unavailable"),
            true => readings::state(device, &self.states)?,
            false => self.driver(&device.id)?.state(&self.states)?,
        };
        let measured =
            state.value.parse().ok().filter(|_| device.class.as_deref() == Some("temperature"));
        State { temperature: state.temperature.or(measured), ..state }.sane()
    }
}
