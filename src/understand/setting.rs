//! What stays the same while one sentence is understood.

use super::candidate::Candidate;
use super::catalogue::IntentSpec;
use super::dialogue::{BLANK_MEMORY, Memory};
use super::learn::{Recogniser, Scope};
use super::read::names::HomeIndex;
use crate::home::Action;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub text: &'a str,
    /// The speaker's room.
    pub here: Option<&'a str>,
    /// The result will be carried out, and not only reported.
    pub acts: bool,
    /// None if the box does not know the date.
    pub today: Option<jiff::civil::Date>,
    pub home: &'a HomeIndex,
    pub recognisers: &'a [Recogniser],
    pub memory: &'a Memory,
}

impl<'a> Setting<'a> {
    /// For another sentence of the same speaker's, which is read by itself.
    pub fn afresh(self, text: &'a str) -> Self {
        Self { text, memory: &BLANK_MEMORY, ..self }
    }

    pub fn recogniser(self, scope: Scope) -> Option<&'a Recogniser> {
        self.recognisers.iter().find(|it| it.scope == scope)
    }

    pub fn intents(self, scope: Scope) -> &'a [Arc<IntentSpec>] {
        self.recogniser(scope).map_or(&[], |it| &it.catalogue.specs)
    }

    /// Whether anything has been learnt from examples.
    pub fn has_examples(self) -> bool {
        self.recognisers.iter().flat_map(|it| &it.catalogue.specs).any(|it| !it.is_only_described())
    }

    /// For a built-in action, if the catalogue has it.
    pub fn candidate_for(self, action: &Action) -> Option<Candidate> {
        self.intents(Scope::Home).iter().find(|it| it.name == action.name()).map(Candidate::certain)
    }
}
