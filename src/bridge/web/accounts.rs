//! The page's requests about the accounts of the SD image's broker.
//!
//! They are stored here, and `piwit-box` gives them to the broker.

use super::answer::{self, Answer, in_field};
use super::transfer::blocking;
use super::{Server, Site, Visit};
use crate::base::accounts::{Account, Accounts, BrokerStatus, Role};
use crate::base::password::{self, Hash};
use crate::base::{stores::Store, versioned::Versioned};
use crate::config::Config;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::{sleep, timeout};

/// How long the broker gets to take a change. It is looked for twice a second.
const PATIENCE: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(200);
const REPORT_EVERY: Duration = Duration::from_secs(2);

/// None unless this is the SD image, with its own broker.
fn broker(config: &Config) -> Option<BrokerStatus> {
    serde_json::from_slice(&std::fs::read(config.of_box(BrokerStatus::FILE)?).ok()?).ok()
}

/// Tells health of the broker's accounts.
pub async fn watch(Site { server, daemon }: Site) {
    if !server.config.on_box {
        return;
    }
    loop {
        let status = broker(&server.config).unwrap_or_default();
        let advice = status.plain_owner_clients.map(|clients| {
            let step = match &clients[..] {
                [] => "no client has used it so since the start".into(),
                all => format!("give these clients accounts of their own: {}", all.join(", ")),
            };
            format!("the box's password still works without TLS, on port 1883; {step}")
        });
        daemon.set_problem("plain_password", advice);
        daemon.set_problem("broker_accounts", status.problem);
        sleep(REPORT_EVERY).await;
    }
}

pub async fn list(visit: Visit) -> Answer {
    let (config, state) = (&visit.server.config, visit.server.config.state()?);
    let Some(status) = broker(config) else {
        return Ok(answer::json(&json!({ "status": "ok", "accounts": null })));
    };
    let without_hash = |it: &Account| {
        let mut shown = json!(it.role);
        shown["name"] = it.name.clone().into();
        shown
    };
    let all = blocking(move || state.read::<Accounts>()).await?.accounts;
    Ok(answer::json(&json!({
        "status": "ok",
        "accounts": Value::from_iter(all.iter().map(without_hash)),
        "plain_owner_clients": status.plain_owner_clients,
    })))
}

/// The reply has the new password, which is never shown again.
pub async fn add(mut visit: Visit) -> Answer {
    #[derive(Deserialize)]
    struct Wanted {
        name: String,
        #[serde(flatten)]
        role: Role,
    }
    let (Wanted { name, role }, password) = (visit.json().await?, password::make()?);
    let prefix = format!("{}/", visit.server.config.mqtt.prefix.0);
    if matches!(&role, Role::Device { topic } if format!("{topic}/").starts_with(&prefix)) {
        return Err(in_field("topic", "A device can't have piwit's own topics.").into());
    }
    let account = Account { name, role, hash: Hash::of(&password)? };
    change(&visit.server, |all| all.accounts.push(account)).await?;
    Ok(answer::json(&json!({ "status": "ok", "password": password })))
}

pub async fn revoke(visit: Visit) -> Answer {
    let name = visit.given("name").to_owned();
    let take =
        move |all: &mut Accounts| Vec::from_iter(all.accounts.extract_if(.., |it| it.name == name));
    let gone = change(&visit.server, take).await?;
    visit
        .server
        .ways_back
        .offer(async |site| change(&site.server, |all| all.accounts.extend(gone)).await)
}

pub async fn require_tls_of_owner(visit: Visit) -> Answer {
    if visit.given("anyway") != "true" {
        let clients = broker(&visit.server.config).and_then(|it| it.plain_owner_clients);
        let cut_off = clients
            .filter(|it| !it.is_empty())
            .map(|it| format!(" It cuts off: {}.", it.join(", ")));
        return answer::consent(format!("This can't be undone.{}", cut_off.unwrap_or_default()));
    }
    change(&visit.server, |all| all.owner_needs_tls = true).await?;
    answer::ok()
}

/// Returns once the broker has the change.
async fn change<T: Send + 'static>(
    server: &Server,
    edit: impl FnOnce(&mut Accounts) -> T + Send + 'static,
) -> Result<T> {
    let (_turn, state) = (server.writing.lock().await, server.config.state()?);
    ensure!(broker(&server.config).is_some(), "Accounts are for the SD image's own broker.");
    let saved = blocking(move || {
        let mut all = state.read::<Accounts>()?;
        let result = edit(&mut all);
        all.check().map_err(|why| {
            let why = why.to_string();
            in_field(if why.contains("topic") { "topic" } else { "name" }, why)
        })?;
        // A spare copy in memory would not reach the broker.
        let (path, mode) = (state.path(Store::Accounts), Store::Accounts.about().mode);
        crate::base::files::write_with_mode(&path, &all.to_json(), mode)
            .map(|()| (all.revision(), result))
    });
    let (revision, result) = saved.await?;
    let is_in_use = async {
        while broker(&server.config).is_none_or(|status| status.revision != revision) {
            sleep(LOOK_EVERY).await;
        }
    };
    let taken = timeout(PATIENCE, is_in_use).await.ok();
    taken
        .map(|()| result)
        .context("That is stored, but the broker has not taken it. Restart the box.")
}
