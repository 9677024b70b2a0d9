//! Turns the owner's marked text slots into one conditional random field for each set of slots.

use super::crf::{self, Crf};
use super::{Studied, within};
use crate::engine::Pace;
use crate::understand::catalogue::Catalogue;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// With each, how many of its examples have a word outside their slots.
pub type Crfs = BTreeMap<Vec<String>, (Crf, BTreeMap<String, usize>)>;

pub(super) fn crfs(catalogue: &Catalogue, studied: &[Studied], pace: &mut Pace) -> Result<Crfs> {
    let taught: Vec<_> = catalogue.specs.iter().map(|it| it.taught_slots()).collect();
    let mut crfs = Crfs::new();
    for names in taught.iter().filter(|names| !names.is_empty()).collect::<BTreeSet<_>>() {
        let values = |studied: &Studied| -> Vec<_> {
            let slot = |at| {
                names.iter().position(|name| {
                    catalogue.specs[studied.class].slots.get_index_of(name) == Some(at)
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
                && catalogue.specs[s.class].examples.contains(&s.example)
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
                crf::cues(
                    &studied.example.text,
                    &studied.words,
                    &studied.embedding.words,
                    elsewhere,
                ),
                values(studied),
            )
        };
        let crf = Crf::learn(&examples.iter().map(lesson).collect::<Vec<_>>(), names.len(), pace)?;
        crfs.insert(names.clone(), (crf, counts));
    }
    Ok(crfs)
}
