//! The owner's devices: what they are, what can be done to them, and which of them are guarded.
//!
//! A `Home` is one fixed view of the devices, merged from the owner's files and from what the
//! bridges have discovered. The `House` holds the current view together with all that changes:
//! the bridges' lists, their drivers and the last reported states. Nothing here touches a socket.

mod action;
mod bridged;
pub mod colour;
mod controls;
mod definition;
mod dependent;
mod device;
mod devices_csv;
pub mod devices_file;
mod driver;
pub mod effect;
mod guard;
mod house;
mod identity;
mod intent;
mod kinds;
mod merge;
mod names;
mod outcome;
pub mod presets;
mod readings;
pub mod relative;
pub mod settings;
mod states;
#[cfg(test)]
mod tests;
mod when;
pub mod wired;

pub use action::Action;
pub use controls::Control;
pub use definition::{Definition, IntentRef, SlotRule};
pub use dependent::{Dependent, Need};
pub use device::{Device, Discovery, LeftOut, MAX_DEVICES, Room};
pub use driver::{Discovered, Driver, Outgoing, Outlet, Plan, Publication};
pub use house::{DeviceSource, House, OwnerFiles};
pub use identity::DeviceRef;
pub use intent::{Intent, OwnIntent, Period, Return};
pub use kinds::{NameHints, Purpose, Switching, is_known_domain, nearest_domain};
pub use names::Names;
pub use outcome::{
    Arrival, DeviceReport, Failure, IntentReport, MissCause, NotebookReply, Outcome, TimerReply,
    TimerView,
};
pub use readings::{Reading, Several};
pub use relative::Step;
pub use states::{State, StateCache};
pub use when::{Appointment, Day, DayPart, Weekdays, When};

use indexmap::{IndexMap, IndexSet};
use std::collections::HashMap;
use std::sync::OnceLock;

/// Devices by their number in `Home::devices`, ascending.
pub type Ids = Vec<usize>;

#[derive(Default)]
pub struct Home {
    /// The devices that can be spoken to, and after them the hidden ones.
    all: Vec<Device>,
    offered: usize,
    by_id: HashMap<String, usize>,
    /// One for each device that is offered, made when something stored first looks for one.
    refs: OnceLock<Vec<DeviceRef>>,
    guard: guard::Guard,
    /// The owner's intents and routines, by their headings.
    pub intents: IndexMap<String, Definition>,
    /// Every bridge has listed its devices, so one that is missing is not just still to come.
    pub is_complete: bool,
    /// The ids of entries in the devices file that add to a device which no bridge has.
    pub unmatched: Vec<String>,
    /// The ids of entries that were meant to guard a device, and guard nothing.
    pub idle_marks: Vec<String>,
    /// The rooms that a bridge knows of, with or without a device.
    pub rooms: Vec<Room>,
    /// The MQTT filters under which the owner's intents find their answers.
    pub answer_filters: Vec<String>,
}

impl Home {
    pub fn new(files: &OwnerFiles, discovered: &[Device], hints: &dyn NameHints) -> Self {
        let merge::Merged { devices: mut all, unmatched, idle_marks } =
            merge::merge(&files.devices, discovered, hints);
        all.sort_by_key(|device| device.discovery.hidden);
        let offered = all.partition_point(|device| !device.discovery.hidden);
        // Where two devices share an id, it stands for the one that is offered.
        let by_id = all.iter().enumerate().rev().map(|(at, it)| (it.id.clone(), at)).collect();
        let guard = guard::Guard::default();
        let mut home = Self {
            all,
            offered,
            by_id,
            refs: OnceLock::new(),
            guard,
            intents: files.intents.clone(),
            is_complete: true,
            unmatched,
            idle_marks,
            rooms: Vec::new(),
            answer_filters: files.answer_filters.clone(),
        };
        home.guard = guard::Guard::new(&home, hints);
        home
    }

    /// The devices that can be spoken to.
    pub fn devices(&self) -> &[Device] {
        &self.all[..self.offered]
    }

    /// The name of each device that a bridge has found and piwit does not offer, with the reason.
    pub fn left_out(&self) -> impl Iterator<Item = (&str, LeftOut)> {
        self.all[self.offered..].iter().filter_map(|it| Some((&*it.name, it.discovery.left_out?)))
    }

    pub fn number(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied().filter(|at| *at < self.offered)
    }

    pub fn device(&self, id: &str) -> Option<&Device> {
        Some(&self.all[self.number(id)?])
    }

    /// A device and all that it sets as a group or a scene, however deeply that is nested.
    pub fn reached_by(&self, device: usize) -> impl Iterator<Item = &Device> {
        self.reach(device).into_iter().map(|at| &self.all[at])
    }

    fn reach(&self, device: usize) -> IndexSet<usize> {
        let (mut reached, mut next) = (IndexSet::from([device]), 0);
        while let Some(&group) = reached.get_index(next) {
            reached.extend(self.members(group));
            next += 1;
        }
        reached
    }

    fn members(&self, group: usize) -> impl Iterator<Item = usize> {
        self.all[group].discovery.members.iter().filter_map(|id| self.by_id.get(id).copied())
    }

    /// What has to be left out so that these are: their members, and the groups that hold any.
    pub fn with_relatives(&self, ids: Ids) -> Ids {
        let mut all: Ids = ids.iter().flat_map(|id| self.members(*id)).chain(ids.clone()).collect();
        all.sort_unstable();
        let holds_one =
            |group: &usize| self.members(*group).any(|id| all.binary_search(&id).is_ok());
        let groups: Ids = (0..self.offered).filter(holds_one).collect();
        all.extend(groups);
        all.sort_unstable();
        all
    }
}
