//! One piece of hardware may be several devices. This tells what it is, and names each of them.

use crate::home::Device;

/// The domains in the order in which they are what a piece of hardware is bought for.
const MAIN_DOMAINS: [&str; 8] =
    ["climate", "fan", "cover", "lock", "valve", "light", "siren", "switch"];
/// The same for the classes of binary sensors.
const MAIN_CLASSES: [&str; 9] = [
    "smoke",
    "gas",
    "carbon_monoxide",
    "moisture",
    "opening",
    "door",
    "motion",
    "occupancy",
    "vibration",
];
/// Words of makers' descriptions, which are in English whatever the owner's language.
const APPLIANCES: [(Appliance, &[&str]); 4] = [
    (Appliance::DoorOpener, &["door opener"]),
    (Appliance::Valve, &["valve", "irrigation", "water timer", "watering", "sprinkler"]),
    (Appliance::Siren, &["siren", "alarm"]),
    (Appliance::Sensor, &["sensor", "detector"]),
];

/// What hardware is, where its controls would pass for plain switches.
#[derive(Clone, Copy, PartialEq)]
pub enum Appliance {
    DoorOpener,
    Valve,
    Siren,
    Sensor,
    Other,
}

impl Appliance {
    pub fn of(description: &str) -> Self {
        let description = description.to_lowercase();
        let fitting =
            APPLIANCES.iter().find(|it| it.1.iter().any(|word| description.contains(word)));
        fitting.map_or(Self::Other, |it| it.0)
    }

    /// The domain of a control that goes by this name in Zigbee2MQTT, unless it is only a setting.
    pub fn domain_of(self, property: &str) -> Option<&'static str> {
        match (self, property.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_')) {
            (Self::DoorOpener, "state" | "trigger") => Some("cover"),
            (Self::Valve, "state" | "valve" | "gas_valve_state") => Some("valve"),
            (Self::Siren | Self::Sensor, "alarm" | "siren_on" | "alarm_state") => Some("siren"),
            (_, "state" | "switch") => Some("switch"),
            _ => None,
        }
    }
}

/// A door's opener may give the same pulse for both ways, so even closing it asks first.
pub fn mark_as_opener(device: &mut Device) {
    (device.class, device.confirm) = (Some("garage".into()), true);
}

pub fn spoken(name: &str) -> String {
    name.replace(['/', '_'], " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Gives each device its full name. It comes with what tells it from the others, or with none.
pub fn name_all(hardware: &str, appliance: Appliance, mut devices: Vec<&mut Device>) {
    let is_accessory = |it: &Device| {
        it.is_sensor() || it.discovery.hidden || ["switch", "siren"].contains(&&*it.domain)
    };
    let senses_first = devices.iter().all(|it| it.is_sensor() || it.discovery.hidden)
        || matches!(appliance, Appliance::Sensor | Appliance::Siren)
            && devices.iter().all(|it| is_accessory(it));
    let rank = |device: &Device| {
        let as_sensor = MAIN_CLASSES.iter().position(|it| device.class.as_deref() == Some(it));
        let as_sensor = as_sensor.filter(|_| senses_first && device.domain == "binary_sensor");
        let as_control =
            MAIN_DOMAINS.iter().position(|it| *it == device.domain).unwrap_or(MAIN_DOMAINS.len());
        let as_control = device.name.is_empty().then_some(MAIN_CLASSES.len() + as_control);
        as_sensor.or(as_control).map(|rank| (device.discovery.hidden, rank))
    };
    let main =
        (0..devices.len()).filter_map(|at| Some((rank(devices[at])?, at))).min().map(|it| it.1);
    let hardware = spoken(hardware);
    let full = |label: &str| match label.to_lowercase().starts_with(&hardware.to_lowercase()) {
        true => spoken(label),
        false => spoken(&format!("{hardware} {label}")),
    };
    for (at, device) in devices.iter_mut().enumerate() {
        let label = Some(std::mem::take(&mut device.name)).filter(|it| !it.is_empty());
        let label = label.unwrap_or(device.domain.clone());
        let gang = label.strip_prefix(['l', 'L']).filter(|it| it.parse::<u8>().is_ok());
        device.name = match gang {
            _ if Some(at) == main && !hardware.is_empty() => hardware.clone(),
            Some(number) => {
                device.aliases.extend([full(&label), full(&format!("channel {number}"))]);
                full(number)
            }
            None => full(&label),
        };
        let stands_alone = device.domain == "scene" || !device.is_sensor() && label.contains(' ');
        device.aliases.extend(Some(spoken(&label)).filter(|it| stands_alone && *it != device.name));
    }
}
