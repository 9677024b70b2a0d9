//! Opening a JSON file of ours that has a format version.

use crate::files;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, de::DeserializeOwned};
use std::path::Path;

const MAX_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// A file that can't be read is set aside, so that commands still work and nothing is lost.
/// `what` is its content, in the plural.
pub fn open<T: DeserializeOwned + Default>(path: &Path, version: u32, what: &str) -> Result<T> {
    if !path.exists() {
        return Ok(T::default());
    }
    let read = || {
        let text = files::read_text(path, MAX_BYTES)?;
        let is_ours = serde_json::from_str::<Versioned>(&text)?.version == version;
        ensure!(is_ours, "they are from a later release");
        Ok(serde_json::from_str(&text)?)
    };
    read().with_context(|| {
        let aside = path.with_extension("unread");
        let _ = std::fs::rename(path, &aside);
        format!("the {what} in {} can't be read", aside.display())
    })
}
