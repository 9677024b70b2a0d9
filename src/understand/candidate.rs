//! A candidate is one thing that a command might mean: an intent with its devices, values and times.

use super::catalogue::{IntentSpec, Slot, SlotType};
use super::doubt::Doubt;
use super::read::times::{Time, Timing};
use super::read::values::{SlotValue, Values};
use super::read::{Token, names::Targets};
use crate::home::Action;
use crate::language::{CUES, Reason};
use std::{ops::Range, sync::Arc};

#[derive(Clone)]
pub struct Candidate {
    pub intent: Arc<IntentSpec>,
    pub targets: Targets,
    /// By the slot's number in the intent.
    pub values: Values,
    pub timing: Timing,
    pub words: Words,
    pub support: Support,
    /// Without any, it is carried out at once.
    pub doubts: Vec<Doubt>,
}

/// What a candidate was read from. One that was put together from earlier ones has no words.
#[derive(Clone, Default)]
pub struct Words {
    pub all: Vec<Token>,
    /// Those that no slot has taken.
    pub unused: Vec<Token>,
    /// The stretches of the request that fill text slots.
    pub quoted: Vec<Range<usize>>,
}

/// What speaks for a candidate.
#[derive(Clone, Default)]
pub struct Support {
    /// Its probability among the readings of its command.
    pub confidence: f32,
    /// About 1 for one of the intent's examples, and 0 for something unrelated.
    pub likeness: f32,
    /// The examples have each of its words, though perhaps in another order.
    pub is_familiar: bool,
    /// The trained filler has looked for each of its slots.
    pub is_filled: bool,
    /// The owner's example that is most like it.
    pub example: Option<String>,
}

/// Why an intent can't be what some words mean.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub reason: Reason,
    /// The words suit the intent so badly that another one was probably meant.
    pub is_misfit: bool,
}

impl Obstacle {
    pub fn plain(reason: Reason) -> Self {
        Self { reason, is_misfit: false }
    }

    pub fn misfit(reason: Reason) -> Self {
        Self { reason, is_misfit: true }
    }
}

impl Candidate {
    /// It is not trusted until its producer has `explained` it, or the language model has read it.
    pub fn new(intent: &Arc<IntentSpec>) -> Self {
        let (targets, values, timing, words, support) = Default::default();
        let (intent, doubts) = (intent.clone(), vec![Doubt::Unexplained]);
        Self { intent, targets, values, timing, words, support, doubts }
    }

    /// For words that can mean nothing else, such as a set phrase.
    pub fn certain(intent: &Arc<IntentSpec>) -> Self {
        let support = Support { confidence: 1.0, likeness: 1.0, ..Support::default() };
        Self { support, ..Self::new(intent) }.explained()
    }

    pub fn explained(mut self) -> Self {
        self.doubts.retain(|doubt| *doubt != Doubt::Unexplained);
        self
    }

    /// Whether every word is accounted for, in the way that the examples use them.
    pub fn is_explained(&self) -> bool {
        !self.doubts.contains(&Doubt::Unexplained)
    }

    pub fn doubt_if(&mut self, applies: bool, doubt: Doubt) {
        if applies && !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
    }

    /// As a session keeps it once it is decided: with only those words that a follow-up goes by.
    pub fn remembered(mut self) -> Self {
        self.words.all.clear();
        self.words
            .unused
            .retain(|it| it.is_target() || it.is(CUES.lowering_words) || it.is_determiner());
        self
    }

    pub fn action(&self) -> Action {
        self.intent.action()
    }

    /// Fills the slot of this name, if its intent has one.
    pub fn set(&mut self, slot: &str, value: impl Into<SlotValue>) {
        self.values.extend(self.intent.slots.get_index_of(slot).map(|at| (at, value.into())));
    }

    pub fn value(&self, slot: &str) -> Option<&SlotValue> {
        self.values.get(&self.intent.slots.get_index_of(slot)?)
    }

    pub fn quotes(&self, token: &Token) -> bool {
        token.overlaps(&self.words.quoted)
    }

    /// The number of the first required slot that has no value.
    pub fn missing(&self) -> Option<usize> {
        let is_lacking = |(at, slot): &(usize, &Slot)| {
            slot.required && slot.default.is_none() && !self.values.contains_key(at)
        };
        self.intent.slots.values().enumerate().find(is_lacking).map(|(at, _)| at)
    }

    /// The text slots that have no value, and no example to show where one would stand.
    pub fn untaught(&self) -> Vec<usize> {
        let taught = self.intent.taught_slots();
        let open = self.intent.slots.iter().enumerate().filter(|(at, (name, slot))| {
            slot.kind == SlotType::Text && !taught.contains(name) && !self.values.contains_key(at)
        });
        open.map(|(at, _)| at)
            .filter(|_| !self.intent.built_in && !self.support.is_filled)
            .collect()
    }

    /// Whether it is a command for devices that a period can take back.
    pub fn can_last(&self) -> bool {
        let has_own_end = self.missing().is_some() || self.action() == Action::StopMoving;
        self.intent.built_in
            && !self.intent.question
            && !self.targets.ids.is_empty()
            && !has_own_end
    }

    /// Whether it is for a day whose time is still to be asked for.
    pub fn lacks_time(&self) -> bool {
        matches!(self.timing.start, Some(Time::At(when)) if when.minute.is_none())
    }

    pub fn has_same_effect(&self, other: &Self) -> bool {
        let effect = |it: &Self| {
            let slots = super::read::values::render(&it.intent, &it.values);
            (it.action(), it.targets.ids.clone(), slots, it.missing(), it.timing.start)
        };
        effect(self) == effect(other)
    }
}
