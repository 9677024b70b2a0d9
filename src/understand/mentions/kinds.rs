//! What people call the kinds of device, from the language's `kinds.toml`.

use crate::home::Device;
use crate::language::LANGUAGE;
use crate::language::Phrases;
use serde::Deserialize;
use std::sync::LazyLock;

pub static KINDS: LazyLock<Kinds> = LazyLock::new(|| {
    toml::from_str(LANGUAGE.command_files().kinds).expect("the built-in kinds are valid")
});

#[derive(Deserialize)]
pub struct Kinds {
    pub kinds: Vec<KindName>,
    pub synonyms: Vec<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KindName {
    pub words: Vec<String>,
    domains: Vec<String>,
    classes: Vec<String>,
    named: Vec<String>,
    purpose: bool,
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

    /// `named` tells whether the device has a word in its name.
    pub fn fits(&self, device: &Device, named: impl Fn(&str) -> bool) -> bool {
        let classed = device.class.as_ref().is_some_and(|class| self.classes.contains(class));
        self.domains.contains(&device.domain)
            && (self.classes.is_empty()
                || classed
                || self.words.iter().chain(&self.named).any(|word| named(word)))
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
