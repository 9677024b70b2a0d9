//! Results that are slow to compute, kept in the state folder. Losing one costs only time.

use crate::{files, stores::Store};
use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Starts every file, before the CRC-32 of the content. Raise the number when anything that is
/// kept here changes its layout or meaning; a new release starts afresh in any case.
const HEADER: &str = concat!("piwit cache 2 ", env!("CARGO_PKG_VERSION"), "\n");
/// The same for what is kept with a model. It outlasts a release.
const LASTING_HEADER: &str = "piwit fitted 1\n";
/// Beyond this, the files that were used longest ago are deleted.
const MAX_BYTES: u64 = 512 << 20;
/// Has the results that come with the SD image's system, and so with each of its updates.
const SHIPPED: &str = "/usr/lib/piwit";

/// A saved prompt is megabytes, and a Pi 4 has no instructions for SHA-256.
fn checksum(content: &[u8]) -> [u8; 4] {
    crc32fast::hash(content).to_le_bytes()
}

fn file_name(key: &str) -> String {
    let kind = key.split(' ').next().unwrap_or_default();
    format!("{kind}-{}", hex::encode(&Sha256::digest(key)[..16]))
}

fn read(path: &Path, header: &str) -> Option<Vec<u8>> {
    let file = fs::read(path).ok()?;
    let (sum, content) = file.strip_prefix(header.as_bytes())?.split_first_chunk()?;
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    (*sum == checksum(content)).then(|| content.to_vec())
}

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
    shipped: PathBuf,
    header: &'static str,
}

/// Each `key` must hold everything that its result depends on. Its first word names the kind of result.
impl Cache {
    pub fn new(state_dir: &Path) -> Self {
        Self::of(state_dir, Store::Cache, HEADER)
    }

    /// For what takes a Pi up to an hour: a model's probe and its exam.
    pub fn lasting(state_dir: &Path) -> Self {
        Self::of(state_dir, Store::Fitted, LASTING_HEADER)
    }

    fn of(state_dir: &Path, store: Store, header: &'static str) -> Self {
        let [folder, shipped] = [state_dir, SHIPPED.as_ref()].map(|it| it.join(store.entry()));
        Self { folder, shipped, header }
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let name = file_name(key);
        [&self.folder, &self.shipped]
            .iter()
            .find_map(|folder| read(&folder.join(&name), self.header))
    }

    pub fn put(&self, key: &str, content: &[u8]) {
        let file = [self.header.as_bytes(), &checksum(content), content].concat();
        if let Err(error) = self.trim().and_then(|()| files::write(&self.path(key), &file)) {
            log::warn!("{error:#}; the next start will be slower");
        }
    }

    pub fn load<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        postcard::from_bytes(&self.get(key)?).ok()
    }

    pub fn store(&self, key: &str, value: &impl Serialize) {
        self.put(key, &postcard::to_stdvec(value).expect("cached values are plain data"));
    }

    pub fn remove(&self, key: &str) {
        // What stays is trimmed in the end.
        let _ = fs::remove_file(self.path(key));
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(file_name(key))
    }

    fn trim(&self) -> Result<()> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> =
            entries.filter_map(|e| Some((e.metadata().ok()?, e.path()))).collect();
        files.sort_by_key(|(about, _)| std::cmp::Reverse(about.modified().ok()));
        let mut total = 0;
        for (about, path) in files {
            total += about.len();
            if total > MAX_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

#[test]
fn a_shipped_result_serves_until_one_is_stored() {
    let (build, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let built = Cache::new(build.path());
    built.store("learnt a", &1);
    let cache = Cache { shipped: built.folder.clone(), ..Cache::new(state.path()) };
    assert_eq!((cache.load("learnt a"), cache.load::<i32>("learnt b")), (Some(1), None));
    cache.store("learnt a", &2);
    assert_eq!((cache.load("learnt a"), built.load("learnt a")), (Some(2), Some(1)));
}

#[test]
fn what_is_fitted_outlasts_a_release() {
    let state = tempfile::tempdir().unwrap();
    let fitted = Cache::lasting(state.path());
    fitted.store("probe a", &1);
    let file = fs::read(fitted.path("probe a")).unwrap();
    assert!(file.starts_with(format!("piwit fitted {}\n", Store::Fitted.version()).as_bytes()));
    assert_eq!(fitted.load("probe a"), Some(1));
}
