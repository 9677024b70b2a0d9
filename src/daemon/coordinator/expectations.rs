//! Commands whose devices should soon report a change, so that it shows when one does not.

use crate::act::Step;
use crate::home::{self, Action, House, Intent, IntentReport, State, Switching};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(10);
/// Some covers and valves report only when they have stopped moving.
const PATIENCE_WITH_MOTORS: Duration = Duration::from_secs(90);
/// A level within this many percent counts as reached, since devices round.
const NEAR_ENOUGH: f64 = 2.0;

struct Expectation {
    intent: Intent,
    before: Option<State>,
    due: Instant,
}

/// By the devices' ids. A later command takes the place of an earlier one.
#[derive(Default)]
pub struct Expectations {
    open: HashMap<String, Expectation>,
    /// The devices that have not reacted to their last command.
    unmet: HashSet<String>,
}

/// What has come of a device's last command.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Awaited,
    Unchanged,
    /// It has reported the change, or none was to be expected.
    Settled,
}

impl Expectations {
    /// Call it before the steps are sent.
    pub fn expect(&mut self, steps: &[Step], house: &House, now: Instant) {
        for (device, intent) in steps.iter().flat_map(Step::addressees) {
            let (before, switching) = (house.state(device), Switching::of(&device.domain));
            self.open.remove(&device.id);
            self.unmet.remove(&device.id);
            let reports = device.state_keys().next().is_some() && switching != Switching::Start;
            if reports
                && should_change(
                    &intent,
                    switching,
                    &before.clone().unwrap_or(State::of("unknown")),
                )
            {
                let has_motor = switching == Switching::OpenClose;
                let due = now + if has_motor { PATIENCE_WITH_MOTORS } else { PATIENCE };
                self.open.insert(device.id.clone(), Expectation { intent, before, due });
            }
        }
    }

    /// For the devices whose command has failed, which the reply has told already.
    pub fn give_up(&mut self, reports: &[IntentReport]) {
        IntentReport::failures(reports).for_each(|id| drop(self.open.remove(id)));
    }

    /// After a report under this key.
    pub fn review(&mut self, key: &str, house: &House) {
        self.open.retain(|id, expected| {
            house.home().device(id).is_some_and(|device| {
                let is_changed = || {
                    house.state(device).is_some_and(|now| {
                        let switching = Switching::of(&device.domain);
                        expected.before.as_ref().map_or(
                            !should_change(&expected.intent, switching, &now)
                                || home::relative::is_relative(&expected.intent),
                            |before| differs(before, &now),
                        )
                    })
                };
                !(device.state_keys().any(|own| own == key) && is_changed())
            })
        });
    }

    /// Each device's id with the intent that has brought no change in time.
    pub fn overdue(&mut self, now: Instant) -> Vec<(String, Intent)> {
        let all = self.open.extract_if(|_, it| it.due <= now).map(|(id, it)| (id, it.intent));
        all.inspect(|(id, _)| _ = self.unmet.insert(id.clone())).collect()
    }

    pub fn progress(&self, id: &str) -> Progress {
        match (self.open.contains_key(id), self.unmet.contains(id)) {
            (true, _) => Progress::Awaited,
            (_, true) => Progress::Unchanged,
            _ => Progress::Settled,
        }
    }
}

/// A room's temperature changes by itself, so it does not count.
fn differs(before: &State, now: &State) -> bool {
    now.is_known()
        && (&before.value, before.percent, before.setpoint)
            != (&now.value, now.percent, now.setpoint)
}

/// Whether an intent should show in a device that is in this state. A colour, for one, does not.
fn should_change(intent: &Intent, switching: Switching, state: &State) -> bool {
    let [on, off] = switching.states();
    let misses = |slot| {
        let is_near = |wanted: f64| match state.percent {
            _ if state.is(off) => wanted == 0.0,
            Some(now) => (now - wanted).abs() <= NEAR_ENOUGH,
            // It reports no level.
            None => state.is_known(),
        };
        intent.number(slot).is_ok_and(|wanted| !is_near(wanted))
    };
    match intent.action {
        Action::TurnOn => !state.is(on),
        Action::TurnOff => !state.is(off),
        Action::Toggle => true,
        Action::LightSet => misses("brightness"),
        Action::SetPosition => misses("position"),
        Action::FanSetSpeed => !state.is(on) && misses("percentage"),
        Action::ClimateSetTemperature => {
            state.setpoint.is_some_and(|now| Ok(now) != intent.number("temperature"))
        }
        _ => home::Step::of(intent).is_some_and(|step| {
            let has_room =
                |now: f64| if step.is_down { now > NEAR_ENOUGH } else { now < 100.0 - NEAR_ENOUGH };
            state.setpoint.is_some()
                || state.is(on)
                    && state.percent.is_some_and(has_room)
                    && intent.action != Action::SetFanSpeedRelative
        }),
    }
}
