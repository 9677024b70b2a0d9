//! The devices that one piece of Zigbee hardware is.

use super::super::hardware::{self, Appliance};
use super::drive::Unit;
use super::lists::{Definition, Expose, Hardware, Scene};
use crate::home::{Device, Discovery, LeftOut};
use serde_json::{Value, json};

pub const DRIVEN: [&str; 6] = ["light", "switch", "cover", "lock", "climate", "fan"];
/// What a sensor exposes, and Home Assistant's class for it.
const SENSED: [(&str, &str); 14] = [
    ("contact", "opening"),
    ("occupancy", "motion"),
    ("presence", "occupancy"),
    ("water_leak", "moisture"),
    ("smoke", "smoke"),
    ("gas", "gas"),
    ("carbon_monoxide", "carbon_monoxide"),
    ("vibration", "vibration"),
    ("temperature", "temperature"),
    ("humidity", "humidity"),
    ("co2", "carbon_dioxide"),
    ("soil_moisture", "moisture"),
    ("illuminance", "illuminance"),
    ("pm25", "pm25"),
];
/// What some thermostats expose beside their `climate`, and are switched by.
const THERMOSTAT_CONTROLS: [&str; 3] = ["state", "system_mode", "mode"];
/// The values that silence a siren which has a list of them, and parts of those that sound it.
const SILENT: [&str; 4] = ["stop", "normal", "no_alarm", "off"];
const SOUNDING: [&str; 3] = ["sound", "burglar", "ring"];
/// Zigbee2MQTT too knows this fan by its model: its mode "on" is its fourth speed.
const FAN_WITH_FOUR_SPEEDS: &str = "99432";

pub struct Part {
    pub device: Device,
    pub unit: Unit,
    pub endpoint: Option<String>,
}

/// One control, before it has its names.
struct Control {
    domain: String,
    /// Tells it from the hardware's others of its domain.
    suffix: Option<String>,
    features: Vec<Expose>,
    /// What Zigbee2MQTT calls it towards Home Assistant.
    object: String,
}

pub fn of(base: &str, hardware: &Hardware) -> Vec<Part> {
    let unknown = Definition::default();
    let definition = hardware.definition.as_ref().unwrap_or(&unknown);
    let has = |kind| definition.exposes.iter().any(|expose| expose.kind == kind);
    // A radiator's valve is a thermostat.
    let appliance =
        if has("climate") { Appliance::Other } else { Appliance::of(&definition.description) };
    let mut controls = usual_controls(definition, appliance);
    let others = other_controls(definition, appliance, &controls);
    controls.extend(others);
    let is_driven = !controls.is_empty();
    let mut parts: Vec<_> = controls.into_iter().map(|it| part(base, hardware, it)).collect();
    for part in &mut parts {
        part.unit.has_fourth_speed = definition.model == FAN_WITH_FOUR_SPEEDS;
        if appliance == Appliance::DoorOpener && part.device.domain == "cover" {
            hardware::mark_as_opener(&mut part.device);
        }
    }
    for (property, class) in SENSED {
        let Some(expose) = definition.exposes.iter().find(|it| it.property == property) else {
            continue;
        };
        let domain = if expose.kind == "binary" { "binary_sensor" } else { "sensor" }.into();
        let control = Control {
            domain,
            suffix: Some(property.into()),
            features: vec![expose.clone()],
            object: property.into(),
        };
        parts.push(part(base, hardware, control));
        parts.last_mut().into_iter().for_each(|sensor| sensor.device.class = Some(class.into()));
    }
    // What piwit can't drive may still switch anything through a group or its topic.
    let may_switch = definition.exposes.iter().any(|it| it.is_settable() && it.kind == "binary");
    if !is_driven && (parts.is_empty() || may_switch) {
        let control = Control {
            domain: "switch".into(),
            suffix: None,
            features: Vec::new(),
            object: String::new(),
        };
        let mut rest = part(base, hardware, control);
        rest.device.discovery.hidden = true;
        rest.device.discovery.left_out =
            (parts.is_empty() && hardware.role != "Coordinator").then(|| reason(definition));
        parts.push(rest);
    }
    hardware::name_all(
        &hardware.friendly_name,
        appliance,
        parts.iter_mut().map(|it| &mut it.device).collect(),
    );
    if hardware.disabled {
        parts.iter_mut().for_each(|part| part.device.leave_out(LeftOut::Disabled));
    }
    parts
}

fn reason(definition: &Definition) -> LeftOut {
    match &definition.exposes {
        none if none.is_empty() => LeftOut::UnknownModel,
        all if all.iter().any(|it| it.property == "action") => LeftOut::OnlySendsPresses,
        _ => LeftOut::NothingToDrive,
    }
}

/// Those that Zigbee2MQTT has a type for.
fn usual_controls(definition: &Definition, appliance: Appliance) -> Vec<Control> {
    // A thermostat's child lock, for one, is exposed as a lock, but under another property.
    let is_driven = |expose: &&Expose| match &*expose.kind {
        "switch" | "lock" => expose.features.iter().any(|it| it.property.starts_with("state")),
        kind => DRIVEN.contains(&kind),
    };
    let beside = definition
        .exposes
        .iter()
        .filter(|it| it.is_settable() && THERMOSTAT_CONTROLS.contains(&&*it.property));
    let control = |expose: &Expose| {
        let is_valve = expose.kind == "switch" && appliance == Appliance::Valve;
        let beside = beside.clone().filter(|_| expose.kind == "climate");
        Control {
            domain: if is_valve { "valve" } else { &expose.kind }.into(),
            suffix: expose.endpoint.clone(),
            features: expose.features.iter().cloned().chain(beside.cloned()).collect(),
            object: [&expose.kind]
                .into_iter()
                .chain(&expose.endpoint)
                .cloned()
                .collect::<Vec<_>>()
                .join("_"),
        }
    };
    let mut controls: Vec<_> = definition.exposes.iter().filter(is_driven).map(control).collect();
    // A thermostat with a relay is first of all a thermostat.
    controls.sort_by_key(|control| control.domain == "switch");
    controls
}

/// Sirens, openers and valves that are exposed as bare values. Each gets a `state` made from that.
fn other_controls(
    definition: &Definition,
    appliance: Appliance,
    usual: &[Control],
) -> Vec<Control> {
    let mut controls = Vec::<Control>::new();
    let mut settable: Vec<_> =
        definition.exposes.iter().filter(|it| it.is_settable() && it.category.is_none()).collect();
    settable.sort_by_key(|expose| expose.property != "warning");
    for expose in settable {
        let domain = if expose.property == "warning" {
            Some("siren")
        } else {
            appliance.domain_of(&expose.property)
        };
        let Some((domain, [value_on, value_off])) = domain.zip(switching(expose)) else { continue };
        let number = expose.property.trim_start_matches(|c: char| !c.is_ascii_digit());
        let suffix = Some(number.to_owned()).filter(|it| !it.is_empty());
        let is_taken = |it: &Control| {
            it.domain == domain && it.suffix == suffix
                || domain != "siren" && it.domain == "climate"
        };
        if usual.iter().chain(&controls).any(is_taken) {
            continue;
        }
        let state = Expose { name: "state".into(), value_on, value_off, ..expose.clone() };
        let contact = definition.exposes.iter().filter(|it| it.property == "garage_door_contact");
        let object = if expose.property == "warning" {
            "siren".into()
        } else {
            format!("switch_{}", expose.property)
        };
        controls.push(Control {
            domain: domain.into(),
            suffix,
            features: [state].into_iter().chain(contact.cloned()).collect(),
            object,
        });
    }
    controls
}

/// The values for "on" and for "off".
fn switching(expose: &Expose) -> Option<[Value; 2]> {
    let words = expose.words();
    match &*expose.kind {
        "binary" => Some([expose.value_on.clone(), expose.value_off.clone()]),
        "composite" if expose.property == "warning" => {
            Some(["emergency", "stop"].map(|mode| json!({ "mode": mode })))
        }
        _ => {
            let on = words.iter().find(|word| SOUNDING.iter().any(|part| word.contains(part)))?;
            Some([on, words.iter().find(|word| SILENT.contains(word))?].map(|word| json!(word)))
        }
    }
}

fn part(
    base: &str,
    hardware: &Hardware,
    Control { domain, suffix, features, object }: Control,
) -> Part {
    let Hardware { ieee_address: address, friendly_name: name, .. } = hardware;
    let id = |domain: &str| {
        format!(
            "{domain}.{address}{}",
            suffix.as_ref().map_or(String::new(), |it| format!("_{it}"))
        )
    };
    let endpoint = suffix.clone().filter(|_| !domain.ends_with("sensor"));
    let of_gang =
        endpoint.iter().flat_map(|end| [format!("{address}/{end}"), format!("{name}/{end}")]);
    // Zigbee2MQTT itself calls a valve a switch.
    let as_switch = (domain == "valve").then(|| id("switch"));
    let unit = Unit::new(id(&domain), base, name, &domain, features);
    let reports = unit.features.iter().any(|it| it.kind != "composite");
    let discovery = Discovery {
        address: Some(address.clone()),
        keys: [address.clone(), name.clone()].into_iter().chain(of_gang).chain(as_switch).collect(),
        topics: vec![unit.topic.clone(), format!("{base}/{address}")],
        unique_id: Some(format!("{address}_{object}_{base}")),
        functions: Vec::from_iter(unit.settable("tilt").ok().map(|_| "tilt")),
        state_keys: Vec::from_iter(reports.then(|| unit.topic.clone())),
        availability_topics: vec![format!("{}/availability", unit.topic)],
        ..Discovery::default()
    };
    let device = Device {
        id: id(&domain),
        name: suffix.unwrap_or_default(),
        domain,
        discovery,
        ..Device::default()
    };
    Part { device, unit, endpoint }
}

/// A scene that is stored in a device or a group, whose topic is that of `owner`.
pub fn scene(owner: &Part, scene: &Scene, members: Vec<String>) -> Part {
    let recall = Expose {
        name: "state".into(),
        property: "scene_recall".into(),
        kind: "composite".into(),
        value_on: scene.id.into(),
        ..Expose::default()
    };
    // An id with ".group_" in it would pass for a group's.
    let of = owner.device.id.split_once('.').unwrap_or_default().1.replace("group_", "of_group_");
    let id = format!("scene.{of}_{}", scene.id);
    let device = Device {
        id: id.clone(),
        name: hardware::spoken(&scene.name),
        domain: "scene".into(),
        aliases: vec![hardware::spoken(&format!("{} {}", owner.device.name, scene.name))],
        discovery: Discovery {
            members,
            hidden: owner.device.discovery.left_out == Some(LeftOut::Disabled),
            ..Discovery::default()
        },
        ..Device::default()
    };
    let unit = Unit {
        id,
        domain: "scene".into(),
        features: vec![recall],
        members: Vec::new(),
        ..owner.unit.clone()
    };
    Part { device, unit, endpoint: None }
}
