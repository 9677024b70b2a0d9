//! Every change to the index.

use super::super::{passages::Passage, terms};
use super::{Doc, Index, id, ids};
use crate::engine::Pace;
use anyhow::Result;
use rusqlite::{OptionalExtension, Transaction, params};

/// How many passages are stored or deleted in one go.
const BATCH: usize = 256;
/// How many pages of FTS5 are merged in one go. A negative number starts a merge of all segments.
const MERGED_PAGES: i64 = 256;

impl Index {
    /// Enters a document, with no passages yet, in place of any other of its name. One that an
    /// interrupted run entered with the same content is kept, to be completed.
    pub fn begin(&mut self, doc: &Doc, pace: &mut Pace) -> Result<i64> {
        let Doc { name, stamp, digest, title, pages, problem, warning, passages, .. } = doc;
        let change = self.db.transaction()?;
        let resumed =
            "UPDATE docs SET stamp = ?, warning = ? WHERE name = ? AND digest = ? AND passages = ?
            AND problem IS ? RETURNING id";
        let same = params![stamp, warning, name, digest, passages, problem];
        let (id, replaced) = match change.query_row(resumed, same, |row| row.get(0)).optional()? {
            Some(id) => (id, None),
            None => {
                let replaced = delete(&change, name, pace)?;
                let about = serde_json::to_string(&doc.about)?;
                let all =
                    params![name, stamp, digest, title, pages, problem, warning, passages, about];
                change.execute(
                    "INSERT INTO docs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, ?)",
                    all,
                )?;
                (change.last_insert_rowid(), replaced)
            }
        };
        change.commit()?;
        self.reload_each([Some(id), replaced]).map(|()| id)
    }

    /// Stores the next few of a document's passages. Returns whether any are left.
    pub fn store(&mut self, doc: i64, passages: &[Passage]) -> Result<bool> {
        let change = self.db.transaction()?;
        let stored =
            change.query_row("SELECT stored FROM docs WHERE id = ?", [doc], |row| row.get(0));
        let stored = stored.optional()?.map_or(passages.len(), |stored: u32| stored as usize);
        let mut end = stored;
        for passage in passages.iter().skip(stored).take(BATCH) {
            let Passage { page, kind, follows, list, headings, before, text, .. } = passage;
            let id = id(doc, passage.position);
            change
                .prepare_cached("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?
                .execute(params![
                    id,
                    page,
                    *kind as u8,
                    follows,
                    list.start,
                    list.end,
                    headings,
                    before,
                    text
                ])?;
            let terms = terms::of_text(&format!("{headings} | {before} | {text}")).join(" ");
            change
                .prepare_cached("INSERT INTO terms (rowid, words) VALUES (?, ?)")?
                .execute((id, terms))?;
            end += 1;
        }
        change.execute("UPDATE docs SET stored = ? WHERE id = ?", (end as u32, doc))?;
        change.commit()?;
        self.reload_each([Some(doc)]).map(|()| end < passages.len())
    }

    /// Stores the keys and vectors of the passages from `position` on, unless they are stored.
    pub fn add_vectors(
        &mut self,
        doc: i64,
        position: u32,
        vectors: &[(i64, Vec<u8>)],
    ) -> Result<()> {
        let change = self.db.transaction()?;
        let advance = "UPDATE docs SET embedded = embedded + ? WHERE id = ? AND embedded = ?";
        if change.prepare_cached(advance)?.execute((vectors.len() as u32, doc, position))? > 0 {
            // The document is there, and the passages that it counts are not.
            anyhow::ensure!(!vectors.is_empty(), super::schema::Damaged);
            for (id, (key, vector)) in (id(doc, position)..).zip(vectors) {
                change
                    .prepare_cached("INSERT INTO vectors VALUES (?, ?, ?)")?
                    .execute((id, key, vector))?;
            }
        }
        change.commit()?;
        self.reload_each([Some(doc)])
    }

    /// Notes that a document's file was moved or touched, and has the same content.
    pub fn relabel(&mut self, doc: i64, name: &str, stamp: &str, pace: &mut Pace) -> Result<()> {
        let change = self.db.transaction()?;
        let stays =
            change.prepare("SELECT 1 FROM docs WHERE id = ? AND name = ?")?.exists((doc, name))?;
        let replaced = if stays { None } else { delete(&change, name, pace)? };
        change.execute("UPDATE docs SET name = ?, stamp = ? WHERE id = ?", (name, stamp, doc))?;
        change.commit()?;
        self.reload_each([Some(doc), replaced])
    }

    pub fn remove(&mut self, name: &str, pace: &mut Pace) -> Result<()> {
        let change = self.db.transaction()?;
        let removed = delete(&change, name, pace)?;
        change.commit()?;
        self.reload_each([removed])
    }

    /// Removes a document, and leaves none of its words in the file.
    pub fn erase(&mut self, name: &str, pace: &mut Pace) -> Result<()> {
        self.remove(name, pace)?;
        // FTS5 only marks a row as deleted, until its segments are merged.
        let merge = "INSERT INTO terms (terms, rank) VALUES ('merge', ?)";
        for pages in [-MERGED_PAGES].into_iter().chain(std::iter::repeat(MERGED_PAGES)) {
            let before = self.db.total_changes();
            self.db.execute(merge, [pages])?;
            if self.db.total_changes() - before < 2 {
                break;
            }
            pace.pause()?;
        }
        // Pages that were freed or split before deletions were overwritten may still hold its text.
        if self.path.metadata()?.len() <= super::schema::MAX_CHECKED_BYTES {
            self.db.execute_batch("VACUUM")?;
        }
        Ok(self.db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    }

    /// The documents that are gone, and whose vectors are still there.
    pub fn spare(&self) -> Result<Vec<i64>> {
        let mut query = self.db.prepare_cached("SELECT doc FROM spare")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Deletes the vectors of one of those.
    pub fn drop_spare(&mut self, doc: i64, pace: &mut Pace) -> Result<()> {
        let change = self.db.transaction()?;
        let some = "DELETE FROM vectors WHERE id IN (SELECT id FROM vectors WHERE id >= ? AND id < ? LIMIT ?)";
        while change.execute(some, (ids(doc).start, ids(doc).end, BATCH as u32))? > 0 {
            pace.pause()?;
        }
        change.execute("DELETE FROM spare WHERE doc = ?", [doc])?;
        Ok(change.commit()?)
    }

    fn reload_each<const N: usize>(&mut self, docs: [Option<i64>; N]) -> Result<()> {
        docs.into_iter().flatten().try_for_each(|doc| self.reload(doc..doc + 1))
    }
}

/// Deletes a document but for its vectors, and returns the id that it had.
fn delete(change: &Transaction, name: &str, pace: &mut Pace) -> Result<Option<i64>> {
    let query = "DELETE FROM docs WHERE name = ? RETURNING id, stored";
    let Some((doc, stored)) = change.query_row(query, [name], |row| row.try_into()).optional()?
    else {
        return Ok(None);
    };
    for start in (0..stored).step_by(BATCH) {
        pace.pause()?;
        let batch = (id(doc, start), id(doc, start + BATCH as u32));
        let in_batch = "SELECT id FROM passages WHERE id >= ?1 AND id < ?2";
        change.execute(&format!("DELETE FROM terms WHERE rowid IN ({in_batch})"), batch)?;
        change.execute("DELETE FROM passages WHERE id >= ? AND id < ?", batch)?;
    }
    change.execute("INSERT INTO spare VALUES (?)", [doc])?;
    Ok(Some(doc))
}
