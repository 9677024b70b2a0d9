//! The other boxes on our prefix, as their status and health show them, and whose a request is.

use crate::config::Config;
use crate::daemon::{Operation, Request, issuer};

use crate::base::json::plain;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// With those that are offline, whose status the broker still has.
const MAX_PEERS: usize = 1024;
const MAX_HEALTH_BYTES: usize = 256 << 10;
/// How long another box of our name is warned of, after its last sign.
const NAMESAKE_WARNING: Duration = Duration::from_secs(60);

pub struct Peers {
    node: String,
    group: Option<String>,
    all: BTreeMap<String, Peer>,
    connections: u32,
    namesake_heard: Option<Instant>,
}

#[derive(Default)]
struct Peer {
    is_online: bool,
    group: Option<String>,
    /// Of its catalogue and of its documents.
    fingerprints: [Option<String>; 2],
    /// A broker that restarts may keep the `online` of a box that is gone, so health must go on coming.
    trusted_until: Option<Instant>,
}

pub enum Route {
    Here,
    To(String),
    Offline(String),
}

fn fingerprints(health: &Value) -> [Option<String>; 2] {
    ["commands", "documents"].map(|part| health[part]["fingerprint"].as_str().map(Into::into))
}

impl Peers {
    pub fn new(config: &Config) -> Self {
        let (node, group) = (config.node.0.clone(), config.group.clone().map(|group| group.0));
        Self { node, group, all: BTreeMap::new(), connections: 0, namesake_heard: None }
    }

    /// The broker is about to send all that it has retained.
    pub fn start_afresh(&mut self) {
        self.all.clear();
        self.connections = self.connections.saturating_add(1);
    }

    pub fn hear_status(&mut self, node: &str, status: &[u8]) {
        if let Some(peer) = self.entry(node) {
            peer.is_online = status == b"online";
        }
    }

    /// `instance` is that of this process.
    pub fn hear_health(&mut self, node: &str, health: &[u8], instance: &str) {
        let health = Some(health).filter(|health| health.len() <= MAX_HEALTH_BYTES);
        let Some(Ok(health)) = health.map(serde_json::from_slice::<Value>) else { return };
        // Two of one name throw each other off the broker. At first, it is only our own last run.
        if node == self.node && self.connections > 1 && health["instance"] != instance {
            self.namesake_heard = Some(Instant::now());
        }
        if let Some(peer) = self.entry(node) {
            let interval = health["health_interval"].as_u64().unwrap_or(10).min(3600);
            peer.trusted_until = Some(Instant::now() + Duration::from_secs(3 * interval + 10));
            peer.group = health["group"].as_str().map(Into::into);
            peer.fingerprints = fingerprints(&health);
        }
    }

    fn entry(&mut self, node: &str) -> Option<&mut Peer> {
        let has_room = self.all.len() < MAX_PEERS || self.all.contains_key(node);
        (has_room && node != self.node).then(|| self.all.entry(node.into()).or_default())
    }

    /// Those that are online, and either in our group or not.
    fn online(&self, in_group: bool) -> impl Iterator<Item = (&String, &Peer)> {
        self.all.iter().filter(move |(_, peer)| {
            let is_trusted = peer.trusted_until.is_some_and(|until| Instant::now() < until);
            peer.is_online
                && is_trusted
                && in_group == (self.group.is_some() && peer.group == self.group)
        })
    }

    pub fn is_member(&self, node: &str) -> bool {
        self.group.is_some() && self.all.get(node).is_some_and(|peer| peer.group == self.group)
    }

    /// For health: whether each box of the group has what we have.
    pub fn compare(&self, own_health: &Value) -> Value {
        let [catalogue, documents] = fingerprints(own_health);
        let compare = |(name, peer): (&String, &Peer)| {
            let [same_catalogue, same_documents] =
                [peer.fingerprints[0] == catalogue, peer.fingerprints[1] == documents];
            (
                name.clone(),
                json!({ "same_catalogue": same_catalogue, "same_documents": same_documents }),
            )
        };
        self.online(true).map(compare).collect::<Map<_, _>>().into()
    }

    pub fn warning(&self) -> Option<String> {
        if self.namesake_heard.is_some_and(|heard| heard.elapsed() < NAMESAKE_WARNING) {
            return Some(format!(
                "another box is called {} too; give each its own `node`",
                self.node
            ));
        }
        let rivals: Vec<_> = self.online(false).take(5).map(|(name, _)| &**name).collect();
        (!rivals.is_empty()).then(|| {
            format!(
                "this prefix is also served by {}, so each command is carried out more than once; \
                 give the boxes one `group`, or each its own `prefix`",
                rivals.join(", ")
            )
        })
    }

    /// A dialogue must stay with one box, and a repeated command must meet the box that knows its id.
    pub fn route(&self, operation: Operation, request: &Request, is_shared: bool) -> Route {
        if self.group.is_none() || !matches!(operation, Operation::Intent | Operation::Say) {
            return Route::Here;
        }
        let members = || self.online(true).map(|(name, _)| &**name).chain([&*self.node]);
        let id = request.id.as_ref().filter(|_| operation == Operation::Say).map(plain);
        let tokens = [&request.confirmation, &request.session];
        let owner = match tokens.into_iter().flatten().find_map(|token| issuer(token)) {
            Some(node) if !members().any(|member| member == node) => {
                return Route::Offline(node.into());
            }
            Some(node) => Some(node),
            // Every box ranks the boxes alike, and a box that leaves moves only its own share.
            None => request.session.clone().or(id).filter(|_| is_shared).and_then(|key| {
                members().max_by_key(|name| Sha256::digest(format!("{name}/{key}")).to_vec())
            }),
        };
        owner.filter(|owner| *owner != self.node).map_or(Route::Here, |it| Route::To(it.into()))
    }
}
