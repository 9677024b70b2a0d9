//! Time on a box that may not know the date.

use crate::home::{Appointment, Failure, Intent};
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};
use serde::{Deserialize, Serialize};

/// Within one boot, the time since then is exact whatever is done to the date.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Moment {
    pub boot: String,
    pub since_boot: f64,
    pub unix: f64,
    /// Whether `unix` can be trusted.
    pub is_true: bool,
    /// None on a box that has not been told its time zone.
    #[serde(skip)]
    pub zone: Option<TimeZone>,
}

impl Moment {
    pub fn plus(&self, seconds: f64) -> Self {
        Self { since_boot: self.since_boot + seconds, unix: self.unix + seconds, ..self.clone() }
    }

    /// The date and time as the box's clock has them, right or wrong.
    pub fn local(&self) -> jiff::civil::DateTime {
        self.zone.as_ref().unwrap_or(&TimeZone::UTC).to_datetime(self.timestamp())
    }

    /// The date and time, if the box knows them.
    pub fn zoned(&self) -> Result<ZonedDateTime, Failure> {
        match (self.is_true, &self.zone) {
            (false, _) => Err(Failure::TimeUnknown),
            (true, None) => Err(Failure::TimeZoneUnknown),
            (true, Some(zone)) => Ok(self.timestamp().to_zoned_datetime(zone.clone())),
        }
    }

    /// Gives an intent that has a time, or lasts until one, its appointment as seen from this moment.
    pub fn settle(&self, intent: &mut Intent) -> Result<(), Failure> {
        if let Some(when) = intent.when {
            intent.set_appointment(when.appointment(&self.zoned()?)?);
        }
        if let Some((when, period)) = intent.period.as_mut().and_then(|it| Some((it.until?, it))) {
            period.appointment = Some(when.appointment(&self.zoned()?)?);
        }
        Ok(())
    }

    pub fn seconds_until(&self, appointment: Appointment) -> Result<f64, Failure> {
        Ok(appointment.unix(self.zoned()?.time_zone()) - self.unix)
    }

    pub fn timestamp(&self) -> Timestamp {
        Timestamp::from_second(self.unix as i64).unwrap_or_default()
    }

    pub fn seconds_since(&self, other: &Self) -> f64 {
        if self.boot == other.boot {
            self.since_boot - other.since_boot
        } else {
            self.unix - other.unix
        }
    }
}
