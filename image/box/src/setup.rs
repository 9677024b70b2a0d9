//! `piwit-box setup`: from the boot partition's settings to the services' files.
//!
//! A secret leaves the boot partition only after the data partition has it, so a power cut between
//! any two steps loses nothing, and the next boot does the rest.

use crate::imager::Imager;
use crate::places::Places;
use crate::services;
use crate::settings::{Accepted, Settings};
use crate::sheet::Sheet;
use crate::tls::Certificates;
use crate::{Notes, broker};
use anyhow::{Context, Result};
use piwit_base::files;
use piwit_base::password::{self, Hash, OWNER};
use std::fs;

const MADE_PASSWORD: &str = "password.txt";
const HASH: &str = "passwords";
const SECRETS: [&str; 5] =
    ["password", "wifi.password", "mqtt.password", "home_assistant.token", "upstream.api_key"];

pub fn run(places: &Places, notes: &mut Notes) -> Result<()> {
    let _turn = places.lock_access()?;
    // This comes before the first password, so that no power cut lets a new card pass for an old one.
    if places.has_data() && !places.keys.join(HASH).exists() {
        notes.attempt(broker::require_tls_of_owner(places));
    }
    let stored = notes.attempt(Accepted::load(places)).flatten();
    let imager = Imager::read(places, notes);
    let accept = |mut sheet: Sheet| -> Result<_> {
        imager.fill(&mut sheet);
        let earlier = stored.as_ref().map(|stored| &stored.settings);
        let accepted =
            sheet.settings()?.accept(earlier, None, places).context(sheet.name.clone())?;
        services::check(&accepted, places).context(sheet.name.clone())?;
        Ok((sheet, accepted))
    };

    let fresh = Sheet::find(&places.boot).and_then(|sheet| sheet.map(accept).transpose());
    let fresh = fresh.unwrap_or_else(|mistake| {
        notes.problem(format!(
            "{mistake:#}. Until that is mended, the box keeps its earlier settings."
        ));
        None
    });
    let accepted = match (&fresh, &stored) {
        (Some((_, accepted)), _) | (None, Some(accepted)) => accepted.clone(),
        (None, None) => accept(Sheet::template()).map(|(_, plain)| plain).unwrap_or_default(),
    };

    let chosen = Some(&accepted.settings.password).filter(|password| !password.is_empty());
    let chosen =
        chosen.map(|password| Hash::of(password)).transpose()?.map(|hash| hash.line(OWNER));
    let mut passwords = chosen.clone();
    if places.has_data() {
        if let Some((sheet, _)) = fresh {
            notes.attempt(keep(places, &accepted, chosen.as_deref(), sheet, &imager));
        }
        passwords = passwords.or_else(|| notes.attempt(stored_or_made_password(places)));
    }
    if accepted.settings.ssh_key.is_empty() && imager.wants_ssh_by_password {
        notes.problem("SSH takes no password, whatever Imager was told; give an `ssh_key`.");
    }
    describe(&accepted.settings, places, notes);
    services::configure(&accepted, passwords.as_deref(), places)?;
    secure(&accepted.settings, passwords.as_deref(), places, notes)
}

/// Gives the page and the built-in broker their certificate, and the broker its accounts.
fn secure(
    settings: &Settings,
    owner: Option<&str>,
    places: &Places,
    notes: &mut Notes,
) -> Result<()> {
    let mut certificates = Certificates::present(settings.hostname(), places)?;
    notes.attempt(certificates.take_from_card(places).context("your certificate is not used"));
    notes.attempt(certificates.publish(places).and_then(|()| certificates.put_on_card(places)));
    match owner.filter(|_| settings.broker().is_none()) {
        Some(owner) => drop(broker::configure(owner, certificates.in_use(), settings, places)?),
        None => broker::remove(places),
    }
    Ok(())
}

/// Stores the settings, and then clears the boot partition of secrets.
fn keep(
    places: &Places,
    accepted: &Accepted,
    hash: Option<&str>,
    mut sheet: Sheet,
    imager: &Imager,
) -> Result<()> {
    accepted.store(places)?;
    if let Some(hash) = hash {
        files::write(&places.keys.join(HASH), hash.as_bytes())?;
        places.boot.shred(MADE_PASSWORD)?;
    }
    SECRETS.iter().for_each(|key| sheet.blank(key));
    sheet.save(&places.boot)?;
    imager.remove(&places.boot)
}

fn stored_or_made_password(places: &Places) -> Result<String> {
    let path = places.keys.join(HASH);
    if !path.exists() {
        let password = password::make()?;
        places.boot.write(MADE_PASSWORD, &password)?;
        files::write(&path, Hash::of(&password)?.line(OWNER).as_bytes())?;
    }
    Ok(fs::read_to_string(path)?)
}

fn describe(settings: &Settings, places: &Places, notes: &mut Notes) {
    let host = format!("{}.local", settings.hostname());
    notes.say(format!("Name: {host}"));
    let password = match places.boot.0.join(MADE_PASSWORD).exists() {
        true => format!("the password in {MADE_PASSWORD}"),
        false => "your password".into(),
    };
    if places.has_data() {
        notes.say(format!("Page: https://{host}, with {password}"));
        notes.say(match settings.broker() {
            Some(broker) => format!("Broker: {broker}"),
            None => format!("Broker: mqtts://{host}:8883, as the user piwit with {password}. Devices get accounts of their own on the page."),
        });
    } else {
        notes.say(
            "The stored passwords can't be read. For Wi-Fi, put its password in piwit.toml again.",
        );
    }
    let user = if settings.ssh_user.is_empty() { "piwit" } else { &settings.ssh_user };
    notes.say(match settings.ssh_key.is_empty() {
        true => "SSH: off".into(),
        false => format!("SSH: {user}@{host}"),
    });
}
