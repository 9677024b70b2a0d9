//! One list of devices from the bridges' lists, in which each device counts once.

use super::{Action, Device, LeftOut, wired};
use std::collections::{HashMap, HashSet};

fn likeness(device: &Device) -> (String, String) {
    let name = device.name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    (device.domain.clone(), name)
}

/// The numbers of the devices that have each key.
fn index<K: Eq + std::hash::Hash>(
    all: &[Device],
    key: impl Fn(&Device) -> Option<K>,
) -> HashMap<K, Vec<usize>> {
    let mut index = HashMap::<_, Vec<_>>::new();
    for (key, at) in all.iter().zip(0..).filter_map(|(device, at)| Some((key(device)?, at))) {
        index.entry(key).or_default().push(at);
    }
    index
}

/// Home Assistant usually has another bridge's devices too, and knows their rooms. Its device then
/// stands for both, and takes over what the devices file says of the other.
pub(super) fn join(home_assistant: Vec<Device>, others: Vec<Device>) -> Vec<Device> {
    let hardware = |it: &Device| Some((it.discovery.address.clone()?, it.domain.clone()));
    let by_unique_id = index(&home_assistant, |it| it.discovery.unique_id.clone());
    let (by_hardware, others_by_hardware) =
        (index(&home_assistant, hardware), index(&others, hardware));
    let by_name = index(&home_assistant, |it| Some(likeness(it)));
    let (mut all, mut replaced) = (home_assistant, HashMap::new());
    for mut device in others {
        let same_id = device.discovery.unique_id.as_ref().and_then(|id| by_unique_id.get(id));
        let is_only_one =
            |key: &(String, String)| others_by_hardware[key].len() == 1 && !device.is_sensor();
        let same_hardware =
            hardware(&device).filter(is_only_one).and_then(|key| by_hardware.get(&key));
        let may_be_same = |at: &&usize| {
            let addresses =
                all[**at].discovery.address.as_ref().zip(device.discovery.address.as_ref());
            addresses.is_none_or(|(ours, theirs)| ours == theirs)
        };
        let same_name = by_name.get(&likeness(&device)).into_iter().flatten().filter(may_be_same);
        let twins = same_id.into_iter().chain(same_hardware.filter(|it| it.len() == 1)).flatten();
        let twin = twins
            .chain(same_name)
            .copied()
            .find(|at| all[*at].discovery.hidden == device.discovery.hidden);
        let Some(twin) = twin.map(|at| &mut all[at]) else {
            all.push(device);
            continue;
        };
        // Home Assistant takes a Zigbee valve or door opener for a plain switch.
        if twin.domain == "switch"
            && device.domain != "switch"
            && device.discovery.switching.is_empty()
        {
            std::mem::swap(twin, &mut device);
            twin.aliases.extend(device.names().cloned());
            (twin.area, twin.floor) = (device.area.clone(), device.floor.clone());
        }
        twin.confirm |= device.confirm;
        let (ours, theirs) = (&mut twin.discovery, device.discovery);
        ours.keys.extend(theirs.keys.into_iter().chain([device.id.clone()]));
        ours.serials.extend(theirs.serials);
        ours.former_keys.extend(theirs.former_keys);
        ours.topics.extend(theirs.topics);
        ours.command_topics.extend(theirs.command_topics);
        ours.members.extend(theirs.members);
        replaced.insert(device.id, twin.id.clone());
    }
    for member in all.iter_mut().flat_map(|device| &mut device.discovery.members) {
        *member = replaced.get(member).unwrap_or(member).clone();
    }
    all
}

/// Keeps announced devices from standing in for those of the devices file or of Zigbee2MQTT.
pub(super) fn yield_to_known(announced: &mut [Device], entries: &[Device], zigbee: &[Device]) {
    let own = || entries.iter().filter(|entry| entry.is_whole());
    let announced_ids: HashSet<_> = announced.iter().map(|it| it.id.clone()).collect();
    // An entry with an announced device's very id, and no topic, is meant to add to it.
    let known = own().filter(|entry| entry.is_wired() || !announced_ids.contains(&entry.id));
    let known: Vec<_> = known.chain(zigbee.iter().filter(|it| !it.discovery.hidden)).collect();
    let keys: HashSet<_> = known
        .iter()
        .flat_map(|it| it.discovery.keys.iter().chain([&it.id]))
        .map(|it| it.to_lowercase())
        .collect();
    let names: HashSet<_> =
        known.iter().flat_map(|it| it.names()).map(|it| it.to_lowercase()).collect();
    let commands = |device: &Device| {
        let on = wired::switch_payload(device, &Action::TurnOn);
        let on = on.unwrap_or(device.discovery.switching.lines().next().unwrap_or_default().into());
        wired::topics(device).into_iter().take(1).map(move |topic| (topic, on.clone()))
    };
    let taken: HashSet<_> = known.iter().flat_map(|it| commands(it)).collect();
    for device in announced {
        let is_known = |key: &String| keys.contains(&key.to_lowercase());
        let has_known_name = names.contains(&device.name.to_lowercase());
        device.aliases.retain(|alias| !names.contains(&alias.to_lowercase()));
        device.discovery.keys.retain(|key| !is_known(key));
        device.discovery.former_keys.retain(|key| !is_known(key));
        let is_double = is_known(&device.id)
            || has_known_name
            || commands(device).any(|it| taken.contains(&it));
        if is_double && !device.discovery.hidden {
            device.leave_out(LeftOut::AlreadyKnown);
        }
        if is_known(&device.id) {
            device.id = format!("announced.{}", device.id);
        }
    }
}
