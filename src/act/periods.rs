//! Commands that hold for a while, as in "fan on for ten minutes", and the timers that end them.

use super::prepare::Hindrance;
use super::timers::Timers;
use super::undo::WayBack;
use super::{Gate, Moment, Origin, Surroundings};
use crate::home::{Action, Failure, Intent, Switching};
use serde_json::Map;

impl Gate {
    /// The commands that end the period of an intent.
    ///
    /// What was switched is switched back, and any other setting is restored. If the period
    /// `starts_now`, it takes over the end of one that is still running.
    pub(super) fn end_of(
        &self,
        intent: &Intent,
        starts_now: bool,
        origin: &Origin,
        world: Surroundings,
    ) -> Result<Vec<Intent>, Hindrance> {
        let (home, mut end) = (world.house.home(), WayBack::default());
        for id in &intent.targets {
            let for_one = Intent { targets: vec![id.clone()], ..intent.clone() };
            let restoring =
                WayBack::of(&[self.dispatcher.step(&for_one, None, origin, world)], home);
            let changes_nothing = restoring.commands.is_empty() && restoring.lost.is_empty();
            let is_off_anyway = starts_now && changes_nothing && intent.targets.len() > 1;
            let can_switch =
                home.device(id).is_none_or(|it| Switching::of(&it.domain) != Switching::Start);
            let switched = |action| vec![Intent::new(action, vec![id.clone()], Map::new())];
            let commands =
                match (self.journal.timers.running_end(&intent.action, id), &intent.action) {
                    (Some(commands), _) if starts_now => commands,
                    (_, Action::TurnOn) if can_switch => switched(Action::TurnOff),
                    // "All lights off for a minute" must not end with every light on.
                    (_, Action::TurnOff) if is_off_anyway => continue,
                    (_, Action::TurnOff) if can_switch => switched(Action::TurnOn),
                    _ if restoring.lost.is_empty() => restoring.commands,
                    _ => return Err((intent.clone(), Failure::NoWayBack).into()),
                };
            commands.into_iter().for_each(|command| end.add(command));
        }
        if end.commands.is_empty() {
            return Err((intent.clone(), Failure::NoWayBack).into());
        }
        let ends = starts_now.then(|| intent.action.clone());
        Ok(end.commands.into_iter().map(|it| Intent { ends: ends.clone(), ..it }).collect())
    }
}

impl Timers {
    /// What is to end a running period of an action, for one device.
    fn running_end(&self, action: &Action, id: &str) -> Option<Vec<Intent>> {
        self.all.iter().find_map(|timer| {
            let mut commands = timer.intents();
            commands.retain(|it| is_end_of(it, action, id));
            commands.iter_mut().for_each(|it| (it.targets, it.confirm) = (vec![id.into()], false));
            Some(commands).filter(|commands| !commands.is_empty())
        })
    }

    /// Drops each end that is due, if all its devices have been given a new period since. Until
    /// then it is kept, in case the new one is undone. Returns whether any was dropped.
    pub(super) fn drop_superseded(&mut self, now: &Moment) -> bool {
        let is_superseded = |at: &usize| {
            let (timer, newer) = (&self.all[*at], &self.all[at + 1..]);
            if !timer.is_due(now) || timer.has_fired {
                return false;
            }
            let newer: Vec<_> = newer.iter().flat_map(|timer| timer.intents()).collect();
            let is_taken_over = |command: &Intent| {
                let Some(action) = &command.ends else { return false };
                command.targets.iter().all(|id| newer.iter().any(|it| is_end_of(it, action, id)))
            };
            let commands = timer.intents();
            !commands.is_empty() && commands.iter().all(is_taken_over)
        };
        let superseded: Vec<_> = (0..self.all.len()).filter(is_superseded).collect();
        superseded.iter().rev().for_each(|at| drop(self.all.remove(*at)));
        !superseded.is_empty()
    }
}

fn is_end_of(command: &Intent, action: &Action, id: &str) -> bool {
    command.ends.as_ref() == Some(action) && command.targets.iter().any(|it| it == id)
}
