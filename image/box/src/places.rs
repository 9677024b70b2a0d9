//! Where things are on the box.

use crate::boot::Boot;
use piwit_base::inbox as waiting;
use std::fs;
use std::path::{Path, PathBuf};

pub struct Places {
    pub boot: Boot,
    /// On the data partition, for root only: settings, the password's hash, the certificates and the SSH host key.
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

    /// Keeps `setup` and `keep` from writing the certificate and the broker's files at once.
    pub fn lock_access(&self) -> std::io::Result<fs::File> {
        let folder = fs::File::open(self.run.join("private"))?;
        folder.lock().map(|()| folder)
    }

    /// A file that waits for `piwit-box upkeep`.
    pub fn waiting(&self, name: &str) -> PathBuf {
        self.state.join(waiting::FOLDER).join(name)
    }

    /// The slot that this system runs from, and the other one.
    pub fn slots(&self) -> [&'static str; 2] {
        let [system, b] =
            ["system", "B"].map(|name| fs::read_link(self.root.join("dev/piwit").join(name)).ok());
        if system.is_some() && system == b { ["B", "A"] } else { ["A", "B"] }
    }

    /// Whether this system is new, and has not been kept yet.
    pub fn is_on_trial(&self) -> bool {
        self.root.join("dev/piwit/trial").exists()
    }

    /// The daemon's configuration.
    pub fn config(&self) -> PathBuf {
        self.run.join("config/piwit.toml")
    }
}
