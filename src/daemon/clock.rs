//! The box's clocks, and whether this process has stood still.

use crate::act::Moment;
use rustix::time::{ClockId, clock_gettime};
use std::ops::Range;
use std::time::{Duration, Instant};
use std::{fs, path::Path, sync::LazyLock};

/// How often a running process says that it is awake.
pub const PULSE: Duration = Duration::from_millis(250);
/// A longer silence is a stall: the process was stopped, frozen or swapped out.
const STALL: Duration = Duration::from_secs(1);

static BOOT: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());

pub fn now() -> Moment {
    let [since_boot, unix] = [ClockId::Boottime, ClockId::Realtime]
        .map(clock_gettime)
        .map(|time| time.tv_sec as f64 + time.tv_nsec as f64 / 1e9);
    Moment { boot: BOOT.trim().into(), since_boot, unix, is_true: is_true(unix) }
}

/// Whether the date has come from a time server or a clock with a battery. A Pi with neither goes
/// on from where it was switched off, as if no time had passed.
fn is_true(date: f64) -> bool {
    let hardware = fs::read_to_string("/sys/class/rtc/rtc0/since_epoch").unwrap_or_default();
    Path::new("/run/systemd/timesync/synchronized").exists()
        || hardware.trim().parse().is_ok_and(|unix: f64| (unix - date).abs() < 5.0)
}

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
