//! Time on a box that may not know the date.

use serde::{Deserialize, Serialize};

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
    pub fn plus(&self, seconds: f64) -> Self {
        Self {
            boot: self.boot.clone(),
            since_boot: self.since_boot + seconds,
            unix: self.unix + seconds,
            is_true: self.is_true,
        }
    }

    /// The date and time in the box's time zone.
    pub fn local(&self) -> jiff::civil::DateTime {
        let instant = jiff::Timestamp::from_second(self.unix as i64).unwrap_or_default();
        jiff::tz::TimeZone::system().to_datetime(instant)
    }

    pub fn seconds_since(&self, other: &Self) -> f64 {
        if self.boot == other.boot {
            self.since_boot - other.since_boot
        } else {
            self.unix - other.unix
        }
    }
}
