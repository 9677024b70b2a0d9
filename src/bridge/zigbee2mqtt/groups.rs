//! Zigbee groups.

use super::super::hardware::spoken;
use super::drive::Unit;
use super::lists::{Expose, Group, Hardware};
use super::parts::Part;
use crate::home::{Device, Discovery, LeftOut};
use indexmap::IndexMap;

/// Those whose members all take the same command. Thermostats, for one, differ by their maker.
const COMMANDED_AS_ONE: [&str; 4] = ["light", "switch", "cover", "lock"];

/// A group is offered if it is of one kind, or of lights and plugs. What "on" does to another mix
/// is anyone's guess.
pub fn as_one(base: &str, group: &Group, all: &IndexMap<&str, (&Hardware, Vec<Part>)>) -> Part {
    let mut members = Vec::new();
    for member in &group.members {
        let Some((hardware, parts)) = all.get(&*member.ieee_address) else { continue };
        let endpoint = member
            .endpoint
            .and_then(|number| hardware.endpoints.get(&number.to_string())?.name.clone());
        let named = parts.iter().any(|part| endpoint.is_some() && part.endpoint == endpoint);
        let is_meant =
            |part: &&Part| !part.device.is_sensor() && (!named || part.endpoint == endpoint);
        members.extend(parts.iter().filter(is_meant));
    }
    let offered: Vec<_> = members.iter().filter(|part| !part.device.discovery.hidden).collect();
    let main = offered.iter().find(|part| part.unit.domain == "light").or(offered.first());
    let domain = main.map_or("switch".into(), |part| part.unit.domain.clone());
    let suits = |part: &&&Part| {
        part.unit.domain == domain || domain == "light" && part.unit.domain == "switch"
    };

    let (id, name) = (format!("{domain}.group_{}", group.id), &group.friendly_name);
    let mut unit = Unit::new(
        id.clone(),
        base,
        name,
        &domain,
        common(offered.iter().flat_map(|it| &it.unit.features)),
    );
    if !COMMANDED_AS_ONE.contains(&&*domain) {
        unit.members = offered.iter().map(|part| part.unit.clone()).collect();
    }
    let discovery = Discovery {
        keys: vec![name.clone()],
        topics: vec![unit.topic.clone(), format!("{base}/{}", group.id)],
        members: members.iter().map(|part| part.device.id.clone()).collect(),
        state_keys: vec![unit.members.first().unwrap_or(&unit).topic.clone()],
        ..Discovery::default()
    };
    let mut device =
        Device { id, name: spoken(name), domain: domain.clone(), discovery, ..Device::default() };
    if offered.is_empty() || !offered.iter().all(suits) {
        device.leave_out(LeftOut::MixedGroup);
    }
    Part { device, unit, endpoint: None }
}

/// Each feature once, within the range that all members have.
fn common<'a>(all: impl Iterator<Item = &'a Expose>) -> Vec<Expose> {
    let mut features: Vec<Expose> = Vec::new();
    for feature in all {
        if let Some(known) = features.iter_mut().find(|known| known.name == feature.name) {
            known.value_min = known.value_min.into_iter().chain(feature.value_min).reduce(f64::max);
            known.value_max = known.value_max.into_iter().chain(feature.value_max).reduce(f64::min);
            continue;
        }
        let suffix =
            feature.endpoint.as_ref().map_or(String::new(), |endpoint| format!("_{endpoint}"));
        let property = feature.property.strip_suffix(&suffix).unwrap_or(&feature.property).into();
        features.push(Expose { property, ..feature.clone() });
    }
    features
}
