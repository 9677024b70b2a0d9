//! The devices as they are now: who drives each, and what was last heard from it.

use super::{Device, Discovered, Driver, Home, Intent, NameHints, Names, State, StateCache, wired};
use crate::config::Config;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeviceSource {
    HomeAssistant,
    Zigbee2mqtt,
}

/// What the owner's devices and intents files say about the home.
#[derive(Clone, Default, PartialEq)]
pub struct OwnerFiles {
    pub devices: Vec<Device>,
    /// The keys of the owner's intents that have `confirm = true`.
    pub guarded_intents: HashSet<String>,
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
    listings: [Listing; 2],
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
        let listings = [config.home_assistant.url.is_some(), zigbee_base.is_some()]
            .map(|is_awaited| Listing { is_awaited, ..Listing::default() });
        let (home, before_edit, states) = Default::default();
        let mut house =
            Self { home, before_edit, states, names, files, listings, zigbee_base, hints };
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
        if devices != listing.devices {
            self.names.follow(&listing.devices, &devices);
            listing.is_awaited &= devices.is_empty();
            listing.devices = devices;
            self.rebuild();
        }
    }

    /// Takes in the names of a restored backup.
    pub fn absorb_names(&mut self, names: Names) {
        self.names.absorb(names);
        self.rebuild();
    }

    /// Whether a bridge that is configured has yet to list its devices.
    pub fn awaits_devices(&self) -> bool {
        self.listings.iter().any(|listing| listing.is_awaited)
    }

    pub fn has_any_list(&self) -> bool {
        self.listings.iter().any(|listing| !listing.devices.is_empty())
    }

    fn rebuild(&mut self) {
        let [home_assistant, zigbee] = self.listings.each_ref().map(|listing| {
            listing.devices.iter().map(|device| self.names.with_former_keys(device)).collect()
        });
        let discovered = super::merge::join_bridges(home_assistant, zigbee);
        let mut home = Home::new(&self.files, &discovered, self.hints);
        let has_zigbee_list = !self.listings[DeviceSource::Zigbee2mqtt as usize].devices.is_empty();
        home.guard.unlisted_base = self.zigbee_base.clone().filter(|_| !has_zigbee_list);
        self.home = Arc::new(home);
    }

    /// Sets `confirm` on each intent that needs it. `area` is the speaker's room.
    pub fn mark(&self, intents: &mut [Intent], area: Option<&str>) {
        self.before_edit.iter().chain([&self.home]).for_each(|home| home.mark(intents, area));
    }

    pub fn driver(&self, id: &str) -> Option<&dyn Driver> {
        self.listings.iter().find_map(|listing| listing.drivers.get(id)).map(|driver| &**driver)
    }

    pub fn state(&self, device: &Device) -> Option<State> {
        match device.state_topic {
            Some(_) => wired::state(device, &self.states),
            None => self.driver(&device.id)?.state(&self.states),
        }
    }
}
