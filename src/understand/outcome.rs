//! What parsing a command gives.

use super::{check::Checked, propose::Command, read::names::HomeIndex};
use crate::home::Intent;
use crate::language::{Message, Reason};
use crate::probe::Opinion;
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
    /// The same for people.
    pub in_words: String,
    /// The best intent's raw score: about 1 for an example, and 0 for something unrelated.
    pub likeness: f32,
    /// Whether it accounts for every word.
    pub explained: bool,
    /// What keeps it from being carried out at once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    pub fast: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<f32>,
    /// The share of near misses that the model likes as much.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<f32>,
    pub combined: f32,
}

impl Scored {
    /// One for each of a command's candidates, and one for none of them.
    pub(super) fn all(
        command: &Command<Checked>,
        opinions: &[Opinion],
        home: &HomeIndex,
    ) -> Vec<Self> {
        let scored = |(at, candidate): (usize, &Checked)| {
            let (opinion, fast) = (opinions.get(at), candidate.support.confidence);
            let intent = candidate.to_intent(home);
            Self {
                heard: command.heard.clone(),
                reading: intent.to_string(),
                in_words: Message::Commands(home, &[intent]).to_string(),
                likeness: candidate.support.likeness,
                explained: candidate.is_explained(),
                doubts: candidate.doubts.iter().map(|it| format!("{it:?}")).collect(),
                fast,
                model: opinion.map(|it| it.probability),
                risk: opinion.map(|it| it.risk),
                combined: opinion.map_or(fast, |it| it.probability),
            }
        };
        let reading = command.reason.as_ref().map_or("none".into(), Reason::to_string);
        let (heard, fast) = (command.heard.clone(), command.refusal);
        let none = Self { heard, reading, fast, combined: fast, ..Self::default() };
        command.candidates.iter().enumerate().map(scored).chain([none]).collect()
    }
}

impl fmt::Display for Scored {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let model = self.model.map_or("   -".into(), |model| format!("{model:.2}"));
        let Self { combined, fast, heard, reading, .. } = self;
        write!(f, "{combined:.2} (fast {fast:.2}, model {model}) \"{heard}\": {reading}")?;
        f.write_str(if self.explained { " (explains every word)" } else { "" })?;
        self.doubts.iter().try_for_each(|doubt| write!(f, " [{doubt}]"))
    }
}
