//! Zigbee2MQTT, over our connection to the broker: its retained lists, and its devices' states.

mod drive;
pub(super) mod lists;

use crate::act::Origin;
use crate::{config, service::Service};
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

    pub fn hear(&self, topic: &str, payload: &[u8], service: &Service) {
        let Some(name) = topic.strip_prefix(&self.base).and_then(|rest| rest.strip_prefix('/'))
        else {
            return;
        };
        let (devices, groups) = &mut *self.lists.borrow_mut();
        let read = match name {
            "bridge/devices" => list(topic, payload).map(|list| *devices = list),
            "bridge/groups" => list(topic, payload).map(|list| *groups = list),
            _ if name.starts_with("bridge/") && name != "bridge/state" => return,
            _ if name.split('/').skip(1).any(|level| ["set", "get"].contains(&level)) => return,
            _ => return service.actor().house.heard.put(topic, payload),
        };
        // After a list that can't be read, the last one stands.
        service.set_problem("zigbee2mqtt", read.err().map(|error| format!("{error:#}")));
        let found = lists::found(&self.base, devices, groups);
        service.actor().house.set_found(Origin::Zigbee2mqtt, found);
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
    Ok(entries.into_iter().take(crate::intent::devices::MAX_DEVICES).filter_map(read).collect())
}
