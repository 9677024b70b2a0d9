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
    pub tag: Phrases,
    pub request: Phrases,
    pub question: Phrases,
    pub negation: Phrases,
    pub condition: Phrases,
    pub at_present: Phrases,
    pub other_time: Phrases,
    pub report: Phrases,
    pub correction: Phrases,
    pub withdrawal: Phrases,
    pub exception: Phrases,
    pub connector: Phrases,
    pub here: Phrases,
    pub house: Phrases,
    pub building: Phrases,
    pub all: Phrases,
    pub filler: Phrases,
    pub yes: Phrases,
    pub no: Phrases,
    pub agreement: Phrases,
    pub refusal: Phrases,
}

#[derive(Clone, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Phrases(Vec<Vec<String>>);

impl From<Vec<String>> for Phrases {
    fn from(phrases: Vec<String>) -> Self {
        let texts = |phrase: &String| {
            // A word before it keeps a comma at the start from being dropped.
            words(&format!("x {phrase}")).into_iter().skip(1).map(|word| word.text).collect()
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

    /// Where the first of the phrases stands.
    pub fn find(&self, words: &[impl AsRef<str>]) -> Option<std::ops::Range<usize>> {
        (0..words.len()).find_map(|at| Some(at..at + self.starting(&words[at..])?))
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flatten()
    }
}
