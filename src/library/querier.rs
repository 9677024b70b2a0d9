//! The trained model that reads a question: what it asks of the documents, and of a table. See docs/training.md.

use super::tables::Content;
use crate::engine::{Embedder, Model, Pace};
use crate::language::computed::{Operation, Test};
use crate::models::{Difference, Head, QUERIER};
use anyhow::Result;
use serde::Deserialize;
use std::ops::Range;

/// Anything but a plain question needs this chance, since a mistake would swallow the question.
const SURE_REMARK: f32 = 0.7;

/// What is said to the documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// How something is now.
    #[default]
    Ask,
    /// How it was before it changed.
    Earlier,
    /// The last time that something happened, and the first.
    Latest,
    First,
    /// The last question again, about another thing.
    Other,
    /// The next step, the one before, the same again, and the rest of a list.
    Next,
    Back,
    Again,
    More,
    Wrong,
    /// The right answer is given.
    Correct,
    Remember,
    /// A correction or a note is taken back.
    Undo,
    /// Which documents there are.
    Shelf,
    Thanks,
    /// It is for a device.
    Command,
}

/// What a word of it is.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Part {
    Plain,
    Thing,
    Fact,
    Second,
}

/// What a word is to a table.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Idle,
    /// It states a condition.
    Used,
    /// The table knows nothing of it.
    Left,
}

/// A condition on a column that takes no value from the question.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Any,
    Empty,
    Filled,
    Zero,
    Positive,
    Past,
    Future,
    /// Another column is compared with this one.
    Bound,
    #[serde(untagged)]
    Compared(Test),
}

pub struct Querier {
    encoder: Embedder,
    purpose: Head<Purpose>,
    part: Head<Part>,
    pub(super) operation: Head<Operation>,
    pub(super) role: Head<Role>,
    pub(super) shown: Head<bool>,
    pub(super) measured: Head<bool>,
    pub(super) state: Head<State>,
    pub(super) test: Head<Option<Test>>,
}

#[derive(Debug, Default)]
pub struct Gist {
    pub purpose: Purpose,
    /// The machine, place or person that it is about.
    pub thing: Option<Range<usize>>,
    /// What is to be remembered, or is the right answer.
    pub fact: Option<Range<usize>>,
    /// Where a second question starts.
    pub second: Option<usize>,
}

impl Purpose {
    pub fn is_question(self) -> bool {
        matches!(
            self,
            Self::Ask | Self::Earlier | Self::Latest | Self::First | Self::Other | Self::Command
        )
    }
}

impl State {
    pub(super) fn suits(self, content: Content) -> bool {
        match self {
            Self::Any | Self::Empty | Self::Filled => true,
            Self::Zero | Self::Positive => content == Content::Number,
            Self::Past | Self::Future => content == Content::Date,
            Self::Bound | Self::Compared(_) => content != Content::Text,
        }
    }
}

impl Querier {
    /// `model` has had `QUERIER` added to it.
    pub fn new(model: Model) -> Result<Self> {
        let trained = Difference::new(&QUERIER)?;
        Ok(Self {
            encoder: Embedder::new(&model.into())?,
            purpose: trained.head("purpose")?,
            part: trained.head("part")?,
            operation: trained.head("operation")?,
            role: trained.head("role")?,
            shown: trained.switch("shown")?,
            measured: trained.switch("measured")?,
            state: trained.head("state")?,
            test: trained.optional_head("test")?,
        })
    }

    /// One for each piece of a text.
    pub(super) fn states(&self, pieces: &[String], pace: &mut Pace) -> Result<Vec<Vec<f32>>> {
        Ok(self.encoder.embed_words(&Vec::from_iter(pieces.iter().map(|it| &**it)), pace)?.words)
    }

    pub fn gist(&self, text: &str, pace: &mut Pace) -> Result<Gist> {
        // The same as in training/querier/prepare.py: runs of letters and digits, and single other characters.
        let mut places = Vec::<Range<usize>>::new();
        for (at, c) in text.char_indices().filter(|it| !it.1.is_whitespace()) {
            match places.last_mut() {
                Some(last)
                    if last.end == at
                        && c.is_alphanumeric()
                        && text[..at].ends_with(char::is_alphanumeric) =>
                {
                    last.end += c.len_utf8()
                }
                _ => places.push(at..at + c.len_utf8()),
            }
        }
        let pieces = ["say".into()]
            .into_iter()
            .chain(places.iter().map(|it| text[it.clone()].to_lowercase()));
        let states = self.states(&Vec::from_iter(pieces), pace)?;
        let is_remark = self.purpose.probability(&states[0], |it| !it.is_question()) >= SURE_REMARK;
        let purpose = *self.purpose.likeliest(&states[0], |it| it.is_question() != is_remark).0;
        let parts =
            Vec::from_iter(states[1..].iter().map(|it| *self.part.likeliest(it, |_| true).0));
        let first = |part| parts.iter().position(|it| *it == part);
        let thing = first(Part::Thing).map(|at| {
            let length = parts[at..].iter().take_while(|it| **it == Part::Thing).count();
            places[at].start..places[at + length - 1].end
        });
        // A fact is never cut within a word, such as "cedar-heron-77".
        let fact = first(Part::Fact).zip(parts.iter().rposition(|it| *it == Part::Fact)).map(
            |(first, last)| {
                let start = text[..places[first].start]
                    .trim_end_matches(|c: char| !c.is_whitespace() && c != ',')
                    .len();
                let tail =
                    text[places[last].end..].split(char::is_whitespace).next().unwrap_or_default();
                start..places[last].end + tail.trim_end_matches([',', '.']).len()
            },
        );
        let second = first(Part::Second).filter(|at| *at > 1).map(|at| places[at].start);
        Ok(Gist { purpose, thing, fact, second })
    }
}
