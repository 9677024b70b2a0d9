//! Which version of each inbox file has been taken. Lines are only ever added, so a power cut
//! can spoil at most the last, and that file is then taken again.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::io::{BufRead, BufReader, Write};
use std::{collections::HashMap, fs::File, path::Path, time::SystemTime};

const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Entry {
    pub bytes: u64,
    pub modified: SystemTime,
    pub sha256: String,
}

/// The version, the inbox with the file's name in it, and what was taken.
type Line = (u32, String, Entry);

pub struct Ledger {
    file: File,
    entries: HashMap<String, Entry>,
}

impl Ledger {
    /// Waits until no other import is running.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        file.lock()?;
        let mut entries = HashMap::new();
        for line in BufReader::new(&file).split(b'\n') {
            if let Ok((version, key, entry)) = serde_json::from_slice::<Line>(&line?) {
                ensure!(version == VERSION, "{} is from a later release", path.display());
                entries.insert(key, entry);
            }
        }
        Ok(Self { file, entries })
    }

    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.get(key)
    }

    pub fn add(&mut self, key: &str, entry: Entry) -> Result<()> {
        if self.get(key) != Some(&entry) {
            let line = serde_json::to_string(&(VERSION, key, &entry))?;
            self.file.write_all(format!("\n{line}").as_bytes())?;
            self.file.sync_all()?;
            self.entries.insert(key.into(), entry);
        }
        Ok(())
    }
}
