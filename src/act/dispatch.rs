//! From an order that has passed the gate to what each outlet is to do.

use super::gate::{Caller, Order, Pass};
use super::{Actor, Errand, Plan, State, clock::Moment, timers, wired, wording};
use crate::intent::{Device, Intent};
use serde_json::{Map, Value, json};
use std::time::Instant;

/// An errand that has passed the gate. The outlets take nothing else, and only this file makes one.
#[derive(Debug)]
pub struct Delivery {
    errand: Errand,
    deadline: Instant,
}

impl Delivery {
    pub fn is_call(&self) -> bool {
        matches!(self.errand, Errand::Call { .. })
    }

    /// The errand and the whole seconds that it may still take, unless it has expired.
    pub fn open(self) -> Result<(Errand, u32), String> {
        let left = self.deadline.checked_duration_since(Instant::now());
        left.map(|left| (self.errand, left.as_secs() as u32 + 1))
            .ok_or("the command expired first".into())
    }
}

/// One intent.
pub struct Step {
    pub intent: Intent,
    pub event: Option<Delivery>,
    pub parts: Vec<Part>,
}

/// One intent on one of its devices.
pub struct Part {
    pub device: Option<Device>,
    /// As near as the device gets to the intent's.
    pub slots: Map<String, Value>,
    pub fate: Fate,
}

#[derive(Debug)]
pub enum Fate {
    /// To be sent, which makes it `Sent` or `Failed`.
    Due(Delivery),
    /// Nothing of ours can carry it out. If the event finds a listener, it becomes `PassedOn`.
    Unlinked,
    Sent,
    PassedOn,
    /// For Home Assistant to carry out, as a Wyoming `intent`, unless this time passes first.
    HandedOver(Instant),
    /// With the sentence to say.
    Told(String),
    Read(Option<State>),
    Failed(String),
}

impl Actor {
    pub(super) fn dispatch(&mut self, pass: Pass) -> Vec<Step> {
        let order = pass.order();
        let step = |intent: &Intent| {
            let is_reading = intent.question && intent.own.is_none();
            let event = (!is_reading).then(|| self.event(intent, order));
            let parts = if timers::handles(&intent.name) {
                vec![Part {
                    device: None,
                    slots: intent.slots.clone(),
                    fate: self.time(intent, order),
                }]
            } else {
                self.parts(intent, order)
            };
            Step { intent: intent.clone(), event, parts }
        };
        order.intents.iter().map(step).collect()
    }

    fn event(&self, intent: &Intent, order: &Order) -> Delivery {
        let names = intent
            .targets
            .iter()
            .map(|id| self.house.home.device(id).map_or(id, |device| &device.name));
        let payload = json!({
            "name": intent.name,
            "targets": intent.targets,
            "names": names.collect::<Vec<_>>(),
            "slots": intent.slots,
            "area": order.area,
            "id": order.id,
        });
        let topic = format!("{}/event/{}", self.prefix, intent.name);
        Delivery {
            errand: Errand::Publish { topic, payload: payload.to_string() },
            deadline: order.deadline,
        }
    }

    fn parts(&self, intent: &Intent, order: &Order) -> Vec<Part> {
        if intent.targets.is_empty() {
            return vec![self.part(intent, None, order)];
        }
        // A group adds nothing when its members are all there themselves.
        let is_covered = |device: &Device| {
            let members = &device.found.members;
            !members.is_empty()
                && device.domain != "scene"
                && members.iter().all(|id| intent.targets.binary_search(id).is_ok())
        };
        let part = |id: &String| match self.house.home.device(id) {
            Some(device) => (!is_covered(device)).then(|| self.part(intent, Some(device), order)),
            None => Some(Part {
                device: Some(Device { id: id.clone(), name: id.clone(), ..Device::default() }),
                slots: intent.slots.clone(),
                fate: Fate::Failed("it is no longer there".into()),
            }),
        };
        intent.targets.iter().filter_map(part).collect()
    }

    fn part(&self, intent: &Intent, device: Option<&Device>, order: &Order) -> Part {
        let (house, area) = (&self.house, order.area.as_deref());
        let can_hand_over = matches!(order.caller, Caller::Wyoming { .. });
        let part = |fate, slots| Part { device: device.cloned(), slots, fate };
        let driver = device.and_then(|device| house.driver(&device.id));
        if let Some(device) = device.filter(|_| intent.question && intent.own.is_none()) {
            let is_ours =
                driver.is_some() || device.state_topic.is_some() || device.topic.is_some();
            let fate = if can_hand_over && !is_ours {
                Fate::HandedOver(order.deadline)
            } else {
                Fate::Read(house.state(device))
            };
            return part(fate, intent.slots.clone());
        }
        let plan = wired::own_plan(intent, device, area)
            .or_else(|| {
                wired::device_plan(intent, device?, area)
                    .filter(|plan| plan.is_ok() || intent.own.is_none())
            })
            .or_else(|| {
                Some(driver?.plan(intent, &house.heard))
                    .filter(|plan| plan.is_ok() || intent.own.is_none())
            })
            .or_else(|| shopping(intent).filter(|_| self.has_services).map(Ok));
        match plan {
            Some(Ok(Plan { errand, slots })) => {
                part(Fate::Due(Delivery { errand, deadline: order.deadline }), slots)
            }
            Some(Err(reason)) => part(Fate::Failed(reason), intent.slots.clone()),
            None if can_hand_over => part(Fate::HandedOver(order.deadline), intent.slots.clone()),
            None => part(Fate::Unlinked, intent.slots.clone()),
        }
    }

    fn time(&mut self, intent: &Intent, order: &Order) -> Fate {
        let at_satellite = order.caller == Caller::Wyoming { satellite: true };
        if at_satellite && !self.journal.timers.is_named_by(intent) {
            if intent.name == "HassCancelAllTimers" {
                self.journal.timers.cancel_all(intent);
                self.journal.save();
            }
            return Fate::HandedOver(order.deadline);
        }
        // What is sure to fail is better told now than when it is due.
        let when_due = Order {
            intents: Vec::new(),
            id: None,
            session: None,
            area: order.area.clone(),
            caller: Caller::Timer,
            deadline: order.deadline,
            agreed: None,
        };
        let parts: Vec<_> =
            intent.later.iter().flat_map(|later| self.parts(later, &when_due)).collect();
        if let Some(Fate::Failed(reason)) = parts.first().map(|part| &part.fate)
            && parts.iter().all(|part| matches!(part.fate, Fate::Failed(_)))
        {
            return Fate::Failed(reason.clone());
        }
        let about = wording::commands(&intent.later, &self.house.home);
        let told = self.journal.timers.apply(intent, about, order.area.as_deref(), &Moment::now());
        let mut sentence = match told {
            Ok(sentence) => sentence,
            Err(reason) => return Fate::Failed(reason),
        };
        if parts.iter().any(|part| matches!(part.fate, Fate::Unlinked)) {
            sentence += " I have no link for that, so I will only pass it on as an event.";
        }
        if !intent.question && !self.journal.save() {
            sentence += " I couldn't save that, so a restart would undo it.";
        }
        Fate::Told(sentence)
    }
}

/// Home Assistant's shopping list is no device.
fn shopping(intent: &Intent) -> Option<Plan> {
    let service = match &*intent.name {
        "HassShoppingListAddItem" => "shopping_list.add_item",
        "HassShoppingListCompleteItem" => "shopping_list.complete_item",
        _ => return None,
    };
    let errand = Errand::Call {
        service: service.into(),
        data: json!({ "name": intent.slots.get("item")? }),
    };
    Some(Plan { errand, slots: intent.slots.clone() })
}
