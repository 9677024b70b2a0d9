//! What we listen to besides requests: devices' states, and their lists.

use super::{Bridge, discovery};
use crate::config::is_topic;
use rumqttc::{Publish, QoS, SubscribeFilterInput};

/// Topics in one subscription. The broker answers each with a burst of retained messages.
const AT_ONCE: usize = 100;

impl Bridge<'_> {
    /// On a new connection.
    pub(super) fn subscribe_to_devices(&self) {
        self.service.set_problem("mqtt", None);
        let zigbee = self.zigbee.as_ref().map(|zigbee| zigbee.filter());
        self.listen_to(&Vec::from_iter(
            zigbee.into_iter().chain(discovery::birth_topic(self.config)),
        ));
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

    pub(super) fn hear(&self, message: &Publish) {
        let Ok(topic) = str::from_utf8(&message.topic) else { return };
        if discovery::birth_topic(self.config).is_some_and(|birth| birth == topic)
            && message.payload == "online"
        {
            self.announce();
        }
        if self.followed.borrow().contains(topic) {
            self.service.actor().house.heard.put(topic, &message.payload);
        }
        if let Some(zigbee) = &self.zigbee {
            zigbee.hear(topic, &message.payload, self.service);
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
