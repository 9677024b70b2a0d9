//! The devices and intents files, for the page's editor.

use super::Visit;
use super::answer::{self, Answer, Refusal};
use crate::base::files::{self, SETTINGS_LIMIT, Source};
use crate::bridge::check_catalogues;
use crate::language::Message;
use anyhow::{Context, Result};
use axum::http::StatusCode;
use serde_json::json;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

fn path(visit: &Visit) -> Result<PathBuf> {
    let (config, which) = (&visit.server.config, visit.given("which"));
    let (path, key) =
        if which == "devices" { (&config.devices, which) } else { (&config.intents, "intents") };
    path.clone().with_context(|| {
        format!("There is no {key} file. Name one as `{key}` in the configuration.")
    })
}

/// Tells whether the file is still the one that the editor was given.
fn revision(path: &Path) -> String {
    hex::encode(Sha256::digest(files::read_text(path, SETTINGS_LIMIT).unwrap_or_default()))
}

pub async fn read(visit: Visit) -> Answer {
    let visit = &visit;
    let path = path(visit)?;
    let text = files::read_text(&path, SETTINGS_LIMIT)?;
    let home = visit.daemon.home().borrow().clone();
    let known = home.devices().iter().map(|device| json!([device.name, device.id, device.area]));
    let left_out =
        home.left_out().map(|(name, reason)| json!([name, Message::LeftOut(reason).to_string()]));
    let is_for_devices = |_: &_| visit.given("which") == "devices";
    let (known, left_out) = (
        Vec::from_iter(known.filter(is_for_devices)),
        Vec::from_iter(left_out.filter(is_for_devices)),
    );
    Ok(answer::json(
        &json!({ "status": "ok", "revision": hex::encode(Sha256::digest(&text)), "text": text, "known": known, "left_out": left_out }),
    ))
}

/// Saves a file only if piwit would start with it.
pub async fn write(mut visit: Visit) -> Answer {
    let (server, path) = (visit.server.clone(), path(&visit)?);
    let _turn = server.writing.lock().await;
    let text = files::decode(&visit.read(SETTINGS_LIMIT as usize).await?)?;
    let (config, expected) = (server.config.clone(), visit.given("revision").to_owned());
    let save = move || {
        if revision(&path) != expected {
            let message =
                "The file has changed since it was opened here. Copy your edit, and reload.";
            return Err(Refusal(StatusCode::CONFLICT, message.into()));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let draft = |file: &Path| {
            if file == path {
                Ok(Source { name: name.to_string(), text: text.clone() })
            } else {
                Source::read(file)
            }
        };
        check_catalogues(&config, &draft)?;
        // A link stays a link.
        files::write(&path.canonicalize().unwrap_or(path.clone()), text.as_bytes())?;
        Ok(answer::json(&json!({ "status": "ok", "revision": revision(&path) })))
    };
    tokio::task::spawn_blocking(save).await.context("the check crashed")?
}
