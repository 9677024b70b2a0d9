//! From an intent that has passed the gate to what each outlet is to send.

use super::{Caller, Origin, Surroundings};
use crate::config::Config;
use crate::home::{
    Action, Device, DeviceReport, Failure, Intent, IntentReport, Outcome, Outgoing, Outlet, Plan,
    relative, wired,
};
use serde_json::{Map, Value, json};
use std::time::Instant;

/// A message that has passed the gate. The outlets take nothing else, and only `act` can make one.
#[derive(Debug)]
pub struct Delivery {
    outgoing: Outgoing,
    /// A notice has none.
    deadline: Option<Instant>,
}

/// Whether a delivery reached someone.
pub type Receipt = Result<(), Failure>;

impl Delivery {
    pub fn outlet(&self) -> Outlet {
        self.outgoing.outlet()
    }

    /// The message and its deadline, unless that has passed.
    pub fn open(self, now: Instant) -> Result<(Outgoing, Option<Instant>), Failure> {
        match self.deadline {
            Some(deadline) if deadline < now => Err(Failure::Expired),
            deadline => Ok((self.outgoing, deadline)),
        }
    }
}

/// One intent, ready to be sent.
pub struct Step {
    intent: Intent,
    pub(super) event: Option<Delivery>,
    parts: Vec<Part>,
    deadline: Instant,
}

/// One intent on one of its devices.
struct Part {
    device: Option<Device>,
    slots: Map<String, Value>,
    route: Route,
}

enum Route {
    Send(Delivery),
    /// Only a subscriber to the intent's event could carry it out.
    EventOnly,
    Settled(Outcome),
}

impl Step {
    /// The same intent and event, with an outcome that is known already.
    pub(super) fn settled(self, outcome: Outcome) -> Self {
        let part =
            Part { device: None, slots: self.intent.slots.clone(), route: Route::Settled(outcome) };
        Self { parts: vec![part], ..self }
    }

    /// Each device that will be sent something, with the intent and the values that it will get.
    pub fn addressees(&self) -> impl Iterator<Item = (&Device, Intent)> {
        let sent = self.parts.iter().filter(|part| matches!(part.route, Route::Send(_)));
        sent.filter_map(|part| {
            let intent = Intent::new(self.intent.action.clone(), Vec::new(), part.slots.clone());
            Some((part.device.as_ref()?, intent))
        })
    }

    /// Whether sending it could reach any of its devices.
    pub(super) fn has_prospect(&self, connected: &[Outlet]) -> bool {
        self.parts.iter().any(|part| match &part.route {
            Route::Send(delivery) => connected.contains(&delivery.outlet()),
            Route::EventOnly => connected.contains(&Outlet::Broker),
            Route::Settled(outcome) => !matches!(outcome, Outcome::Failed(_)),
        })
    }

    /// The report on a step without prospect, of which nothing is sent.
    pub(super) fn abandon(self, now: Instant) -> IntentReport {
        self.send(|delivery| Failure::NotConnected(delivery.outlet())).report(Err, now)
    }

    /// Hands each delivery to `post`, in order, which returns a ticket for its receipt.
    pub fn send<T>(self, mut post: impl FnMut(Delivery) -> T) -> Posted<T> {
        let Self { intent, event, parts, deadline } = self;
        let (mut tickets, mut devices) = (Vec::new(), Vec::new());
        for Part { device, slots, route } in parts {
            let outcome = match route {
                Route::Send(delivery) => {
                    tickets.push(post(delivery));
                    Outcome::Sent
                }
                Route::EventOnly => Outcome::PassedOn,
                Route::Settled(outcome) => outcome,
            };
            devices.push(DeviceReport { device, slots, outcome });
        }
        tickets.extend(event.map(post));
        Posted { tickets, report: IntentReport { intent, devices, was_announced: false }, deadline }
    }
}

/// A step whose deliveries are on their way.
pub struct Posted<T> {
    /// One for each device that was sent something, and then one for the event if there is one.
    tickets: Vec<T>,
    /// As it will be if all arrive.
    report: IntentReport,
    deadline: Instant,
}

impl<T: Future<Output = Receipt>> Posted<T> {
    pub async fn receipts(self) -> Posted<Receipt> {
        let Self { tickets, report, deadline } = self;
        Posted { tickets: futures_util::future::join_all(tickets).await, report, deadline }
    }
}

impl<T> Posted<T> {
    pub fn report(self, redeem: impl FnMut(T) -> Receipt, now: Instant) -> IntentReport {
        let Self { tickets, mut report, deadline } = self;
        let mut receipts = tickets.into_iter().map(redeem);
        for device in report.devices.iter_mut().filter(|it| matches!(it.outcome, Outcome::Sent)) {
            if let Some(Err(failure)) = receipts.next() {
                device.outcome = Outcome::Failed(failure);
            }
        }
        let event = receipts.next().unwrap_or(Err(Failure::NoSubscriber));
        for DeviceReport { outcome, .. } in &mut report.devices {
            let failure = match (&*outcome, &event) {
                (Outcome::PassedOn, Err(Failure::NoSubscriber)) => Failure::NoRoute,
                (Outcome::PassedOn, Err(failure)) => failure.clone(),
                (Outcome::HandedOver, _) if now > deadline => Failure::Expired,
                _ => continue,
            };
            *outcome = Outcome::Failed(failure);
        }
        // An event that may have arrived must not be sent again.
        IntentReport { was_announced: !event.is_err_and(|it| it.is_transient()), ..report }
    }
}

pub(super) struct Dispatcher {
    prefix: String,
    /// Whether Home Assistant's services can be called.
    has_services: bool,
}

impl Dispatcher {
    pub fn new(config: &Config) -> Self {
        Self {
            prefix: config.mqtt.prefix.0.clone(),
            has_services: config.home_assistant.url.is_some(),
        }
    }

    pub fn notice(&self, is_miss: bool, payload: String) -> Delivery {
        let topic =
            format!("{}/timer/{}", self.prefix, if is_miss { "missed" } else { "finished" });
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
            None => Some(Part {
                device: Some(Device { id: id.clone(), name: id.clone(), ..Device::default() }),
                slots: intent.slots.clone(),
                route: Route::Settled(Outcome::Failed(Failure::DeviceGone)),
            }),
        };
        let parts = match intent.targets.is_empty() {
            true => vec![part(None)],
            false => intent.targets.iter().filter_map(target_part).collect(),
        };
        let event = (!intent.only_reads()).then(|| {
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
        Step { intent: intent.clone(), event, parts, deadline: origin.deadline }
    }

    /// Tries delayed commands without sending them, since what is sure to fail is better told now
    /// than when it is due. Returns whether any of them will only be published as an event.
    pub fn rehearse(
        &self,
        commands: &[Intent],
        area: Option<&str>,
        world: Surroundings,
    ) -> Result<bool, Failure> {
        let origin = Origin::of_timer(world.instant, world.instant);
        let parts =
            commands.iter().flat_map(|intent| self.step(intent, area, &origin, world).parts);
        let routes: Vec<_> = parts.map(|part| part.route).collect();
        let failure = |route: &Route| match route {
            Route::Settled(Outcome::Failed(failure)) => Some(failure.clone()),
            _ => None,
        };
        let all_failures: Option<Vec<_>> = routes.iter().map(failure).collect();
        match all_failures.and_then(|failures| failures.into_iter().next()) {
            Some(failure) => Err(failure),
            None => Ok(routes.iter().any(|route| matches!(route, Route::EventOnly))),
        }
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
        let part = |route| Part { device: device.cloned(), slots: intent.slots.clone(), route };
        let driver = device.and_then(|device| house.driver(&device.id));
        if matches!(intent.action, Action::GetCurrentTime | Action::GetCurrentDate) {
            let clock = Outcome::Clock { local: moment.local(), is_true: moment.is_true };
            return part(Route::Settled(clock));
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
                let outright = relative::absolute(intent, device, house.state(device));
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
