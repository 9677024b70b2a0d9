//! What parsing a command gives.

use crate::home::Intent;
use crate::language::Reason;
use serde::Serialize;
use std::fmt;

pub struct Parsed {
    pub verdict: Verdict,
    pub candidates: Vec<Scored>,
    pub referral: Referral,
}

/// Whether what was said may be for the documents.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Referral {
    No,
    /// The verdict stands only if they have no answer.
    First,
    /// The verdict says nothing that is worth telling.
    Only,
}

pub enum Verdict {
    Intents(Vec<Intent>),
    /// With the question to ask.
    Clarify(String),
    Declined(Reason),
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
