//! What came of an intent. The language turns these into sentences.

use super::{Action, Appointment, Device, Intent, Outlet, State};
use serde_json::{Map, Value};

#[derive(Clone, Debug)]
pub struct IntentReport {
    pub intent: Intent,
    pub devices: Vec<DeviceReport>,
    /// Whether its event found a subscriber.
    pub was_announced: bool,
    /// The message from which the reply to one of the owner's intents is filled.
    pub heard: Option<Value>,
}

impl IntentReport {
    /// The ids of the devices that are as was asked, if it asks that of several and any is.
    pub fn found(&self) -> Option<Vec<String>> {
        let asked = match self.intent.action {
            Action::GetSecurity => vec!["unlocked", "open"],
            _ => vec![self.intent.slots.get("state")?.as_str().filter(|_| self.devices.len() > 1)?],
        };
        let fitting =
            self.devices.iter().filter_map(|report| match (&report.device, &report.outcome) {
                (Some(device), Outcome::Read(Some(state)))
                    if asked.iter().any(|it| state.is_as_asked(device, it)) =>
                {
                    Some(device.id.clone())
                }
                _ => None,
            });
        Some(Vec::from_iter(fitting)).filter(|ids| !ids.is_empty())
    }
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
    Notebook(NotebookReply),
    /// There was nothing to do but to reply.
    Told,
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
    /// The box's clock has not been set since it started.
    TimeUnknown,
    TimeZoneUnknown,
    TimePassed,
    TooManySchedules(usize),
    NothingScheduled,
    /// With their titles.
    SeveralScheduled(Vec<String>),
    NothingToUndo,
    NothingChanged,
    /// With the commands in words.
    CannotUndo(Vec<String>),
    /// It is to last for a while, and it is not known what to go back to.
    NoWayBack,
    TooManyLists(usize),
    ListFull(usize),
    /// Home Assistant keeps the shopping list.
    ListElsewhere,
    TooManyNotes(usize),
    NoSuchNote,
    SeveralNotes(Vec<String>),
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
    /// Tells it from the others within this run of piwit.
    pub number: u64,
    /// A reminder's name is what it reminds of. One without a name is an alarm.
    pub is_reminder: bool,
    pub appointment: Option<Appointment>,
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
    Scheduled {
        timers: Vec<TimerView>,
        /// Some wait for the box to learn the time.
        is_stalled: bool,
    },
    Cancelled(Vec<TimerView>),
    CancelledAll(usize),
}

#[derive(Clone, Debug)]
pub enum NotebookReply {
    Added {
        list: String,
        items: Vec<String>,
    },
    AlreadyListed {
        list: String,
        items: Vec<String>,
    },
    Ticked {
        list: String,
        items: Vec<String>,
    },
    Cleared {
        list: String,
        items: Vec<String>,
    },
    List {
        list: String,
        items: Vec<String>,
    },
    Noted(String),
    Forgotten(String),
    /// Oldest first.
    Notes(Vec<String>),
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
