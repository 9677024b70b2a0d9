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
    let topic = topic.as_str().trim_end_matches('/');
    let is_bare_id = name.starts_with("shelly-gen1") && !topic.contains('/');
    let topic = if is_bare_id { format!("shellies/{topic}") } else { topic.into() };
    let [cmnd, stat, tele] = ["cmnd", "stat", "tele"].map(|prefix| format!("{prefix}/{topic}/"));
    let channel = device.channel.take().unwrap_or((name == "tasmota").into()).to_string();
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

/// A preset's table for a domain, with each placeholder filled.
pub fn wiring(preset: &str, domain: &str, fills: &[(&str, &str)]) -> Result<Device> {
    let tables = PRESETS.get(preset).with_context(|| {
        let names = PRESETS.as_object().into_iter().flat_map(|all| all.keys().map(String::as_str));
        format!("there is no preset {preset}; there are {}", Vec::from_iter(names).join(", "))
    })?;
    let any = tables.get("any").filter(|_| Switching::of(domain) == Switching::OnOff);
    let table = tables.get(domain).or(any);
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
