//! The devices that announce themselves: from the broker to the coordinator, and into their store.

use super::super::mqtt_discovery::Heard;
use super::Bridge;
use super::subscriptions::Step;
use crate::base::versioned::Versioned;
use crate::daemon::Message;
use crate::home::DeviceSource;
use std::{future::pending, time::Duration};

/// Announcements come in bursts, and each is read together with all the others.
const BURST: Duration = Duration::from_millis(300);

impl Bridge<'_> {
    /// On a new connection.
    pub(super) fn subscribe_to_announcements(&self) {
        let Some(announcements) = &self.announcements else { return };
        announcements.borrow_mut().heard.begin_connection();
        let filters = Vec::from_iter(announcements.borrow().filters());
        let birth = announcements.borrow().birth_topic();
        // The last one only marks the end of the retained announcements.
        let all = filters.into_iter().chain([birth]).map(|filter| Step::Subscribe(vec![filter]));
        self.in_turn(all.chain([Step::SettleAnnouncements]));
    }

    pub(super) fn settle_announcements(&self) {
        let Some(announcements) = &self.announcements else { return };
        announcements.borrow_mut().heard.settle(self.broker_remembers.get());
        self.announced.notify_one();
        let hub = &self.config.home_assistant;
        // Where there is a Home Assistant, the topic is its own to speak on.
        if hub.url.is_none() && !hub.discovery && !self.has_heard_hub.get() {
            self.publish(announcements.borrow().birth_topic(), "online", false);
        }
    }

    pub(super) fn hear_announcement(&self, topic: &str, payload: &[u8], is_retained: bool) {
        let Some(announcements) = &self.announcements else { return };
        if topic == announcements.borrow().birth_topic() {
            self.has_heard_hub.set(true);
        }
        if announcements.borrow_mut().hear(topic, payload, is_retained) {
            self.announced.notify_one();
        }
    }

    pub(super) async fn share_announced(&self) {
        let Some(announcements) = &self.announcements else { return pending().await };
        let mut written = announcements.borrow().heard.to_json();
        loop {
            self.announced.notified().await;
            tokio::time::sleep(BURST).await;
            let (found, json, has_overflowed) = {
                let all = announcements.borrow();
                (all.discovered(&self.topics), all.heard.to_json(), all.heard.has_overflowed)
            };
            let problem =
                || format!("some announcements are left out; the limit is {}", Heard::limits());
            self.daemon.set_problem("mqtt_discovery", has_overflowed.then(problem));
            if json != written {
                written.clone_from(&json);
                self.daemon.tell(Message::Save(Heard::STORE, json)).await;
            }
            self.daemon.tell(Message::Discovered(DeviceSource::MqttDiscovery, found)).await;
        }
    }
}
