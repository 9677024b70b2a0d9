//! Settles what an order leaves to the moment: which day "at 7" is, how a period ends, and what
//! "undo" comes to.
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
        let earlier =
            (!only_asks).then(|| self.history.take(&order.speaker, world.instant)).flatten();
        if let Some(at) = order.intents.iter().position(|intent| intent.action == Action::Undo) {
            take_back(&mut order.intents, at, earlier.as_ref(), world)?;
        }
        self.plan(&mut order.intents, earlier.as_ref(), world)?;
        self.admit(order, world)
    }

    /// Gives times their days, and periods their ends. `earlier` is the speaker's last request.
    pub(super) fn plan(
        &self,
        intents: &mut [Intent],
        earlier: Option<&WayBack>,
        world: Surroundings,
    ) -> Result<(), Hindrance> {
        for intent in intents {
            let planned =
                world.moment.settle(intent).and_then(|()| self.plan_period(intent, earlier, world));
            planned.map_err(|why| (intent.clone(), why))?;
            let mut commands = intent.later.clone();
            commands.retain(|command| !command.is_step);
            if !commands.is_empty() {
                let in_words = Message::Commands(world.house.home(), &commands).to_string();
                intent.slots.entry("conversation_command").or_insert(in_words.into());
            }
            // A period that starts later gets its end then. That it can have one is checked now.
            for mut command in commands {
                self.plan_period(&mut command, None, world)
                    .map_err(|why| (command.clone(), why))?;
            }
        }
        Ok(())
    }

    /// Where an order sets commands for later, all of it is done or none: "on now, and off in an
    /// hour" must not leave a heater on.
    pub(super) fn admit(&self, order: &Order, world: Surroundings) -> Result<(), Hindrance> {
        for timer in order.intents.iter().filter(|intent| !intent.later.is_empty()) {
            let admitted = self.journal.timers.admit(&order.intents, world.moment);
            let possible =
                admitted.and_then(|()| self.rehearse(&timer.later, order.area.as_deref(), world));
            possible.map_err(|why| (timer.clone(), why))?;
        }
        Ok(())
    }

    /// Finds what takes much away, or may take the wrong thing, and so has to be asked about. Each
    /// gets what its question is to name. Returns whether there was any.
    pub(super) fn aim_deletions(&self, order: &mut Order, world: Surroundings) -> bool {
        let (timers, now, mut has_one) = (&self.journal.timers, world.moment, false);
        for intent in &mut order.intents {
            let lost = match intent.action {
                Action::ClearList => {
                    has_one |=
                        self.is_kept(intent, &order.origin) && self.notebook.has_items(intent);
                    continue;
                }
                Action::CancelScheduled if timers.to_ask_about(intent, now).is_some() => {
                    let timer = timers.to_ask_about(intent, now).expect("there is one");
                    let title = Message::TimerTitle(&timer).to_string();
                    let slots =
                        [("number".into(), timer.number.into()), ("title".into(), title.into())];
                    intent.slots = Map::from_iter(slots);
                    vec![timer]
                }
                Action::CancelScheduled if intent.slots.contains_key("all") => {
                    timers.meant(intent, now).unwrap_or_default()
                }
                Action::CancelAllTimers if self.is_kept(intent, &order.origin) => timers
                    .fitting(intent)
                    .filter(|timer| timer.acts())
                    .map(|timer| timer.view(now))
                    .collect(),
                _ => {
                    has_one |= intent.later.iter().any(|later| later.action == Action::ClearList);
                    continue;
                }
            };
            has_one |= !lost.is_empty();
            let held = Vec::from_iter(lost.into_iter().flat_map(|timer| timer.held));
            intent.slots.extend((!held.is_empty()).then(|| ("held".into(), held.into())));
        }
        has_one
    }
}

/// Puts the way back in the place of the `Undo` at `at`. That stays only to tell what is lost.
fn take_back(
    intents: &mut Vec<Intent>,
    at: usize,
    earlier: Option<&WayBack>,
    world: Surroundings,
) -> Result<(), Hindrance> {
    let mut undo = intents.remove(at);
    let is_correction = !intents.is_empty();
    // The devices that are about to get another command anyway.
    let spared = Vec::from_iter(intents.iter().flat_map(|intent| &intent.targets));
    let (mut commands, lost) = match earlier {
        None if !is_correction => return Err((undo, Failure::NothingToUndo).into()),
        None => Default::default(),
        Some(earlier) if undo.slots.contains_key("only_timers") => {
            (earlier.of_timers(), Vec::new())
        }
        Some(earlier) => earlier.commands(&spared, world.house.home(), world.moment),
    };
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
