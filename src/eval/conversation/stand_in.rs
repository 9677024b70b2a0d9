//! Devices that exist only while a conversation is scored. Each obeys, and reports its state.

use super::judge::Sent;
use crate::home::{
    Action, Device, Discovered, Driver, Failure, Intent, Outgoing, Plan, State, StateCache, effect,
    relative,
};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A command goes to this, and then the device's id.
pub const TOPIC: &str = "stand-in/";

/// The devices' states by their ids. One that has none never reports.
#[derive(Clone, Default)]
pub struct StandIns(Arc<Mutex<HashMap<String, State>>>);

struct StandIn {
    device: Device,
    all: StandIns,
}

impl StandIns {
    pub fn states(&self) -> MutexGuard<'_, HashMap<String, State>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The device without any topics of its own.
    pub fn replace(&self, own: Device) -> Discovered {
        let functions = ["tilt", "oscillating"].into_iter().filter(|it| own.has(it)).collect();
        let Device {
            id,
            name,
            domain,
            area,
            floor,
            class,
            aliases,
            confirm,
            keep_on,
            unit,
            ranges,
            ..
        } = own;
        let mut device = Device {
            id,
            name,
            domain,
            area,
            floor,
            class,
            aliases,
            confirm,
            keep_on,
            unit,
            ranges,
            ..Device::default()
        };
        (device.discovery.identity, device.discovery.functions) =
            (Some(device.id.clone()), functions);
        Discovered {
            driver: Some(Arc::new(StandIn { device: device.clone(), all: self.clone() })),
            device,
        }
    }

    /// What an intent would make of a device.
    pub fn foresee(&self, intent: &Intent, device: &Device) -> Sent {
        let before = self.states().get(&device.id).cloned();
        let change = Some((before.clone(), effect::after(intent, device, before.as_ref())));
        Sent { intent: intent.clone(), target: Some(device.id.clone()), change, is_guarded: false }
    }

    pub fn obey(&self, intent: &Intent, device: &Device) -> Sent {
        let sent = self.foresee(intent, device);
        if let Some((Some(_), after)) = &sent.change {
            self.states().insert(device.id.clone(), after.clone());
        }
        sent
    }
}

impl Driver for StandIn {
    fn plan(&self, intent: &Intent, states: &StateCache) -> Result<Plan, Failure> {
        if self.state(states).is_some_and(|state| state.value == "unavailable") {
            return Err(Failure::DeviceOffline);
        }
        if relative::is_relative(intent) {
            return Err(Failure::Unsupported);
        }
        let degrees = intent.slots.get("temperature").and_then(Value::as_f64);
        if let Some(degrees) = degrees.filter(|_| intent.action == Action::ClimateSetTemperature) {
            self.device.check_degrees(degrees)?;
        }
        let payload = json!([intent.action, intent.slots]).to_string();
        let outgoing = Outgoing::publish(format!("{TOPIC}{}", self.device.id), payload);
        Ok(Plan { outgoing, slots: intent.slots.clone() })
    }

    fn state(&self, _: &StateCache) -> Option<State> {
        Some(State {
            unit: self.device.unit.clone(),
            ..self.all.states().get(&self.device.id)?.clone()
        })
    }
}
