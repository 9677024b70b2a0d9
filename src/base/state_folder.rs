//! Reading and saving the stores of one node, so that nothing in them is lost.
//!
//! What the disk won't take goes into a spare copy in memory-backed files. That outlasts a restart
//! of piwit, is read in the file's place, and is written to the disk as soon as that works again.

use crate::files;
use crate::stores::{SET_ASIDE, Store};
use crate::versioned::Versioned;
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

pub const MAX_STORE_BYTES: u64 = 64 << 20;

/// Keeps another try at an old save from overtaking a new one.
static SAVING: Mutex<()> = Mutex::new(());

#[derive(Clone)]
pub struct StateFolder {
    pub root: PathBuf,
    node: String,
}

/// A save that has not reached the disk.
#[derive(Debug)]
pub struct Unsaved {
    pub cause: anyhow::Error,
    /// Whether a restart of piwit would still find it.
    pub has_spare: bool,
}

impl StateFolder {
    pub fn new(root: &Path, node: &str) -> Self {
        Self { root: root.into(), node: node.into() }
    }

    pub fn path(&self, store: Store) -> PathBuf {
        let entry = self.root.join(store.entry());
        if store.is_per_node() { entry.join(format!("{}.json", self.node)) } else { entry }
    }

    /// Where a restore puts a store. It can't know the node's name, so a node takes it from there.
    pub fn restore_path(&self, store: Store) -> PathBuf {
        match store.is_per_node() {
            true => self.root.join(store.entry()).join("restored").join(store.name_in_backup()),
            false => self.path(store),
        }
    }

    /// The file that has a store's latest content.
    pub fn latest(&self, store: Store) -> PathBuf {
        self.spare(store).unwrap_or_else(|| self.path(store))
    }

    /// Changes when the store does.
    pub fn stamp(&self, store: Store) -> Option<String> {
        self.latest(store).metadata().ok().map(|about| files::stamp(&about))
    }

    /// None if nothing has been stored.
    pub fn text(&self, store: Store) -> Result<Option<String>> {
        let path = self.latest(store);
        path.exists().then(|| files::read_text(&path, MAX_STORE_BYTES)).transpose()
    }

    /// A store that is missing is empty.
    pub fn read<T: Versioned>(&self) -> Result<T> {
        self.text(T::STORE)?.map_or(Ok(T::default()), |text| T::from_json(&text))
    }

    /// The same, but a file that can't be read is set aside, so that piwit can go on.
    pub fn open<T: Versioned>(&self) -> T {
        self.read().unwrap_or_else(|_| {
            self.set_aside(T::STORE);
            T::default()
        })
    }

    pub fn set_aside(&self, store: Store) {
        let path = self.path(store);
        let numbered = (2..).map(|number| format!("{number}.{SET_ASIDE}"));
        let mut places =
            [SET_ASIDE.into()].into_iter().chain(numbered).map(|it| path.with_extension(it));
        let _ = fs::rename(&path, places.find(|it| !it.exists()).unwrap_or_default());
    }

    /// The files of a store that were set aside, under any node's name.
    pub fn files_set_aside(&self, store: Store) -> Vec<PathBuf> {
        let mut all = files_in(self.path(store).parent().unwrap_or(&self.root), SET_ASIDE);
        all.retain(|path| path.strip_prefix(&self.root).ok().and_then(Store::of) == Some(store));
        all.sort();
        all
    }

    pub fn save(&self, store: Store, bytes: &[u8]) -> Result<(), Unsaved> {
        let _turn = SAVING.lock().unwrap_or_else(PoisonError::into_inner);
        self.write(store, bytes).map_err(|cause| {
            let spare = self.spare_path(store);
            let written = make_private_folder(spare.parent().unwrap_or(&spare))
                .and_then(|()| files::write_with_mode(&spare, bytes, store.about().mode));
            Unsaved { cause, has_spare: written.is_ok() }
        })
    }

    /// For a caller that has no copy of its own: only a save that is nowhere has failed.
    pub fn keep<T: Versioned>(&self, content: &T) -> Result<()> {
        match self.save(T::STORE, &content.to_json()) {
            Err(Unsaved { cause, has_spare: false }) => Err(cause),
            _ => Ok(()),
        }
    }

    /// Writes a store's spare copy to the disk, if it has one.
    pub fn retry(&self, store: Store) -> Result<()> {
        let _turn = SAVING.lock().unwrap_or_else(PoisonError::into_inner);
        self.spare(store).map_or(Ok(()), |spare| self.write(store, &fs::read(spare)?))
    }

    fn write(&self, store: Store, bytes: &[u8]) -> Result<()> {
        files::write_with_mode(&self.path(store), bytes, store.about().mode)?;
        let _ = fs::remove_file(self.spare_path(store));
        Ok(())
    }

    fn spare_path(&self, store: Store) -> PathBuf {
        let user = rustix::process::geteuid().as_raw();
        let usual = || format!("/dev/shm/piwit-{user}").into();
        let folder: PathBuf = std::env::var_os("RUNTIME_DIRECTORY").unwrap_or_else(usual).into();
        let path = std::path::absolute(self.path(store)).unwrap_or_default();
        folder.join(hex::encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..16]))
    }

    /// A store's spare copy, unless the file has been replaced since, as by a restore.
    fn spare(&self, store: Store) -> Option<PathBuf> {
        let spare = self.spare_path(store);
        let since = modified(&spare).filter(|_| spare.parent().is_some_and(is_ours))?;
        let is_replaced = modified(&self.path(store))
            .is_some_and(|time| since < time && time <= SystemTime::now());
        (!is_replaced).then_some(spare)
    }

    /// For the daemon. Under a name that is new here, it takes over the stores of the node that
    /// last used the folder, unless that is still running: it is then the same box, renamed.
    /// The lock that is returned tells other nodes that this one is running.
    pub fn claim(&self) -> Option<File> {
        let former = self.unless_new(|other| other.lock().is_none_or(|it| it.try_lock().is_ok()));
        let own = Store::documents().filter(|store| store.is_per_node());
        for store in own.filter(|_| former.node != self.node) {
            let Ok(bytes) = fs::read(former.latest(store)) else { continue };
            if self.save(store, &bytes).is_ok() {
                let _ = fs::remove_file(former.path(store));
            }
        }
        for store in Store::documents() {
            let _ =
                fs::set_permissions(self.path(store), Permissions::from_mode(store.about().mode));
        }
        let _ = fs::create_dir_all(self.root.join(Store::Timers.entry()));
        self.lock().inspect(|lock| drop(lock.lock_shared()))
    }

    /// For a command that may not have been given the daemon's `--node`.
    pub fn in_use(&self) -> Self {
        self.unless_new(|_| true)
    }

    /// This node, if it has stored anything here, or else the last of the `eligible` ones that has.
    fn unless_new(&self, eligible: impl Fn(&Self) -> bool) -> Self {
        if self.latest(Store::Timers).exists() {
            return self.clone();
        }
        let folders = Store::documents().filter(|store| store.is_per_node());
        let mut files =
            Vec::from_iter(folders.flat_map(|it| files_in(&self.root.join(it.entry()), "json")));
        files.sort_by_key(|path| std::cmp::Reverse(modified(path)));
        let nodes = files
            .iter()
            .filter_map(|path| Some(Self::new(&self.root, path.file_stem()?.to_str()?)));
        let nodes = Vec::from_iter(nodes);
        let is_known = nodes.iter().any(|other| other.node == self.node);
        nodes.into_iter().find(|other| !is_known && eligible(other)).unwrap_or_else(|| self.clone())
    }

    fn lock(&self) -> Option<File> {
        use std::os::unix::fs::OpenOptionsExt;
        let path = self.path(Store::Timers).with_extension("lock");
        let created =
            File::options().append(true).create(true).mode(Store::Timers.about().mode).open(&path);
        created.or_else(|_| File::open(&path)).ok()
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|about| about.modified()).ok()
}

fn files_in(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|it| it == ending)).collect()
}

/// Anybody may make a folder in `/dev/shm`, and another user's is not to be trusted.
fn is_ours(folder: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    folder.symlink_metadata().is_ok_and(|about| about.is_dir() && about.uid() == user)
}

fn make_private_folder(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).context("no folder for spares")?;
    ensure!(is_ours(folder), "{} is another user's", folder.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(folder: &StateFolder, store: Store) -> Option<String> {
        folder.text(store).unwrap()
    }

    #[test]
    fn what_the_disk_refuses_is_read_back_and_written_later() {
        let root = tempfile::tempdir().unwrap();
        let (folder, obstacle) =
            (StateFolder::new(root.path(), "box"), root.path().join("actions"));
        fs::write(&obstacle, "").unwrap();
        assert!(folder.save(Store::Timers, b"new").unwrap_err().has_spare);
        assert_eq!(text(&StateFolder::new(root.path(), "box"), Store::Timers).unwrap(), "new");
        assert!(folder.retry(Store::Timers).is_err());

        fs::remove_file(obstacle).unwrap();
        folder.retry(Store::Timers).unwrap();
        assert_eq!(fs::read(root.path().join("actions/box.json")).unwrap(), b"new");
        assert!(!folder.spare_path(Store::Timers).exists());
    }

    #[test]
    fn a_new_name_takes_over_from_a_node_that_has_stopped_and_from_no_other() {
        let root = tempfile::tempdir().unwrap();
        let [old, other, new] = ["old", "other", "new"].map(|it| StateFolder::new(root.path(), it));
        let running = old.claim();
        old.save(Store::Timers, b"timers").unwrap();
        old.save(Store::Names, b"names").unwrap();
        drop(other.claim());
        assert_eq!(text(&other, Store::Timers), None);
        assert_eq!(text(&other.in_use(), Store::Timers).unwrap(), "timers");

        drop(running);
        drop(new.claim());
        assert_eq!(
            [Store::Timers, Store::Names].map(|it| text(&new, it).unwrap()),
            ["timers", "names"]
        );
        assert_eq!(text(&old, Store::Timers), None);
    }

    #[test]
    fn a_second_file_that_is_set_aside_does_not_replace_the_first() {
        let root = tempfile::tempdir().unwrap();
        let folder = StateFolder::new(root.path(), "box");
        for content in ["first", "second"] {
            folder.save(Store::Notebook, content.as_bytes()).unwrap();
            folder.set_aside(Store::Notebook);
        }
        let kept = folder.files_set_aside(Store::Notebook).into_iter().flat_map(fs::read_to_string);
        assert_eq!(Vec::from_iter(kept), ["second", "first"]);
        assert!(folder.files_set_aside(Store::Taught).is_empty());
    }
}
