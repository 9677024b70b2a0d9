//! JSON files of ours that state their format's version.

use crate::files;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::path::Path;

const MAX_BYTES: u64 = 64 << 20;

#[derive(Deserialize, Serialize)]
struct Labelled<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

pub trait Versioned: Default + DeserializeOwned + Serialize {
    const VERSION: u32;
    /// What the file holds, in the plural, for messages.
    const CONTENT: &str;

    fn to_json(&self) -> Vec<u8> {
        let labelled = Labelled { version: Self::VERSION, content: self };
        serde_json::to_vec(&labelled).expect("it is plain data")
    }

    fn from_json(text: &str) -> Result<Self> {
        let Labelled { version, content } = serde_json::from_str(text)?;
        ensure!(version == Self::VERSION, "they are from a later release");
        Ok(serde_json::from_value(content)?)
    }

    fn read(path: &Path) -> Result<Self> {
        Self::from_json(&files::read_text(path, MAX_BYTES)?)
    }

    /// A file that is missing is empty. One that can't be read is set aside, so that piwit can go
    /// on and nothing is lost.
    fn open(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        Self::read(path).with_context(|| {
            let aside = path.with_extension("unread");
            let _ = std::fs::rename(path, &aside);
            format!("the {} in {} can't be read", Self::CONTENT, aside.display())
        })
    }
}
