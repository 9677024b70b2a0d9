//! The page's requests about backups, models and updates.
//!
//! What takes root is left in the state folder's `inbox`, where the image's `piwit-box` finds it.

use super::answer::{self, Answer, Refusal};
use super::transfer::{self, blocking};
use super::{Visit, settings};
use crate::backup::{self, Contents, Plan, Reach};
use crate::base::files;
use crate::base::inbox;
use crate::base::settings_change::SettingsChange;
use crate::config::Config;
use crate::models::Store;
use crate::models::{COMPANIONS, fit, is_name, name_for};
use anyhow::{Context, Result, anyhow, ensure};
use axum::http::{StatusCode, header};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::Command;
use tokio::sync::OwnedMutexGuard;

/// The size of a system slot.
const MAX_BUNDLE_BYTES: u64 = 1 << 30;
/// In the inbox: a backup whose restore has yet to be agreed to.
const OFFERED: &str = "offered.zip";

fn done(message: impl Into<String>) -> Answer {
    Ok(answer::json(&json!({ "status": "ok", "message": message.into() })))
}

pub fn inbox(config: &Config) -> Result<PathBuf> {
    Ok(config.state_dir()?.join(inbox::FOLDER))
}

/// Uploads and backups run one at a time, and not while the box is still at work on the last.
pub fn turn(visit: &Visit) -> Result<OwnedMutexGuard<()>, Refusal> {
    let folder = inbox(&visit.server.config)?;
    let is_free =
        !visit.server.config.on_box || !inbox::ALL.iter().any(|name| folder.join(name).exists());
    let turn = visit.server.upkeep.clone().try_lock_owned().ok().filter(|_| is_free);
    turn.ok_or(Refusal::new(
        StatusCode::CONFLICT,
        "The box is still busy with the last one; try again shortly.",
    ))
}

fn in_use(visit: &Visit) -> String {
    visit.daemon.health()["model"].as_str().unwrap_or_default().into()
}

pub async fn overview(visit: Visit) -> Answer {
    let visit = &visit;
    let config = &visit.server.config;
    let mut models = Store::of(config)?.installed();
    models.retain(|(name, _)| !COMPANIONS.contains(&&**name));
    let status =
        config.of_box("status.txt").map(|path| std::fs::read_to_string(path).unwrap_or_default());
    Ok(answer::json(&json!({
        "status": "ok",
        "box": status,
        "models": models,
        "in_use": in_use(visit),
        "chosen": config.model,
        "largest_model": fit::largest(),
        "room": files::free_bytes(&config.state_dir()?)?.saturating_sub(files::SPARE_BYTES),
        "has_password": visit.server.access.has_password(),
    })))
}

/// With `check`, it only tells whether the download would start.
pub async fn back_up(visit: Visit) -> Answer {
    let (config, secrets) = (visit.server.config.clone(), visit.given("secrets") == "true");
    if secrets && !visit.server.access.has_password() {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "A page with no password gives out no secrets.",
        ));
    }
    let turn = turn(&visit)?;
    let contents = blocking(move || Contents::list(&config, secrets)).await?;
    if visit.given("check") == "true" {
        let count = format!("Documents in the backup: {}.", contents.documents);
        return done([vec![count], contents.warnings].concat().join(" "));
    }
    let mut response = transfer::send(&visit, "application/zip", move |out| {
        let _turn = turn;
        contents.write(out)
    });
    response
        .headers_mut()
        .insert(header::CONTENT_DISPOSITION, header::HeaderValue::from_static("attachment"));
    Ok(response)
}

/// A backup that would undo something waits in the inbox until that has been agreed to.
pub async fn restore(mut visit: Visit) -> Answer {
    let (turn, config) = (turn(&visit)?, visit.server.config.clone());
    let file = transfer::receive(&mut visit, &inbox(&config)?, backup::MAX_BYTES).await?;
    let reply = blocking(move || {
        let (_turn, plan) = (turn, plan(&file, &config)?);
        let undone = plan.undone();
        if undone.is_empty() {
            return carry_out(plan, &file, &config);
        }
        files::install(&file, &inbox(&config)?.join(OFFERED))?;
        let question = format!("Restoring it undoes this:\n{}", undone.join("\n"));
        Ok(json!({ "status": "clarify", "consent": question }))
    });
    conclude(reply.await?, visit).await
}

pub async fn restore_offered(visit: Visit) -> Answer {
    let (turn, config) = (turn(&visit)?, visit.server.config.clone());
    let reply = blocking(move || {
        let (_turn, file) = (turn, inbox(&config)?.join(OFFERED));
        ensure!(file.exists(), "No backup is waiting. Choose it again.");
        let reply = plan(&file, &config).and_then(|plan| carry_out(plan, &file, &config));
        let _ = std::fs::remove_file(file);
        reply
    });
    conclude(reply.await?, visit).await
}

/// Has piwit take in what a restore has brought, so that it is in use when the page is told.
async fn conclude(mut reply: Value, visit: Visit) -> Answer {
    if reply["has_settings"] == true {
        reply["restarts"] = visit.daemon.instance.clone().into();
        if !visit.server.config.on_box {
            visit.daemon.restart.notify_one();
        }
    } else {
        visit.daemon.has_taken_files().await;
    }
    Ok(answer::json(&reply))
}

pub async fn drop_offered(visit: Visit) -> Answer {
    let _ = std::fs::remove_file(inbox(&visit.server.config)?.join(OFFERED));
    done("Nothing has changed.")
}

fn plan(backup: &Path, config: &Config) -> Result<Plan> {
    let is_writable = |path: &Path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
    let reach = match () {
        () if config.on_box => Reach::All,
        () if config.file.is_some() && is_writable(files::nearest(config.folder())) => Reach::Page,
        () => Reach::Files,
    };
    Plan::check(backup, config, reach)
}

fn carry_out(plan: Plan, backup: &Path, config: &Config) -> Result<Value> {
    let (is_partial, has_settings) = (plan.is_partial(), plan.settings.is_some());
    let said = match config.on_box {
        false => plan.apply()?,
        true => {
            files::install(backup, &inbox(config)?.join(inbox::RESTORE))?;
            let said =
                plan.summary() + " The box is restoring it, and restarts if its settings change.";
            [vec![said], plan.notes].concat()
        }
    };
    Ok(
        json!({ "status": "ok", "message": said.join(" "), "is_partial": is_partial, "has_settings": has_settings }),
    )
}

pub async fn update(mut visit: Visit) -> Answer {
    let config = visit.server.config.clone();
    if !config.on_box {
        return Err(
            anyhow!("Update bundles are for the SD image. Here, install the new package.").into()
        );
    }
    let (_turn, folder) = (turn(&visit)?, inbox(&config)?);
    let file = transfer::receive(&mut visit, &folder, MAX_BUNDLE_BYTES).await?;
    blocking(move || files::install(&file, &folder.join(inbox::UPDATE))).await?;
    done("The box has the bundle. It checks and installs it, and then restarts.")
}

pub async fn add_model(mut visit: Visit) -> Answer {
    let (turn, state) = (turn(&visit)?, visit.server.config.state_dir()?);
    fit::check_daemon(axum::body::HttpBody::size_hint(&visit.body).lower())
        .context("The model is refused")?;
    let name = name_for(Path::new(visit.given("name")));
    let file = transfer::receive(&mut visit, &state.join("models"), fit::largest()).await?;
    // llama.cpp may end the process over a damaged file, so another process reads it.
    let said = blocking(move || {
        let (_turn, mut command) = (turn, Command::new(std::env::current_exe()?));
        command
            .args(["model", "add", "--take", &format!("--name={name}"), "--state-dir"])
            .arg(state)
            .arg("--")
            .arg(&file);
        let output = command.env_remove("PIWIT_CONFIG").env("PIWIT_LOG", "off").output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.code().is_some(), "{name} is refused: it is damaged");
        ensure!(output.status.success(), "{}", complaint.trim().trim_start_matches("error: "));
        Ok(format!("Installed {}.", String::from_utf8_lossy(&output.stdout).trim()))
    });
    done(said.await?)
}

pub async fn choose_model(visit: Visit) -> Answer {
    let (config, name) = (&visit.server.config, visit.given("name"));
    if !is_name(name) || Store::of(config)?.find(name).is_err() {
        return Err(anyhow!("No such model is installed.").into());
    }
    if config.model_is_flag {
        return Err(
            anyhow!("piwit was started with --model, which goes before any choice here.").into()
        );
    }
    if visit.given("anyway") != "true" {
        return answer::consent(format!(
            "The box answers nothing while it tests {name}, which can take minutes."
        ));
    }
    let change = SettingsChange([("model".into(), name.into())].into());
    settings::apply(change, visit).await
}

pub async fn remove_model(visit: Visit) -> Answer {
    let (store, name) = (Store::of(&visit.server.config)?, visit.given("name"));
    let paths = store.files_of(name).into_iter().filter(|_| is_name(name));
    let held =
        paths.filter_map(|path| Some((path.clone(), std::fs::File::open(path).ok()?))).collect();
    store.remove(name, &in_use(&visit))?;
    visit.server.ways_back.offer_files(held)
}
