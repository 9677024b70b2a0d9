//! What people call the kinds of device, from the language's `kinds.toml`.

use super::{About, key};
use crate::home::Device;
use crate::language::{LANGUAGE, Phrases};
use serde::Deserialize;
use std::{collections::HashMap, sync::LazyLock};

pub static KINDS: LazyLock<Kinds> = LazyLock::new(|| {
    toml::from_str(LANGUAGE.command_files().kinds).expect("the built-in kinds are valid")
});

#[derive(Deserialize)]
pub struct Kinds {
    pub kinds: Vec<KindName>,
    pub synonyms: Vec<Vec<String>>,
    pub abbreviations: HashMap<String, String>,
    pub not_air: Vec<String>,
    pub storeys: [String; 2],
    pub floors: Vec<[String; 2]>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KindName {
    pub words: Vec<String>,
    domains: Vec<String>,
    classes: Vec<String>,
    named: Vec<String>,
    purpose: bool,
    pub rather_not: Vec<String>,
    plain: bool,
    pub loose: bool,
    pub prefer: bool,
    pub together: bool,
    pub verbs: Phrases,
    pub not_in: Phrases,
    pub everything: bool,
    pub guarded: bool,
}

impl KindName {
    pub fn is_of(&self, domain: &str) -> bool {
        self.domains.iter().any(|own| own == domain)
    }

    pub(super) fn fits(&self, device: &Device, about: &About) -> bool {
        self.is_of(&device.domain) && (self.classes.is_empty() || self.suits_well(device, about))
    }

    /// Whether the device has one of its classes, or one of its words in a name.
    pub(super) fn suits_well(&self, device: &Device, about: &About) -> bool {
        let is_named_for_its_room = || {
            let name = key(&device.name);
            let rest = device.area.as_ref().and_then(|area| name.strip_prefix(&key(area)));
            rest.is_some_and(|rest| super::base(rest) == device.domain)
        };
        device
            .class
            .as_ref()
            .is_some_and(|class| self.classes.contains(class) || self.words.contains(class))
            || self.words.iter().chain(&self.named).any(|word| about.has(word))
            || self.plain && is_named_for_its_room()
    }
}

impl Kinds {
    pub fn called(&self, word: &str) -> impl Iterator<Item = &KindName> {
        self.kinds.iter().filter(move |kind| kind.words.iter().any(|known| known == word))
    }
}

/// Whether what is called by a kind's word may be of one of these domains.
pub fn may_be_of(word: &str, domains: &[String]) -> bool {
    KINDS.called(word).any(|kind| domains.iter().any(|domain| kind.is_of(domain)))
}

/// Whether a kind's word tells what a device is for, as "coffee" does, and not what it is.
pub fn is_purpose(word: &str) -> bool {
    KINDS.called(word).any(|kind| kind.purpose)
}
