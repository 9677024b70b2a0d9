//! The devices file, laid over the devices that the bridges have found.

use super::devices::{Device, MAX_ALIASES, MAX_DEVICES, MAX_NAME_BYTES};
use super::groups::is_guarded;
use std::collections::{HashMap, HashSet};

/// All devices, and the ids of the written entries that add to a device which was not found.
pub fn merge(written: &[Device], found: &[Device]) -> (Vec<Device>, Vec<String>) {
    let mut all: Vec<_> = found.iter().take(MAX_DEVICES).cloned().map(within_limits).collect();
    let by_key = index(&all, |device| device.found.keys.iter().chain([&device.id]).collect());
    let by_former_key = index(&all, |device| device.found.former_keys.iter().collect());
    let mut strays = Vec::new();
    for entry in written {
        let key = entry.id.to_lowercase();
        let (named, renamed) = (by_key.get(&key), by_former_key.get(&key));
        // A name that has passed to another device takes the entry along, but both stay guarded.
        named.and(renamed).into_iter().flatten().for_each(|at| keep_guard(&mut all[*at], entry));
        match named.or(renamed) {
            Some(parts) => {
                // One piece of hardware may be several devices, of which one is the main one.
                let main = *parts
                    .iter()
                    .find(|at| !all[**at].domain.ends_with("sensor"))
                    .unwrap_or(&parts[0]);
                parts.iter().for_each(|at| add(&mut all[*at], entry, *at == main));
            }
            None if entry.is_whole() => all.push(entry.clone()),
            None => strays.push(entry.id.clone()),
        }
    }
    (all, strays)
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
fn keep_guard(device: &mut Device, entry: &Device) {
    let mut with_entry = device.clone();
    add(&mut with_entry, entry, true);
    device.confirm = with_entry.confirm || is_guarded(&with_entry) && !is_guarded(device);
}

fn add(device: &mut Device, entry: &Device, is_main: bool) {
    let entry = entry.clone();
    device.confirm |= entry.confirm;
    if entry.area.is_some() {
        (device.area, device.found.area_aliases) = (entry.area, Vec::new());
    }
    if entry.floor.is_some() {
        (device.floor, device.found.floor_aliases) = (entry.floor, Vec::new());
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
    (device.topic, device.payload, device.unit) = (entry.topic, entry.payload, entry.unit);
    (device.state_topic, device.state_key) = (entry.state_topic, entry.state_key);
}
