//! What was last sent to each device, for those that report nothing or not everything.

use super::step::Step;
use crate::home::{Device, DeviceRef, Home, House, Intent, IntentReport, Outcome, State, effect};
use std::collections::HashMap;

/// By the devices' ids.
#[derive(Default)]
pub(super) struct LastSent(HashMap<String, (DeviceRef, State)>);

impl LastSent {
    /// What a device has reported, with the gaps filled from what it was sent.
    pub fn best_state(&self, device: &Device, house: &House) -> Option<State> {
        match (house.state(device), self.0.get(&device.id).map(|it| it.1.clone())) {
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

    pub fn note(&mut self, steps: &[Step]) {
        for Step { intent, parts, .. } in steps.iter().filter(|step| !step.intent.question) {
            for part in parts.iter().filter(|it| !matches!(it.outcome(), Some(Outcome::Failed(_))))
            {
                let Some(device) = &part.device else { continue };
                let sent = Intent::new(intent.action.clone(), Vec::new(), part.slots.clone());
                let before = part.before.as_ref();
                self.0.insert(
                    device.id.clone(),
                    (DeviceRef::of(device), effect::after(&sent, device, before)),
                );
            }
        }
    }

    /// Goes back to knowing nothing of the devices whose commands have failed.
    pub fn forget_failures(&mut self, reports: &[IntentReport]) {
        IntentReport::failures(reports).for_each(|id| drop(self.0.remove(id)));
    }

    /// Follows renames, and forgets hardware that is gone.
    pub fn follow(&mut self, home: &Home) {
        let follow = |(known, state): (DeviceRef, State)| {
            let device = &home.devices()[home.find(&known)?];
            Some((device.id.clone(), (DeviceRef::of(device), state)))
        };
        self.0 = std::mem::take(&mut self.0).into_values().filter_map(follow).collect();
    }
}
