//! Timers as they are stored, set and changed. Some hold delayed commands.

use super::{Moment, due::Run};
use crate::home::{Action, Appointment, Failure, Home, Intent, OwnIntent, TimerReply, TimerView};
use crate::language::{Message, text::terms};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const MAX_TIMERS: usize = 64;
const MAX_SCHEDULES: usize = 256;
const MAX_DAYS: u32 = 7;
const MAX_SECONDS: f64 = MAX_DAYS as f64 * 24.0 * 3600.0;
const OUT_OF_RANGE: Failure = Failure::TimerOutOfRange { max_days: MAX_DAYS };

#[derive(Default, Deserialize, Serialize)]
#[serde(transparent)]
pub(super) struct Timers {
    pub all: Vec<Timer>,
    #[serde(skip)]
    last_number: u64,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Timer {
    /// Tells it from the others within this run of piwit.
    #[serde(skip)]
    pub number: u64,
    pub name: Option<String>,
    pub area: Option<String>,
    /// Its length when it was set.
    pub seconds: f64,
    pub due: Moment,
    /// Its time on the wall clock, which `due` then follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub appointment: Option<Appointment>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reminder: bool,
    /// The seconds that were left when it was paused.
    paused: Option<f64>,
    commands: Vec<Command>,
    /// Its commands in words.
    about: String,
    /// Of the devices that a person agreed to, if its commands needed that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// The groups among its targets as they were when it was set, since a group's id is used again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    groups: Vec<Group>,
    /// Some of its commands may have been sent. Stored before they are, so that none goes twice.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_fired: bool,
    /// How far its commands have got, once it is due.
    #[serde(skip)]
    pub run: Option<Run>,
}

#[derive(Deserialize, Serialize)]
struct Command {
    #[serde(rename = "name")]
    action: Action,
    targets: Vec<String>,
    slots: Map<String, Value>,
    confirmed: bool,
    own: Option<OwnIntent>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ends: Option<Action>,
}

#[derive(Deserialize, Serialize)]
struct Group {
    id: String,
    name: String,
    members: Vec<String>,
}

impl Group {
    fn among(intents: &[Intent], home: &Home) -> Vec<Self> {
        let targets =
            intents.iter().flat_map(|intent| &intent.targets).filter_map(|id| home.device(id));
        let groups = targets.filter(|device| !device.discovery.members.is_empty());
        groups
            .map(|it| Self {
                id: it.id.clone(),
                name: it.name.clone(),
                members: it.discovery.members.clone(),
            })
            .collect()
    }
}

impl Timer {
    /// Whether one of its groups has both another name and other members now.
    pub fn has_lost_a_group(&self, home: &Home) -> bool {
        self.groups.iter().any(|then| {
            home.device(&then.id)
                .is_some_and(|now| now.name != then.name && now.discovery.members != then.members)
        })
    }

    pub fn left(&self, now: &Moment) -> f64 {
        self.paused.unwrap_or_else(|| self.due.seconds_since(now))
    }

    pub fn is_due(&self, now: &Moment) -> bool {
        let lacks_a_clock = self.appointment.is_some() && now.zoned().is_err();
        self.paused.is_none() && self.left(now) <= 0.0 && !lacks_a_clock
    }

    /// Its commands, with `confirm` set on those that a person has agreed to.
    pub fn intents(&self) -> Vec<Intent> {
        let intent = |Command { action, targets, slots, confirmed, own, ends }: &Command| Intent {
            confirm: *confirmed,
            own: own.clone(),
            ends: ends.clone(),
            ..Intent::new(action.clone(), targets.clone(), slots.clone())
        };
        self.commands.iter().map(intent).collect()
    }

    pub fn view(&self, now: &Moment) -> TimerView {
        let today = now.local().date();
        TimerView {
            number: self.number,
            is_reminder: self.is_reminder,
            appointment: self.appointment.map(|it| Appointment { today, ..it }),
            name: self.name.clone(),
            commands: self.about.clone(),
            seconds: self.seconds,
            seconds_left: self.left(now),
            is_paused: self.paused.is_some(),
        }
    }

    fn set_left(&mut self, seconds: f64, now: &Moment) {
        (self.due, self.paused) = (now.plus(seconds), self.paused.map(|_| seconds));
    }

    fn fits(&self, intent: &Intent) -> bool {
        let text = |slot| intent.slots.get(slot).and_then(Value::as_str);
        let (known, length) =
            (terms(self.name.as_ref().unwrap_or(&self.about)), intent.seconds("start_"));
        let is_called = |name: &str| match terms(name) {
            wanted if wanted.is_empty() => self.name.as_deref() == Some(name),
            wanted => wanted.iter().all(|term| known.contains(term)),
        };
        // "Cancel the timer" must not take away what is set for every morning.
        let is_a_timer = self.appointment.is_none() && !self.is_reminder;
        text("name").map_or(is_a_timer, is_called)
            && text("area").is_none_or(|area| self.is_in(area))
            && (length == 0.0 || length == self.seconds)
    }

    fn is_in(&self, area: &str) -> bool {
        self.area.as_ref().is_some_and(|own| terms(own) == terms(area))
    }
}

impl Timers {
    /// Numbers the timers that were just read.
    pub fn resume(&mut self) {
        for timer in &mut self.all {
            self.last_number += 1;
            timer.number = self.last_number;
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn views(&self, now: &Moment) -> Vec<TimerView> {
        self.all.iter().map(|timer| timer.view(now)).collect()
    }

    /// Whether the intent sets a delayed command, or names one of these by its name or length.
    pub fn is_named_by(&self, intent: &Intent) -> bool {
        let names = intent.slots.contains_key("name") || intent.seconds("start_") > 0.0;
        match intent.action {
            Action::StartTimer => intent.slots.contains_key("conversation_command"),
            _ => names && self.all.iter().any(|timer| timer.fits(intent)),
        }
    }

    /// Returns how many there were.
    pub fn cancel_all(&mut self, intent: &Intent) -> usize {
        self.all.extract_if(.., |timer| timer.fits(intent)).count()
    }

    /// Takes the true date into each timer, once the box has it. Returns whether any has changed.
    pub fn anchor(&mut self, now: &Moment) -> bool {
        let mut changed = false;
        for timer in self.all.iter_mut().filter(|_| now.is_true) {
            changed |= timer.follow_clock(now);
            let due = &mut timer.due;
            // Set in this boot on a wrong date, or in an earlier boot on the true one.
            if timer.appointment.is_none() && (due.boot == now.boot) != due.is_true {
                (*due, changed) = (now.plus(due.seconds_since(now)), true);
            }
        }
        changed
    }

    /// How many seconds the timer for an intent would run, or why it can't be set.
    pub fn admit(&self, intent: &Intent, now: &Moment) -> Result<f64, Failure> {
        let appointment = intent.appointment;
        let seconds = match appointment {
            Some(appointment) => (appointment.unix(now.zoned()?.time_zone()) - now.unix).round(),
            None => intent.seconds(""),
        };
        let alike = self.all.iter().filter(|it| it.appointment.is_some() == appointment.is_some());
        match (appointment, alike.count()) {
            (None, _) if !(1.0..=MAX_SECONDS).contains(&seconds) => Err(OUT_OF_RANGE),
            (None, MAX_TIMERS..) => Err(Failure::TooManyTimers(MAX_TIMERS)),
            (Some(_), MAX_SCHEDULES..) => Err(Failure::TooManySchedules(MAX_SCHEDULES)),
            _ => Ok(seconds),
        }
    }

    /// `here` is the speaker's room.
    pub fn start(
        &mut self,
        intent: &Intent,
        here: Option<&str>,
        home: &Home,
        now: &Moment,
    ) -> Result<TimerView, Failure> {
        let (appointment, seconds) = (intent.appointment, self.admit(intent, now)?);
        let command = |later: &Intent| {
            let Intent { action, targets, slots, confirm, own, ends, .. } = later.clone();
            Command { action, targets, slots, confirmed: confirm, own, ends }
        };
        let was_confirmed = intent.later.iter().any(|later| later.confirm);
        self.last_number += 1;
        let timer = Timer {
            number: self.last_number,
            name: intent.slots.get("name").and_then(Value::as_str).map(str::to_owned),
            area: here.map(str::to_owned),
            seconds,
            due: now.plus(seconds),
            appointment,
            is_reminder: intent.action == Action::Remind,
            paused: None,
            commands: intent.later.iter().map(command).collect(),
            about: Message::Commands(home, &intent.later).to_string(),
            fingerprint: was_confirmed.then(|| home.fingerprint(&intent.later, here)),
            groups: Group::among(&intent.later, home),
            has_fired: false,
            run: None,
        };
        let view = timer.view(now);
        // A schedule that is said twice is kept once.
        let is_same = |it: &Timer| {
            let times = [it, &timer].map(|it| it.appointment.map(|it| (it.next, it.repeats)));
            times[0] == times[1]
                && (&it.name, &it.about, &it.area) == (&timer.name, &timer.about, &timer.area)
        };
        self.all.retain(|it| appointment.is_none() || !is_same(it));
        self.all.push(timer);
        Ok(view)
    }

    /// For every intent on timers but that which starts one.
    pub fn change(
        &mut self,
        intent: &Intent,
        here: Option<&str>,
        now: &Moment,
    ) -> Result<TimerReply, Failure> {
        let mut fitting: Vec<_> =
            (0..self.all.len()).filter(|at| self.all[*at].fits(intent)).collect();
        match (&intent.action, fitting.len()) {
            (Action::TimerStatus, _) => {
                return Ok(TimerReply::Status(
                    fitting.iter().map(|at| self.all[*at].view(now)).collect(),
                ));
            }
            (Action::CancelAllTimers, _) => {
                return Ok(TimerReply::CancelledAll(self.cancel_all(intent)));
            }
            (_, 0) => return Err(Failure::NoSuchTimer),
            (_, 1) => {}
            _ => fitting.retain(|at| here.is_some_and(|here| self.all[*at].is_in(here))),
        }
        let [at] = fitting[..] else { return Err(Failure::SeveralTimers) };
        let (timer, change) = (&mut self.all[at], intent.seconds(""));
        let left = timer.left(now);
        match intent.action {
            Action::CancelTimer => {
                return Ok(TimerReply::Cancelled(vec![self.all.remove(at).view(now)]));
            }
            // It has ended, and only waits for its commands to get through.
            _ if timer.run.is_some() || timer.appointment.is_some() => {
                return Err(Failure::NoSuchTimer);
            }
            _ if timer.commands.iter().any(|command| command.confirmed) => {
                return Err(Failure::TimerConfirmed);
            }
            Action::PauseTimer => timer.paused = Some(left),
            Action::UnpauseTimer => (timer.due, timer.paused) = (now.plus(left), None),
            Action::IncreaseTimer if left + change > MAX_SECONDS => return Err(OUT_OF_RANGE),
            Action::IncreaseTimer => timer.set_left(left + change, now),
            _ if change >= left => return Err(Failure::TimerTooShort(left)),
            _ => timer.set_left(left - change, now),
        }
        Ok(TimerReply::Status(vec![timer.view(now)]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::act::due::lateness;
    use crate::home::MissCause;
    use serde_json::json;

    fn at(boot: &str, since_boot: f64, unix: f64) -> Moment {
        Moment { boot: boot.into(), since_boot, unix, is_true: true, zone: None }
    }

    fn intent(action: Action, slots: Value) -> Intent {
        Intent::new(action, Vec::new(), serde_json::from_value(slots).unwrap())
    }

    #[test]
    fn a_timer_is_on_time_only_if_the_box_can_know_it() {
        use MissCause::*;
        let guessed = |moment| Moment { is_true: false, ..moment };
        // When a timer of 100 seconds is set, when piwit starts, when it ends, and why it is missed.
        let set = || at("a", 0.0, 5000.0);
        for (set, started, ends, cause) in [
            (set(), at("a", 0.0, 9e9), at("a", 101.0, 1.0), None),
            (set(), set(), at("a", 900.0, 5900.0), Some(TooLate)),
            (set(), at("a", 101.0, 5101.0), at("a", 102.0, 5102.0), None),
            (set(), at("a", 201.0, 5201.0), at("a", 202.0, 5202.0), Some(DueWhileOff)),
            (set(), at("b", 9.0, 5050.0), at("b", 60.0, 5101.0), None),
            (set(), at("b", 9.0, 5150.0), at("b", 10.0, 5151.0), Some(DueWhileOff)),
            (
                set(),
                guessed(at("b", 9.0, 5050.0)),
                guessed(at("b", 60.0, 5101.0)),
                Some(TimeUnknown),
            ),
            (guessed(set()), at("b", 9.0, 5050.0), at("b", 60.0, 5101.0), Some(TimeUnknown)),
        ] {
            let mut timers = Timers::default();
            let start = intent(Action::StartTimer, json!({ "seconds": 100 }));
            timers.start(&start, None, &Home::default(), &set).unwrap();
            assert!(!timers.all[0].is_due(&set.plus(99.0)));
            timers.anchor(&ends);
            assert!(timers.all[0].is_due(&ends));
            assert_eq!(lateness(&timers.all[0], &ends, &started, 15.0).err(), cause, "{ends:?}");
        }
    }

    #[test]
    fn timers_are_found_by_name_or_length_and_never_guessed() {
        let mut timers = Timers::default();
        for slots in [json!({"minutes": 10, "name": "eggs"}), json!({"hours": 1})] {
            let start = intent(Action::StartTimer, slots);
            timers.start(&start, None, &Home::default(), &at("a", 0.0, 5000.0)).unwrap();
        }
        let mut change = |action, slots, second: f64| {
            timers.change(&intent(action, slots), None, &at("a", second, 5000.0 + second))
        };
        assert_eq!(
            change(Action::CancelTimer, json!({}), 0.0).unwrap_err(),
            Failure::SeveralTimers
        );
        change(Action::PauseTimer, json!({"name": "Egg"}), 60.0).unwrap();
        change(Action::IncreaseTimer, json!({"name": "eggs", "seconds": 30}), 300.0).unwrap();
        change(Action::UnpauseTimer, json!({"start_minutes": 10}), 900.0).unwrap();
        change(Action::CancelTimer, json!({"start_minutes": 60}), 900.0).unwrap();
        let [left] = &timers.views(&at("a", 960.0, 5960.0))[..] else { panic!("one is left") };
        let status = Message::TimerStatus(left).to_string();
        assert_eq!(status, "The eggs timer has 8 minutes and 30 seconds left.");
    }
}
