//! How the coordinator is reached, and what it replies.

use super::super::Shipment;
use super::super::sessions::{Speaker, Utterance};
use super::views::{Agenda, DeviceView};
use crate::act::{Event, FoundNote, Order, Refusal};
use crate::base::stores::Store;
use crate::home::{DeviceSource, Discovered, Intent, IntentReport, Outlet, OwnerFiles, Room};
use crate::library::Topic;
use crate::understand::{Dialogue, News};
use futures_util::future::BoxFuture;
use std::collections::HashMap;
use tokio::sync::{mpsc, oneshot};

/// Messages that may wait for the coordinator. Beyond that a bridge waits, and a request is refused.
const MAX_MESSAGES: usize = 1024;

/// How long a request waits for room among them.
const ROOM_PATIENCE: std::time::Duration = std::time::Duration::from_millis(200);

/// Picks states by their keys.
pub type StateFilter = Box<dyn Fn(&str) -> bool + Send>;

/// What a bridge tells or asks the coordinator.
pub enum Message {
    /// All the devices that a bridge now has.
    Discovered(DeviceSource, Vec<Discovered>),
    /// Home Assistant's rooms, and the room of each of its devices, by its id there.
    Rooms(Vec<Room>, HashMap<String, String>),
    /// What a device has reported, under its topic or another key of its bridge's.
    State(String, Vec<u8>),
    ForgetStates(StateFilter),
    /// Another box of the group has acted on a request with this id.
    ActedElsewhere(String),
    RoomOf(String, oneshot::Sender<Option<String>>),
    /// Asks how the devices with these ids are.
    Devices(Vec<String>, oneshot::Sender<Vec<DeviceView>>),
    /// The answer also shows that the owner's files have been taken in.
    Agenda(oneshot::Sender<Agenda>),
    /// Asks what needs the device with this id, a title each.
    DependingOn(String, oneshot::Sender<Vec<String>>),
    /// Brings back the timer with this number, if that can be done.
    Uncancel(u64),
    /// Somebody has seen the notices with these numbers.
    Seen(Vec<u64>),
    /// Asks what would stop working if the owner's files were these, a sentence each.
    WouldBreak(Box<OwnerFiles>, oneshot::Sender<Vec<String>>),
    /// A store's new content, which is tried until it holds.
    Save(Store, Vec<u8>),
}

/// A request that wants its turn in its session. Only one on `say` has an utterance.
pub(super) struct TurnRequest {
    pub speaker: Speaker,
    pub utterance: Option<Utterance>,
    pub reply: oneshot::Sender<Opening>,
}

/// Requests and bridges' messages share one line, so that a question finds each earlier state.
pub(super) enum Arrival {
    FromBridge(Message),
    Turn(TurnRequest),
}

/// Carries on work that was admitted earlier, so it is never refused and goes first.
pub enum FollowUp {
    Order(Order, Speaker, oneshot::Sender<Ruling>),
    EndTurn(String, Dialogue),
    EndQuestion {
        session: Option<String>,
        token: Option<String>,
    },
    EndAllQuestions,
    /// What a session's last question to the documents was about.
    RecallTopic(String, oneshot::Sender<Option<Topic>>),
    KeepTopic(String, Topic),
    /// What has come of a session's last request.
    Tell(String, News),
    /// The note that may answer a question.
    FindNote(String, oneshot::Sender<Option<FoundNote>>),
    OutletOpened(Outlet, mpsc::Sender<Shipment>),
    /// What came of one of the gate's effects. The sender is dropped once that is taken in and saved.
    Completed(Event, Option<oneshot::Sender<()>>),
    /// piwit is stopping. The sender is dropped after a last try at what is unsaved.
    Flush(oneshot::Sender<()>),
}

pub enum Opening {
    Turn(Turn),
    /// It was the answer to a request for confirmation.
    Answer(Ruling),
}

/// A request's hold on its session. The session's next request waits until this is dropped.
pub struct Turn {
    pub session: Option<String>,
    pub dialogue: Dialogue,
    pub(super) mailbox: Mailbox,
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some(session) = self.session.take() {
            self.mailbox.follow_up(FollowUp::EndTurn(session, std::mem::take(&mut self.dialogue)));
        }
    }
}

/// What the gate made of an order or an answer.
pub enum Ruling {
    Passed {
        /// Ready when the outlets have their receipts.
        reports: BoxFuture<'static, Vec<IntentReport>>,
        /// Whether the journal could be written.
        is_saved: bool,
    },
    Asked {
        session: String,
        token: String,
        question: String,
        intents: Vec<Intent>,
    },
    /// The person said no.
    Declined,
    Refused(Refusal),
}

#[derive(Clone)]
pub struct Mailbox {
    arrivals: mpsc::Sender<Arrival>,
    follow_ups: mpsc::UnboundedSender<FollowUp>,
}

pub struct Inbox {
    pub(super) arrivals: mpsc::Receiver<Arrival>,
    pub(super) follow_ups: mpsc::UnboundedReceiver<FollowUp>,
}

pub fn mailbox() -> (Mailbox, Inbox) {
    let (arrivals, follow_ups) = (mpsc::channel(MAX_MESSAGES), mpsc::unbounded_channel());
    (
        Mailbox { arrivals: arrivals.0, follow_ups: follow_ups.0 },
        Inbox { arrivals: arrivals.1, follow_ups: follow_ups.1 },
    )
}

impl Mailbox {
    pub async fn send(&self, message: Message) {
        let _ = self.arrivals.send(Arrival::FromBridge(message)).await;
    }

    pub fn follow_up(&self, follow_up: FollowUp) {
        let _ = self.follow_ups.send(follow_up);
    }

    /// None if too many requests are waiting.
    pub async fn begin_turn(
        &self,
        speaker: Speaker,
        utterance: Option<Utterance>,
    ) -> Option<Opening> {
        let (reply, opening) = oneshot::channel();
        // A bridge leaves no room while it passes on a burst of retained states.
        let room = tokio::time::timeout(ROOM_PATIENCE, self.arrivals.reserve()).await.ok()?.ok()?;
        room.send(Arrival::Turn(TurnRequest { speaker, utterance, reply }));
        opening.await.ok()
    }
}
