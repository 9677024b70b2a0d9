//! What has to outlast a restart: the timers, the notices that are still to be published, and the
//! ids of the requests that were carried out.

use super::{Moment, timers::Timers};
use crate::base::versioned::Versioned;
use serde::{Deserialize, Serialize};
use std::time::Instant;

/// How long an id is remembered, in seconds.
const ID_MEMORY: f64 = 60.0;
const MAX_IDS: usize = 4096;
/// Beyond this many, the oldest notice is dropped.
const MAX_NOTICES: usize = 128;

#[derive(Default, Deserialize, Serialize)]
pub struct Journal {
    pub(super) timers: Timers,
    ids: Vec<(String, Moment)>,
    #[serde(default)]
    pub(super) notices: Vec<Notice>,
}

/// Tells that a timer has ended. It is kept until the broker has it.
#[derive(Deserialize, Serialize)]
pub(super) struct Notice {
    /// Tells it from the others.
    pub number: u64,
    pub is_miss: bool,
    pub json: String,
    #[serde(skip)]
    pub is_on_its_way: bool,
    /// When the broker first took it and had no subscriber for it.
    #[serde(skip)]
    pub unheard_since: Option<Instant>,
}

impl Versioned for Journal {
    const VERSION: u32 = 1;
    const CONTENT: &str = "timers";
}

impl Journal {
    /// After a reboot the date may be behind, and an id would then be kept for too long.
    pub(super) fn resume(&mut self, now: &Moment) {
        for (_, when) in &mut self.ids {
            *when = now.plus(-now.seconds_since(when).max(0.0));
        }
    }

    pub(super) fn knows(&mut self, id: &str, now: &Moment) -> bool {
        self.ids.retain(|(_, when)| now.seconds_since(when) < ID_MEMORY);
        self.ids.iter().any(|(known, _)| known == id)
    }

    /// Returns false if there is no room for it.
    pub(super) fn remember(&mut self, id: &str, now: &Moment) -> bool {
        let fits = self.ids.len() < MAX_IDS;
        self.ids.extend(fits.then(|| (id.into(), now.clone())));
        fits
    }

    pub(super) fn add_notice(&mut self, is_miss: bool, json: String) {
        let number = self.notices.last().map_or(0, |last| last.number + 1);
        if self.notices.len() >= MAX_NOTICES {
            self.notices.remove(0);
        }
        self.notices.push(Notice {
            number,
            is_miss,
            json,
            is_on_its_way: false,
            unheard_since: None,
        });
    }
}
