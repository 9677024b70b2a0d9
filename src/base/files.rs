//! Reading what users save, and writing what must survive a power cut.

use anyhow::{Context, Result, anyhow, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use serde::de::DeserializeOwned;
use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use tempfile::NamedTempFile;

/// The most that a settings or catalogue file may hold.
pub const SETTINGS_LIMIT: u64 = 8 << 20;
/// What large files leave free, for the index.
pub const SPARE_BYTES: u64 = 64 << 20;
pub const USUAL_MODE: u32 = 0o644;

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("can't read {}", path.display()))?;
    let (name, mib) = (path.display(), limit >> 20);
    ensure!(bytes.len() as u64 <= limit, "{name} is larger than the limit of {mib} MiB");
    decode(&bytes).with_context(|| name.to_string())
}

/// Text in whatever encoding it was saved in, with Unix line ends.
pub fn decode(bytes: &[u8]) -> Result<String> {
    decode_as(bytes, None)
}

/// The same for a file that may name its encoding. A byte order mark overrules that.
pub fn decode_as(bytes: &[u8], label: Option<&[u8]>) -> Result<String> {
    let detect = || {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        detector.guess(None, Utf8Detection::Allow)
    };
    let declared = label.and_then(Encoding::for_label).map(Encoding::output_encoding);
    let (text, encoding, malformed) = declared.unwrap_or_else(detect).decode(bytes);
    ensure!(!malformed, "it is not {} text; save it as UTF-8", encoding.name());
    if let Some(at) = text.find('\0') {
        let line = text[..at].matches('\n').count() + 1;
        anyhow::bail!(
            "line {line} has a NUL byte, so it is damaged, no text, or UTF-16 without its mark"
        );
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A file's text with its name, for messages that name the line of a mistake.
#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { name: path.display().to_string(), text: read_text(path, SETTINGS_LIMIT)? })
    }

    pub fn toml<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            // TOML's own advice is to quote such a word, which would be the next mistake.
            let written = self.text.get(span.clone()).unwrap_or_default();
            let word = written.trim_matches(['"', '\'']).to_lowercase();
            let is_misspelt = ["yes", "no", "true", "false"].contains(&&*word)
                && written.parse::<bool>().is_err();
            let is_a_flag = is_misspelt || error.message().contains("expected a boolean");
            let advice = "write true or false, in small letters and without quotes";
            self.mistake(span.start, if is_a_flag { advice } else { error.message() })
        })
    }

    /// An error about what stands at byte `offset`.
    pub fn mistake(&self, offset: usize, message: impl std::fmt::Display) -> anyhow::Error {
        let line = self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("{}, line {line}: {message:#}", self.name)
    }
}

/// Changes when the file does. The change time also moves when an old copy is put back, or when
/// permissions are mended.
pub fn stamp(file: &fs::Metadata) -> String {
    format!("{} {}.{}", file.len(), file.ctime(), file.ctime_nsec())
}

/// Replaces a file, so that a reader or a power cut finds the old content or the new.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with_mode(path, bytes, USUAL_MODE)
}

/// Writes a text unless the file has it already. Returns whether it did.
pub fn update(path: &Path, text: &str) -> Result<bool> {
    let is_same = fs::read(path).is_ok_and(|old| old == text.as_bytes());
    if is_same { Ok(false) } else { write(path, text.as_bytes()).map(|()| true) }
}

pub fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let attempt = || {
        let mut draft = draft_with_mode(path, mode)?;
        draft.write_all(bytes)?;
        install(draft.path(), path)
    };
    attempt().with_context(|| format!("can't write {}", path.display()))
}

/// An empty file beside `path`, removed when dropped unless it was installed.
pub fn draft_for(path: &Path) -> Result<NamedTempFile> {
    draft_with_mode(path, USUAL_MODE)
}

pub fn draft_with_mode(path: &Path, mode: u32) -> Result<NamedTempFile> {
    let folder = folder_of(path);
    fs::create_dir_all(folder)?;
    Ok(tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?)
}

/// Moves a finished file into place, and waits until the card has both it and its name.
pub fn install(draft: &Path, path: &Path) -> Result<()> {
    File::open(draft)?.sync_all()?;
    fs::rename(draft, path)?;
    Ok(File::open(folder_of(path))?.sync_all()?)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The path itself, or else the nearest folder above it that exists.
pub fn nearest(path: &Path) -> &Path {
    path.ancestors().find(|above| above.exists()).unwrap_or(Path::new("."))
}

/// What may still be written where `path` is, or would be. Root has a reserve beyond that.
pub fn free_bytes(path: &Path) -> Result<u64> {
    let disk = rustix::fs::statvfs(nearest(path))?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

pub fn check_room(path: &Path, bytes: u64) -> Result<()> {
    let (needed, free) = (bytes.saturating_add(SPARE_BYTES), free_bytes(path)?);
    let [needed_mib, free_mib] = [needed, free].map(|bytes| bytes >> 20);
    ensure!(
        needed <= free,
        "the disk is too full: it takes {needed_mib} MiB, and {free_mib} MiB are free"
    );
    Ok(())
}
