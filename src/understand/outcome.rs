//! What parsing a command gives.

use crate::home::Intent;
use crate::language::Reason;
use serde::Serialize;
use std::fmt;

pub struct Parsed {
    pub verdict: Verdict,
    pub candidates: Vec<Scored>,
    pub referral: Referral,
    /// A question beside the commands that is none of the intents.
    pub aside: Option<String>,
    /// Whether it has the form of a question, which a note may answer.
    pub asks: bool,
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
    /// What is likely to be meant. It takes a yes.
    Guess(Vec<Intent>),
    /// With the question to ask, and its answers if those are few.
    Clarify(String, Vec<String>),
    Declined(Reason),
}

/// One reading of one clause, with what each stage made of it.
#[derive(Debug, Default, Serialize)]
pub struct Scored {
    /// The clause, in the speaker's words.
    pub heard: String,
    pub reading: String,
    /// The best intent's raw score: about 1 for an example, and 0 for something unrelated.
    pub likeness: f32,
    /// Whether it accounts for every word.
    pub explained: bool,
    pub fast: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<f32>,
    /// The share of near misses that the model likes as much.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<f32>,
    pub combined: f32,
}

impl fmt::Display for Scored {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let model = self.model.map_or("   -".into(), |model| format!("{model:.2}"));
        let Self { combined, fast, heard, reading, .. } = self;
        write!(f, "{combined:.2} (fast {fast:.2}, model {model}) \"{heard}\": {reading}")?;
        f.write_str(if self.explained { " (explains every word)" } else { "" })
    }
}
