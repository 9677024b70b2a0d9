//! Restoring a backup: all of it is checked first, and nothing is deleted.

use super::place::{self, Placer};
use super::settings::{self, FILES, Settings};
use super::{Archive, DOCS, MAX_BYTES, Manifest, Origin, SETTINGS, damaged};
use crate::files::{self, Source};
use crate::{config::Config, docs, intent::Sources, models};
use anyhow::{Context, Result, anyhow, ensure};
use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use toml::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Catalogues and documents.
    Files,
    /// The settings too. On the image they are only worked out, for `piwit-box` to apply.
    All,
}

/// A file that differs from the backup's.
struct Change {
    name: String,
    number: usize,
    bytes: u64,
    target: PathBuf,
}

/// A backup that has passed its checks, and what restoring it would change.
pub struct Plan {
    archive: Archive,
    config: Config,
    changes: Vec<Change>,
    documents: usize,
    /// The settings that are to be, if they differ from the present ones.
    pub settings: Option<String>,
    /// On the image, the broker's certificate, if it is a new one.
    pub certificate: Option<String>,
    /// What is not restored, and why.
    pub notes: Vec<String>,
}

impl Plan {
    pub fn check(backup: &Path, config: &Config, reach: Reach) -> Result<Self> {
        Self::make(backup, config, reach).context("the backup is refused, and nothing has changed")
    }

    fn make(backup: &Path, config: &Config, reach: Reach) -> Result<Self> {
        let (mut archive, manifest) = Archive::open(backup)?;
        let unpacked = archive.zip.decompressed_size().unwrap_or_default();
        ensure!(unpacked <= MAX_BYTES.into(), "it unpacks to over {} GiB", MAX_BYTES >> 30);
        let saved =
            Settings(Source { name: SETTINGS.into(), text: archive.text(SETTINGS)? }.toml()?);
        let (present, origin) = Settings::of(config)?;
        let (changes, settings, certificate, notes) = Default::default();
        let config = config.clone();
        let mut plan =
            Self { archive, config, changes, documents: 0, settings, certificate, notes };

        let applies = reach == Reach::All && origin == manifest.settings && origin != Origin::Flags;
        let mut wanted = applies.then(|| plan.merge(&saved, &present, &manifest)).transpose()?;
        if !applies && manifest.settings != Origin::Flags {
            plan.notes.push(
                match (manifest.settings, origin) {
                    (Origin::Image, _) => {
                        "The settings are an SD image's, and are not restored here."
                    }
                    (_, Origin::Image) => {
                        "The settings are not an SD image's, and are not restored."
                    }
                    _ => "The settings are restored only by `piwit restore` with --config.",
                }
                .into(),
            );
        }
        let catalogues = plan.find_files(&saved, &present, wanted.as_mut())?;
        plan.find_documents(&saved, wanted.as_mut())?;
        plan.check_catalogues(wanted.as_ref(), &catalogues).map_err(|error| {
            anyhow!("{}", [&[format!("{error:#}.")], &plan.notes[..]].concat().join(" "))
        })?;
        if let Some(wanted) = wanted.filter(|wanted| *wanted != present) {
            let source = Source { name: SETTINGS.into(), text: wanted.0.to_string() };
            if origin == Origin::File {
                source.toml::<Config>()?;
            }
            plan.settings = Some(source.text);
        }
        plan.check_room()?;
        plan.check_content()?;
        Ok(plan)
    }

    /// The backup's settings, with what belongs to this machine.
    fn merge(
        &mut self,
        saved: &Settings,
        present: &Settings,
        about: &Manifest,
    ) -> Result<Settings> {
        let mut wanted = saved.clone();
        for key in ["state_dir", "on_box", "devices", "intents", DOCS] {
            wanted.copy(key, present);
        }
        // A box that is on Wi-Fi stays reachable.
        if saved.get("wifi.name").is_none() {
            wanted.copy("wifi", present);
        }
        for section in wanted.fill_secrets(&about.left_out, present) {
            self.notes.push(format!("[{section}] is not restored: the backup lacks its secret."));
        }
        if let Some(model) = saved.text("model") {
            let path = self.config.folder().join(model).to_string_lossy().into_owned();
            if self
                .config
                .store()?
                .find(if models::is_path(model) { &path } else { model })
                .is_err()
            {
                wanted.copy("model", present);
                self.notes
                    .push(format!("The model {model} is not installed, so it is not chosen."));
            }
        }
        Ok(wanted)
    }

    /// Settles where each file that the settings name goes. Returns the catalogues' names by path.
    fn find_files(
        &mut self,
        saved: &Settings,
        present: &Settings,
        mut wanted: Option<&mut Settings>,
    ) -> Result<HashMap<PathBuf, String>> {
        let mut catalogues = HashMap::new();
        for (key, stem) in FILES {
            let Some(given) = saved.text(key) else { continue };
            let now = settings::path(&self.config, key);
            if !settings::is_catalogue(key) {
                let Some(wanted) = wanted.as_mut().filter(|it| it.text(key) == Some(given)) else {
                    continue;
                };
                if now.is_some_and(|now| self.is_restored(stem, &now)) {
                    wanted.copy(key, present);
                } else if self.config.on_box {
                    self.certificate = Some(self.archive.text(stem)?);
                } else {
                    wanted.set(key, Some(stem.into()));
                    self.want(stem, self.config.folder().join(stem))?;
                }
                continue;
            }
            let ending = settings::ending(given.as_ref());
            let name = format!("{stem}.{ending}");
            let fitting = now.filter(|now| settings::ending(now) == ending);
            let Some(target) = fitting.or_else(|| self.adopt(key, &name, wanted.as_deref_mut()))
            else {
                self.notes
                    .push(format!("{name} is not restored: no {key} file here ends in .{ending}."));
                continue;
            };
            self.want(&name, target.clone())?;
            let slot =
                if key == "devices" { &mut self.config.devices } else { &mut self.config.intents };
            *slot = Some(target.clone());
            catalogues.insert(target, name);
        }
        Ok(catalogues)
    }

    /// Gives what has no place yet one beside the configuration file, if that is being restored.
    fn adopt(&self, key: &str, name: &str, wanted: Option<&mut Settings>) -> Option<PathBuf> {
        wanted.filter(|_| !self.config.on_box)?.set(key, Some(name.into()));
        Some(self.config.folder().join(name))
    }

    fn find_documents(&mut self, saved: &Settings, wanted: Option<&mut Settings>) -> Result<()> {
        if saved.get(DOCS).is_none() {
            return Ok(());
        }
        let folder = self.config.docs.clone().or_else(|| self.adopt(DOCS, DOCS, wanted));
        let folder =
            folder.context("it has documents, and there is no folder for them; set `docs`")?;
        let folder = folder.canonicalize().or_else(|_| std::path::absolute(&folder))?;
        let start = format!("{}{DOCS}/", self.archive.top);
        let names = self.archive.zip.file_names().map(|name| Ok(name?.into_owned()));
        for name in names.collect::<Result<Vec<_>>>()? {
            let Some(name) = name.strip_prefix(&start).filter(|name| !name.is_empty()) else {
                continue;
            };
            // Folders, and what a laptop has added while packing it again.
            if name.ends_with('/') || name.rsplit('/').next() == Some(".DS_Store") {
                continue;
            }
            docs::check_name(name).with_context(|| format!("it has a document called {name:?}"))?;
            let full = format!("{DOCS}/{name}");
            self.documents += 1;
            if !self.is_restored(&full, &folder.join(name)) {
                let target =
                    if folder.exists() { docs::inside(&folder, name)? } else { folder.join(name) };
                self.want(&full, target)?;
            }
        }
        self.config.docs = Some(folder);
        Ok(())
    }

    fn is_restored(&self, name: &str, target: &Path) -> bool {
        let entry =
            self.archive.number(name).ok().and_then(|at| self.archive.zip.by_index_data(at).ok());
        entry.is_some_and(|entry| place::holds(target, entry.size(), entry.crc32()))
    }

    fn want(&mut self, name: &str, target: PathBuf) -> Result<()> {
        if !self.is_restored(name, &target) {
            ensure!(!target.is_dir(), "{} is a folder", target.display());
            let number = self.archive.number(name)?;
            let bytes = self.archive.zip.by_index_data(number)?.size();
            self.changes.push(Change { name: name.into(), number, bytes, target });
        }
        Ok(())
    }

    /// Whether piwit would start with them, and with the bridges that the settings will have.
    fn check_catalogues(
        &mut self,
        wanted: Option<&Settings>,
        names: &HashMap<PathBuf, String>,
    ) -> Result<()> {
        let mut after = self.config.clone();
        if let Some(wanted) = wanted {
            after.zigbee2mqtt =
                wanted.get("zigbee2mqtt").cloned().map(Value::try_into).transpose()?;
            after.home_assistant.url =
                wanted.get("home_assistant.url").cloned().map(Value::try_into).transpose()?;
        }
        let mut texts = HashMap::new();
        for (path, name) in names {
            texts.insert(&**path, (name, self.archive.text(name)?));
        }
        let read = |path: &Path| match texts.get(path) {
            Some((name, text)) => Ok(Source { name: name.to_string(), text: text.clone() }),
            None => Source::read(path),
        };
        if names.is_empty() { Ok(()) } else { Sources::new(&after).load_with(&read).map(drop) }
    }

    fn check_room(&self) -> Result<()> {
        let Some(last) = self.changes.last() else { return Ok(()) };
        let needed =
            self.changes.iter().fold(0, |sum: u64, change| sum.saturating_add(change.bytes));
        files::check_room(&last.target, needed)?;
        let is_writable = |path: &Path| {
            let folder = files::nearest(path.parent().unwrap_or(path));
            rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)
                .with_context(|| format!("can't write to {}", folder.display()))
        };
        self.changes.iter().try_for_each(|change| is_writable(&change.target))?;
        self.settings_file().map_or(Ok(()), |(path, _)| is_writable(path))
    }

    /// Reads what is to be restored, which checks each file's CRC-32.
    fn check_content(&mut self) -> Result<()> {
        for Change { name, number, bytes, .. } in &self.changes {
            let entry = self.archive.zip.by_index(*number).with_context(|| damaged(name))?;
            let read = io::copy(&mut entry.take(bytes.saturating_add(1)), &mut io::sink());
            ensure!(read.is_ok_and(|read| read == *bytes), damaged(name));
        }
        Ok(())
    }

    fn settings_file(&self) -> Option<(&Path, &str)> {
        self.config.file.as_deref().filter(|_| !self.config.on_box).zip(self.settings.as_deref())
    }

    /// What it holds and would change, in a sentence.
    pub fn summary(&self) -> String {
        let changes = self.changes.len() + usize::from(self.settings_file().is_some());
        format!("Documents in the backup: {}. Files that differ here: {changes}.", self.documents)
    }

    /// Returns what was done, a sentence each. If it is cut short, doing it again completes it.
    pub fn apply(mut self) -> Result<Vec<String>> {
        let mut placer = Placer::new(&self.config.state_dir()?);
        let mut said = vec![format!("The backup is restored. Its documents: {}.", self.documents)];
        for Change { name, number, target, .. } in &self.changes {
            placer.put(name, &mut self.archive.zip.by_index(*number)?, target)?;
        }
        self.config.docs.iter().try_for_each(std::fs::create_dir_all)?;
        if let Some((path, text)) = self.settings_file() {
            placer.put(SETTINGS, &mut text.as_bytes(), path)?;
            said.push("Restart piwit for its settings.".into());
        }
        if placer.replaced > 0 {
            said.push(format!("The files that it replaced are in {}.", placer.aside.display()));
        }
        Ok([said, self.notes].concat())
    }
}
