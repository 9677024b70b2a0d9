//! The set phrases of a language's `phrases.toml`.

use super::{LANGUAGE, words};
use serde::Deserialize;
use std::sync::LazyLock;

pub static PHRASES: LazyLock<Phrasebook> = LazyLock::new(|| {
    toml::from_str(LANGUAGE.command_files().phrases).expect("the built-in phrases are valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phrasebook {
    pub courtesy: Phrases,
    pub thanks: Phrases,
    pub recollection: Phrases,
    pub task_list: Phrases,
    pub tag: Phrases,
    pub request: Phrases,
    pub question: Phrases,
    pub negation: Phrases,
    pub condition: Phrases,
    pub firm_condition: Phrases,
    pub at_present: Phrases,
    pub other_time: Phrases,
    pub report: Phrases,
    pub withdrawal: Phrases,
    pub exception: Phrases,
    pub partly: Phrases,
    pub here: Phrases,
    pub house: Phrases,
    pub building: Phrases,
    pub all: Phrases,
    pub filler: Phrases,
    pub yes: Phrases,
    pub no: Phrases,
    pub agreement: Phrases,
    pub refusal: Phrases,
    pub follow_up: FollowUpPhrases,
}

/// The words around a fragment that goes on from the last command.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FollowUpPhrases {
    pub correcting: Phrases,
    pub extending: Phrases,
    pub idle: Phrases,
    pub carriers: Phrases,
    pub softeners: Phrases,
    pub again: Phrases,
    pub more: Phrases,
    pub less: Phrases,
    pub up: Phrases,
    pub down: Phrases,
    pub stop: Phrases,
    pub cancel: Phrases,
    pub the_other: Phrases,
}

#[derive(Clone, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Phrases(Vec<Vec<String>>);

impl From<Vec<String>> for Phrases {
    fn from(phrases: Vec<String>) -> Self {
        let texts = |phrase: &String| {
            // Words around it keep a comma at either end from being dropped.
            let all = words(&format!("x {phrase} x"));
            all[1..all.len() - 1].iter().map(|word| word.text.clone()).collect()
        };
        Self(phrases.iter().map(texts).filter(|phrase: &Vec<_>| !phrase.is_empty()).collect())
    }
}

impl Phrases {
    /// The length of the longest phrase that `words` start with.
    pub fn starting(&self, words: &[impl AsRef<str>]) -> Option<usize> {
        let fits = |phrase: &&Vec<String>| {
            phrase.len() <= words.len() && phrase.iter().zip(words).all(|(a, b)| a == b.as_ref())
        };
        self.0.iter().filter(fits).map(Vec::len).max()
    }

    /// The length of the longest phrase that `words` end with.
    pub fn ending(&self, words: &[impl AsRef<str>]) -> Option<usize> {
        (1..=words.len()).rev().find(|length| self.is(&words[words.len() - length..]))
    }

    /// Whether `words` are one of the phrases, and no more.
    pub fn is(&self, words: &[impl AsRef<str>]) -> bool {
        self.starting(words) == Some(words.len())
    }

    /// Where the first of the phrases stands.
    pub fn find(&self, words: &[impl AsRef<str>]) -> Option<std::ops::Range<usize>> {
        (0..words.len()).find_map(|at| Some(at..at + self.starting(&words[at..])?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flatten()
    }
}
