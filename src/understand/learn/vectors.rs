//! The embeddings of a catalogue's sentences, kept from one learning to the next.
//!
//! Embedding is most of the time that learning takes, and an edit changes only a few sentences.

use super::Scope;
use crate::engine::{Embedding, Pace};
use crate::language::Word;
use crate::models::Models;
use anyhow::Result;
use std::collections::HashMap;

/// Enough to fill several passes, and few enough that their words' vectors take little memory.
const SENTENCES_A_STEP: usize = 256;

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
        let key = format!("vectors {scope:?} {}", models.embedder_checksum);
        let earlier = models.cache.load(&key).unwrap_or_default();
        Self { models, key, earlier, used: ByWords::new() }
    }

    /// Each sentence comes with whether the vectors of its single words are wanted. Those are too
    /// large to keep.
    pub fn embed(
        &mut self,
        sentences: &[(&[Word], bool)],
        pace: &mut Pace,
    ) -> Result<Vec<Embedding>> {
        let mut embeddings = Vec::new();
        for sentences in sentences.chunks(SENTENCES_A_STEP) {
            let texts = |words: &[Word]| Vec::from_iter(words.iter().map(|it| it.text.clone()));
            let known = |(words, with_words): &(&[Word], bool)| {
                let sentence = self.earlier.get(&texts(words)).filter(|_| !with_words)?.clone();
                Some(Embedding { sentence, words: Vec::new() })
            };
            let known = Vec::from_iter(sentences.iter().map(known));
            let new = sentences.iter().zip(&known).filter(|(_, known)| known.is_none());
            let new = new.map(|((words, _), _)| Vec::from_iter(words.iter().map(|it| &*it.text)));
            let mut fresh =
                self.models.embedder.embed_each(&Vec::from_iter(new), pace)?.into_iter();
            for ((words, with_words), known) in sentences.iter().zip(known) {
                let mut embedding =
                    known.or_else(|| fresh.next()).expect("each new one is embedded");
                embedding.words.retain(|_| *with_words);
                self.used.insert(texts(words), embedding.sentence.clone());
                embeddings.push(embedding);
            }
        }
        Ok(embeddings)
    }

    /// Stores those that were asked for, and drops the rest.
    pub fn store(self) {
        self.models.cache.store(&self.key, &self.used);
    }
}
