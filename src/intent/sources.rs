//! The devices and intents files: read together, and watched for changes.

use super::catalogue::Catalogue;
use super::home::{Home, devices};
use super::learn::Scope;
use crate::config::Config;
use crate::files::{self, Source};
use anyhow::{Result, ensure};
use std::path::PathBuf;

pub struct Sources {
    devices: Option<PathBuf>,
    intents: Option<PathBuf>,
    /// The files' stamps when they were last read, and when they were last looked at.
    read: [Option<String>; 2],
    seen: [Option<String>; 2],
}

pub struct Loaded {
    pub home: Home,
    pub catalogues: Vec<(Scope, Catalogue)>,
}

impl Sources {
    pub fn new(config: &Config) -> Self {
        let (read, seen) = Default::default();
        Self { devices: config.devices.clone(), intents: config.intents.clone(), read, seen }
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
        let devices =
            self.devices.as_deref().map(|path| devices::read(&Source::read(path)?)).transpose()?;
        let devices = devices.filter(|devices| !devices.is_empty());
        let mut own = self
            .intents
            .as_deref()
            .map(|path| Catalogue::read(&Source::read(path)?))
            .transpose()?
            .unwrap_or_default();
        let mut catalogues = Vec::new();
        if devices.is_some() {
            let mut built_in = Catalogue::home();
            built_in.adopt_targeted(&mut own);
            catalogues.push((Scope::Home, built_in));
        }
        for entry in own.entries.iter().filter(|_| devices.is_none()) {
            ensure!(
                entry.domains.is_empty() && !entry.has_area_slot(),
                "{} needs a devices file",
                entry.key
            );
        }
        if !own.entries.is_empty() {
            catalogues.push((Scope::Own, own));
        }
        Ok(Loaded { home: Home::new(devices.unwrap_or_default()), catalogues })
    }
}
