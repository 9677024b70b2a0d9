//! One catalogue with all that was learnt from it.

use super::catalogue::{Catalogue, Example};
use super::coverage::{Coverage, shape};
use super::direction::Directions;
use super::learn::{Learnt, Scope, items};
use super::mentions::HomeIndex;
use crate::engine::Pace;
use crate::models::Models;
use anyhow::Result;

pub struct Skill {
    pub scope: Scope,
    pub catalogue: Catalogue,
    pub learnt: Learnt,
    pub coverage: Coverage,
    pub directions: Directions,
}

impl Skill {
    /// Whether any of its intents is for devices.
    pub fn knows_home(&self) -> bool {
        self.catalogue.entries.iter().any(|entry| !entry.domains.is_empty())
    }

    pub fn learn(
        catalogue: Catalogue,
        scope: Scope,
        models: &Models,
        pace: &mut Pace,
    ) -> Result<Self> {
        catalogue.left_out.iter().for_each(|why| log::warn!("{why}"));
        let learnt = Learnt::new(&catalogue, scope, models, pace)?;
        let (mut coverage, home) = (Coverage::new(catalogue.entries.len()), HomeIndex::sample());
        let mut directions = Directions::new(&catalogue.entries);
        for (number, entry) in catalogue.entries.iter().enumerate() {
            // An owner's intent may also be asked for by its name or its description.
            let about =
                [entry.spoken_key(), entry.description.clone()].map(|it| Example::plain(&it));
            let about = about.iter().filter(|it| scope == Scope::Own && !it.text.is_empty());
            for example in entry.examples.iter().chain(about) {
                let items = items(example, scope, &home, &learnt.frequent);
                let shape = shape(entry, &items, &example.quoted(&entry.slots));
                coverage.learn(number, entry, &shape);
                directions.learn(number, &catalogue.entries, &items, &shape);
            }
        }
        Ok(Self { scope, catalogue, learnt, coverage, directions })
    }
}
