//! Intents that piwit carries out on what it keeps itself: timers, schedules, lists and notes.

use super::{Caller, Gate, Order, Surroundings};
use crate::home::{Action, Failure, Intent, Outcome, TimerReply};

impl Gate {
    /// None if the intent is for an outlet.
    pub(super) fn apply_to_kept(
        &mut self,
        intent: &Intent,
        order: &Order,
        world: Surroundings,
    ) -> Option<Outcome> {
        if intent.action.is_about_timers() {
            return Some(
                self.apply_to_timers(intent, order, world).unwrap_or_else(Outcome::Failed),
            );
        }
        let has_home_assistant =
            self.dispatcher.has_services || order.origin.caller != Caller::Plain;
        let is_its_list = has_home_assistant && !intent.slots.contains_key("list");
        match intent.action {
            Action::Undo | Action::Help => Some(Outcome::Told),
            Action::ShoppingListAddItem | Action::ShoppingListCompleteItem if is_its_list => None,
            Action::ReadList | Action::ClearList if is_its_list => {
                Some(Outcome::Failed(Failure::ListElsewhere))
            }
            _ if intent.is_for_notebook() => {
                Some(self.notebook.apply(intent).map_or_else(Outcome::Failed, Outcome::Notebook))
            }
            _ => None,
        }
    }

    fn apply_to_timers(
        &mut self,
        intent: &Intent,
        order: &Order,
        world: Surroundings,
    ) -> Result<Outcome, Failure> {
        let (timers, area, now) = (&mut self.journal.timers, order.area.as_deref(), world.moment);
        let is_for_satellite = order.origin.caller == Caller::Wyoming { satellite: true }
            && !intent.action.is_ours_alone()
            && !timers.is_named_by(intent);
        if is_for_satellite {
            if intent.action == Action::CancelAllTimers {
                timers.cancel_all(intent);
            }
            return Ok(Outcome::HandedOver);
        }
        let only_as_event = self.dispatcher.rehearse(&intent.later, area, world)?;
        Ok(Outcome::Timer(match intent.action {
            Action::StartTimer | Action::Schedule | Action::Remind => {
                let timer = timers.start(intent, area, world.house.home(), now)?;
                TimerReply::Started { timer, only_as_event }
            }
            Action::ListScheduled => timers.list_scheduled(intent, now),
            Action::CancelScheduled => timers.cancel_scheduled(intent, now)?,
            _ => timers.change(intent, area, now)?,
        }))
    }
}
