//! What Zigbee2MQTT's devices have been called. An entry of the devices file that marks one by its
//! name must not lose hold of it in a rename, also if piwit restarts or was off.

use super::stored;
use crate::files;
use crate::intent::{Device, devices::MAX_DEVICES};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;
/// Of a device's former keys. The oldest go first.
const MAX_FORMER: usize = 16;

#[derive(Default, Deserialize, Serialize)]
pub struct Names {
    version: u32,
    /// By a device's id: its keys, and then its former ones, newest first.
    keys: BTreeMap<String, Vec<String>>,
    /// The ids that were last listed. Other stored ones may be in a list that has yet to come.
    #[serde(skip)]
    listed: HashSet<String>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    unread: Option<String>,
    #[serde(skip)]
    unwritten: Option<String>,
}

impl Names {
    pub fn open(state_dir: &Path, node: &str) -> Self {
        let path = state_dir.join(format!("names/{node}.json"));
        let names = stored::open(&path, VERSION, "devices' former names")
            .unwrap_or_else(|error| Self { unread: Some(format!("{error:#}")), ..Self::default() });
        Self { version: VERSION, path, ..names }
    }

    /// Gives each device its former keys, and stores the present ones.
    pub fn follow(&mut self, devices: &mut [Device]) {
        // A list that was cleared is no sign that the devices are gone.
        if devices.is_empty() {
            return;
        }
        let listed: HashSet<_> = devices.iter().map(|device| device.id.clone()).collect();
        // A group's number is used again once it is free.
        let (count, is_full) = (self.keys.len(), self.keys.len() > MAX_DEVICES);
        self.keys.retain(|id, _| listed.contains(id) || !is_full && !self.listed.contains(id));
        let mut is_unsaved = self.unwritten.is_some() || self.keys.len() < count;
        self.listed = listed;
        for Device { id, found, .. } in devices {
            let known = self.keys.entry(id.clone()).or_default();
            let former = known.iter().filter(|key| !found.keys.contains(key));
            found.former_keys = former.take(MAX_FORMER).cloned().collect();
            let all = [&found.keys[..], &found.former_keys].concat();
            is_unsaved |= *known != all;
            *known = all;
        }
        if is_unsaved {
            let json = serde_json::to_vec(self).expect("it is plain data");
            let failure = files::write(&self.path, &json).err();
            self.unwritten = failure.map(|error| format!("{error:#}"));
        }
    }

    pub fn problem(&self) -> Option<&String> {
        self.unwritten.as_ref().or(self.unread.as_ref())
    }
}
