//! Zigbee2MQTT's lists of devices and groups, as far as we read them. We also store them so.

use crate::base::{stores::Store, versioned::Versioned};
use crate::home::MAX_DEVICES;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use std::collections::BTreeMap;

/// The bit of `access` that allows a `set`.
const SETTABLE: u8 = 2;

#[derive(Default, Deserialize, Serialize)]
pub struct Lists {
    pub base: String,
    pub devices: Vec<Hardware>,
    pub groups: Vec<Group>,
}

impl Versioned for Lists {
    const STORE: Store = Store::Zigbee;
}

#[derive(Deserialize, Serialize)]
pub struct Hardware {
    pub ieee_address: String,
    pub friendly_name: String,
    #[serde(default, rename = "type")]
    pub role: String,
    #[serde(default)]
    pub disabled: bool,
    pub definition: Option<Definition>,
    #[serde(default)]
    pub endpoints: BTreeMap<String, Endpoint>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Definition {
    pub model: String,
    pub description: String,
    pub exposes: Vec<Expose>,
}

#[derive(Deserialize, Serialize)]
pub struct Endpoint {
    pub name: Option<String>,
    #[serde(default)]
    pub scenes: Vec<Scene>,
}

#[derive(Deserialize, Serialize)]
pub struct Scene {
    pub id: u32,
    pub name: String,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Expose {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    pub property: String,
    pub endpoint: Option<String>,
    pub category: Option<String>,
    pub access: u8,
    pub value_on: Value,
    pub value_off: Value,
    pub value_toggle: Value,
    pub value_min: Option<f64>,
    pub value_max: Option<f64>,
    pub value_step: Option<f64>,
    pub values: Vec<Value>,
    pub unit: Option<String>,
    pub features: Vec<Expose>,
}

impl Expose {
    /// A composite, such as a colour, may give the access only of its parts.
    pub fn is_settable(&self) -> bool {
        self.access & SETTABLE != 0 || self.kind == "composite"
    }

    pub fn words(&self) -> Vec<&str> {
        self.values.iter().filter_map(Value::as_str).collect()
    }
}

#[derive(Deserialize, Serialize)]
pub struct Group {
    pub id: u32,
    pub friendly_name: String,
    pub members: Vec<Member>,
    #[serde(default)]
    pub scenes: Vec<Scene>,
}

#[derive(Deserialize, Serialize)]
pub struct Member {
    pub ieee_address: String,
    pub endpoint: Option<u32>,
}

/// An entry that can't be read is left out, so that one odd device doesn't hide the others.
pub fn read<T: DeserializeOwned>(topic: &str, payload: &[u8]) -> Result<Vec<T>> {
    if payload.is_empty() {
        return Ok(Vec::new());
    }
    let entries: Vec<&RawValue> =
        serde_json::from_slice(payload).with_context(|| format!("{topic} is not a list"))?;
    let read = |entry: &RawValue| {
        serde_json::from_str(entry.get())
            .inspect_err(|error| log::warn!("left out of {topic}: {error}"))
            .ok()
    };
    Ok(entries.into_iter().take(MAX_DEVICES).filter_map(read).collect())
}
