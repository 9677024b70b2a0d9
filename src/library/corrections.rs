//! What the owner has put right: answers that were wrong, and documents that are to be left out.

use super::{Refused, folder, terms};
use crate::base::{state_folder::StateFolder, stores::Store, versioned::Versioned};
use crate::language::Message;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// Of corrections, and of documents and folders that are left out.
const MAX_KEPT: usize = 2000;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Correction {
    /// In full, with no pronoun or nickname.
    pub question: String,
    /// The words of it that name what it is about.
    pub thing: String,
    /// The passages that were given as its answer.
    pub wrong: Vec<String>,
    /// In the owner's words.
    pub right: Option<String>,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Corrections {
    /// Oldest first.
    pub corrections: Vec<Correction>,
    /// The paths of files and folders.
    pub left_out: Vec<String>,
}

impl Versioned for Corrections {
    const STORE: Store = Store::Corrections;
}

fn asked(text: &str) -> Vec<String> {
    terms::of_question(text).terms
}

impl Correction {
    fn is_for(&self, question: &str) -> bool {
        asked(&self.question) == asked(question)
    }

    /// Whether a question in other words has led to the same wrong passage, and asks for the same thing in it.
    fn covers(&self, question: &str, thing: &str, passage: &str) -> bool {
        let (own, other, told) = (asked(&self.question), asked(question), terms::of_text(passage));
        let has_same_thing = !thing.is_empty() && asked(thing) == asked(&self.thing);
        // A passage may state several facts, and each question then has a word of its own there.
        let points_elsewhere =
            |a: &[String], b: &[String]| a.iter().any(|it| told.contains(it) && !b.contains(it));
        self.wrong.iter().any(|it| it == passage)
            && (has_same_thing || own.iter().all(|it| other.contains(it) || told.contains(it)))
            && !(points_elsewhere(&own, &other) && points_elsewhere(&other, &own))
    }
}

impl Corrections {
    pub fn titles(&self) -> Vec<String> {
        let marks = self.left_out.iter().map(|it| Message::LeftOutTitle(it));
        let all = self.corrections.iter().map(|it| Message::CorrectionTitle(&it.question));
        all.chain(marks).map(|it| it.to_string()).collect()
    }

    /// The latest for a question, or for the passage that would be its answer.
    pub fn find(&self, question: &str, thing: &str, passage: Option<&str>) -> Option<&Correction> {
        let applies = |it: &&Correction| {
            it.is_for(question)
                || passage.is_some_and(|passage| it.covers(question, thing, passage))
        };
        self.corrections.iter().rfind(applies)
    }

    /// Whether a passage was called a wrong answer to such a question, with nothing to put in its place.
    pub fn withholds(&self, question: &str, thing: &str, passage: &str) -> bool {
        let latest = self.corrections.iter().rfind(|it| it.covers(question, thing, passage));
        latest.is_some_and(|it| it.right.is_none())
    }

    pub fn leaves_out(&self, doc: &str) -> bool {
        self.left_out.iter().any(|scope| folder::is_within(doc, scope))
    }
}

/// The store, which is read again when it has changed, as by a restore.
pub struct Kept {
    state: StateFolder,
    stamp: Option<String>,
    pub all: Corrections,
}

impl Kept {
    pub fn new(state: StateFolder) -> Self {
        Self { stamp: state.stamp(Store::Corrections), all: state.open(), state }
    }

    pub fn catch_up(&mut self) {
        if self.state.stamp(Store::Corrections) != self.stamp {
            *self = Self::new(self.state.clone());
        }
    }

    /// Nothing changes unless it has been saved.
    fn change<T>(&mut self, change: impl FnOnce(&mut Corrections) -> T) -> Result<T> {
        let mut all: Corrections = self.state.open();
        let result = change(&mut all);
        let fits = all.corrections.len().max(all.left_out.len()) <= MAX_KEPT;
        ensure!(fits, Refused(Message::TooManyCorrections(MAX_KEPT).to_string()));
        self.state.keep(&all)?;
        *self = Self::new(self.state.clone());
        Ok(result)
    }

    /// It overrides an earlier one for the same question until it is taken back. That one's wrong passages stay wrong.
    pub fn add(&mut self, mut new: Correction) -> Result<()> {
        self.change(|all| {
            let earlier = all.corrections.iter().rfind(|it| it.is_for(&new.question));
            new.wrong.extend(earlier.into_iter().flat_map(|it| it.wrong.clone()));
            new.wrong.sort();
            new.wrong.dedup();
            all.corrections.push(new);
        })
    }

    /// The latest for a question, or else of all.
    pub fn take_back(&mut self, question: Option<&str>) -> Result<Option<Correction>> {
        self.change(|all| {
            let at = all
                .corrections
                .iter()
                .rposition(|it| question.is_none_or(|question| it.is_for(question)));
            at.map(|at| all.corrections.remove(at))
        })
    }

    pub fn set_left_out(&mut self, name: &str, is_left_out: bool) -> Result<()> {
        self.change(|all| {
            all.left_out.retain(|it| !folder::is_within(it, name));
            all.left_out.extend(is_left_out.then(|| name.into()));
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_correction_holds_for_other_words_and_not_for_a_twin() {
        let passage = "The front gate code is 4410.";
        let of = |question: &str, thing: &str| Corrections {
            corrections: vec![Correction {
                question: question.into(),
                thing: thing.into(),
                wrong: vec![passage.into()],
                right: Some("7731".into()),
            }],
            left_out: Vec::new(),
        };
        let front = of("what is the front gate code", "front gate");
        assert!(front.find("Code for the front gate?", "", None).is_some());
        assert!(front.find("what number opens the front gate", "", Some(passage)).is_some());
        assert!(front.find("what is the back gate code", "back gate", None).is_none());
        let back = of("what is the back gate code", "back gate");
        assert!(back.find("what is the front gate code", "front gate", Some(passage)).is_none());
    }

    #[test]
    fn a_correction_leaves_the_other_facts_of_its_passage_alone() {
        let passage = "The fuse is 32 A, and the key hangs by the door.";
        let correction = Correction {
            question: "what is the kiln's fuse".into(),
            thing: "kiln".into(),
            wrong: vec![passage.into()],
            right: None,
        };
        assert!(correction.covers("how many amps does the kiln take", "kiln", passage));
        assert!(!correction.covers("where is the kiln's key", "kiln", passage));
    }
}
