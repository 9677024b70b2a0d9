//! One line of `conversation.jsonl`.

use crate::home::State;
use anyhow::{Result, ensure};
use indexmap::IndexMap;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Turn {
    pub at: Option<DateTime>,
    pub time_zone: Option<String>,
    pub states: IndexMap<String, Reported>,
    /// By topic: messages before the turn, and after its intent has been published.
    pub messages: Map<String, Value>,
    pub responses: Map<String, Value>,
    pub say: Option<String>,
    pub area: Option<String>,
    pub session: Option<String>,
    pub sends: Vec<Wanted>,
    pub says: Vec<Words>,
    pub never_says: Vec<Words>,
    pub confirm: bool,
    pub asks: bool,
    pub declines: bool,
    pub kind: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reported {
    state: String,
    percent: Option<f64>,
    setpoint: Option<f64>,
    temperature: Option<f64>,
    battery: Option<f64>,
    color: Option<String>,
}

/// What a device is to become, or the intent that is to be sent.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wanted {
    pub target: Option<String>,
    pub intent: Option<String>,
    pub slots: Option<Map<String, Value>>,
    pub state: Option<String>,
    /// These two are a number, "up" or "down".
    pub percent: Option<Value>,
    pub setpoint: Option<Value>,
    pub color: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged, expecting = "a text, or a list of alternatives")]
pub enum Words {
    These(String),
    AnyOf(Vec<String>),
}

impl Turn {
    pub fn parse(line: &str) -> Result<Self> {
        let turn: Self = serde_json::from_str(line)?;
        let is_aimed = |it: &Wanted| it.target.is_some() || it.intent.is_some();
        ensure!(turn.sends.iter().all(is_aimed), "each of `sends` needs a `target` or an `intent`");
        Ok(turn)
    }

    /// The label, for people to read.
    pub fn wanted(&self) -> String {
        let mut sends = json!(self.sends);
        let objects = sends.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut);
        objects.for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let flags = [
            (self.confirm, ", after a yes"),
            (self.asks, ", a question"),
            (self.declines, ", a refusal"),
        ];
        let flags: String = flags.iter().filter(|it| it.0).map(|it| it.1).collect();
        format!("sends {sends}, says {}{flags}", json!(self.says))
    }
}

impl From<&Reported> for State {
    fn from(Reported { state, percent, setpoint, temperature, battery, color }: &Reported) -> Self {
        let colour = color.as_ref().map(|name| ("color".into(), name.clone().into()));
        let (percent, setpoint, temperature, battery) =
            (*percent, *setpoint, *temperature, *battery);
        Self { percent, setpoint, temperature, battery, colour, ..Self::of(state) }
    }
}
