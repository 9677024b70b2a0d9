//! One list of devices from the discovered ones and the devices file.

use super::device::{Device, MAX_ALIASES, MAX_DEVICES, MAX_NAME_BYTES};
use super::guard::is_protected;
use super::kinds::{MAX_TYPOS, NameHints};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Merged {
    pub devices: Vec<Device>,
    /// The ids of entries that add to a device which was not discovered.
    pub unmatched: Vec<String>,
    /// The ids of entries that were meant to guard a device, and guard nothing.
    pub idle_marks: Vec<String>,
}

/// Lays the entries of the devices file over the discovered devices.
pub(super) fn merge(entries: &[Device], discovered: &[Device], hints: &dyn NameHints) -> Merged {
    let mut all: Vec<_> = discovered.iter().take(MAX_DEVICES).cloned().map(within_limits).collect();
    let by_key = index(&all, |device| device.discovery.keys.iter().chain([&device.id]).collect());
    let by_former_key = index(&all, |device| device.discovery.former_keys.iter().collect());
    let mut merged = Merged::default();
    for entry in entries {
        let key = entry.id.to_lowercase();
        let [named, renamed] =
            [&by_key, &by_former_key].map(|index| index.get(&key).map_or(&[][..], Vec::as_slice));
        let parts = if named.is_empty() { renamed } else { named };
        // A name that has passed to another device takes the entry along, but both stay guarded.
        for former in renamed.iter().filter(|at| !parts.contains(at)) {
            keep_guard(&mut all[*former], entry, hints);
        }
        // One piece of hardware may be several devices, of which one is the main one.
        let main =
            parts.iter().min_by_key(|at| (all[**at].discovery.hidden, all[**at].is_sensor()));
        parts.iter().for_each(|at| add(&mut all[*at], entry, Some(at) == main));

        if parts.is_empty() && is_mark_for_another(entry, discovered, hints) {
            merged.idle_marks.push(entry.id.clone());
        }
        if entry.is_whole() && parts.iter().all(|at| all[*at].discovery.hidden) {
            all.push(entry.clone());
        } else if parts.is_empty() {
            merged.unmatched.push(entry.id.clone());
        }
    }
    let offered = all.iter().filter(|device| !device.discovery.hidden);
    let sensors: Vec<_> = offered.flat_map(super::readings::sensors).collect();
    all.extend(sensors);
    Merged { devices: all, ..merged }
}

/// Whether an entry that fits no discovered device was meant to guard one.
fn is_mark_for_another(entry: &Device, discovered: &[Device], hints: &dyn NameHints) -> bool {
    if !entry.is_whole() {
        return is_protected(&Device { domain: "switch".into(), ..entry.clone() }, hints);
    }
    // A whole entry may be a device that only its events serve. So it must resemble one.
    let resembles = |device: &Device| {
        device.name.eq_ignore_ascii_case(&entry.name)
            || strsim::osa_distance(&device.id, &entry.id) <= MAX_TYPOS
    };
    !entry.is_wired() && is_protected(entry, hints) && discovered.iter().any(resembles)
}

/// The devices' numbers under each of their keys, in lower case.
fn index(all: &[Device], keys: fn(&Device) -> Vec<&String>) -> HashMap<String, Vec<usize>> {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for (at, device) in all.iter().enumerate() {
        for key in keys(device).iter().map(|key| key.to_lowercase()).collect::<HashSet<_>>() {
            index.entry(key).or_default().push(at);
        }
    }
    index
}

fn within_limits(mut device: Device) -> Device {
    device.aliases.truncate(MAX_ALIASES);
    let Device { name, area, floor, aliases, .. } = &mut device;
    for text in [name].into_iter().chain(area).chain(floor).chain(aliases) {
        text.truncate(text.floor_char_boundary(MAX_NAME_BYTES));
    }
    device
}

/// An entry may also guard a device by the class or the names that it gives.
fn keep_guard(device: &mut Device, entry: &Device, hints: &dyn NameHints) {
    let mut with_entry = device.clone();
    add(&mut with_entry, entry, true);
    let is_guarded_by_entry = is_protected(&with_entry, hints) && !is_protected(device, hints);
    device.confirm = with_entry.confirm || is_guarded_by_entry;
}

fn add(device: &mut Device, entry: &Device, is_main: bool) {
    let (is_wired, entry) = (entry.is_wired(), entry.clone());
    device.confirm |= entry.confirm;
    device.keep_on = entry.keep_on.or(device.keep_on);
    if entry.area.is_some() {
        (device.area, device.discovery.area_aliases) = (entry.area, Vec::new());
    }
    if entry.floor.is_some() {
        (device.floor, device.discovery.floor_aliases) = (entry.floor, Vec::new());
    }
    if !is_main {
        return;
    }
    // The old name stays an alias, since "garage" in it may be what guards the device.
    if !entry.name.is_empty() {
        device.aliases.push(std::mem::replace(&mut device.name, entry.name));
    }
    device.aliases.extend(entry.aliases);
    device.class = entry.class.or(device.class.take());
    // A plug may drive a lamp or a fan, which are on and off as it is.
    if device.domain == "switch" && ["light", "fan"].contains(&&*entry.domain) {
        device.domain = entry.domain;
    }
    if is_wired {
        (device.topic, device.topics, device.payload) = (entry.topic, entry.topics, entry.payload);
    }
    if entry.state_topic.is_some() {
        (device.state_topic, device.state_key) = (entry.state_topic, entry.state_key);
        device.readings.shift_remove("state");
    }
    device.readings.extend(entry.readings);
    device.ranges.extend(entry.ranges);
    device.unit = entry.unit.or(device.unit.take());
    device.availability_topic = entry.availability_topic.or(device.availability_topic.take());
}
