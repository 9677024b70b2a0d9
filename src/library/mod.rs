//! Questions answered from a folder of documents.
//!
//! In: `scan` → `load` → `readers` → `passages` → `index`, driven by `follow`.
//! Out, in `asking`: `remarks`, or else `things` → `follow_up` → `products` → `retrieve` → `tables` and `answer` → `corrections`.

mod about;
mod absence;
mod answer;
mod asking;
mod corrections;
mod dating;
mod excerpt;
mod folder;
mod follow;
mod follow_up;
mod index;
mod lists;
mod load;
mod numbers;
mod passages;
mod phrases;
mod products;
mod querier;
mod readers;
mod remarks;
mod report;
mod retrieve;
mod scan;
mod tables;
mod terms;
mod things;

pub use answer::{Answer, Answerer, Found, Question, Style, proposal};
pub use corrections::{Correction, Corrections, Kept as KeptCorrections};
pub use excerpt::Excerpt;
pub use folder::{Refused, check_folder, check_name, inside, open};
pub use follow::EMBEDDED_A_STEP;
pub use follow_up::Topic;
pub use load::embedded_texts;
pub use products::spoken_name;
#[cfg(any(test, fuzzing))]
pub use readers::fuzz;
pub use readers::{Format, draw_page};
pub use report::{Counts, Listed, Source};
pub use scan::files;
pub use tables::for_training as offers_for_training;
pub use things::is_about_another;

use crate::base::{state_folder::StateFolder, stores::Store};
use crate::engine::{Embedder, Pace};
use anyhow::{Context, Result, ensure};
use follow::Follower;
use index::Index;
use products::Settled;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// How often a folder that is away, or has missing files, is looked at.
const WATCH_EVERY: Duration = Duration::from_secs(2);
/// After a scan, the next waits this many times as long besides.
const RESTS_PER_SCAN: u32 = 20;

/// A restore touches this file, so that a running piwit looks at the folder before its next answer.
pub fn restore_marker(state_dir: &Path) -> PathBuf {
    state_dir.join(Store::RestoreMarker.entry())
}

/// One folder of documents with its index.
pub struct Shelf {
    /// The folder as it is configured, and its full path as far as that is known.
    given: PathBuf,
    folder: PathBuf,
    state_dir: PathBuf,
    embedder: Rc<Embedder>,
    index: Index,
    follower: Follower,
    tables: std::cell::RefCell<tables::Tables>,
    corrections: corrections::Kept,
    /// Why the folder could not be opened at the last scan. What is in the index then still serves.
    away: Option<String>,
    scanned: Instant,
    /// The stamp that the restore marker had at the last scan.
    restored: Option<String>,
}

/// Each folder has its own index, under a name that comes from its full path.
fn open_index(folder: &Path, state_dir: &Path, embedder: &Embedder) -> Result<(Index, Follower)> {
    let name = hex::encode(&Sha256::digest(folder.as_os_str().as_encoded_bytes())[..8]);
    let index =
        Index::open(&state_dir.join(Store::Index.entry()).join(name + ".sqlite"), embedder.id())?;
    let follower = Follower::new(&index)?;
    Ok((index, follower))
}

impl Shelf {
    /// The folder need not be there yet.
    pub fn open(
        given: &Path,
        state: StateFolder,
        embedder: Rc<Embedder>,
        pace: &mut Pace,
    ) -> Result<Self> {
        let state_dir = &*state.root.clone();
        let folder = given.canonicalize().or_else(|_| std::path::absolute(given))?;
        let (index, follower) = open_index(&folder, state_dir, &embedder)?;
        let (given, state_dir, scanned) = (given.into(), state_dir.into(), Instant::now());
        let mut shelf = Self {
            given,
            folder,
            state_dir,
            embedder,
            index,
            follower,
            tables: Default::default(),
            corrections: corrections::Kept::new(state),
            away: None,
            scanned,
            restored: None,
        };
        shelf.rescan(pace).map(|()| shelf)
    }

    /// Looks for changes in the folder, which `work` then takes in.
    pub fn rescan(&mut self, pace: &mut Pace) -> Result<()> {
        self.corrections.catch_up();
        (self.scanned, self.restored) = (Instant::now(), self.restore_stamp());
        let opened = check_folder(&self.given).and_then(|folder| {
            folder.read_dir().with_context(|| format!("can't read {}", folder.display()))?;
            Ok(folder)
        });
        self.away = opened.as_ref().err().map(|error| format!("{error:#}"));
        let Ok(folder) = opened else { return Ok(()) };
        // A link that led nowhere has got its target, or another.
        if folder != self.folder {
            (self.index, self.follower) = open_index(&folder, &self.state_dir, &self.embedder)?;
            (self.folder, self.tables) = (folder, Default::default());
        }
        let scanned = self.with_index(pace, |shelf, pace| {
            shelf.follower.rescan(&shelf.folder, &shelf.index, pace)
        });
        // A slow disk is looked at less often, so that looking takes only a small share of the time.
        self.scanned = Instant::now() + self.scanned.elapsed() * RESTS_PER_SCAN;
        scanned
    }

    fn restore_stamp(&self) -> Option<String> {
        Some(crate::base::files::stamp(&restore_marker(&self.state_dir).metadata().ok()?))
    }

    /// Whether there is cause to look at the folder before the usual time.
    pub fn needs_rescan(&self) -> bool {
        self.restore_stamp() != self.restored
            || self.problem().is_some() && self.scanned.elapsed() > WATCH_EVERY
    }

    /// Why files are missing.
    pub fn problem(&self) -> Option<String> {
        self.away.clone().or(self.follower.absences.problem.clone())
    }

    /// Does a little indexing. Returns false when there was none left.
    pub fn work(&mut self, pace: &mut Pace) -> Result<bool> {
        self.with_index(pace, |shelf, pace| {
            shelf.follower.step(&mut shelf.index, &shelf.embedder, pace)
        })
    }

    /// How many files are still to be read. Until then an answer may be missed.
    pub fn unread(&self) -> usize {
        self.follower.unread().count()
    }

    /// Whether some documents are still to be read again, such as for their scanned pages.
    pub fn has_provisional(&self) -> bool {
        self.follower.has_provisional()
    }

    pub fn counts(&self) -> Counts {
        Counts::of(self.follower.settled(&self.index), self.unread())
    }

    /// Every file, by name.
    pub fn list(&self, scope: Option<&str>) -> Vec<Listed> {
        let waiting = self.follower.unread().map(|file| Listed::waiting(&file.name));
        let mut all: Vec<_> =
            self.follower.settled(&self.index).map(Listed::of).chain(waiting).collect();
        all.retain(|listed| scope.is_none_or(|scope| folder::is_within(&listed.doc, scope)));
        all.iter_mut()
            .for_each(|listed| listed.excluded = self.corrections.all.leaves_out(&listed.doc));
        all.sort_by(|a, b| a.doc.cmp(&b.doc));
        all
    }

    pub fn add(
        &mut self,
        name: &str,
        content: &[u8],
        replace: bool,
        pace: &mut Pace,
    ) -> Result<()> {
        let is_spoilt =
            self.follower.settled(&self.index).any(|it| it.name == name && it.problem.is_some());
        folder::add(&self.folder, name, content, replace, |new| {
            match load::problem_with(new, name, pace)? {
                Some(problem) if !is_spoilt => Err(Refused(format!(
                    "The new {name} can't be read ({problem}), so the old one stays."
                ))
                .into()),
                _ => Ok(()),
            }
        })?;
        self.rescan(pace)
    }

    pub fn remove(&mut self, name: &str, pace: &mut Pace) -> Result<()> {
        folder::remove(&self.folder, name)?;
        self.follower.absences.note_removal(name);
        self.with_index(pace, |shelf, pace| shelf.index.erase(name, pace))?;
        self.rescan(pace)
    }

    pub fn search(
        &mut self,
        query: &str,
        scope: Option<&str>,
        limit: usize,
        pace: &mut Pace,
    ) -> Result<Vec<Source>> {
        self.corrections.catch_up();
        self.with_index(pace, |shelf, pace| {
            let search = shelf.retrieve(shelf.settle(query, scope)?, pace)?;
            let with_block = |hit| {
                Ok(Source { context: Some(answer::context(hit, &shelf.index)?), ..Source::of(hit) })
            };
            search.hits.iter().take(limit).map(with_block).collect()
        })
    }

    /// The text around a quote. `place` is its page and its heading.
    pub fn excerpt(
        &mut self,
        name: &str,
        place: (Option<u32>, &str),
        quote: &str,
        pace: &mut Pace,
    ) -> Result<Excerpt> {
        self.with_index(pace, |shelf, pace| {
            let doc = shelf.follower.settled(&shelf.index).find(|doc| doc.name == name);
            let doc = doc.ok_or_else(|| Refused(format!("There is no document {name}.")))?;
            excerpt::around(&shelf.index, doc, place, quote, pace)
        })
    }

    /// Of a file or a folder.
    pub fn set_left_out(&mut self, name: &str, is_left_out: bool) -> Result<()> {
        let name = name.trim_end_matches('/');
        folder::check_name(name)?;
        self.corrections.catch_up();
        let marks = self.corrections.all.left_out.iter();
        let is_known = !self.list(Some(name)).is_empty()
            || marks.clone().any(|it| folder::is_within(it, name));
        ensure!(is_known, Refused(format!("There is no document or folder {name}.")));
        if let Some(above) = marks
            .filter(|_| !is_left_out)
            .find(|it| folder::is_within(name, it) && !folder::is_within(it, name))
        {
            return Err(Refused(format!("All of {above} is left out; include that first.")).into());
        }
        self.corrections.set_left_out(name, is_left_out)
    }

    /// All that the reader would be given for a question.
    pub fn blocks(
        &self,
        question: &str,
        scope: Option<&str>,
        pace: &mut Pace,
    ) -> Result<serde_json::Value> {
        answer::for_training(&self.retrieve(self.settle(question, scope)?, pace)?, &self.index)
    }

    fn retrieve<'a>(&self, settled: Settled<'a>, pace: &mut Pace) -> Result<retrieve::Search<'a>> {
        retrieve::search(&self.index, settled, &self.embedder, pace)
    }

    fn settle(&self, question: &str, scope: Option<&str>) -> Result<Settled<'_>> {
        let docs = self.in_scope(scope)?;
        products::settle(&things::wordings(question, &docs)[0], "", &docs, &self.index)
    }

    /// Without those that the owner has left out.
    fn in_scope(&self, scope: Option<&str>) -> Result<Vec<&index::Doc>> {
        let is_within = |name: &str| scope.is_none_or(|scope| folder::is_within(name, scope));
        let mut docs: Vec<_> = self.follower.settled(&self.index).collect();
        docs.retain(|doc| is_within(&doc.name));
        if let Some(scope) = scope.filter(|_| docs.is_empty()) {
            let is_coming = self.follower.unread().any(|file| is_within(&file.name));
            ensure!(is_coming, Refused(format!("There is no document in the scope {scope}.")));
        }
        docs.retain(|doc| !self.corrections.all.leaves_out(&doc.name));
        Ok(docs)
    }

    /// Runs a task on the index as it now is. If that meets damage, the index starts afresh, and the
    /// task runs on that, with every file unread.
    fn with_index<T>(
        &mut self,
        pace: &mut Pace,
        mut task: impl FnMut(&mut Self, &mut Pace) -> Result<T>,
    ) -> Result<T> {
        match self.index.catch_up().and_then(|()| task(self, pace)) {
            Err(error) if index::is_damage(&error) => {
                log::warn!("the index is damaged and will be rebuilt: {error:#}");
                self.index.start_afresh()?;
                (self.follower, self.tables) = Default::default();
                if self.away.is_none() {
                    self.follower.rescan(&self.folder, &self.index, pace)?;
                }
                task(self, pace)
            }
            result => result,
        }
    }
}
