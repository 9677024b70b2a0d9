//! The devices and intents files: read together, and watched for changes.

use super::catalogue::Catalogue;
use super::home::devices::{self, Device};
use super::learn::Scope;
use crate::config::Config;
use crate::files::{self, Source};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

pub struct Sources {
    devices: Option<PathBuf>,
    intents: Option<PathBuf>,
    /// A bridge may bring devices too.
    bridged: bool,
    /// The files' stamps when they were last read, and when they were last looked at.
    read: [Option<String>; 2],
    seen: [Option<String>; 2],
}

pub struct Loaded {
    pub devices: Vec<Device>,
    pub catalogues: Vec<(Scope, Catalogue)>,
}

impl Sources {
    pub fn new(config: &Config) -> Self {
        let (read, seen) = Default::default();
        let (devices, intents) = (config.devices.clone(), config.intents.clone());
        Self { devices, intents, bridged: config.finds_devices(), read, seen }
    }

    fn stamps(&self) -> [Option<String>; 2] {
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

    /// Loads with the text that `read` gives for each file.
    pub fn load_with(&self, read: &dyn Fn(&Path) -> Result<Source>) -> Result<Loaded> {
        let devices = self.devices.as_deref().map(|path| devices::read(&read(path)?, self.bridged));
        let devices = devices.transpose()?.unwrap_or_default();
        let has_home = self.bridged || !devices.is_empty();
        let own = self.intents.as_deref().map(|path| Catalogue::read(&read(path)?));
        let mut own = own.transpose()?.unwrap_or_default();
        let mut catalogues = Vec::new();
        if has_home {
            let mut built_in = Catalogue::home();
            built_in.adopt_targeted(&mut own);
            catalogues.push((Scope::Home, built_in));
        }
        for entry in own.entries.iter().filter(|_| !has_home) {
            ensure!(
                entry.domains.is_empty() && !entry.has_area_slot(),
                "{} needs a devices file",
                entry.key
            );
        }
        if !own.entries.is_empty() {
            catalogues.push((Scope::Own, own));
        }
        Ok(Loaded { devices, catalogues })
    }
}
