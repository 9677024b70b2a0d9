//! A command as it was understood: an action, its devices and its values.

use super::{Action, Failure};
use crate::base::template::Template;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;

#[derive(Clone, Debug, Serialize)]
pub struct Intent {
    #[serde(rename = "name")]
    pub action: Action,
    /// The ids of its devices, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// The ids of devices that the words take in, and that are left on since they should stay on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spared: Vec<String>,
    pub slots: Map<String, Value>,
    #[serde(serialize_with = "crate::base::json::two_places")]
    pub confidence: f32,
    /// A person has to agree first. `Home::mark` sets this.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub confirm: bool,
    /// It changes nothing.
    #[serde(skip)]
    pub question: bool,
    #[serde(skip)]
    pub own: Option<OwnIntent>,
    /// What a timer carries out when it ends.
    #[serde(skip)]
    pub later: Vec<Intent>,
}

/// What it takes to carry out one of the owner's intents. Timers store it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct OwnIntent {
    /// Its heading in the intents file, where that is not its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub label: String,
    pub topic: Option<Template>,
    pub payload: Option<Template>,
}

impl Intent {
    pub fn new(action: Action, targets: Vec<String>, slots: Map<String, Value>) -> Self {
        let (spared, confirm, question, own, later) = Default::default();
        Self { action, targets, spared, slots, confidence: 1.0, confirm, question, own, later }
    }

    /// Whether it is a question that piwit answers itself, so that nothing is sent.
    pub fn only_reads(&self) -> bool {
        self.question && self.own.is_none()
    }

    /// The number in a slot that a device can't do without.
    pub fn number(&self, slot: &str) -> Result<f64, Failure> {
        self.slots.get(slot).and_then(Value::as_f64).ok_or(Failure::Unsupported)
    }

    /// The duration in the slots `hours`, `minutes` and `seconds`, each with `prefix` before it.
    pub fn seconds(&self, prefix: &str) -> f64 {
        let part = |name| {
            self.slots.get(&format!("{prefix}{name}")).and_then(Value::as_f64).unwrap_or(0.0)
        };
        part("hours") * 3600.0 + part("minutes") * 60.0 + part("seconds")
    }
}

impl fmt::Display for Intent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.action.name())?;
        self.targets.iter().try_for_each(|target| write!(f, " {target}"))?;
        self.slots.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))?;
        f.write_str(if self.confirm { " (needs confirmation)" } else { "" })
    }
}
