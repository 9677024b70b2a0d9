//! Brings the index in line with the folder, a short step at a time: first all text, then vectors.
//! Meanwhile, provisional documents are read again one by one.

use super::absence::Absences;
use super::index::{Doc, Index, PROVISIONAL, vectors};
use super::load::{Load, Loaded, RETRY};
use super::{passages::Passage, readers::Scans, scan, scan::ScannedFile};
use crate::engine::{Embedder, Pace};
use anyhow::Result;
use std::collections::{BTreeSet, HashMap};
use std::{path::Path, sync::Arc, time::Duration};

/// How long a step waits for a file to be read, before requests get their turn.
const WAIT: Duration = Duration::from_millis(20);
/// A step ends after this many passages, or after so many of them were new to the embedder.
const PASSAGES_A_STEP: u32 = 64;
pub const EMBEDDED_A_STEP: usize = 16;

#[derive(Default)]
pub struct Follower {
    pub absences: Absences,
    /// The documents to be retried that this run has tried already.
    tried: BTreeSet<i64>,
    /// The files that are new or changed, the next one last.
    unread: Vec<ScannedFile>,
    current: Option<Current>,
    /// The files whose documents are provisional, and the reader of one of them.
    provisional: Vec<ScannedFile>,
    rereading: Option<Load>,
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
        let (mut files, mut present, mut provisional) = (all.clone(), Vec::new(), Vec::new());
        let mut docs: HashMap<_, _> = index.docs().map(|doc| (&doc.name, doc)).collect();
        let current = self.current().map(|file| (&file.name, &file.stamp));
        let goes_on = files.iter().any(|file| Some((&file.name, &file.stamp)) == current);
        files.retain(|file| {
            let is_indexed = docs.get(&file.name).is_some_and(|doc| {
                let stamp = doc.stamp.strip_suffix(RETRY).filter(|_| self.tried.contains(&doc.id));
                doc.is_whole()
                    && stamp.unwrap_or(&doc.stamp).trim_end_matches(PROVISIONAL) == file.stamp
            });
            if is_indexed {
                provisional.extend(docs[&file.name].is_provisional().then(|| file.clone()));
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
        // One that is just being stored is not whole yet.
        let is_storing = |file: &ScannedFile| self.current().is_some_and(|it| it.is_same(file));
        provisional.extend(self.provisional.iter().filter(|file| is_storing(file)).cloned());
        (self.unread, self.provisional) = (files, provisional);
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

    pub fn has_provisional(&self) -> bool {
        !self.provisional.is_empty()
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
                    self.current = Some(Current::Loading(Load::start(
                        file,
                        self.stale_by_digest.clone(),
                        Scans::Later,
                    )?));
                } else if let Some(doc) =
                    self.stale.iter().copied().find(|doc| !self.absences.keeps_text(*doc))
                {
                    self.stale.remove(&doc);
                    let name = index.doc(doc).map(|doc| doc.name.clone());
                    name.map(|name| index.remove(&name, pace)).transpose()?;
                } else {
                    let is_busy = embed(index, embedder, pace)?;
                    let is_rereading =
                        self.reread(if is_busy { Duration::ZERO } else { WAIT }, index, pace)?;
                    return Ok(is_busy || is_rereading || self.drop_spare(index, pace)?);
                }
            }
        }
        Ok(true)
    }

    /// Starts on a provisional document, or takes it in if it is read. Returns false if none is left.
    fn reread(&mut self, patience: Duration, index: &mut Index, pace: &mut Pace) -> Result<bool> {
        let Some(load) = self.rereading.take() else {
            // A scan is large and slow, so it comes last.
            let next = self.provisional.iter().min_by_key(|file| file.bytes.clone().ok());
            self.rereading = next
                .map(|file| Load::start(file.clone(), Arc::default(), Scans::Now))
                .transpose()?;
            return Ok(self.rereading.is_some());
        };
        let Some(loaded) = load.wait(patience) else {
            self.rereading = Some(load);
            return Ok(true);
        };
        // The file may have changed or gone meanwhile.
        if self.provisional.extract_if(.., |file| file.is_same(&load.file)).count() > 0 {
            self.take(load.file, loaded, index, pace)?;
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
                if let Some(is_provisional) = index.doc(doc).map(Doc::is_provisional)
                    && self.stale.remove(&doc)
                {
                    let stamp = file.stamp.clone() + if is_provisional { PROVISIONAL } else { "" };
                    index.relabel(doc, &file.name, &stamp, pace)?;
                    self.provisional.extend(is_provisional.then_some(file));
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
                self.tried.extend(doc.stamp.ends_with(RETRY).then_some(id));
                self.provisional.extend(doc.is_provisional().then(|| file.clone()));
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
    let (mut known, mut texts) = (Vec::new(), Vec::new());
    for passage in index.passages(doc, position..position + PASSAGES_A_STEP)? {
        let text = passage.embedded_text();
        let key = vectors::key(&text);
        let vector = index.vector_by_key(key)?;
        texts.extend(vector.is_none().then_some(text));
        known.push((key, vector));
        if texts.len() == EMBEDDED_A_STEP {
            break;
        }
    }
    let mut fresh = embedder.embed_all(&texts, pace)?.into_iter().map(|it| vectors::compact(&it));
    let fill = |(key, vector): (_, Option<_>)| Some((key, vector.or_else(|| fresh.next())?));
    let made: Vec<_> = known.into_iter().map_while(fill).collect();
    log::debug!("embedded {} of {}", texts.len(), made.len());
    index.add_vectors(doc, position, &made)?;
    Ok(true)
}
