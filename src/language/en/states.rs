//! Answers about devices, from what they last reported.

use super::wording;
use crate::home::{Action, Device, Intent, State};
use indexmap::IndexMap;

pub fn answer(intent: &Intent, readings: &[(&Device, Option<&State>)]) -> String {
    let asked = intent.slots.get("state").and_then(|state| state.as_str());
    let mut alike: IndexMap<Option<String>, Vec<String>> = IndexMap::new();
    // The devices in the state that was asked for come first.
    let mut readings = readings.to_vec();
    readings.sort_by_key(|(device, state)| {
        !state.zip(asked).is_some_and(|(state, asked)| state.is_as_asked(device, asked))
    });
    for (device, state) in &readings {
        let words = state
            .filter(|state| state.answers(&intent.action))
            .and_then(|state| describe(intent, device, state, readings.len() == 1));
        alike.entry(words).or_default().push(device.name.clone());
    }
    let sentence = |(words, names): (&Option<String>, &Vec<String>)| {
        let (verb, names) = (if names.len() == 1 { "is" } else { "are" }, wording::some_of(names));
        match words {
            Some(words) => format!("{names} {verb} {words}."),
            None => format!("I have no reading from {names}."),
        }
    };
    let verdict = match (&readings[..], asked) {
        ([(_, Some(state))], Some(asked)) if state.is_known() => {
            if state.is(asked) {
                "Yes, "
            } else {
                "No, "
            }
        }
        _ => "",
    };
    let sentences: Vec<_> = alike.iter().map(sentence).collect();
    verdict.to_owned() + &sentences.join(" ")
}

pub fn describe(intent: &Intent, device: &Device, state: &State, in_full: bool) -> Option<String> {
    let unit = state
        .unit
        .as_ref()
        .map_or(String::new(), |unit| if unit == "%" { unit.clone() } else { format!(" {unit}") });
    let in_degrees =
        |degrees: f64| format!("{degrees}{}", if unit.is_empty() { " degrees" } else { &unit });
    let degrees = state.temperature.map(in_degrees);
    let senses_water =
        device.domain == "binary_sensor" && device.class.as_deref() == Some("moisture");
    let opens = ["door", "garage_door", "window", "opening"]
        .contains(&device.class.as_deref().unwrap_or_default());
    Some(match (&intent.action, &*state.value) {
        (_, "unavailable") => "unavailable".into(),
        (Action::ClimateGetTemperature, _) => {
            let set = state.setpoint.map(|setpoint| format!("set to {}", in_degrees(setpoint)));
            let now = degrees.map(|degrees| format!("at {degrees}"));
            now.into_iter().chain(set).reduce(|now, set| format!("{now}, and {set}"))?
        }
        (Action::GetWeather, sky) => {
            let sky = sky.replace("partly", "partly ").replace('-', " ");
            degrees.map_or(sky.clone(), |degrees| format!("{sky}, at {degrees}"))
        }
        (_, "on") if opens && device.domain == "binary_sensor" => "open".into(),
        (_, "off") if opens && device.domain == "binary_sensor" => "closed".into(),
        (_, "on") if senses_water => "wet".into(),
        (_, "off") if senses_water => "dry".into(),
        (_, "not_home") => "away".into(),
        (_, mode) if device.domain == "climate" && mode != "off" => {
            format!("on, set to {}", mode.replace('_', " "))
        }
        (_, value @ ("on" | "open")) if in_full && state.percent.is_some() => {
            format!("{value} at {}%", state.percent?.round())
        }
        (_, value) if value.parse::<f64>().is_ok() => format!("{value}{unit}"),
        (_, value) => value.replace('_', " "),
    })
}
