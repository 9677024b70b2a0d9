//! What has to outlast a restart: the timers, the notices that nobody has seen, and the ids of the
//! requests that were carried out.

use super::notices::Notices;
use super::{Moment, migration, timers::Timers};
use crate::base::{stores::Store, versioned::Versioned};
use crate::home::{Dependent, Home};
use crate::language::Message;
use serde::{Deserialize, Serialize};

/// How long an id is remembered, in seconds.
const ID_MEMORY: f64 = 60.0;
const MAX_IDS: usize = 4096;

#[derive(Default, Deserialize, Serialize)]
pub struct Journal {
    pub(super) timers: Timers,
    pub(super) ids: Vec<(String, Moment)>,
    pub(super) notices: Notices,
    /// The same in every backup of one box, so that a restore can tell an earlier state of this
    /// box from another box.
    pub(super) lineage: String,
    #[serde(skip)]
    pub(super) is_unsaved: bool,
}

impl Versioned for Journal {
    const STORE: Store = Store::Timers;

    fn migrate(_version: u32, content: serde_json::Value) -> anyhow::Result<Self> {
        migration::from_version_1(content)
    }
}

impl Journal {
    /// Each timer, schedule and period, with what it needs.
    pub fn dependents(&self, home: &Home, now: &Moment) -> Vec<Dependent> {
        self.timers.all.iter().map(|timer| timer.as_dependent(home, now)).collect()
    }

    /// What a restore replaces, in words. Periods stay.
    pub fn titles(&self) -> Vec<String> {
        let timers = self.timers.all.iter().filter(|timer| !timer.is_period());
        timers.map(|timer| Message::TimerTitle(&timer.timeless_view()).to_string()).collect()
    }

    /// Takes a backup's timers in place of ours.
    ///
    /// What this box has switched for a while stays as it is, and so does what it has yet to tell.
    /// Another box's periods and notices are added. An earlier state of this one has nothing to
    /// add to them, and what it had set for a time that has passed has been dealt with.
    pub(super) fn restore(&mut self, mut saved: Self, now: &Moment) {
        let is_ours = saved.lineage == self.lineage;
        saved.timers.anchor(now, 0.0);
        self.timers.all.retain(|timer| timer.is_period());
        for mut timer in saved.timers.all {
            if timer.is_period() {
                timer
                    .holds
                    .retain(|hold| !is_ours && hold.is_owed && !self.timers.holds(&hold.device.id));
                timer.settle_all();
                self.timers.add_all(timer.is_period().then_some(timer));
            } else if !timer.is_due(now) {
                self.timers.add_all([timer]);
            } else if is_ours {
                self.timers.add_all(timer.repeated(now, 0.0));
            } else {
                // The other box may have carried it out since the backup was made.
                timer.has_fired = !timer.commands.is_empty();
                self.timers.add_all([timer]);
            }
        }
        if !is_ours {
            self.notices.append(saved.notices);
            self.lineage = saved.lineage;
        }
        self.is_unsaved = true;
    }

    /// After a reboot the date may be behind, and an id would then be kept for too long.
    pub(super) fn resume(&mut self, now: &Moment) {
        for (_, when) in &mut self.ids {
            *when = now.plus(-now.seconds_since(when).max(0.0));
        }
        let stored = std::mem::take(&mut self.timers.all);
        self.timers.add_all(stored);
    }

    pub(super) fn knows(&mut self, id: &str, now: &Moment) -> bool {
        self.ids.retain(|(_, when)| now.seconds_since(when) < ID_MEMORY);
        self.ids.iter().any(|(known, _)| known == id)
    }

    /// Returns false if there is no room for it.
    pub(super) fn remember(&mut self, id: &str, now: &Moment) -> bool {
        let fits = self.ids.len() < MAX_IDS;
        self.ids.extend(fits.then(|| (id.into(), now.clone())));
        self.is_unsaved |= fits;
        fits
    }
}
