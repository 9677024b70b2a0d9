//! Entries of Zigbee2MQTT's lists, in the form that its documentation gives.

use serde_json::{Value, json};

pub fn binary(name: &str, property: &str, on: Value, off: Value, access: u8) -> Value {
    json!({"type": "binary", "name": name, "property": property, "access": access, "value_on": on, "value_off": off})
}

pub fn numeric(name: &str, least: f64, most: f64) -> Value {
    json!({"type": "numeric", "name": name, "property": name, "access": 7, "value_min": least, "value_max": most})
}

pub fn hardware(number: usize, name: &str, exposes: Value) -> Value {
    let quality = json!({"type": "numeric", "name": "linkquality", "property": "linkquality", "access": 1, "category": "diagnostic", "description": "x".repeat(2000)});
    let exposes = [exposes.as_array().unwrap().clone(), vec![quality]].concat();
    json!({
        "ieee_address": format!("0x{number:016x}"), "friendly_name": name, "type": "Router", "supported": true, "disabled": false,
        "endpoints": {"1": {"bindings": [], "clusters": {"input": ["genOnOff"], "output": []}}},
        "definition": {"model": "M1", "vendor": "Maker", "options": [], "exposes": exposes},
    })
}

pub fn relay(number: usize, name: &str) -> Value {
    let state = binary("state", "state", json!("ON"), json!("OFF"), 7);
    hardware(number, name, json!([{"type": "switch", "features": [state]}]))
}

pub fn group(id: u32, name: &str, members: [usize; 2]) -> Value {
    let members =
        members.map(|number| json!({"ieee_address": format!("0x{number:016x}"), "endpoint": 1}));
    json!({"id": id, "friendly_name": name, "members": members})
}
