//! What a bridge gives for each device: how to drive it, and how to read its state.

use super::{Device, Failure, Intent, State, StateCache};
use serde_json::{Map, Value};
use std::sync::Arc;

pub trait Driver: Send + Sync {
    fn plan(&self, intent: &Intent, states: &StateCache) -> Result<Plan, Failure>;
    fn state(&self, states: &StateCache) -> Option<State>;

    /// For a driver that needs more than a topic's last message. `states` has this one already.
    fn hear(&self, _key: &str, _message: &str, _states: &mut StateCache) {}
}

/// A device that a bridge has found. A hidden one has no driver.
pub struct Discovered {
    pub device: Device,
    pub driver: Option<Arc<dyn Driver>>,
}

/// How one intent is carried out on one device.
pub struct Plan {
    pub outgoing: Outgoing,
    /// The intent's slots, as near as the device gets to them.
    pub slots: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outgoing {
    /// One or more, in order.
    Publish(Vec<Publication>),
    /// One of Home Assistant's services, as `domain.service`.
    Call { service: String, data: Value },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Publication {
    pub topic: String,
    pub payload: String,
}

/// A connection through which actions leave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlet {
    Broker,
    HomeAssistant,
}

impl Outgoing {
    pub fn publish(topic: String, payload: String) -> Self {
        Self::Publish(vec![Publication { topic, payload }])
    }

    pub fn publications(&self) -> &[Publication] {
        match self {
            Self::Publish(all) => all,
            Self::Call { .. } => &[],
        }
    }

    pub fn outlet(&self) -> Outlet {
        match self {
            Self::Publish(_) => Outlet::Broker,
            Self::Call { .. } => Outlet::HomeAssistant,
        }
    }
}
