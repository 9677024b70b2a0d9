//! Scores replies against a user's own labelled cases.

mod case;
pub mod conversation;
mod exam;
mod report;

pub use case::Verdict;
pub use exam::Exam;
pub use report::{Report, compare};

use crate::base::files::{self, Source};
use crate::config::Config;
use crate::daemon::{Operation, Request};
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
        let is_one = |file: &PathBuf| {
            let is_called = |name| file.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
            is_called("cases.jsonl") || file == path && !is_called(conversation::FILE_NAME)
        };
        let read = |file: PathBuf| {
            let (mut cases, folder) =
                (read_lines(&file, Case::parse)?, file.parent().unwrap_or(Path::new("")));
            for (name, operation) in
                [("labels.json", Operation::Classify), ("schema.json", Operation::Extract)]
            {
                if folder.join(name).exists() {
                    let given = Request::from_file(&folder.join(name), operation)?;
                    cases.iter_mut().for_each(|case| case.request.complete_with(&given));
                }
            }
            Ok(Self { folder: folder.into(), cases })
        };
        let sets =
            files_in(path)?.into_iter().filter(is_one).map(read).collect::<Result<Vec<_>>>()?;
        ensure!(!sets.is_empty(), "there is no cases.jsonl in {}", path.display());
        Ok(sets)
    }

    /// The configuration with the set's own files, and without those that no case needs.
    pub fn configure(&self, config: &Config) -> Result<Config> {
        let Config { devices, intents, docs, .. } = with_files_of(&self.folder, config);
        let [asks, parses] = [Operation::Ask, Operation::Intent]
            .map(|it| self.cases.iter().any(|case| case.operation() == it));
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

/// The configuration with a folder's own files, where it has any.
fn with_files_of(folder: &Path, config: &Config) -> Config {
    let own =
        |names: &[&str]| names.iter().map(|name| folder.join(name)).find(|path| path.exists());
    let (devices, intents) =
        match (own(&["devices.toml", "devices.csv"]), own(&["intents.toml", "tools.json"])) {
            (None, None) => (config.devices.clone(), config.intents.clone()),
            found => found,
        };
    Config { devices, intents, docs: own(&["docs"]).or(config.docs.clone()), ..config.clone() }
}

/// The files in and below a folder, or the one at this path.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(path).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<_>>>()?;
    Ok(paths.into_iter().filter(|path| path.is_file()).collect())
}

/// One value for each line that is not empty. A mistake is named with its line.
fn read_lines<T>(path: &Path, parse: fn(&str) -> Result<T>) -> Result<Vec<T>> {
    let source =
        Source { name: path.display().to_string(), text: files::read_text(path, MAX_FILE)? };
    let (mut all, mut at) = (Vec::new(), 0);
    for line in source.text.split_inclusive('\n') {
        if !line.trim().is_empty() {
            all.push(parse(line).map_err(|problem| source.mistake(at, problem))?);
        }
        at += line.len();
    }
    ensure!(!all.is_empty(), "{} has no cases", source.name);
    Ok(all)
}
