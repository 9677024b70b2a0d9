//! Zigbee2MQTT, over our connection to the broker: its retained lists, and its devices' states.

mod drive;
mod groups;
pub(super) mod lists;
mod parts;
mod state;
mod survey;

pub use survey::survey;

use crate::base::{state_folder::StateFolder, topic::is_topic, versioned::Versioned};
use crate::config::Config;
use crate::daemon::{Daemon, Message};
use crate::home::{DeviceSource, Discovered, Driver, LeftOut};
use anyhow::Result;
use lists::Lists;
use parts::Part;
use std::{cell::RefCell, sync::Arc, time::Duration};
use tokio::{sync::Notify, task::spawn_blocking, time::timeout};

/// A retained list comes at once. If none has come by this time, the broker has none.
const LIST_PATIENCE: Duration = Duration::from_secs(2);

pub struct Zigbee2mqtt {
    base: String,
    lists: RefCell<Lists>,
    /// Where the lists are kept. Zigbee2MQTT sends them at its own start, and not at the broker's.
    state: StateFolder,
    changed: Notify,
}

impl Zigbee2mqtt {
    pub fn new(config: &Config) -> Result<Option<Self>> {
        let Some(settings) = &config.zigbee2mqtt else { return Ok(None) };
        let base = settings.base_topic.0.clone();
        let lists = Lists { base: base.clone(), ..Lists::default() }.into();
        Ok(Some(Self { base, lists, state: config.state()?, changed: Notify::new() }))
    }

    /// None takes in a `set`, since the broker would then count us as a listener to our own commands.
    pub fn filters(&self) -> [String; 5] {
        ["bridge/devices", "bridge/groups", "bridge/state", "+", "+/availability"]
            .map(|it| format!("{}/{it}", self.base))
    }

    pub fn hear(&self, topic: &str, payload: &[u8], daemon: &Daemon) -> Option<Message> {
        let name = topic.strip_prefix(&self.base)?.strip_prefix('/')?;
        let lists = &mut *self.lists.borrow_mut();
        let read = match name {
            "bridge/devices" => lists::read(topic, payload).map(|list| lists.devices = list),
            "bridge/groups" => lists::read(topic, payload).map(|list| lists.groups = list),
            _ => return Some(Message::State(topic.into(), payload.into())),
        };
        // After a list that can't be read, the last one stands.
        daemon.set_problem("zigbee2mqtt", read.err().map(|error| format!("{error:#}")));
        self.changed.notify_one();
        Some(Message::Discovered(DeviceSource::Zigbee2mqtt, discovered(lists)))
    }

    /// Takes the stored lists if the broker has none, and from then on stores each change.
    /// Call it once we have subscribed.
    pub async fn keep_lists(&self, daemon: &Daemon) {
        let state = self.state.clone();
        let stored = spawn_blocking(move || state.read::<Lists>()).await.ok().and_then(Result::ok);
        let stored = stored.filter(|it| it.base == self.base).unwrap_or_default();
        let mut written = stored.to_json();
        let listed = async {
            while self.lists.borrow().devices.is_empty() {
                self.changed.notified().await;
            }
        };
        if timeout(LIST_PATIENCE, listed).await.is_err() {
            if stored.devices.is_empty() {
                let problem = format!(
                    "Zigbee2MQTT has sent no list of devices on {}/bridge/devices; restart it",
                    self.base
                );
                daemon.set_problem("zigbee2mqtt", Some(problem));
            } else {
                let found = discovered(&stored);
                self.lists.replace(stored);
                daemon.tell(Message::Discovered(DeviceSource::Zigbee2mqtt, found)).await;
            }
        }
        loop {
            let json = self.lists.borrow().to_json();
            if json != written && !self.lists.borrow().devices.is_empty() {
                written.clone_from(&json);
                daemon.tell(Message::Save(Lists::STORE, json)).await;
            }
            self.changed.notified().await;
        }
    }
}

/// What piwit can't drive is listed as hidden, since a group or a topic may still switch it.
pub(super) fn discovered(Lists { base, devices, groups }: &Lists) -> Vec<Discovered> {
    let parts: indexmap::IndexMap<_, _> =
        devices.iter().map(|it| (&*it.ieee_address, (it, parts::of(base, it)))).collect();
    let mut made = Vec::new();
    // Until the hardware is listed, it is not known what a group holds.
    for group in groups.iter().filter(|_| !devices.is_empty()) {
        let whole = groups::as_one(base, group, &parts);
        let members = &whole.device.discovery.members;
        made.extend(group.scenes.iter().map(|scene| parts::scene(&whole, scene, members.clone())));
        made.push(whole);
    }
    for (hardware, own) in parts.values() {
        let members = Vec::from_iter(own.iter().map(|it| it.device.id.clone()));
        let scenes = hardware.endpoints.values().flat_map(|endpoint| &endpoint.scenes);
        made.extend(
            scenes.filter_map(|scene| Some(parts::scene(own.first()?, scene, members.clone()))),
        );
    }
    let discover = |Part { mut device, unit, .. }| {
        if !is_topic(&format!("{}/availability", unit.topic)) {
            device.leave_out(LeftOut::BadTopic);
        }
        device.discovery.identity = Some(device.id.clone());
        // The number of a group or a scene is used again once it is free.
        let is_hardware = device.discovery.address.is_some() && device.domain != "scene";
        device.discovery.serials.extend(is_hardware.then(|| device.id.clone()));
        let driver = (!device.discovery.hidden).then(|| Arc::new(unit) as Arc<dyn Driver>);
        Discovered { device, driver }
    };
    parts.into_values().flat_map(|(_, parts)| parts).chain(made).map(discover).collect()
}
