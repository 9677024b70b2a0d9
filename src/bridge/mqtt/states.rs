//! What we listen to besides requests: devices' states, their lists, and the other boxes.

use super::{Bridge, discovery};
use crate::{config::is_topic, service::MAX_FIELD_BYTES};
use rumqttc::{QoS, SubscribeFilterInput};

/// Topics in one subscription. The broker answers each with a burst of retained messages.
const AT_ONCE: usize = 100;

impl Bridge<'_> {
    /// On a new connection.
    pub(super) fn subscribe_to_devices(&self) {
        self.service.set_problem("mqtt", None);
        let zigbee = self.zigbee.as_ref().map(|zigbee| zigbee.filter());
        self.listen_to(&Vec::from_iter(
            zigbee
                .into_iter()
                .chain(discovery::birth_topic(self.config))
                .chain(self.topics.of_peers()),
        ));
        self.peers.borrow_mut().start_afresh();
        self.followed.borrow_mut().clear();
        self.service.new_devices.notify_one();
        self.announce();
    }

    /// Whatever changes while we are cut off is not sent again, unless it is retained.
    pub(super) fn forget_states(&self) {
        self.service.actor().house.heard.forget(is_topic);
    }

    pub(super) async fn follow_devices(&self) {
        loop {
            self.service.new_devices.notified().await;
            if !self.listening.get() {
                continue;
            }
            let mut wanted = self.service.actor().house.state_topics();
            wanted.retain(|topic| !self.topics.is_ours(topic));
            let mut followed = self.followed.borrow_mut();
            let gone: Vec<_> = followed.difference(&wanted).cloned().collect();
            for topics in gone.chunks(AT_ONCE) {
                let _ = self.client.try_unsubscribe_many(topics.to_vec());
            }
            self.service
                .actor()
                .house
                .heard
                .forget(|topic| followed.contains(topic) && !wanted.contains(topic));
            self.listen_to(&Vec::from_iter(wanted.difference(&followed).cloned()));
            *followed = wanted;
        }
    }

    fn listen_to(&self, filters: &[String]) {
        // Should a filter take in a request topic, a retained request is still seen as one.
        let filter = |filter: &String| {
            SubscribeFilterInput::new(filter.clone(), QoS::AtMostOnce)
                .no_local(true)
                .preserve_retain(true)
        };
        for some in filters.chunks(AT_ONCE) {
            if let Err(error) = self.client.try_subscribe_many(some.iter().map(filter)) {
                self.service
                    .set_problem("mqtt", Some(format!("can't subscribe to devices: {error}")));
            }
        }
    }

    pub(super) fn hear(&self, topic: &str, payload: &[u8]) {
        if let Some((node, what)) = self.topics.of_node(topic) {
            let mut peers = self.peers.borrow_mut();
            match (what, str::from_utf8(payload)) {
                ("status", _) => peers.hear_status(node, payload),
                ("health", _) => peers.hear_health(node, payload, &self.service.instance),
                ("acted", Ok(id)) if id.len() <= MAX_FIELD_BYTES && peers.is_member(node) => {
                    self.service.actor().note(id);
                }
                _ => {}
            }
            self.service.set_problem("boxes", peers.warning());
        }
        if discovery::birth_topic(self.config).is_some_and(|birth| birth == topic)
            && payload == b"online"
        {
            self.announce();
        }
        if self.followed.borrow().contains(topic) {
            self.service.actor().house.heard.put(topic, payload);
        }
        if let Some(zigbee) = &self.zigbee {
            zigbee.hear(topic, payload, self.service);
        }
    }

    fn announce(&self) {
        if let Some((topic, device)) =
            discovery::device(self.config, &self.topics, &self.service.health())
        {
            self.retain(topic, &device.to_string());
        }
    }
}
