//! The built-in broker's files: who may log in on which port, to do what, and its certificate.

use crate::certificate::Identity;
use crate::places::Places;
use crate::settings::Settings;
use crate::{acl, tls};
use anyhow::{Context, Result};
use piwit_base::accounts::{Accounts, BrokerStatus, Role};
use piwit_base::files;
use piwit_base::password::OWNER;
use piwit_base::state_folder::StateFolder;
use std::collections::{BTreeSet, HashMap};
use std::{fs, path::PathBuf};

/// In the data partition. A card from before TLS lacks it, until its owner has moved the clients.
const OWNER_NEEDS_TLS: &str = "owner-needs-tls";
const PLAIN_PORT: &str = "1883";
/// Health names no more clients.
const MAX_NAMED: usize = 20;

/// The broker's unit copies its files from here. Without them, it does not start.
pub fn folder(places: &Places) -> PathBuf {
    places.run.join("private/broker")
}

/// From now on, the owner's password works only over TLS.
pub fn require_tls_of_owner(places: &Places) -> Result<()> {
    files::update(&places.keys.join(OWNER_NEEDS_TLS), "").map(drop)
}

/// `owner` is the owner's line of a password file. Returns what the broker will have, and whether
/// that has changed. Accounts that can't be read leave only the owner's.
pub fn configure(
    owner: &str,
    identity: &Identity,
    settings: &Settings,
    places: &Places,
) -> Result<(BrokerStatus, bool)> {
    let read = StateFolder::new(&places.state, "").read::<Accounts>();
    let read = read.and_then(|all| all.check().map(|()| all));
    let read = read.context("the broker's accounts can't be read; restore a backup");
    let problem = read.as_ref().err().map(|error| format!("{error:#}"));
    let all = read.unwrap_or_default();
    if all.owner_needs_tls {
        require_tls_of_owner(places)?;
    }
    let is_owner_plain = places.has_data() && !places.keys.join(OWNER_NEEDS_TLS).exists();
    let lines = |only_devices: bool| {
        let each = all.accounts.iter();
        let each = each.filter(|it| !only_devices || matches!(it.role, Role::Device { .. }));
        each.map(|it| it.hash.line(&it.name)).collect::<String>()
    };
    let mut has_changed = false;
    for (name, text) in [
        (tls::CERTIFICATE, identity.certificate.clone()),
        (tls::KEY, identity.key.clone()),
        ("acl", acl::of(&all.accounts, settings)),
        ("plain-passwords", if is_owner_plain { owner } else { "" }.to_owned() + &lines(true)),
        ("passwords", owner.to_owned() + &lines(false)),
    ] {
        has_changed |= files::update(&folder(places).join(name), &text)?;
    }
    let plain_owner_clients = is_owner_plain.then(Vec::new);
    Ok((BrokerStatus { revision: all.revision(), plain_owner_clients, problem }, has_changed))
}

/// The clients that have logged in as the owner on the plain port, by Mosquitto's log.
pub fn plain_owner_clients(log: &str) -> Vec<String> {
    let (mut ports, mut clients) = (HashMap::new(), BTreeSet::new());
    for line in log.lines() {
        let after = |start, middle| line.strip_prefix(start)?.split_once(middle);
        if let Some((peer, port)) = after("New connection from ", " on port ") {
            ports.insert(peer, port.trim_end_matches('.'));
        } else if let Some((peer, rest)) = after("New client connected from ", " as ")
            && ports.get(peer) == Some(&PLAIN_PORT)
            && rest.ends_with(&format!(", u'{OWNER}')."))
        {
            // A client's id may be new at each log-in, so its address tells it.
            clients.insert(peer.rsplit_once(':').map_or(peer, |(address, _)| address));
        }
    }
    clients.into_iter().take(MAX_NAMED).map(Into::into).collect()
}

/// Nothing is left of a broker that an existing one has replaced.
pub fn remove(places: &Places) {
    let _ = fs::remove_dir_all(folder(places));
}
