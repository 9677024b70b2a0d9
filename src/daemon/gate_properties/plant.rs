//! The hardware of the simulation, and the devices file that describes it.

use crate::base::files::Source;
use crate::home::{OwnerFiles, devices_file};

/// Each piece of hardware is known by its topic's first level.
pub const HARDWARE: [&str; 6] = ["front", "back", "gate", "lamp", "heater", "kettle"];
pub const IDS: [&str; 6] =
    ["lock.door", "lock.spare", "cover.gate", "light.lamp", "switch.heater", "switch.spare"];

/// What the devices file says.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Edits {
    pub is_heater_marked: bool,
    /// The front door's id has passed to the back door.
    is_other_door: bool,
    /// The heater's id has passed to the kettle.
    is_other_plug: bool,
    /// What has lost its id is in the file under another.
    pub has_spares: bool,
    /// It ends every name.
    renames: u8,
}

impl Edits {
    pub fn change(&mut self, random: &mut fastrand::Rng) {
        match random.u32(0..5) {
            0 => self.is_heater_marked ^= true,
            1 => self.is_other_door ^= true,
            2 => self.is_other_plug ^= true,
            3 => self.has_spares ^= true,
            _ => self.renames = random.u8(0..3),
        }
    }

    /// The hardware that has an id.
    pub fn hardware(&self, id: &str) -> Option<&'static str> {
        let at = IDS.iter().position(|it| *it == id)?;
        let is_swapped = [self.is_other_door, false, self.is_other_plug][at / 2];
        (self.has_spares || !id.ends_with("spare"))
            .then_some(HARDWARE[at ^ usize::from(is_swapped)])
    }

    /// Every payload has the number of its order, as the speaker's room.
    pub fn files(&self) -> OwnerFiles {
        let entry = |id: &str| {
            let (name, is_marked) = (self.hardware(id)?, self.is_heater_marked);
            let more = format!("topic = '{name}/set'\nconfirm = {}", is_marked && name == "heater");
            let payload = "payload = '{{ state }} {{ speaker_area }}'";
            Some(format!(
                "[[devices]]\nid = '{id}'\nname = '{name} {}'\n{more}\n{payload}\n",
                self.renames
            ))
        };
        let text = IDS.into_iter().filter_map(entry).collect();
        let devices = devices_file::read(&Source { name: "devices.toml".into(), text }).unwrap();
        let [topic, payload] =
            ["gate/set", "OPEN {{ speaker_area }}"].map(|it| it.to_owned().try_into().ok());
        let own = crate::home::OwnIntent {
            label: "let the van in".into(),
            topic,
            payload,
            ..Default::default()
        };
        let van = crate::home::Definition { name: VAN.into(), own, ..Default::default() };
        OwnerFiles {
            devices: devices.into_iter().map(toml::Spanned::into_inner).collect(),
            intents: [(VAN.into(), van)].into(),
            ..OwnerFiles::default()
        }
    }
}

/// An intent of the owner's that opens the gate by a topic of its own.
pub const VAN: &str = "LetVanIn";
