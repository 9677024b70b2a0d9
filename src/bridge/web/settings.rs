//! The settings that the page may change. A secret is taken, and never given out.

use super::answer::{self, Answer};
use super::catalogues::without_place;
use super::transfer::blocking;
use super::{Visit, toml_file, upkeep};
use crate::backup::Settings;
use crate::base::files::{self, Source};
use crate::base::inbox;
use crate::base::settings_change::{self, SettingsChange};
use crate::bridge::{Bridges, home_assistant::Link, mqtt};
use crate::config::Config;
use crate::daemon::TimeSource;
use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::os::unix::fs::PermissionsExt;
use std::{fs, io::Write, path::Path};
use toml_edit::DocumentMut;

pub async fn read(visit: Visit) -> Answer {
    let present = Settings::of(&visit.server.config)?.0;
    let value = |(key, is_secret): (&str, bool)| {
        let value = present.get(key)?;
        Some((key.into(), if is_secret { true.into() } else { json!(value) }))
    };
    let mut values: Map<String, Value> = settings_change::keys().filter_map(value).collect();
    // A section may be there with nothing in it.
    let config = &visit.server.config;
    values.extend(
        config
            .zigbee2mqtt
            .iter()
            .map(|it| ("zigbee2mqtt.base_topic".into(), json!(it.base_topic.0))),
    );
    values.extend(
        config.mqtt_discovery.iter().map(|it| ("mqtt_discovery.prefix".into(), json!(it.prefix.0))),
    );
    Ok(answer::json(
        &json!({ "status": "ok", "values": values, "instance": visit.daemon.instance }),
    ))
}

/// The daemon's configuration file with a change made: its text, and as it is read.
fn changed(config: &Config, change: &SettingsChange) -> Result<(String, Config)> {
    let path = config
        .file
        .as_deref()
        .context("piwit was started without --config, so it has no file for its settings.")?;
    let (present, mut document) =
        (Settings::of(config)?.0, Source::read(path)?.text.parse::<DocumentMut>()?);
    let edits = change.edits(|key| present.text(key).map(Into::into))?;
    let is_set = |key| edits.iter().rfind(|edit| edit.0 == key).is_some_and(|it| it.1.is_some());
    ensure!(
        !config.on_box
            || is_set("mqtt.broker")
            || !is_set("mqtt.username") && !is_set("mqtt.password"),
        "A user and a password are only for another broker, so give its address or leave them blank."
    );
    for (key, value) in edits {
        toml_file::set(
            &mut document,
            |document| Ok(document.as_table_mut()),
            &Vec::from_iter(key.split('.')),
            value,
            toml_edit::table,
        )?;
    }
    let text = document.to_string();
    let source = Source { name: path.display().to_string(), text: text.clone() };
    Ok((text, Config::of(&source, path).map_err(without_place)?))
}

pub async fn write(mut visit: Visit) -> Answer {
    let change = visit.json::<SettingsChange>().await?;
    if visit.given("anyway") != "true"
        && let Err(why) = try_out(&change, &visit.server.config).await?
    {
        return answer::consent(format!("{why} Save it anyway?"));
    }
    apply(change, visit).await
}

/// Whether the broker or the Home Assistant that a change names would answer. It fails if the change is not valid.
async fn try_out(change: &SettingsChange, config: &Config) -> Result<Result<(), String>> {
    let new = changed(config, change)?.1;
    let is_given = |key: &str| change.0.get(key).is_some_and(Value::is_string);
    // The image's own broker runs only once no other is named.
    let names_broker =
        is_given("mqtt.broker") || change.0.contains_key("mqtt.broker") && !config.on_box;
    let outcome = match Link::new(&new.home_assistant)? {
        Some(link) if is_given("home_assistant.url") => link.test().await,
        _ if names_broker => mqtt::test(&new).await,
        _ => Ok(()),
    };
    Ok(outcome.map_err(|why| format!("That doesn't work: {why:#}.")))
}

pub async fn test(mut visit: Visit) -> Answer {
    let change = visit.json::<SettingsChange>().await?;
    let is_blank = change.0.values().all(Value::is_null);
    if is_blank && (visit.server.config.on_box || !change.0.contains_key("mqtt.broker")) {
        return Err(anyhow!("Give its address first.").into());
    }
    try_out(&change, &visit.server.config).await?.map_err(anyhow::Error::msg)?;
    Ok(answer::json(&json!({ "status": "ok", "message": "It answers, and takes the log-in." })))
}

/// Stores a change, and has piwit restart with it.
pub async fn apply(change: SettingsChange, visit: Visit) -> Answer {
    let config = visit.server.config.clone();
    let (turn, is_on_box) = (upkeep::turn(&visit)?, config.on_box);
    blocking(move || {
        let (_turn, (text, new)) = (turn, changed(&config, &change)?);
        mqtt::options(&new)?;
        Bridges::new(&new)?;
        match config.file.as_deref().filter(|_| !config.on_box) {
            Some(path) => write_privately(&path.canonicalize()?, text.as_bytes()),
            None => write_privately(
                &upkeep::inbox(&config)?.join(inbox::SETTINGS),
                &serde_json::to_vec(&change)?,
            ),
        }
    })
    .await?;
    if !is_on_box {
        visit.daemon.restart.notify_one();
    }
    Ok(answer::json(&json!({ "status": "ok", "restarts": visit.daemon.instance })))
}

/// It may hold a secret, so it is never readable by others. A file that is there keeps its group's rights.
fn write_privately(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || {
        let mode = path.metadata().map_or(0o600, |about| about.permissions().mode() & 0o770);
        let mut draft = files::draft_for(path)?;
        fs::set_permissions(draft.path(), fs::Permissions::from_mode(mode))?;
        draft.write_all(bytes)?;
        files::install(draft.path(), path)
    };
    attempt().with_context(|| {
        format!("piwit may not write {}, so edit that file itself", path.display())
    })
}

/// Each browser offers its time when it has logged in. That counts for less than a press of the button.
pub async fn set_clock(mut visit: Visit) -> Answer {
    #[derive(Deserialize)]
    struct Time {
        unix: f64,
        zone: String,
    }
    let is_offer = visit.given("offer") == "true";
    let source = if is_offer { TimeSource::Browser } else { TimeSource::Owner };
    let (Time { unix, zone }, daemon) = (visit.json().await?, visit.daemon.clone());
    let now = blocking(move || {
        daemon.clock.take_time(unix, source)?;
        if !is_offer || daemon.clock.now().zone.is_none() {
            daemon.clock.set_zone(&zone)?;
        }
        Ok(daemon.clock.now())
    });
    let now = now.await?;
    let message = format!("By the box's clock it is now {}.", now.local().strftime("%-H:%M on %A"));
    Ok(answer::json(&json!({ "status": "ok", "message": message })))
}
