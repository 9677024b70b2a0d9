//! What a command makes of a device's state, and the command that would put the state back.

use super::{Action, Device, Intent, State, Switching, relative};
use crate::base::json::{plain, whole_if_it_is};
use serde_json::{Map, Value};

/// The slots of `LightSet` that give a colour or a shade of white.
const COLOUR_SLOTS: [&str; 2] = ["color", "temperature"];
/// Each of these takes the other back.
const OPPOSITES: [[Action; 2]; 5] = [
    [Action::MediaPause, Action::MediaUnpause],
    [Action::MediaPlayerMute, Action::MediaPlayerUnmute],
    [Action::MediaNext, Action::MediaPrevious],
    [Action::VacuumStart, Action::VacuumReturnToBase],
    [Action::LawnMowerStartMowing, Action::LawnMowerDock],
];

/// The state that a device should be in once it has obeyed.
pub fn after(intent: &Intent, device: &Device, before: Option<&State>) -> State {
    let state = before.cloned().unwrap_or(State::of("unknown"));
    if relative::is_relative(intent) {
        let outright = relative::absolute(intent, device, before.cloned());
        return outright.map_or(state, |outright| after(&outright, device, before));
    }
    let switching = Switching::of(&device.domain);
    let ([on, off], number) = (switching.states(), |slot| intent.number(slot).ok());
    let at_level = |percent: Option<f64>| {
        let value = if percent == Some(0.0) { off } else { on }.into();
        State { value, percent: percent.or(state.percent), ..state.clone() }
    };
    let only = |value: &str| State { value: value.into(), ..state.clone() };
    match (&intent.action, switching) {
        (_, Switching::Start) => state,
        (Action::TurnOn, Switching::OpenClose) => at_level(Some(100.0)),
        (Action::TurnOff, Switching::OpenClose) => at_level(Some(0.0)),
        (Action::TurnOn, _) if switching == Switching::OnOff && state.is("on") => state,
        (Action::TurnOn, _) => only(on),
        (Action::TurnOff, _) => only(off),
        (Action::LightSet, _) => {
            let given = |slot: &&str| Some((slot.to_string(), intent.slots.get(*slot)?.clone()));
            let colour = COLOUR_SLOTS.iter().find_map(given).or(state.colour.clone());
            State { colour, ..at_level(number("brightness")) }
        }
        (Action::SetPosition, _) => at_level(number("position")),
        (Action::FanSetSpeed, _) => at_level(number("percentage")),
        (Action::StopMoving, _) => State { percent: None, ..state },
        (Action::SetVolume, _) => State { percent: number("volume_level"), ..state },
        (Action::SetVolumeRelative, _) => State { percent: None, ..state },
        (Action::ClimateSetTemperature, _) => State { setpoint: number("temperature"), ..state },
        (Action::ClimateSetMode, _) => {
            only(&intent.slots.get("mode").map(plain).unwrap_or_default())
        }
        (Action::MediaPause, _) => only("paused"),
        (Action::MediaUnpause | Action::MediaSearchAndPlay, _) => only("playing"),
        (Action::VacuumStart | Action::VacuumCleanArea, _) => only("cleaning"),
        (Action::LawnMowerStartMowing, _) => only("mowing"),
        (Action::VacuumReturnToBase | Action::LawnMowerDock, _) => only("docked"),
        _ => state,
    }
}

/// Whether a player, a vacuum or a mower is at its work. None if its state does not tell.
fn is_at_work(state: &State) -> Option<bool> {
    (state.is_known() && state.value != "on")
        .then(|| ["playing", "buffering", "cleaning", "mowing"].contains(&&*state.value))
}

/// The commands that put a device back as it was before an intent. There are none if the intent
/// changed nothing, and None if it is not known how the device was.
pub fn inverse(intent: &Intent, device: &Device, before: Option<&State>) -> Option<Vec<Intent>> {
    let command = |action, slots: Vec<(String, Value)>| {
        Some(vec![Intent::new(action, vec![device.id.clone()], Map::from_iter(slots))])
    };
    let level = |action, slot: &str, value: Option<f64>| {
        command(action, vec![(slot.into(), whole_if_it_is(value?))])
    };
    let switching = Switching::of(&device.domain);
    if intent.own.is_some() || switching == Switching::Start {
        return None;
    }
    if let Some(pair) = OPPOSITES.iter().find(|pair| pair.contains(&intent.action)) {
        let opposite = pair[usize::from(pair[0] == intent.action)].clone();
        return match (&intent.action, before.and_then(is_at_work)) {
            (Action::VacuumStart | Action::LawnMowerStartMowing, Some(true))
            | (Action::MediaUnpause, Some(true))
            | (Action::VacuumReturnToBase | Action::LawnMowerDock, Some(false))
            | (Action::MediaPause, Some(false)) => Some(Vec::new()),
            // A machine is never set moving on a guess.
            (Action::VacuumReturnToBase | Action::LawnMowerDock, None) => None,
            _ => command(opposite, Vec::new()),
        };
    }
    if let Some(is_swinging) = intent.slots.get("oscillating").and_then(Value::as_bool) {
        return command(Action::FanOscillate, vec![("oscillating".into(), (!is_swinging).into())]);
    }
    if intent.action == Action::SetTilt {
        return None;
    }
    if let Some(step) = intent.slots.get("volume_step") {
        let by_word = if step == "up" { "down" } else { "up" };
        let back = step.as_f64().map_or(by_word.into(), |size| whole_if_it_is(-size));
        return command(Action::SetVolumeRelative, vec![("volume_step".into(), back)]);
    }
    let (before, now) = (before?, after(intent, device, before));
    let ([on, off], percent) = (switching.states(), before.percent.map(f64::round));
    let was_off = before.value == off || switching == Switching::OnOff && before.is("off");
    let was_on =
        !was_off && (before.value == on || switching == Switching::OnOff && before.is("on"));
    let was_part_open = switching == Switching::OpenClose && percent.is_some_and(|it| it < 100.0);
    match intent.action {
        Action::ClimateSetTemperature | Action::SetTemperatureRelative => {
            level(Action::ClimateSetTemperature, "temperature", before.setpoint)
        }
        Action::SetVolume => level(Action::SetVolume, "volume_level", percent),
        Action::TurnOn | Action::TurnOff if now == *before => Some(Vec::new()),
        Action::TurnOff if was_off => Some(Vec::new()),
        Action::TurnOn if was_on && !was_part_open => Some(Vec::new()),
        Action::MediaSearchAndPlay if before.value != "playing" => {
            command(Action::MediaPause, Vec::new())
        }
        Action::VacuumCleanArea => command(Action::VacuumReturnToBase, Vec::new()),
        _ if was_off => command(Action::TurnOff, Vec::new()),
        _ if !was_on => None,
        _ if was_part_open => level(Action::SetPosition, "position", percent),
        Action::TurnOff | Action::Toggle => command(Action::TurnOn, Vec::new()),
        Action::SetPosition | Action::SetPositionRelative => {
            level(Action::SetPosition, "position", percent)
        }
        Action::FanSetSpeed | Action::SetFanSpeedRelative => {
            level(Action::FanSetSpeed, "percentage", percent)
        }
        Action::ClimateSetMode if before.value != on => {
            command(Action::ClimateSetMode, vec![("mode".into(), before.value.clone().into())])
        }
        Action::SetBrightnessRelative => level(Action::LightSet, "brightness", percent),
        Action::LightSet => {
            let old = |slot: &String| match &**slot {
                "brightness" => Some((slot.clone(), whole_if_it_is(percent?))),
                _ => before.colour.clone(),
            };
            command(Action::LightSet, intent.slots.keys().map(old).collect::<Option<_>>()?)
        }
        _ => None,
    }
}
