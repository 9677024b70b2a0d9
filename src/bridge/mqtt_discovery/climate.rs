//! An announced thermostat.

use super::{config::Config, entity::Messages};
use crate::home::{Action, Failure, Intent, State, StateCache, settings};
use serde_json::{Map, Value, json};

const USUAL_MODES: [&str; 6] = ["auto", "off", "cool", "heat", "dry", "fan_only"];
const USUAL_FAN_MODES: [&str; 4] = ["auto", "low", "medium", "high"];

pub fn is_in_fahrenheit(config: &Config) -> bool {
    config.text("temperature_unit") == Some("F")
}

fn listed<'a>(config: &'a Config, key: &str, usual: &[&'a str]) -> Vec<&'a str> {
    if config.has(key) { config.words(key) } else { usual.to_vec() }
}

/// The start of the keys by which it is turned off, and the modes that it has there.
fn switching(config: &Config) -> (&'static str, Vec<&str>) {
    match config.words("preset_modes") {
        presets if presets.contains(&"off") => ("preset_mode", presets),
        _ => ("mode", listed(config, "modes", &USUAL_MODES)),
    }
}

/// The start of the keys for the setpoint that counts in a mode.
fn setpoint(config: &Config, mode: Option<&str>) -> &'static str {
    match mode {
        _ if config.has("temperature_command_topic") => "temperature",
        Some("cool") => "temperature_high",
        _ => "temperature_low",
    }
}

fn read(config: &Config, start: &str, states: &StateCache) -> Option<String> {
    let templates =
        [&*format!("{start}_state_template"), &format!("{start}_value_template"), "value_template"];
    config.read(&format!("{start}_state_topic"), &templates, states)
}

/// `last` is the mode in which it was last on.
pub fn messages(
    config: &Config,
    intent: &Intent,
    last: Option<&String>,
    states: &StateCache,
    slots: &mut Map<String, Value>,
) -> Messages {
    let (switch, modes) = switching(config);
    let (start, value) = match intent.action {
        Action::TurnOn if config.has("power_command_topic") => {
            ("power", config.word("payload_on", "ON").into())
        }
        Action::TurnOff if config.has("power_command_topic") => {
            ("power", config.word("payload_off", "OFF").into())
        }
        Action::TurnOn if modes.contains(&"off") => {
            (switch, settings::mode_for_on(&modes, last)?.into())
        }
        Action::TurnOff if modes.contains(&"off") => (switch, "off".into()),
        Action::ClimateSetMode => {
            ("mode", settings::named_mode(&listed(config, "modes", &USUAL_MODES), intent)?.into())
        }
        Action::ClimateSetFanMode => (
            "fan_mode",
            settings::named_mode(&listed(config, "fan_modes", &USUAL_FAN_MODES), intent)?.into(),
        ),
        Action::ClimateSetTemperature => {
            let [least, most] = settings::safe_degrees(is_in_fahrenheit(config));
            let limits = [
                config.number("min_temperature").unwrap_or(least),
                config.number("max_temperature").unwrap_or(most),
            ];
            let degrees: Value = settings::degrees(
                intent.number("temperature")?,
                limits,
                config.number("temperature_step"),
            )?;
            slots.insert("temperature".into(), degrees.clone());
            (setpoint(config, read(config, "mode", states).as_deref()), degrees)
        }
        _ => return Err(Failure::Unsupported),
    };
    Ok(vec![config.command(&format!("{start}_command"), json!({ "value": value }))?])
}

pub fn state(config: &Config, states: &StateCache) -> Option<State> {
    let mode = read(config, switching(config).0, states);
    let measured = config.read(
        "current_temperature_topic",
        &["current_temperature_template", "value_template"],
        states,
    );
    let [temperature, setpoint] =
        [measured, read(config, setpoint(config, mode.as_deref()), states)]
            .map(|it| it?.parse().ok());
    let unit = Some(if is_in_fahrenheit(config) { "°F" } else { "°C" }.into());
    let value = mode.or(temperature.or(setpoint).map(|_| "unknown".into()))?;
    Some(State { temperature, setpoint, unit, ..State::of(value) })
}
