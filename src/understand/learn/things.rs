//! Tells the words that may name a place or a device, such as "scullery", from those like "nearly".

use super::classifier::{Classifier, Sample};
use crate::engine::{Embedder, Pace};
use crate::language::LANGUAGE;
use crate::models::Models;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Deserialize)]
struct Lists {
    things: String,
    others: String,
}

#[derive(Serialize, Deserialize)]
pub struct Things {
    classifier: Classifier,
    listed: BTreeSet<String>,
}

impl Things {
    pub fn learn(models: &Models, pace: &mut Pace) -> Result<Self> {
        let (embedder, file) = (&models.embedder, LANGUAGE.command_files().things);
        let key = format!("things {} {file}", models.embedder_checksum);
        if let Some(things) = models.cache.load(&key) {
            return Ok(things);
        }
        let lists: Lists = toml::from_str(file).expect("the built-in lists are valid");
        let listed = lists.things.split_whitespace().map(str::to_owned).collect();
        let mut samples = Vec::new();
        for (class, list) in [lists.things, lists.others].iter().enumerate() {
            let words = Vec::from_iter(list.split_whitespace());
            for (word, vector) in words.iter().zip(embedder.embed_all(&words, pace)?) {
                let words = vec![word.to_string()];
                samples.push(Sample { words, vector, class, background: false });
            }
        }
        // The third class is "none", which no word has.
        let things = Self { classifier: Classifier::learn(&samples, 3, 0.0, pace)?, listed };
        models.cache.store(&key, &things);
        Ok(things)
    }

    /// Whether it is one of the words that teach what a place or a device sounds like.
    pub fn is_listed(&self, word: &str) -> bool {
        self.listed.contains(word)
    }

    pub fn has(&self, word: &str, embedder: &Embedder, pace: &mut Pace) -> Result<bool> {
        let probabilities =
            self.classifier.classify(&[], &embedder.embed(word, pace)?).probabilities;
        Ok(probabilities[0] > probabilities[1])
    }
}
