//! Brings the index in line with the folder, a short step at a time: first all text, then vectors.

use super::absence::Absences;
use super::index::{Doc, Index, vectors};
use super::load::{Load, Loaded, RETRY};
use super::{passages::Passage, scan, scan::ScannedFile};
use crate::engine::{Embedder, Pace};
use anyhow::Result;
use std::collections::{BTreeSet, HashMap};
use std::{path::Path, sync::Arc, time::Duration};

/// How long a step waits for a file to be read, before requests get their turn.
const WAIT: Duration = Duration::from_millis(20);
/// A step ends after this many passages, or after so many of them were new to the embedder.
const PASSAGES_A_STEP: u32 = 64;
const EMBEDDED_A_STEP: usize = 4;

#[derive(Default)]
pub struct Follower {
    pub absences: Absences,
    /// The skipped documents that this run has tried already.
    tried: BTreeSet<i64>,
    /// The files that are new or changed, the next one last.
    unread: Vec<ScannedFile>,
    current: Option<Current>,
    /// Whether the file that is being read has changed or gone since.
    outdated: bool,
    /// The documents whose file is gone or has changed. They are not cited, and are kept until it
    /// is clear that their content has not just moved.
    stale: BTreeSet<i64>,
    stale_by_digest: Arc<HashMap<String, i64>>,
}

enum Current {
    Loading(Load),
    Storing(ScannedFile, i64, Vec<Passage>),
}

impl Follower {
    pub fn new(index: &Index) -> Result<Self> {
        Ok(Self { absences: Absences::new(index.spare()?), ..Self::default() })
    }

    pub fn rescan(&mut self, folder: &Path, index: &Index, pace: &mut Pace) -> Result<()> {
        let all = scan::files(folder, pace)?;
        let (mut files, mut present) = (all.clone(), Vec::new());
        let mut docs: HashMap<_, _> = index.docs().map(|doc| (&doc.name, doc)).collect();
        let current = self.current().map(|file| (&file.name, &file.stamp));
        let goes_on = files.iter().any(|file| Some((&file.name, &file.stamp)) == current);
        files.retain(|file| {
            let is_indexed = docs.get(&file.name).is_some_and(|doc| {
                let stamp = doc.stamp.strip_suffix(RETRY).filter(|_| self.tried.contains(&doc.id));
                doc.is_whole() && stamp.unwrap_or(&doc.stamp) == file.stamp
            });
            if is_indexed {
                present.extend(docs.remove(&file.name).map(|doc| doc.id));
            }
            !is_indexed && Some((&file.name, &file.stamp)) != current
        });
        present.into_iter().for_each(|doc| self.absences.set_missing(doc, false));
        self.absences.review(folder, &all, docs.values().copied());
        let movable = docs.values().filter(|doc| doc.is_whole() && doc.problem.is_none());
        self.stale_by_digest = Arc::new(movable.map(|doc| (doc.digest.clone(), doc.id)).collect());
        self.stale = docs.values().map(|doc| doc.id).collect();
        // A reader is left to finish, so that there is never more than one.
        self.current.take_if(|current| matches!(current, Current::Storing(..)) && !goes_on);
        self.outdated = matches!(self.current, Some(Current::Loading(_))) && !goes_on;
        self.unread = files;
        Ok(())
    }

    fn current(&self) -> Option<&ScannedFile> {
        self.current.as_ref().map(|current| match current {
            Current::Loading(Load { file, .. }) | Current::Storing(file, ..) => file,
        })
    }

    /// The files whose text is not in the index yet.
    pub fn unread(&self) -> impl Iterator<Item = &ScannedFile> {
        self.unread.iter().chain(self.current().filter(|_| !self.outdated))
    }

    /// The documents that are as their files are.
    pub fn settled<'a>(&self, index: &'a Index) -> impl Iterator<Item = &'a Doc> {
        index.docs().filter(|doc| doc.is_whole() && !self.stale.contains(&doc.id))
    }

    /// Returns false when there was nothing left to do.
    pub fn step(
        &mut self,
        index: &mut Index,
        embedder: &Embedder,
        pace: &mut Pace,
    ) -> Result<bool> {
        pace.pause()?;
        match self.current.take() {
            Some(Current::Loading(load)) => match load.wait(WAIT) {
                None => self.current = Some(Current::Loading(load)),
                Some(_) if std::mem::take(&mut self.outdated) => {}
                Some(loaded) => self
                    .take(load.file.clone(), loaded, index, pace)
                    .inspect_err(|_| self.unread.push(load.file))?,
            },
            Some(Current::Storing(file, doc, passages)) => {
                if index.store(doc, &passages).inspect_err(|_| self.unread.push(file.clone()))? {
                    self.current = Some(Current::Storing(file, doc, passages));
                } else {
                    self.stale.remove(&doc);
                }
            }
            None => {
                if let Some(file) = self.unread.pop() {
                    self.current =
                        Some(Current::Loading(Load::start(file, self.stale_by_digest.clone())?));
                } else if let Some(doc) =
                    self.stale.iter().copied().find(|doc| !self.absences.keeps_text(*doc))
                {
                    self.stale.remove(&doc);
                    let name = index.doc(doc).map(|doc| doc.name.clone());
                    name.map(|name| index.remove(&name, pace)).transpose()?;
                } else {
                    return Ok(embed(index, embedder, pace)? || self.drop_spare(index, pace)?);
                }
            }
        }
        Ok(true)
    }

    /// Deletes the vectors of one document that is gone for good. Returns false if there was none.
    fn drop_spare(&self, index: &mut Index, pace: &mut Pace) -> Result<bool> {
        let gone = index.spare()?.into_iter().find(|doc| !self.absences.keeps_vectors(*doc));
        Ok(gone.map(|doc| index.drop_spare(doc, pace)).transpose()?.is_some())
    }

    fn take(
        &mut self,
        file: ScannedFile,
        loaded: Loaded,
        index: &mut Index,
        pace: &mut Pace,
    ) -> Result<()> {
        match loaded {
            Loaded::Known(doc) => {
                Arc::make_mut(&mut self.stale_by_digest).retain(|_, stale| *stale != doc);
                if index.doc(doc).is_some() && self.stale.remove(&doc) {
                    index.relabel(doc, &file.name, &file.stamp, pace)?;
                    self.absences.set_missing(doc, false);
                } else {
                    self.unread.push(file);
                }
            }
            Loaded::New(doc, passages) => {
                if let Some(problem) = &doc.problem {
                    log::warn!("skipped {:?}: {problem}", doc.name);
                    let earlier = index.docs().find(|earlier| earlier.name == doc.name);
                    earlier.iter().for_each(|earlier| self.absences.set_missing(earlier.id, true));
                } else if let Some(warning) = &doc.warning {
                    log::warn!("{:?}: {warning}", doc.name);
                }
                log::debug!("read {:?}", doc.name);
                let id = index.begin(&doc, pace)?;
                self.tried.extend(doc.problem.map(|_| id));
                self.current = Some(Current::Storing(file, id, passages));
            }
        }
        Ok(())
    }
}

/// Gives a few passages their vectors, the smallest document first. Returns false if all have one.
fn embed(index: &mut Index, embedder: &Embedder, pace: &mut Pace) -> Result<bool> {
    let waiting =
        index.docs().filter(|doc| doc.is_whole() && doc.signs.len() < doc.stored as usize);
    let Some(doc) = waiting.min_by_key(|doc| doc.passages) else { return Ok(false) };
    let (doc, position) = (doc.id, doc.signs.len() as u32);
    let (mut made, mut embedded) = (Vec::new(), 0);
    for passage in index.passages(doc, position..position + PASSAGES_A_STEP)? {
        let text = passage.embedded_text();
        let key = vectors::key(&text);
        let known = index.vector_by_key(key)?;
        embedded += usize::from(known.is_none());
        made.push((
            key,
            known.map_or_else(|| embedder.embed(&text, pace).map(|v| vectors::compact(&v)), Ok)?,
        ));
        if embedded == EMBEDDED_A_STEP {
            break;
        }
    }
    log::debug!("embedded {embedded} of {}", made.len());
    index.add_vectors(doc, position, &made)?;
    Ok(true)
}
