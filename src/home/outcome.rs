//! What came of an intent. The language turns these into sentences.

use super::{Device, Intent, Outlet, State};
use serde_json::{Map, Value};

#[derive(Clone, Debug)]
pub struct IntentReport {
    pub intent: Intent,
    pub devices: Vec<DeviceReport>,
    /// Whether its event found a subscriber.
    pub was_announced: bool,
}

/// One intent on one of its devices, or by itself if it has none.
#[derive(Clone, Debug)]
pub struct DeviceReport {
    pub device: Option<Device>,
    /// As near as the device gets to the intent's.
    pub slots: Map<String, Value>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// The broker had a subscriber for it, or Home Assistant's service succeeded.
    Sent,
    /// piwit has no way of its own to carry it out, but something subscribes to its event.
    PassedOn,
    /// Home Assistant is to carry it out, as a Wyoming `intent`.
    HandedOver,
    Timer(TimerReply),
    Read(Option<State>),
    /// The box's date and time, and whether they can be trusted.
    Clock {
        local: jiff::civil::DateTime,
        is_true: bool,
    },
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The device has no such function.
    Unsupported,
    NotDimmable,
    NoSuchColour,
    OneShadeOfWhite,
    DegreesOutOfRange {
        min: f64,
        max: f64,
    },
    /// It can heat and it can cool, and has done neither since piwit started.
    ModeUnclear,
    NoSuchMode,
    /// One pulse moves it either way, so another would undo what is wanted.
    AlreadySo,
    NoSuchItem,
    VolumeUnknown,
    /// A toggle or a relative change needs the present state.
    LevelUnknown,
    NoSuchRoom,
    NoMediaFound,
    Unavailable,
    DeviceOffline,
    ZigbeeOffline,
    /// No device has this id any more.
    DeviceGone,
    /// There is no topic or service for it, and nothing subscribes to its event.
    NoRoute,
    /// With the template's own complaint.
    Template(String),
    OwnTopic(String),
    Expired,
    NotConnected(Outlet),
    Overloaded(Outlet),
    /// It was sent and never acknowledged, so it may or may not have happened.
    Unacknowledged(Outlet),
    NoSubscriber,
    /// With the other side's own words.
    Refused(Outlet, String),
    NoSuchTimer,
    SeveralTimers,
    /// A timer whose time a person has agreed to can't be moved.
    TimerConfirmed,
    TimerOutOfRange {
        max_days: u32,
    },
    TooManyTimers(usize),
    /// With the seconds that it has left.
    TimerTooShort(f64),
}

impl Failure {
    /// Whether it is certain that nothing happened, and another try may soon succeed.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::NotConnected(_)
                | Self::Overloaded(_)
                | Self::NoSubscriber
                | Self::NoRoute
                | Self::Unavailable
                | Self::DeviceOffline
                | Self::ZigbeeOffline
                | Self::Expired
        )
    }
}

/// A timer as people are told of it.
#[derive(Clone, Debug)]
pub struct TimerView {
    pub name: Option<String>,
    /// Its delayed commands in words, or nothing for a plain timer.
    pub commands: String,
    /// Its length when it was set.
    pub seconds: f64,
    pub seconds_left: f64,
    pub is_paused: bool,
}

#[derive(Clone, Debug)]
pub enum TimerReply {
    Started {
        timer: TimerView,
        /// One of its commands has no topic or service, and will only be published as an event.
        only_as_event: bool,
    },
    Status(Vec<TimerView>),
    Cancelled(TimerView),
    CancelledAll(usize),
}

/// Why a timer did not end on time, or its commands were not carried out.
#[derive(Clone, Debug, PartialEq)]
pub enum MissCause {
    /// The box was off, and has no clock to tell for how long.
    TimeUnknown,
    DueWhileOff,
    TooLate,
    /// piwit stopped while the commands were on their way.
    Interrupted,
    NewlyGuarded,
    /// Its devices are not the ones that it was set for.
    DevicesChanged,
}
