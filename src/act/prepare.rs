//! Settles what an order leaves to the moment: which day "at 7" is, and what "undo" comes to.
//!
//! This comes before the guard looks at the order, so what it brings in is asked about as usual.

use super::undo::WayBack;
use super::{Gate, Order, Surroundings};
use crate::home::{Action, Failure, Intent};
use crate::language::Message;
use serde_json::Map;

/// The intent that makes the whole order impossible, and why.
pub(super) type Hindrance = Box<(Intent, Failure)>;

impl Gate {
    pub(super) fn prepare(
        &mut self,
        order: &mut Order,
        world: Surroundings,
    ) -> Result<(), Hindrance> {
        // Whatever comes of this order, "that" no longer means an earlier one.
        let only_asks = order.intents.iter().all(|intent| intent.question);
        let earlier = (!only_asks).then(|| self.history.take(&order.speaker, world.instant));
        for intent in &mut order.intents {
            world.moment.settle(intent).map_err(|why| (intent.clone(), why))?;
        }
        let starts_now = order.intents.iter().all(|it| it.later.is_empty() || it.reverts);
        for timer in order.intents.iter_mut().filter(|intent| !intent.later.is_empty()) {
            if std::mem::take(&mut timer.reverts) {
                // Nothing may start unless its end can be set.
                let admitted = self.journal.timers.admit(timer, world.moment);
                admitted.map_err(|why| (timer.later[0].clone(), why))?;
                let ends =
                    timer.later.iter().map(|it| self.end_of(it, starts_now, &order.origin, world));
                timer.later = ends.collect::<Result<Vec<_>, _>>()?.concat();
            }
            let in_words = Message::Commands(world.house.home(), &timer.later).to_string();
            timer.slots.entry("conversation_command").or_insert(in_words.into());
        }
        match order.intents.iter().position(|intent| intent.action == Action::Undo) {
            Some(at) => take_back(&mut order.intents, at, earlier.flatten()),
            None => Ok(()),
        }
    }

    /// Gives each cancellation that has to be asked about its timer, so that the question names
    /// that. Returns whether there was one.
    pub(super) fn aim_cancellations(&self, order: &mut Order, world: Surroundings) -> bool {
        let mut has_one = false;
        for intent in order.intents.iter_mut().filter(|it| it.action == Action::CancelScheduled) {
            if let Some(timer) = self.journal.timers.to_ask_about(intent, world.moment) {
                let title = Message::TimerTitle(&timer).to_string();
                let slots =
                    [("number".into(), timer.number.into()), ("title".into(), title.into())];
                (intent.slots, has_one) = (Map::from_iter(slots), true);
            }
        }
        has_one
    }
}

/// Puts the way back in the place of the `Undo` at `at`. That stays only to tell what is lost.
fn take_back(
    intents: &mut Vec<Intent>,
    at: usize,
    earlier: Option<WayBack>,
) -> Result<(), Hindrance> {
    let mut undo = intents.remove(at);
    let is_correction = !intents.is_empty();
    let mut way_back = match earlier {
        None if !is_correction => return Err((undo, Failure::NothingToUndo).into()),
        earlier => earlier.unwrap_or_default(),
    };
    way_back.spare(intents);
    if undo.slots.contains_key("only_timers") {
        way_back.commands.retain(|command| command.action.is_about_timers());
        way_back.lost.clear();
    }
    let WayBack { mut commands, lost } = way_back;
    if commands.is_empty() && !is_correction {
        let why = if lost.is_empty() { Failure::NothingChanged } else { Failure::CannotUndo(lost) };
        return Err((undo, why).into());
    }
    commands.iter_mut().for_each(|command| command.amends = is_correction);
    if !lost.is_empty() {
        undo.slots.insert("lost".into(), lost.into());
        commands.push(undo);
    }
    intents.splice(at..at, commands);
    Ok(())
}
