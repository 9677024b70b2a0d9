//! A command that comes with a delay, a time or a period. That is taken off, the rest is read as
//! any other sentence, and timers then hold it.

use super::catalogue::{Entry, SlotType};
use super::decide::{Decider, Decision};
use super::draft::Draft;
use super::mentions::{Item, Mark};
use super::timing::{self, Timed, Timing};
use super::{clauses, follow_up};
use crate::home::{Action, Day};
use crate::language::{CUES, Quantity, Reason, extent};
use anyhow::Result;
use serde_json::Value;

impl Decider<'_, '_> {
    /// None if the words give no time, or if what looked like one is a part of the command.
    pub fn timed(&mut self, items: &[Item]) -> Result<Option<Decision>> {
        if let Some(drafts) = self.in_two_steps(items)? {
            return Ok(Some(Ok(drafts)));
        }
        match timing::split_start(items, self.setting.acts) {
            Some((start, command)) => self.starting(start, &command, items),
            None => Ok(self.lasting(items)?.and_then(|it| it.drafts(self.skills)).map(Ok)),
        }
    }

    fn command(&mut self, items: &[Item]) -> Result<Decision> {
        self.sentence = &self.setting.text[extent(items.iter().map(|item| &item.word))];
        match follow_up::step(items, &self.recent, self.skills, self.setting) {
            Some(draft) => Ok(Ok(vec![draft])),
            None => self.sentence(items, &self.said(items)),
        }
    }

    fn starting(
        &mut self,
        start: Timing,
        command: &[Item],
        items: &[Item],
    ) -> Result<Option<Decision>> {
        let timed = match self.lasting(command)? {
            Some(timed) => timed,
            None => match self.command(command)? {
                Ok(commands) => Timed { commands, ..Timed::default() },
                Err(reason) => return Ok(Some(Err(reason))),
            },
        };
        let trails = command[0].word.span == items[0].word.span;
        let can_wait = |draft: &Draft| {
            let entry = draft.entry(self.skills);
            let ends_in_text = trails && command.last().is_some_and(|it| draft.quotes(it));
            let is_instant = entry.question
                || entry.action().is_about_timers()
                || entry.action().is_piwits_own() && entry.action() != Action::ClearList;
            let is_own_time = match start {
                Timing::After(_) => !entry.built_in && (entry.habits.has_periods || ends_in_text),
                Timing::At(when) => {
                    takes_time(entry, draft, items)
                        || ends_in_text && (!entry.built_in || when.minute.is_none())
                }
            };
            let only_asks = !entry.built_in && entry.habits.asks;
            !(is_instant || is_own_time || only_asks) && draft.missing(entry).is_none()
        };
        if !timed.commands.iter().all(can_wait) {
            return Ok(matches!(start, Timing::After(_)).then_some(Err(Reason::UnclearDelay)));
        }
        // A time at the end may be meant for the last command alone.
        let is_doubtful = trails && timed.commands.len() > 1;
        // A caller that only parses gets the command as words, in which "it" would mean nothing.
        let lost_pronoun = clauses::pronoun(command).is_some() && !self.recent.is_empty();
        if !self.setting.acts && (is_doubtful || lost_pronoun) {
            return Ok(Some(Err(Reason::UnclearDelay)));
        }
        let has_end = timed.end.is_some();
        let Some(mut drafts) = (Timed { start: Some(start), ..timed }).drafts(self.skills) else {
            return Ok(Some(Err(Reason::OtherTime)));
        };
        drafts[0].is_guess |= is_doubtful;
        if !has_end && !lost_pronoun {
            drafts[0].set("conversation_command", Value::from(self.sentence).into(), self.skills);
        }
        Ok(Some(Ok(drafts)))
    }

    /// Commands for devices that are to hold for a while, as in "fan on for ten minutes".
    fn lasting(&mut self, items: &[Item]) -> Result<Option<Timed>> {
        let Some((end, command)) = timing::split_period(items).filter(|_| self.setting.acts) else {
            return Ok(None);
        };
        let is_for_timer = command.iter().any(|item| item.is(CUES.timers));
        if command.is_empty() || is_for_timer || !self.setting.home.has_devices() {
            return Ok(None);
        }
        let commands = self
            .command(command)?
            .ok()
            .filter(|drafts| drafts.iter().all(|it| it.can_last(self.skills)));
        Ok(commands.map(|commands| Timed { commands, start: None, end: Some(end) }))
    }

    /// "Heating on at 6 and off at 8", and "fan on, and turn it off in an hour".
    fn in_two_steps(&mut self, items: &[Item]) -> Result<Option<Vec<Draft>>> {
        let is_joint = |at: &usize| self.setting.acts && items[*at].is(CUES.sequence_joints);
        let halves = (1..items.len()).rev().filter(is_joint).find_map(|at| {
            let (first, second) =
                (clauses::trimmed(&items[..at]), clauses::trimmed(&items[at + 1..]));
            let (_, command) = timing::split_start(second, true)?;
            let goes_on = !command.iter().any(Item::is_target) && first.iter().any(Item::is_target);
            let first_has_time = timing::split_start(first, true).is_some();
            (goes_on || first_has_time).then_some((first, second, goes_on))
        });
        let Some((first, second, goes_on)) = halves else { return Ok(None) };
        let first = match timing::split_start(first, true) {
            Some((start, command)) => self.starting(start, &command, first)?,
            None => Some(self.command(first)?),
        };
        let (Some(Ok(first)), Some((mut start, command))) =
            (first, timing::split_start(second, true))
        else {
            return Ok(None);
        };
        // In "every day on at 6 and off at 8", the second time comes after the first on each day.
        if let (Some(earlier), Timing::At(when)) = (first[0].when, &mut start)
            && (goes_on || earlier.day != Day::Any)
        {
            when.follow(earlier);
        }
        let earlier = std::mem::replace(&mut self.recent, Draft::devices_of(&first));
        let second = self.starting(start, &command, second);
        self.recent = earlier;
        Ok(second?.and_then(Result::ok).map(|second| [first, second].concat()))
    }
}

/// Whether an owner's intent would take the words for a time as a value of its own.
fn takes_time(entry: &Entry, draft: &Draft, items: &[Item]) -> bool {
    let is_open = |wanted: &[SlotType]| {
        let mut slots = entry.slots.values().enumerate();
        slots.any(|(at, slot)| wanted.contains(&slot.kind) && !draft.values.contains_key(&at))
    };
    let ends_in_number =
        items.last().is_some_and(|it| matches!(it.mark, Mark::Quantity(Quantity::Number(..))));
    let may_be_value =
        ends_in_number && entry.says(&[CUES.at]) && is_open(&[SlotType::Integer, SlotType::Number]);
    !entry.built_in && (entry.habits.has_times || is_open(&[SlotType::Time]) || may_be_value)
}
