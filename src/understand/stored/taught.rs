//! Sentences whose meaning the owner has given, in words that piwit understands.

use crate::base::{state_folder::StateFolder, stores::Store, versioned::Versioned};
use crate::language::{Message, words};
use crate::understand::{agreement, read::grammar::without_courtesy};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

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

impl Lesson {
    pub fn title(&self) -> String {
        Message::LessonTitle { said: &self.said, meant: self.meant.as_deref() }.to_string()
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct Lessons {
    pub lessons: Vec<Lesson>,
}

impl Versioned for Lessons {
    const STORE: Store = Store::Taught;
}

/// The file is read at each use, so a lesson holds, or ends, at once.
#[derive(Clone)]
pub struct Taught(pub StateFolder);

/// Without case, punctuation and courtesy.
fn bare(text: &str) -> String {
    let words = without_courtesy(words(text)).into_iter().filter(|word| !word.is_pause());
    Vec::from_iter(words.map(|word| word.text)).join(" ")
}

impl Taught {
    pub fn all(&self) -> Vec<Lesson> {
        self.0.open::<Lessons>().lessons
    }

    pub(in crate::understand) fn has_any(&self) -> bool {
        self.0.stamp(Store::Taught).is_some()
    }

    pub(in crate::understand) fn find(&self, text: &str) -> Option<Lesson> {
        let said = bare(text);
        self.all().into_iter().find(|lesson| lesson.bare == said)
    }

    /// It takes the place of an earlier lesson for the same words. Returns it as it is kept.
    pub fn add(&self, lesson: Lesson) -> Result<Lesson> {
        let (mut lessons, bare) = (self.all(), bare(&lesson.said));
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
        let lesson = Lesson { bare, meant, said: lesson.said };
        lessons.push(lesson.clone());
        self.0.keep(&Lessons { lessons }).map(|()| lesson)
    }

    pub fn forget(&self, said: &str) -> Result<()> {
        let mut lessons = self.all();
        lessons.retain(|lesson| lesson.said != said);
        self.0.keep(&Lessons { lessons })
    }
}
