//! The kinds of device in data/kinds.toml, and which devices are guarded.

use super::devices::Device;
use crate::intent::language::Phrases;
use serde::Deserialize;
use std::sync::LazyLock;

pub static KINDS: LazyLock<Kinds> = LazyLock::new(|| {
    toml::from_str(include_str!("../data/kinds.toml")).expect("the built-in kinds are valid")
});

#[derive(Deserialize)]
pub struct Kinds {
    pub kinds: Vec<Kind>,
    guarded: Guarded,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kind {
    pub words: Vec<String>,
    domains: Vec<String>,
    classes: Vec<String>,
    pub prefer: bool,
    pub together: bool,
    pub verbs: Phrases,
    pub not_in: Phrases,
    pub everything: bool,
    pub guarded: bool,
}

#[derive(Deserialize)]
struct Guarded {
    domains: Vec<String>,
    classes: Vec<String>,
    words: Vec<String>,
    word_domains: Vec<String>,
}

impl Kind {
    /// `named` tells whether the device has a word in its name.
    pub fn fits(&self, device: &Device, named: impl Fn(&str) -> bool) -> bool {
        let classed = device.class.as_ref().is_some_and(|class| self.classes.contains(class));
        self.domains.contains(&device.domain)
            && (self.classes.is_empty() || classed || self.words.iter().any(|word| named(word)))
    }
}

impl Kinds {
    pub fn called(&self, word: &str) -> impl Iterator<Item = &Kind> {
        self.kinds.iter().filter(move |kind| kind.words.iter().any(|known| known == word))
    }

    pub fn guards(&self, device: &Device, named: impl Fn(&str) -> bool) -> bool {
        let Guarded { domains, classes, words, word_domains } = &self.guarded;
        let by_class = device.class.as_ref().is_some_and(|class| classes.contains(class));
        domains.contains(&device.domain)
            || word_domains.contains(&device.domain)
                && (by_class || words.iter().any(|word| named(word)))
    }
}
