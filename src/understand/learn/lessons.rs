//! Turns the examples' marked text slots into one tagger for each set of slots.

use super::tagger::{self, Tagger};
use super::{Studied, within};
use crate::engine::Pace;
use crate::understand::catalogue::{Catalogue, Entry};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// With each tagger, how many of its examples have a word outside their slots.
pub type Taggers = BTreeMap<Vec<String>, (Tagger, BTreeMap<String, usize>)>;

pub(super) fn taggers(
    catalogue: &Catalogue,
    studied: &[Studied],
    pace: &mut Pace,
) -> Result<Taggers> {
    let taught: Vec<_> = catalogue.entries.iter().map(Entry::taught_slots).collect();
    let mut taggers = Taggers::new();
    for names in taught.iter().filter(|names| !names.is_empty()).collect::<BTreeSet<_>>() {
        let values = |studied: &Studied| -> Vec<_> {
            let slot = |at| {
                names.iter().position(|name| {
                    catalogue.entries[studied.class].slots.get_index_of(name) == Some(at)
                })
            };
            studied
                .example
                .values
                .iter()
                .filter_map(|(at, span)| Some((slot(*at)?, within(&studied.words, span))))
                .collect()
        };
        let outside = |studied: &Studied| -> BTreeSet<String> {
            let values = values(studied);
            let free = studied
                .words
                .iter()
                .enumerate()
                .filter(|(at, _)| !values.iter().any(|v| v.1.contains(at)));
            free.map(|(_, word)| word.text.clone()).collect()
        };
        let written = |s: &&Studied| {
            taught.get(s.class) == Some(names)
                && catalogue.entries[s.class].examples.contains(&s.example)
        };
        let examples: Vec<_> = studied.iter().filter(written).collect();
        let mut counts = BTreeMap::new();
        examples
            .iter()
            .flat_map(|example| outside(example))
            .for_each(|word| *counts.entry(word).or_insert(0) += 1);
        let lesson = |studied: &&Studied| {
            // As for a new sentence, only the other examples tell which words lie outside slots.
            let own = outside(studied);
            let elsewhere = |word: &str| {
                counts.get(word).is_some_and(|count| *count > usize::from(own.contains(word)))
            };
            (
                tagger::cues(
                    &studied.example.text,
                    &studied.words,
                    &studied.embedding.words,
                    elsewhere,
                ),
                values(studied),
            )
        };
        let tagger =
            Tagger::learn(&examples.iter().map(lesson).collect::<Vec<_>>(), names.len(), pace)?;
        taggers.insert(names.clone(), (tagger, counts));
    }
    Ok(taggers)
}
