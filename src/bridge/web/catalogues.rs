//! The devices and intents files: as text for the editor, and entry by entry for the forms.

use super::Visit;
use super::answer::{self, Answer, Refusal};
use super::toml_file::{self, EntryName};
use super::transfer::blocking;
use crate::base::files::{self, SETTINGS_LIMIT, Source};
use crate::base::settings_change::toml_value;
use crate::bridge::check_catalogues;
use crate::config::{Config, MqttDiscovery};
use crate::home::OwnerFiles;
use crate::understand::{CatalogueFiles, Holder};
use anyhow::{Context, Result, anyhow, ensure};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

/// One of the two files.
#[derive(Clone)]
pub struct CatalogueFile {
    path: PathBuf,
    is_devices: bool,
    config: Config,
}

/// What a form does to one entry.
#[derive(Deserialize)]
pub struct EntryEdit {
    section: String,
    pub key: String,
    /// Each key's path within the entry, and its value. A null removes it.
    #[serde(default)]
    changes: Vec<(Vec<String>, Value)>,
    #[serde(default)]
    is_new: bool,
    #[serde(default)]
    removes: bool,
}

impl CatalogueFile {
    pub fn of(config: &Config, which: &str) -> Result<Self> {
        let is_devices = which == "devices";
        let (path, key) =
            if is_devices { (&config.devices, which) } else { (&config.intents, "intents") };
        let path = path.clone().with_context(|| {
            format!("There is no {key} file. Name one as `{key}` in the configuration.")
        })?;
        Ok(Self { path, is_devices, config: config.clone() })
    }

    /// The file with this text in place of its own.
    fn source(&self, text: String) -> Source {
        Source { name: self.path.file_name().unwrap_or_default().to_string_lossy().into(), text }
    }

    fn read(&self) -> Result<Source> {
        Ok(self.source(files::read_text(&self.path, SETTINGS_LIMIT)?))
    }

    /// Its entries as JSON, or why the forms can't be used on it.
    pub fn entries(&self) -> Result<Value> {
        let is_toml = !["csv", "tsv", "json"]
            .iter()
            .any(|it| self.path.extension().is_some_and(|own| own.eq_ignore_ascii_case(it)));
        ensure!(is_toml, "The forms only change a TOML file, so edit this one as text.");
        self.read()?.toml().map_err(|mistake| anyhow!("Mend the file as text first: {mistake}"))
    }

    /// The file as it would be after an edit.
    pub fn edited(&self, edit: &EntryEdit) -> Result<Source> {
        self.entries()?;
        let mut document = self.read()?.text.parse()?;
        let name = EntryName { section: &edit.section, key: edit.key.trim() };
        ensure!(
            !(edit.is_new && name.exists(&mut document)?),
            "There is one called {} already.",
            edit.key
        );
        if edit.removes {
            name.remove(&mut document)?;
        }
        for (path, value) in &edit.changes {
            name.table(&mut document)?;
            let path: Vec<_> = path.iter().map(String::as_str).collect();
            toml_file::set(
                &mut document,
                |document| name.table(document),
                &path,
                toml_value(value)?,
                toml_file::dotted_table,
            )?;
        }
        Ok(self.source(document.to_string()))
    }

    /// Whether piwit would start with this text. A mistake in the other file does not count.
    /// Returns what the two files would then say.
    pub fn check(&self, draft: &Source) -> Result<OwnerFiles> {
        let alone = |keeps_devices: bool| {
            let mut config = self.config.clone();
            if keeps_devices {
                config.intents = None;
            } else {
                // Its intents may be for devices, which a bridge then stands in for.
                (config.devices, config.mqtt_discovery) = (None, Some(MqttDiscovery::default()));
            }
            config
        };
        let is_other_sound = check_catalogues(&alone(!self.is_devices), &Source::read).is_ok();
        let config = if is_other_sound { self.config.clone() } else { alone(self.is_devices) };
        let read =
            |file: &Path| if file == self.path { Ok(draft.clone()) } else { Source::read(file) };
        let own = check_catalogues(&config, &read)?.owner_files;
        let mut both = OwnerFiles::default();
        CatalogueFiles::new(&self.config).update(&mut both);
        Ok(if self.is_devices {
            OwnerFiles { devices: own.devices, ..both }
        } else {
            OwnerFiles { devices: both.devices, ..own }
        })
    }

    fn write(&self, text: &str) -> Result<()> {
        // A link stays a link.
        files::write(&self.path.canonicalize().unwrap_or(self.path.clone()), text.as_bytes())
    }
}

/// Tells whether the file is still the one that the editor was given.
fn revision(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

pub async fn read(visit: Visit) -> Answer {
    let text = CatalogueFile::of(&visit.server.config, visit.given("which"))?.read()?.text;
    Ok(answer::json(&json!({ "status": "ok", "revision": revision(&text), "text": text })))
}

pub async fn write(mut visit: Visit) -> Answer {
    let (server, file) =
        (visit.server.clone(), CatalogueFile::of(&visit.server.config, visit.given("which"))?);
    let _turn = server.writing.lock().await;
    let draft = file.source(files::decode(&visit.read(SETTINGS_LIMIT as usize).await?)?);
    // The same text a second time is no conflict: the answer to the first may have been lost.
    let present = file.read().map(|source| source.text).unwrap_or_default();
    if revision(&present) != visit.given("revision") && present != draft.text {
        let message = "The file has changed since it was opened here. Copy your edit, and reload.";
        return Err(Refusal(StatusCode::CONFLICT, message.into()));
    }
    let saved = revision(&draft.text);
    let question = save(&visit, file, draft).await?;
    Ok(answer::json(&question.unwrap_or(json!({ "status": "ok", "revision": saved }))))
}

pub async fn edit_entry(mut visit: Visit) -> Answer {
    let (server, edit) = (visit.server.clone(), visit.json::<EntryEdit>().await?);
    let (_turn, file) =
        (server.writing.lock().await, CatalogueFile::of(&server.config, &edit.section)?);
    let draft = file.edited(&edit)?;
    let steps = steps_of(&draft.toml::<Value>().unwrap_or_default()["routines"][edit.key.trim()]);
    let question = save(&visit, file, draft).await.map_err(without_place)?;
    // Saving a routine is how an owner says that a step is for the device which has that name now.
    if question.is_none() && edit.section == "routines" && !edit.is_new {
        let _ = visit.daemon.rebind(Holder::Routine(edit.key.trim().into()), steps, false).await;
    }
    Ok(answer::json(&question.unwrap_or(json!({ "status": "ok" }))))
}

/// A form has no lines, so a mistake is told without the place that it would have in the file.
pub fn without_place(mistake: anyhow::Error) -> anyhow::Error {
    let text = format!("{mistake:#}");
    let cause = text.split_once(", line ").and_then(|(_, rest)| rest.split_once(": "));
    anyhow!("{}", cause.map_or(&*text, |(_, cause)| cause))
}

fn steps_of(routine: &Value) -> Vec<String> {
    serde_json::from_value(routine["steps"].clone()).unwrap_or_default()
}

/// Saves a file only if piwit would start with it, and understands each new step of its routines.
/// If something stored would stop working, it returns the question on that instead, until the
/// request says `anyway`.
fn save(
    visit: &Visit,
    file: CatalogueFile,
    draft: Source,
) -> impl Future<Output = Result<Option<Value>>> + use<> {
    let (daemon, is_agreed) = (visit.daemon.clone(), visit.given("anyway") == "true");
    async move {
        let (checked, text) = ((file.clone(), draft.clone()), draft.text.clone());
        let files = blocking(move || checked.0.check(&checked.1)).await?;
        let (before, after) =
            (file.entries().unwrap_or_default(), draft.toml::<Value>().unwrap_or_default());
        // A step may be for an intent that is not learnt yet. Health tells of it then.
        let routines =
            after["routines"].as_object().filter(|_| before["intents"] == after["intents"]);
        for (name, routine) in routines.into_iter().flatten() {
            let (mut new, old) = (steps_of(routine), steps_of(&before["routines"][name]));
            new.retain(|step| !old.contains(step));
            daemon.check_steps(name.clone(), new).await?;
        }
        if !is_agreed && let broken @ [_, ..] = &daemon.would_break(files).await[..] {
            let question = format!("After this change:\n{}\nGo ahead?", broken.join("\n"));
            return Ok(Some(json!({ "status": "clarify", "question": question })));
        }
        blocking(move || file.write(&text)).await.map(|()| None)
    }
}
