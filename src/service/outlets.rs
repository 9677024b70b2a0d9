//! The ways out for what has passed the gate, and the wait for their receipts.

use super::lock;
use crate::act::{Delivery, Fate, Report, Step, report};
use futures_util::future::OptionFuture;
use heapless::Deque;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout_at};

/// Deliveries that may wait at one outlet.
const WAITING: usize = 4096;
/// How long the broker or Home Assistant has to confirm.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_NOTICES: usize = 128;

/// Whether anyone was there to receive it, or why it failed.
pub type Receipt = Result<bool, String>;
pub type Parcel = (Delivery, oneshot::Sender<Receipt>);

pub enum Announcement {
    /// A request that was declined, as JSON.
    Escalated(String),
    /// The id of a command that has passed the gate.
    Acted(String),
}

#[derive(Default)]
pub struct Outlets {
    pub mqtt: Outlet,
    pub home_assistant: Outlet,
    /// About timers that have ended. They wait for the broker.
    notices: Mutex<Deque<(&'static str, String), MAX_NOTICES>>,
    pub new_notices: Notify,
    announcements: OnceLock<mpsc::Sender<Announcement>>,
}

#[derive(Default)]
pub struct Outlet(Mutex<Option<mpsc::Sender<Parcel>>>);

impl Outlet {
    /// It is open until the receiver is dropped.
    pub fn open(&self) -> mpsc::Receiver<Parcel> {
        let (sender, receiver) = mpsc::channel(WAITING);
        *lock(&self.0) = Some(sender);
        receiver
    }
}

impl Outlets {
    /// Hands every delivery to its outlet now, in order. The future tells what came of them.
    pub fn send(&self, mut steps: Vec<Step>) -> impl Future<Output = Report> + use<> {
        let deadline = Instant::now() + PATIENCE;
        let mut receipts = Vec::new();
        for step in &mut steps {
            let due = step.parts.iter_mut().map(|part| {
                match std::mem::replace(&mut part.fate, Fate::Sent) {
                    Fate::Due(delivery) => Some(self.post(delivery, deadline)),
                    fate => {
                        part.fate = fate;
                        None
                    }
                }
            });
            receipts.push((
                due.collect::<Vec<_>>(),
                step.event.take().map(|event| self.post(event, deadline)),
            ));
        }
        async move {
            for (step, (parts, event)) in steps.iter_mut().zip(receipts) {
                let event = OptionFuture::from(event).await;
                for (part, receipt) in step.parts.iter_mut().zip(parts) {
                    match (OptionFuture::from(receipt).await, &part.fate, &event) {
                        (Some(Ok(false)), ..) => {
                            part.fate = Fate::Failed("nothing listens on its topic".into())
                        }
                        (Some(Err(reason)), ..) => part.fate = Fate::Failed(reason),
                        (None, Fate::Unlinked, Some(Ok(true))) => part.fate = Fate::PassedOn,
                        (None, Fate::Unlinked, Some(Err(reason))) => {
                            part.fate = Fate::Failed(reason.clone())
                        }
                        _ => {}
                    }
                }
            }
            for part in steps.iter_mut().flat_map(|step| &mut step.parts) {
                if matches!(part.fate, Fate::HandedOver(until) if until < std::time::Instant::now())
                {
                    part.fate = Fate::Failed("the command expired first".into());
                }
            }
            report(&steps)
        }
    }

    fn post(&self, delivery: Delivery, deadline: Instant) -> impl Future<Output = Receipt> + use<> {
        let (outlet, name) = if delivery.is_call() {
            (&self.home_assistant, "Home Assistant")
        } else {
            (&self.mqtt, "the broker")
        };
        let (sender, receipt) = oneshot::channel();
        let open = lock(&outlet.0).clone();
        let refusal = match open.as_ref().map(mpsc::Sender::try_reserve) {
            Some(Ok(room)) => {
                room.send((delivery, sender));
                None
            }
            Some(Err(TrySendError::Full(()))) => {
                Some(format!("over {WAITING} messages wait for {name}"))
            }
            _ => Some(format!("{name} is not connected")),
        };
        async move {
            refusal.map_or(Ok(()), Err)?;
            let unsure =
                || Err(format!("{name} did not confirm it, so it may or may not have happened"));
            timeout_at(deadline, receipt).await.ok().and_then(Result::ok).unwrap_or_else(unsure)
        }
    }

    /// For the one bridge that publishes them.
    pub fn announcements(&self) -> mpsc::Receiver<Announcement> {
        let (sender, receiver) = mpsc::channel(WAITING);
        let _ = self.announcements.set(sender);
        receiver
    }

    pub(super) fn announce(&self, announcement: Announcement) {
        let _ = self.announcements.get().map(|sender| sender.try_send(announcement));
    }

    pub(super) fn notify(&self, what: &'static str, notice: String) {
        let mut notices = lock(&self.notices);
        if notices.is_full() {
            notices.pop_front();
        }
        let _ = notices.push_back((what, notice));
        self.new_notices.notify_one();
    }

    pub fn take_notices(&self) -> impl Iterator<Item = (&'static str, String)> + use<> {
        std::mem::take(&mut *lock(&self.notices)).into_iter()
    }
}
