//! Time on a box that may not know the date.

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use std::{fs, path::Path, sync::LazyLock};

static BOOT: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());

/// Within one boot, the time since then is exact whatever is done to the date.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Moment {
    pub boot: String,
    pub since_boot: f64,
    pub unix: f64,
    /// Whether `unix` can be trusted.
    pub is_true: bool,
}

impl Moment {
    pub fn now() -> Self {
        let [since_boot, unix] = [ClockId::Boottime, ClockId::Realtime]
            .map(clock_gettime)
            .map(|time| time.tv_sec as f64 + time.tv_nsec as f64 / 1e9);
        Self { boot: BOOT.trim().into(), since_boot, unix, is_true: is_true(unix) }
    }

    pub fn plus(&self, seconds: f64) -> Self {
        Self {
            boot: self.boot.clone(),
            since_boot: self.since_boot + seconds,
            unix: self.unix + seconds,
            is_true: self.is_true,
        }
    }

    pub fn seconds_since(&self, other: &Self) -> f64 {
        if self.boot == other.boot {
            self.since_boot - other.since_boot
        } else {
            self.unix - other.unix
        }
    }
}

/// Whether the date has come from a time server or a clock with a battery. A Pi with neither goes
/// on from where it was switched off, as if no time had passed.
fn is_true(date: f64) -> bool {
    let hardware = fs::read_to_string("/sys/class/rtc/rtc0/since_epoch").unwrap_or_default();
    Path::new("/run/systemd/timesync/synchronized").exists()
        || hardware.trim().parse().is_ok_and(|unix: f64| (unix - date).abs() < 5.0)
}
