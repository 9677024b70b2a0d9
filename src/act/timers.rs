//! Timers, and the delayed commands that some of them hold.

use super::gate::{Agreed, Caller, Order};
use super::{clock::Moment, wording};
use crate::intent::{Intent, Own};
use crate::text::terms;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::time::{Duration, Instant};

const MAX_TIMERS: usize = 64;
const MAX_SECONDS: f64 = 7.0 * 24.0 * 3600.0;

pub fn handles(intent: &str) -> bool {
    let verbs = ["Start", "Cancel", "Pause", "Unpause", "Increase", "Decrease"];
    let verb = intent.strip_prefix("Hass").and_then(|name| name.strip_suffix("Timer"));
    verb.is_some_and(|verb| verbs.contains(&verb))
        || ["HassTimerStatus", "HassCancelAllTimers"].contains(&intent)
}

#[derive(Default, Deserialize, Serialize)]
pub struct Timers(Vec<Timer>);

#[derive(Deserialize, Serialize)]
pub struct Timer {
    pub name: Option<String>,
    pub area: Option<String>,
    /// Its length when it was set.
    pub seconds: f64,
    due: Moment,
    /// The seconds that were left.
    paused: Option<f64>,
    commands: Vec<Command>,
    /// Those in words.
    pub about: String,
}

#[derive(Deserialize, Serialize)]
struct Command {
    name: String,
    targets: Vec<String>,
    slots: Map<String, Value>,
    confirmed: bool,
    own: Option<Own>,
}

pub struct Ended {
    pub timer: Timer,
    /// Why it did not end on time, in which case its commands are not carried out.
    pub missed: Option<&'static str>,
}

impl Timer {
    fn left(&self, now: &Moment) -> f64 {
        self.paused.unwrap_or_else(|| self.due.seconds_since(now))
    }

    fn set_left(&mut self, seconds: f64, now: &Moment) {
        (self.due, self.paused) = (now.plus(seconds), self.paused.map(|_| seconds));
    }

    /// What follows "the" in a sentence.
    pub fn title(&self) -> String {
        match &self.name {
            Some(name) => format!("{name} timer"),
            None if self.commands.is_empty() => {
                format!("timer for {}", wording::duration(self.seconds))
            }
            None => format!("timer to {}", self.about),
        }
    }

    fn status(&self, now: &Moment) -> String {
        let state = if self.paused.is_some() { "is paused with" } else { "has" };
        format!("The {} {state} {} left.", self.title(), wording::duration(self.left(now)))
    }

    fn fits(&self, intent: &Intent) -> bool {
        let (text, start) =
            (|slot| intent.slots.get(slot).and_then(Value::as_str), seconds(intent, "start_"));
        let known = terms(self.name.as_ref().unwrap_or(&self.about));
        let is_called = |name: &str| match terms(name) {
            wanted if wanted.is_empty() => self.name.as_deref() == Some(name),
            wanted => wanted.iter().all(|term| known.contains(term)),
        };
        text("name").is_none_or(is_called)
            && text("area").is_none_or(|area| self.is_in(area))
            && (start == 0.0 || start == self.seconds)
    }

    fn is_in(&self, area: &str) -> bool {
        self.area.as_ref().is_some_and(|own| terms(own) == terms(area))
    }
}

pub fn seconds(intent: &Intent, prefix: &str) -> f64 {
    let part =
        |name| intent.slots.get(&format!("{prefix}{name}")).and_then(Value::as_f64).unwrap_or(0.0);
    part("hours") * 3600.0 + part("minutes") * 60.0 + part("seconds")
}

impl Timers {
    /// Whether the intent sets a delayed command, or names one of these by its name or length.
    pub fn is_named_by(&self, intent: &Intent) -> bool {
        let names = intent.slots.contains_key("name") || seconds(intent, "start_") > 0.0;
        match &*intent.name {
            "HassStartTimer" => intent.slots.contains_key("conversation_command"),
            _ => names && self.0.iter().any(|timer| timer.fits(intent)),
        }
    }

    pub fn cancel_all(&mut self, intent: &Intent) {
        self.0.retain(|timer| !timer.fits(intent));
    }

    /// Takes the true date into each timer, once the box has it. Returns whether any has changed.
    pub fn anchor(&mut self, now: &Moment) -> bool {
        let mut changed = false;
        for Timer { due, .. } in self.0.iter_mut().filter(|_| now.is_true) {
            // Set in this boot on a wrong date, or in an earlier boot on the true one.
            if (due.boot == now.boot) != due.is_true {
                (*due, changed) = (now.plus(due.seconds_since(now)), true);
            }
        }
        changed
    }

    pub fn describe(&self, now: &Moment) -> Vec<String> {
        self.0.iter().map(|timer| timer.status(now)).collect()
    }

    /// Returns the sentence to say. `about` has the intent's delayed commands in words.
    pub fn apply(
        &mut self,
        intent: &Intent,
        about: String,
        here: Option<&str>,
        now: &Moment,
    ) -> Result<String, String> {
        let mut fitting: Vec<_> = (0..self.0.len()).filter(|at| self.0[*at].fits(intent)).collect();
        match (&*intent.name, fitting.len()) {
            ("HassStartTimer", _) => return self.start(intent, about, here, now),
            ("HassTimerStatus" | "HassCancelAllTimers", 0) => {
                return Ok("There is no such timer running.".into());
            }
            ("HassTimerStatus", _) => {
                return Ok(fitting
                    .iter()
                    .map(|at| self.0[*at].status(now))
                    .collect::<Vec<_>>()
                    .join(" "));
            }
            ("HassCancelAllTimers", count) => {
                self.cancel_all(intent);
                return Ok(format!("Cancelled {}.", wording::counted(count as u64, "timer")));
            }
            (_, 0) => return Err("there is no such timer".into()),
            (_, 1) => {}
            _ => fitting.retain(|at| here.is_some_and(|here| self.0[*at].is_in(here))),
        }
        let [at] = fitting[..] else {
            return Err("there are several; say its name or its length".into());
        };
        let (timer, change) = (&mut self.0[at], seconds(intent, ""));
        let left = timer.left(now);
        match &*intent.name {
            "HassCancelTimer" => {
                return Ok(format!("Cancelled the {}.", self.0.remove(at).title()));
            }
            _ if timer.commands.iter().any(|command| command.confirmed) => {
                return Err("its time was confirmed; cancel it, and set it anew".into());
            }
            "HassPauseTimer" => timer.paused = Some(left),
            "HassUnpauseTimer" => (timer.due, timer.paused) = (now.plus(left), None),
            "HassIncreaseTimer" if left + change > MAX_SECONDS => {
                return Err("a timer runs for at most 7 days".into());
            }
            "HassIncreaseTimer" => timer.set_left(left + change, now),
            _ if change >= left => {
                return Err(format!("it has only {} left", wording::duration(left)));
            }
            _ => timer.set_left(left - change, now),
        }
        Ok(timer.status(now))
    }

    fn start(
        &mut self,
        intent: &Intent,
        about: String,
        here: Option<&str>,
        now: &Moment,
    ) -> Result<String, String> {
        let seconds = seconds(intent, "");
        if !(1.0..=MAX_SECONDS).contains(&seconds) {
            return Err("a timer runs for 1 second to 7 days".into());
        }
        if self.0.len() >= MAX_TIMERS {
            return Err(format!("there are {MAX_TIMERS} timers already"));
        }
        let command = |later: &Intent| {
            let Intent { name, targets, slots, confirm, own, .. } = later.clone();
            Command { name, targets, slots, confirmed: confirm, own }
        };
        let timer = Timer {
            name: intent.slots.get("name").and_then(Value::as_str).map(str::to_owned),
            area: here.map(str::to_owned),
            seconds,
            due: now.plus(seconds),
            paused: None,
            commands: intent.later.iter().map(command).collect(),
            about,
        };
        let sentence = match (&timer.name, wording::duration(seconds)) {
            (_, length) if !timer.commands.is_empty() => {
                format!("In {length} I will {}.", timer.about)
            }
            (Some(name), length) => format!("Started the {name} timer for {length}."),
            (None, length) => format!("Started a timer for {length}."),
        };
        self.0.push(timer);
        Ok(sentence)
    }

    /// Takes out those that are due. `started` is when this process was.
    pub fn take_ended(&mut self, now: &Moment, started: &Moment, grace: Duration) -> Vec<Ended> {
        let end = |timer: Timer| {
            let missed = if timer.due.boot != now.boot {
                Some("the box was off, and can't tell for how long")
            } else if timer.due.seconds_since(started) < 0.0 {
                Some("it fell due while piwit was off")
            } else {
                (-timer.left(now) > grace.as_secs_f64()).then_some("piwit got to it too late")
            };
            Ended { timer, missed }
        };
        let mut ended: Vec<_> = self
            .0
            .extract_if(.., |timer| timer.paused.is_none() && timer.left(now) <= 0.0)
            .map(end)
            .collect();
        ended.sort_by(|a, b| a.timer.left(now).total_cmp(&b.timer.left(now)));
        ended
    }
}

impl Ended {
    pub(super) fn order(&self, grace: Duration) -> Option<Order> {
        let intent = |command: &Command| Intent {
            name: command.name.clone(),
            targets: command.targets.clone(),
            slots: command.slots.clone(),
            confirm: command.confirmed,
            own: command.own.clone(),
            ..Intent::default()
        };
        self.missed.is_none().then(|| Order {
            intents: self.timer.commands.iter().map(intent).collect(),
            id: None,
            session: None,
            area: self.timer.area.clone(),
            caller: Caller::Timer,
            deadline: Instant::now() + grace,
            agreed: Some(Agreed::when_set()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn at(boot: &str, since_boot: f64, unix: f64) -> Moment {
        Moment { boot: boot.into(), since_boot, unix, is_true: true }
    }

    fn apply(timers: &mut Timers, name: &str, slots: Value, second: f64) -> Result<String, String> {
        let intent = Intent {
            name: name.into(),
            slots: serde_json::from_value(slots).unwrap(),
            ..Intent::default()
        };
        timers.apply(&intent, String::new(), None, &at("a", second, 5000.0 + second))
    }

    #[test]
    fn a_timer_is_on_time_only_if_the_box_can_know_it() {
        let guessed = |moment| Moment { is_true: false, ..moment };
        let start = Intent {
            name: "HassStartTimer".into(),
            slots: Map::from_iter([("seconds".into(), 100.into())]),
            ..Intent::default()
        };
        // When a timer of 100 seconds is set, when piwit starts, when it ends, and why it is missed.
        let set = || at("a", 0.0, 5000.0);
        for (set, started, ends, why) in [
            (set(), at("a", 0.0, 9e9), at("a", 101.0, 1.0), ""),
            (set(), set(), at("a", 900.0, 5900.0), "too late"),
            (set(), at("a", 101.0, 5101.0), at("a", 102.0, 5102.0), "while piwit was off"),
            (set(), at("b", 9.0, 5050.0), at("b", 60.0, 5101.0), ""),
            (set(), at("b", 9.0, 5150.0), at("b", 10.0, 5151.0), "while piwit was off"),
            (set(), guessed(at("b", 9.0, 5050.0)), guessed(at("b", 60.0, 5101.0)), "can't tell"),
            (guessed(set()), at("b", 9.0, 5050.0), at("b", 60.0, 5101.0), "can't tell"),
        ] {
            let (mut timers, grace) = (Timers::default(), Duration::from_secs(15));
            timers.apply(&start, String::new(), None, &set).unwrap();
            assert!(timers.take_ended(&set.plus(99.0), &set, grace).is_empty());
            timers.anchor(&ends);
            let missed = timers.take_ended(&ends, &started, grace)[0].missed;
            assert!(
                missed.map_or(why.is_empty(), |missed| !why.is_empty() && missed.contains(why)),
                "{ends:?}: {missed:?}"
            );
        }
    }

    #[test]
    fn timers_are_found_by_name_or_length_and_never_guessed() {
        let timers = &mut Timers::default();
        apply(timers, "HassStartTimer", json!({"minutes": 10, "name": "eggs"}), 0.0).unwrap();
        apply(timers, "HassStartTimer", json!({"hours": 1}), 0.0).unwrap();
        assert!(apply(timers, "HassCancelTimer", json!({}), 0.0).unwrap_err().contains("several"));
        apply(timers, "HassPauseTimer", json!({"name": "Egg"}), 60.0).unwrap();
        apply(timers, "HassIncreaseTimer", json!({"name": "eggs", "seconds": 30}), 300.0).unwrap();
        apply(timers, "HassUnpauseTimer", json!({"start_minutes": 10}), 900.0).unwrap();
        apply(timers, "HassCancelTimer", json!({"start_minutes": 60}), 900.0).unwrap();
        let status = apply(timers, "HassTimerStatus", json!({}), 960.0).unwrap();
        assert_eq!(status, "The eggs timer has 8 minutes and 30 seconds left.");
    }
}
