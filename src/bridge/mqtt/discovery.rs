//! piwit as a device in Home Assistant, with sensors that read the health topic.

use super::topics::Topics;
use crate::config::Config;
use serde_json::{Map, Value, json};

/// Where Home Assistant says that it has started.
pub fn birth_topic(config: &Config) -> Option<String> {
    let settings = &config.home_assistant;
    settings.discovery.then(|| format!("{}/status", settings.discovery_prefix.0))
}

/// The topic and the description. `health` shows which sensors this board has.
pub fn device(config: &Config, topics: &Topics, health: &Value) -> Option<(String, Value)> {
    let settings = Some(&config.home_assistant).filter(|settings| settings.discovery)?;
    let safe = |c: char| {
        if c.is_ascii_alphanumeric() || c == '-' {
            c.to_string()
        } else {
            format!("_{:x}", c as u32)
        }
    };
    let [prefix, node] = [&config.mqtt.prefix.0, &config.node.0]
        .map(|text| text.chars().map(safe).collect::<String>());
    let (id, version) = (format!("{prefix}_{node}"), env!("CARGO_PKG_VERSION"));

    let measure = |class: &str, unit: &str| json!({ "device_class": class, "unit_of_measurement": unit, "state_class": "measurement" });
    let (count, total) =
        (json!({ "state_class": "measurement" }), json!({ "state_class": "total_increasing" }));
    let alarm = json!({ "p": "binary_sensor", "device_class": "problem" });
    let on_if = |key: &str| format!("'ON' if value_json.{key} else 'OFF'");
    let latency = |operation: &str| format!("value_json.latency_ms.{operation}.p50");
    let mut sensors = vec![
        ("Answered", "value_json.counts.ok".into(), total.clone()),
        ("Not understood", "value_json.counts.unknown".into(), total.clone()),
        ("Errors", "value_json.counts.error".into(), total),
        ("Say latency", latency("say"), measure("duration", "ms")),
        ("Question latency", latency("ask"), measure("duration", "ms")),
        ("Queue", "value_json.queue.depth".into(), count.clone()),
        ("Documents", "(value_json.documents or {}).get('files', 0)".into(), count.clone()),
        ("Devices", "(value_json.commands or {}).get('devices', 0)".into(), count),
        ("Memory", "value_json.memory.rss_mb".into(), measure("data_size", "MiB")),
        ("Problem", on_if("problems"), alarm.clone()),
    ];
    let board = [
        (
            "temperature_c",
            ("Temperature", "value_json.temperature_c".into(), measure("temperature", "°C")),
        ),
        ("throttled", ("Throttled", on_if("throttled"), alarm.clone())),
        ("under_voltage", ("Under-voltage", on_if("under_voltage"), alarm)),
    ];
    sensors.extend(
        board.into_iter().filter(|(key, _)| health.get(key).is_some()).map(|(_, sensor)| sensor),
    );

    let component = |(name, value, mut sensor): (&str, String, Value)| {
        let key = name.to_lowercase().replace([' ', '-'], "_");
        sensor["p"] = sensor.get("p").cloned().unwrap_or("sensor".into());
        (sensor["name"], sensor["entity_category"]) = (name.into(), "diagnostic".into());
        sensor["unique_id"] = format!("{id}_{key}").into();
        sensor["value_template"] = format!("{{{{ {value} }}}}").into();
        (key, sensor)
    };
    let name =
        if config.node.0 == "piwit" { "piwit".into() } else { format!("piwit {}", config.node.0) };
    let device = json!({
        "dev": { "ids": [id], "name": name, "mf": "piwit", "mdl": config.model, "sw": version },
        "o": { "name": "piwit", "sw": version },
        "state_topic": topics.health(),
        "availability_topic": topics.status(),
        "availability_template": "{{ 'online' if value == 'online' else 'offline' }}",
        "cmps": sensors.into_iter().map(component).collect::<Map<_, _>>(),
    });
    Some((format!("{}/device/{id}/config", settings.discovery_prefix.0), device))
}
