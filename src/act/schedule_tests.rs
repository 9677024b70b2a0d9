//! Schedules under a set clock: midnight, daylight time, a clock that jumps, and a reboot.

use super::*;
use crate::base::versioned::Versioned;
use crate::config::Config;
use crate::home::{Action, Failure, Intent, Names, Outcome, OwnerFiles};
use crate::language::{LANGUAGE, words};
use jiff::{Timestamp, tz::TimeZone};
use serde_json::Map;
use std::time::Duration;

/// Britain's rule, spelt out so that no time zone database is needed.
const ZONE: &str = "GMT0BST,M3.5.0/1,M10.5.0";
/// Well within the grace.
const TICK_SECONDS: f64 = 10.0;

struct Bench {
    gate: Gate,
    house: House,
    now: Moment,
    stored: Vec<u8>,
    /// In UTC, each time at which the command was sent, or "missed" and the time.
    log: Vec<String>,
}

fn unix(utc: &str) -> f64 {
    format!("{utc}:00Z").parse::<Timestamp>().unwrap().as_second() as f64
}

impl Bench {
    fn at(utc: &str) -> Self {
        let (config, zone) = (Config::default(), TimeZone::posix(ZONE).ok());
        let now =
            Moment { boot: "a".into(), since_boot: 0.0, unix: unix(utc), is_true: true, zone };
        Self {
            gate: Gate::new(&config, Journal::default(), &now),
            house: House::new(&config, OwnerFiles::default(), Names::default(), LANGUAGE),
            now,
            stored: Vec::new(),
            log: Vec::new(),
        }
    }

    fn handle(&mut self, event: Event) -> Option<Failure> {
        let (connected, instant) = (&[Outlet::Broker], Instant::now());
        let world = Surroundings { house: &self.house, connected, moment: &self.now, instant };
        let time = Timestamp::from_second(self.now.unix as i64).unwrap().strftime("%d %H:%M");
        let report = |steps: Vec<Step>| {
            Vec::from_iter(steps.into_iter().map(|it| it.send(|_| Ok(())).report(|it| it, instant)))
        };
        let mut failure = None;
        for effect in self.gate.handle(event, world) {
            match effect {
                Effect::Save(json) => self.stored = json,
                Effect::CountMiss { .. } => self.log.push(format!("missed {time}")),
                Effect::RunTimer { timer, steps } => {
                    self.log.push(time.to_string());
                    self.handle(Event::TimerRan { timer, reports: report(steps) });
                }
                Effect::CarryOut(steps) => {
                    if let Outcome::Failed(why) = &report(steps)[0].devices[0].outcome {
                        failure = Some(why.clone());
                    }
                }
                _ => {}
            }
        }
        failure
    }

    fn schedule(&mut self, time: &str) -> Option<Failure> {
        let (words, received) = (words(time), Instant::now());
        let (when, length) =
            LANGUAGE.when_at(&Vec::from_iter(words.iter().map(AsRef::as_ref))).unwrap();
        assert_eq!(length, words.len(), "{time}");
        let later = vec![Intent::new(Action::Own("Chime".into()), Vec::new(), Map::new())];
        let intent = Intent {
            later,
            when: Some(when),
            ..Intent::new(Action::Schedule, Vec::new(), Map::new())
        };
        let origin = Origin::of_timer(received, received + Duration::from_secs(3600));
        let order = Order {
            intents: vec![intent],
            area: None,
            speaker: String::new(),
            origin,
            guessed_from: None,
        };
        self.handle(Event::Order { order: order.into(), token: String::new() })
    }

    /// Returns what has happened meanwhile.
    fn run_until(&mut self, utc: &str) -> Vec<String> {
        while self.now.unix < unix(utc) {
            self.handle(Event::Tick);
            self.now = self.now.plus(TICK_SECONDS);
        }
        std::mem::take(&mut self.log)
    }

    /// The date changes, and no time passes.
    fn set_date(&mut self, utc: &str) {
        (self.now.unix, self.now.is_true) = (unix(utc), true);
    }

    /// The clock goes on from where it stood, as a Pi's does.
    fn reboot_without_a_date(&mut self) {
        self.now = Moment { boot: "b".into(), since_boot: 0.0, is_true: false, ..self.now.clone() };
        let journal = Journal::from_json(str::from_utf8(&self.stored).unwrap()).unwrap();
        self.gate = Gate::new(&Config::default(), journal, &self.now);
    }
}

#[test]
fn a_time_is_the_next_that_fits_on_either_side_of_midnight() {
    for (now, time, sent) in [
        ("2027-01-14T23:59", "at midnight", "15 00:00"),
        ("2027-01-14T23:59", "tomorrow at 6:45", "15 06:45"),
        ("2027-01-15T00:01", "tomorrow at 6:45", "16 06:45"),
        ("2027-01-14T22:00", "tonight at 1", "15 01:00"),
        ("2027-01-15T00:10", "tonight at 1", "15 01:00"),
        ("2027-01-14T22:00", "at 7", "15 07:00"),
        ("2027-01-15T08:00", "at 7", "15 19:00"),
        ("2027-01-14T23:00", "at 12", "15 00:00"),
        ("2027-01-14T08:00", "on friday at half past 3", "15 15:30"),
        ("2027-01-14T08:00", "on the 16th of january at 9", "16 09:00"),
    ] {
        let mut bench = Bench::at(now);
        assert_eq!(bench.schedule(time), None);
        assert_eq!(bench.run_until("2027-01-17T00:00"), [sent], "{time} from {now}");
    }
    assert_eq!(Bench::at("2027-01-14T20:00").schedule("today at 7"), Some(Failure::TimePassed));
}

#[test]
fn a_repeat_keeps_to_the_wall_clock_and_comes_once_at_each_change_of_daylight_time() {
    for (start, end, time, sent) in [
        (
            "2027-03-27T00:00",
            "2027-03-29T12:00",
            "every day at 7",
            ["27 07:00", "28 06:00", "29 06:00"],
        ),
        // There is no 1:30 on the 28th, so it comes at 2:30.
        (
            "2027-03-27T00:00",
            "2027-03-29T12:00",
            "daily at 1:30 am",
            ["27 01:30", "28 01:30", "29 00:30"],
        ),
        (
            "2027-10-30T00:00",
            "2027-11-01T12:00",
            "every day at 7",
            ["30 06:00", "31 07:00", "01 07:00"],
        ),
        // There are two on the 31st.
        (
            "2027-10-30T00:00",
            "2027-11-01T12:00",
            "daily at 1:30 am",
            ["30 00:30", "31 00:30", "01 01:30"],
        ),
        (
            "2027-01-14T00:00",
            "2027-01-18T12:00",
            "every weekday at 7",
            ["14 07:00", "15 07:00", "18 07:00"],
        ),
    ] {
        let mut bench = Bench::at(start);
        bench.schedule(time);
        assert_eq!(bench.run_until(end), sent, "{time} from {start}");
    }
}

#[test]
fn a_clock_that_jumps_neither_repeats_a_command_nor_sends_it_late() {
    let mut bench = Bench::at("2027-01-14T06:00");
    bench.schedule("every day at 7");
    assert_eq!(bench.run_until("2027-01-14T07:30"), ["14 07:00"]);
    bench.set_date("2027-01-14T06:30");
    assert_eq!(bench.run_until("2027-01-15T06:00"), [""; 0]);
    bench.set_date("2027-01-15T09:00");
    assert_eq!(bench.run_until("2027-01-16T08:00"), ["missed 15 09:00", "16 07:00"]);
    bench.set_date("2035-06-01T12:00");
    assert_eq!(bench.run_until("2035-06-01T12:01"), ["missed 01 12:00"]);
    bench.set_date("2027-01-16T08:01");
    assert_eq!(bench.run_until("2027-01-17T08:00"), ["17 07:00"]);
}

#[test]
fn after_a_reboot_with_no_date_nothing_goes_by_the_clock_until_it_is_set() {
    let mut bench = Bench::at("2027-01-14T06:00");
    bench.schedule("every day at 7");
    bench.schedule("tomorrow at noon");
    bench.reboot_without_a_date();
    assert!(bench.gate.is_stalled(&bench.now));
    assert_eq!(bench.schedule("at 8"), Some(Failure::TimeUnknown));
    assert_eq!(bench.run_until("2027-01-14T09:00"), [""; 0]);
    bench.set_date("2027-01-15T10:00");
    assert_eq!(bench.run_until("2027-01-16T08:00"), ["missed 15 10:00", "15 12:00", "16 07:00"]);

    bench.now.zone = None;
    assert_eq!(bench.schedule("at 8"), Some(Failure::TimeZoneUnknown));
}

#[test]
fn schedules_have_a_limit() {
    let mut bench = Bench::at("2027-01-14T00:00");
    let mut times = (0..).map(|n| bench.schedule(&format!("at {}:{:02}", 13 + n / 60, n % 60)));
    assert_eq!(
        times.position(|failure| failure == Some(Failure::TooManySchedules(256))),
        Some(256)
    );
}
