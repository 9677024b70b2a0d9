//! The coordinator's files. The card is slow, so they are read and written on other threads.

use super::Daemon;
use crate::act::{Journal, Notebook};
use crate::base::files;
use crate::base::versioned::Versioned;
use crate::config::Config;
use crate::home::{House, Names, OwnerFiles};
use crate::language::LANGUAGE;
use crate::understand::{CatalogueFiles, Guess, Remembered, Stamps};
use anyhow::Result;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::task::spawn_blocking;

pub struct Storage {
    /// Why a file was set aside at the start, by its part in health. It stays a problem for this run.
    unread: HashMap<&'static str, String>,
    daemon: Arc<Daemon>,
    journal: PathBuf,
    notebook: PathBuf,
    /// Its stamp when it was last read or written here.
    notebook_stamp: Option<String>,
    names: PathBuf,
    restored_names: PathBuf,
    /// None unless the owner allows it.
    remembered: Option<Remembered>,

    /// The stamp of the restored names when they were last taken in.
    absorbed: Option<String>,
    catalogue_files: CatalogueFiles,
    owner_files: OwnerFiles,
    /// The stamps of the owner's files when they were last read, and at the last regular look.
    read: Stamps,
    seen: Stamps,
}

impl Storage {
    /// What can't be read is a problem in health, and starts empty.
    pub fn open(config: &Config, daemon: &Arc<Daemon>) -> Result<(Self, Journal, House)> {
        let (state, node) = (config.state_dir()?, &config.node.0);
        let catalogue_files = CatalogueFiles::new(config);
        let (stamps, mut owner_files) = (catalogue_files.stamps(), OwnerFiles::default());
        catalogue_files.update(&mut owner_files);
        let mut storage = Self {
            unread: HashMap::new(),
            daemon: daemon.clone(),
            journal: state.join(format!("actions/{node}.json")),
            notebook: Notebook::path(&state),
            notebook_stamp: None,
            names: Names::path(&state, node),
            restored_names: Names::restored_path(&state),
            remembered: config.commands.remember.then(|| Remembered::new(&state)),
            absorbed: None,
            catalogue_files,
            owner_files: owner_files.clone(),
            read: stamps.clone(),
            seen: stamps,
        };
        let journal = storage.or_empty("timers", Journal::open(&storage.journal));
        let names = storage.or_empty("names", Names::open(&storage.names));
        Ok((storage, journal, House::new(config, owner_files, names, LANGUAGE)))
    }

    fn or_empty<T: Default>(&mut self, part: &'static str, opened: Result<T>) -> T {
        opened.unwrap_or_else(|error| {
            self.unread.insert(part, format!("{error:#}"));
            self.daemon.set_problem(part, self.unread.get(part).cloned());
            T::default()
        })
    }

    /// Returns whether it worked. A full disk must not stop the lights from being switched.
    async fn write(&self, part: &'static str, path: &Path, bytes: Vec<u8>) -> bool {
        let path = path.to_owned();
        let written = spawn_blocking(move || files::write(&path, &bytes)).await;
        let failure = written.unwrap_or_else(|crash| Err(crash.into())).err();
        let problem = failure.as_ref().map(|error| format!("{error:#}"));
        self.daemon.set_problem(part, problem.or(self.unread.get(part).cloned()));
        failure.is_none()
    }

    pub async fn save_journal(&self, json: Vec<u8>) -> bool {
        self.write("timers", &self.journal, json).await
    }

    pub fn open_notebook(&mut self) -> Notebook {
        let notebook = self.or_empty("notebook", Notebook::open(&self.notebook));
        self.notebook_stamp = stamp(&self.notebook);
        notebook
    }

    pub async fn save_notebook(&mut self, json: Vec<u8>) -> bool {
        let is_saved = self.write("notebook", &self.notebook, json).await;
        self.notebook_stamp = stamp(&self.notebook);
        is_saved
    }

    /// Takes in the lists and notes of a backup that has been restored meanwhile.
    pub async fn catch_up_on_notebook(&mut self, notebook: &mut Notebook) {
        let (path, now) = (self.notebook.clone(), stamp(&self.notebook));
        if std::mem::replace(&mut self.notebook_stamp, now) != self.notebook_stamp
            && let Ok(opened) = spawn_blocking(move || Notebook::open(&path)).await
        {
            *notebook = self.or_empty("notebook", opened);
        }
    }

    pub async fn remember(&self, guess: Guess) {
        if let Some(remembered) = self.remembered.clone() {
            let _ = spawn_blocking(move || remembered.add(guess)).await;
        }
    }

    pub async fn save_names(&self, names: &mut Names) {
        if names.is_unsaved {
            names.is_unsaved = !self.write("names", &self.names, names.to_json()).await;
        }
    }

    /// Before a command: takes in any file that has changed, so that a mark holds from its save.
    pub async fn catch_up(&mut self, house: &mut House) {
        let stamps = self.catalogue_files.stamps();
        if stamps != self.read {
            self.reread(stamps, house, false).await;
        }
        let stamp = stamp(&self.restored_names);
        if stamp != self.absorbed {
            let path = self.restored_names.clone();
            if let Ok(Ok(names)) = spawn_blocking(move || Names::read(&path)).await {
                house.absorb_names(names);
            }
            self.absorbed = stamp;
        }
    }

    /// At intervals: takes in a file that has changed and then rested, so is not half saved.
    pub async fn look(&mut self, house: &mut House) {
        let stamps = self.catalogue_files.stamps();
        if std::mem::replace(&mut self.seen, stamps.clone()) != stamps {
            return;
        }
        match stamps == self.read {
            true => house.end_edit(),
            false => self.reread(stamps, house, true).await,
        }
        self.catch_up(house).await;
        self.save_names(&mut house.names).await;
    }

    async fn reread(&mut self, stamps: Stamps, house: &mut House, have_rested: bool) {
        let (catalogue_files, mut owner_files) =
            (self.catalogue_files.clone(), self.owner_files.clone());
        let update = move || {
            catalogue_files.update(&mut owner_files);
            owner_files
        };
        if let Ok(owner_files) = spawn_blocking(update).await {
            house.set_files(owner_files.clone(), have_rested);
            self.owner_files = owner_files;
        }
        self.read = stamps;
    }
}

fn stamp(path: &Path) -> Option<String> {
    path.metadata().ok().map(|about| files::stamp(&about))
}
