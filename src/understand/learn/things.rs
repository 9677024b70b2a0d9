//! Tells the words that may name a place or a device, such as "scullery", from those like "nearly".

use super::classifier::{Classifier, Sample};
use crate::engine::{Embedder, Pace};
use crate::language::LANGUAGE;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Deserialize)]
struct Lists {
    things: String,
    others: String,
}

#[derive(Serialize, Deserialize)]
pub struct Things {
    classifier: Classifier,
    /// The answers for the words that requests mostly consist of.
    known: BTreeMap<String, bool>,
}

impl Things {
    pub fn learn<'a>(
        common: impl Iterator<Item = &'a String>,
        embedder: &Embedder,
        pace: &mut Pace,
    ) -> Result<Self> {
        let lists: Lists =
            toml::from_str(LANGUAGE.command_files().things).expect("the built-in lists are valid");
        let mut samples = Vec::new();
        for (class, list) in [lists.things, lists.others].iter().enumerate() {
            for word in list.split_whitespace() {
                samples.push(Sample {
                    words: vec![word.into()],
                    vector: embedder.embed(word, pace)?,
                    class,
                    background: false,
                });
            }
        }
        // The third class is "none", which no word has.
        let mut this = Self {
            classifier: Classifier::learn(&samples, 3, 0.0, pace)?.0,
            known: BTreeMap::new(),
        };
        for word in common.filter(|word| embedder.knows(word)) {
            let answer = this.has(word, embedder, pace)?;
            this.known.insert(word.clone(), answer);
        }
        Ok(this)
    }

    pub fn has(&self, word: &str, embedder: &Embedder, pace: &mut Pace) -> Result<bool> {
        if let Some(answer) = self.known.get(word) {
            return Ok(*answer);
        }
        let probabilities =
            self.classifier.classify(&[], &embedder.embed(word, pace)?).probabilities;
        Ok(probabilities[0] > probabilities[1])
    }
}
