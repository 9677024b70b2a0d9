//! Backups: a ZIP file of the settings, the catalogues, the documents, and each store that the
//! list of stores says is backed up.

mod place;
mod restore;
mod save;
mod settings;
mod stores;
mod undone;

pub use restore::{Plan, Reach};
pub use save::Contents;
pub use settings::Settings;

use crate::base::{files::Source, stores::Store};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::io::{BufReader, Read};
use std::{fs::File, path::Path};
use zip::ZipArchive;

const VERSION: u32 = 1;
const MANIFEST: &str = "backup.json";
const SETTINGS: &str = "piwit.toml";
const DOCS: &str = "docs";
/// Of the archive, and of what it unpacks to.
pub const MAX_BYTES: u64 = 256 << 30;
/// Room for a full folder of documents, also if it was packed again with an entry for each folder.
const MAX_ENTRIES: usize = 250_000;

#[derive(Deserialize, Serialize)]
struct Manifest {
    version: u32,
    /// The release that made it.
    piwit: String,
    settings: Origin,
    /// The secrets that were set and are not in it, as `section.key`.
    left_out: Vec<String>,
    /// The files that the stores have in it, or would have if they were not empty. A store that
    /// was damaged, or that an earlier release did not back up, is not among them.
    #[serde(default = "first_stores")]
    stores: Vec<String>,
}

fn first_stores() -> Vec<String> {
    [Store::Notebook, Store::Taught, Store::Guesses].map(Store::name_in_backup).into()
}

impl Manifest {
    /// Whether it says nothing of how a store was.
    fn lacks(&self, store: Store) -> bool {
        !self.stores.contains(&store.name_in_backup())
    }
}

/// The image's settings have other keys than a configuration file.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Image,
    File,
    Flags,
}

struct Archive {
    zip: ZipArchive<BufReader<File>>,
    /// A backup that was unpacked and packed again has its files in a folder.
    top: String,
}

impl Archive {
    fn open(path: &Path) -> Result<(Self, Manifest)> {
        let file = File::open(path).with_context(|| format!("can't read {}", path.display()))?;
        let zip = ZipArchive::new(BufReader::new(file)).ok();
        let zip = zip.context("it is not a ZIP file, or not a whole one")?;
        ensure!(zip.len() <= MAX_ENTRIES, "it has over {MAX_ENTRIES} entries");
        let tops = zip.file_names().flatten().filter_map(|name| {
            let top = name.strip_suffix(MANIFEST)?;
            (top.is_empty() || top.ends_with('/')).then(|| top.to_owned())
        });
        let top = tops.min_by_key(String::len);
        let top =
            top.with_context(|| format!("it is no backup of piwit's: it has no {MANIFEST}"))?;
        let mut archive = Self { zip, top };

        let manifest: serde_json::Value =
            serde_json::from_str(&archive.text(MANIFEST)?).context(MANIFEST)?;
        ensure!(
            manifest["version"].as_u64().is_none_or(|version| version == u64::from(VERSION)),
            "it is from a later release; update piwit first"
        );
        Ok((archive, serde_json::from_value(manifest).context(MANIFEST)?))
    }

    fn settings(&mut self) -> Result<settings::Settings> {
        Ok(settings::Settings(Source { name: SETTINGS.into(), text: self.text(SETTINGS)? }.toml()?))
    }

    fn number(&self, name: &str) -> Result<usize> {
        let number = self.zip.index_for_name(&format!("{}{name}", self.top));
        number.with_context(|| format!("it lacks {name}"))
    }

    fn text(&mut self, name: &str) -> Result<String> {
        self.text_within(name, crate::base::files::SETTINGS_LIMIT)
    }

    fn text_within(&mut self, name: &str, limit: u64) -> Result<String> {
        let mut bytes = Vec::new();
        let entry = self.zip.by_index(self.number(name)?).with_context(|| damaged(name))?;
        entry.take(limit + 1).read_to_end(&mut bytes).with_context(|| damaged(name))?;
        ensure!(bytes.len() as u64 <= limit, "its {name} is over the limit of {} MiB", limit >> 20);
        crate::base::files::decode(&bytes).with_context(|| name.to_owned())
    }
}

fn damaged(name: &str) -> String {
    format!("its {name} is damaged")
}
