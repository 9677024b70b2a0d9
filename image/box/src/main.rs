//! Sets the SD image up at each boot, and reports on it. Each subcommand is one systemd unit.
//!
//! What a subcommand prints is meant for the owner: its unit keeps it, and `report` puts it into
//! `status.txt`.
//!
//! The initramfs chooses the slot, since Debian's kernel has no `tryboot`. RAUC sets it through
//! `/usr/lib/piwit/slots`. The units are in `image/root`:
//!
//! - `piwit-card` checks, grows and mounts the data partition. It never formats.
//! - `piwit-setup` applies the settings. The boot partition is writable only while a file changes.
//! - `piwit-keeper` gives the broker its accounts, and renews the certificate, by the latest date
//!   that the box has seen.
//! - `piwit-inbox` and `piwit-stick@` copy files. Each gets its name only when it is whole.
//! - `piwit-self-test` tests the model, before piwit starts.
//! - `piwit-trial` keeps a new system if piwit has passed that and started, or else restarts the
//!   box.
//! - `piwit-upkeep` restores a backup, changes the model, or has RAUC install an update.
//! - `piwit-report` writes `status.txt` when it would differ. In a boot's first 3 minutes, only
//!   `online` or a new problem replaces the last boot's.

mod acl;
mod boot;
mod broker;
mod catalogues;
mod certificate;
mod deliveries;
mod imager;
mod inbox;
mod keeper;
mod ledger;
mod news;
mod places;
mod programs;
mod report;
mod self_test;
mod services;
mod settings;
mod setup;
mod sheet;
#[cfg(test)]
mod tests;
mod tls;
mod upkeep;
mod wifi_key;

use anyhow::{Result, anyhow};
use places::Places;
use std::{fmt::Display, process::ExitCode};

const PROBLEM: &str = "PROBLEM: ";

/// Lines for `status.txt`.
#[derive(Default)]
struct Notes(Vec<String>);

impl Notes {
    fn say(&mut self, line: impl Display) {
        self.0.push(format!("{line:#}").replace(char::is_control, " ").trim().into());
    }

    fn problem(&mut self, problem: impl Display) {
        self.say(format!("{PROBLEM}{problem:#}"));
    }

    /// The value, or a note of why there is none.
    fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.problem(error)).ok()
    }
}

fn main() -> ExitCode {
    let (places, mut notes) = (Places::under("/".as_ref()), Notes::default());
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["setup"] => setup::run(&places, &mut notes),
        ["take-card"] => inbox::take_card(&places, &mut notes),
        ["take-stick", folder, id] => inbox::take_stick(&places, folder.as_ref(), id, &mut notes),
        ["self-test"] => self_test::run(&places, &mut notes),
        ["judge"] => upkeep::update::judge(&places),
        ["upkeep"] => upkeep::run(&places),
        ["keep"] => keeper::run(&places),
        ["report"] => report::run(&places),
        _ => Err(anyhow!(
            "usage: piwit-box setup|take-card|take-stick FOLDER ID|self-test|judge|upkeep|keep|report"
        )),
    };
    let done = notes.attempt(result);
    notes.0.iter().for_each(|line| println!("{line}"));
    done.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
