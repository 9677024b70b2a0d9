//! Settles what an order leaves to the moment: which day "at 7" is, and what "undo" comes to.
//!
//! This comes before the guard looks at the order, so what it brings in is asked about as usual.

use super::undo::WayBack;
use super::{Gate, Order, Origin, Surroundings};
use crate::home::{Action, Failure, Intent, Switching};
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
        for timer in order.intents.iter_mut().filter(|intent| !intent.later.is_empty()) {
            if std::mem::take(&mut timer.reverts) {
                let ends = timer.later.iter().map(|it| self.end_of(it, &order.origin, world));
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

    /// What ends something that is to last for a while. What was switched is switched back however
    /// it was before, and any other setting is restored.
    fn end_of(
        &self,
        intent: &Intent,
        origin: &Origin,
        world: Surroundings,
    ) -> Result<Vec<Intent>, Hindrance> {
        let home = world.house.home();
        let mut devices = intent.targets.iter().filter_map(|id| home.device(id));
        let can_switch = devices.all(|it| Switching::of(&it.domain) != Switching::Start);
        let switched = |action| Ok(vec![Intent::new(action, intent.targets.clone(), Map::new())]);
        match intent.action {
            Action::TurnOn if can_switch => switched(Action::TurnOff),
            Action::TurnOff if can_switch => switched(Action::TurnOn),
            _ => match WayBack::of(&[self.dispatcher.step(intent, None, origin, world)], home) {
                WayBack { commands, lost } if lost.is_empty() && !commands.is_empty() => {
                    Ok(commands)
                }
                _ => Err((intent.clone(), Failure::NoWayBack).into()),
            },
        }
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
    if !lost.is_empty() {
        undo.slots.insert("lost".into(), lost.into());
        commands.push(undo);
    }
    intents.splice(at..at, commands);
    Ok(())
}
