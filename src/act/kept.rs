//! Intents that piwit carries out on what it keeps itself: timers, schedules, lists and notes.

use super::step::Route;
use super::{Caller, Gate, Origin, Surroundings};
use crate::home::{Action, Failure, Intent, Outcome, TimerReply};

impl Gate {
    /// Whether an intent is for what piwit keeps, and not for an outlet or for Home Assistant.
    pub(super) fn is_kept(&self, intent: &Intent, origin: &Origin) -> bool {
        if intent.action.is_about_timers() {
            let is_from_satellite = origin.caller == Caller::Wyoming { satellite: true };
            let timers = &self.journal.timers;
            let cancels_commands = intent.action == Action::CancelAllTimers
                && timers.fitting(intent).any(|it| it.acts());
            return !is_from_satellite
                || intent.action.is_ours_alone()
                || timers.is_named_by(intent)
                || cancels_commands;
        }
        let has_home_assistant = self.dispatcher.has_services || origin.caller != Caller::Plain;
        let is_on_notes =
            matches!(intent.action, Action::AddNote | Action::ReadNotes | Action::ForgetNote);
        intent.is_for_notebook()
            && (is_on_notes || !has_home_assistant || intent.slots.contains_key("list"))
    }

    /// None if the intent is for an outlet.
    pub(super) fn apply_to_kept(
        &mut self,
        intent: &Intent,
        area: Option<&str>,
        origin: &Origin,
        world: Surroundings,
    ) -> Option<Outcome> {
        let is_about_timers = intent.action.is_about_timers();
        self.journal.is_unsaved |= is_about_timers && !intent.question;
        Some(match (&intent.action, self.is_kept(intent, origin)) {
            (_, true) if is_about_timers => {
                self.apply_to_timers(intent, area, world).unwrap_or_else(Outcome::Failed)
            }
            (_, true) => {
                let reply = self.notebook.apply(intent);
                reply.iter().for_each(|reply| self.history.forget_entries(reply));
                self.is_notebook_unsaved |= !intent.question;
                reply.map_or_else(Outcome::Failed, Outcome::Notebook)
            }
            (Action::CancelAllTimers, false) => {
                let _ = self.journal.timers.change(intent, area, world.moment);
                Outcome::HandedOver
            }
            _ if is_about_timers => Outcome::HandedOver,
            (Action::Undo | Action::Help, _) => Outcome::Told,
            (Action::ReadList | Action::ClearList, _) => Outcome::Failed(Failure::ListElsewhere),
            _ => return None,
        })
    }

    fn apply_to_timers(
        &mut self,
        intent: &Intent,
        area: Option<&str>,
        world: Surroundings,
    ) -> Result<Outcome, Failure> {
        let only_as_event = self.rehearse(&intent.later, area, world)?;
        let (timers, now) = (&mut self.journal.timers, world.moment);
        Ok(Outcome::Timer(match intent.action {
            _ if intent.starts_a_timer() => {
                let (timer, is_repeat) = timers.start(intent, area, world.house.home(), now)?;
                TimerReply::Started { timer, only_as_event, is_repeat }
            }
            Action::ListScheduled => timers.list_scheduled(intent, now),
            Action::CancelScheduled => timers.cancel_scheduled(intent, now)?,
            _ => timers.change(intent, area, now)?,
        }))
    }

    /// Tries delayed commands without sending them, since what is sure to fail is better told now
    /// than when it is due. Returns whether any of them will only be published as an event.
    pub(super) fn rehearse(
        &self,
        commands: &[Intent],
        area: Option<&str>,
        world: Surroundings,
    ) -> Result<bool, Failure> {
        let origin = Origin::of_timer(world.instant, world.instant);
        let routes_of = |intent: &Intent| match self.is_kept(intent, &origin) {
            true => vec![Route::Settled(Outcome::Told)],
            false if intent.action == Action::ClearList => {
                vec![Route::Settled(Outcome::Failed(Failure::ListElsewhere))]
            }
            false => self
                .dispatcher
                .step(intent, area, &origin, world)
                .parts
                .into_iter()
                .map(|it| it.route)
                .collect(),
        };
        let routes = Vec::from_iter(
            commands.iter().filter(|intent| !intent.is_routine()).flat_map(routes_of),
        );
        let failure = |route: &Route| match route {
            // It may well be otherwise by then.
            Route::Settled(Outcome::Failed(Failure::AlreadySo)) => None,
            Route::Settled(Outcome::Failed(failure)) => Some(failure.clone()),
            _ => None,
        };
        let all_failures: Option<Vec<_>> = routes.iter().map(failure).collect();
        match all_failures.and_then(|failures| failures.into_iter().next()) {
            Some(failure) => Err(failure),
            None => Ok(routes.iter().any(|route| matches!(route, Route::EventOnly))),
        }
    }
}
