//! The MQTT connection: requests and states in; replies, actions, status and health out.
//!
//! We speak MQTT 5 to the broker, which translates for 3.1.1 clients.

mod actions;
mod discovery;
mod options;
mod peers;
mod requests;
mod states;
mod topics;

pub use options::options;

use super::zigbee2mqtt::Zigbee2mqtt;
use crate::config::Config;
use crate::service::{Announcement, Service, watchdog};
use anyhow::Result;
use rumqttc::{
    AsyncClient, Event, EventLoop, NoticeFailureReason, Outgoing, Packet, PublishOptions,
    SubscribeReasonCode,
};
use std::cell::{Cell, RefCell};
use std::{collections::HashSet, time::Duration};
use tokio::{sync::Notify, time};
use topics::Topics;

/// Messages that may wait to be sent. Beyond that they are dropped, with a warning.
const OUTBOX: usize = 4096;
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(5);
const GOODBYE: Duration = Duration::from_secs(2);

pub struct Bridge<'a> {
    service: &'a Service,
    config: &'a Config,
    topics: Topics,
    client: AsyncClient,
    /// Connected, with every subscription granted.
    listening: Cell<bool>,
    subscribed: Notify,
    zigbee: Option<Zigbee2mqtt>,
    /// The devices' state topics that we have subscribed to.
    followed: RefCell<HashSet<String>>,
    peers: RefCell<peers::Peers>,
}

/// Serves until `stop` ends, whatever the broker does, and then says goodbye.
pub async fn run<T>(
    config: &Config,
    service: &Service,
    stop: impl Future<Output = T>,
) -> Result<T> {
    let (client, mut events) =
        AsyncClient::builder(options(config)?).capacity(OUTBOX).try_build()?;
    let (listening, subscribed, followed) = Default::default();
    let (topics, zigbee) = (Topics::new(config), config.zigbee2mqtt.as_ref().map(Zigbee2mqtt::new));
    let peers = peers::Peers::new(config).into();
    let bridge =
        Bridge { service, config, topics, client, listening, subscribed, zigbee, followed, peers };
    // Polling is not safe to cancel, so one future does it from start to end.
    let mut connection = std::pin::pin!(bridge.connect(&mut events));
    let result = tokio::select! {
        result = stop => result,
        () = &mut connection => unreachable!("only a goodbye ends the connection"),
        () = bridge.report() => unreachable!("reporting never ends"),
        () = bridge.deliver() => unreachable!("the outlet never closes"),
        () = bridge.pass_on() => unreachable!("the outlet never closes"),
        () = bridge.follow_devices() => unreachable!("devices may always change"),
    };
    if bridge.listening.get() {
        bridge.retain(bridge.topics.status(), "offline");
        if bridge.client.try_disconnect().is_ok() {
            let _ = time::timeout(GOODBYE, connection).await;
        }
    }
    Ok(result)
}

impl Bridge<'_> {
    /// Keeps the connection up until we disconnect. Nothing here may wait for the outbox, since
    /// only this loop empties it.
    async fn connect(&self, events: &mut EventLoop) {
        let broker = &self.config.mqtt.broker;
        let broker = format!("{}:{}", broker.host, broker.port);
        let (mut retry, mut last_trouble) = (FIRST_RETRY, String::new());
        loop {
            let trouble = match events.poll().await {
                Ok(Event::Incoming(Packet::Publish(message))) => {
                    self.receive(message);
                    continue;
                }
                Ok(Event::Incoming(Packet::ConnAck(_))) => match self.subscribe() {
                    Ok(()) => continue,
                    Err(error) => error.to_string(),
                },
                Ok(Event::Incoming(Packet::SubAck(ack))) => {
                    let granted = |code| matches!(code, &SubscribeReasonCode::Success(_));
                    let granted = ack.return_codes.iter().all(granted);
                    // The first answer on a connection is about the request topics.
                    if self.listening.get() {
                        if !granted {
                            let problem = "the broker refuses the topics of some devices, or of the group; check its ACL";
                            self.service.set_problem("mqtt", Some(problem.into()));
                        }
                        continue;
                    }
                    if granted {
                        log::info!("connected to {broker}");
                        (retry, last_trouble) = (FIRST_RETRY, String::new());
                        self.listening.set(true);
                        self.subscribed.notify_one();
                        self.subscribe_to_devices();
                        continue;
                    }
                    format!("it refuses the request topics ({:?}); check its ACL", ack.return_codes)
                }
                Ok(Event::Outgoing(Outgoing::Disconnect)) => return,
                Ok(_) => continue,
                Err(error) => error.to_string(),
            };
            if self.listening.replace(false) {
                self.forget_states();
            }
            if trouble != last_trouble {
                let message = format!("waiting for the broker at {broker}: {trouble}");
                log::warn!("{message}");
                watchdog::status(&message);
                last_trouble = trouble;
            }
            events.clean();
            // An action that may not have arrived is not sent again.
            events.drain_pending_as_failed(NoticeFailureReason::SessionReset);
            time::sleep(retry).await;
            retry = LAST_RETRY.min(retry * 2);
        }
    }

    /// Publishes the status when it changes or the broker is back, and health at intervals too.
    async fn report(&self) {
        let interval = Duration::from_secs(self.config.service.health_interval.0.into());
        let mut ready = self.service.ready.subscribe();
        loop {
            let changed = tokio::select! {
                _ = ready.changed() => true,
                () = self.subscribed.notified() => true,
                () = time::sleep(interval) => false,
                () = self.service.outlets.new_notices.notified() => false,
            };
            if !self.listening.get() {
                continue;
            }
            for (what, notice) in self.service.outlets.take_notices() {
                self.publish(self.topics.timer(what), &notice, false);
            }
            self.review_peers();
            self.retain(self.topics.health(), &self.service.health().to_string());
            if changed {
                let is_ready = *ready.borrow_and_update();
                if is_ready && let Err(error) = self.join_group() {
                    self.service
                        .set_problem("mqtt", Some(format!("can't join the group: {error}")));
                }
                let status = if is_ready { "online" } else { "starting" };
                self.retain(self.topics.status(), status);
                watchdog::status(status);
                log::info!("{} is {status}", self.config.node.0);
            }
        }
    }

    fn review_peers(&self) {
        let peers = self.peers.borrow();
        self.service.set_problem("boxes", peers.warning());
        self.service.set_peers(peers.compare(&self.service.health()));
    }

    /// What can't be sent at once is of no use later.
    async fn pass_on(&self) {
        let mut announcements = self.service.outlets.announcements();
        while let Some(announcement) = announcements.recv().await {
            match announcement {
                _ if !self.listening.get() => {}
                Announcement::Escalated(notice) => {
                    self.publish(self.topics.escalated(), &notice, false)
                }
                Announcement::Acted(_) if self.config.group.is_none() => {}
                Announcement::Acted(id) => self.publish(self.topics.acted(), &id, false),
            }
        }
    }

    fn retain(&self, topic: String, payload: &str) {
        self.publish(topic, payload, true);
    }

    fn publish(&self, topic: String, payload: &str, retain: bool) {
        let options = PublishOptions::at_least_once().retain(retain);
        if let Err(error) = self.client.try_publish(topic, payload.to_owned(), options) {
            log::warn!("a status message was dropped: {error}");
        }
    }
}
