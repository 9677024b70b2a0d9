//! JSON files of ours that state their format's version.

use crate::stores::Store;
use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

#[derive(Deserialize, Serialize)]
struct Labelled<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

pub trait Versioned: Default + DeserializeOwned + Serialize {
    const STORE: Store;

    /// Reads what an earlier release has written.
    fn migrate(version: u32, _content: Value) -> Result<Self> {
        bail!("there is no version {version}")
    }

    fn to_json(&self) -> Vec<u8> {
        let labelled = Labelled { version: Self::STORE.version(), content: self };
        serde_json::to_vec(&labelled).expect("it is plain data")
    }

    fn from_json(text: &str) -> Result<Self> {
        let Labelled { version, content } = serde_json::from_str(text)?;
        ensure!(version <= Self::STORE.version(), "they are from a later release");
        if version < Self::STORE.version() {
            return Self::migrate(version, content);
        }
        Ok(serde_json::from_value(content)?)
    }
}
