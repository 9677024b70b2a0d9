//! Zigbee2MQTT's lists of devices and groups, as our devices.

use super::drive::{SETTABLE, Unit};
use crate::base::topic::is_topic;
use crate::home::{Device, Discovered, Discovery, Driver};

use serde::Deserialize;
use serde_json::Value;
use std::{collections::HashMap, sync::Arc};

const DRIVEN: [&str; 6] = ["light", "switch", "cover", "lock", "climate", "fan"];
/// What a siren is sounded by.
const SIREN_PROPERTIES: [&str; 2] = ["warning", "alarm"];
/// What a sensor exposes, and Home Assistant's class for it.
const SENSED: [(&str, &str); 11] = [
    ("contact", "opening"),
    ("occupancy", "motion"),
    ("presence", "occupancy"),
    ("water_leak", "moisture"),
    ("smoke", "smoke"),
    ("gas", "gas"),
    ("carbon_monoxide", "carbon_monoxide"),
    ("temperature", "temperature"),
    ("humidity", "humidity"),
    ("co2", "carbon_dioxide"),
    ("soil_moisture", "moisture"),
];

#[derive(Deserialize)]
pub struct Hardware {
    ieee_address: String,
    friendly_name: String,
    #[serde(default)]
    disabled: bool,
    definition: Option<Definition>,
    #[serde(default)]
    endpoints: HashMap<String, Endpoint>,
}

#[derive(Deserialize)]
struct Definition {
    exposes: Vec<Expose>,
}

#[derive(Deserialize)]
struct Endpoint {
    name: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Expose {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    pub property: String,
    pub endpoint: Option<String>,
    pub access: u8,
    pub value_on: Value,
    pub value_off: Value,
    pub value_toggle: Value,
    pub value_min: Option<f64>,
    pub value_max: Option<f64>,
    pub value_step: Option<f64>,
    pub values: Vec<Value>,
    pub unit: Option<String>,
    pub features: Vec<Expose>,
}

#[derive(Deserialize)]
pub struct Group {
    id: u32,
    friendly_name: String,
    members: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    ieee_address: String,
    endpoint: Option<u32>,
}

struct Part<'a> {
    device: Device,
    unit: Unit,
    endpoint: Option<&'a str>,
}

/// What piwit can't drive is listed as hidden, since a group or a topic may still switch it.
pub fn discovered(base: &str, all: &[Hardware], groups: &[Group]) -> Vec<Discovered> {
    let parts: indexmap::IndexMap<_, _> = all
        .iter()
        .map(|hardware| (&*hardware.ieee_address, (hardware, parts(base, hardware))))
        .collect();
    // Until the hardware is listed, it is not known what a group holds.
    let groups = if all.is_empty() { &[] } else { groups };
    let groups: Vec<_> = groups.iter().map(|group| as_one(base, group, &parts)).collect();
    let discover = |Part { mut device, unit, .. }| {
        device.discovery.hidden |= !is_topic(&format!("{}/set", unit.topic));
        device.discovery.identity = Some(device.id.clone());
        let driver = (!device.discovery.hidden).then(|| Arc::new(unit) as Arc<dyn Driver>);
        Discovered { device, driver }
    };
    parts.into_values().flat_map(|(_, parts)| parts).chain(groups).map(discover).collect()
}

fn spoken(name: &str) -> String {
    name.replace(['/', '_'], " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What a piece of hardware drives or, if nothing, what it senses.
fn parts<'a>(base: &str, hardware: &'a Hardware) -> Vec<Part<'a>> {
    let exposes = hardware.definition.iter().flat_map(|definition| &definition.exposes);
    // A thermostat's child lock, for one, is exposed as a lock, but under another property.
    let is_driven = |expose: &&Expose| match &*expose.kind {
        "switch" | "lock" => {
            expose.features.iter().any(|feature| feature.property.starts_with("state"))
        }
        kind => DRIVEN.contains(&kind),
    };
    let mut driven: Vec<_> = exposes.clone().filter(is_driven).collect();
    // A thermostat with a relay is first of all a thermostat.
    driven.sort_by_key(|expose| expose.kind == "switch");
    let Hardware { ieee_address: address, friendly_name: name, .. } = hardware;
    let part = |domain: &str, suffix: Option<&str>, features: Vec<Expose>, endpoint| Part {
        device: Device {
            id: format!(
                "{domain}.{address}{}",
                suffix.map_or(String::new(), |suffix| format!("_{suffix}"))
            ),
            name: spoken(&format!("{name} {}", suffix.unwrap_or_default())),
            domain: domain.into(),
            discovery: Discovery {
                address: Some(address.clone()),
                keys: vec![address.clone(), name.clone()],
                topics: vec![format!("{base}/{name}"), format!("{base}/{address}")],
                hidden: hardware.disabled,
                ..Discovery::default()
            },
            ..Device::default()
        },
        unit: Unit {
            base: base.into(),
            topic: format!("{base}/{name}"),
            domain: domain.into(),
            features,
        },
        endpoint,
    };
    if !driven.is_empty() {
        let drive = |expose: &&'a Expose| {
            let endpoint = expose.endpoint.as_deref();
            let mut part = part(&expose.kind, endpoint, expose.features.clone(), endpoint);
            part.device.discovery.keys.extend(
                endpoint
                    .into_iter()
                    .flat_map(|end| [format!("{address}/{end}"), format!("{name}/{end}")]),
            );
            part
        };
        return driven.iter().map(drive).collect();
    }
    let sense = |(what, class): &(&str, &str)| {
        let expose = exposes.clone().find(|expose| expose.property == *what)?;
        let domain = if expose.kind == "binary" { "binary_sensor" } else { "sensor" };
        let mut part = part(domain, Some(what), vec![expose.clone()], None);
        part.device.class = Some((*class).into());
        Some(part)
    };
    let mut sensors: Vec<_> = SENSED.iter().filter_map(sense).collect();
    if let Some(main) = sensors.first_mut().filter(|main| main.device.domain == "binary_sensor") {
        main.device.name = spoken(name);
    }
    // Hardware that Zigbee2MQTT doesn't know, or that piwit can't drive, may switch anything.
    let mut settable = exposes.clone().filter(|it| it.access & SETTABLE != 0);
    let is_siren = settable.clone().any(|it| SIREN_PROPERTIES.contains(&&*it.property));
    if sensors.is_empty() || is_siren || settable.any(|it| it.kind == "binary") {
        let mut unknown = part(if is_siren { "siren" } else { "switch" }, None, Vec::new(), None);
        unknown.device.discovery.hidden = true;
        sensors.push(unknown);
    }
    sensors
}

/// A group is offered if it is of one kind, or of lights and plugs. What "on" does to another mix
/// is anyone's guess.
fn as_one<'a>(
    base: &str,
    group: &Group,
    all: &indexmap::IndexMap<&str, (&Hardware, Vec<Part>)>,
) -> Part<'a> {
    let mut members = Vec::new();
    for member in &group.members {
        let Some((hardware, parts)) = all.get(&*member.ieee_address) else { continue };
        let endpoint = member
            .endpoint
            .and_then(|number| hardware.endpoints.get(&number.to_string())?.name.as_deref());
        let named = parts.iter().any(|part| endpoint.is_some() && part.endpoint == endpoint);
        let is_meant =
            |part: &&Part| !part.device.is_sensor() && (!named || part.endpoint == endpoint);
        members.extend(parts.iter().filter(is_meant));
    }
    let offered: Vec<_> = members.iter().filter(|part| !part.device.discovery.hidden).collect();
    let main = offered.iter().find(|part| part.unit.domain == "light").or(offered.first());
    let domain = &main.map_or("switch".into(), |part| part.unit.domain.clone());
    let suits = |part: &&&Part| {
        part.unit.domain == *domain || domain == "light" && part.unit.domain == "switch"
    };
    let hidden = offered.is_empty() || !offered.iter().all(suits);
    let mut features: Vec<Expose> = Vec::new();
    for feature in offered.iter().flat_map(|part| &part.unit.features) {
        match features.iter_mut().find(|known| known.name == feature.name) {
            Some(known) => {
                known.value_min =
                    known.value_min.into_iter().chain(feature.value_min).reduce(f64::max);
                known.value_max =
                    known.value_max.into_iter().chain(feature.value_max).reduce(f64::min);
            }
            None => {
                let suffix = feature
                    .endpoint
                    .as_ref()
                    .map_or(String::new(), |endpoint| format!("_{endpoint}"));
                let property =
                    feature.property.strip_suffix(&suffix).unwrap_or(&feature.property).into();
                features.push(Expose { property, ..feature.clone() });
            }
        }
    }
    let (name, members) =
        (&group.friendly_name, members.iter().map(|part| part.device.id.clone()).collect());
    let device = Device {
        id: format!("{domain}.group_{}", group.id),
        name: spoken(name),
        domain: domain.clone(),
        discovery: Discovery {
            keys: vec![name.clone()],
            topics: vec![format!("{base}/{name}"), format!("{base}/{}", group.id)],
            members,
            hidden,
            ..Discovery::default()
        },
        ..Device::default()
    };
    let unit = Unit {
        base: base.into(),
        topic: format!("{base}/{name}"),
        domain: domain.clone(),
        features,
    };
    Part { device, unit, endpoint: None }
}
