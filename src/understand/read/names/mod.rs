//! Finds the devices and places that words mention, through an index of all their names.

mod called;
mod kinds;
mod outline;
mod spelling;
mod spotting;
mod surveys;
mod targets;

pub use kinds::{is_purpose, may_be_of};
pub use outline::{outline, place_lead};
pub use targets::{Asked, Targets};

use crate::home::{Device, Home, Ids, OwnerFiles};
use crate::language::{CUES, LANGUAGE, join, text::spoken, words};
use kinds::KINDS;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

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

/// A home with every word that may refer to its devices and places.
#[derive(Default)]
pub struct HomeIndex {
    pub home: Arc<Home>,
    pub places: Vec<Place>,
    /// For each device.
    about: Vec<About>,
    /// These three are keyed by `key`, so that "living room" and "livingroom" are the same.
    by_name: HashMap<String, Ids>,
    by_place: HashMap<String, usize>,
    /// Each kind's word, singular and plural, to its singular and whether it is plural.
    kind_words: HashMap<String, (&'static str, bool)>,
    /// By the `base` of any one word of a device's names or of its area's.
    by_word: HashMap<String, Ids>,
    by_kind: HashMap<&'static str, Ids>,
    by_domain: HashMap<String, Ids>,
    /// The first names of those who own a device or a room, or are tracked.
    people: HashSet<String>,
    /// Words that people may say, each with the words that the home has for them. Longest first.
    synonyms: Vec<(Vec<String>, Vec<String>)>,
}

impl std::ops::Deref for HomeIndex {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.home
    }
}

struct About {
    /// Each as its words, with a space between them.
    names: Vec<String>,
    /// The noun that stands for it, such as "light".
    noun: &'static str,
}

impl About {
    fn is_named(&self, phrase: &str) -> bool {
        self.names.iter().any(|name| name == phrase)
    }

    /// Whether these words stand in a row in one of its names, whatever their endings.
    fn has(&self, phrase: &str) -> bool {
        let wanted = Vec::from_iter(phrase.split(' ').map(base));
        let has_them = |name: &String| {
            Vec::from_iter(name.split(' ').map(base)).windows(wanted.len()).any(|it| it == wanted)
        };
        self.names.iter().any(has_them)
    }
}

/// A word without the ending of a plural or a possessive, so that "Ravi's" finds "Bedside Ravi".
fn base(word: &str) -> &str {
    LANGUAGE.base_form(word)
}

fn key(name: &str) -> String {
    let words = words(name).into_iter().filter(|word| !word.is_pause());
    words
        .enumerate()
        .filter(|(at, word)| *at > 0 || !word.is(CUES.definite_article))
        .map(|(_, word)| word.text)
        .collect()
}

fn add(ids: &mut Ids, id: usize) {
    if ids.last() != Some(&id) {
        ids.push(id);
    }
}

impl HomeIndex {
    pub fn new(source: Arc<Home>) -> Self {
        Self::described_as(source, &HashMap::new())
    }

    /// The index in which some devices, by their numbers, have other names, or none. None if that is this one.
    pub fn with_others(&self, others: &HashMap<usize, Option<Device>>) -> Option<Self> {
        let is_same = others.iter().all(|(at, other)| other.as_ref() == Some(&self.devices()[*at]));
        (!is_same).then(|| Self::described_as(self.home.clone(), others))
    }

    fn described_as(source: Arc<Home>, others: &HashMap<usize, Option<Device>>) -> Self {
        let (mut home, devices) =
            (Self { home: source.clone(), ..Self::default() }, source.devices());
        for kind in &KINDS.kinds {
            for word in &kind.words {
                home.kind_words.insert(LANGUAGE.plural(&key(word)), (word, true));
                home.kind_words.insert(key(word), (word, kind.everything));
            }
        }
        for (id, device) in devices.iter().enumerate() {
            crate::engine::heartbeat();
            match others.get(&id) {
                Some(None) => home.about.push(About { names: Vec::new(), noun: "" }),
                Some(Some(other)) => home.index(id, other),
                None => home.index(id, device),
            }
        }
        for room in &source.rooms {
            home.add_place(&room.name, Level::Area);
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

        home.name_places();
        home.synonyms = home.synonyms_in_use();

        home
    }

    /// A place's own name takes precedence over another's alias.
    fn name_places(&mut self) {
        let home = self.home.clone();
        let of_devices =
            home.devices().iter().flat_map(|Device { area, floor, discovery, .. }| {
                [
                    (area.as_ref(), &discovery.area_aliases),
                    (floor.as_ref(), &discovery.floor_aliases),
                ]
            });
        for (name, aliases) in
            of_devices.chain(home.rooms.iter().map(|it| (Some(&it.name), &it.aliases)))
        {
            let Some(place) = name.and_then(|name| self.place(name)) else { continue };
            for alias in aliases.iter().map(|alias| key(alias)).filter(|key| !key.is_empty()) {
                self.by_place.entry(alias).or_insert(place);
            }
        }
        let floor = |name: &String| {
            let suffixes = [""].into_iter().chain(CUES.floor_suffixes.split(' '));
            let places = suffixes.filter_map(|suffix| self.place(&format!("{name} {suffix}")));
            places.into_iter().find(|at| self.places[*at].level == Level::Floor)
        };
        let storeys =
            KINDS.floors.iter().find_map(|[lower, upper]| Some([floor(lower)?, floor(upper)?]));
        for (word, place) in KINDS.storeys.iter().zip(storeys.into_iter().flatten()) {
            self.by_place.entry(key(word)).or_insert(place);
        }
    }

    /// The home that examples are read in.
    pub fn sample() -> Self {
        let [area, floor] = CUES.sample_places.map(|place| Some(place.into()));
        Self::new(
            Home::new(
                &OwnerFiles::default(),
                &[Device { area, floor, ..Device::default() }],
                LANGUAGE,
            )
            .into(),
        )
    }

    fn index(&mut self, id: usize, device: &Device) {
        let spelt_out = |name: &String| {
            let short = spoken(name);
            let long = short
                .split(' ')
                .map(|word| KINDS.abbreviations.get(word).map_or(word, String::as_str));
            Some(Vec::from_iter(long).join(" ")).filter(|whole| *whole != short)
        };
        let all =
            Vec::from_iter(device.names().cloned().chain(device.names().filter_map(spelt_out)));
        let names = || all.iter();
        let mut about = About { names: names().map(|name| join(&words(name))).collect(), noun: "" };
        for name in names() {
            add(self.by_name.entry(key(name)).or_default(), id);
        }
        for word in names().chain(&device.area).flat_map(|name| words(name)) {
            add(self.by_word.entry(base(&word.text).into()).or_default(), id);
        }
        self.people.extend(called::people(device));

        add(self.by_domain.entry(device.domain.clone()).or_default(), id);
        for (name, level) in [(&device.area, Level::Area), (&device.floor, Level::Floor)] {
            let Some(name) = name else { continue };
            let place = self.add_place(name, level);
            add(&mut self.places[place].devices, id);
        }
        let fitting = Vec::from_iter(KINDS.kinds.iter().filter(|it| it.fits(device, &about)));
        for word in fitting.iter().flat_map(|kind| &kind.words) {
            add(self.by_kind.entry(word).or_default(), id);
        }
        about.noun = fitting.first().map_or(CUES.stand_ins.device, |kind| &kind.words[0]);

        self.about.push(about);
    }

    fn add_place(&mut self, name: &str, level: Level) -> usize {
        let place = *self.by_place.entry(key(name)).or_insert(self.places.len());
        if place == self.places.len() {
            self.places.push(Place { name: name.into(), level, devices: Vec::new() });
        }
        place
    }

    /// The devices that have this word in a name, or in their room's.
    fn with_word(&self, word: &str) -> &[usize] {
        self.by_word.get(base(word)).map_or(&[], Vec::as_slice)
    }

    pub fn has_devices(&self) -> bool {
        !self.devices().is_empty()
    }

    pub fn place(&self, name: &str) -> Option<usize> {
        self.by_place.get(&key(name)).copied()
    }

    /// What these devices call a state: a door's sensor is "on" when the door is open.
    pub fn state_name(&self, ids: &[usize], state: &str) -> String {
        let sensors =
            !ids.is_empty() && ids.iter().all(|id| self.devices()[*id].domain == "binary_sensor");
        match state {
            "open" if sensors => "on",
            "closed" if sensors => "off",
            other => other,
        }
        .into()
    }
}
