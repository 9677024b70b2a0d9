//! What was last sent to each device, for those that report nothing or not everything.

use super::step::Step;
use crate::home::{Device, House, Intent, Outcome, State, effect};
use std::collections::HashMap;

/// By the devices' ids.
#[derive(Default)]
pub(super) struct LastSent(HashMap<String, State>);

impl LastSent {
    /// What a device has reported, with the gaps filled from what it was sent.
    pub fn best_state(&self, device: &Device, house: &House) -> Option<State> {
        match (house.state(device), self.0.get(&device.id).cloned()) {
            (Some(reported), Some(sent)) => Some(State {
                value: if reported.value == "unknown" { sent.value } else { reported.value },
                percent: reported.percent.or(sent.percent),
                setpoint: reported.setpoint.or(sent.setpoint),
                colour: sent.colour,
                ..reported
            }),
            (reported, sent) => reported.or(sent),
        }
    }

    pub fn note(&mut self, steps: &[Step], house: &House) {
        self.0.retain(|id, _| house.home().device(id).is_some());
        for Step { intent, parts, .. } in steps.iter().filter(|step| !step.intent.question) {
            for part in parts.iter().filter(|it| !matches!(it.outcome(), Some(Outcome::Failed(_))))
            {
                let Some(device) = &part.device else { continue };
                let sent = Intent::new(intent.action.clone(), Vec::new(), part.slots.clone());
                let before = part.before.as_ref();
                self.0.insert(device.id.clone(), effect::after(&sent, device, before));
            }
        }
    }

    pub fn forget(&mut self, ids: &[String]) {
        self.0.retain(|id, _| !ids.contains(id));
    }
}
