//! What the coordinator shows of all that it owns, for the page.

use super::Coordinator;
use super::expectations::Progress;
use crate::daemon::dependents::Broken;
use crate::home::{Control, DeviceSource, Need, State, TimerView};
use indexmap::IndexMap;

pub struct DeviceView {
    pub state: Option<State>,
    /// The bridge that has found it.
    pub source: Option<DeviceSource>,
    pub controls: Vec<Control>,
    pub progress: Progress,
}

pub struct Agenda {
    /// With schedules, reminders and periods, the nearest first.
    pub timers: Vec<TimerView>,
    pub broken: Vec<Broken>,
    pub lists: IndexMap<String, Vec<String>>,
}

impl Coordinator {
    pub(super) fn device_views(&self, ids: &[String]) -> Vec<DeviceView> {
        let (home, sources) = (self.house.home(), self.house.sources());
        let view = |id: &String| DeviceView {
            state: home.device(id).and_then(|it| self.house.state(it)),
            source: sources.get(&**id).copied(),
            controls: home.device(id).map_or(Vec::new(), |it| self.house.controls(it)),
            progress: self.expectations.progress(id),
        };
        ids.iter().map(view).collect()
    }

    pub(super) fn agenda(&self) -> Agenda {
        let mut timers = self.gate.timers(&self.daemon.clock.now());
        timers.sort_by(|a, b| a.seconds_left.total_cmp(&b.seconds_left));
        let broken = self.broken(self.house.home());
        Agenda { timers, broken, lists: self.gate.notebook.lists().clone() }
    }

    /// The titles of what is stored for later and needs the device with this id.
    pub(super) fn depending_on(&self, id: &str) -> Vec<String> {
        let home = self.house.home();
        let is_it = |need: &Need| matches!(need, Need::Device(it) if home.find(it).is_some_and(|at| Some(at) == home.number(id)));
        let timers = self.gate.journal.dependents(home, &self.daemon.clock.now());
        let all = timers.into_iter().chain(self.storage.bindings.dependents());
        all.filter(|it| it.needs.iter().any(is_it)).map(|it| it.title).collect()
    }
}
