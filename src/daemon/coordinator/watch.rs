//! The coordinator's regular look round, and what it tells health.

use super::Coordinator;
use crate::act::Event;
use crate::daemon::{dependents, lock};
use crate::home::{Home, OwnerFiles};
use crate::language::Message;
use serde_json::json;
use std::time::Instant;

/// How many things one problem names.
const MAX_NAMED: usize = 20;

impl Coordinator {
    pub(super) async fn look(&mut self) {
        if self.storage.look(&mut self.house).await {
            self.catch_up().await;
        }
        self.tell_of_unchanged().await;
        let is_stalled = self.gate.is_stalled(&self.daemon.clock.now());
        self.daemon.set_problem("clock", is_stalled.then(|| Message::ClockNotSet.to_string()));
        self.report_on_timers();
        self.report_on_marks();
        let (routines, others): (Vec<_>, _) =
            self.broken(self.house.home()).into_iter().partition(|it| it.routine.is_some());
        for (part, broken) in [("routines", routines), ("broken", others)] {
            self.daemon
                .set_problem(part, some_of(broken.into_iter().map(|it| it.text).collect(), " "));
        }
    }

    pub(super) fn broken(&self, home: &Home) -> Vec<dependents::Broken> {
        dependents::broken(
            &self.gate.journal,
            &self.storage.bindings,
            home,
            &self.daemon.clock.now(),
        )
    }

    /// What works now, and would not with these files.
    pub(super) async fn would_break(&mut self, files: &OwnerFiles) -> Vec<String> {
        self.look().await;
        let [before, after] =
            [self.house.home(), &self.house.with_files(files)].map(|home| self.broken(home));
        let is_new = |text: &String| before.iter().all(|it| it.text != *text);
        // A routine that goes takes its own steps along.
        let stays = |it: &dependents::Broken| {
            it.routine.as_ref().is_none_or(|key| files.intents.contains_key(key))
        };
        after.into_iter().filter(stays).map(|it| it.text).filter(is_new).collect()
    }

    pub(super) fn report_on_timers(&self) {
        let timers = self.gate.timers(&self.daemon.clock.now());
        let periods = timers.iter().filter(|timer| !timer.held.is_empty());
        let owed = Vec::from_iter(
            periods.filter_map(|it| Some(Message::Owed(it, it.hindrance.as_ref()?).to_string())),
        );
        let notice = |it: &crate::act::Notice| json!({ "number": it.number, "speech": it.payload["speech"], "at": it.payload["at"] });
        let mut health = lock(&self.daemon.health);
        (health.running_timers, health.owed_ends) = (timers.len(), owed.len());
        health.set_notices(self.gate.unseen_notices().map(notice).collect());
        health.dropped_notices = self.gate.dropped_notices();
        drop(health);
        self.daemon.set_problem("owed", some_of(owed, " "));
    }

    pub(super) fn report_on_marks(&self) {
        let idle = some_of(self.house.home().idle_marks.clone(), ", ")
            .filter(|_| self.house.has_any_list());
        let problem = |ids| {
            format!("these entries of the devices file fit no device, so they guard nothing: {ids}")
        };
        self.daemon.set_problem("marks", idle.map(problem));
    }

    async fn tell_of_unchanged(&mut self) {
        for (id, mut intent) in self.expectations.overdue(Instant::now()) {
            let (home, targets) = (self.house.home(), vec![id.clone()]);
            let Some(device) = home.device(&id) else { continue };
            intent.targets = targets;
            let command = Message::Commands(home, std::slice::from_ref(&intent)).to_string();
            let speech = Message::Unchanged(&device.name).to_string();
            lock(&self.daemon.health).miss(&command, &speech, false);
            let notice = json!({
                "speech": speech,
                "intent": intent.action,
                "slots": intent.slots,
                "target": id,
                "name": device.name,
                "state": self.house.state(device).map(|state| state.value),
            });
            self.drive_gate(Event::Unchanged(notice), None).await;
        }
    }
}

/// The first few, if there are any.
fn some_of(mut all: Vec<String>, joint: &str) -> Option<String> {
    let more = all.len().saturating_sub(MAX_NAMED);
    all.truncate(MAX_NAMED);
    all.extend((more > 0).then(|| format!("({more} more)")));
    (!all.is_empty()).then(|| all.join(joint))
}
