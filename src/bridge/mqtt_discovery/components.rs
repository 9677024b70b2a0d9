//! From the announced components of one piece of hardware to our devices.

use super::super::hardware::{self, Appliance};
use super::{climate, config::Config, entity::Entity};
use crate::base::json::plain;
use crate::home::{Action, Device, Discovery, Intent, LeftOut, StateCache};
use serde_json::{Map, Value};

const DRIVEN: [&str; 11] = [
    "light",
    "switch",
    "cover",
    "lock",
    "fan",
    "climate",
    "valve",
    "button",
    "siren",
    "scene",
    "humidifier",
];
const READ: [&str; 2] = ["sensor", "binary_sensor"];
/// An owner may miss these. Any other platform is a setting or an event.
const UNSUPPORTED: [&str; 4] = ["alarm_control_panel", "vacuum", "lawn_mower", "water_heater"];
/// The key that announces a function which most devices lack, and our name for that.
const FUNCTIONS: [(&str, &str); 2] =
    [("tilt_command_topic", "tilt"), ("oscillation_command_topic", "oscillating")];

pub struct Component {
    pub platform: String,
    /// The levels of its topic that tell it from others, with dots between them.
    pub object: String,
    pub config: Config,
}

impl Component {
    /// What tells its hardware from other hardware.
    pub fn hardware(&self) -> String {
        let identifiers = &self.config.get("device")["identifiers"];
        let known = [&identifiers[0], identifiers, &self.config.get("device")["name"]]
            .into_iter()
            .find(|it| it.is_string());
        known.map_or(format!("{}.{}", self.platform, self.object), plain)
    }

    /// What tells it from other hardware that is announced under the same id. Where it names no
    /// hardware, only its topic does.
    fn serial(&self) -> String {
        let (device, config) = (self.config.get("device"), &self.config);
        let topic = config.text("command_topic").or(config.text("state_topic"));
        let hardware =
            [&device["identifiers"], &device["connections"]].into_iter().find(|it| !it.is_null());
        let hardware = hardware.map(|it| plain(it.get(0).unwrap_or(it))).or(topic.map(Into::into));
        let part = config.text("unique_id").unwrap_or(&self.object);
        format!("{} {} {part}", hardware.unwrap_or_default(), self.platform)
    }

    /// The topic under which Zigbee2MQTT runs, if it has announced this.
    fn zigbee_base(&self) -> Option<String> {
        let sources = self.config.availability();
        let base = sources.iter().find_map(|it| it.text("topic")?.strip_suffix("/bridge/state"));
        base.filter(|_| self.config.get("origin")["name"] == "Zigbee2MQTT").map(Into::into)
    }

    /// None if it is only a setting, a diagnosis or an event.
    fn domain(&self, appliance: Appliance) -> Option<&str> {
        let config = &self.config;
        let is_known = [&DRIVEN[..], &READ, &UNSUPPORTED].concat().contains(&&*self.platform);
        let is_aside =
            config.text("entity_category").is_some() || config.get("enabled_by_default") == false;
        let command = config.text("command_topic").unwrap_or_default();
        match self.zigbee_base() {
            _ if !is_known || is_aside => None,
            Some(base) if command.starts_with(&format!("{base}/bridge/")) => None,
            Some(_) if self.platform == "button" => None,
            // Zigbee2MQTT announces each setting that has two values as a switch, on `set/PROPERTY`.
            Some(_) if self.platform == "switch" => {
                appliance.domain_of(command.rsplit_once("/set/").map_or("state", |it| it.1))
            }
            _ => Some(&self.platform),
        }
    }
}

/// The devices of one piece of hardware, each with its driver.
pub fn devices(components: &[&Component]) -> Vec<(Device, Option<Entity>)> {
    let about = components[0].config.get("device");
    let is_thermostat = components.iter().any(|it| it.platform == "climate");
    let appliance = if is_thermostat {
        Appliance::Other
    } else {
        Appliance::of(about["model"].as_str().unwrap_or_default())
    };
    let offered = components.iter().filter_map(|it| Some((*it, it.domain(appliance)?)));
    let mut all: Vec<_> = offered.map(|(component, domain)| device(component, domain)).collect();

    let is_opener = |entity: &Entity| entity.platform == "switch" && entity.domain == "cover";
    if all.iter().any(|it| is_opener(&it.1)) {
        let mut contact = all
            .extract_if(.., |it| it.0.is_sensor() && it.0.class.as_deref() == Some("garage_door"))
            .next();
        for (device, entity) in all.iter_mut().filter(|it| is_opener(&it.1)) {
            hardware::mark_as_opener(device);
            entity.contact = contact.take().map(|it| it.1.into());
        }
    }
    // Of a siren's two ways to be sounded, one is enough.
    if all.iter().any(|it| it.1.platform == "siren") {
        all.retain(|it| it.1.domain != "siren" || it.1.platform == "siren");
    }
    let name = about["name"].as_str().unwrap_or_default();
    hardware::name_all(name, appliance, all.iter_mut().map(|it| &mut it.0).collect());
    for (device, _) in &mut all {
        device
            .discovery
            .keys
            .extend([device.name.clone(), name.into()].into_iter().filter(|it| !it.is_empty()));
    }
    if all.is_empty() && !name.is_empty() {
        let sends_presses =
            components.iter().any(|it| ["event", "device_automation"].contains(&&*it.platform));
        let reason =
            if sends_presses { LeftOut::OnlySendsPresses } else { LeftOut::NothingToDrive };
        return vec![(super::left_out(name, reason), None)];
    }
    all.into_iter().map(|(device, entity)| (device, Some(entity))).collect()
}

fn device(component: &Component, domain: &str) -> (Device, Entity) {
    let Component { platform, object, config } = component;
    let (id, zigbee_base) = (format!("{domain}.{object}"), component.zigbee_base());
    let entity = Entity {
        id: id.clone(),
        platform: platform.clone(),
        domain: domain.into(),
        config: config.clone(),
        contact: None,
        takes_toggle: zigbee_base.is_some()
            && config.word("payload_off", "OFF") == "OFF"
            && config.word("command_topic", "").ends_with("/set"),
    };
    let sent = |action| {
        let messages = entity.messages(
            &Intent::new(action, Vec::new(), Map::new()),
            &StateCache::default(),
            &mut Map::new(),
        );
        messages.into_iter().flatten().map(|it| it.payload).collect::<String>()
    };
    let address =
        component.hardware().strip_prefix("zigbee2mqtt_0x").map(|rest| format!("0x{rest}"));
    let by_address =
        zigbee_base.iter().zip(&address).map(|(base, address)| format!("{base}/{address}"));
    let by_name = zigbee_base
        .iter()
        .filter_map(|base| Some(format!("{base}/{}", config.get("device")["name"].as_str()?)));
    let main = config.text("command_topic").into_iter();
    let discovery = Discovery {
        identity: Some(format!("announced:{platform}.{object}")),
        serials: vec![component.serial()],
        keys: Vec::from_iter(address.clone()),
        topics: by_name.chain(by_address).filter(|_| domain != "scene").collect(),
        address,
        unique_id: config.text("unique_id").map(Into::into),
        members: config.words("group").into_iter().map(Into::into).collect(),
        command_topics: indexmap::IndexSet::<_>::from_iter(
            main.chain(config.topics(true)).map(str::to_lowercase),
        )
        .into_iter()
        .collect(),
        functions: FUNCTIONS
            .iter()
            .filter(|it| config.text(it.0).is_some())
            .map(|it| it.1)
            .collect(),
        switching: format!("{}\n{}", sent(Action::TurnOn), sent(Action::TurnOff)),
        state_keys: config.topics(false).map(Into::into).collect(),
        availability_topics: config.availability().iter().map(|it| it.word("topic", "")).collect(),
        ..Discovery::default()
    };
    let class = config.text("device_class").map(str::to_owned);
    let label = match config.get("name") {
        // Zigbee2MQTT names such a control after its property.
        Value::String(name) if zigbee_base.is_some() && (domain != platform || name == "State") => {
            name.trim_start_matches(|c: char| !c.is_ascii_digit()).into()
        }
        Value::String(name) => name.clone(),
        _ if config.has("name") => String::new(),
        _ => class.clone().unwrap_or_default(),
    };
    let mut device = Device {
        id,
        name: label,
        domain: domain.into(),
        area: config.get("device")["suggested_area"].as_str().map(Into::into),
        class,
        unit: climate::is_in_fahrenheit(config).then(|| "°F".into()),
        discovery,
        ..Device::default()
    };
    match () {
        () if UNSUPPORTED.contains(&domain) => device.leave_out(LeftOut::UnsupportedKind),
        () if config.text("code_format").is_some() => device.leave_out(LeftOut::NeedsCode),
        () if config.topics(!device.is_sensor()).next().is_none() => {
            device.leave_out(LeftOut::BadAnnouncement)
        }
        () => {}
    }
    (device, entity)
}
