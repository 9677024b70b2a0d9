//! Zigbee2MQTT, over our connection to the broker: its retained lists, and its devices' states.

mod drive;
pub(super) mod lists;

use crate::config;
use crate::daemon::Daemon;
use crate::daemon::Message;
use crate::home::{DeviceSource, MAX_DEVICES};
use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use std::cell::RefCell;

pub struct Zigbee2mqtt {
    base: String,
    lists: RefCell<(Vec<lists::Hardware>, Vec<lists::Group>)>,
}

impl Zigbee2mqtt {
    pub fn new(settings: &config::Zigbee2mqtt) -> Self {
        Self { base: settings.base_topic.0.clone(), lists: RefCell::default() }
    }

    pub fn filter(&self) -> String {
        format!("{}/#", self.base)
    }

    pub fn hear(&self, topic: &str, payload: &[u8], daemon: &Daemon) -> Option<Message> {
        let name = topic.strip_prefix(&self.base)?.strip_prefix('/')?;
        let (devices, groups) = &mut *self.lists.borrow_mut();
        let read = match name {
            "bridge/devices" => list(topic, payload).map(|list| *devices = list),
            "bridge/groups" => list(topic, payload).map(|list| *groups = list),
            _ if name.starts_with("bridge/") && name != "bridge/state" => return None,
            _ if name.split('/').skip(1).any(|level| ["set", "get"].contains(&level)) => {
                return None;
            }
            _ => return Some(Message::State(topic.into(), payload.into())),
        };
        // After a list that can't be read, the last one stands.
        daemon.set_problem("zigbee2mqtt", read.err().map(|error| format!("{error:#}")));
        Some(Message::Discovered(
            DeviceSource::Zigbee2mqtt,
            lists::discovered(&self.base, devices, groups),
        ))
    }
}

/// An entry that can't be read is left out, so that one odd device doesn't hide the others.
pub(super) fn list<T: DeserializeOwned>(topic: &str, payload: &[u8]) -> Result<Vec<T>> {
    if payload.is_empty() {
        return Ok(Vec::new());
    }
    let entries: Vec<&serde_json::value::RawValue> =
        serde_json::from_slice(payload).with_context(|| format!("{topic} is not a list"))?;
    let read = |entry: &serde_json::value::RawValue| {
        serde_json::from_str(entry.get())
            .inspect_err(|error| log::warn!("left out of {topic}: {error}"))
            .ok()
    };
    Ok(entries.into_iter().take(MAX_DEVICES).filter_map(read).collect())
}
