//! Devices that announce themselves on the broker, in Home Assistant's format or in Tasmota's.
//!
//! An announcement is outside input. Its topics are checked here; that it takes over no known
//! device and lifts no guard is seen to in `home/`.

mod climate;
mod components;
mod config;
mod entity;
mod heard;
mod jinja;
mod light;
mod tasmota;

pub use heard::Heard;

use super::mqtt::Topics;
use crate::base::topic::is_topic;
use crate::config::Config;
use crate::home::{Device, Discovered, Driver, LeftOut, MAX_DEVICES};
use components::Component;
use indexmap::IndexMap;
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Every kind of announcement that Home Assistant's format has.
const PLATFORMS: &str = "device light switch cover lock fan climate valve button siren scene \
    humidifier sensor binary_sensor alarm_control_panel vacuum lawn_mower water_heater event \
    device_automation device_tracker number select text update image camera notify tag";
const MAX_COMPONENTS: usize = 1000;

pub struct Announcements {
    prefix: String,
    /// Where the Zigbee bridge runs, if it is on. It knows those devices better.
    zigbee_base: Option<String>,
    pub heard: Heard,
}

impl Announcements {
    pub fn new(config: &Config) -> Option<Self> {
        let zigbee_base = config.zigbee2mqtt.as_ref().map(|it| format!("{}/", it.base_topic.0));
        let prefix = format!("{}/", config.mqtt_discovery.as_ref()?.prefix.0);
        Some(Self { prefix, zigbee_base, heard: Heard::default() })
    }

    /// The same, with those that were heard before this start.
    pub fn with_stored(config: &Config) -> Option<Self> {
        let new = Self::new(config)?;
        let stored = config.state().and_then(|state| state.read()).unwrap_or_default();
        let origin = format!("{} {}", config.mqtt.broker.host, new.prefix);
        Some(Self { heard: Heard::of(stored, origin), ..new })
    }

    /// Many narrow ones, since a broker drops what it can't send of the burst that one brings.
    pub fn filters(&self) -> impl Iterator<Item = String> {
        let of_platforms = PLATFORMS.split(' ').flat_map(|platform| {
            ["+", "+/+"].map(|object| format!("{}{platform}/{object}/config", self.prefix))
        });
        of_platforms.chain(["config", "sensors"].map(|it| format!("{}+/{it}", tasmota::PREFIX)))
    }

    /// Devices announce themselves again when this topic says `online`.
    pub fn birth_topic(&self) -> String {
        format!("{}status", self.prefix)
    }

    fn is_announcement(&self, topic: &str) -> bool {
        topic.starts_with(&self.prefix) && topic.ends_with("/config")
            || topic.starts_with(tasmota::PREFIX)
    }

    /// Returns whether the message changes anything.
    pub fn hear(&mut self, topic: &str, payload: &[u8], is_retained: bool) -> bool {
        self.is_announcement(topic) && self.heard.put(topic, payload, is_retained)
    }

    pub fn discovered(&self, own: &Topics) -> Vec<Discovered> {
        let (mut found, mut components) = (Vec::new(), Vec::new());
        for (topic, payload) in self.heard.iter() {
            let message: Value = serde_json::from_str(payload).unwrap_or_default();
            let is_read = match topic
                .strip_prefix(tasmota::PREFIX)
                .map(|rest| rest.strip_suffix("/config"))
            {
                Some(None) => true,
                Some(Some(mac)) => {
                    let sensors = self.heard.get(&format!("{}{mac}/sensors", tasmota::PREFIX));
                    let sensors =
                        sensors.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
                    tasmota::devices(mac, &message, &sensors)
                        .map(|all| found.extend(all.into_iter().map(|it| (it, None))))
                        .is_ok()
                }
                None => {
                    self.components(topic, &message).map(|all| components.extend(all)).is_some()
                }
            };
            found.extend((!is_read).then(|| (left_out(topic, LeftOut::BadAnnouncement), None)));
        }
        let is_elsewhere =
            |topic: &str| self.zigbee_base.as_ref().is_some_and(|base| topic.starts_with(base));
        let mut by_hardware = IndexMap::<_, Vec<_>>::new();
        for component in components.iter().take(MAX_DEVICES) {
            by_hardware.entry(component.hardware()).or_default().push(component);
        }
        for components in by_hardware.values() {
            let mut topics = components
                .iter()
                .flat_map(|it| it.config.topics(true).chain(it.config.topics(false)));
            // piwit's own announcement has only sensors on its health.
            let is_a_box = components.iter().all(|it| it.config.get("origin")["name"] == "piwit");
            if !is_a_box && !topics.any(is_elsewhere) {
                found.extend(components::devices(components));
            }
        }
        let by_unique_id = found
            .iter()
            .filter_map(|(it, _)| Some((it.discovery.unique_id.clone()?, it.id.clone())));
        let (by_unique_id, mut ids): (HashMap<_, _>, _) = (by_unique_id.collect(), HashSet::new());
        let discover = |(mut device, entity): (Device, Option<entity::Entity>)| {
            let members = &mut device.discovery.members;
            *members = members.iter().filter_map(|it| by_unique_id.get(it).cloned()).collect();
            let is_double = !ids.insert(device.id.clone()) && !device.discovery.hidden;
            if let Some(reason) =
                self.objection(&device, own).or(is_double.then_some(LeftOut::AlreadyKnown))
            {
                device.leave_out(reason);
            }
            let driver = entity
                .filter(|_| !device.discovery.hidden)
                .map(|it| Arc::new(it) as Arc<dyn Driver>);
            Discovered { device, driver }
        };
        found.into_iter().map(discover).collect()
    }

    /// None if the message can't be read.
    fn components(&self, topic: &str, message: &Value) -> Option<Vec<Component>> {
        let (platform, object) =
            topic.strip_prefix(&self.prefix)?.strip_suffix("/config")?.split_once('/')?;
        let (object, mut whole) = (
            object.replace('/', "."),
            config::Config::new(message.as_object()?, &Default::default()),
        );
        if platform != "device" {
            return Some(vec![Component { platform: platform.into(), object, config: whole }]);
        }
        let parts = whole.take_components();
        let component = |(id, part): (&String, &Value)| {
            // A component with nothing but its platform has been removed.
            let config = config::Config::new(part.as_object().filter(|it| it.len() > 1)?, &whole);
            Some(Component {
                platform: config.text("platform")?.into(),
                object: format!("{object}.{id}"),
                config,
            })
        };
        Some(parts.iter().take(MAX_COMPONENTS).filter_map(component).collect())
    }

    fn objection(&self, device: &Device, own: &Topics) -> Option<LeftOut> {
        let commands = || device.discovery.command_topics.iter();
        let birth = self.birth_topic();
        let announces = |topic: &String| self.is_announcement(topic) || *topic == birth;
        let is_filter =
            |filter: &str| rumqttc::valid_filter(filter) && is_topic(&filter.replace('+', "_"));
        if !commands().all(|topic| is_topic(topic)) || !device.followed_topics().all(is_filter) {
            return Some(LeftOut::BadTopic);
        }
        let mut all = commands().map(String::as_str).chain(device.followed_topics());
        (commands().any(announces) || all.any(|it| own.is_touched_by(it)))
            .then_some(LeftOut::AimsAtPiwit)
    }
}

/// A mere name for the list of what is left out.
fn left_out(name: &str, reason: LeftOut) -> Device {
    let mut device =
        Device { id: format!("announced.{name}"), name: name.into(), ..Device::default() };
    device.leave_out(reason);
    device
}
