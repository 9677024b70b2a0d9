//! What an intent's examples show to be usual for it, though it would be a warning elsewhere.

use super::IntentSpec;
use crate::language::{CUES, PHRASES, Quantity, text::listed};
use crate::understand::read::grammar::{opening, unnamed};
use crate::understand::read::{Entity, Token, plain_tokens};

#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// It is a question, or it publishes nothing and its name or some examples ask.
    pub asks: bool,
    /// Some examples have a number that no slot takes, so its handler reads the words itself.
    pub has_loose_numbers: bool,
    /// Some name a day or a time of day.
    pub has_times: bool,
    /// Some have "in ten minutes" as a part of themselves, and not as a delay.
    pub has_periods: bool,
}

impl Habits {
    pub(super) fn of(spec: &IntentSpec) -> Self {
        let verb = spec.spoken_key().split(' ').next().map(str::to_owned).unwrap_or_default();
        let mut habits = Self { asks: listed(CUES.reporting_verbs, &verb), ..Self::default() };
        for example in &spec.examples {
            let tokens = plain_tokens(&crate::language::words(&example.text));
            let marked: Vec<_> = example.values.iter().map(|value| value.1.clone()).collect();
            let is_loose = |token: &Token| match token.entity {
                Entity::Quantity(quantity) if !token.is_one() && !token.overlaps(&marked) => {
                    spec.slots.values().all(|slot| slot.value(quantity).is_none())
                }
                _ => false,
            };
            let is_period = |pair: &[Token]| {
                pair[0].is(CUES.delay_leads)
                    && matches!(pair[1].entity, Entity::Quantity(Quantity::Duration(_)))
            };
            let said = unnamed(&tokens);
            habits.asks |= PHRASES.question.starting(&said[opening(&said)..]).is_some();
            habits.has_loose_numbers |= tokens.iter().any(is_loose);
            habits.has_times |= PHRASES.other_time.find(&said).is_some();
            habits.has_periods |= tokens.windows(2).any(is_period);
        }
        Self { asks: spec.question || habits.asks && spec.topic.is_none(), ..habits }
    }
}
