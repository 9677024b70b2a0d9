//! Scores replies against a user's own labelled cases.

mod case;
mod report;

pub use case::Verdict;
pub use report::{Report, compare};

use crate::base::files::{self, Source};
use crate::config::Config;
use anyhow::{Result, ensure};
use case::Case;
use std::path::{Path, PathBuf};

const MAX_DEPTH: usize = 4;
const MAX_FILE: u64 = 32 << 20;

/// One `cases.jsonl`, and the folder that holds what its cases are about.
pub struct Set {
    folder: PathBuf,
    pub cases: Vec<Case>,
}

impl Set {
    /// The sets in and below a folder, or the one in a file.
    pub fn find(path: &Path) -> Result<Vec<Self>> {
        let mut sets = Vec::new();
        for entry in walkdir::WalkDir::new(path).max_depth(MAX_DEPTH).sort_by_file_name() {
            let entry = entry?;
            if entry.path().is_file()
                && (entry.depth() == 0 || entry.file_name().eq_ignore_ascii_case("cases.jsonl"))
            {
                sets.push(Self::read(entry.path())?);
            }
        }
        ensure!(!sets.is_empty(), "there is no cases.jsonl in {}", path.display());
        Ok(sets)
    }

    fn read(path: &Path) -> Result<Self> {
        let source =
            Source { name: path.display().to_string(), text: files::read_text(path, MAX_FILE)? };
        let (mut cases, mut at) = (Vec::new(), 0);
        for line in source.text.split_inclusive('\n') {
            if !line.trim().is_empty() {
                cases.push(Case::parse(line).map_err(|problem| source.mistake(at, problem))?);
            }
            at += line.len();
        }
        ensure!(!cases.is_empty(), "{} has no cases", source.name);
        Ok(Self { folder: path.parent().unwrap_or(Path::new("")).into(), cases })
    }

    /// The configuration with the set's own files, where it has any.
    pub fn configure(&self, config: &Config) -> Result<Config> {
        let own = |names: &[&str]| {
            names.iter().map(|name| self.folder.join(name)).find(|path| path.exists())
        };
        let (devices, intents) =
            match (own(&["devices.toml", "devices.csv"]), own(&["intents.toml", "tools.json"])) {
                (None, None) => (config.devices.clone(), config.intents.clone()),
                found => found,
            };
        let docs = own(&["docs"]).or(config.docs.clone());
        let (asks, parses) =
            (self.cases.iter().any(Case::is_question), !self.cases.iter().all(Case::is_question));
        let folder = self.folder.display();
        ensure!(!asks || docs.is_some(), "{folder} has questions but no docs folder");
        ensure!(
            !parses || devices.is_some() || intents.is_some(),
            "{folder} has no devices.toml or intents.toml"
        );
        let (devices, intents) = (devices.filter(|_| parses), intents.filter(|_| parses));
        Ok(Config { devices, intents, docs: docs.filter(|_| asks), ..config.clone() })
    }
}
