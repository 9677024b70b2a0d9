//! The MQTT connection: requests and states in; replies, actions, status and health out.
//!
//! We speak MQTT 5 to the broker, which translates for 3.1.1 clients.

mod actions;
mod announced;
mod backlog;
mod discovery;
mod options;
mod peers;
mod requests;
mod states;
mod subscriptions;
mod topics;

pub use options::{as_client, options, test};
pub use topics::Topics;

use super::{mqtt_discovery::Announcements, zigbee2mqtt::Zigbee2mqtt};
use crate::config::Config;
use crate::daemon::{Announcement, Daemon, watchdog};
use anyhow::Result;
use rumqttc::{
    AsyncClient, ConnectReturnCode, ConnectionError, Event, EventLoop, NoticeFailureReason,
    Outgoing, Packet, PublishOptions, SubscribeReasonCode,
};
use std::cell::{Cell, RefCell};
use std::{collections::HashSet, sync::Arc, time::Duration};
use tokio::sync::{Notify, broadcast::error::RecvError, watch};
use tokio::time;
use tokio_util::sync::CancellationToken;

/// Messages that may wait to be sent. Beyond that they are dropped, with a warning.
const OUTBOX: usize = 4096;
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(5);
const UNACKNOWLEDGED: &str = "it did not acknowledge an action before that expired";
/// A broker that is alive answers a message or a ping within one keep-alive, so this leaves it 15 seconds to spare.
const LONGEST_SILENCE: Duration = Duration::from_secs(options::KEEP_ALIVE_S as u64 + 15);
const SILENT: &str = "it has stopped answering";
const GOODBYE: Duration = Duration::from_secs(2);

pub struct Bridge<'a> {
    daemon: &'a Arc<Daemon>,
    config: &'a Config,
    topics: Topics,
    client: AsyncClient,
    /// Connected, with every subscription granted.
    listening: watch::Sender<bool>,
    subscribed: Notify,
    /// Ends the present connection.
    hang_up: RefCell<CancellationToken>,
    backlog: RefCell<backlog::Backlog>,
    zigbee: Option<Zigbee2mqtt>,
    announcements: Option<RefCell<Announcements>>,
    announced: Notify,
    /// Whether the broker still has what was retained when we were last connected.
    broker_remembers: Cell<bool>,
    /// Whether a Home Assistant has told its status on this connection.
    has_heard_hub: Cell<bool>,
    subscriptions: RefCell<subscriptions::Subscriptions>,
    /// The devices' state topics that we have subscribed to, and those among them with a wildcard.
    followed: RefCell<HashSet<String>>,
    wildcards: RefCell<Vec<String>>,
    peers: RefCell<peers::Peers>,
}

/// Serves until `stop` ends, whatever the broker does, and then says goodbye.
pub async fn run<T>(
    config: &Config,
    daemon: &Arc<Daemon>,
    stop: impl Future<Output = T>,
) -> Result<T> {
    let (client, mut events) =
        AsyncClient::builder(options(config)?).capacity(OUTBOX).try_build()?;
    let (listening, subscribed, hang_up, backlog, followed, wildcards, announced) =
        Default::default();
    let (topics, zigbee) = (Topics::new(config), Zigbee2mqtt::new(config)?);
    let peers = peers::Peers::new(config).into();
    let bridge = Bridge {
        daemon,
        config,
        topics,
        client,
        listening,
        subscribed,
        hang_up,
        backlog,
        zigbee,
        announcements: Announcements::with_stored(config).map(RefCell::new),
        announced,
        broker_remembers: false.into(),
        has_heard_hub: false.into(),
        subscriptions: Default::default(),
        followed,
        wildcards,
        peers,
    };
    // Polling is not safe to cancel, so one future does it from start to end.
    let mut connection = std::pin::pin!(bridge.connect(&mut events));
    let result = tokio::select! {
        result = stop => result,
        () = &mut connection => unreachable!("only a goodbye ends the connection"),
        () = bridge.report() => unreachable!("reporting never ends"),
        () = bridge.deliver() => unreachable!("the outlet never closes"),
        () = bridge.pass_on() => unreachable!("the outlet never closes"),
        () = bridge.share_announced() => unreachable!("devices may always change"),
        () = bridge.keep_zigbee_lists() => unreachable!("devices may always change"),
        () = bridge.follow_devices() => unreachable!("devices may always change"),
    };
    if bridge.is_listening() {
        bridge.retain(bridge.topics.status(), "offline");
        if bridge.client.try_disconnect().is_ok() {
            let _ = time::timeout(GOODBYE, connection).await;
        }
    }
    Ok(result)
}

/// `is_greeted` tells whether the broker has answered on this connection. One that speaks only
/// MQTT 3.1.1 hangs up on ours, or answers in a form that we can't read.
pub fn explained(error: &ConnectionError, is_greeted: bool) -> String {
    match error {
        ConnectionError::MqttState(_) | ConnectionError::NotConnAck(_) if !is_greeted => format!(
            "it doesn't answer as a broker with MQTT 5, which piwit needs, such as Mosquitto 1.6 or later; \
             a port with TLS takes mqtts:// ({error})"
        ),
        ConnectionError::ConnectionRefused(
            ConnectReturnCode::NotAuthorized | ConnectReturnCode::BadUserNamePassword,
        ) => {
            format!("it refuses the user or the password ({error})")
        }
        ConnectionError::Io(error) => error.to_string(),
        _ => error.to_string(),
    }
}

impl Bridge<'_> {
    fn is_listening(&self) -> bool {
        *self.listening.borrow()
    }

    /// Keeps the connection up until we disconnect. Nothing here may wait for the outbox, since
    /// only this loop empties it.
    async fn connect(&self, events: &mut EventLoop) {
        let broker = &self.config.mqtt.broker;
        let broker = format!("{}:{}", broker.host, broker.port);
        let (mut retry, mut last_trouble) = (FIRST_RETRY, String::new());
        let (mut last_heard, mut is_greeted) = (time::Instant::now(), false);
        loop {
            let hang_up = self.hang_up.borrow().clone();
            let polled = time::timeout_at(last_heard + LONGEST_SILENCE, events.poll());
            let polled = match hang_up.run_until_cancelled(polled).await {
                None => Err(UNACKNOWLEDGED.into()),
                Some(Err(_)) => Err(SILENT.into()),
                Some(Ok(polled)) => polled.map_err(|error| explained(&error, is_greeted)),
            };
            if let Ok(Event::Incoming(_)) = polled {
                (last_heard, is_greeted) = (time::Instant::now(), true);
            }
            let sent_after = self.is_listening().then(|| self.backlog_since()).flatten();
            let trouble = match polled {
                Ok(Event::Incoming(Packet::Publish(message))) => {
                    self.receive(message, sent_after).await;
                    continue;
                }
                Ok(Event::Incoming(Packet::UnsubAck(_))) => {
                    self.backlog.borrow_mut().note_answer();
                    continue;
                }
                Ok(Event::Incoming(Packet::ConnAck(_))) => match self.subscribe() {
                    Ok(()) => continue,
                    Err(error) => error.to_string(),
                },
                Ok(Event::Incoming(Packet::SubAck(ack))) => {
                    let granted = |code| matches!(code, &SubscribeReasonCode::Success(_));
                    let granted = ack.return_codes.iter().all(granted);
                    self.note_subscribed();
                    // The first answer on a connection is about the request topics.
                    if self.is_listening() {
                        if !granted {
                            let problem = "the broker refuses the topics of some devices, or of the group; check its ACL";
                            self.daemon.set_problem("mqtt", Some(problem.into()));
                        }
                        self.take_next_steps();
                        continue;
                    }
                    if granted {
                        log::info!("connected to {broker}");
                        (retry, last_trouble) = (FIRST_RETRY, String::new());
                        self.daemon.set_problem("broker", None);
                        self.listening.send_replace(true);
                        self.subscribed.notify_one();
                        self.subscribe_to_devices();
                        continue;
                    }
                    format!("it refuses the request topics ({:?}); check its ACL", ack.return_codes)
                }
                Ok(Event::Outgoing(Outgoing::Disconnect)) => return,
                Ok(_) => continue,
                Err(trouble) => trouble,
            };
            self.hang_up.take().cancel();
            self.backlog.borrow_mut().clear();
            self.subscriptions.take();
            [&self.broker_remembers, &self.has_heard_hub].iter().for_each(|it| it.set(false));
            let was_listening = self.listening.send_replace(false);
            events.clean();
            // An action that may not have arrived is not sent again.
            events.drain_pending_as_failed(NoticeFailureReason::SessionReset);
            if was_listening {
                self.forget_states().await;
            }
            if trouble != last_trouble {
                let message = format!("waiting for the broker at {broker}: {trouble}");
                watchdog::status(&message);
                self.daemon.set_problem("broker", Some(message));
                last_trouble = trouble;
            }
            time::sleep(retry).await;
            retry = LAST_RETRY.min(retry * 2);
            (last_heard, is_greeted) = (time::Instant::now(), false);
        }
    }

    /// Publishes the status when it changes or the broker is back, and health at intervals too.
    async fn report(&self) {
        let interval = Duration::from_secs(self.config.service.health_interval.0.into());
        let mut ready = self.daemon.ready.subscribe();
        loop {
            let changed = tokio::select! {
                _ = ready.changed() => true,
                () = self.subscribed.notified() => true,
                () = time::sleep(interval) => false,

            };
            if !self.is_listening() {
                continue;
            }
            self.review_peers();
            self.retain(self.topics.health(), &self.daemon.health().to_string());
            if changed {
                let is_ready = *ready.borrow_and_update();
                if is_ready && let Err(error) = self.join_group() {
                    self.daemon.set_problem("mqtt", Some(format!("can't join the group: {error}")));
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
        self.daemon.set_problem("boxes", peers.warning());
        self.daemon.set_peers(peers.compare(&self.daemon.health()));
    }

    /// What can't be sent at once is of no use later.
    async fn pass_on(&self) {
        let mut announcements = self.daemon.announcements();
        loop {
            let announcement = match announcements.recv().await {
                Ok(announcement) => announcement,
                Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            match announcement {
                _ if !self.is_listening() => {}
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
