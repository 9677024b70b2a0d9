//! Fills in a device's topics and payloads from `presets.toml`.

use super::{Device, Switching};
use crate::base::topic::is_topic;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::sync::LazyLock;

static PRESETS: LazyLock<Value> =
    LazyLock::new(|| toml::from_str(include_str!("presets.toml")).expect("the presets are valid"));

/// A device of the devices file, with what its preset adds to its own fields.
pub(super) fn apply(mut device: Device) -> Result<Device> {
    let Some(name) = device.preset.take() else {
        ensure!(device.channel.is_none(), "{} has a channel but no preset", device.id);
        return Ok(device);
    };
    let name = name.trim().to_lowercase().replace([' ', '_'], "-");
    let topic =
        device.topic.take().with_context(|| format!("{} has a preset but no topic", device.id))?;
    let (topic, named_channel) = own_part(topic.as_str().trim_end_matches('/'));
    let is_bare_id = name.starts_with("shelly-gen1") && !topic.contains('/');
    let topic = if is_bare_id { format!("shellies/{topic}") } else { topic.into() };
    let [cmnd, stat, tele] = ["cmnd", "stat", "tele"].map(|prefix| format!("{prefix}/{topic}/"));
    let channel =
        device.channel.take().or(named_channel).unwrap_or((name == "tasmota").into()).to_string();
    let fills = [
        ("<topic>", &*topic),
        ("<cmnd>", &cmnd),
        ("<stat>", &stat),
        ("<tele>", &tele),
        ("<n>", &channel),
    ];
    let usual = wiring(&name, &device.domain, &fills)?;

    (device.topic, device.payload) = (usual.topic, device.payload.or(usual.payload));
    device.discovery.polls = usual.discovery.polls;
    device.availability_topic = device.availability_topic.or(usual.availability_topic);
    device.topics = usual.topics.into_iter().chain(device.topics).collect();
    let readings =
        usual.readings.into_iter().filter(|it| it.0 != "state" || device.state_topic.is_none());
    device.readings = readings.chain(std::mem::take(&mut device.readings)).collect();
    Ok(device)
}

/// People often copy a whole topic, such as `cmnd/lamp/POWER2` or `plus1/command/switch:0`.
/// Gives the device's own part of that, and the channel that it names.
fn own_part(topic: &str) -> (&str, Option<u8>) {
    let of_tasmota = ["cmnd/", "stat/", "tele/"].iter().find_map(|it| topic.strip_prefix(it));
    let of_shelly = ["/relay/", "/roller/", "/light/", "/command/", "/status/", "/events/"];
    let (own, rest) = match of_tasmota {
        Some(rest) => rest.rsplit_once('/').unwrap_or((rest, "")),
        None => {
            let has_channel =
                |(_, rest): &(&str, &str)| *rest == "rpc" || rest.contains(char::is_numeric);
            let parts = of_shelly.iter().filter_map(|it| topic.rsplit_once(it)).find(has_channel);
            parts
                .filter(|it| it.1.contains(['/', ':']) || it.1 == "rpc" || it.1.len() == 1)
                .unwrap_or((topic, ""))
        }
    };
    (own, rest.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok()))
}

/// The presets, each with the domains among these that it is for.
pub fn domains<'a>(among: &[&'a str]) -> Vec<(&'static str, Vec<&'a str>)> {
    let names = PRESETS.as_object().into_iter().flat_map(|all| all.keys());
    let fitting =
        |name| among.iter().copied().filter(|it| table_of(&PRESETS[name], it).is_some()).collect();
    names.map(|name| (&**name, fitting(name))).collect()
}

fn table_of<'a>(tables: &'a Value, domain: &str) -> Option<&'a Value> {
    let any = tables.get("any").filter(|_| Switching::of(domain) == Switching::OnOff);
    tables.get(domain).or(any)
}

/// A preset's table for a domain, with each placeholder filled.
pub fn wiring(preset: &str, domain: &str, fills: &[(&str, &str)]) -> Result<Device> {
    let tables = PRESETS.get(preset).with_context(|| {
        let names = PRESETS.as_object().into_iter().flat_map(|all| all.keys().map(String::as_str));
        format!("there is no preset {preset}; there are {}", Vec::from_iter(names).join(", "))
    })?;
    let table = table_of(tables, domain);
    let mut table =
        table.with_context(|| format!("the preset {preset} is not for a {domain}"))?.clone();
    table["id"] = "".into();
    let mut json = table.to_string();
    for (placeholder, text) in fills {
        let is_plain = is_topic(text) && !text.contains(['{', '<', '"', '\\']);
        ensure!(is_plain, "{text:?} is not a plain MQTT topic");
        json = json.replace(placeholder, text);
    }
    let mut table: serde_json::Map<_, _> = serde_json::from_str(&json)?;
    let polls = table.remove("polls").map(serde_json::from_value).transpose()?;
    let mut device: Device = serde_json::from_value(table.into())?;
    device.discovery.polls = polls.unwrap_or_default();
    Ok(device)
}

#[test]
fn a_whole_topic_gives_the_devices_own_part() {
    for (whole, own) in [
        ("cmnd/lamp/POWER2", ("lamp", Some(2))),
        ("tele/lamp", ("lamp", None)),
        ("shellies/a1/relay/1/command", ("shellies/a1", Some(1))),
        ("plus1/command/switch:0", ("plus1", Some(0))),
        ("home/light/hall2", ("home/light/hall2", None)),
    ] {
        assert_eq!(own_part(whole), own);
    }
}
