//! The devices and intents files: as text for the editor, and entry by entry for the forms.

use super::answer::{self, Answer, Refusal, in_field};
use super::toml_file::{self, EntryName};
use super::transfer::blocking;
use super::{Visit, entry_checks, intents};
use crate::base::files::{self, SETTINGS_LIMIT, Source};
use crate::base::settings_change::toml_value;
use crate::bridge::check_catalogues;
use crate::config::{Config, MqttDiscovery};
use crate::daemon::{Daemon, Message};
use crate::home::{Home, OwnerFiles};
use crate::understand::{CatalogueFiles, Holder};
use anyhow::{Context, Result, anyhow, ensure};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A Pi learns an intent in seconds, but takes minutes over the built-in ones if it has to.
const LEARNING_PATIENCE: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(100);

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
    pub is_new: bool,
    /// The file had it when the form was opened. A device that a bridge has found may have no entry.
    #[serde(default)]
    had_entry: bool,
    /// Its entry may name a device otherwise than by this.
    pub device_id: Option<String>,
    #[serde(default)]
    removes: bool,
}

impl EntryEdit {
    pub fn touches(&self, key: &str) -> bool {
        self.changes.iter().any(|(path, _)| path.first().is_some_and(|it| it == key))
    }

    /// Gives a new device, whose key is only wished for, an id that nothing has.
    pub fn settle_key(&mut self, entries: &Value, home: &Home) {
        self.key = self.key.trim().into();
        let wished = self.key.clone();
        for number in (2..).take_while(|_| self.is_new && self.section == "devices") {
            if home.device(&self.key).is_none() && self.within(entries).is_null() {
                break;
            }
            self.key = format!("{wished}_{number}");
        }
    }

    /// Its entry among a file's, or null.
    fn within<'a>(&self, entries: &'a Value) -> &'a Value {
        match &entries[&self.section] {
            Value::Array(devices) => {
                let has_id = |it: &&Value| it["id"].as_str().map(str::trim) == Some(&self.key);
                devices.iter().find(has_id).unwrap_or(&Value::Null)
            }
            section => &section[&self.key],
        }
    }

    /// `before` and `after` are all the file's entries.
    pub fn check(&self, before: &Value, after: &Value, home: &Home) -> Result<()> {
        let (old, new) = (self.within(before), self.within(after));
        let is_gone = self.device_id.as_ref().is_some_and(|id| home.device(id).is_none());
        ensure!(
            !(is_gone || self.had_entry && old.is_null()),
            "It has been removed meanwhile, so nothing was saved."
        );
        match &*self.section {
            _ if self.removes => Ok(()),
            "devices" => entry_checks::device(self, new, old, home),
            "routines" => entry_checks::routine(&self.key, &after["routines"], old),
            _ => entry_checks::intent(new),
        }
    }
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
            in_field("name", format!("There is one called {} already.", edit.key))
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
        return Err(Refusal::new(StatusCode::CONFLICT, message));
    }
    let saved = revision(&draft.text);
    if let Some(question) = file.objection(&draft, &visit).await? {
        return answer::consent(question);
    }
    let is_in_use = file.save(draft.text, &visit.daemon).await?;
    Ok(answer::json(&json!({ "status": "ok", "revision": saved, "is_pending": !is_in_use })))
}

pub async fn edit_entry(mut visit: Visit) -> Answer {
    let (server, mut edit) = (visit.server.clone(), visit.json::<EntryEdit>().await?);
    let (_turn, file) =
        (server.writing.lock().await, CatalogueFile::of(&server.config, &edit.section)?);
    let (before, old_text) = (file.entries()?, file.read()?.text);
    let home = visit.daemon.home().borrow().clone();
    edit.settle_key(&before, &home);
    let draft = file.edited(&edit)?;
    let after = draft.toml::<Value>().unwrap_or_default();
    edit.check(&before, &after, &home)?;
    let mut questions =
        Vec::from_iter(file.objection(&draft, &visit).await.map_err(without_place)?);
    if visit.given("anyway") != "true" && !edit.removes {
        let (old, new, daemon) = (edit.within(&before), edit.within(&after), visit.daemon.clone());
        if let Some(id) =
            edit.device_id.clone().filter(|_| edit.touches("name") || edit.touches("area"))
            && let Some(titles) = daemon.inquire(|reply| Message::DependingOn(id, reply)).await
            && !titles.is_empty()
        {
            questions
                .push(format!("These use it, and will go on doing so:\n{}", titles.join("\n")));
        }
        if edit.section == "routines" {
            for (_, phrase) in entry_checks::new_phrases(&edit.key, new, old) {
                let meaning = intents::meaning(&daemon, &phrase).await;
                questions.extend(
                    meaning.ok().map(|it| {
                        format!("“{phrase}” has a meaning already, which it loses. {it}")
                    }),
                );
            }
        }
    }
    if !questions.is_empty() {
        return answer::consent(questions.join("\n"));
    }
    let new_text = draft.text.clone();
    let is_in_use = file.save(draft.text, &visit.daemon).await?;
    if edit.removes {
        return server.ways_back.offer(async move |site| {
            let _turn = site.server.writing.lock().await;
            ensure!(
                file.read()?.text == new_text,
                "The file has been changed since, so that can't be undone."
            );
            file.save(old_text, &site.daemon).await.map(drop)
        });
    }
    // Saving a routine is how an owner says that a step is for the device which has that name now.
    if edit.section == "routines" && !edit.is_new {
        let steps = steps_of(edit.within(&after));
        let _ = visit.daemon.rebind(Holder::Routine(edit.key), steps, false).await;
    }
    Ok(answer::json(&json!({ "status": "ok", "is_pending": !is_in_use })))
}

/// A form has no lines, so a mistake is told without the place that it would have in the file.
pub fn without_place(mistake: anyhow::Error) -> anyhow::Error {
    if mistake.is::<answer::InField>() {
        return mistake;
    }
    let text = format!("{mistake:#}");
    let cause = text.split_once(", line ").and_then(|(_, rest)| rest.split_once(": "));
    anyhow!("{}", cause.map_or(&*text, |(_, cause)| cause))
}

fn steps_of(routine: &Value) -> Vec<String> {
    serde_json::from_value(routine["steps"].clone()).unwrap_or_default()
}

impl CatalogueFile {
    /// Fails unless piwit would start with a draft, and understands each new step of its routines.
    /// Gives what stored things would stop working, until the request says `anyway`.
    fn objection(
        &self,
        draft: &Source,
        visit: &Visit,
    ) -> impl Future<Output = Result<Option<String>>> + use<> {
        let (daemon, is_agreed) = (visit.daemon.clone(), visit.given("anyway") == "true");
        let (before, after) =
            (self.entries().unwrap_or_default(), draft.toml::<Value>().unwrap_or_default());
        let (file, draft) = (self.clone(), draft.clone());
        async move {
            let files = blocking(move || file.check(&draft)).await?;
            // A step may be for an intent that is not learnt yet. Health tells of it then.
            let routines =
                after["routines"].as_object().filter(|_| before["intents"] == after["intents"]);
            for (name, routine) in routines.into_iter().flatten() {
                let (mut new, old) = (steps_of(routine), steps_of(&before["routines"][name]));
                new.retain(|step| !old.contains(step));
                let checked = daemon.check_steps(name.clone(), new).await;
                checked.map_err(|why| in_field("steps", why.to_string()))?;
            }
            let broken = if is_agreed { Vec::new() } else { daemon.would_break(files).await };
            Ok((!broken.is_empty()).then(|| format!("After this change:\n{}", broken.join("\n"))))
        }
    }

    /// Returns whether it is in use by now.
    async fn save(&self, text: String, daemon: &Daemon) -> Result<bool> {
        let (file, started) = (self.clone(), Instant::now());
        blocking(move || file.write(&text)).await?;
        while started.elapsed() < LEARNING_PATIENCE {
            if daemon.has_taken_files().await {
                return Ok(true);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        Ok(false)
    }
}
