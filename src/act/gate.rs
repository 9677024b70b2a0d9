//! The one gate before every outlet. It checks expiry, repeats and confirmation.
//!
//! Nothing is dispatched without a `Pass`, and only this file can make one.

use super::{journal::Journal, wording};
use crate::intent::{self, Home, Intent};
use crate::template::plain;
use serde_json::Value;
use std::time::{Duration, Instant};

const MAX_WAITING: usize = 64;
/// How long a confirmation may take.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Caller {
    #[default]
    Plain,
    /// Home Assistant, which carries out what is handed to it. A `satellite` can ring for a timer.
    Wyoming { satellite: bool },
    /// A delayed command that is due, with nobody there to ask.
    Timer,
}

pub struct Order {
    pub intents: Vec<Intent>,
    pub id: Option<Value>,
    pub session: Option<String>,
    /// The speaker's room.
    pub area: Option<String>,
    pub caller: Caller,
    pub deadline: Instant,
    pub agreed: Option<Agreed>,
}

/// A person's yes to the intents that are marked `confirm`.
pub struct Agreed(());

impl Agreed {
    /// A timer's commands passed the gate when it was set.
    pub(super) fn when_set() -> Self {
        Self(())
    }
}

pub enum Answer {
    Yes(Vec<Intent>, Option<String>, Agreed),
    No,
}

pub enum Held {
    Expired,
    Repeated,
    /// Too many ids are being remembered.
    Busy,
    Unconfirmed {
        question: String,
        session: String,
        intents: Vec<Intent>,
    },
}

pub struct Pass(Order);

impl Pass {
    pub fn order(&self) -> &Order {
        &self.0
    }
}

pub struct Gate {
    node: String,
    /// By session, oldest first.
    waiting: heapless::Vec<(String, Instant, Order), MAX_WAITING>,
}

impl Gate {
    pub fn new(node: &str) -> Self {
        Self { node: node.into(), waiting: heapless::Vec::new() }
    }

    /// Whatever is said next in a session ends its wait, so a later yes confirms nothing.
    pub fn answer(&mut self, session: &str, text: &str) -> Option<Answer> {
        self.waiting.retain(|(_, asked, _)| asked.elapsed() < PATIENCE);
        let at = self.waiting.iter().position(|(id, ..)| id == session)?;
        let Order { intents, area, .. } = self.waiting.remove(at).2;
        Some(if intent::agreement(text)? {
            Answer::Yes(intents, area, Agreed(()))
        } else {
            Answer::No
        })
    }

    pub fn admit(
        &mut self,
        mut order: Order,
        home: &Home,
        journal: &mut Journal,
    ) -> Result<Pass, Held> {
        if order.intents.iter().all(|intent| intent.question && intent.own.is_none()) {
            return Ok(Pass(order));
        }
        if Instant::now() > order.deadline {
            return Err(Held::Expired);
        }
        let id = order.id.as_ref().map(plain).filter(|id| !id.is_empty());
        if id.as_ref().is_some_and(|id| journal.knows(id)) {
            return Err(Held::Repeated);
        }
        // The devices may have been marked since the words were read.
        let newly_marked = mark(&mut order.intents, home);
        if newly_marked
            || order.agreed.is_none() && order.intents.iter().any(|intent| intent.confirm)
        {
            return Err(self.hold(order, home));
        }
        // The id is stored before anything happens, so that a crash can't lead to a repeat.
        if id.is_some_and(|id| !journal.note(id)) {
            return Err(Held::Busy);
        }
        Ok(Pass(order))
    }

    fn hold(&mut self, order: Order, home: &Home) -> Held {
        let session = order.session.clone().unwrap_or_else(|| intent::new_session(&self.node));
        let question = format!("Shall I {}?", wording::commands(&order.intents, home));
        let intents = order.intents.clone();
        if order.caller != Caller::Timer {
            self.waiting.retain(|(id, ..)| *id != session);
            if self.waiting.is_full() {
                self.waiting.remove(0);
            }
            let _ = self.waiting.push((session.clone(), Instant::now(), order));
        }
        Held::Unconfirmed { question, session, intents }
    }
}

/// Marks the intents that need confirmation, and tells whether one of them was not marked yet.
fn mark(intents: &mut [Intent], home: &Home) -> bool {
    let mut any = false;
    for intent in intents.iter_mut().filter(|intent| !intent.question) {
        let mut targets = intent.targets.iter().filter_map(|id| home.number(id));
        let needed = targets.any(|id| home.needs_confirmation(id, &intent.name)) && !intent.confirm;
        let needed = mark(&mut intent.later, home) || needed;
        intent.confirm |= needed;
        any |= needed;
    }
    any
}
