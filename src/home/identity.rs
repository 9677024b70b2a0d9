//! How what is stored for later names a device, and finds it again after renames.
//!
//! An id is not enough: Home Assistant's can be changed, a Zigbee group's number is used again, and
//! an owner may give an id of the devices file to another plug.

use super::{Device, Home, wired};
use serde::{Deserialize, Serialize};

/// A device as it was last seen.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct DeviceRef {
    pub id: String,
    /// Empty if only its id was stored. It then stands for the first device that is seen with that.
    pub name: String,
    /// Where its commands go, or its members, or else its id, by which its events are told apart.
    wiring: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    serials: Vec<String>,
    /// A bridge has brought it, so it may be withdrawn and come back.
    pub is_discovered: bool,
    /// It has been missed while every bridge had listed its devices.
    pub is_lost: bool,
}

impl DeviceRef {
    pub fn of(device: &Device) -> Self {
        let (id, name, discovery) = (device.id.clone(), device.name.clone(), &device.discovery);
        Self {
            wiring: wired::address(device).unwrap_or_else(|| members_or(&discovery.members, &id)),
            serials: discovery.serials.clone(),
            is_discovered: discovery.identity.is_some() || !discovery.keys.is_empty(),
            is_lost: false,
            id,
            name,
        }
    }

    pub fn of_id(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    pub fn of_group(id: &str, name: &str, members: &[String]) -> Self {
        Self {
            name: name.into(),
            wiring: members_or(members, id),
            is_discovered: true,
            ..Self::of_id(id)
        }
    }

    /// For people.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { &self.id } else { &self.name }
    }

    /// What a report names in the place of a device that is missing.
    pub fn stand_in(&self) -> Device {
        let domain = self.id.split('.').next().unwrap_or_default().into();
        Device { id: self.id.clone(), name: self.label().into(), domain, ..Device::default() }
    }

    /// How sure it is that a device of today is this one. None if it is another.
    ///
    /// A serial number decides. Without one, any one of id, name and wiring may have changed, or
    /// all but a topic of its own, which outweighs the rest. Once it has been lost, only its wiring brings it back.
    fn likeness(&self, now: &Self, is_wired: bool) -> Option<u8> {
        const CERTAIN: u8 = u8::MAX;
        if self.name.is_empty() {
            return (self.id == now.id && !self.is_lost).then_some(CERTAIN);
        }
        if !self.serials.is_empty() && !now.serials.is_empty() {
            return self.serials.iter().any(|it| now.serials.contains(it)).then_some(CERTAIN);
        }
        let [id, name, wiring] =
            [self.id == now.id, self.name == now.name, self.wiring == now.wiring];
        let is_same = wiring && (id || name || is_wired) || id && name && !self.is_lost;
        let by_wiring = if is_wired { 3 } else { 1 };
        is_same.then_some(u8::from(id) + u8::from(name) + by_wiring * u8::from(wiring))
    }
}

fn members_or(members: &[String], id: &str) -> String {
    if members.is_empty() { id.into() } else { members.join(" ") }
}

impl Home {
    pub fn device_ref(&self, id: &str) -> DeviceRef {
        self.device(id).map_or_else(|| DeviceRef::of_id(id), DeviceRef::of)
    }

    /// The number of the device that a reference stands for, if that is beyond doubt.
    pub fn find(&self, wanted: &DeviceRef) -> Option<usize> {
        let all = self.refs.get_or_init(|| self.devices().iter().map(DeviceRef::of).collect());
        if let Some(unchanged) = self.number(&wanted.id).filter(|at| all[*at] == *wanted) {
            return Some(unchanged);
        }
        let likeness = |at: usize| Some((wanted.likeness(&all[at], self.all[at].is_wired())?, at));
        let mut alike = Vec::from_iter((0..all.len()).filter_map(likeness));
        alike.sort_unstable();
        match alike[..] {
            [.., (second, _), (best, _)] if second == best => None,
            _ => alike.pop().map(|(_, at)| at),
        }
    }

    /// Brings a reference up to date, so that it holds through one change after another. Returns
    /// whether it has changed.
    pub fn follow(&self, known: &mut DeviceRef) -> bool {
        let mut now = match self.find(known) {
            Some(at) => DeviceRef::of(&self.all[at]),
            // An id alone may have been stored for a device that is only away.
            None => DeviceRef {
                is_lost: known.is_lost || self.is_complete && !known.name.is_empty(),
                ..known.clone()
            },
        };
        // One of two bridges that have the device may be away.
        if now.serials.iter().all(|serial| known.serials.contains(serial))
            && !now.serials.is_empty()
        {
            now.serials.clone_from(&known.serials);
        }
        std::mem::replace(known, now) != *known
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::{discovered, home};
    use super::*;
    use crate::home::Discovery;

    fn plug(id: &str, name: &str, topic: &str) -> String {
        format!("{{ id = 'switch.{id}', name = '{name}', topic = '{topic}' }},")
    }

    #[test]
    fn a_device_of_the_file_is_followed_through_any_one_change_and_never_to_other_hardware() {
        let heater = DeviceRef::of(&home(&plug("a", "Heater", "a/set")).devices()[0]);
        for (devices, found) in [
            (plug("b", "Heater", "b/set") + &plug("a", "Stove", "a/set"), Some(1)),
            (plug("a", "Heater", "moved/set"), Some(0)),
            (plug("a", "Kettle", "b/set") + &plug("b", "Heater", "a/set"), Some(1)),
            (plug("a", "Heater", "b/set") + &plug("b", "Kettle", "a/set"), Some(1)),
            (plug("stove", "Stove", "a/set"), Some(0)),
            (plug("a", "Kettle", "b/set"), None),
            (plug("b", "Heater", "b/set"), None),
        ] {
            assert_eq!(home(&devices).find(&heater), found, "{devices}");
        }
    }

    #[test]
    fn a_device_that_was_removed_comes_back_only_with_its_wiring() {
        let mut heater = DeviceRef::of(&home(&plug("a", "Heater", "a/set")).devices()[0]);
        assert!(home(&plug("b", "Lamp", "b/set")).follow(&mut heater));
        assert_eq!(home(&plug("a", "Heater", "c/set")).find(&heater), None);
        assert_eq!(home(&plug("a", "Heater", "a/set")).find(&heater), Some(0));
    }

    #[test]
    fn a_serial_number_outweighs_an_id_and_a_name() {
        let found = |id: &str, serial: &str| Device {
            id: id.into(),
            name: id.into(),
            discovery: Discovery { serials: vec![serial.into()], ..Discovery::default() },
            ..Device::default()
        };
        let now = discovered(&[found("a", "2"), found("b", "1")]);
        assert_eq!(now.find(&DeviceRef::of(&found("a", "1"))), Some(1));
        assert_eq!(now.find(&DeviceRef::of(&found("a", "3"))), None);
    }
}
