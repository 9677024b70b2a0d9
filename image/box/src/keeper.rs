//! `piwit-box keep`: gives the broker each change of its accounts, and renews the certificate.

use crate::broker;
use crate::places::Places;
use crate::programs::{self, systemctl};
use crate::settings::Accepted;
use crate::tls::Certificates;
use anyhow::Result;
use piwit_base::accounts::BrokerStatus;
use piwit_base::{files, stores::Store};
use std::time::{Duration, Instant};
use std::{fs, process::Command, thread};

/// The page waits for a new account to be in use.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How often the certificate's dates and the broker's log are looked at.
const REVIEW_EVERY: Duration = Duration::from_secs(60);
/// A log-in takes two lines.
const LOG_LINES: &str = "--lines=20000";

pub fn run(places: &Places) -> Result<()> {
    let stamp = || {
        places.state.join(Store::Accounts.entry()).metadata().ok().map(|about| files::stamp(&about))
    };
    loop {
        let (seen, reviewed) = (stamp(), Instant::now());
        let log = || {
            let flags = ["--unit=mosquitto", "--output=cat", LOG_LINES];
            programs::run(Command::new("journalctl").args(flags)).unwrap_or_default()
        };
        let reload = || systemctl(&["try-reload-or-restart", "mosquitto"]).map(drop);
        if let Err(error) = review(places, reload, log) {
            eprintln!("{error:#}");
        }
        while stamp() == seen && reviewed.elapsed() < REVIEW_EVERY {
            thread::sleep(LOOK_EVERY);
        }
    }
}

/// `reload` has the broker read its files again, and `log` gives its log.
pub fn review(
    places: &Places,
    reload: impl Fn() -> Result<()>,
    log: impl Fn() -> String,
) -> Result<()> {
    let _turn = places.lock_access()?;
    let settings = Accepted::present(places)?.settings;
    let certificates = Certificates::present(settings.hostname(), places)?;
    let stored = certificates.publish(places);
    if !broker::folder(places).exists() {
        return stored;
    }
    let owner = fs::read_to_string(places.run.join("config/passwords"))?;
    let (mut status, has_changed) =
        broker::configure(&owner, certificates.in_use(), &settings, places)?;
    if has_changed {
        reload()?;
    }
    if let Some(clients) = &mut status.plain_owner_clients {
        *clients = broker::plain_owner_clients(&log());
    }
    let path = places.run.join("config").join(BrokerStatus::FILE);
    files::update(&path, &serde_json::to_string(&status)?).and(stored)
}
