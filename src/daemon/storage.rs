//! The coordinator's files. The card is slow, so they are read and written on other threads.

use super::{Daemon, contents};
use crate::act::{Journal, Notebook};
use crate::base::files;
use crate::base::state_folder::{MAX_STORE_BYTES, StateFolder};
use crate::base::{stores::Store, versioned::Versioned};
use crate::config::Config;
use crate::home::{House, Names, OwnerFiles};
use crate::language::LANGUAGE;
use crate::understand::{Bindings, CatalogueFiles, Guess, Remembered, Stamps};
use anyhow::Result;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::task::spawn_blocking;

/// How far a save has got.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Saved {
    Nowhere,
    /// It would outlast a restart of piwit, but not of the box.
    InMemory,
    OnDisk,
}

pub struct Storage {
    daemon: Arc<Daemon>,
    state: StateFolder,
    /// Tells other nodes that share the folder that this one is running.
    _claim: Option<std::fs::File>,
    /// What is saved nowhere yet.
    unsaved: HashMap<Store, Vec<u8>>,
    /// Each store's stamp when it was last read or written here.
    stamps: HashMap<Store, Option<String>>,
    /// The stamp of each restored store that has been taken in, in case it can't be deleted.
    taken: HashMap<Store, String>,
    /// Each store's files that were set aside, with what health says of them.
    set_aside: HashMap<Store, (Vec<PathBuf>, String)>,
    pub bindings: Bindings,
    /// None unless the owner allows it.
    remembered: Option<Remembered>,
    catalogue_files: CatalogueFiles,
    owner_files: OwnerFiles,
    /// The stamps of the owner's files when they were last read, and at the last regular look.
    read: Stamps,
    seen: Stamps,
}

impl Storage {
    /// What can't be read is set aside, is a problem in health, and starts empty.
    pub fn open(config: &Config, daemon: &Arc<Daemon>) -> Result<(Self, Journal, House)> {
        let (state, catalogue_files) = (config.state()?, CatalogueFiles::new(config));
        let (stamps, mut owner_files) = (catalogue_files.stamps(), OwnerFiles::default());
        catalogue_files.update(&mut owner_files);
        let storage = Self {
            daemon: daemon.clone(),
            _claim: state.claim(),
            unsaved: HashMap::new(),
            stamps: HashMap::new(),
            taken: HashMap::new(),
            set_aside: HashMap::new(),
            bindings: Bindings::default(),
            remembered: config.commands.remember.then(|| Remembered(state.clone())),
            catalogue_files,
            owner_files: owner_files.clone(),
            read: stamps.clone(),
            seen: stamps,
            state,
        };
        let (journal, names) = (storage.state.open(), storage.state.open());
        Ok((storage, journal, House::new(config, owner_files, names, LANGUAGE)))
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(StateFolder) -> T + Send + 'static,
    ) -> T {
        let state = self.state.clone();
        spawn_blocking(move || work(state)).await.expect("reading and writing files does not panic")
    }

    /// A full disk must not stop the lights from being switched, so a failure is only noted, and
    /// the save is tried again at each look.
    pub async fn save(&mut self, store: Store, bytes: Vec<u8>) -> Saved {
        let (result, bytes) = self.blocking(move |state| (state.save(store, &bytes), bytes)).await;
        self.stamps.insert(store, self.state.stamp(store));
        self.unsaved.remove(&store);
        self.report(store, result.as_ref().err().map(|unsaved| &unsaved.cause));
        match result {
            Ok(()) => Saved::OnDisk,
            Err(unsaved) if unsaved.has_spare => Saved::InMemory,
            Err(_) => {
                self.unsaved.insert(store, bytes);
                Saved::Nowhere
            }
        }
    }

    /// Whether a restart would find the latest of a store.
    pub fn is_recorded(&self, store: Store) -> bool {
        !self.unsaved.contains_key(&store)
    }

    /// Tries each save again that has not reached the disk, and tells health how each store is.
    pub async fn retry_saves(&mut self) {
        for store in Store::documents() {
            let aside = self.state.files_set_aside(store);
            if self.set_aside.get(&store).map_or(&[][..], |known| &known.0) != aside {
                let problem = self.blocking({
                    let aside = aside.clone();
                    move |_| {
                        aside
                            .iter()
                            .map(|path| why_set_aside(store, path))
                            .collect::<Vec<_>>()
                            .join(". ")
                    }
                });
                self.set_aside.insert(store, (aside, problem.await));
            }
            if let Some(bytes) = self.unsaved.remove(&store) {
                self.save(store, bytes).await;
            } else if self.state.latest(store) == self.state.path(store) {
                self.report(store, None);
            } else {
                let result = self.blocking(move |state| state.retry(store)).await;
                self.report(store, result.as_ref().err());
            }
        }
    }

    fn report(&self, store: Store, failure: Option<&anyhow::Error>) {
        let aside =
            self.set_aside.get(&store).map(|known| known.1.clone()).filter(|it| !it.is_empty());
        let all =
            Vec::from_iter(failure.map(|error| format!("{error:#}")).into_iter().chain(aside));
        self.daemon.set_problem(store.about().name, (!all.is_empty()).then(|| all.join(". ")));
    }

    /// A store's text, if somebody else has changed it, as a restore does. One that is damaged is
    /// set aside, and is then an error.
    async fn changed(&mut self, store: Store) -> Option<Result<String>> {
        let stamp = self.state.stamp(store);
        let is_same = self.stamps.insert(store, stamp.clone()).unwrap_or_default() == stamp;
        if is_same || self.unsaved.contains_key(&store) {
            return None;
        }
        let read = move |state: StateFolder| {
            let text = state.text(store).transpose()?;
            Some(
                text.and_then(|text| contents(store, &text).map(|_| text))
                    .inspect_err(|_| state.set_aside(store)),
            )
        };
        self.blocking(read).await
    }

    /// Takes in the lists and notes of a backup. If their file has been damaged, they are saved anew.
    pub async fn catch_up_on_notebook(&mut self, notebook: &mut Notebook) {
        let was_read = self.stamps.contains_key(&Store::Notebook);
        match self.changed(Store::Notebook).await.map(|text| Notebook::from_json(&text?)) {
            Some(Ok(restored)) => *notebook = restored,
            Some(Err(_)) if was_read => drop(self.save(Store::Notebook, notebook.to_json()).await),
            _ => {}
        }
    }

    /// What a restore has left for a store that each node has its own of.
    async fn restored<T: Versioned + Send + 'static>(&mut self) -> Option<T> {
        let path = self.state.restore_path(T::STORE);
        let stamp = files::stamp(&path.metadata().ok()?);
        if self.taken.insert(T::STORE, stamp.clone()) == Some(stamp) {
            return None;
        }
        self.blocking(move |_| T::from_json(&files::read_text(&path, MAX_STORE_BYTES)?)).await.ok()
    }

    /// Call it once the node's own file has that.
    pub fn forget_restored(&self, store: Store) {
        let path = self.state.restore_path(store);
        let _ = std::fs::remove_file(&path)
            .and_then(|()| std::fs::remove_dir(path.parent().unwrap_or(&path)));
    }

    pub async fn remember(&self, guess: Guess) {
        if let Some(remembered) = self.remembered.clone() {
            self.blocking(move |_| remembered.add(guess)).await;
        }
    }

    pub async fn save_names(&mut self, names: &mut Names) {
        if std::mem::take(&mut names.is_unsaved) {
            self.save(Store::Names, names.to_json()).await;
        }
    }

    /// Before a command: takes in any file that has changed, so that a mark holds from its save.
    /// Returns the timers of a backup that has been restored meanwhile.
    pub async fn catch_up(&mut self, house: &mut House) -> Option<Journal> {
        // A restore places these last, so the catalogues that go with them are read after them.
        let (journal, names, bindings) =
            (self.restored().await, self.restored().await, self.restored::<Bindings>().await);
        let stamps = self.catalogue_files.stamps();
        if stamps != self.read {
            self.reread(stamps, house, false).await;
        }
        if let Some(names) = names {
            house.absorb_names(names);
            self.save_names(&mut house.names).await;
            self.forget_restored(Store::Names);
        }
        if let Some(bindings) = bindings {
            // The parser is to see the routines before it sees what they are bound to.
            self.daemon.home.send_replace(house.home().clone());
            self.save(Store::Bindings, bindings.to_json()).await;
            self.forget_restored(Store::Bindings);
            self.bindings = bindings;
        }
        if self.changed(Store::Clock).await.is_some() {
            self.daemon.clock.reread();
        }
        journal
    }

    /// At intervals: takes in a file that has changed and then rested, so is not half saved.
    /// Returns whether the owner's files are at rest.
    pub async fn look(&mut self, house: &mut House) -> bool {
        if let Some(Ok(text)) = self.changed(Store::Bindings).await {
            self.bindings = Bindings::from_json(&text).unwrap_or_default();
        }
        for store in [Store::Taught, Store::Guesses] {
            self.changed(store).await;
        }
        self.save_names(&mut house.names).await;
        self.retry_saves().await;
        let stamps = self.catalogue_files.stamps();
        if std::mem::replace(&mut self.seen, stamps.clone()) != stamps {
            return false;
        }
        match stamps == self.read {
            true => house.end_edit(),
            false => self.reread(stamps, house, true).await,
        }
        true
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

fn why_set_aside(store: Store, path: &std::path::Path) -> String {
    let cause =
        files::read_text(path, MAX_STORE_BYTES).and_then(|text| contents(store, &text)).err();
    let cause = cause.map(|cause| format!(" ({cause:#})")).unwrap_or_default();
    let (holds, path) = (store.about().holds, path.display());
    format!("the {holds} in {path} could not be read{cause}; restore a backup, or delete that file")
}
