//! Kinds of device: how each is switched, and what a device is for.

use super::{Action, Device};

/// Home Assistant's domains of entities.
const DOMAINS: &str = "air_quality alarm_control_panel alert assist_satellite automation \
    binary_sensor button calendar camera climate conversation counter cover date datetime \
    device_tracker event fan group humidifier image input_boolean input_button input_datetime \
    input_number input_select input_text lawn_mower light lock media_player notify number person \
    plant remote scene schedule script select sensor siren sun switch text time timer todo update \
    vacuum valve water_heater weather zone";
/// A domain that is this many edits from a known one is taken for a slip of the finger.
pub(super) const MAX_TYPOS: usize = 2;
/// The domains whose devices may drive anything, so that only a name tells what. In any other, a
/// garage's light is just a light.
const GENERAL_DOMAINS: [&str; 6] =
    ["cover", "switch", "input_boolean", "script", "button", "input_button"];

pub fn is_known_domain(domain: &str) -> bool {
    DOMAINS.split(' ').any(|known| known == domain)
}

/// The known domain that this one looks like a misspelling of.
pub fn nearest_domain(domain: &str) -> Option<&'static str> {
    let distances = DOMAINS.split(' ').map(|known| (strsim::osa_distance(known, domain), known));
    let (distance, nearest) = distances.min()?;
    (distance <= MAX_TYPOS.min(domain.len() / 3)).then_some(nearest)
}

/// What `TurnOn` and `TurnOff` do to a device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switching {
    OnOff,
    OpenClose,
    /// To Home Assistant, a lock that is on is locked.
    LockUnlock,
    /// A scene or a script, which is started and may then do anything.
    Start,
}

impl Switching {
    pub fn of(domain: &str) -> Self {
        match domain {
            "cover" | "valve" => Self::OpenClose,
            "lock" => Self::LockUnlock,
            "scene" | "script" | "automation" | "button" | "input_button" => Self::Start,
            _ => Self::OnOff,
        }
    }

    /// The keys of a payload table for `TurnOn` and `TurnOff`.
    pub fn commands(self) -> [&'static str; 2] {
        match self {
            Self::OpenClose => ["open", "close"],
            Self::LockUnlock => ["lock", "unlock"],
            Self::OnOff | Self::Start => ["on", "off"],
        }
    }

    /// The states that `TurnOn` and `TurnOff` lead to.
    pub fn states(self) -> [&'static str; 2] {
        match self {
            Self::OpenClose => ["open", "closed"],
            Self::LockUnlock => ["locked", "unlocked"],
            Self::OnOff | Self::Start => ["on", "off"],
        }
    }

    /// The action that switches off, closes or locks.
    pub fn securing(self) -> Action {
        if self == Self::LockUnlock { Action::TurnOn } else { Action::TurnOff }
    }

    /// The key of a payload table for an action, if that switches.
    pub fn command(self, action: &Action) -> Option<&'static str> {
        let [on, off] = self.commands();
        match action {
            Action::TurnOn => Some(on),
            Action::TurnOff => Some(off),
            _ => None,
        }
    }
}

/// What a device is for, as far as that matters to safety.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// A gate, a door or a garage.
    Entrance,
    Lock,
    Alarm,
    Siren,
    /// It should run at all times, as a freezer does.
    Essential,
}

/// A language's part in telling what a device is for.
pub trait NameHints: Sync {
    /// What the words of a name suggest.
    fn purposes(&self, name: &str) -> Vec<Purpose>;
}

/// What a device's domain, class and names say that it is for.
pub(super) fn purposes(device: &Device, hints: &dyn NameHints) -> Vec<Purpose> {
    if device.is_sensor() {
        return Vec::new();
    }
    let declared = |kind: &str| match kind {
        "garage" | "garage_door" | "gate" | "door" => Some(Purpose::Entrance),
        "lock" => Some(Purpose::Lock),
        "alarm" | "alarm_control_panel" => Some(Purpose::Alarm),
        "siren" => Some(Purpose::Siren),
        _ => None,
    };
    let declared = [&device.domain].into_iter().chain(&device.class).filter_map(|it| declared(it));
    let telling_names = device.names().filter(|_| GENERAL_DOMAINS.contains(&&*device.domain));
    declared.chain(telling_names.flat_map(|name| hints.purposes(name))).collect()
}
