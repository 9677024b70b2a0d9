//! The SQLite index of one folder. All of it can be rebuilt from the documents.
//!
//! Every change is one short transaction that starts from what the file holds. So a kill loses at
//! most that change, and several processes can work on one index.

mod schema;
pub mod vectors;
mod write;

pub use schema::is_damage;

use super::{about::About, passages::Passage, readers::Kind};
use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension, Row};
use schema::Damaged;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use vectors::Signs;

const POSITION_BITS: u32 = 20;
pub const MAX_PASSAGES: usize = 500_000;

/// Ends the stamp of a document that serves as it is, until it has been read again: with its scanned
/// pages, or by a newer reader.
pub const PROVISIONAL: &str = " provisional";

#[derive(Default)]
pub struct Doc {
    pub id: i64,
    /// The path within the folder.
    pub name: String,
    pub stamp: String,
    /// Of its format and content.
    pub digest: String,
    pub title: String,
    pub about: About,
    pub pages: Option<u32>,
    /// Why it has no passages.
    pub problem: Option<String>,
    pub warning: Option<String>,
    pub passages: u32,
    pub stored: u32,
    /// One for each passage that is embedded, from the first on.
    pub signs: Vec<Signs>,
}

impl Doc {
    pub fn is_provisional(&self) -> bool {
        self.stamp.ends_with(PROVISIONAL)
    }

    pub fn is_whole(&self) -> bool {
        self.stored == self.passages
    }
}

pub struct Index {
    path: PathBuf,
    embedder: String,
    db: Connection,
    docs: BTreeMap<i64, Doc>,
    /// SQLite's count of other processes' writes when `docs` was read.
    as_of: Option<i64>,
}

fn ids(doc: i64) -> Range<i64> {
    doc << POSITION_BITS..(doc + 1) << POSITION_BITS
}

fn id(doc: i64, position: u32) -> i64 {
    ids(doc).start + i64::from(position)
}

impl Index {
    pub fn open(path: &Path, embedder: &str) -> Result<Self> {
        let attempt = || {
            let (db, docs) = (schema::open(path, embedder)?, BTreeMap::new());
            let mut index =
                Self { path: path.into(), embedder: embedder.into(), db, docs, as_of: None };
            index.catch_up().map(|()| index)
        };
        let opened = attempt().or_else(|error| {
            ensure!(is_damage(&error), error);
            log::warn!("the index is damaged and will be rebuilt");
            schema::delete(path)?;
            attempt()
        });
        opened.with_context(|| format!("can't open the index {}", path.display()))
    }

    /// Replaces the index with an empty one.
    pub fn start_afresh(&mut self) -> Result<()> {
        (self.db, self.docs) = (Connection::open_in_memory()?, BTreeMap::new());
        schema::delete(&self.path)?;
        *self = Self::open(&self.path, &self.embedder)?;
        Ok(())
    }

    /// Takes in what other processes wrote.
    pub fn catch_up(&mut self) -> Result<()> {
        let now = Some(self.db.pragma_query_value(None, "data_version", |row| row.get(0))?);
        if self.as_of != now {
            self.reload(0..i64::MAX)?;
            self.as_of = now;
        }
        Ok(())
    }

    /// Brings these documents in memory up to date.
    fn reload(&mut self, docs: Range<i64>) -> Result<()> {
        let mut old: BTreeMap<_, _> = self.docs.extract_if(docs.clone(), |_, _| true).collect();
        let mut query = self.db.prepare_cached("SELECT * FROM docs WHERE id >= ? AND id < ?")?;
        let mut vectors =
            self.db.prepare_cached("SELECT vector FROM vectors WHERE id >= ? AND id < ?")?;
        for row in query.query_map([docs.start, docs.end], |row| row.try_into())? {
            crate::engine::heartbeat();
            let (
                doc,
                name,
                stamp,
                digest,
                title,
                pages,
                problem,
                warning,
                passages,
                stored,
                embedded,
                about,
            ) = row?;
            let about = serde_json::from_str(String::as_str(&about)).map_err(|_| Damaged)?;
            ensure!(
                embedded <= stored && stored <= passages && passages as usize <= MAX_PASSAGES,
                Damaged
            );
            let mut signs = old.remove(&doc).map_or(Vec::new(), |old| old.signs);
            signs.truncate(embedded as usize);
            signs.reserve_exact(passages as usize - signs.len());
            let mut rows = vectors.query([id(doc, signs.len() as u32), id(doc, embedded)])?;
            while let Some(row) = rows.next()? {
                signs.push(Signs::of(row.get_ref(0)?.as_blob().map_err(|_| Damaged)?));
            }
            ensure!(signs.len() == embedded as usize, Damaged);
            let loaded = Doc {
                id: doc,
                name,
                stamp,
                digest,
                title,
                about,
                pages,
                problem,
                warning,
                passages,
                stored,
                signs,
            };
            self.docs.insert(doc, loaded);
        }
        Ok(())
    }

    pub fn docs(&self) -> impl Iterator<Item = &Doc> {
        self.docs.values()
    }

    pub fn doc(&self, id: i64) -> Option<&Doc> {
        self.docs.get(&id)
    }

    /// Fewer come back if another process has just removed the document.
    pub fn passages(&self, doc: i64, positions: Range<u32>) -> Result<Vec<Passage>> {
        let mut query =
            self.db.prepare_cached("SELECT * FROM passages WHERE id >= ? AND id < ?")?;
        let rows = query.query_map([id(doc, positions.start), id(doc, positions.end)], passage)?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn vector(&self, doc: i64, position: u32) -> Result<Option<Vec<u8>>> {
        let mut query = self.db.prepare_cached("SELECT vector FROM vectors WHERE id = ?")?;
        Ok(query.query_row([id(doc, position)], |row| row.get(0)).optional()?)
    }

    /// The vector of any passage, present or just gone, that had this text.
    pub fn vector_by_key(&self, key: i64) -> Result<Option<Vec<u8>>> {
        let mut query = self.db.prepare_cached("SELECT vector FROM vectors WHERE key = ?")?;
        Ok(query.query_row([key], |row| row.get(0)).optional()?)
    }

    /// The document and position of each passage that has all these terms, in order. Terms hold only
    /// letters and digits, so none is FTS5 syntax.
    pub fn with_terms(&self, terms: &[String], limit: u32) -> Result<Vec<(i64, u32)>> {
        let mut query =
            self.db.prepare_cached("SELECT rowid FROM terms WHERE terms MATCH ? LIMIT ?")?;
        let found = query.query_map((format!("\"{}\"", terms.join("\" \"")), limit), |row| {
            row.get(0).map(place)
        })?;
        Ok(found.collect::<Result<_, _>>()?)
    }
}

fn place(id: i64) -> (i64, u32) {
    (id >> POSITION_BITS, (id & ((1 << POSITION_BITS) - 1)) as u32)
}

fn passage(row: &Row) -> rusqlite::Result<Passage> {
    let (id, page, kind, follows, start, end, headings, before, text) = row.try_into()?;
    let kind = Kind::ALL.get(usize::from(<u8>::clone(&kind))).copied().unwrap_or_default();
    Ok(Passage {
        position: place(id).1,
        page,
        kind,
        follows,
        list: start..end,
        headings,
        before,
        text,
    })
}
