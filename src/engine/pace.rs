//! What happens between two batches: proof of progress, counting, and a chance to stop.

use serde::Serialize;
use std::sync::atomic::{AtomicU64, Ordering};

static BEATS: AtomicU64 = AtomicU64::new(0);

/// Records that the model thread has got further. The watchdog lives on this.
pub fn heartbeat() {
    BEATS.fetch_add(1, Ordering::Relaxed);
}

/// A number that changes whenever the model thread gets further.
pub fn pulse() -> u64 {
    BEATS.load(Ordering::Relaxed)
}

/// What a request cost: tokens evaluated, and passes over the weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    pub tokens: usize,
    pub passes: usize,
}

/// What health keeps of the model's work on a request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trace {
    /// How full the fullest context got, in percent.
    pub context_use: u8,
    /// If the model wrote something that was then checked, whether it passed.
    pub is_valid: Option<bool>,
}

/// The error of work that was told to stop.
#[derive(Debug, thiserror::Error)]
#[error("the work was cancelled")]
pub struct Cancelled;

/// Accompanies one piece of work through the engine.
#[derive(Default)]
pub struct Pace<'a> {
    pub usage: Usage,
    pub trace: Trace,
    between: Option<&'a mut dyn FnMut() -> Result<(), Cancelled>>,
}

impl<'a> Pace<'a> {
    /// `between` runs before each batch. It may do more urgent work on another context, or cancel.
    pub fn new(between: &'a mut dyn FnMut() -> Result<(), Cancelled>) -> Self {
        Self { between: Some(between), ..Self::default() }
    }

    /// Whether other work may be waiting for a pause.
    pub(super) fn gives_way(&self) -> bool {
        self.between.is_some()
    }

    /// Marks a point where the work can wait or stop.
    pub fn pause(&mut self) -> Result<(), Cancelled> {
        heartbeat();
        self.between.as_mut().map_or(Ok(()), |between| between())
    }
}
