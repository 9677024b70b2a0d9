//! GGUF files that the user brings.

use super::{COMPANIONS, Store, TWIN, download, fit, is_name, pins};
use crate::base::files;
use crate::engine::{cpu_path, gguf::Header};
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::path::Path;
use tempfile::TempPath;

impl Store {
    /// Checks and installs a file, and returns its name: that of a pin if it is the pinned file.
    /// No model is ever written over, since it may be the one that works. With `take` it is moved.
    pub fn add(&self, file: &Path, name: &str, take: bool) -> Result<String> {
        let bytes =
            File::open(file).and_then(|file| file.metadata()).context("it can't be read")?.len();
        fit::check_daemon(bytes)?;
        cpu_path();
        let header = Header::read(file).context("it is damaged, or no model")?;
        let whole = header.file_bytes();
        ensure!(bytes >= whole, "it is cut short: it has {bytes} of its {whole} bytes");
        ensure!(
            header.has(c"tokenizer.chat_template"),
            "it is no chat model: it has no chat template"
        );

        let (_lock, sum, pins) = (self.lock()?, download::sha256(file)?, pins());
        let pinned = pins.iter().find(|(_, pin)| pin.files[0].sha256 == sum).map(|pin| &**pin.0);
        let name = pinned.unwrap_or(name);
        ensure!(
            is_name(name),
            "{name:?} can't name a model; use up to 100 letters, digits and -_."
        );
        if download::sha256(&self.path(name)).is_ok_and(|installed| installed == sum) {
            return Ok(name.into());
        }
        ensure!(
            !self.path(name).exists(),
            "another model is called {name}; rename the file, or remove that one"
        );
        // A converted model has no fixed checksum, and may come from another box's state folder.
        let is_taken = pins.get(name).is_some_and(|pin| pin.quant.is_none())
            || name == TWIN
            || COMPANIONS.contains(&name);
        ensure!(
            pinned.is_some() || !is_taken,
            "it is not the file that piwit knows as {name}; rename it"
        );

        // What a power cut leaves under this name is written over.
        let draft = TempPath::try_from_path(self.folder.join("adding.part"))?;
        if take {
            fs::rename(file, &draft)?;
        } else {
            files::check_room(&self.folder, bytes)?;
            std::io::copy(&mut File::open(file)?, &mut File::create(&draft)?)?;
        }
        self.install_as(&draft, name, &sum)?;
        Ok(name.into())
    }

    pub fn remove(&self, name: &str, in_use: &str) -> Result<()> {
        ensure!(is_name(name) && self.path(name).exists(), "no model called {name} is installed");
        ensure!(name != in_use, "{name} is in use; choose another model first");
        ensure!(!COMPANIONS.contains(&name), "every model needs {name}");
        let _ = fs::remove_file(self.checksum_path(name));
        fs::remove_file(self.path(name)).with_context(|| format!("can't remove {name}"))
    }

    /// The model's file, and its checksum's.
    pub fn files_of(&self, name: &str) -> [std::path::PathBuf; 2] {
        [self.path(name), self.checksum_path(name)]
    }
}
