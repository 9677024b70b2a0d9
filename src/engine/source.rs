//! A loaded model's file, from which single rows are read later.

use anyhow::{Context, Result, ensure};
use rustix::fs::{Advice, fadvise};
use std::{
    fs::File, num::NonZero, ops::Range, os::unix::fs::FileExt, path::Path, time::SystemTime,
};

/// It stays open, so the file may be deleted or replaced by a new one, but not written over.
pub(super) struct Source {
    file: File,
    /// Its length and the time of its last change, when it was opened.
    pub stamp: (u64, SystemTime),
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        Ok(Self { stamp: stamp(&file)?, file })
    }

    fn is_unchanged(&self) -> bool {
        stamp(&self.file).is_ok_and(|stamp| stamp == self.stamp)
    }

    pub fn read(&self, bytes: &mut [u8], offset: u64) -> Result<()> {
        let read = self.file.read_exact_at(bytes, offset);
        ensure!(self.is_unchanged(), "the model's file has been written over; restart piwit");
        read.context("the model's file can't be read")
    }

    /// Only advice: pages that stay are dropped when the kernel needs their room.
    pub fn uncache(&self, place: &Range<u64>) {
        if let length @ Some(_) = NonZero::new(place.end.saturating_sub(place.start)) {
            let _ = fadvise(&self.file, place.start, length, Advice::DontNeed);
        }
    }
}

fn stamp(file: &File) -> Result<(u64, SystemTime)> {
    let about = file.metadata()?;
    Ok((about.len(), about.modified()?))
}
