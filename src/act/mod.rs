//! Carrying commands out: the gate and the timers.
//!
//! `Gate::handle` takes an `Event` and returns `Effect`s. It reads no clock, disk or socket: its
//! caller passes the `Surroundings` in, and performs the effects in order.

mod dispatch;
mod due;
mod gate;
mod journal;
mod moment;
mod results;
mod timers;

pub use dispatch::{Delivery, Receipt, Step};
pub use gate::{Caller, Effect, Event, Gate, Order, Origin, Refusal};
pub use journal::Journal;
pub use moment::Moment;
pub use results::{ActionResult, ResultKind};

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
