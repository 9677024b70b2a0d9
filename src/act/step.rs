//! One intent that has passed the gate: its messages, and the report on what came of them.

use super::periods::Displaced;
use crate::home::{
    Device, DeviceReport, Failure, Intent, IntentReport, Outcome, Outgoing, Outlet, State, effect,
};
use serde_json::{Map, Value};
use std::time::{Duration, Instant};

/// A message that has passed the gate. The outlets take nothing else, and only `act` can make one.
#[derive(Debug)]
pub struct Delivery {
    pub(super) outgoing: Outgoing,
    /// A notice has none.
    pub(super) deadline: Option<Instant>,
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
    pub(super) intent: Intent,
    pub(super) event: Option<Delivery>,
    pub(super) parts: Vec<Part>,
    pub(super) deadline: Instant,
    /// The last message on the intent's state topic.
    pub(super) heard: Option<Value>,
}

/// One intent on one of its devices.
pub(super) struct Part {
    pub device: Option<Device>,
    /// How the device was, as far as that is known.
    pub before: Option<State>,
    pub slots: Map<String, Value>,
    pub route: Route,
    /// The periods that it ends, and the commands that they would have ended with.
    pub displaced: Vec<Displaced>,
    pub ended: Vec<Intent>,
    /// The timer of the period that it starts.
    pub period: Option<u64>,
}

impl Part {
    pub fn new(device: Option<Device>, intent: &Intent, route: Route) -> Self {
        let (displaced, ended, slots) = (Vec::new(), Vec::new(), intent.slots.clone());
        Self { device, before: None, slots, route, displaced, ended, period: None }
    }

    /// Whether its device is known to be as the intent would make it.
    pub fn is_so_already(&self, intent: &Intent) -> bool {
        let known = self.device.as_ref().zip(self.before.as_ref());
        known.is_some_and(|(device, state)| effect::after(intent, device, Some(state)) == *state)
    }

    /// The outcome, if that is known without sending anything.
    pub fn outcome(&self) -> Option<&Outcome> {
        if let Route::Settled(outcome) = &self.route { Some(outcome) } else { None }
    }
}

pub(super) enum Route {
    Send(Delivery),
    /// Only a subscriber to the intent's event could carry it out.
    EventOnly,
    Settled(Outcome),
}

impl Step {
    /// The same intent and event, with an outcome that is known already.
    pub(super) fn settled(self, outcome: Outcome) -> Self {
        let part = Part::new(None, &self.intent, Route::Settled(outcome));
        Self { parts: vec![part], ..self }
    }

    /// The topic on which a response is to be awaited, and for how long.
    pub fn response(&self) -> Option<(String, Duration)> {
        let (topic, seconds) = self.intent.own.as_ref()?.response.as_ref()?;
        Some((topic.topic(&self.intent.slots).ok()?, Duration::from_secs((*seconds).into())))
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

    /// The report on a step that is not sent, since it could not be written down.
    pub fn withhold(self, now: Instant) -> IntentReport {
        self.send(|_| Failure::NotRecorded).report(Err, now)
    }

    /// Hands each delivery to `post`, in order, which returns a ticket for its receipt.
    pub fn send<T>(self, mut post: impl FnMut(Delivery) -> T) -> Posted<T> {
        let Self { intent, event, parts, deadline, heard } = self;
        let (mut tickets, mut devices, mut ends_periods) = (Vec::new(), Vec::new(), Vec::new());
        for Part { device, slots, route, ended, period, .. } in parts {
            // A new period that takes the place of an old one speaks for itself.
            if !ended.is_empty() && period.is_none() {
                ends_periods.push((device.as_ref().map(|device| device.id.clone()), ended));
            }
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
        Posted {
            tickets,
            report: IntentReport { intent, devices, was_announced: false, heard, ends_periods },
            deadline,
        }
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
