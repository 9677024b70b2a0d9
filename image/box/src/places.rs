//! Where things are on the box.

use crate::boot::Boot;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub struct Places {
    pub boot: Boot,
    /// On the data partition, for root only: settings, the password's hash and the SSH host key.
    pub keys: PathBuf,
    /// On the data partition: piwit's state folder, with the documents and catalogues.
    pub state: PathBuf,
    /// In memory: what the settings are turned into at each boot, and the units' notes.
    pub run: PathBuf,
    pub root: PathBuf,
}

impl Places {
    pub fn under(root: &Path) -> Self {
        Self {
            boot: Boot(root.join("boot/firmware")),
            keys: root.join("data/box"),
            state: root.join("var/lib/piwit"),
            run: root.join("run/piwit"),
            root: root.into(),
        }
    }

    /// False when the data partition is too damaged to mount.
    pub fn has_data(&self) -> bool {
        self.keys.is_dir()
    }

    /// What piwit may still write to the data partition. Root has a reserve beyond that.
    pub fn free_bytes(&self) -> Result<u64> {
        let disk = rustix::fs::statvfs(&self.state)?;
        Ok(disk.f_bavail * disk.f_frsize)
    }

    /// The daemon's configuration.
    pub fn config(&self) -> PathBuf {
        self.run.join("config/piwit.toml")
    }
}
