//! The box's date, time and time zone, and whether they can be trusted.

use super::lock;
use crate::act::Moment;
use crate::base::{state_folder::StateFolder, stores::Store, versioned::Versioned};
use crate::config::Config;
use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::{fs, ops::Range, sync::Mutex};

/// A clock with a battery that is nearer than this to the system's has set it, in seconds.
const HARDWARE_TOLERANCE: f64 = 5.0;
/// The years 2025 to 2099. Any other date from a browser is its own clock's mistake.
const PLAUSIBLE_DATES: Range<f64> = 1_735_689_600.0..4_102_444_800.0;

pub struct Clock {
    boot: String,
    configured_zone: Option<TimeZone>,
    /// The SD image has none of its own.
    system_zone: Option<TimeZone>,
    /// Whether the machine may have started without the date, as a Pi does.
    may_lack_date: bool,
    state: StateFolder,
    told: Mutex<(Told, Option<TimeZone>)>,
    /// For scoring conversations: the time stands at this until it is set again.
    frozen: Mutex<Option<Moment>>,
}

/// What the owner has told piwit, which may not set the system's clock.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Told {
    pub zone: Option<String>,
    /// A boot, and the true date at which it began.
    start: Option<(String, f64)>,
}

impl Versioned for Told {
    const STORE: Store = Store::Clock;
}

impl Clock {
    pub fn open(config: &Config) -> Result<Self> {
        let clock = Self {
            boot: fs::read_to_string("/proc/sys/kernel/random/boot_id")
                .unwrap_or_default()
                .trim()
                .into(),
            configured_zone: config.time_zone.as_ref().map(|zone| zone.0.clone()),
            system_zone: (!config.on_box).then(TimeZone::system),
            // A PC has a battery, and a virtual machine its host. Only boards have a device tree.
            may_lack_date: config.on_box || Path::new("/proc/device-tree").exists(),
            state: config.state()?,
            told: Mutex::default(),
            frozen: Mutex::default(),
        };
        clock.reread();
        Ok(clock)
    }

    /// Takes in what is stored, which a restore may have changed.
    pub(super) fn reread(&self) {
        if let Ok(told) = self.state.read::<Told>() {
            let zone = told.zone.as_ref().and_then(|name| TimeZone::get(name).ok());
            *lock(&self.told) = (told, zone);
        }
    }

    /// What is stored, but with this zone.
    pub fn told_with(&self, zone: Option<String>) -> Told {
        Told { zone, ..lock(&self.told).0.clone() }
    }

    pub fn zone_name(&self) -> Option<String> {
        Some(self.now().zone?.iana_name()?.into())
    }

    pub fn now(&self) -> Moment {
        if let Some(moment) = &*lock(&self.frozen) {
            return moment.clone();
        }
        let [since_boot, unix] = [ClockId::Boottime, ClockId::Realtime]
            .map(clock_gettime)
            .map(|time| time.tv_sec as f64 + time.tv_nsec as f64 / 1e9);
        let (told, told_zone) = &*lock(&self.told);
        let is_set = !self.may_lack_date || is_synchronised(unix);
        let start = told.start.as_ref().filter(|(boot, _)| !is_set && *boot == self.boot);
        Moment {
            boot: self.boot.clone(),
            since_boot,
            unix: start.map_or(unix, |(_, start)| start + since_boot),
            is_true: is_set || start.is_some(),
            zone: self.configured_zone.clone().or(told_zone.clone()).or(self.system_zone.clone()),
        }
    }

    /// Takes the date for as long as this boot lasts, and the zone unless one is configured.
    pub fn set(&self, unix: f64, zone: &str) -> Result<()> {
        ensure!(PLAUSIBLE_DATES.contains(&unix), "that date can't be right");
        let found = TimeZone::get(zone)
            .ok()
            .with_context(|| format!("the time zone {zone:?} is unknown here"))?;
        let start = Some((self.boot.clone(), unix - self.now().since_boot));
        let told = Told { zone: Some(zone.into()), start };
        *lock(&self.told) = (told.clone(), Some(found));
        self.state.keep(&told)
    }

    pub fn freeze(&self, moment: Moment) {
        *lock(&self.frozen) = Some(moment);
    }
}

/// Whether the date has come from a time server or a clock with a battery. A Pi with neither goes
/// on from where it was switched off, as if no time had passed.
fn is_synchronised(date: f64) -> bool {
    let hardware = fs::read_to_string("/sys/class/rtc/rtc0/since_epoch").unwrap_or_default();
    Path::new("/run/systemd/timesync/synchronized").exists()
        || hardware.trim().parse().is_ok_and(|unix: f64| (unix - date).abs() < HARDWARE_TOLERANCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_that_was_told_outlasts_a_restart_and_only_the_zone_a_reboot() {
        let folder = tempfile::tempdir().unwrap();
        let config =
            Config { state_dir: Some(folder.path().into()), on_box: true, ..Config::default() };
        let open = || Clock::open(&config).unwrap();
        assert!(open().now().zone.is_none());
        assert!(open().set(5.0, "UTC").is_err() && open().set(2e9, "Mars/Olympus").is_err());
        open().set(2e9, "UTC").unwrap();

        let (restarted, rebooted) = (open().now(), Clock { boot: "next".into(), ..open() }.now());
        assert!(restarted.zoned().is_ok() && rebooted.zone.is_some());
        // The machine that runs this test may have a true clock, which then goes first.
        assert_eq!(restarted.unix >= 2e9, !rebooted.is_true);
    }
}
