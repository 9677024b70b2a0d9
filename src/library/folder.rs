//! The folder of documents, and the only two changes that piwit makes to it, when asked.

use super::{readers::Format, scan::MAX_DEPTH};
use crate::base::files;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::{fs, io::Write};

const MAX_PART_BYTES: usize = 255;

/// The error of a request that can't be met as it stands.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

/// The folder's full path, if it is one.
pub fn check_folder(folder: &Path) -> Result<PathBuf> {
    let name = folder.display();
    let full = folder.canonicalize().with_context(|| format!("can't open the folder {name}"))?;
    ensure!(full.is_dir(), "{name} is not a folder; give the folder that holds the documents");
    Ok(full)
}

/// `may_replace` is shown the new file, under another name, before it takes the place of one.
pub fn add(
    folder: &Path,
    name: &str,
    content: &[u8],
    replace: bool,
    may_replace: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let path = inside(folder, name)?;
    Format::of(name, content.len() as u64).map_err(|error| Refused(format!("{name}: {error}.")))?;
    if let Ok(about) = path.symlink_metadata() {
        ensure!(!path.is_dir(), Refused(format!("{name} is a folder.")));
        // A request may arrive twice.
        if about.is_file() && about.len() == content.len() as u64 && fs::read(&path)? == content {
            return Ok(());
        }
        ensure!(
            replace,
            Refused(format!("{name} exists; add `\"replace\": true` to overwrite it."))
        );
        let mut draft = files::draft_for(&path)?;
        draft.write_all(content).with_context(|| format!("can't write {name}"))?;
        may_replace(draft.path())?;
        return files::install(draft.path(), &path);
    }
    files::write(&path, content)
}

pub fn remove(folder: &Path, name: &str) -> Result<()> {
    let path = inside(folder, name)?;
    // A link to a folder is no document either.
    let is_file = path.symlink_metadata().is_ok() && !path.is_dir();
    ensure!(is_file, Refused(format!("There is no document {name}.")));
    fs::remove_file(path).with_context(|| format!("can't remove {name}"))
}

/// A document's file, for reading.
pub fn open(folder: &Path, name: &str) -> Result<(fs::File, Format)> {
    let path = inside(&check_folder(folder)?, name)?;
    let format = Format::of(name, 0).ok().filter(|_| path.is_file());
    let format = format.ok_or_else(|| Refused(format!("There is no document {name}.")))?;
    Ok((fs::File::open(path)?, format))
}

/// Whether a scan would find a file of this name.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = |part: &str| {
        (1..=MAX_PART_BYTES).contains(&part.len())
            && !part.starts_with('.')
            && !part.starts_with("~$")
            && !part.contains(|c: char| c.is_control() || c == '\\')
    };
    ensure!(
        name.split('/').all(is_plain) && name.split('/').count() <= MAX_DEPTH,
        Refused(format!(
            "`name` must be a path within the folder, such as kitchen/oven.pdf: at most \
             {MAX_DEPTH} parts of {MAX_PART_BYTES} bytes, none starting with a dot."
        ))
    );
    Ok(())
}

/// The path for a name that stays within the folder, and that a scan would find.
pub fn inside(folder: &Path, name: &str) -> Result<PathBuf> {
    check_name(name)?;
    let path = folder.join(name);
    let nearest = path.ancestors().skip(1).find(|above| above.symlink_metadata().is_ok());
    let real = nearest.and_then(|above| above.canonicalize().ok());
    ensure!(
        real.is_some_and(|real| real.is_dir() && real.starts_with(folder)),
        Refused(format!("{name} leads through a file, or through a link out of the folder."))
    );
    Ok(path)
}

/// Whether a document is the file, or lies in the folder, that `scope` names. Case plays no part.
pub fn is_within(name: &str, scope: &str) -> bool {
    let scope = scope.to_lowercase().replace('\\', "/");
    let mut parts = name.split('/').map(str::to_lowercase);
    let mut wanted = scope.split('/').filter(|part| !["", "."].contains(part));
    wanted.all(|wanted| parts.next().is_some_and(|part| part == wanted))
}
