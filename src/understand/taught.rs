//! Sentences whose meaning the owner has given, in words that piwit understands.

use super::clauses::without_courtesy;
use super::routing::agreement;
use crate::base::files;
use crate::base::versioned::Versioned;
use crate::language::words;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const MAX_LESSONS: usize = 1000;
const MAX_SENTENCE_BYTES: usize = 1000;

#[derive(Clone, Deserialize, Serialize)]
pub struct Lesson {
    pub said: String,
    /// None if the words are to do nothing.
    pub meant: Option<String>,
    /// The words as they are compared.
    #[serde(default)]
    bare: String,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Lessons {
    lessons: Vec<Lesson>,
}

impl Versioned for Lessons {
    const VERSION: u32 = 1;
    const CONTENT: &str = "taught sentences";
}

/// The file is read at each use, so a lesson holds, or ends, at once.
#[derive(Clone)]
pub struct Taught(pub PathBuf);

/// Without case, punctuation and courtesy.
fn bare(text: &str) -> String {
    let words = without_courtesy(words(text)).into_iter().filter(|word| !word.is_pause());
    Vec::from_iter(words.map(|word| word.text)).join(" ")
}

impl Taught {
    pub fn new(state_dir: &Path) -> Self {
        Self(state_dir.join("taught.json"))
    }

    pub fn all(&self) -> Result<Vec<Lesson>> {
        Ok(Lessons::open(&self.0)?.lessons)
    }

    pub(super) fn find(&self, text: &str) -> Option<Lesson> {
        let (all, said) =
            (self.all().inspect_err(|error| log::warn!("{error:#}")).ok()?, bare(text));
        all.into_iter().find(|lesson| lesson.bare == said)
    }

    /// It takes the place of an earlier lesson for the same words.
    pub fn add(&self, lesson: Lesson) -> Result<()> {
        let (mut lessons, bare) = (self.all()?, bare(&lesson.said));
        ensure!(
            !bare.is_empty() && agreement(&lesson.said).is_none(),
            "A yes, a no or a thanks can't be taught."
        );
        let longest = lesson.meant.iter().chain([&lesson.said]).map(String::len).max();
        ensure!(
            longest <= Some(MAX_SENTENCE_BYTES),
            "A sentence has up to {MAX_SENTENCE_BYTES} bytes."
        );
        // A meaning is read by the parser alone, so one that was itself taught is looked up now.
        let earlier = lesson.meant.as_deref().and_then(|meant| self.find(meant));
        let meant = earlier.map_or(lesson.meant, |earlier| earlier.meant);
        lessons.retain(|known| known.bare != bare);
        ensure!(
            lessons.len() < MAX_LESSONS,
            "{MAX_LESSONS} sentences have been taught already. Remove some first."
        );
        lessons.push(Lesson { bare, meant, said: lesson.said });
        files::write(&self.0, &Lessons { lessons }.to_json())
    }

    pub fn forget(&self, said: &str) -> Result<()> {
        let mut lessons = self.all()?;
        lessons.retain(|lesson| lesson.said != said);
        files::write(&self.0, &Lessons { lessons }.to_json())
    }
}
