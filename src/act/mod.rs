//! Carrying commands out: decisions only, with no sockets and no tokio.
//!
//! An order passes the `gate`. `dispatch` turns it into errands for the bridges, or asks `states` or
//! `timers`. `speech` tells what came of it.

mod clock;
mod dispatch;
mod driver;
mod gate;
mod house;
mod journal;
mod names;
mod speech;
mod states;
mod stored;
mod timers;
mod wired;
mod wording;

pub use dispatch::{Delivery, Fate, Part, Step};
pub use driver::{CANT, Driver, Errand, Plan, State};
pub use gate::{Agreed, Answer, Caller, Held, Order};
pub use house::{Found, Heard, House, Origin};
pub use speech::{Done, Report, report};
pub use timers::Ended;
pub use wired::switching;

use crate::config::Config;
use anyhow::Result;
use clock::Moment;
use std::time::Duration;

pub struct Actor {
    pub house: House,
    gate: gate::Gate,
    journal: journal::Journal,
    /// Whether Home Assistant's services can be called.
    has_services: bool,
    prefix: String,
    /// How late a delayed command may be.
    grace: Duration,
    started: Moment,
}

impl Actor {
    pub fn open(config: &Config) -> Result<Self> {
        let node = &config.node.0;
        Ok(Self {
            house: House::new(names::Names::open(&config.state_dir()?, node)),
            gate: gate::Gate::new(node),
            journal: journal::Journal::open(&config.state_dir()?, node),
            has_services: config.home_assistant.url.is_some(),
            prefix: config.mqtt.prefix.0.clone(),
            grace: Duration::from_secs(config.service.command_ttl.0.into()),
            started: Moment::now(),
        })
    }

    /// Takes what was said as the answer to a request for confirmation, if it is one.
    pub fn answer(&mut self, session: Option<&str>, text: &str) -> Option<Answer> {
        self.gate.answer(session?, text)
    }

    pub fn carry_out(&mut self, order: Order) -> Result<Vec<Step>, Held> {
        let pass = self.gate.admit(order, &self.house.home, &mut self.journal)?;
        Ok(self.dispatch(pass))
    }

    /// Takes note of an id that another box of the group has acted on.
    pub fn note(&mut self, id: &str) {
        if !self.journal.knows(id) {
            self.journal.note(id.into());
        }
    }

    /// The timers that have ended, each with the steps of its commands.
    pub fn ended_timers(&mut self) -> Vec<(Ended, Vec<Step>)> {
        let now = Moment::now();
        let anchored = self.journal.timers.anchor(&now);
        let ended = self.journal.timers.take_ended(&now, &self.started, self.grace);
        if anchored || !ended.is_empty() {
            self.journal.save();
        }
        let run = |mut ended: Ended| {
            let steps = match ended.order(self.grace).map(|order| self.carry_out(order)) {
                Some(Ok(steps)) => steps,
                Some(Err(_)) => {
                    ended.missed = Some("it needs a confirmation that it did not need then");
                    Vec::new()
                }
                None => Vec::new(),
            };
            (ended, steps)
        };
        ended.into_iter().map(run).collect()
    }

    /// A sentence for each timer.
    pub fn timers(&self) -> Vec<String> {
        self.journal.timers.describe(&Moment::now())
    }

    /// What is wrong with the stored timers and ids.
    pub fn problem(&self) -> Option<&String> {
        self.journal.problem.as_ref()
    }
}
