//! Tells systemd how we are. Without its socket, all of this does nothing.

use super::Daemon;
use crate::engine::pulse;
use sd_notify::NotifyState;
use std::time::Duration;

/// How long start-up may go without progress. With progress it may take as long as it needs.
const START_PATIENCE_USEC: u32 = 90_000_000;

/// Reports readiness, and pings for as long as the model thread makes progress. Never returns.
pub async fn run(daemon: &Daemon) {
    let timeout = sd_notify::watchdog_enabled();
    let period = timeout.map_or(Duration::MAX, |timeout| timeout / 4).min(Duration::from_secs(5));
    let (mut ready, mut seen) = (daemon.ready.subscribe(), 0);
    status("loading the model");
    loop {
        if tokio::time::timeout(period, ready.changed()).await.is_ok() {
            notify(NotifyState::Ready);
        }
        if std::mem::replace(&mut seen, pulse()) == seen {
            continue;
        }
        if timeout.is_some() {
            notify(NotifyState::Watchdog);
        }
        if !*ready.borrow() {
            notify(NotifyState::ExtendTimeoutUsec(START_PATIENCE_USEC));
        }
    }
}

/// Sets the line that `systemctl status` shows.
pub fn status(text: &str) {
    notify(NotifyState::Status(&text.replace('\n', " ")));
}

pub fn stopping() {
    notify(NotifyState::Stopping);
}

fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        log::warn!("can't reach systemd: {error}");
    }
}
