//! The user's home: its devices and places, indexed by every word that may refer to them.

pub mod devices;
mod groups;
mod kinds;
mod marks;
mod merge;
mod outline;
mod targets;

pub use marks::{Item, Mark, plain_items};
pub use merge::merge;
pub use outline::{outline, place_lead};
pub use targets::{Asked, Targets};

use super::language::{join, words};
use crate::template::Payload;
use devices::Device;
use kinds::KINDS;
use std::collections::HashMap;

/// Devices by their number in the file, ascending.
pub type Ids = Vec<usize>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Area,
    Floor,
}

pub struct Place {
    pub name: String,
    pub level: Level,
    devices: Ids,
}

#[derive(Default)]
pub struct Home {
    pub devices: Vec<Device>,
    pub places: Vec<Place>,
    /// For each device: its names as words, the noun that stands for it, and whether it is guarded.
    about: Vec<About>,
    /// These three are keyed by `key`, so that "living room" and "livingroom" are the same.
    by_name: HashMap<String, Ids>,
    by_place: HashMap<String, usize>,
    /// Each kind's word, singular and plural, to its singular and whether it is plural.
    kind_words: HashMap<String, (&'static str, bool)>,
    /// By any one word of a device's names or of its area's.
    by_word: HashMap<String, Ids>,
    by_kind: HashMap<&'static str, Ids>,
    by_domain: HashMap<String, Ids>,
    by_id: HashMap<String, usize>,
}

struct About {
    names: Vec<String>,
    noun: &'static str,
    guarded: bool,
}

impl About {
    /// Whether these words stand in one of its names, in the singular or plural.
    fn has(&self, phrase: &str) -> bool {
        let found = |name: &String| {
            name.match_indices(phrase).any(|(at, _)| {
                let after = name[at + phrase.len()..].split(' ').next().unwrap_or_default();
                (at == 0 || name[..at].ends_with(' ')) && ["", "s", "es"].contains(&after)
            })
        };
        self.names.iter().any(found)
    }
}

fn key(name: &str) -> String {
    let words = words(name).into_iter().filter(|word| !word.is_pause());
    words
        .enumerate()
        .filter(|(at, word)| *at > 0 || !word.is("the"))
        .map(|(_, word)| word.text)
        .collect()
}

fn add(ids: &mut Ids, id: usize) {
    if ids.last() != Some(&id) {
        ids.push(id);
    }
}

impl Home {
    /// These stand for any room and any floor in an example.
    pub const SAMPLE_PLACES: [&str; 2] = ["kitchen", "upstairs"];

    pub fn new(devices: Vec<Device>) -> Self {
        let mut home = Self::default();
        for kind in &KINDS.kinds {
            for word in &kind.words {
                let ending = if word.ends_with("ch") { "es" } else { "s" };
                home.kind_words.insert(key(word) + ending, (word, true));
                home.kind_words.insert(key(word), (word, kind.everything));
            }
        }
        for (id, device) in devices.iter().enumerate() {
            crate::engine::heartbeat();
            home.index(id, device);
        }
        // A device that has no area of its own belongs to one that its name mentions.
        for place in home.places.iter_mut().filter(|place| place.level == Level::Area) {
            let name = join(&words(&place.name));
            let homeless = devices.iter().enumerate().filter(|(_, device)| device.area.is_none());
            place
                .devices
                .extend(homeless.map(|(id, _)| id).filter(|id| home.about[*id].has(&name)));
            place.devices.sort_unstable();
        }
        let mut home = Self { devices, ..home };
        home.name_places();
        home.guard_groups();
        home
    }

    /// A place's own name takes precedence over another's alias.
    fn name_places(&mut self) {
        for Device { area, floor, found, .. } in &self.devices {
            for (name, aliases) in [(area, &found.area_aliases), (floor, &found.floor_aliases)] {
                let Some(place) = name.as_ref().and_then(|name| self.place(name)) else { continue };
                for alias in aliases.iter().map(|alias| key(alias)).filter(|key| !key.is_empty()) {
                    self.by_place.entry(alias).or_insert(place);
                }
            }
        }
    }

    pub fn number(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    pub fn device(&self, id: &str) -> Option<&Device> {
        Some(&self.devices[self.number(id)?])
    }

    /// The home that examples are read in.
    pub fn sample() -> Self {
        let [area, floor] = Self::SAMPLE_PLACES.map(|place| Some(place.into()));
        Self::new(vec![Device { area, floor, ..Device::default() }])
    }

    fn index(&mut self, id: usize, device: &Device) {
        let names = || std::iter::once(&device.name).chain(&device.aliases);
        let mut about = About {
            names: names().map(|name| join(&words(name))).collect(),
            noun: "",
            guarded: false,
        };
        for name in names() {
            add(self.by_name.entry(key(name)).or_default(), id);
        }
        for word in names().chain(&device.area).flat_map(|name| words(name)) {
            add(self.by_word.entry(word.text).or_default(), id);
        }
        self.by_id.insert(device.id.clone(), id);
        add(self.by_domain.entry(device.domain.clone()).or_default(), id);
        for (name, level) in [(&device.area, Level::Area), (&device.floor, Level::Floor)] {
            let Some(name) = name else { continue };
            let place = *self.by_place.entry(key(name)).or_insert(self.places.len());
            if place == self.places.len() {
                self.places.push(Place { name: name.clone(), level, devices: Vec::new() });
            }
            add(&mut self.places[place].devices, id);
        }
        let fitting: Vec<_> =
            KINDS.kinds.iter().filter(|k| k.fits(device, |word| about.has(word))).collect();
        for word in fitting.iter().flat_map(|kind| &kind.words) {
            add(self.by_kind.entry(word).or_default(), id);
        }
        about.noun = fitting.first().map_or("appliance", |kind| &kind.words[0]);
        about.guarded = KINDS.guards(device, |word| about.has(word));
        self.about.push(about);
    }

    fn is_floor(&self, item: &Item) -> bool {
        matches!(item.mark, Mark::Place(place) if self.places[place].level == Level::Floor)
    }

    pub fn place(&self, name: &str) -> Option<usize> {
        self.by_place.get(&key(name)).copied()
    }

    /// Whether a person has to agree before `intent` is carried out on a device.
    pub fn needs_confirmation(&self, id: usize, intent: &str) -> bool {
        let device = &self.devices[id];
        // To Home Assistant, a lock that is on is locked.
        let secures = if device.domain == "lock" { "HassTurnOn" } else { "HassTurnOff" };
        // One message for both ways works like a button, which may as well open as close.
        let toggles = || device.payload.as_ref().is_some_and(Payload::repeats_itself);
        device.confirm || self.about[id].guarded && (intent != secures || toggles())
    }

    /// What these devices call a state: a door's sensor is "on" when the door is open.
    pub fn state_name(&self, ids: &[usize], state: &str) -> String {
        let sensors =
            !ids.is_empty() && ids.iter().all(|id| self.devices[*id].domain == "binary_sensor");
        match state {
            "open" if sensors => "on",
            "closed" if sensors => "off",
            other => other,
        }
        .into()
    }

    /// The devices as choices in a question, told apart by their rooms where their names are equal.
    pub fn choices(&self, ids: &[usize]) -> Vec<String> {
        let name = |id: &usize| {
            let device = &self.devices[*id];
            let twin =
                ids.iter().any(|other| other != id && self.devices[*other].name == device.name);
            match &device.area {
                Some(area) if twin => format!("{} in {area}", device.name),
                _ => device.name.clone(),
            }
        };
        ids.iter().map(name).collect()
    }
}
