//! What parsing a command gives.

use crate::template::Template;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;

pub struct Parsed {
    pub outcome: Outcome,
    pub session: Option<String>,
    pub candidates: Vec<Scored>,
    pub referral: Referral,
    /// It was declined for lack of understanding, and not for something that was understood.
    pub is_unsure: bool,
}

/// Whether what was said may be for the documents.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Referral {
    No,
    /// The outcome stands only if they have no answer.
    First,
    /// The outcome says nothing that is worth telling.
    Only,
}

pub enum Outcome {
    Intents(Vec<Intent>),
    /// With the question to ask.
    Clarify(String),
    /// With the reason.
    Unknown(String),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Intent {
    pub name: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    pub slots: Map<String, Value>,
    #[serde(serialize_with = "crate::text::two_places")]
    pub confidence: f32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub confirm: bool,
    /// It changes nothing.
    #[serde(skip)]
    pub question: bool,
    #[serde(skip)]
    pub own: Option<Own>,
    /// What a timer carries out when it ends.
    #[serde(skip)]
    pub later: Vec<Intent>,
}

/// What it takes to carry out one of the user's intents. Timers store it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Own {
    pub label: String,
    pub topic: Option<Template>,
    pub payload: Option<Template>,
}

/// One reading of one clause, with the probability that each stage gave it.
#[derive(Debug, Serialize)]
pub struct Scored {
    pub heard: String,
    pub reading: String,
    /// The best intent's raw score: about 1 for an example, and 0 for something unrelated.
    pub likeness: f32,
    pub fast: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<f32>,
    pub combined: f32,
}

impl fmt::Display for Intent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.targets.iter().try_for_each(|target| write!(f, " {target}"))?;
        self.slots.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))?;
        f.write_str(if self.confirm { " (needs confirmation)" } else { "" })
    }
}

impl fmt::Display for Scored {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let model = self.model.map_or("   -".into(), |model| format!("{model:.2}"));
        write!(
            f,
            "{:.2} (fast {:.2}, model {model}) \"{}\": {}",
            self.combined, self.fast, self.heard, self.reading
        )
    }
}
