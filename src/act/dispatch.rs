//! From an intent that has passed the gate to what each outlet is to send.

use super::memory::LastSent;
use super::notices::NoticeKind;
use super::step::{Delivery, Part, Route, Step};
use super::{Caller, Origin, Surroundings};
use crate::config::Config;
use crate::home::{
    Action, Device, DeviceRef, Failure, Intent, Outcome, Outgoing, Plan, relative, wired,
};
use serde_json::json;
use std::time::Instant;

pub(super) struct Dispatcher {
    prefix: String,
    /// Whether Home Assistant's services can be called.
    pub has_services: bool,
    pub last_sent: LastSent,
}

impl Dispatcher {
    pub fn new(config: &Config) -> Self {
        Self {
            prefix: config.mqtt.prefix.0.clone(),
            has_services: config.home_assistant.url.is_some(),
            last_sent: LastSent::default(),
        }
    }

    pub fn notice(&self, kind: NoticeKind, payload: String) -> Delivery {
        let topic = format!("{}/{}", self.prefix, kind.topic());
        Delivery { outgoing: Outgoing::publish(topic, payload), deadline: None }
    }

    /// `area` is the speaker's room.
    pub fn step(
        &self,
        intent: &Intent,
        area: Option<&str>,
        origin: &Origin,
        world: Surroundings,
    ) -> Step {
        let home = world.house.home();
        let part = |device| self.part(intent, device, area, origin, world);
        // A group adds nothing when its members are all there themselves.
        let is_covered = |device: &Device| {
            let members = &device.discovery.members;
            !members.is_empty()
                && device.domain != "scene"
                && members.iter().all(|id| intent.targets.binary_search(id).is_ok())
        };
        let target_part = |id: &String| match home.device(id) {
            Some(device) => (!is_covered(device)).then(|| part(Some(device))),
            None => {
                let gone = Route::Settled(Outcome::Failed(Failure::DeviceGone));
                Some(Part::new(Some(DeviceRef::of_id(id).stand_in()), intent, gone))
            }
        };
        let parts = match intent.targets.is_empty() {
            true => vec![part(None)],
            false => intent.targets.iter().filter_map(target_part).collect(),
        };
        let is_announced = !intent.only_reads() && !intent.action.is_piwits_own();
        let event = is_announced.then(|| {
            let names =
                intent.targets.iter().map(|id| home.device(id).map_or(id, |device| &device.name));
            let payload = json!({
                "name": intent.action,
                "targets": intent.targets,
                "names": names.collect::<Vec<_>>(),
                "slots": intent.slots,
                "area": area,
                "id": origin.id,
            });
            let topic = format!("{}/event/{}", self.prefix, intent.action);
            let outgoing = Outgoing::publish(topic, payload.to_string());
            Delivery { outgoing, deadline: Some(origin.deadline) }
        });
        let state_topic = intent.own.as_ref().and_then(|own| own.state_topic.as_ref());
        let heard =
            state_topic.and_then(|it| world.house.states.get(&it.topic(&intent.slots).ok()?));
        Step { intent: intent.clone(), event, parts, deadline: origin.deadline, heard }
    }

    fn part(
        &self,
        intent: &Intent,
        device: Option<&Device>,
        area: Option<&str>,
        origin: &Origin,
        Surroundings { house, moment, .. }: Surroundings,
    ) -> Part {
        let can_hand_over =
            matches!(origin.caller, Caller::Wyoming { .. }) && !intent.action.is_ours_alone();
        let before = device.and_then(|device| self.last_sent.best_state(device, house));
        let part =
            |route| Part { before: before.clone(), ..Part::new(device.cloned(), intent, route) };
        let driver = device.and_then(|device| house.driver(&device.id));
        if matches!(intent.action, Action::GetCurrentTime | Action::GetCurrentDate) {
            let clock = Outcome::Clock { local: moment.local(), is_true: moment.zoned().is_ok() };
            return part(Route::Settled(clock));
        }
        let only_replies = intent.own.as_ref().is_some_and(|own| {
            own.is_routine || intent.question && own.state_topic.is_some() && own.topic.is_none()
        });
        if only_replies {
            return part(Route::Settled(Outcome::Told));
        }
        if let Some(device) = device.filter(|_| intent.only_reads()) {
            let is_ours = driver.is_some() || device.has_readings() || device.is_wired();
            return part(Route::Settled(match can_hand_over && !is_ours {
                true => Outcome::HandedOver,
                false => Outcome::Read(house.state(device)),
            }));
        }
        let is_final = |plan: &Result<_, _>| plan.is_ok() || intent.own.is_none();
        let plan_for = |intent: &Intent| {
            wired::plan(intent, device, area)
                .or_else(|| Some(driver?.plan(intent, &house.states)).filter(is_final))
                .or_else(|| shopping(intent).filter(|_| self.has_services).map(Ok))
        };
        let plan = match (plan_for(intent), device) {
            (_, Some(device)) if house.is_offline(device) => Some(Err(Failure::DeviceOffline)),
            (Some(Err(Failure::Unsupported)), Some(device)) if relative::is_relative(intent) => {
                // A toggle from a wrong guess would do the opposite of what is wanted.
                let state = if intent.action == Action::Toggle {
                    house.state(device)
                } else {
                    before.clone()
                };
                let outright = relative::absolute(intent, device, state);
                let plan =
                    outright.and_then(|it| plan_for(&it).unwrap_or(Err(Failure::Unsupported)));
                Some(plan.map(|plan| Plan { slots: intent.slots.clone(), ..plan }))
            }
            (plan, _) => plan,
        };
        match plan {
            Some(Ok(Plan { outgoing, slots })) => Part {
                slots,
                ..part(Route::Send(Delivery { outgoing, deadline: Some(origin.deadline) }))
            },
            Some(Err(failure)) => part(Route::Settled(Outcome::Failed(failure))),
            None if can_hand_over => part(Route::Settled(Outcome::HandedOver)),
            None => part(Route::EventOnly),
        }
    }
}

impl Origin {
    pub(super) fn of_timer(received: Instant, deadline: Instant) -> Self {
        Self { id: None, caller: Caller::Plain, received, deadline }
    }
}

/// Home Assistant's shopping list is no device.
fn shopping(intent: &Intent) -> Option<Plan> {
    let service = match intent.action {
        Action::ShoppingListAddItem => "shopping_list.add_item",
        Action::ShoppingListCompleteItem => "shopping_list.complete_item",
        _ => return None,
    };
    let data = json!({ "name": intent.slots.get("item")? });
    Some(Plan {
        outgoing: Outgoing::Call { service: service.into(), data },
        slots: intent.slots.clone(),
    })
}
