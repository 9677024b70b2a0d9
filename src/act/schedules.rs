//! Timers that go by the wall clock, and finding what is to be cancelled by how it is spoken of.

use super::Moment;
use super::timers::{Timer, Timers};
use crate::home::{Appointment, Failure, Intent, Need, TimerReply, TimerView};
use crate::language::{Message, text::terms};
use serde_json::Value;

/// No repeat is further off than a week, and an hour of daylight time. One that is was worked out
/// by a clock that ran ahead.
const MAX_REPEAT_SECONDS: f64 = (7.0 * 24.0 + 1.0) * 3600.0;
const HALF_A_DAY_MINUTES: u64 = 12 * 60;

/// How well a request fits a timer. The better fit is the greater.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct Merit {
    /// It names one of the timer's devices, or has no word that the timer lacks.
    is_certain: bool,
    shared_words: usize,
}

impl Timer {
    /// Sets when it is due by the present clock. Returns whether its appointment had to be mended.
    pub(super) fn follow_clock(&mut self, now: &Moment, grace: f64) -> bool {
        let (Some(appointment), Ok(zoned)) = (self.appointment, now.zoned()) else { return false };
        let seconds = |it: Appointment| it.unix(zoned.time_zone()) - now.unix;
        let is_too_far = seconds(appointment) > MAX_REPEAT_SECONDS;
        // It was still to come, and only a new time zone has put its time into the past.
        let is_overtaken = seconds(appointment) < -grace && self.due.unix >= now.unix - grace;
        let as_it_was = || Appointment {
            next: now.plus(self.due.unix.round() - now.unix).local(),
            ..appointment
        };
        let repeat = appointment.repeat_after(zoned.datetime());
        let mended = match is_overtaken {
            true => Some(repeat.unwrap_or_else(as_it_was)),
            false => repeat.filter(|_| is_too_far),
        };
        self.appointment = mended.or(self.appointment);
        self.due = now.plus(seconds(mended.unwrap_or(appointment)));
        mended.is_some()
    }

    /// The same timer for its next repeat that is not over `grace` seconds past.
    pub(super) fn repeated(mut self, now: &Moment, grace: f64) -> Option<Self> {
        let appointment = self.appointment?;
        let after = now.plus(-grace).local().max(appointment.next);
        (self.appointment, self.has_fired) = (Some(appointment.repeat_after(after)?), false);
        self.follow_clock(now, f64::INFINITY);
        Some(self)
    }

    /// How well a request to cancel or to list fits it. None if it does not.
    fn merit(&self, intent: &Intent, now: &Moment) -> Option<Merit> {
        let slot = |name| intent.slots.get(name);
        if !self.is_shown() {
            return None;
        }
        if let Some(number) = slot("number") {
            return (*number == self.number).then_some(Merit { is_certain: true, shared_words: 0 });
        }
        let is_of_kind = match slot("kind").and_then(Value::as_str) {
            Some("reminder") => self.is_reminder,
            Some("alarm") => self.is_reminder && self.name.is_none(),
            Some("schedule") => self.appointment.is_some() || self.acts(),
            _ => true,
        };
        let is_at = |minute: u64| {
            let own = |it: Appointment| it.time().hour() as u64 * 60 + it.time().minute() as u64;
            self.appointment
                .is_some_and(|it| own(it) % HALF_A_DAY_MINUTES == minute % HALF_A_DAY_MINUTES)
        };
        if !is_of_kind || !slot("minute").and_then(Value::as_u64).is_none_or(is_at) {
            return None;
        }
        let wanted = terms(slot("about").and_then(Value::as_str).unwrap_or_default());
        let known = terms(&Message::TimerTitle(&self.view(now)).to_string());
        let shared = wanted.iter().filter(|term| known.contains(term)).count();
        let device = |need| if let Need::Device(device) = need { Some(device.id) } else { None };
        let ids = Vec::from_iter(self.needs().into_iter().filter_map(device));
        let reaches = ids.iter().any(|id| intent.targets.contains(id));
        // "The hall light" is not the porch light, though half of its words are.
        let is_for_other_devices = !intent.targets.is_empty() && !ids.is_empty();
        let is_called_so = 2 * shared >= wanted.len() && !is_for_other_devices;
        let has_other_number =
            wanted.iter().any(|it| it.parse::<u32>().is_ok() && !known.contains(it));
        (reaches || is_called_so && !has_other_number).then_some(Merit {
            is_certain: reaches || shared == wanted.len(),
            shared_words: shared + usize::from(reaches),
        })
    }
}

impl Timers {
    /// Whether any waits for a box that doesn't know the time.
    pub fn is_stalled(&self, now: &Moment) -> bool {
        self.all.iter().any(|timer| timer.appointment.is_some()) && now.zoned().is_err()
    }

    pub fn list_scheduled(&self, intent: &Intent, now: &Moment) -> TimerReply {
        let fitting = self.all.iter().filter(|timer| timer.merit(intent, now).is_some());
        let mut views: Vec<_> = fitting.map(|timer| timer.view(now)).collect();
        views.sort_by(|a, b| a.seconds_left.total_cmp(&b.seconds_left));
        TimerReply::Scheduled { timers: views, is_stalled: self.is_stalled(now) }
    }

    /// The one timer that a cancellation comes nearest to, if it fits none for certain or is to
    /// be confirmed anyway.
    pub fn to_ask_about(&self, intent: &Intent, now: &Moment) -> Option<TimerView> {
        let best = self.all.iter().filter_map(|timer| timer.merit(intent, now)).max();
        let is_to_confirm = intent.confirm || intent.slots.contains_key("all");
        let best = best.filter(|best| !best.is_certain || is_to_confirm)?;
        let mut nearest = self.all.iter().filter(|timer| timer.merit(intent, now) == Some(best));
        let is_one_of_all = intent.slots.contains_key("all")
            && self.meant(intent, now).is_ok_and(|it| it.len() > 1);
        nearest
            .next()
            .filter(|_| nearest.next().is_none() && !is_one_of_all)
            .map(|timer| timer.view(now))
    }

    pub fn cancel_scheduled(
        &mut self,
        intent: &Intent,
        now: &Moment,
    ) -> Result<TimerReply, Failure> {
        let numbers = Vec::from_iter(self.meant(intent, now)?.iter().map(|timer| timer.number));
        Ok(TimerReply::Cancelled(self.cancel(&numbers, now)))
    }

    /// What a cancellation would take away.
    pub fn meant(&self, intent: &Intent, now: &Moment) -> Result<Vec<TimerView>, Failure> {
        let best = self.all.iter().filter_map(|timer| timer.merit(intent, now)).max();
        let best = best.ok_or(Failure::NothingScheduled)?;
        let is_for_all = intent.slots.contains_key("all") && best.is_certain;
        let is_meant = |timer: &Timer| {
            timer.merit(intent, now).is_some_and(|it| is_for_all && it.is_certain || it == best)
        };
        let meant: Vec<_> =
            self.all.iter().filter(|it| is_meant(it)).map(|it| it.view(now)).collect();
        if meant.len() > 1 && !is_for_all {
            return Err(Failure::SeveralScheduled(Vec::from_iter(
                meant.iter().map(|timer| Message::TimerTitle(timer).to_string()),
            )));
        }
        if !best.is_certain {
            return Err(Failure::NothingScheduled);
        }
        Ok(meant)
    }
}
