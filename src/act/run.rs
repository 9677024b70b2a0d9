//! How far the commands of a timer that is due have got.

use super::command::Target;
use crate::home::{
    DeviceRef, DeviceReport, Failure, Home, Intent, IntentReport, MissCause, Need, Outcome,
};
use std::time::{Duration, Instant};

/// How long a command that reached nobody waits for its next try.
pub(super) const RETRY_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Run {
    /// It waits for receipts, or for a routine's steps.
    pub is_on_its_way: bool,
    pub next_try: Option<Instant>,
    /// What is still to be sent.
    pub remaining: Vec<Pending>,
    /// What is on its way, in the order of its steps.
    pub sent: Vec<Pending>,
    /// The commands whose event has gone out, as they print.
    pub announced: Vec<String>,
    /// What has arrived, or has failed for good.
    pub settled: Vec<IntentReport>,
    /// How the remaining commands failed at the last try.
    pub failed: Vec<IntentReport>,
    /// The ends of a period that were given up, each with the cause.
    pub causes: Vec<(Vec<Intent>, MissCause)>,
}

/// A command that is still to be sent. Its devices are looked up anew for each try.
#[derive(Clone)]
pub(super) struct Pending {
    pub intent: Intent,
    pub targets: Vec<Target>,
    pub was_announced: bool,
    /// It is a routine, and its steps are not among the commands yet.
    pub is_unread: bool,
}

impl Pending {
    pub fn new(intent: Intent, targets: Vec<Target>) -> Self {
        Self { is_unread: intent.is_routine(), intent, targets, was_announced: false }
    }

    /// For its devices that are there and are not to be kept on, unless it had some and none is left.
    pub fn aimed(&self, home: &Home) -> Option<Self> {
        let mut aimed = Self { targets: Vec::new(), ..self.clone() };
        aimed.intent.targets.clear();
        for Target { device, is_swept } in &self.targets {
            let Some(at) = home.find(device) else { continue };
            let device = DeviceRef::of(&home.devices()[at]);
            if *is_swept && home.keeps_on(at) {
                aimed.intent.spared.push(device.id);
            } else {
                aimed.intent.targets.push(device.id.clone());
                aimed.targets.push(Target { device, is_swept: *is_swept });
            }
        }
        aimed.intent.targets.sort();
        (self.targets.is_empty() || !aimed.targets.is_empty()).then_some(aimed)
    }

    /// For its devices that are not there, if there are any.
    pub fn missing(&self, home: &Home) -> Option<Self> {
        let targets = Vec::from_iter(
            self.targets.iter().filter(|it| home.find(&it.device).is_none()).cloned(),
        );
        (!targets.is_empty()).then(|| Self { targets, ..self.clone() })
    }
}

impl Run {
    pub fn hindrance(&self) -> Option<Failure> {
        self.failed.iter().flat_map(|report| &report.devices).find_map(|it| match &it.outcome {
            Outcome::Failed(why) => Some(why.clone()),
            _ => None,
        })
    }

    /// Notes devices that are not there. One that a bridge has only withdrawn may come back in time.
    pub fn note_missing(&mut self, pending: Pending, home: &Home) {
        let may_come = |it: &Target| {
            !Need::Device(it.device.clone()).is_missing(home)
                || it.device.is_discovered && home.device(&it.device.id).is_none()
        };
        let devices = pending.targets.iter().map(|it| Some(it.device.stand_in())).collect();
        let report = IntentReport::failed(pending.intent.clone(), devices, &Failure::DeviceGone);
        if pending.targets.iter().any(may_come) {
            self.failed.push(report);
            self.remaining.push(pending);
        } else {
            self.settled.push(report);
        }
    }

    /// Takes a report for each command that was sent, and keeps what is worth another try.
    pub fn take_in(&mut self, reports: Vec<IntentReport>) {
        for (report, mut pending) in reports.into_iter().zip(std::mem::take(&mut self.sent)) {
            let may_yet_work = |it: &&DeviceReport| matches!(&it.outcome, Outcome::Failed(why) if why.is_transient());
            for one in &report.devices {
                Self::file(
                    if may_yet_work(&one) { &mut self.failed } else { &mut self.settled },
                    &report,
                    one,
                );
            }
            let again = Vec::from_iter(report.devices.iter().filter(may_yet_work));
            let is_again =
                |id: &String| again.iter().flat_map(|it| &it.device).any(|it| it.id == *id);
            pending.targets.retain(|target| is_again(&target.device.id));
            pending.was_announced |= report.was_announced;
            self.remaining.extend((!again.is_empty()).then_some(pending));
        }
    }

    /// Adds one device's part of a report to a list, in which those of one command stay together.
    pub fn file(list: &mut Vec<IntentReport>, report: &IntentReport, one: &DeviceReport) {
        let is_same = |it: &&mut IntentReport| it.intent.to_string() == report.intent.to_string();
        match list.last_mut().filter(is_same) {
            Some(last) => last.devices.push(one.clone()),
            None => list.push(IntentReport { devices: vec![one.clone()], ..report.clone() }),
        }
    }
}
