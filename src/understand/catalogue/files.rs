//! The devices and intents files: read, and watched for changes.

use super::{BUILT_IN, Catalogue, IntentSpec};
use crate::base::files::{self, Source};
use crate::config::Config;
use crate::home::{Device, OwnerFiles, devices_file};
use crate::understand::learn::Scope;
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use toml::Spanned;

/// Gives the text for a file's path.
pub type Reader<'a> = &'a dyn Fn(&Path) -> Result<Source>;

/// Changes when either file does.
pub type Stamps = [Option<String>; 2];

#[derive(Clone)]
pub struct CatalogueFiles {
    pub(super) devices: Option<PathBuf>,
    pub(super) intents: Option<PathBuf>,
    /// A bridge may bring devices too.
    pub(super) bridged: bool,
    /// The files' stamps when they were last read, and when they were last looked at.
    read: Stamps,
    seen: Stamps,
}

pub struct Loaded {
    pub owner_files: OwnerFiles,
    pub(in crate::understand) catalogues: Vec<(Scope, Catalogue)>,
}

impl Loaded {
    /// The names of the intents that change nothing by themselves: questions and routines.
    pub fn idle_intents(&self) -> HashSet<String> {
        let specs = self.catalogues.iter().flat_map(|(_, catalogue)| &catalogue.specs);
        specs.filter(|it| it.question || !it.steps.is_empty()).map(|it| it.name.clone()).collect()
    }

    pub fn intent_count(&self) -> usize {
        crate::understand::count_intents(self.catalogues.iter().map(|(_, catalogue)| catalogue))
    }
}

impl CatalogueFiles {
    pub fn new(config: &Config) -> Self {
        let (read, seen) = Default::default();
        let (devices, intents) = (config.devices.clone(), config.intents.clone());
        Self { devices, intents, bridged: config.finds_devices(), read, seen }
    }

    pub fn stamps(&self) -> Stamps {
        [&self.devices, &self.intents]
            .map(|path| Some(files::stamp(&path.as_ref()?.metadata().ok()?)))
    }

    /// Whether a file has changed and then rested since the last look, so is not half saved.
    pub fn changed(&mut self) -> bool {
        let now = self.stamps();
        std::mem::replace(&mut self.seen, now) == self.seen && self.seen != self.read
    }

    pub fn load(&mut self) -> Result<Loaded> {
        self.read = self.stamps();
        self.load_with(&Source::read)
    }

    pub fn load_with(&self, read: Reader) -> Result<Loaded> {
        let (devices, mut own) = (self.read_devices(read)?, self.read_intents(read)?);
        let has_home = self.bridged || !devices.is_empty();
        let owner_files = OwnerFiles {
            devices,
            intents: own.definitions(),
            answer_filters: own.answer_filters(),
        };
        let mut catalogues = Vec::new();
        if has_home {
            let mut built_in = BUILT_IN.clone();
            built_in.adopt(&mut own);
            catalogues.push((Scope::Home, built_in));
        } else if !own.specs.is_empty() {
            let only_acts = own.specs.iter().all(|spec| spec.topic.is_none());
            catalogues.push((Scope::Home, Catalogue { only_acts, ..without_devices() }));
        }
        for spec in own.specs.iter().filter(|_| !has_home) {
            ensure!(
                spec.domains.is_empty() && (!spec.has_area_slot() || spec.extends.is_some()),
                "{} needs a devices file",
                spec.key
            );
        }
        if !own.specs.is_empty() {
            catalogues.push((Scope::Own, own));
        }
        Ok(Loaded { owner_files, catalogues })
    }

    /// Takes in what each file now says of the home. A file with a mistake changes nothing, and
    /// does not keep the other's marks from holding.
    pub fn update(&self, owner_files: &mut OwnerFiles) {
        if let Ok(devices) = self.read_devices(&Source::read) {
            owner_files.devices = devices;
        }
        if let Ok(own) = self.read_intents(&Source::read) {
            owner_files.intents = own.definitions();
            owner_files.answer_filters = own.answer_filters();
        }
    }

    fn read_devices(&self, read: Reader) -> Result<Vec<Device>> {
        let Some(path) = &self.devices else { return Ok(Vec::new()) };
        let devices = devices_file::read(&read(path)?)?;
        Ok(devices.into_iter().map(Spanned::into_inner).collect())
    }

    fn read_intents(&self, read: Reader) -> Result<Catalogue> {
        self.intents
            .as_deref()
            .map_or(Ok(Catalogue::default()), |path| Catalogue::read(&read(path)?))
    }
}

/// The built-in intents that need no devices: timers, schedules, lists, notes and the like.
fn without_devices() -> Catalogue {
    let mut all = BUILT_IN.clone();
    let (kept, others) = all.specs.into_iter().partition(|spec| spec.domains.is_empty());
    let first_example =
        |spec: std::sync::Arc<IntentSpec>| spec.examples.first().map(|it| it.text.clone());
    all.negatives.extend(Vec::into_iter(others).filter_map(first_example));
    Catalogue { specs: kept, fingerprint: format!("without devices {}", all.fingerprint), ..all }
}
