//! The SQLite index of one folder. All of it can be rebuilt from the documents.

use super::{passages::Passage, scan::Found};
use crate::engine::Pace;
use crate::text;
use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, params};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::{fs, path::Path, time::Duration};

/// Stored as `user_version`. Raise it when the schema, or the way that text is cut, changes.
const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE embedder (id TEXT NOT NULL);
    CREATE TABLE docs (name TEXT PRIMARY KEY, stamp TEXT NOT NULL, problem TEXT);
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, doc TEXT NOT NULL, headings TEXT NOT NULL,
        before TEXT NOT NULL, text TEXT NOT NULL, vector BLOB);
    CREATE INDEX by_doc ON passages (doc);
    CREATE INDEX without_vector ON passages (id) WHERE vector IS NULL;
    CREATE VIRTUAL TABLE terms USING fts5 (text, before, subject, content = '', contentless_delete = 1);
    CREATE VIRTUAL TABLE term_counts USING fts5vocab (terms, row);";
const PASSAGE: &str = "SELECT id, doc, headings, before, text FROM passages";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Counts {
    pub files: u32,
    pub skipped: u32,
    pub passages: u32,
    pub embedded: u32,
}

pub struct Index {
    db: Connection,
    /// A copy of the stored vectors, one signed byte a dimension.
    vectors: BTreeMap<i64, Vec<u8>>,
    /// SQLite's count of other processes' writes when `vectors` was read.
    vectors_as_of: Option<i64>,
}

impl Index {
    pub fn open(path: &Path, embedder: &str) -> Result<Self> {
        let opened = Self::try_open(path, embedder).or_else(|error| {
            let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
            if !matches!(code, Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)) {
                return Err(error);
            }
            log::warn!("the index is damaged and will be rebuilt: {error}");
            fs::remove_file(path)?;
            Self::try_open(path, embedder)
        });
        opened.with_context(|| format!("can't open the index {}", path.display()))
    }

    fn try_open(path: &Path, embedder: &str) -> Result<Self> {
        fs::create_dir_all(path.parent().context("the index has no folder")?)?;
        let mut db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(10))?;
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        db.set_transaction_behavior(rusqlite::TransactionBehavior::Immediate);
        let change = db.transaction()?;
        let version: u32 = change.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(version <= VERSION, "a newer piwit wrote it; delete it to have it rebuilt");
        if version == 0 {
            change.execute_batch(SCHEMA)?;
            change.pragma_update(None, "user_version", VERSION)?;
        }
        if !change.prepare("SELECT 1 FROM embedder WHERE id = ?")?.exists([embedder])? {
            change.execute_batch("UPDATE passages SET vector = NULL; DELETE FROM embedder")?;
            change.execute("INSERT INTO embedder VALUES (?)", [embedder])?;
        }
        change.commit()?;
        let mut index = Self { db, vectors: BTreeMap::new(), vectors_as_of: None };
        index.load_vectors()?;
        Ok(index)
    }

    fn load_vectors(&mut self) -> Result<()> {
        let now = Some(self.db.pragma_query_value(None, "data_version", |row| row.get(0))?);
        if self.vectors_as_of != now {
            self.vectors = self.pairs("SELECT id, vector FROM passages WHERE vector NOT NULL")?;
            self.vectors_as_of = now;
        }
        Ok(())
    }

    pub fn stamps(&self) -> Result<HashMap<String, String>> {
        self.pairs("SELECT name, stamp FROM docs")
    }

    /// Replaces a document with its passages, or with the reason why it has none. All or nothing.
    pub fn put(&mut self, file: &Found, read: Result<Vec<Passage>>, pace: &mut Pace) -> Result<()> {
        let problem = read.as_ref().err().map(|problem| format!("{problem:#}"));
        let change = self.db.transaction()?;
        let removed = delete(&change, &file.name)?;
        change.execute(
            "INSERT INTO docs VALUES (?, ?, ?)",
            params![file.name, file.stamp, problem],
        )?;
        for mut passage in read.unwrap_or_default() {
            pace.pause()?;
            passage.doc.clone_from(&file.name);
            let Passage { doc, headings, before, text, .. } = &passage;
            let id = change
                .prepare_cached("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, NULL)")?
                .insert([doc, headings, before, text])?;
            let [text, before, subject] =
                [text, before, &passage.subject()].map(|part| text::terms(part).join(" "));
            change
                .prepare_cached(
                    "INSERT INTO terms (rowid, text, before, subject) VALUES (?, ?, ?, ?)",
                )?
                .execute(params![id, text, before, subject])?;
        }
        change.commit()?;
        self.forget(&removed);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        let change = self.db.transaction()?;
        let removed = delete(&change, name)?;
        change.commit()?;
        self.forget(&removed);
        Ok(())
    }

    fn forget(&mut self, ids: &[i64]) {
        for id in ids {
            self.vectors.remove(id);
        }
    }

    pub fn without_vector(&self, limit: u32) -> Result<Vec<Passage>> {
        let mut query =
            self.db.prepare_cached(&format!("{PASSAGE} WHERE vector IS NULL LIMIT ?"))?;
        Ok(query.query_map([limit], passage)?.collect::<Result<_, _>>()?)
    }

    pub fn set_vector(&mut self, id: i64, vector: &[f32]) -> Result<()> {
        let bytes = compact(vector);
        self.db.execute("UPDATE passages SET vector = ? WHERE id = ?", params![bytes, id])?;
        self.vectors.insert(id, bytes);
        Ok(())
    }

    pub fn passage(&self, id: i64) -> Result<Option<Passage>> {
        let mut query = self.db.prepare_cached(&format!("{PASSAGE} WHERE id = ?"))?;
        Ok(query.query_row([id], passage).optional()?)
    }

    /// The best passages by BM25. Terms hold only letters and digits, so none is FTS5 syntax.
    pub fn by_terms(&self, terms: &[String], limit: u32) -> Result<Vec<i64>> {
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let any = terms.iter().map(|term| format!("\"{term}\"")).collect::<Vec<_>>().join(" OR ");
        let mut query = self.db.prepare_cached(
            "SELECT rowid FROM terms WHERE terms MATCH ? ORDER BY bm25(terms, 1, 0.3, 0.5) LIMIT ?",
        )?;
        Ok(query.query_map(params![any, limit], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The passages nearest in meaning.
    pub fn by_vector(&mut self, vector: &[f32], limit: usize) -> Result<Vec<i64>> {
        self.load_vectors()?;
        let query = compact(vector);
        let mut all: Vec<_> =
            self.vectors.iter().map(|(id, v)| (-product(v, &query), *id)).collect();
        all.sort_unstable();
        Ok(all.into_iter().take(limit).map(|(_, id)| id).collect())
    }

    /// The cosine between a passage and a vector, once the passage is embedded.
    pub fn similarity(&self, id: i64, vector: &[f32]) -> Option<f32> {
        Some(product(self.vectors.get(&id)?, &compact(vector)) as f32 / (SCALE * SCALE))
    }

    /// In how many passages a term occurs.
    pub fn frequency(&self, term: &str) -> Result<u32> {
        let mut query = self.db.prepare_cached("SELECT doc FROM term_counts WHERE term = ?")?;
        Ok(query.query_row([term], |row| row.get(0)).optional()?.unwrap_or(0))
    }

    pub fn counts(&self) -> Result<Counts> {
        let query =
            "SELECT count(*) - count(problem), count(problem), (SELECT count(*) FROM passages),
            (SELECT count(*) FROM passages WHERE vector IS NULL) FROM docs";
        let (files, skipped, passages, waiting): (u32, u32, u32, u32) =
            self.db.query_row(query, [], |row| row.try_into())?;
        Ok(Counts { files, skipped, passages, embedded: passages - waiting })
    }

    fn pairs<K, V, All>(&self, query: &str) -> Result<All>
    where
        K: rusqlite::types::FromSql,
        V: rusqlite::types::FromSql,
        All: FromIterator<(K, V)>,
    {
        Ok(self
            .db
            .prepare(query)?
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?)
    }
}

/// Deletes a document, and returns the ids that its passages had.
fn delete(db: &Connection, name: &str) -> Result<Vec<i64>> {
    db.execute("DELETE FROM terms WHERE rowid IN (SELECT id FROM passages WHERE doc = ?)", [name])?;
    db.execute("DELETE FROM docs WHERE name = ?", [name])?;
    let mut query = db.prepare("DELETE FROM passages WHERE doc = ? RETURNING id")?;
    Ok(query.query_map([name], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

fn passage(row: &Row) -> rusqlite::Result<Passage> {
    let (id, doc, headings, before, text) = row.try_into()?;
    Ok(Passage { id, doc, headings, before, text })
}

/// A unit vector of 384 values rarely has one beyond ±0.3, which this maps to ±127.
const SCALE: f32 = 400.0;

fn compact(vector: &[f32]) -> Vec<u8> {
    vector.iter().map(|value| ((value * SCALE).round() as i8).cast_unsigned()).collect()
}

fn product(a: &[u8], b: &[u8]) -> i32 {
    a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed())).sum()
}
