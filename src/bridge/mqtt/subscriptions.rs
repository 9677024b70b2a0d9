//! Subscribes to the devices' topics a few at a time.
//!
//! The broker answers each subscription with its retained messages, and Mosquitto drops in silence
//! what waits for a client beyond 1,000. So the next is sent only when the last has been answered.

use super::Bridge;
use rumqttc::{QoS, SubscribeFilterInput};
use std::collections::VecDeque;

/// State topics in one subscription. Each brings at most one message.
pub const AT_ONCE: usize = 100;

pub enum Step {
    Subscribe(Vec<String>),
    /// By now, the broker has sent the retained messages of every subscription but the last.
    SettleAnnouncements,
    /// Asks a device to report.
    Publish(String, String),
}

#[derive(Default)]
pub struct Subscriptions {
    waiting: VecDeque<Step>,
    /// How many the broker has yet to answer, those for requests among them.
    pub unanswered: usize,
}

impl Bridge<'_> {
    pub(super) fn in_turn(&self, steps: impl IntoIterator<Item = Step>) {
        self.subscriptions.borrow_mut().waiting.extend(steps);
        self.take_next_steps();
    }

    pub(super) fn note_subscribed(&self) {
        let unanswered = self.subscriptions.borrow().unanswered;
        self.subscriptions.borrow_mut().unanswered = unanswered.saturating_sub(1);
    }

    pub(super) fn take_next_steps(&self) {
        let next = || {
            let mut all = self.subscriptions.borrow_mut();
            if all.unanswered == 0 { all.waiting.pop_front() } else { None }
        };
        while let Some(step) = next() {
            match step {
                Step::Subscribe(filters) => self.listen_to(filters),
                Step::SettleAnnouncements => self.settle_announcements(),
                Step::Publish(topic, payload) => self.publish(topic, &payload, false),
            }
        }
    }

    fn listen_to(&self, filters: Vec<String>) {
        // Should a filter take in a request topic, a retained request is still seen as one.
        let filter = |filter| {
            SubscribeFilterInput::new(filter, QoS::AtMostOnce).no_local(true).preserve_retain(true)
        };
        match self.client.try_subscribe_many(filters.into_iter().map(filter)) {
            Ok(()) => self.subscriptions.borrow_mut().unanswered += 1,
            Err(error) => {
                let problem = format!("can't subscribe to devices: {error}");
                self.daemon.set_problem("mqtt", Some(problem));
            }
        }
    }
}
