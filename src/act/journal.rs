//! What has to outlast a restart: the timers, and the ids of the requests that were carried out.

use super::{clock::Moment, stored, timers::Timers};
use crate::files;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;
/// How long an id is remembered, in seconds.
const MEMORY: f64 = 60.0;
pub const MAX_IDS: usize = 4096;

#[derive(Default, Deserialize, Serialize)]
pub struct Journal {
    version: u32,
    pub timers: Timers,
    ids: Vec<(String, Moment)>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    pub problem: Option<String>,
}

impl Journal {
    pub fn open(state_dir: &Path, node: &str) -> Self {
        let path = state_dir.join(format!("actions/{node}.json"));
        let mut journal = stored::open(&path, VERSION, "timers").unwrap_or_else(|error| Self {
            problem: Some(format!("{error:#}")),
            ..Self::default()
        });
        let now = Moment::now();
        // After a reboot the date may be behind, and an id would otherwise be kept for too long.
        for (_, when) in &mut journal.ids {
            *when = now.plus(-now.seconds_since(when).max(0.0));
        }
        Self { version: VERSION, path, ..journal }
    }

    /// Returns whether it worked. A full disk must not stop the lights from being switched.
    pub fn save(&mut self) -> bool {
        let json = serde_json::to_vec(self).expect("it is plain data");
        self.problem = files::write(&self.path, &json).err().map(|error| format!("{error:#}"));
        self.problem.is_none()
    }

    pub fn knows(&mut self, id: &str) -> bool {
        let now = Moment::now();
        self.ids.retain(|(_, when)| now.seconds_since(when) < MEMORY);
        self.ids.iter().any(|(known, _)| known == id)
    }

    /// Returns false if there is no room for it.
    pub fn note(&mut self, id: String) -> bool {
        let fits = self.ids.len() < MAX_IDS;
        if fits {
            self.ids.push((id, Moment::now()));
            self.save();
        }
        fits
    }
}
