//! Answers to questions on the whole house, which name only what stands out.

use super::states::describe;
use super::wording::{counted, list_of_at_most};
use crate::home::{Action, Device, Intent, State, Switching};
use std::collections::HashSet;

const MAX_NAMED: usize = 15;
/// Most devices go on for some weeks from this charge.
const LOW_BATTERY_PERCENT: f64 = 20.0;
/// An answer on more devices than this leaves out those that are not as was asked.
const MAX_TOLD_IN_FULL: usize = 3;

type Readings<'a> = [(&'a Device, Option<&'a State>)];

/// None if the question is on single devices.
pub fn answer(intent: &Intent, readings: &Readings) -> Option<String> {
    let known = || {
        readings
            .iter()
            .filter_map(|(device, state)| Some((*device, state.filter(|it| it.is_known())?)))
    };
    let silent = readings.iter().filter(|(_, state)| !state.is_some_and(State::is_known));
    let silent: Vec<_> = silent.map(|(device, _)| device.name.clone()).collect();
    let gap = match silent.len() {
        0 => String::new(),
        1..=MAX_TOLD_IN_FULL => format!(" I have no reading from {}.", names(&silent)),
        count => format!(" I have no reading from {count} devices."),
    };
    let asked = intent.slots.get("state").and_then(|state| state.as_str());
    let findings = match (&intent.action, asked) {
        (Action::GetBatteries, _) => return Some(batteries(readings)),
        (Action::CompareRooms, _) => return Some(extreme_room(intent, readings)),
        (Action::GetOffline, _) => return Some(offline(readings)),
        _ if known().next().is_none() => return None,
        (Action::GetSecurity, _) => {
            let is_open = |(device, state): &(&Device, &State)| match Switching::of(&device.domain)
            {
                Switching::LockUnlock => state.value != "locked",
                _ => state.is("on"),
            };
            let tell = |(device, state): (&Device, &State)| {
                format!(
                    "{} is {}",
                    device.name,
                    describe(intent, device, state, false).unwrap_or_default()
                )
            };
            match Vec::from_iter(known().filter(is_open).map(tell)) {
                open if !open.is_empty() => format!("It is not all shut: {}.", names(&open)),
                _ if silent.is_empty() => "Everything is locked and shut.".into(),
                _ => "All that I can tell of is locked and shut.".into(),
            }
        }
        (Action::GetState, Some(asked)) if readings.len() > MAX_TOLD_IN_FULL => {
            let found: Vec<_> =
                known().filter(|(device, state)| state.is_as_asked(device, asked)).collect();
            let word =
                found.first().and_then(|(device, state)| describe(intent, device, state, false));
            let word = word
                .filter(|_| found.iter().all(|it| it.0.is_sensor()))
                .unwrap_or(asked.replace("not_home", "away"));
            match Vec::from_iter(found.iter().map(|(device, _)| device.name.clone())) {
                none if none.is_empty() => {
                    return Some(none_found(intent, known().collect()) + &gap);
                }
                found => format!("{} {} {word}.", names(&found), verb(&found)),
            }
        }
        _ => return None,
    };
    Some(findings + &gap)
}

/// What the devices are, when none is as was asked.
fn none_found(intent: &Intent, known: Vec<(&Device, &State)>) -> String {
    let words: HashSet<_> =
        known.iter().filter_map(|(device, state)| describe(intent, device, state, false)).collect();
    match Vec::from_iter(words).as_slice() {
        [word] => format!("None: all {} are {word}.", known.len()),
        _ => format!("None of the {}.", known.len()),
    }
}

fn names(all: &[String]) -> String {
    list_of_at_most(all, MAX_NAMED)
}

fn verb(subjects: &[String]) -> &'static str {
    if subjects.len() == 1 { "is" } else { "are" }
}

fn offline(readings: &Readings) -> String {
    let is_offline =
        |(_, state): &&(&Device, Option<&State>)| state.is_some_and(|it| it.value == "unavailable");
    let offline: Vec<_> =
        readings.iter().filter(is_offline).map(|(device, _)| device.name.clone()).collect();
    match readings.iter().filter(|(_, state)| state.is_none()).count() {
        _ if !offline.is_empty() => format!("{} {} offline.", names(&offline), verb(&offline)),
        0 => "Nothing is offline.".into(),
        silent => format!(
            "Nothing says that it is offline, but I have not heard from {}.",
            counted(silent as u64, "device")
        ),
    }
}

fn batteries(readings: &Readings) -> String {
    let charge = |device: &Device, state: &State| match (device.class.as_deref(), &*device.domain) {
        (Some("battery"), "sensor") => state.value.parse().ok(),
        (Some("battery"), "binary_sensor") if state.is_known() => {
            Some(if state.is("on") { 0.0 } else { 100.0 })
        }
        _ => state.battery,
    };
    let mut all: Vec<_> = readings
        .iter()
        .filter_map(|(device, state)| Some((*device, charge(device, (*state)?)?)))
        .collect();
    // One piece of hardware may be several devices.
    let mut seen = HashSet::new();
    all.retain(|(device, _)| seen.insert(device.discovery.address.as_ref().unwrap_or(&device.id)));
    all.sort_by(|a, b| a.1.total_cmp(&b.1));
    match (readings, all.first()) {
        ([(device, _)], None) => return format!("I have no battery reading from {}.", device.name),
        // A device that only tells whether its battery is low counts as empty or as full.
        ([(device, _)], Some((_, 0.0))) => return format!("{} is low on battery.", device.name),
        ([(device, _)], Some((_, 100.0))) => {
            return format!("The battery of {} is fine.", device.name);
        }
        ([(device, _)], Some((_, percent))) => {
            return format!("The battery of {} is at {percent}%.", device.name);
        }
        _ => {}
    }
    let tell = |(device, percent): &(&Device, f64)| match percent {
        0.0 => device.name.clone(),
        _ => format!("{} at {percent}%", device.name),
    };
    match (
        Vec::from_iter(all.iter().filter(|it| it.1 <= LOW_BATTERY_PERCENT).map(tell)),
        all.first(),
    ) {
        (_, None) => "No device has reported a battery.".into(),
        (low, Some(lowest)) if low.is_empty() => {
            format!("No battery is low. The lowest is {}.", tell(lowest))
        }
        (low, _) => format!("Low on battery: {}.", names(&low)),
    }
}

fn extreme_room(intent: &Intent, readings: &Readings) -> String {
    let extreme = intent.slots.get("extreme").and_then(|it| it.as_str()).unwrap_or_default();
    let mut rooms: Vec<_> = readings
        .iter()
        .filter_map(|(device, state)| {
            let (state, room) = ((*state)?, device.area.as_ref()?);
            let degrees = state.temperature?;
            let is_fahrenheit =
                state.unit.as_ref().or(device.unit.as_ref()).is_some_and(|it| it.contains('F'));
            Some((if is_fahrenheit { (degrees - 32.0) / 1.8 } else { degrees }, degrees, room))
        })
        .collect();
    rooms.sort_by(|a, b| a.0.total_cmp(&b.0));
    match if extreme == "coldest" { rooms.first() } else { rooms.last() } {
        Some((_, degrees, room)) => format!("The {extreme} is {room}, at {degrees} degrees."),
        None => "No room has reported a temperature.".into(),
    }
}
