//! Which devices and intents each stored sentence was made for.
//!
//! A routine's step, a lesson's meaning and a remembered guess are words, and words go by names. So
//! each is bound to what it named when it was first read, and keeps to that whatever is renamed.

use crate::base::{stores::Store, versioned::Versioned};
use crate::home::{Dependent, Device, DeviceRef, Home, IntentRef, Need};
use crate::language::Message;
use serde::{Deserialize, Serialize};

/// What has a sentence.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    /// With its heading.
    Routine(String),
    /// With the words that were taught.
    Lesson(String),
    /// With the reading that was agreed to.
    Guess(String),
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct Binding {
    pub holder: Holder,
    pub sentence: String,
    /// None until the sentence has been understood.
    pub made_for: Option<MadeFor>,
    /// Why it could not be carried out when it was last read.
    pub problem: Option<String>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub(super) struct MadeFor {
    /// Only those that the sentence singles out.
    pub devices: Vec<BoundDevice>,
    pub intents: Vec<IntentRef>,
    /// The sentence gives them a time.
    pub is_delayed: bool,
}

/// A device, and what it was known by when the sentence was bound.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct BoundDevice {
    pub device: DeviceRef,
    pub id: String,
    name: String,
    aliases: Vec<String>,
    area: Option<String>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Bindings {
    pub(super) bindings: Vec<Binding>,
}

impl Versioned for Bindings {
    const STORE: Store = Store::Bindings;
}

impl BoundDevice {
    pub fn of(device: &Device) -> Self {
        let Device { id, name, aliases, area, .. } = device.clone();
        Self { device: DeviceRef::of(device), id, name, aliases, area }
    }

    /// Today's device under the names that it had then.
    pub fn as_it_was(&self, now: &Device) -> Device {
        Device {
            name: self.name.clone(),
            aliases: self.aliases.clone(),
            area: self.area.clone(),
            ..now.clone()
        }
    }
}

impl MadeFor {
    pub fn needs(&self) -> Vec<Need> {
        let devices = self.devices.iter().map(|it| Need::Device(it.device.clone()));
        devices.chain(self.intents.iter().cloned().map(Need::Intent)).collect()
    }

    /// The numbers of its devices today, if all are there.
    pub fn numbers(&self, home: &Home) -> Option<Vec<usize>> {
        self.devices.iter().map(|it| home.find(&it.device)).collect()
    }

    pub fn follow(&mut self, home: &Home) {
        self.devices.iter_mut().for_each(|it| _ = home.follow(&mut it.device));
        self.intents.iter_mut().for_each(|it| _ = home.follow_intent(it));
    }
}

impl Bindings {
    pub fn dependents(&self) -> Vec<Dependent> {
        let dependent = |Binding { holder, sentence, made_for, problem }: &Binding| Dependent {
            title: match holder {
                Holder::Routine(name) => Message::StepTitle { routine: name, step: sentence },
                Holder::Lesson(said) => Message::LessonTitle { said, meant: Some(sentence) },
                Holder::Guess(_) => Message::GuessTitle(sentence),
            }
            .to_string(),
            routine: if let Holder::Routine(key) = holder { Some(key.clone()) } else { None },
            needs: made_for.iter().flat_map(MadeFor::needs).collect(),
            problem: problem.clone(),
        };
        self.bindings.iter().map(dependent).collect()
    }

    /// A routine that has been renamed keeps what its steps were made for.
    pub(super) fn find(&self, holder: &Holder, sentence: &str, home: &Home) -> Option<&Binding> {
        let alike = || self.bindings.iter().filter(|it| it.sentence == sentence);
        let is_orphan = |it: &&Binding| match (&it.holder, holder) {
            (Holder::Routine(former), Holder::Routine(_)) => !home.intents.contains_key(former),
            _ => false,
        };
        alike().find(|it| it.holder == *holder).or_else(|| alike().find(is_orphan))
    }

    pub(super) fn set(&mut self, binding: Binding) {
        let is_same =
            |it: &&mut Binding| (&it.holder, &it.sentence) == (&binding.holder, &binding.sentence);
        match self.bindings.iter_mut().find(is_same) {
            Some(known) => *known = binding,
            None => self.bindings.push(binding),
        }
    }
}
