//! How the last update and the last restore went. Both may restart the box, so this is stored.

use crate::places::Places;
use anyhow::Result;
use piwit_base::files;
use std::fs;

#[derive(Clone, Copy)]
pub enum Topic {
    /// What is true of the update if the box runs from this slot.
    Update(&'static str),
    Restore,
}

impl Topic {
    fn file(self) -> String {
        match self {
            Self::Update(slot) => format!("news/update-{slot}.txt"),
            Self::Restore => "news/restore.txt".into(),
        }
    }

    pub fn tell(self, text: &str, places: &Places) -> Result<()> {
        files::write(&places.keys.join(self.file()), text.as_bytes())?;
        let _ = fs::remove_file(places.run.join(self.file()));
        Ok(())
    }

    /// Stands in for the stored text until the next one, or the next boot.
    pub fn tell_for_now(self, text: &str, places: &Places) -> Result<()> {
        files::write(&places.run.join(self.file()), text.as_bytes())
    }
}

/// Lines for `status.txt`.
pub fn all(places: &Places) -> impl Iterator<Item = String> {
    let topics = [("update", Topic::Update(places.slots()[0])), ("restore", Topic::Restore)];
    topics.into_iter().filter_map(|(name, topic)| {
        let read = |folder: &std::path::Path| fs::read_to_string(folder.join(topic.file())).ok();
        Some(format!("Last {name}: {}", read(&places.run).or_else(|| read(&places.keys))?))
    })
}
