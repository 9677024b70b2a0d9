//! A group or a scene is no way around what holds for its members.

use super::{About, Home, Ids, devices::Device, kinds::KINDS};
use crate::intent::language::{join, words};

pub(super) fn is_guarded(device: &Device) -> bool {
    let names = [&device.name].into_iter().chain(&device.aliases).map(|name| join(&words(name)));
    let about = About { names: names.collect(), noun: "", guarded: false };
    KINDS.guards(device, |word| about.has(word))
}

impl Home {
    fn members(&self, group: usize) -> Ids {
        self.devices[group].found.members.iter().filter_map(|id| self.number(id)).collect()
    }

    /// Gives each group its members' need for confirmation, however deeply it is nested.
    pub(super) fn guard_groups(&mut self) {
        for (device, about) in self.devices.iter().zip(&mut self.about) {
            about.guarded |= device.found.hidden_members.iter().any(is_guarded);
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for group in 0..self.devices.len() {
                for member in self.members(group) {
                    let (confirm, guarded) =
                        (self.devices[member].confirm, self.about[member].guarded);
                    changed |=
                        confirm && !std::mem::replace(&mut self.devices[group].confirm, true);
                    changed |= guarded && !std::mem::replace(&mut self.about[group].guarded, true);
                }
            }
        }
    }

    /// What has to be left out so that these are: their members, and the groups that hold any.
    pub fn with_relatives(&self, ids: Ids) -> Ids {
        let mut all: Ids = ids.iter().flat_map(|id| self.members(*id)).chain(ids.clone()).collect();
        all.sort_unstable();
        let holds =
            |group: &usize| self.members(*group).iter().any(|id| all.binary_search(id).is_ok());
        let groups: Ids = (0..self.devices.len()).filter(holds).collect();
        all.extend(groups);
        all.sort_unstable();
        all
    }
}
