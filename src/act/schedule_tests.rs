//! Schedules under a set clock: midnight, daylight time, a clock that jumps, and a reboot.

use super::*;
use crate::base::versioned::Versioned;
use crate::config::Config;
use crate::home::{Action, Device, Failure, Intent, Names, Outcome, OwnerFiles, Period, When};
use crate::language::{LANGUAGE, words};
use jiff::{Timestamp, tz::TimeZone};
use serde_json::Map;
use std::time::Duration;

/// Britain's rule, spelt out so that no time zone database is needed.
const ZONE: &str = "GMT0BST,M3.5.0/1,M10.5.0";
/// Well within the grace.
const TICK_SECONDS: f64 = 10.0;
const HEATER: &str = "switch.heater";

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

fn when(time: &str) -> When {
    let words = words(time);
    let (when, length) =
        LANGUAGE.when_at(&Vec::from_iter(words.iter().map(AsRef::as_ref))).unwrap();
    assert_eq!(length, words.len(), "{time}");
    when
}

/// The command that turns it on.
fn heater(period: Option<Period>) -> Intent {
    Intent { period, ..Intent::new(Action::TurnOn, vec![HEATER.into()], Map::new()) }
}

fn minutes(count: f64) -> Option<Period> {
    Some(Period { seconds: 60.0 * count, ..Period::default() })
}

fn at(time: &str, command: Intent) -> Intent {
    Intent {
        later: vec![command],
        when: Some(when(time)),
        ..Intent::new(Action::Schedule, Vec::new(), Map::new())
    }
}

impl Bench {
    fn at(utc: &str) -> Self {
        let (config, zone) = (Config::default(), TimeZone::posix(ZONE).ok());
        let now =
            Moment { boot: "a".into(), since_boot: 0.0, unix: unix(utc), is_true: true, zone };
        let (id, name, domain) = (HEATER.into(), "Heater".into(), "switch".into());
        let files = OwnerFiles {
            devices: vec![Device { id, name, domain, ..Device::default() }],
            ..OwnerFiles::default()
        };
        Self {
            gate: Gate::new(&config, Journal::default(), "", &now),
            house: House::new(&config, files, Names::default(), LANGUAGE),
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
                Effect::Save(_, json) => self.stored = json,
                Effect::CountMiss { .. } => self.log.push(format!("missed {time}")),
                Effect::RunTimer { timer, ticket, steps, .. } => {
                    let is_end = steps[0].intent.action == Action::TurnOff;
                    self.log.push(if is_end { format!("off {time}") } else { time.to_string() });
                    self.handle(Event::TimerRan { timer, ticket, reports: report(steps) });
                }
                Effect::CarryOut { ticket, steps } => {
                    let reports = report(steps);
                    if let Outcome::Failed(why) = &reports[0].devices[0].outcome {
                        failure = Some(why.clone());
                    }
                    self.handle(Event::CarriedOut { ticket, reports });
                }
                _ => {}
            }
        }
        failure
    }

    fn schedule(&mut self, time: &str) -> Option<Failure> {
        self.order(vec![at(time, heater(None))])
    }

    fn order(&mut self, intents: Vec<Intent>) -> Option<Failure> {
        let received = Instant::now();
        let origin = Origin::of_timer(received, received + Duration::from_secs(3600));
        let order =
            Order { intents, area: None, speaker: String::new(), origin, guessed_from: None };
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
        self.gate = Gate::new(&Config::default(), journal, "", &self.now);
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

#[test]
fn a_period_is_elapsed_time_across_a_change_of_daylight_time() {
    for (now, time, length, until, sent) in [
        (
            "2027-03-27T23:00",
            "on 28 march at 1:45 am",
            30.0,
            "2027-03-28T04:00",
            ["28 01:45", "off 28 02:15"],
        ),
        (
            "2027-10-30T22:00",
            "on 31 october at 1:55 am",
            10.0,
            "2027-10-31T04:00",
            ["31 00:55", "off 31 01:05"],
        ),
    ] {
        let mut bench = Bench::at(now);
        assert_eq!(bench.order(vec![at(time, heater(minutes(length)))]), None);
        assert_eq!(bench.run_until(until), sent);
    }
}

#[test]
fn a_period_that_has_begun_ends_on_time_in_another_time_zone() {
    let mut bench = Bench::at("2027-01-14T06:00");
    bench.order(vec![heater(Some(Period { until: Some(when("at 7")), ..Period::default() }))]);
    bench.now.zone = TimeZone::posix("JST-9").ok();
    assert_eq!(bench.run_until("2027-01-14T08:00"), ["off 14 07:00"]);
}

#[test]
fn a_period_ends_after_a_reboot_with_a_date_that_is_far_behind() {
    let mut bench = Bench::at("2027-01-14T06:00");
    bench.order(vec![heater(minutes(10.0))]);
    bench.now.unix = unix("2026-05-01T00:00");
    bench.reboot_without_a_date();
    assert_eq!(bench.run_until("2026-05-01T01:00"), ["off 01 00:10"]);
}

#[test]
fn a_schedule_stays_in_a_time_zone_in_which_its_time_has_passed() {
    let mut bench = Bench::at("2027-01-14T06:00");
    bench.schedule("today at 9 am");
    bench.schedule("every day at 10 am");
    bench.now.zone = TimeZone::posix("JST-9").ok();
    assert_eq!(bench.run_until("2027-01-15T02:00"), ["14 09:00", "15 01:00"]);
}

#[test]
fn at_the_limit_both_halves_are_kept_or_neither() {
    let mut bench = Bench::at("2027-01-14T00:00");
    (0..255)
        .for_each(|n| drop(bench.schedule(&format!("tomorrow at {}:{:02}", 13 + n / 60, n % 60))));
    let off = heater(None).opposite().unwrap();
    let full = Some(Failure::TooManySchedules(256));
    assert_eq!(bench.order(vec![at("at 1 am", heater(None)), at("at 2 am", off.clone())]), full);
    assert_eq!(bench.order(vec![at("at 3 am", heater(minutes(10.0)))]), None);
    assert_eq!(bench.order(vec![heater(None), at("at 4 am", off)]), full);
    assert_eq!(bench.run_until("2027-01-14T05:00"), ["14 03:00", "off 14 03:10"]);
}
