//! What is stored for later, and the devices, intents and routines that it can't do without.

use super::{DeviceRef, Home, IntentRef};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Device(DeviceRef),
    Intent(IntentRef),
}

/// A timer, a schedule, a period, a routine's step, a lesson or a remembered guess.
pub struct Dependent {
    /// As the start of a sentence.
    pub title: String,
    /// The heading of its routine, if it is a step.
    pub routine: Option<String>,
    pub needs: Vec<Need>,
    /// What else keeps it from working, as a sentence.
    pub problem: Option<String>,
}

impl Need {
    /// Whether it is missing from a home. Where some bridge's devices are not known, one of a
    /// bridge is missing only if it was when they last were.
    pub fn is_missing(&self, home: &Home) -> bool {
        match self {
            Self::Device(device) => {
                let may_be_unlisted =
                    !home.is_complete && (device.is_discovered || device.name.is_empty());
                home.find(device).is_none() && (device.is_lost || !may_be_unlisted)
            }
            Self::Intent(intent) => home.definition(intent).is_none(),
        }
    }

    /// For people.
    pub fn label(&self) -> &str {
        match self {
            Self::Device(device) => device.label(),
            Self::Intent(intent) => &intent.key,
        }
    }
}
