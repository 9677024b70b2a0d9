//! Tasmota's own discovery. Its devices get the topics of the preset `tasmota`.

use super::super::hardware::spoken;
use crate::base::template::Payload;
use crate::base::topic::Topic;
use crate::home::{Device, Discovery, Reading, Several, presets};
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

pub const PREFIX: &str = "tasmota/discovery/";
/// The kinds of relay.
const SWITCH: u8 = 1;
const LIGHT: u8 = 2;
const SHUTTER: u8 = 3;
/// Tasmota has no more of either.
const MAX_OUTPUTS: usize = 32;
/// The options by which a relay is a light, and each channel of a light is one by itself.
const RELAYS_ARE_LIGHTS: &str = "30";
const CHANNELS_ARE_APART: &str = "68";
/// What each type of light can do, by the number of its channels.
const LIGHT_FUNCTIONS: [&[&str]; 6] = [
    &[],
    &["brightness"],
    &["brightness", "temperature"],
    &["brightness", "color"],
    &["brightness", "color"],
    &["brightness", "color", "temperature"],
];
/// What a sensor reports, with its class and unit.
const SENSED: [(&str, &str, &str); 6] = [
    ("Temperature", "temperature", "°C"),
    ("Humidity", "humidity", "%"),
    ("Power", "power", "W"),
    ("Illuminance", "illuminance", "lx"),
    ("Pressure", "pressure", "hPa"),
    ("CarbonDioxide", "carbon_dioxide", "ppm"),
];

#[derive(Deserialize)]
struct Announcement {
    #[serde(rename = "dn")]
    name: String,
    #[serde(rename = "fn", default)]
    names: Vec<Option<String>>,
    #[serde(rename = "hn", default)]
    host: String,
    #[serde(rename = "t")]
    topic: String,
    #[serde(rename = "ft")]
    full_topic: String,
    #[serde(rename = "tp")]
    prefixes: [String; 3],
    #[serde(rename = "rl", default)]
    relays: Vec<u8>,
    #[serde(rename = "lt_st", default)]
    light_type: usize,
    #[serde(rename = "if", default)]
    is_fan: u8,
    #[serde(rename = "so", default)]
    options: Value,
    /// An odd one is a shutter whose positions run the other way.
    #[serde(rename = "sho", default)]
    shutter_options: Vec<u8>,
}

/// `sensors` is the device's second announcement, which has a sample of its readings.
pub fn devices(mac: &str, config: &Value, sensors: &Value) -> Result<Vec<Device>> {
    let it = Announcement::deserialize(config)?;
    let id = mac.get(mac.len().saturating_sub(6)..).context("it has no address")?;
    let topic = it
        .full_topic
        .replace("%topic%", &it.topic)
        .replace("%hostname%", &it.host)
        .replace("%id%", id);
    let [cmnd, stat, tele] = it
        .prefixes
        .each_ref()
        .map(|prefix| format!("{}/", topic.replace("%prefix%", prefix).trim_end_matches('/')));
    let wired = |table: &str, number: usize| {
        presets::wiring(
            "tasmota",
            table,
            &[
                ("<cmnd>", &cmnd),
                ("<stat>", &stat),
                ("<tele>", &tele),
                ("<n>", &number.to_string()),
            ],
        )
    };
    let named = |device: Device, domain: &str, part: &str, name: String| {
        let command_topics = device
            .topic
            .iter()
            .chain(device.topics.values())
            .map(|it| it.as_str().to_lowercase())
            .collect();
        let id = format!("{domain}.tasmota.{}.{part}", mac.to_lowercase());
        let keys = vec![it.topic.clone(), name.clone()];
        let discovery = Discovery {
            identity: Some(id.clone()),
            serials: vec![id.clone()],
            keys,
            command_topics,
            switching: "ON\nOFF".into(),
            ..device.discovery.clone()
        };
        Device { id, name: spoken(&name), domain: domain.into(), discovery, ..device }
    };

    let mut all = Vec::new();
    let (mut shutters, relays) = (0, &it.relays[..it.relays.len().min(MAX_OUTPUTS)]);
    let count = |kind: u8| relays.iter().filter(|it| **it == kind).count();
    for (at, kind) in relays.iter().enumerate() {
        let own = it.names.get(at).cloned().flatten().filter(|name| !name.starts_with("Tasmota"));
        let name = own.unwrap_or(if at == 0 {
            it.name.clone()
        } else {
            format!("{} {}", it.name, at + 1)
        });
        let number = (at + 1).to_string();
        match *kind {
            SWITCH | LIGHT if it.is_fan == 1 && at == 0 => {
                all.push(named(wired("any", 1)?, "light", &number, format!("{name} light")))
            }
            SWITCH if it.options[RELAYS_ARE_LIGHTS] != 1 => {
                all.push(named(wired("any", at + 1)?, "switch", &number, name))
            }
            SWITCH | LIGHT => {
                let is_whole =
                    *kind == LIGHT && count(LIGHT) == 1 && it.options[CHANNELS_ARE_APART] != 1;
                let functions = LIGHT_FUNCTIONS
                    .get(it.light_type)
                    .filter(|_| is_whole)
                    .unwrap_or(&LIGHT_FUNCTIONS[0]);
                all.push(named(only(wired("light", at + 1)?, functions), "light", &number, name));
            }
            // A shutter takes two relays in a row.
            SHUTTER if relays[..at].iter().filter(|it| **it == SHUTTER).count() % 2 == 0 => {
                shutters += 1;
                let mut shutter = wired("cover", shutters)?;
                if it.shutter_options.get(shutters - 1).is_some_and(|options| options % 2 == 1) {
                    shutter.ranges.insert("position".into(), [100.0, 0.0]);
                }
                all.push(named(shutter, "cover", &number, name));
            }
            _ => {}
        }
    }
    if it.is_fan == 1 {
        all.push(named(wired("ifan", 1)?, "fan", "fan", it.name.clone()));
    }
    for (chip, sample) in sensors["sn"].as_object().into_iter().flatten().take(MAX_OUTPUTS) {
        for (key, class, unit) in SENSED.into_iter().filter(|it| sample[it.0].is_number()) {
            let unit = if class == "temperature" && sensors["sn"]["TempUnit"] == "F" {
                "°F"
            } else {
                unit
            };
            let (topic, path) = (
                Several(vec![
                    Topic::try_from(format!("{tele}SENSOR"))?,
                    Topic::try_from(format!("{stat}STATUS10"))?,
                ]),
                Several(vec![format!("{chip}.{key}"), format!("StatusSNS.{chip}.{key}")]),
            );
            let sensor = Device {
                class: Some(class.into()),
                unit: Some(unit.into()),
                readings: [("state".into(), Reading { topic, key: path, unit: None, class: None })]
                    .into(),
                availability_topic: Some(format!("{tele}LWT").try_into()?),
                discovery: Discovery {
                    polls: [(format!("{cmnd}STATUS"), "10".into())].into(),
                    ..Discovery::default()
                },
                ..Device::default()
            };
            let is_second = all.iter().any(|other: &Device| other.class == sensor.class);
            let name = format!("{} {} {class}", it.name, if is_second { chip } else { "" });
            all.push(named(sensor, "sensor", &format!("{chip}.{class}").to_lowercase(), name));
        }
    }
    Ok(all)
}

/// A light without the functions of the preset that it lacks.
fn only(mut light: Device, functions: &[&str]) -> Device {
    let has = |key: &String| functions.contains(&&**key) || !LIGHT_FUNCTIONS[5].contains(&&**key);
    light.topics.retain(|key, _| has(key));
    if let Some(Payload::ByAction(all)) = &mut light.payload {
        all.retain(|key, _| has(key));
    }
    light
}
