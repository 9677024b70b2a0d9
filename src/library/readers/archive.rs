//! The ZIP container of office files and EPUB, with a limit on what it may unpack to.

use super::xml::{self, Node};
use crate::base::files;
use anyhow::{Context, Result, anyhow, ensure};
use std::io::{BufReader, Read};
use std::{fs::File, os::unix::fs::FileExt, path::Path};
use zip::{ZipArchive, result::ZipError};

/// For all the parts that are read. Pictures are not.
const MAX_UNPACKED: u64 = 64 << 20;
/// How Word starts a file that has a password, and any file in its old format.
pub const COMPOUND_FILE: [u8; 4] = [0xd0, 0xcf, 0x11, 0xe0];
pub const ENCRYPTED: &str = "encrypted; save a copy without a password";

pub struct Archive {
    zip: ZipArchive<BufReader<File>>,
    room: u64,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, mut start) = (File::open(path)?, [0; 4]);
        file.read_at(&mut start, 0)?;
        ensure!(
            start != COMPOUND_FILE,
            "{ENCRYPTED}, or give it the ending .doc or .xls if it is an old Office file"
        );
        Ok(Self {
            zip: ZipArchive::new(BufReader::new(file))
                .ok()
                .context("corrupt: it is not what its ending says, or not whole")?,
            room: MAX_UNPACKED,
        })
    }

    pub fn part(&mut self, name: &str) -> Result<String> {
        self.optional(name)?.with_context(|| format!("corrupt: it lacks {name}"))
    }

    /// The parts that an Office file's main part lists with this element, such as its slides.
    pub fn listed_parts(&mut self, folder: &str, main: &str, element: &str) -> Result<Vec<String>> {
        let (mut targets, mut parts) = (std::collections::HashMap::new(), Vec::new());
        xml::walk(&self.part(&format!("{folder}/_rels/{main}.rels"))?, |node| {
            if let Node::Open("Relationship", link) = node {
                targets.extend(link.get("Id").zip(link.get("Target")));
            }
        })?;
        xml::walk(&self.part(&format!("{folder}/{main}"))?, |node| match node {
            Node::Open(name, item) if name == element => {
                parts.extend(item.prefixed("id").and_then(|id| targets.get(&id)))
            }
            _ => {}
        })?;
        let path = |target: &String| {
            target.strip_prefix('/').map_or(format!("{folder}/{target}"), Into::into)
        };
        Ok(parts.into_iter().map(path).collect())
    }

    /// The names of the parts that start like this, in order.
    pub fn names_from(&self, start: &str) -> Vec<String> {
        let mut names = Vec::from_iter(
            self.zip.file_names().flatten().filter(|it| it.starts_with(start)).map(String::from),
        );
        names.sort();
        names
    }

    /// For a file that another library is to unpack.
    pub fn check_size(&mut self) -> Result<()> {
        let size: u128 = (0..self.zip.len())
            .map(|at| self.zip.by_index_raw(at).map_or(0, |it| u128::from(it.size())))
            .sum();
        ensure!(
            size <= MAX_UNPACKED.into(),
            "too large; the limit is {} MiB unpacked",
            MAX_UNPACKED >> 20
        );
        Ok(())
    }

    pub fn optional(&mut self, name: &str) -> Result<Option<String>> {
        let part = match self.zip.by_name(name) {
            Err(ZipError::FileNotFound) => return Ok(None),
            Err(ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED)) => {
                Err(anyhow!(ENCRYPTED))
            }
            other => other.context("corrupt"),
        }?;
        let (stated, mut bytes) = (part.size(), Vec::new());
        if stated <= self.room {
            part.take(self.room + 1).read_to_end(&mut bytes).context("corrupt")?;
        }
        let room = self.room.checked_sub(stated.max(bytes.len() as u64));
        let limit = MAX_UNPACKED >> 20;
        self.room =
            room.with_context(|| format!("too large; the limit is {limit} MiB unpacked"))?;
        files::decode(&bytes).with_context(|| name.to_owned()).map(Some)
    }
}
