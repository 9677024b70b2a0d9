//! Questions answered from a folder of documents: read, index, retrieve, answer.

mod answer;
mod index;
mod passages;
mod readers;
mod retrieve;
mod scan;

pub use index::Counts;

use crate::engine::Pace;
use crate::models::Models;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

/// Where an answer comes from.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub doc: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    pub quote: String,
    #[serde(serialize_with = "crate::text::two_places")]
    pub score: f32,
}

#[derive(Debug)]
pub enum Answer {
    Found { text: String, confidence: f32, source: Source },
    NotFound { nearest: Vec<Source> },
}

/// One folder of documents with its index.
pub struct Shelf {
    folder: PathBuf,
    models: Models,
    index: index::Index,
    reader: answer::Reader,
    /// Files that are new or changed, and not yet read.
    unread: Vec<scan::Found>,
}

impl Shelf {
    pub fn open(folder: &Path, models: &Models, pace: &mut Pace) -> Result<Self> {
        let folder = check_folder(folder)?;
        let name = hex::encode(&Sha256::digest(folder.as_os_str().as_encoded_bytes())[..8]);
        let file = models.state_dir.join("index").join(name + ".sqlite");
        let mut shelf = Self {
            index: index::Index::open(&file, models.embedder.id())?,
            reader: answer::Reader::new(models, pace)?,
            models: models.clone(),
            unread: Vec::new(),
            folder,
        };
        shelf.rescan()?;
        Ok(shelf)
    }

    /// Forgets the files that are gone, and notes those that `work` has to read.
    pub fn rescan(&mut self) -> Result<()> {
        let mut known = self.index.stamps()?;
        self.unread = scan::files(&self.folder)?;
        self.unread.retain(|file| known.remove(&file.name).as_ref() != Some(&file.stamp));
        known.keys().try_for_each(|gone| self.index.remove(gone))
    }

    /// Does a little indexing. Returns false when there was none left.
    pub fn work(&mut self, pace: &mut Pace) -> Result<bool> {
        if let Some(file) = self.unread.pop() {
            let passages = readers::read(&file.path).map(|blocks| passages::split(&blocks));
            if let Err(problem) = &passages {
                log::warn!("skipped {}: {problem:#}", file.name);
            }
            self.index.put(&file, passages, pace)?;
            return Ok(true);
        }
        let waiting = self.index.without_vector(4)?;
        for passage in &waiting {
            let vector = self.models.embedder.embed(&passage.embedded_text(), pace)?;
            self.index.set_vector(passage.id, &vector)?;
        }
        Ok(!waiting.is_empty())
    }

    /// How many files are still to be read. Until then an answer may be missed.
    pub fn unread(&self) -> usize {
        self.unread.len()
    }

    pub fn counts(&self) -> Result<Counts> {
        self.index.counts()
    }

    pub fn search(&mut self, query: &str, limit: usize, pace: &mut Pace) -> Result<Vec<Source>> {
        let hits = retrieve::search(&mut self.index, &self.models.embedder, query, pace)?;
        Ok(hits.iter().take(limit).map(retrieve::Hit::source).collect())
    }

    pub fn ask(&mut self, question: &str, pace: &mut Pace) -> Result<Answer> {
        let hits = retrieve::search(&mut self.index, &self.models.embedder, question, pace)?;
        self.reader.answer(question, &hits, pace)
    }
}

/// The folder's full path, if it is one.
pub fn check_folder(folder: &Path) -> Result<PathBuf> {
    let name = folder.display();
    let full = folder.canonicalize().with_context(|| format!("can't open the folder {name}"))?;
    ensure!(full.is_dir(), "{name} is not a folder; give the folder that holds the documents");
    Ok(full)
}
