//! Whether this process has stood still.

use std::ops::Range;
use std::time::{Duration, Instant};

/// How often a running process says that it is awake.
pub const PULSE: Duration = Duration::from_millis(250);
/// A longer silence is a stall: the process was stopped, frozen or swapped out.
const STALL: Duration = Duration::from_secs(1);

/// A request that waits in a socket during a stall looks fresh afterwards, and may be long stale.
pub struct StallDetector {
    awake: Instant,
    last_stall: Option<Range<Instant>>,
}

impl StallDetector {
    pub fn new(now: Instant) -> Self {
        Self { awake: now, last_stall: None }
    }

    /// Notes that the process is awake. Returns the last stall, if that has only just ended.
    pub fn pulse(&mut self, now: Instant) -> Option<Range<Instant>> {
        let awake = std::mem::replace(&mut self.awake, now);
        self.last_stall.take_if(|stall| awake - stall.end > STALL);
        if now - awake > STALL {
            // What waited through one stall may still wait after the next.
            self.last_stall = Some(self.last_stall.take().map_or(awake, |it| it.start)..now);
        }
        self.last_stall.clone()
    }
}
