//! The boot partition. FAT has no journal, so it is writable only for the moment of a change.

use anyhow::{Context, Result, bail};
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::mount::{MountFlags, mount_remount};
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub struct Boot(pub PathBuf);

/// What a folder has by this name in any letter case, also with the `.txt` that Notepad adds.
pub fn namesakes(folder: &Path, name: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let fits = |entry: &fs::DirEntry| {
        let found = entry.file_name().to_string_lossy().to_lowercase();
        found == name || found.strip_suffix(".txt") == Some(name)
    };
    let mut paths: Vec<_> = entries.filter(fits).map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A file's name as the owner sees it.
pub fn shown(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// The one file of several candidates, if there are any.
pub fn only(mut paths: Vec<PathBuf>) -> Result<Option<PathBuf>> {
    if let [one, other, ..] = &paths[..] {
        bail!("there is both a {} and a {}; delete one", shown(one), shown(other));
    }
    Ok(paths.pop())
}

impl Boot {
    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        only(namesakes(&self.0, name))
    }

    /// Writes over a file where it lies. That leaves no old secret in a free cluster, and a file
    /// of one cluster is changed without touching the allocation table.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let text = text.replace('\n', "\r\n");
        self.change(name, |path| overwrite(path, text.as_bytes()))
    }

    /// Removes a file that may hold a secret.
    pub fn shred(&self, name: &str) -> Result<()> {
        if !self.0.join(name).exists() {
            return Ok(());
        }
        self.change(name, |path| overwrite(path, b"").and_then(|()| Ok(fs::remove_file(path)?)))
    }

    fn change(&self, name: &str, change: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let attempt = || {
            let folder = File::open(&self.0)?;
            folder.lock()?;
            let flags = MountFlags::NODEV | MountFlags::NOEXEC | MountFlags::NOSUID;
            let protected = statvfs(&self.0)?.f_flag.contains(StatVfsMountFlags::RDONLY);
            if protected {
                mount_remount(&self.0, flags, "")?;
            }
            let result = change(&self.0.join(name));
            folder.sync_all()?;
            if protected {
                mount_remount(&self.0, flags | MountFlags::RDONLY, "")?;
            }
            result
        };
        attempt().with_context(|| format!("can't change {name} on the boot partition"))
    }
}

fn overwrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    // Content and length reach the card apart. Either text is valid with spaces after it.
    let old = usize::try_from(file.seek(SeekFrom::End(0))?)?;
    file.write_all(&b" ".repeat(bytes.len().saturating_sub(old)))?;
    file.sync_all()?;
    file.rewind()?;
    file.write_all(&[bytes, &b" ".repeat(old.saturating_sub(bytes.len()))].concat())?;
    file.sync_all()?;
    file.set_len(bytes.len() as u64)?;
    Ok(file.sync_all()?)
}
