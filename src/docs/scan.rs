//! Finds the files in a folder of documents.

use crate::engine::heartbeat;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::{fs, io};
use walkdir::WalkDir;

const MAX_DEPTH: usize = 32;
const MAX_FILES: usize = 100_000;

pub struct Found {
    pub path: PathBuf,
    /// The path within the folder, as replies cite it.
    pub name: String,
    /// Changes when the file does.
    pub stamp: String,
}

/// Every file that is not hidden, last name first.
pub fn files(folder: &Path) -> Result<Vec<Found>> {
    // A folder that is away for a moment must not look like one that was emptied.
    fs::read_dir(folder).with_context(|| format!("can't list {}", folder.display()))?;
    let walk = WalkDir::new(folder).follow_links(true).max_depth(MAX_DEPTH).sort_by_file_name();
    let shown = walk.into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    let mut files = Vec::new();
    for entry in shown {
        heartbeat();
        match entry
            .map_err(io::Error::from)
            .and_then(|entry| Ok((fs::metadata(entry.path())?, entry)))
        {
            Ok((about, entry)) if about.is_file() => files.push(Found {
                name: entry.path().strip_prefix(folder)?.to_string_lossy().into_owned(),
                stamp: crate::files::stamp(&about),
                path: entry.into_path(),
            }),
            Ok((about, entry)) if about.is_dir() && entry.depth() == MAX_DEPTH => {
                log::warn!("skipped {}: over {MAX_DEPTH} folders deep", entry.path().display());
            }
            Ok(_) => {}
            Err(error) => log::warn!("skipped: {error}"),
        }
        ensure!(files.len() <= MAX_FILES, "{} has over {MAX_FILES} files", folder.display());
    }
    files.reverse();
    Ok(files)
}
