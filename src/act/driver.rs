//! What a bridge gives for each device: how to drive it, and how to read its state.

use super::Heard;
use crate::intent::Intent;
use serde_json::{Map, Value};

/// A reason, like every `Err` here, is the end of a sentence that starts "I couldn't …: ".
pub const CANT: &str = "it has no such function";

pub trait Driver: Send + Sync {
    fn plan(&self, intent: &Intent, heard: &Heard) -> Result<Plan, String>;
    fn state(&self, heard: &Heard) -> Option<State>;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Errand {
    Publish {
        topic: String,
        payload: String,
    },
    /// One of Home Assistant's services, as `domain.service`.
    Call {
        service: String,
        data: Value,
    },
}

pub struct Plan {
    pub errand: Errand,
    /// The intent's slots, as near as the device gets to them.
    pub slots: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// In Home Assistant's words: `on`, `closed`, `locked`, `unavailable`, or a reading.
    pub value: String,
    pub unit: Option<String>,
    /// Brightness, position or speed.
    pub percent: Option<f64>,
    /// What a thermostat or a weather station measures.
    pub temperature: Option<f64>,
}

impl State {
    pub fn of(value: impl Into<String>) -> Self {
        Self { value: value.into(), ..Self::default() }
    }
}
