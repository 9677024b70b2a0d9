//! Finds the files in a folder of documents.

use crate::engine::Pace;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub const MAX_DEPTH: usize = 32;
const MAX_FILES: usize = 100_000;

#[derive(Clone)]
pub struct ScannedFile {
    pub path: PathBuf,
    /// The path within the folder, as replies cite it.
    pub name: String,
    /// Changes when the file does.
    pub stamp: String,
    /// Its size, or why it can't be read.
    pub bytes: Result<u64, String>,
}

/// Every file that is not hidden, and every folder that can't be entered. The smallest come last.
pub fn files(folder: &Path, pace: &mut Pace) -> Result<Vec<ScannedFile>> {
    // A folder that is away for a moment must not look like one that was emptied.
    fs::read_dir(folder).with_context(|| format!("can't list {}", folder.display()))?;
    let walk = WalkDir::new(folder).follow_links(true).max_depth(MAX_DEPTH);
    // Word keeps a `~$` file beside each document that is open.
    let shown = walk.into_iter().filter_entry(|entry| {
        let name = entry.file_name().as_encoded_bytes();
        entry.depth() == 0 || !name.starts_with(b".") && !name.starts_with(b"~$")
    });
    let mut files = Vec::new();
    for entry in shown {
        pace.pause()?;
        let (path, about) = match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let about =
                    fs::metadata(entry.path()).map_err(|error| format!("can't be read: {error}"));
                (entry.into_path(), about)
            }
            Ok(entry) if entry.file_type().is_dir() && entry.depth() == MAX_DEPTH => {
                (entry.into_path(), Err(format!("the limit is {MAX_DEPTH} folders deep")))
            }
            Ok(_) => continue,
            Err(error) => {
                let cause = error
                    .io_error()
                    .map_or("it links to a folder that holds it".into(), ToString::to_string);
                (error.path().unwrap_or(folder).into(), Err(format!("can't be read: {cause}")))
            }
        };
        files.push(ScannedFile {
            name: name(path.strip_prefix(folder)?),
            stamp: about.as_ref().map_or_else(String::clone, crate::base::files::stamp),
            bytes: about.map(|about| about.len()),
            path,
        });
        ensure!(files.len() <= MAX_FILES, "{} has over {MAX_FILES} files", folder.display());
    }
    files.sort_by(|a, b| (&b.bytes, &b.name).cmp(&(&a.bytes, &a.name)));
    Ok(files)
}

/// Bytes that are not UTF-8 are escaped, so that no two files get one name.
fn name(path: &Path) -> String {
    let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

impl ScannedFile {
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.name, &self.stamp) == (&other.name, &other.stamp)
    }
}
