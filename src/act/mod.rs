//! Carrying commands out: the gate, the timers, and the lists and notes.
//!
//! `Gate::handle` takes an `Event` and returns `Effect`s. It reads no clock, disk or socket: its
//! caller passes the `Surroundings` in, and performs the effects in order.

mod command;
mod dispatch;
mod due;
mod gate;
mod journal;
mod kept;
mod memory;
mod migration;
mod moment;
mod notebook;
mod notices;
mod period_ends;
mod periods;
mod prepare;
mod results;
mod run;
#[cfg(test)]
mod schedule_tests;
mod schedules;
mod step;
mod timers;
mod undo;

pub use gate::{Caller, Effect, Event, Gate, Order, Origin, QUESTION_LIFE, Refusal};
pub use journal::Journal;
pub use moment::Moment;
pub use notebook::{FoundNote, Notebook};
pub use notices::Notice;
pub use results::{ActionResult, ResultKind};
pub use step::{Delivery, Receipt, Step};

use crate::home::{House, Outlet};
use std::time::Instant;

/// How things stand at an event.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub house: &'a House,
    /// The outlets that are connected.
    pub connected: &'a [Outlet],
    /// The time for what is stored.
    pub moment: &'a Moment,
    /// The same time, for deadlines within this run.
    pub instant: Instant,
}
