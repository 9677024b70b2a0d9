//! A box in a folder, with the real `piwit`, Mosquitto and model. `scripts/test` puts `piwit` on the path.

mod accounts;
mod certificates;
mod inbox;
mod mosquitto;
mod report;
mod setup;
mod slots;
mod upkeep;

use crate::Notes;
use crate::places::Places;
use anyhow::Result;
use std::{fs, path::Path};
use tempfile::TempDir;

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA me";

struct Card {
    places: Places,
    folder: TempDir,
}

impl Card {
    /// As it comes from the flasher.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let card = Self { places: Places::under(folder.path()), folder };
        card.put("piwit.toml", include_str!("../../../boot/piwit.toml").replace('\n', "\r\n"));
        write(&card.places.keys.join("model"), "smollm2-135m\n");
        fs::create_dir_all(card.places.state.join("docs")).unwrap();
        card
    }

    /// Empties the memory, applies the settings, and returns the notes.
    fn boot(&self) -> String {
        let _ = fs::remove_dir_all(self.places.root.join("run"));
        fs::create_dir_all(self.places.run.join("private")).unwrap();
        self.step(crate::setup::run)
    }

    fn step(&self, step: impl FnOnce(&Places, &mut Notes) -> Result<()>) -> String {
        let mut notes = Notes::default();
        let result = step(&self.places, &mut notes);
        notes.attempt(result);
        notes.0.join("\n")
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        write(&self.places.boot.0.join(name), content);
    }

    fn on_boot(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.places.boot.0.join(name)).ok()
    }

    fn in_memory(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.places.run.join(name)).ok()
    }

    fn in_state(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.places.state.join(name)).ok()
    }
}

fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

#[track_caller]
fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in: {text}");
}
