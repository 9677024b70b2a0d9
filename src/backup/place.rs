//! Putting restored files in place, so that none is half written and none is lost.

use crate::base::{files, state_folder::StateFolder, stores::Store};
use anyhow::{Context, Result};
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

pub struct Placer {
    /// Where the files go that are replaced. It is made for the first of them.
    pub aside: PathBuf,
    pub replaced: usize,
}

impl Placer {
    pub fn new(state_dir: &Path) -> Self {
        let mut folders =
            (1..).map(|number| state_dir.join(Store::Replaced.entry()).join(number.to_string()));
        Self { aside: folders.find(|folder| !folder.exists()).unwrap_or_default(), replaced: 0 }
    }

    /// `name` is the file's in the backup.
    pub fn put(&mut self, name: &str, content: &mut dyn Read, target: &Path) -> Result<()> {
        // A link stays a link.
        let target = target.canonicalize().unwrap_or(target.into());
        let before = self.keep(name, &target)?;
        write(content, &target, before.as_ref(), files::USUAL_MODE)
    }

    pub fn put_store(&mut self, state: &StateFolder, store: Store, text: &str) -> Result<()> {
        self.keep(&store.name_in_backup(), &state.latest(store))?;
        write(&mut text.as_bytes(), &state.restore_path(store), None, store.about().mode)
    }

    /// Copies a file to those that were replaced, if it exists, and returns what it is like.
    pub fn keep(&mut self, name: &str, path: &Path) -> Result<Option<Metadata>> {
        let before = path.metadata().ok();
        if before.is_some() {
            write(
                &mut File::open(path)?,
                &self.aside.join(name),
                before.as_ref(),
                files::USUAL_MODE,
            )?;
            self.replaced += 1;
        }
        Ok(before)
    }
}

/// What root restores must stay the daemon's. So a file gets the owner and permissions of `like`,
/// and what is new gets `mode`, and the owner of the folder that it is in.
pub fn write(
    content: &mut dyn Read,
    path: &Path,
    like: Option<&Metadata>,
    mode: u32,
) -> Result<()> {
    let mut attempt = || {
        let new: Vec<_> = path.ancestors().skip(1).take_while(|above| !above.exists()).collect();
        let folder = files::nearest(path.parent().unwrap_or(path)).metadata()?;
        let mut draft = files::draft_with_mode(path, mode)?;
        let give = |path: &Path, to: &Metadata| drop(chown(path, Some(to.uid()), Some(to.gid())));
        new.iter().for_each(|path| give(path, &folder));
        give(draft.path(), like.unwrap_or(&folder));
        if let Some(like) = like {
            fs::set_permissions(draft.path(), like.permissions())?;
        }
        io::copy(content, &mut draft)?;
        files::install(draft.path(), path)
    };
    attempt().with_context(|| format!("can't write {}", path.display()))
}

/// Whether a file has this length and CRC-32.
pub fn holds(path: &Path, bytes: u64, crc: u32) -> bool {
    let sum = || -> io::Result<u32> {
        let (mut file, mut sum) = (BufReader::new(File::open(path)?), crc32fast::Hasher::new());
        while let chunk @ [_, ..] = file.fill_buf()? {
            sum.update(chunk);
            let length = chunk.len();
            file.consume(length);
        }
        Ok(sum.finalize())
    };
    let fits = path.metadata().is_ok_and(|about| about.is_file() && about.len() == bytes);
    fits && sum().is_ok_and(|sum| sum == crc)
}
