//! What we listen to besides requests: devices' states, their lists, and the other boxes.

use super::{Bridge, discovery};
use crate::base::topic::is_topic;
use crate::daemon::{MAX_FIELD_BYTES, Message};
use rumqttc::{QoS, SubscribeFilterInput};
use std::collections::HashSet;

/// Topics in one subscription. The broker answers each with a burst of retained messages.
const AT_ONCE: usize = 100;

impl Bridge<'_> {
    /// On a new connection.
    pub(super) fn subscribe_to_devices(&self) {
        self.daemon.set_problem("mqtt", None);
        let zigbee = self.zigbee.as_ref().map(|zigbee| zigbee.filter());
        self.listen_to(&Vec::from_iter(
            zigbee
                .into_iter()
                .chain(discovery::birth_topic(self.config))
                .chain(self.topics.of_peers()),
        ));
        self.peers.borrow_mut().start_afresh();
        self.followed.borrow_mut().clear();
        self.follow_state_topics();
        self.announce();
    }

    /// Whatever changes while we are cut off is not sent again, unless it is retained.
    pub(super) async fn forget_states(&self) {
        self.daemon.tell(Message::ForgetStates(Box::new(is_topic))).await;
    }

    pub(super) async fn follow_devices(&self) {
        let mut home = self.daemon.home();
        while home.changed().await.is_ok() {
            if self.is_listening() {
                let gone = self.follow_state_topics();
                self.daemon
                    .tell(Message::ForgetStates(Box::new(move |it| gone.contains(it))))
                    .await;
            }
        }
    }

    /// Subscribes to the state topics in the devices file. Returns those that it has left.
    fn follow_state_topics(&self) -> HashSet<String> {
        let home = self.daemon.home().borrow().clone();
        let topics = home.devices().iter().filter_map(|device| Some(device.state_topic.clone()?.0));
        let wanted: HashSet<_> = topics.filter(|topic| !self.topics.is_ours(topic)).collect();
        let followed = self.followed.replace(wanted.clone());
        for topics in Vec::from_iter(followed.difference(&wanted).cloned()).chunks(AT_ONCE) {
            if self.client.try_unsubscribe_many(topics.to_vec()).is_ok() {
                self.backlog.borrow_mut().note_unsubscribed();
            }
        }
        self.listen_to(&Vec::from_iter(wanted.difference(&followed).cloned()));
        &followed - &wanted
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
                self.daemon
                    .set_problem("mqtt", Some(format!("can't subscribe to devices: {error}")));
            }
        }
    }

    pub(super) async fn hear(&self, topic: &str, payload: &[u8]) {
        let is_birth = discovery::birth_topic(self.config).is_some_and(|birth| birth == topic);
        if is_birth && payload == b"online" {
            self.announce();
        }
        let is_followed = self.followed.borrow().contains(topic);
        let messages = [
            self.hear_peer(topic, payload),
            is_followed.then(|| Message::State(topic.into(), payload.into())),
            self.zigbee.as_ref().and_then(|zigbee| zigbee.hear(topic, payload, self.daemon)),
        ];
        for message in messages.into_iter().flatten() {
            self.daemon.tell(message).await;
        }
    }

    fn hear_peer(&self, topic: &str, payload: &[u8]) -> Option<Message> {
        let ((node, what), mut peers) = (self.topics.of_node(topic)?, self.peers.borrow_mut());
        match (what, str::from_utf8(payload)) {
            ("status", _) => peers.hear_status(node, payload),
            ("health", _) => peers.hear_health(node, payload, &self.daemon.instance),
            ("acted", Ok(id)) if id.len() <= MAX_FIELD_BYTES && peers.is_member(node) => {
                return Some(Message::ActedElsewhere(id.into()));
            }
            _ => {}
        }
        self.daemon.set_problem("boxes", peers.warning());
        None
    }

    fn announce(&self) {
        if let Some((topic, device)) =
            discovery::device(self.config, &self.topics, &self.daemon.health())
        {
            self.retain(topic, &device.to_string());
        }
    }
}
