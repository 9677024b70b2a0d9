//! Restoring a backup. piwit checks it and places its files; the settings go to the boot partition.

use crate::news::Topic;
use crate::places::Places;
use crate::programs;
use crate::services;
use crate::settings::{ACCESS, Accepted};
use crate::sheet::{OLD_NAME, Sheet};
use anyhow::{Context, Result};
use std::path::Path;
use toml::Table;

const CERTIFICATE: &str = "mqtt-ca.pem";

/// Returns whether the settings have changed.
pub fn run(backup: &Path, places: &Places) -> Result<bool> {
    Topic::Restore.tell_for_now("it is under way.", places)?;
    let (said, has_changed) =
        restore(backup, places).unwrap_or_else(|error| (format!("{error:#}"), false));
    Topic::Restore.tell(&said, places)?;
    Ok(has_changed)
}

fn restore(backup: &Path, places: &Places) -> Result<(String, bool)> {
    let piwit = |flags: &[&str]| {
        let mut piwit = programs::piwit_as_daemon(places)?;
        programs::run(piwit.args(["restore", "--for-box"]).args(flags).arg(backup))
    };
    let (settings, certificate): (Option<String>, _) = serde_json::from_str(&piwit(&["--check"])?)?;
    let change = settings.map(|settings| check(&settings, certificate, places)).transpose();
    let change = change.context("the backup is refused, and nothing has changed")?;

    let said = piwit(&[])?;
    let Some(Change { old, new, certificate }) = change else { return Ok((said, false)) };
    if !certificate.is_empty() {
        places.boot.write(CERTIFICATE, &certificate)?;
    }
    new.replace(old, &places.boot)?;
    Ok((format!("{said} The earlier settings are in {OLD_NAME}."), true))
}

struct Change {
    old: Option<Sheet>,
    new: Sheet,
    certificate: String,
}

fn check(settings: &str, certificate: Option<String>, places: &Places) -> Result<Change> {
    let (mut settings, present): (Table, _) = (settings.parse()?, Accepted::present(places)?);
    // Through `Settings`, so that no other spelling of a key gets by.
    settings = Table::try_from(Sheet::of(&settings)?.settings()?)?;
    settings.retain(|key, _| !ACCESS.contains(&key));
    let mut new = Sheet::of(&settings)?;
    new.fill("ssh_key", &present.settings.ssh_key.as_str().into());
    new.fill("ssh_user", &present.settings.ssh_user.as_str().into());
    if !new.text("mqtt.ca_file").is_empty() {
        new.set("mqtt.ca_file", CERTIFICATE);
    }
    let certificate = certificate.unwrap_or(present.certificate);
    let accepted = new.settings()?.accept(None, Some(&certificate), places)?;
    services::check(&accepted, places)?;
    Ok(Change { old: Sheet::find(&places.boot)?, new, certificate: accepted.certificate })
}
