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
/// The years 2025 to 2099. Any other date is its source's mistake.
const PLAUSIBLE_DATES: Range<f64> = 1_735_689_600.0..4_102_444_800.0;
/// A web server gives whole seconds, so a smaller difference is no reason to move the clock.
const LEAST_STEP: f64 = 2.0;
/// While nothing changes, the date is stored no more often than this, in seconds.
const STORE_EVERY: f64 = 1800.0;
/// By how many seconds two sound clocks may differ.
const DISAGREEMENT: f64 = 60.0;

/// Where the date has come from, the least trusted first.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TimeSource {
    Router,
    /// One that has logged in.
    Browser,
    BrokerHost,
    HomeAssistant,
    /// The page's "Set the clock".
    #[default]
    Owner,
    /// A time server that the system asks, or a clock with a battery.
    System,
    /// The one in the configuration.
    TimeServer,
}

impl TimeSource {
    /// Whether it may have lost its own time in the power cut that we did.
    fn may_be_behind(self) -> bool {
        matches!(self, Self::Router | Self::BrokerHost | Self::HomeAssistant)
    }
}

pub struct Clock {
    boot: String,
    configured_zone: Option<TimeZone>,
    /// The SD image has none of its own.
    system_zone: Option<TimeZone>,
    /// Whether the system's date, which it is given, can be trusted.
    is_system_right: fn(f64) -> bool,
    state: StateFolder,
    told: Mutex<(Told, Option<TimeZone>)>,
    /// For scoring conversations: the time stands at this until it is set again.
    frozen: Mutex<Option<Moment>>,
}

/// What piwit has been told. It may not set the system's clock.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Told {
    pub zone: Option<String>,
    /// A boot, and the true date at which it began.
    start: Option<(String, f64)>,
    #[serde(default)]
    source: TimeSource,
    /// The last true date that was told, in any boot. `piwit-box` renews its certificate by this.
    #[serde(default)]
    latest: f64,
}

impl Versioned for Told {
    const STORE: Store = Store::Clock;
}

impl Clock {
    pub fn open(config: &Config) -> Result<Self> {
        // A PC has a battery, and a virtual machine its host. Only boards have a device tree.
        let may_lack_date = config.on_box || Path::new("/proc/device-tree").exists();
        let clock = Self {
            boot: fs::read_to_string("/proc/sys/kernel/random/boot_id")
                .unwrap_or_default()
                .trim()
                .into(),
            configured_zone: config.time_zone.as_ref().map(|zone| zone.0.clone()),
            system_zone: (!config.on_box).then(TimeZone::system),
            is_system_right: if may_lack_date { is_synchronised } else { |_| true },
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
        self.read().0
    }

    /// None while the box doesn't know the date.
    pub fn source(&self) -> Option<TimeSource> {
        self.read().1
    }

    fn read(&self) -> (Moment, Option<TimeSource>) {
        let [since_boot, system] = [ClockId::Boottime, ClockId::Realtime].map(seconds);
        let (told, told_zone) = &*lock(&self.told);
        let of_system = (self.is_system_right)(system).then_some(TimeSource::System);
        let counts =
            |(boot, _): &&(String, f64)| *boot == self.boot && Some(told.source) > of_system;
        let start = told.start.as_ref().filter(counts);
        let source = start.map(|_| told.source).or(of_system);
        let moment = Moment {
            boot: self.boot.clone(),
            since_boot,
            unix: start.map_or(system, |(_, start)| start + since_boot),
            is_true: source.is_some(),
            zone: self.configured_zone.clone().or(told_zone.clone()).or(self.system_zone.clone()),
        };
        (moment, source)
    }

    /// Takes the date for as long as this boot lasts, unless a more trusted source has given one.
    pub fn take_time(&self, unix: f64, source: TimeSource) -> Result<()> {
        ensure!(PLAUSIBLE_DATES.contains(&unix), "that date can't be right");
        let (now, present) = self.read();
        if present > Some(source) {
            return Ok(());
        }
        let told = &mut lock(&self.told).0;
        // A system's clock that nothing has set has only missed time, so the truth is later.
        let system = seconds(ClockId::Realtime);
        let earliest = if source > told.source { system } else { told.latest.max(system) };
        ensure!(
            !source.may_be_behind() || unix > earliest - DISAGREEMENT,
            "its date is before one that the box has already seen"
        );
        let is_near = now.is_true && (unix - now.unix).abs() < LEAST_STEP;
        if is_near && present == Some(source) && unix < told.latest + STORE_EVERY {
            return Ok(());
        }
        let unix = if is_near { now.unix } else { unix };
        (told.start, told.source, told.latest) =
            (Some((self.boot.clone(), unix - now.since_boot)), source, unix);
        self.state.keep(told)
    }

    /// A configured zone still goes first.
    pub fn set_zone(&self, name: &str) -> Result<()> {
        let zone = TimeZone::get(name).ok();
        let zone = zone.with_context(|| format!("the time zone {name:?} is unknown here"))?;
        let (told, told_zone) = &mut *lock(&self.told);
        (told.zone, *told_zone) = (Some(name.into()), Some(zone));
        self.state.keep(told)
    }

    pub fn freeze(&self, moment: Moment) {
        *lock(&self.frozen) = Some(moment);
    }
}

fn seconds(clock: ClockId) -> f64 {
    let time = clock_gettime(clock);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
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

    const LATER: f64 = 4e9;

    /// Of a board with no battery and no time server, in one of its boots.
    fn clock(folder: &Path, boot: &str) -> Clock {
        let config = Config { state_dir: Some(folder.into()), on_box: true, ..Config::default() };
        Clock { boot: boot.into(), is_system_right: |_| false, ..Clock::open(&config).unwrap() }
    }

    #[test]
    fn a_time_that_was_told_outlasts_a_restart_and_only_the_zone_a_reboot() {
        let folder = tempfile::tempdir().unwrap();
        let open = |boot| clock(folder.path(), boot);
        assert!(open("a").now().zone.is_none() && open("a").source().is_none());
        assert!(open("a").take_time(5.0, TimeSource::Owner).is_err());
        assert!(open("a").set_zone("Mars/Olympus").is_err());
        open("a").take_time(LATER, TimeSource::Owner).unwrap();
        open("a").set_zone("UTC").unwrap();

        let (restarted, rebooted) = (open("a").now(), open("b").now());
        assert!(restarted.zoned().is_ok() && restarted.unix >= LATER);
        assert!(rebooted.zone.is_some() && !rebooted.is_true);
    }

    #[test]
    fn a_router_that_lost_its_own_time_is_not_believed_and_a_better_source_wins() {
        let (folder, hour) = (tempfile::tempdir().unwrap(), 3600.0);
        clock(folder.path(), "a").take_time(LATER, TimeSource::Router).unwrap();
        let clock = clock(folder.path(), "b");
        assert!(clock.take_time(LATER - hour, TimeSource::Router).is_err());
        assert_eq!(clock.source(), None);

        clock.take_time(LATER + 9.0 * hour, TimeSource::Router).unwrap();
        clock.take_time(LATER + hour, TimeSource::Browser).unwrap();
        clock.take_time(LATER + 9.0 * hour, TimeSource::Router).unwrap();
        assert_eq!(clock.source(), Some(TimeSource::Browser));
        assert!(clock.now().unix < LATER + 2.0 * hour);
    }
}
