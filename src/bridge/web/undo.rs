//! The way back from each deletion on the page, for as long as the page offers it.

use super::answer::{self, Answer};
use super::transfer::blocking;
use super::{Site, Visit};
use crate::base::files;
use anyhow::{Context, Result};
use futures_util::future::BoxFuture;
use indexmap::IndexMap;
use serde_json::json;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// What was deleted is held for this long, so the room that it took is free only then.
const LIFE: Duration = Duration::from_secs(120);
const MAX_HELD: usize = 64;

type WayBack = Box<dyn FnOnce(Site) -> BoxFuture<'static, Result<()>> + Send>;

/// By their tokens.
#[derive(Clone, Default)]
pub struct WaysBack(Arc<Mutex<IndexMap<String, WayBack>>>);

impl WaysBack {
    /// The answer to a request that has deleted something. It has the token that brings that back.
    pub fn offer<F>(&self, way_back: impl FnOnce(Site) -> F + Send + 'static) -> Answer
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let (token, this) = (uuid::Uuid::new_v4().simple().to_string(), self.clone());
        let answer = answer::json(&json!({ "status": "ok", "undo": token }));
        let mut all = self.0.lock().expect("no panic");
        all.insert(token.clone(), Box::new(|site| Box::pin(way_back(site))));
        if all.len() > MAX_HELD {
            all.shift_remove_index(0);
        }
        tokio::spawn(async move {
            tokio::time::sleep(LIFE).await;
            this.take(&token)
        });
        Ok(answer)
    }

    fn take(&self, token: &str) -> Option<WayBack> {
        self.0.lock().expect("no panic").shift_remove(token)
    }

    /// For files that were opened before they were deleted, which keeps their content.
    pub fn offer_files(&self, held: Vec<(PathBuf, File)>) -> Answer {
        self.offer(|_| blocking(move || held.into_iter().try_for_each(put_back)))
    }
}

/// With its time, by which a note is told from an older one.
fn put_back((path, mut file): (PathBuf, File)) -> Result<()> {
    let name = path.file_name().unwrap_or_default().display();
    anyhow::ensure!(!path.exists(), "There is a new {name} by now.");
    let mut draft = files::draft_for(&path)?;
    std::io::copy(&mut file, &mut draft)?;
    draft.as_file().set_modified(file.metadata()?.modified()?)?;
    files::install(draft.path(), &path)
}

pub async fn undo(visit: Visit) -> Answer {
    let way_back = visit.server.ways_back.take(visit.given("token"));
    let way_back = way_back.context("It is too late to undo that.")?;
    way_back(Site { server: visit.server, daemon: visit.daemon }).await?;
    answer::ok()
}
