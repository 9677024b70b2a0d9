//! Opening the index's file: its tables, its versions, and telling damage from other failures.

use crate::base::stores::Store;
use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use std::os::unix::fs::PermissionsExt;
use std::{fs, path::Path, time::Duration};

/// Stored as `user_version`. Raise it when the schema, or the way that text is cut, changes.
const VERSION: u32 = Store::Index.version();
/// The first that was released. It serves while its files are read again.
const OLDEST_VERSION: u32 = 2;
/// The first in which a document has what it says about itself, as JSON.
const WITH_ABOUT: u32 = 5;
/// A larger index is not checked as a whole at the start. Its damage shows when it is read.
pub const MAX_CHECKED_BYTES: u64 = 32 << 20;

/// A passage's id is its document's, shifted, plus its position. `stored` and `embedded` count
/// from the first passage, so that work resumes there. A vector outlives its document, which is
/// then listed in `spare`, until no new passage can have the same `key`.
const SCHEMA: &str = "
    CREATE TABLE docs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL,
        digest TEXT NOT NULL, title TEXT NOT NULL, pages INTEGER, problem TEXT, warning TEXT,
        passages INTEGER NOT NULL, stored INTEGER NOT NULL, embedded INTEGER NOT NULL);
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY, page INTEGER, kind INTEGER NOT NULL, follows INTEGER NOT NULL,
        list_start INTEGER NOT NULL, list_end INTEGER NOT NULL,
        headings TEXT NOT NULL, before TEXT NOT NULL, text TEXT NOT NULL);
    CREATE VIRTUAL TABLE terms USING fts5 (
        words, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
    CREATE TABLE vectors (id INTEGER PRIMARY KEY, key INTEGER NOT NULL, vector BLOB NOT NULL);
    CREATE INDEX by_key ON vectors (key);
    CREATE TABLE spare (doc INTEGER PRIMARY KEY);";

#[derive(Debug, thiserror::Error)]
#[error("the index is damaged")]
pub struct Damaged;

/// Whether an error comes from what the file holds, rather than from the disk or another process.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let in_content = |error: &rusqlite::Error| {
        use ErrorCode::{ConstraintViolation, DatabaseCorrupt, NotADatabase, Unknown};
        let code = error.sqlite_error_code();
        matches!(code, None | Some(NotADatabase | DatabaseCorrupt | ConstraintViolation | Unknown))
    };
    error.is::<Damaged>() || error.downcast_ref().is_some_and(in_content)
}

pub fn open(path: &Path, embedder: &str) -> Result<Connection> {
    fs::create_dir_all(path.parent().context("the index has no folder")?)?;
    let mut db = Connection::open(path)?;
    // SQLite gives its other files the same mode. Only their owner can change it.
    let _ = fs::set_permissions(path, PermissionsExt::from_mode(Store::Index.about().mode));
    db.busy_timeout(Duration::from_secs(10))?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON",
    )?;
    db.set_transaction_behavior(TransactionBehavior::Immediate);
    if fs::metadata(path)?.len() <= MAX_CHECKED_BYTES {
        let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        ensure!(verdict == "ok", Damaged);
    }
    let change = db.transaction()?;
    let version: u32 = change.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(version <= u8::MAX.into(), Damaged);
    ensure!(version <= VERSION, "a newer piwit wrote it; delete it to have it rebuilt");
    ensure!(version == 0 || version >= OLDEST_VERSION, Damaged);
    if version == 0 {
        change.execute_batch(&format!("CREATE TABLE embedder (id TEXT NOT NULL); {SCHEMA}"))?;
    } else if version < VERSION {
        // With another digest, no file is taken for one that is indexed already.
        let outdate =
            "UPDATE docs SET stamp = replace(stamp, ?1, '') || ?1, digest = 'outdated ' || digest";
        change.execute(outdate, [super::PROVISIONAL])?;
    }
    if version < WITH_ABOUT {
        change.execute("ALTER TABLE docs ADD about TEXT NOT NULL DEFAULT '{}'", [])?;
    }
    if version < VERSION {
        change.pragma_update(None, "user_version", VERSION)?;
    }
    if !change.prepare("SELECT 1 FROM embedder WHERE id = ?")?.exists([embedder])? {
        change.execute_batch(
            "DELETE FROM vectors; UPDATE docs SET embedded = 0; DELETE FROM embedder",
        )?;
        change.execute("INSERT INTO embedder VALUES (?)", [embedder])?;
    }
    change.commit()?;
    Ok(db)
}

pub fn delete(path: &Path) -> Result<()> {
    // The log goes first, so that it is never replayed into a new file.
    for ending in ["sqlite-wal", "sqlite-shm", "sqlite"].map(|ending| path.with_extension(ending)) {
        if ending.exists() {
            fs::remove_file(ending)?;
        }
    }
    Ok(())
}
