//! Toggles and relative changes, for a device that takes only a state or a value.

use super::{Action, Device, Failure, Intent, State, Switching};
use crate::base::json::whole_if_it_is;
use serde_json::Map;

/// The step in percent when none is said. Less is hard to notice.
const USUAL_PERCENT: f64 = 20.0;
/// The same for a thermostat, in degrees Celsius. In Fahrenheit it is twice the number.
const USUAL_DEGREES: f64 = 1.0;

/// Each relative intent with its slot, and the intent and slot that set the same thing outright.
static KINDS: [(Action, &str, Action, &str); 4] = [
    (Action::SetBrightnessRelative, "brightness_step", Action::LightSet, "brightness"),
    (
        Action::SetTemperatureRelative,
        "temperature_step",
        Action::ClimateSetTemperature,
        "temperature",
    ),
    (Action::SetFanSpeedRelative, "percentage_step", Action::FanSetSpeed, "percentage"),
    (Action::SetPositionRelative, "position_step", Action::SetPosition, "position"),
];

#[derive(Clone, Copy)]
pub struct Step {
    pub is_down: bool,
    /// None if only the direction was said.
    pub size: Option<f64>,
}

impl Step {
    pub fn of(intent: &Intent) -> Option<Self> {
        let (_, slot, ..) = KINDS.iter().find(|kind| kind.0 == intent.action)?;
        let value = intent.slots.get(*slot)?;
        let number = value.as_f64();
        Some(Self {
            is_down: value == "down" || number.is_some_and(|it| it < 0.0),
            size: number.map(f64::abs),
        })
    }

    fn signed(self, usual: f64) -> f64 {
        self.size.unwrap_or(usual) * if self.is_down { -1.0 } else { 1.0 }
    }

    pub fn percent(self) -> f64 {
        self.signed(USUAL_PERCENT)
    }
}

pub fn is_relative(intent: &Intent) -> bool {
    intent.action == Action::Toggle || Step::of(intent).is_some()
}

fn outright(intent: &Intent, action: Action, slot: Option<(&str, f64)>) -> Intent {
    let slots = slot.map(|(name, value)| (name.to_owned(), whole_if_it_is(value)));
    Intent { action, slots: Map::from_iter(slots), ..intent.clone() }
}

/// What a relative intent comes to for a device in this state.
pub fn absolute(intent: &Intent, device: &Device, state: Option<State>) -> Result<Intent, Failure> {
    let state = state.ok_or(Failure::LevelUnknown)?;
    let [on, off] = Switching::of(&device.domain).states();
    let Some(((.., action, slot), step)) =
        KINDS.iter().find(|kind| kind.0 == intent.action).zip(Step::of(intent))
    else {
        return match state.value.as_str() {
            value if value == off => Ok(outright(intent, Action::TurnOn, None)),
            value if value == on || device.domain == "climate" && state.is("on") => {
                Ok(outright(intent, Action::TurnOff, None))
            }
            _ => Err(Failure::LevelUnknown),
        };
    };
    let value = if *action == Action::ClimateSetTemperature {
        let usual = USUAL_DEGREES * if device.is_in_fahrenheit() { 2.0 } else { 1.0 };
        ((state.setpoint.ok_or(Failure::LevelUnknown)? + step.signed(usual)) * 10.0).round() / 10.0
    } else {
        let now = if state.value == off { Some(0.0) } else { state.percent };
        let now = now.ok_or(Failure::LevelUnknown)?;
        // Dimmer is not off.
        let least = if *action == Action::LightSet { now.min(1.0) } else { 0.0 };
        (now + step.percent()).clamp(least, 100.0).round()
    };
    Ok(outright(intent, action.clone(), Some((slot, value))))
}

/// One of each kind of intent that `absolute` may give.
pub(super) fn possible(intent: &Intent) -> Vec<Intent> {
    match KINDS.iter().find(|kind| kind.0 == intent.action) {
        Some((.., action, slot)) => vec![outright(intent, action.clone(), Some((slot, 50.0)))],
        None if intent.action == Action::Toggle => {
            [Action::TurnOn, Action::TurnOff].map(|action| outright(intent, action, None)).into()
        }
        None => Vec::new(),
    }
}
