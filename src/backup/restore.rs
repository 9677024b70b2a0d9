//! Restoring a backup. All of it is checked first: the sound parts come back, the rest is named,
//! and nothing is deleted.

use super::place::{self, Placer};
use super::settings::{self, FILES, Settings};
use super::{Archive, DOCS, MAX_BYTES, Manifest, Origin, SETTINGS, damaged, undone};
use crate::base::files::{self, Source};
use crate::base::stores;
use crate::config::Config;
use crate::home::OwnerFiles;
use crate::library;
use crate::models;
use crate::models::Store;
use crate::understand::CatalogueFiles;
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use toml::Value;

/// How many of the files that are not restored are named one by one.
const MAX_NAMED: usize = 20;
/// The same for what a restore takes back.
const MAX_UNDONE: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Catalogues and documents.
    Files,
    /// Also the settings that the page may change.
    Page,
    /// All the settings. On the image they are only worked out, for `piwit-box` to apply.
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
    pub(super) archive: Archive,
    pub(super) config: Config,
    changes: Vec<Change>,
    /// The stores that are to be, where they differ.
    pub(super) stores: Vec<(stores::Store, String)>,
    /// Damaged files of the stores that come back, which are dealt with by that.
    pub(super) set_aside: Vec<PathBuf>,
    /// What has been done since the backup and is taken back, a sentence each.
    pub(super) undone: Vec<String>,
    documents: usize,
    /// The settings that are to be, if they differ from the present ones.
    pub settings: Option<String>,
    /// On the image, the broker's certificate, if it is a new one.
    pub certificate: Option<String>,
    /// What is not restored, and why.
    pub notes: Vec<String>,
    /// How many files can't be restored.
    left_out: usize,
}

impl Plan {
    pub fn check(backup: &Path, config: &Config, reach: Reach) -> Result<Self> {
        Self::make(backup, config, reach).context("the backup is refused, and nothing has changed")
    }

    fn make(backup: &Path, config: &Config, reach: Reach) -> Result<Self> {
        let (mut archive, manifest) = Archive::open(backup)?;
        let unpacked = archive.zip.decompressed_size().unwrap_or_default();
        ensure!(unpacked <= MAX_BYTES.into(), "it unpacks to over {} GiB", MAX_BYTES >> 30);
        let saved = archive.settings()?;
        let (present, origin) = Settings::of(config)?;
        let (changes, settings, certificate, notes) = Default::default();
        let config = config.clone();
        let mut plan = Self {
            archive,
            config,
            changes,
            stores: Vec::new(),
            set_aside: Vec::new(),
            undone: Vec::new(),
            documents: 0,
            settings,
            certificate,
            notes,
            left_out: 0,
        };

        let applies =
            reach != Reach::Files && origin == manifest.settings && origin != Origin::Flags;
        let mut wanted = applies.then(|| plan.merge(&saved, &present, &manifest)).transpose()?;
        if let Some(all) = wanted.as_mut().filter(|_| reach == Reach::Page) {
            let of_page = present.with_page_settings_of(all);
            if std::mem::replace(all, of_page) != *all {
                plan.notes.push(
                    "Settings that the page doesn't have are restored only by `piwit restore`."
                        .into(),
                );
            }
        }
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
        plan.find_certificates(&saved, &present, wanted.as_mut())?;
        plan.find_catalogues(&saved, wanted.as_mut())?;
        plan.find_stores(&manifest, wanted.as_ref())?;
        plan.find_documents(&saved, wanted.as_mut())?;
        if let Some(wanted) = wanted.filter(|wanted| *wanted != present) {
            let source = Source { name: SETTINGS.into(), text: wanted.0.to_string() };
            if origin == Origin::File {
                source.toml::<Config>()?;
            }
            let is_undone = |key: &&String| wanted.0.get(*key) != present.0.get(*key);
            let undone = present
                .0
                .keys()
                .filter(is_undone)
                .map(|key| format!("The setting `{key}` changes back."));
            plan.undone.extend(undone);
            plan.settings = Some(source.text);
        }
        plan.check_room()?;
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
            self.leave_out(
                &format!("[{section}]"),
                &anyhow::anyhow!("the backup lacks its secret"),
            );
        }
        if let Some(model) = saved.text("model") {
            let path = self.config.folder().join(model).to_string_lossy().into_owned();
            if Store::of(&self.config)?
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

    pub(super) fn leave_out(&mut self, name: &str, why: &anyhow::Error) {
        self.left_out += 1;
        if self.left_out <= MAX_NAMED {
            self.notes.push(format!(
                "{name} is not restored: {}.",
                format!("{why:#}").trim_end_matches('.')
            ));
        }
    }

    /// Settles where the certificates and the password file go.
    fn find_certificates(
        &mut self,
        saved: &Settings,
        present: &Settings,
        mut wanted: Option<&mut Settings>,
    ) -> Result<()> {
        for (key, name) in FILES.into_iter().filter(|(key, _)| !settings::is_catalogue(key)) {
            let is_wanted = |it: &&mut &mut Settings| {
                saved.text(key).is_some() && it.text(key) == saved.text(key)
            };
            let Some(wanted) = wanted.as_mut().filter(is_wanted) else { continue };
            if settings::path(&self.config, key).is_some_and(|now| self.is_restored(name, &now)) {
                wanted.copy(key, present);
            } else if self.config.on_box {
                self.certificate = Some(self.archive.text(name)?);
            } else {
                wanted.set(key, Some(name.into()));
                self.want(name, self.config.folder().join(name))?;
            }
        }
        Ok(())
    }

    /// Takes each catalogue that piwit would start with, given the bridges that it will have.
    fn find_catalogues(
        &mut self,
        saved: &Settings,
        mut wanted: Option<&mut Settings>,
    ) -> Result<()> {
        // It starts with no catalogue, so that each is judged with only the sound ones before it.
        let mut after = Config { devices: None, intents: None, ..self.config.clone() };
        if let Some(wanted) = &wanted {
            after.zigbee2mqtt =
                wanted.get("zigbee2mqtt").cloned().map(Value::try_into).transpose()?;
            after.home_assistant.url =
                wanted.get("home_assistant.url").cloned().map(Value::try_into).transpose()?;
        }
        let (mut texts, mut present, mut restored) = (HashMap::new(), OwnerFiles::default(), None);
        CatalogueFiles::new(&self.config).update(&mut present);
        for key in ["devices", "intents"] {
            let now = settings::path(&self.config, key);
            let with = |config: &Config, path| match key {
                "devices" => Config { devices: path, ..config.clone() },
                _ => Config { intents: path, ..config.clone() },
            };
            after = with(&after, now.clone());
            let Some(ending) = saved.text(key).map(|given| settings::ending(given.as_ref())) else {
                continue;
            };
            let name = format!("{key}.{ending}");
            let fitting = now.filter(|now| settings::ending(now) == ending);
            let mut adopting = wanted.as_deref().cloned();
            let Some(target) = fitting.or_else(|| self.adopt(key, &name, adopting.as_mut())) else {
                self.leave_out(&name, &anyhow::anyhow!("no {key} file here ends in .{ending}"));
                continue;
            };
            let trial = with(&after, Some(target.clone()));
            let taken = self.archive.text(&name).and_then(|text| {
                texts.insert(target.clone(), Source { name: name.clone(), text });
                let read =
                    |path: &Path| texts.get(path).cloned().map_or_else(|| Source::read(path), Ok);
                let loaded = CatalogueFiles::new(&trial).load_with(&read)?;
                self.want(&name, target.clone()).map(|()| loaded.owner_files)
            });
            match (taken, wanted.as_deref_mut().zip(adopting)) {
                (Ok(files), adopted) => {
                    let OwnerFiles { devices, intents, .. } =
                        restored.get_or_insert_with(|| present.clone());
                    if key == "devices" {
                        *devices = files.devices
                    } else {
                        *intents = files.intents
                    }
                    adopted.into_iter().for_each(|(wanted, adopting)| *wanted = adopting);
                    after = trial;
                }
                (Err(why), _) => {
                    texts.remove(&target);
                    self.leave_out(&name, &why);
                }
            }
        }
        self.undone.extend(restored.iter().flat_map(|then| undone::by_catalogues(&present, then)));
        Ok(())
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
            library::check_name(name)
                .with_context(|| format!("it has a document called {name:?}"))?;
            let full = format!("{DOCS}/{name}");
            self.documents += 1;
            if !self.is_restored(&full, &folder.join(name)) {
                let target = if folder.exists() {
                    library::inside(&folder, name)
                } else {
                    Ok(folder.join(name))
                };
                match target.and_then(|target| self.want(&full, target)) {
                    Ok(()) if folder.join(name).exists() => {
                        self.undone.push(format!("The document {name} is replaced."))
                    }
                    Ok(()) => {}
                    Err(why) => self.leave_out(name, &why),
                }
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
            let entry = self.archive.zip.by_index(number).with_context(|| damaged(name))?;
            let bytes = entry.size();
            // Reading it checks its CRC-32.
            let read = io::copy(&mut entry.take(bytes.saturating_add(1)), &mut io::sink());
            ensure!(read.is_ok_and(|read| read == bytes), damaged(name));
            self.changes.push(Change { name: name.into(), number, bytes, target });
        }
        Ok(())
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

    fn settings_file(&self) -> Option<(&Path, &str)> {
        self.config.file.as_deref().filter(|_| !self.config.on_box).zip(self.settings.as_deref())
    }

    /// Whether some of its files or settings can't be restored.
    pub fn is_partial(&self) -> bool {
        self.left_out > 0
    }

    /// What it holds and would change, in a sentence.
    pub fn summary(&self) -> String {
        let changes =
            self.changes.len() + self.stores.len() + usize::from(self.settings_file().is_some());
        format!("Documents in the backup: {}. Files that differ here: {changes}.", self.documents)
    }

    /// What it would take back of all that has been done since the backup, a sentence each.
    pub fn undone(&self) -> Vec<String> {
        let more = self.undone.len().saturating_sub(MAX_UNDONE);
        let more = (more > 0).then(|| format!("So do {more} more things."));
        self.undone.iter().take(MAX_UNDONE).cloned().chain(more).collect()
    }

    /// Returns what was done, a sentence each. If it is cut short, doing it again completes it.
    pub fn apply(mut self) -> Result<Vec<String>> {
        let mut placer = Placer::new(&self.config.state_dir()?);
        let extent = match self.left_out {
            0 => String::new(),
            count => format!(" in part. Files left out: {count}"),
        };
        let mut said =
            vec![format!("The backup is restored{extent}. Its documents: {}.", self.documents)];
        for Change { name, number, target, .. } in &self.changes {
            placer.put(name, &mut self.archive.zip.by_index(*number)?, target)?;
        }
        let state = self.config.state()?.in_use();
        // The timers come last, since they may be due at once.
        for (store, text) in self.stores.iter().rev() {
            placer.put_store(&state, *store, text)?;
        }
        for path in &self.set_aside {
            placer.keep(&path.strip_prefix(&state.root)?.to_string_lossy(), path)?;
            std::fs::remove_file(path)?;
        }
        self.config.docs.iter().try_for_each(std::fs::create_dir_all)?;
        place::write(
            &mut io::empty(),
            &library::restore_marker(&state.root),
            None,
            files::USUAL_MODE,
        )?;
        if let Some((path, text)) = self.settings_file() {
            placer.put(SETTINGS, &mut text.as_bytes(), path)?;
        }
        if placer.replaced > 0 {
            said.push(format!("The files that it replaced are in {}.", placer.aside.display()));
        }
        Ok([said, self.notes].concat())
    }
}
