//! The embeddings of a catalogue's sentences, kept from one learning to the next.
//!
//! Embedding is most of the time that learning takes, and an edit changes only a few sentences.

use super::Scope;
use crate::engine::{Embedding, Pace};
use crate::language::Word;
use crate::models::Models;
use anyhow::Result;
use std::collections::HashMap;

/// Sentence vectors, by the sentence's words.
type ByWords = HashMap<Vec<String>, Vec<f32>>;

pub struct Vectors<'a> {
    models: &'a Models,
    key: String,
    earlier: ByWords,
    used: ByWords,
}

impl<'a> Vectors<'a> {
    pub fn load(scope: Scope, models: &'a Models) -> Self {
        let key = format!("sentence vectors {scope:?} {}", models.embedder.id());
        let earlier = models.cache.load(&key).unwrap_or_default();
        Self { models, key, earlier, used: ByWords::new() }
    }

    /// The vectors of single words are too large to keep, so they come only `with_words`.
    pub fn embed(
        &mut self,
        words: &[Word],
        with_words: bool,
        pace: &mut Pace,
    ) -> Result<Embedding> {
        let texts: Vec<_> = words.iter().map(|word| word.text.clone()).collect();
        let known = self.used.get(&texts).or(self.earlier.get(&texts));
        let embedding = match known.filter(|_| !with_words) {
            Some(sentence) => Embedding { sentence: sentence.clone(), words: Vec::new() },
            None => super::embed(&self.models.embedder, words, pace)?,
        };
        self.used.insert(texts, embedding.sentence.clone());
        Ok(embedding)
    }

    /// Stores those that were asked for, and drops the rest.
    pub fn store(self) {
        self.models.cache.store(&self.key, &self.used);
    }
}
