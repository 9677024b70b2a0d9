//! Home Assistant's WebSocket API: its exposed entities and their states in, service calls out.

mod lookups;
mod registry;
mod services;
mod socket;

use crate::act::Receipt;
use crate::config::{HomeAssistant, Site};
use crate::daemon::{Daemon, Message, Shipment};
use crate::home::{DeviceSource, Failure, Outgoing, Outlet, StateCache};
use anyhow::{Result, bail, ensure};
use lookups::Lookup;
use rumqttc::tokio_rustls::rustls::ClientConfig;
use serde_json::{Map, Value, json};
use socket::Socket;
use std::collections::{HashMap, HashSet};
use std::{sync::Arc, time::Duration};
use tokio::sync::oneshot;
use tokio::time::{Instant, interval, sleep, sleep_until};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// Home Assistant may ban an address whose log-in keeps failing.
const RETRY_WHEN_REFUSED: Duration = Duration::from_secs(3600);
const PING_EVERY: Duration = Duration::from_secs(30);
/// Changes come in bursts. And an entity outside the registry is exposed or hidden with no event.
const REREAD_SOON: Duration = Duration::from_secs(1);
const REREAD_EVERY: Duration = Duration::from_secs(300);
/// The least time that Home Assistant gets to show that a call has arrived.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
const EVENTS: [&str; 5] = [
    "state_changed",
    "entity_registry_updated",
    "device_registry_updated",
    "area_registry_updated",
    "floor_registry_updated",
];

#[derive(Clone)]
pub struct Link {
    site: Site,
    token: String,
    tls: Option<Arc<ClientConfig>>,
}

/// What we wait for an answer to.
enum Awaited {
    /// One of `registry::LISTS`, or the entities' entries.
    List(&'static str),
    Call(oneshot::Sender<Receipt>),
    /// What a call needs to know first. The call is to be made by then.
    Lookup(oneshot::Sender<Receipt>, Lookup, Instant),
    Pipelines,
    Ping,
}

struct Session<'a> {
    daemon: &'a Daemon,
    socket: Socket,
    awaited: HashMap<u64, Awaited>,
    lists: Map<String, Value>,
    exposed: HashSet<String>,
    reread: Instant,
    /// For each call that may not have arrived: the id of the ping after it, and when it expires.
    answer_by: Vec<(u64, Instant)>,
}

impl Link {
    pub fn new(settings: &HomeAssistant) -> Result<Option<Self>> {
        let (site, token) = match (&settings.url, &settings.token) {
            (Some(site), Some(token)) => (site.clone(), token.trim().into()),
            (None, None) => return Ok(None),
            _ => bail!("[home_assistant] needs both a `url` and a `token`"),
        };
        ensure!(
            site.tls || settings.ca_file.is_none(),
            "[home_assistant] has a ca_file, so the url must be https://"
        );
        let tls = site.tls.then(|| crate::tls::config(settings.ca_file.as_deref())).transpose()?;
        Ok(Some(Self { site, token, tls }))
    }

    /// Whether it answers, and takes the token.
    pub async fn test(self) -> Result<()> {
        Socket::open(&self.site, self.tls, &self.token).await.map(drop)
    }

    /// The headers with which it takes a connection. That needs no log-in.
    pub async fn greeting(&self) -> Result<axum::http::HeaderMap> {
        Socket::greeting(&self.site, self.tls.clone()).await
    }

    pub async fn run(self, daemon: Arc<Daemon>) {
        let mut retry = FIRST_RETRY;
        loop {
            let started = Instant::now();
            let Err(error) = self.serve(&daemon).await;
            // The entities stay, so that a command for one is told what is wrong.
            daemon
                .tell(Message::ForgetStates(Box::new(|key| !StateCache::is_of_broker(key))))
                .await;
            let Site { host, port, .. } = &self.site;
            daemon.set_problem(
                "home_assistant",
                Some(format!("Home Assistant at {host}:{port}: {error:#}")),
            );
            retry = if started.elapsed() > LAST_RETRY {
                FIRST_RETRY
            } else {
                LAST_RETRY.min(retry * 2)
            };
            sleep(if error.is::<socket::Refused>() { RETRY_WHEN_REFUSED } else { retry }).await;
        }
    }

    async fn serve(&self, daemon: &Daemon) -> Result<std::convert::Infallible> {
        let mut socket = Socket::open(&self.site, self.tls.clone(), &self.token).await?;
        for event in EVENTS {
            socket.send(json!({ "type": "subscribe_events", "event_type": event })).await?;
        }
        let (awaited, lists, exposed) = Default::default();
        let mut session = Session {
            daemon,
            socket,
            awaited,
            lists,
            exposed,
            reread: Instant::now(),
            answer_by: Vec::new(),
        };
        let (mut shipments, mut pings) =
            (daemon.open_outlet(Outlet::HomeAssistant), interval(PING_EVERY));
        pings.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let expiry = session.answer_by.iter().map(|(_, deadline)| *deadline).min();
            tokio::select! {
                message = session.socket.receive() => session.take(message?).await?,
                Some(shipment) = shipments.next() => session.call(shipment).await?,
                () = sleep_until(session.reread) => session.read_lists().await?,
                // Only the end of the connection keeps a call that is stuck from arriving late.
                () = sleep_until(expiry.unwrap_or(session.reread)), if expiry.is_some() => {
                    bail!("it was silent until an action expired")
                }
                _ = pings.tick() => session.ping().await?,
            }
        }
    }
}

impl Session<'_> {
    async fn ask(&mut self, message: Value, awaited: Awaited) -> Result<()> {
        self.awaited.insert(self.socket.send(message).await?, awaited);
        Ok(())
    }

    async fn ping(&mut self) -> Result<()> {
        ensure!(
            !self.awaited.values().any(|awaited| matches!(awaited, Awaited::Ping)),
            "it has stopped answering"
        );
        self.awaited.retain(|_, awaited| !matches!(awaited, Awaited::Call(to) | Awaited::Lookup(to, ..) if to.is_closed()));
        self.ask(json!({ "type": "ping" }), Awaited::Ping).await
    }

    async fn read_lists(&mut self) -> Result<()> {
        self.reread = Instant::now() + REREAD_EVERY;
        self.lists.clear();
        self.awaited.retain(|_, awaited| !matches!(awaited, Awaited::List(_)));
        for list in registry::LISTS {
            self.ask(json!({ "type": list }), Awaited::List(list)).await?;
        }
        self.ask(json!({ "type": "assist_pipeline/pipeline/list" }), Awaited::Pipelines).await
    }

    async fn call(&mut self, (delivery, receipt): Shipment) -> Result<()> {
        let (service, data, deadline) = match delivery.open(std::time::Instant::now()) {
            Ok((Outgoing::Call { service, data }, Some(deadline))) => {
                (service, data, deadline.into())
            }
            Ok(_) => unreachable!("a message goes to the broker"),
            Err(reason) => {
                let _ = receipt.send(Err(reason));
                return Ok(());
            }
        };
        match Lookup::before(&service, &data) {
            Some((first, lookup)) => {
                self.ask(first, Awaited::Lookup(receipt, lookup, deadline)).await?
            }
            None => self.ask(services::message(&service, data), Awaited::Call(receipt)).await?,
        }
        // A service may take long, but the answer to a ping shows that its call has arrived.
        let deadline = deadline.max(Instant::now() + LEAST_PATIENCE);
        let ping = self.socket.send(json!({ "type": "ping" })).await?;
        self.answer_by.push((ping, deadline));
        Ok(())
    }

    async fn take(&mut self, mut message: Value) -> Result<()> {
        // An answer shows that all before it has arrived. An event has its subscription's old id.
        self.answer_by.retain(|(ping, _)| message["id"].as_u64().is_none_or(|id| id + 1 < *ping));
        if message["type"] == "event" {
            self.follow(&message["event"]).await;
            return Ok(());
        }
        let Some(awaited) = message["id"].as_u64().and_then(|id| self.awaited.remove(&id)) else {
            return Ok(());
        };
        let error = message["error"]["message"]
            .as_str()
            .map(|error| error.trim_end_matches('.').to_owned());
        match (awaited, error) {
            (Awaited::Ping, _) => {}
            (Awaited::List(list), Some(error)) => {
                bail!("it refuses {list} ({error}); the token must be an administrator's")
            }
            (Awaited::List(list), None) => self.take_list(list, message["result"].take()).await?,
            (Awaited::Call(to) | Awaited::Lookup(to, ..), Some(error)) => {
                drop(to.send(Err(Failure::Refused(Outlet::HomeAssistant, error))))
            }
            (Awaited::Call(to), None) => drop(to.send(Ok(()))),
            (Awaited::Lookup(to, lookup, deadline), None) => match lookup.after(&message["result"])
            {
                Ok(call) if Instant::now() < deadline && !to.is_closed() => {
                    self.ask(call, Awaited::Call(to)).await?
                }
                Ok(_) => drop(to.send(Err(Failure::Expired))),
                Err(failure) => drop(to.send(Err(failure))),
            },
            // Without Assist, there are none to list.
            (Awaited::Pipelines, _) => {
                self.daemon.set_problem("pipeline", registry::bypass(&message["result"]))
            }
        }
        Ok(())
    }

    async fn take_list(&mut self, list: &'static str, content: Value) -> Result<()> {
        if list == registry::EXPOSED {
            self.exposed = registry::exposed(&content);
            // The events are subscribed to by now, so no later change is missed.
            self.ask(json!({ "type": registry::STATES }), Awaited::List(registry::STATES)).await?;
        }
        if let Some(states) = content.as_array().filter(|_| list == registry::STATES) {
            for state in states {
                self.keep_state(&state["entity_id"], state).await;
            }
            let entries = json!({ "type": registry::ENTRIES, "entity_ids": registry::reachable(&content, &self.exposed) });
            self.ask(entries, Awaited::List(registry::ENTRIES)).await?;
        }
        self.lists.insert(list.into(), content);
        if !self.awaited.values().any(|awaited| matches!(awaited, Awaited::List(_))) {
            let lists = std::mem::take(&mut self.lists).into();
            let (found, rooms) = registry::read(&lists, &self.exposed);
            self.daemon.set_problem("home_assistant", None);
            self.daemon.tell(Message::Rooms(registry::rooms(&lists), rooms)).await;
            self.daemon.tell(Message::Discovered(DeviceSource::HomeAssistant, found)).await;
        }
        Ok(())
    }

    async fn follow(&mut self, event: &Value) {
        let Value::Object(data) = &event["data"] else { return };
        let [id, old, new] = ["entity_id", "old_state", "new_state"]
            .map(|key| data.get(key).unwrap_or(&Value::Null));
        let name = |state: &Value| state["attributes"]["friendly_name"].clone();
        if event["event_type"] != "state_changed"
            || old.is_null()
            || new.is_null()
            || name(old) != name(new)
        {
            self.reread = self.reread.min(Instant::now() + REREAD_SOON);
        }
        if event["event_type"] == "state_changed" {
            self.keep_state(id, new).await;
        }
    }

    async fn keep_state(&self, id: &Value, state: &Value) {
        if let Some(id) = id.as_str().filter(|id| self.exposed.contains(*id)) {
            self.daemon.tell(services::kept_state(id, state)).await;
        }
    }
}
