//! What discovered devices have been called. An entry of the devices file that marks one by its
//! name must not lose hold of it in a rename, also if piwit was off or is restored from a backup.

use super::{Device, Home, MAX_DEVICES, NameHints, kinds};
use crate::base::{stores::Store, versioned::Versioned};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};

/// How many former keys of one device are kept. The oldest go first.
const MAX_FORMER: usize = 16;
/// Beyond this many records, those of devices that are not listed are dropped.
const MAX_RECORDS: usize = 3 * MAX_DEVICES;

#[derive(Default, Deserialize, Serialize)]
pub struct Names {
    /// By a device's identity: its keys, and then its former ones, newest first. The first key of
    /// a Zigbee device is its address.
    keys: BTreeMap<String, Vec<String>>,
    /// By each topic on which an announced device has been guarded: what that device was.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    guarded: BTreeMap<String, String>,
    /// The identities whose first key is this one.
    #[serde(skip)]
    by_key: HashMap<String, Vec<String>>,
    #[serde(skip)]
    pub is_unsaved: bool,
}

impl Versioned for Names {
    const STORE: Store = Store::Names;
}

impl Names {
    /// Records the present keys of a bridge's devices. `before` is its last list.
    pub(super) fn follow(&mut self, before: &[Device], listed: &[Device]) {
        // A list that was cleared is no sign that the devices are gone.
        if listed.is_empty() {
            return;
        }
        let present: HashSet<_> =
            listed.iter().filter_map(|it| it.discovery.identity.as_ref()).collect();
        let count = self.keys.len();
        // A Zigbee group's number is used again once it is free. Anything else that comes back is
        // the same, and so is a group whose members have made it one of another kind.
        let identities = before.iter().filter_map(|device| device.discovery.identity.as_ref());
        for identity in identities.filter(|identity| !present.contains(identity)) {
            let Some(number) = group_number(identity) else { continue };
            let heir = present.iter().find(|other| group_number(other) == Some(number));
            if let Some((keys, heir)) = self.keys.remove(identity).zip(heir) {
                self.keys.insert((*heir).clone(), keys);
                self.is_unsaved = true;
            }
        }
        if self.keys.len() > MAX_RECORDS {
            self.keys.retain(|identity, _| present.contains(identity));
        }
        self.is_unsaved |= self.keys.len() < count;
        for discovery in listed.iter().map(|device| &device.discovery) {
            let Some(identity) = &discovery.identity else { continue };
            let known = self.keys.remove(identity).unwrap_or_default();
            let all = joined(&discovery.keys, &known);
            self.is_unsaved |= all != known;
            self.keys.insert(identity.clone(), all);
        }
        self.index();
    }

    /// Adds another box's records to ours.
    pub fn absorb(&mut self, other: Self) {
        for (topic, nature) in other.guarded {
            self.is_unsaved |= !self.guarded.contains_key(&topic);
            self.guarded.entry(topic).or_insert(nature);
        }
        for (identity, theirs) in other.keys {
            let ours = self.keys.entry(identity).or_default();
            let all = joined(&ours[..ours.len().min(MAX_FORMER)], &theirs);
            self.is_unsaved |= all != *ours;
            *ours = all;
        }
        self.index();
    }

    /// Marks each announced device that has a guarded one's topic and is something else, unless the
    /// owner has said what it is. So no announcement lifts a guard.
    pub(super) fn hold_guards(
        &self,
        announced: &mut [Device],
        entries: &[Device],
        hints: &dyn NameHints,
    ) {
        let classed: HashSet<_> =
            entries.iter().filter(|it| it.class.is_some()).map(|it| &it.id).collect();
        for device in announced.iter_mut().filter(|it| !classed.contains(&it.id)) {
            let now = nature(device, hints);
            let was_another =
                |topic: &String| self.guarded.get(topic).is_some_and(|then| *then != now);
            device.confirm |= device.discovery.command_topics.iter().any(was_another);
            device.discovery.switching = now;
        }
    }

    /// Records the topics of the announced devices that are guarded, after `hold_guards`.
    pub(super) fn note_guards(&mut self, home: &Home) {
        for (at, device) in home.devices().iter().enumerate() {
            let (nature, is_guarded) = (&device.discovery.switching, home.is_protected(at));
            for topic in device.discovery.command_topics.iter().filter(|_| !nature.is_empty()) {
                match self.guarded.get(topic) {
                    None if is_guarded && self.guarded.len() < MAX_RECORDS => {
                        drop(self.guarded.insert(topic.clone(), nature.clone()))
                    }
                    // The device is the same, so it is the owner who has taken a mark away.
                    Some(then) if then == nature && !is_guarded => drop(self.guarded.remove(topic)),
                    _ => continue,
                }
                self.is_unsaved = true;
            }
        }
    }

    fn index(&mut self) {
        self.by_key.clear();
        for (identity, keys) in &self.keys {
            for key in keys {
                self.by_key.entry(key.clone()).or_default().push(identity.clone());
            }
        }
    }

    /// A device with the keys that it had before. The names that its hardware has had count too,
    /// since the bridge may now offer that hardware as another kind of device, or not at all.
    pub(super) fn with_former_keys(&self, device: &Device) -> Device {
        let mut device = device.clone();
        let discovery = &mut device.discovery;
        let own = discovery.identity.iter().filter_map(|identity| self.keys.get(identity));
        let same_hardware = discovery.address.iter().filter_map(|it| self.by_key.get(it));
        // A key that goes on from another, as `relay/left` does, is that of one gang alone.
        let of_hardware = same_hardware.flatten().flat_map(|identity| {
            let keys = &self.keys[identity];
            keys.iter().filter(|key| {
                !key.rsplit_once('/').is_some_and(|(whole, _)| keys.iter().any(|it| it == whole))
            })
        });
        let former = own.flatten().chain(of_hardware).filter(|key| !discovery.keys.contains(key));
        discovery.former_keys = former.cloned().collect();
        device
    }
}

/// All that decides how an announced device is guarded.
fn nature(device: &Device, hints: &dyn NameHints) -> String {
    format!("{}\n{} {:?}", device.discovery.switching, device.id, kinds::purposes(device, hints))
}

fn group_number(identity: &str) -> Option<&str> {
    identity.split_once(".group_").map(|(_, number)| number)
}

/// The present keys, and then the newest of the others.
fn joined(present: &[String], known: &[String]) -> Vec<String> {
    let former = known.iter().filter(|key| !present.contains(key)).take(MAX_FORMER);
    present.iter().chain(former).cloned().collect()
}
