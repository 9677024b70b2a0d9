//! Timers as they are stored, set and changed. Some hold delayed commands, and some end a period.

use super::command::{Agreement, Command};
use super::{Moment, periods::Hold, run::Run};
use crate::home::{
    Action, Appointment, Dependent, Failure, Home, Intent, MissCause, Need, TimerReply, TimerView,
};
use crate::language::{CUES, Message, text::terms};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_TIMERS: usize = 64;
const MAX_SCHEDULES: usize = 256;
/// So many that were cancelled can be brought back.
const MAX_CANCELLED: usize = 16;
const MAX_DAYS: u32 = 7;
const MAX_SECONDS: f64 = MAX_DAYS as f64 * 24.0 * 3600.0;
const OUT_OF_RANGE: Failure = Failure::TimerOutOfRange { max_days: MAX_DAYS };

#[derive(Default, Deserialize, Serialize)]
#[serde(transparent)]
pub(super) struct Timers {
    pub all: Vec<Timer>,
    #[serde(skip)]
    last_number: u64,
    #[serde(skip)]
    cancelled: Vec<Timer>,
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
    #[serde(default)]
    pub commands: Vec<Command>,
    /// What a person has confirmed of those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agreed: Vec<Agreement>,
    /// If it is a period, it has these in place of commands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<Hold>,
    /// Its commands in words.
    pub about: String,
    /// Of the devices that were agreed to, where those were stored only by their ids. They are
    /// taken as the same once it fits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// Some of its commands may have been sent. Stored before they are, so that none goes twice.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_fired: bool,
    /// How far its commands have got, once it is due.
    #[serde(skip)]
    pub run: Option<Run>,
}

impl Timer {
    pub fn new(seconds: f64, area: Option<&str>, now: &Moment) -> Self {
        Self {
            number: 0,
            name: None,
            area: area.map(str::to_owned),
            seconds,
            due: now.plus(seconds),
            appointment: None,
            is_reminder: false,
            paused: None,
            commands: Vec::new(),
            agreed: Vec::new(),
            holds: Vec::new(),
            about: String::new(),
            fingerprint: None,
            has_fired: false,
            run: None,
        }
    }

    pub fn is_period(&self) -> bool {
        !self.holds.is_empty()
    }

    /// Whether it switches anything, so that more than a bell is lost with it.
    pub fn acts(&self) -> bool {
        self.is_period() || !self.commands.is_empty()
    }

    /// False for a period whose every device is just getting a later command.
    pub fn is_shown(&self) -> bool {
        !self.is_period() || self.holds.iter().any(Hold::is_in_force)
    }

    pub fn left(&self, now: &Moment) -> f64 {
        let left = self.due.seconds_since(now);
        // It began before this boot, however far behind the date may be.
        let is_from_earlier_boot = self.is_period() && self.due.boot != now.boot;
        let most = if is_from_earlier_boot { self.seconds - now.since_boot } else { left };
        self.paused.unwrap_or(left.min(most))
    }

    pub fn is_due(&self, now: &Moment) -> bool {
        let lacks_a_clock = self.appointment.is_some() && now.zoned().is_err();
        self.paused.is_none() && self.left(now) <= 0.0 && !lacks_a_clock
    }

    pub fn needs(&self) -> Vec<Need> {
        let held = self.holds.iter().map(|hold| Need::Device(hold.device.clone()));
        self.commands.iter().flat_map(Command::needs).chain(held).collect()
    }

    /// Its commands as today's files have them, marked where they need confirmation.
    pub fn intents(&self, home: &Home) -> Result<Vec<Intent>, MissCause> {
        let mut intents =
            self.commands.iter().map(|it| it.intent(home)).collect::<Result<Vec<_>, _>>()?;
        let area = self.area.as_deref();
        if self.fingerprint.as_ref().is_some_and(|then| *then != home.fingerprint(&intents, area)) {
            return Err(MissCause::DevicesChanged);
        }
        home.mark_for_later(&mut intents, area);
        let is_covered = |intent| Agreement::cover(&self.agreed, intent, area, home);
        if intents.iter().all(is_covered) { Ok(intents) } else { Err(MissCause::NewlyGuarded) }
    }

    pub fn as_dependent(&self, home: &Home, now: &Moment) -> Dependent {
        let cause =
            self.intents(home).err().filter(|_| home.is_complete || self.fingerprint.is_none());
        Dependent {
            title: Message::TimerTitle(&self.view(now)).to_string(),
            routine: None,
            needs: self.needs(),
            problem: cause.map(|cause| Message::MissCause(&cause).to_string()),
        }
    }

    /// Takes in renames. Returns whether there were any.
    pub fn follow(&mut self, home: &Home) -> bool {
        if self.fingerprint.is_some() && self.intents(home).is_err() {
            return false;
        }
        let mut has_changed = self.fingerprint.take().is_some();
        self.commands.iter_mut().for_each(|command| has_changed |= command.follow(home));
        self.holds.iter_mut().for_each(|hold| has_changed |= home.follow(&mut hold.device));
        self.agreed.iter_mut().for_each(|agreement| has_changed |= agreement.follow(home));
        self.describe(home);
        has_changed
    }

    /// While something that it needs is missing, it keeps the words that it has.
    pub fn describe(&mut self, home: &Home) {
        let is_there = |need: &Need| !matches!(need, Need::Device(it) if home.find(it).is_none());
        let commands = self.commands.iter().map(|command| command.intent(home));
        let ends =
            self.holds.iter().filter(|hold| hold.is_in_force()).flat_map(|hold| hold.end(home));
        let all: Result<Vec<_>, _> =
            commands.chain(Intent::merged(ends).into_iter().map(Ok)).collect();
        if let Some(all) = all.ok().filter(|it| !it.is_empty() && self.needs().iter().all(is_there))
        {
            self.about = Message::Commands(home, &all).to_string();
        }
    }

    pub fn view(&self, now: &Moment) -> TimerView {
        let today = now.local().date();
        TimerView {
            appointment: self.appointment.map(|it| Appointment { today, ..it }),
            seconds_left: self.left(now).max(0.0),
            ..self.timeless_view()
        }
    }

    /// It gives a date where it might say "tomorrow".
    pub fn timeless_view(&self) -> TimerView {
        let held = self.holds.iter().filter(|hold| hold.is_in_force());
        TimerView {
            number: self.number,
            is_reminder: self.is_reminder,
            appointment: self.appointment.map(|it| Appointment { today: Default::default(), ..it }),
            name: self.name.clone(),
            commands: self.about.clone(),
            seconds: self.seconds,
            seconds_left: self.seconds,
            is_paused: self.paused.is_some(),
            held: held.map(|hold| hold.device.label().into()).collect(),
            hindrance: self.run.as_ref().and_then(Run::hindrance),
        }
    }

    fn set_left(&mut self, seconds: f64, now: &Moment) {
        (self.due, self.paused) = (now.plus(seconds), self.paused.map(|_| seconds));
        // After a reboot, a period's length bounds what is left of it.
        self.seconds = if self.is_period() { self.seconds.max(seconds) } else { self.seconds };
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
        self.is_shown()
            && text("name").map_or(is_a_timer, is_called)
            && text("area").is_none_or(|area| self.is_in(area))
            && (length == 0.0 || length == self.seconds)
    }

    fn is_in(&self, area: &str) -> bool {
        self.area.as_ref().is_some_and(|own| terms(own) == terms(area))
    }
}

impl Timers {
    /// Gives each its number.
    pub fn add_all(&mut self, timers: impl IntoIterator<Item = Timer>) {
        for timer in timers {
            self.last_number += 1;
            self.all.push(Timer { number: self.last_number, ..timer });
        }
    }

    pub fn get_mut(&mut self, number: u64) -> Option<&mut Timer> {
        self.all.iter_mut().find(|timer| timer.number == number)
    }

    pub fn views(&self, now: &Moment) -> Vec<TimerView> {
        self.all.iter().filter(|timer| timer.is_shown()).map(|timer| timer.view(now)).collect()
    }

    /// Whether the intent sets a delayed command, or names one of these by its name or length.
    pub fn is_named_by(&self, intent: &Intent) -> bool {
        let names = intent.slots.contains_key("name") || intent.seconds("start_") > 0.0;
        match intent.action {
            Action::StartTimer => intent.slots.contains_key("conversation_command"),
            _ => names && self.all.iter().any(|timer| timer.fits(intent)),
        }
    }

    /// Those that "cancel all timers" means.
    pub fn fitting(&self, intent: &Intent) -> impl Iterator<Item = &Timer> {
        self.all.iter().filter(|timer| timer.fits(intent))
    }

    /// Returns them as they were.
    pub fn cancel(&mut self, numbers: &[u64], now: &Moment) -> Vec<TimerView> {
        let named = self.all.iter().filter(|timer| numbers.contains(&timer.number));
        let views = named.map(|timer| timer.view(now)).collect();
        let is_gone = |timer: &mut Timer| {
            if !numbers.contains(&timer.number) {
                return false;
            }
            // What a later command is taking over holds again if that does not arrive.
            timer.holds.retain(|hold| !hold.is_in_force());
            !timer.is_period()
        };
        let is_plain = |it: &&Timer| !it.is_period() && it.run.is_none() && !it.has_fired;
        let may_return = Vec::from_iter(self.all.iter().filter(is_plain).map(|it| it.number));
        let gone = self.all.extract_if(.., is_gone).filter(|it| may_return.contains(&it.number));
        self.cancelled.extend(gone);
        self.cancelled.drain(..self.cancelled.len().saturating_sub(MAX_CANCELLED));
        views
    }

    /// Brings back one that was cancelled, unless its time has passed. A period never comes back,
    /// since its devices may have had other commands meanwhile.
    pub fn uncancel(&mut self, number: u64, now: &Moment) {
        let has_room = self.all.len() < MAX_TIMERS + MAX_SCHEDULES;
        let is_it = |it: &mut Timer| it.number == number && !it.is_due(now) && has_room;
        self.all.extend(self.cancelled.extract_if(.., is_it));
    }

    /// Takes the true date into each timer, once the box has it. Returns whether any has changed.
    pub fn anchor(&mut self, now: &Moment, grace: f64) -> bool {
        let mut changed = false;
        for timer in self.all.iter_mut().filter(|_| now.is_true) {
            changed |= timer.follow_clock(now, grace);
            // Set in this boot on a wrong date, or in an earlier boot on the true one.
            if timer.appointment.is_none() && (timer.due.boot == now.boot) != timer.due.is_true {
                (timer.due, changed) = (now.plus(timer.left(now)), true);
            }
        }
        changed
    }

    /// Whether there is room for the timers of all these intents together.
    pub fn admit(&self, intents: &[Intent], now: &Moment) -> Result<(), Failure> {
        let starts = intents.iter().filter(|intent| intent.starts_a_timer());
        starts.clone().try_for_each(|intent| seconds_of(intent, now).map(drop))?;
        // A correction first cancels the timer that it replaces.
        let is_replaced = |timer: &Timer| {
            intents
                .iter()
                .any(|it| it.slots.get("number").is_some_and(|number| *number == timer.number))
        };
        let kept = self.all.iter().filter(|timer| !timer.is_period() && !is_replaced(timer));
        let by_clock = kept.map(|it| it.appointment).chain(starts.clone().map(|it| it.appointment));
        let is_over = |wanted: bool, limit| {
            starts.clone().any(|it| it.appointment.is_some() == wanted)
                && by_clock.clone().filter(|it| it.is_some() == wanted).count() > limit
        };
        match (is_over(false, MAX_TIMERS), is_over(true, MAX_SCHEDULES)) {
            (true, _) => Err(Failure::TooManyTimers(MAX_TIMERS)),
            (_, true) => Err(Failure::TooManySchedules(MAX_SCHEDULES)),
            _ => Ok(()),
        }
    }

    /// `here` is the speaker's room. Also returns whether just the same was set already.
    pub fn start(
        &mut self,
        intent: &Intent,
        here: Option<&str>,
        home: &Home,
        now: &Moment,
    ) -> Result<(TimerView, bool), Failure> {
        self.admit(std::slice::from_ref(intent), now)?;
        // A routine's steps are read again when it is due.
        let commands = intent.later.iter().filter(|later| !later.is_step);
        let mut timer = Timer {
            name: intent.slots.get("name").and_then(Value::as_str).map(str::to_owned),
            appointment: intent.appointment,
            is_reminder: intent.action == Action::Remind,
            commands: commands.map(|later| Command::of(later, home)).collect(),
            agreed: Agreement::all(&intent.later, home),
            ..Timer::new(seconds_of(intent, now)?, here, now)
        };
        timer.describe(home);
        let time = |timer: &Timer| timer.appointment.map(|it| (it.next, it.repeats));
        let is_same = |it: &&mut Timer| {
            time(it).is_some_and(|it| Some(it) == time(&timer))
                && (&it.name, &it.commands, &it.area) == (&timer.name, &timer.commands, &timer.area)
        };
        if let Some(same) = self.all.iter_mut().find(is_same) {
            same.agreed = timer.agreed;
            return Ok((same.view(now), true));
        }
        self.add_all([timer]);
        Ok((self.all[self.all.len() - 1].view(now), false))
    }

    /// The places of the timers that an intent may mean. "The second" goes by the order in which they were set.
    fn picked(&self, intent: &Intent) -> Vec<usize> {
        let all = |intent: &Intent| {
            Vec::from_iter((0..self.all.len()).filter(|at| self.all[*at].fits(intent)))
        };
        let (named, mut unnamed) = (all(intent), intent.clone());
        let name = unnamed.slots.remove("name").filter(|_| named.is_empty());
        let (name, others) = (name.as_ref().and_then(Value::as_str), all(&unnamed));
        let rank = name.and_then(|name| CUES.rank(name, others.len()));
        rank.map_or(named, |rank| Vec::from_iter(others.get(rank).copied()))
    }

    /// For every intent on timers but that which starts one.
    pub fn change(
        &mut self,
        intent: &Intent,
        here: Option<&str>,
        now: &Moment,
    ) -> Result<TimerReply, Failure> {
        let mut fitting = self.picked(intent);
        let is_near = |at: &usize| here.is_some_and(|here| self.all[*at].is_in(here));
        match (&intent.action, fitting.len()) {
            (Action::TimerStatus, _) => {
                return Ok(TimerReply::Status(
                    fitting.iter().map(|at| self.all[*at].view(now)).collect(),
                ));
            }
            (Action::CancelAllTimers, _) => {
                let numbers = Vec::from_iter(fitting.iter().map(|at| self.all[*at].number));
                return Ok(TimerReply::CancelledAll(self.cancel(&numbers, now)));
            }
            (_, 0) => return Err(Failure::NoSuchTimer),
            (_, 1) => {}
            _ if fitting.iter().any(is_near) => fitting.retain(is_near),
            _ => {}
        }
        let [at] = fitting[..] else {
            let status = |at: &usize| Message::TimerStatus(&self.all[*at].view(now)).to_string();
            return Err(Failure::SeveralTimers(fitting.iter().map(status).collect()));
        };
        let (timer, change) = (&mut self.all[at], intent.seconds(""));
        let left = timer.left(now);
        match intent.action {
            Action::CancelTimer => {
                let number = timer.number;
                return Ok(TimerReply::Cancelled(self.cancel(&[number], now)));
            }
            // It has ended, and only waits for its commands to get through.
            _ if timer.run.is_some() || timer.appointment.is_some() => {
                return Err(Failure::NoSuchTimer);
            }
            _ if !timer.agreed.is_empty() || timer.holds.iter().any(|hold| hold.is_agreed) => {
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

/// How long the timer for an intent runs.
fn seconds_of(intent: &Intent, now: &Moment) -> Result<f64, Failure> {
    intent.appointment.map_or_else(|| length(intent.seconds("")), |it| now.seconds_until(it))
}

/// The seconds, if a timer or a period may run for so long.
pub(super) fn length(seconds: f64) -> Result<f64, Failure> {
    if (1.0..=MAX_SECONDS).contains(&seconds) { Ok(seconds) } else { Err(OUT_OF_RANGE) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::act::due::lateness;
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
            timers.anchor(&ends, 15.0);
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
            Failure::SeveralTimers(
                ["The eggs timer has 10 minutes left.", "The timer for 1 hour has 1 hour left."]
                    .map(String::from)
                    .into()
            )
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
