//! What we listen to besides requests: devices' states, their lists, and the other boxes.

use super::subscriptions::{AT_ONCE, Step};
use super::{Bridge, discovery};
use crate::daemon::{MAX_FIELD_BYTES, Message};
use crate::home::{Device, StateCache};
use indexmap::IndexSet;
use std::{collections::HashSet, future::pending};

impl Bridge<'_> {
    /// On a new connection.
    pub(super) fn subscribe_to_devices(&self) {
        self.daemon.set_problem("mqtt", None);
        // This is sent before our own status is, so that the broker tells of the last one.
        let first = self.topics.of_peers().into_iter().chain(discovery::birth_topic(self.config));
        self.in_turn([Step::Subscribe(first.collect())]);
        self.in_turn(self.zigbee_filters().map(|filter| Step::Subscribe(vec![filter])));
        self.peers.borrow_mut().start_afresh();
        self.followed.borrow_mut().clear();
        self.follow_state_topics();
        self.subscribe_to_announcements();
        self.announce();
    }

    /// Whatever changes while we are cut off is not sent again, unless it is retained.
    pub(super) async fn forget_states(&self) {
        self.daemon.tell(Message::ForgetStates(Box::new(StateCache::is_of_broker))).await;
    }

    fn zigbee_filters(&self) -> impl Iterator<Item = String> {
        self.zigbee.iter().flat_map(|zigbee| zigbee.filters())
    }

    pub(super) async fn keep_zigbee_lists(&self) {
        let Some(zigbee) = &self.zigbee else { return pending().await };
        let _ = self.listening.subscribe().wait_for(|is_listening| *is_listening).await;
        zigbee.keep_lists(self.daemon).await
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

    /// Subscribes to the devices' state topics. Returns those that it has left.
    fn follow_state_topics(&self) -> HashSet<String> {
        let (home, heard_anyway) =
            (self.daemon.home().borrow().clone(), Vec::from_iter(self.zigbee_filters()));
        let is_wanted = |topic: &&str| {
            !self.topics.is_ours(topic)
                && !heard_anyway.iter().any(|filter| rumqttc::matches(topic, filter))
        };
        let topics = home.devices().iter().flat_map(Device::followed_topics);
        let topics = topics.chain(home.answer_filters.iter().map(String::as_str));
        let wanted: HashSet<_> = topics.filter(is_wanted).map(str::to_owned).collect();
        self.wildcards.replace(wanted.iter().filter(|it| it.contains('+')).cloned().collect());
        let followed = self.followed.replace(wanted.clone());
        for topics in Vec::from_iter(followed.difference(&wanted).cloned()).chunks(AT_ONCE) {
            if self.client.try_unsubscribe_many(topics.to_vec()).is_ok() {
                self.backlog.borrow_mut().note_unsubscribed();
            }
        }
        let new = Vec::from_iter(wanted.difference(&followed).cloned());
        self.in_turn(new.chunks(AT_ONCE).map(|some| Step::Subscribe(some.into())));
        let is_new = |it: &&Device| !it.state_keys().all(|topic| followed.contains(topic));
        let polls = home.devices().iter().filter(is_new).flat_map(|it| &it.discovery.polls);
        let polls = IndexSet::<_>::from_iter(polls.filter(|it| !self.topics.is_ours(it.0)));
        self.in_turn(polls.into_iter().map(|it| Step::Publish(it.0.clone(), it.1.clone())));
        &followed - &wanted
    }

    pub(super) async fn hear(&self, topic: &str, payload: &[u8], is_retained: bool) {
        let is_birth = discovery::birth_topic(self.config).is_some_and(|birth| birth == topic);
        if is_birth && payload == b"online" {
            self.announce();
        }
        if topic == self.topics.status() {
            self.broker_remembers.set(true);
        }
        self.hear_announcement(topic, payload, is_retained);
        let state = |key: &String| Message::State(key.clone(), payload.into());
        let of_zigbee =
            self.zigbee.as_ref().and_then(|zigbee| zigbee.hear(topic, payload, self.daemon));
        let own = of_zigbee.or_else(|| self.followed.borrow().get(topic).map(state));
        // An intent finds its answer under the topic itself, and a device under its filter.
        let is_answer = || {
            self.daemon.home().borrow().answer_filters.iter().any(|it| rumqttc::matches(topic, it))
        };
        let own = own.or_else(|| is_answer().then(|| state(&topic.into())));
        let matching = Vec::from_iter(
            self.wildcards.borrow().iter().filter(|it| rumqttc::matches(topic, it)).map(state),
        );
        for message in self.hear_peer(topic, payload).into_iter().chain(own).chain(matching) {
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
