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
    /// The periods that it ends, each as the device by which it does so and that period's end.
    pub ends_periods: Vec<(Option<String>, Vec<Intent>)>,
}

impl IntentReport {
    /// For an intent that has not been tried on these devices.
    pub fn failed(intent: Intent, devices: Vec<Option<Device>>, why: &Failure) -> Self {
        let report = |device| DeviceReport {
            device,
            slots: intent.slots.clone(),
            outcome: Outcome::Failed(why.clone()),
        };
        let devices = devices.into_iter().map(report).collect();
        Self { intent, devices, was_announced: false, heard: None, ends_periods: Vec::new() }
    }

    /// The ids of the devices whose command has failed.
    pub fn failures(reports: &[Self]) -> impl Iterator<Item = &String> {
        let all = reports.iter().flat_map(|report| &report.devices);
        let failed = all.filter(|it| matches!(it.outcome, Outcome::Failed(_)));
        failed.filter_map(|it| Some(&it.device.as_ref()?.id))
    }

    /// Whether its command has reached a device or, for None, its own topic.
    pub fn arrival(&self, target: Option<&str>) -> Arrival {
        let reports =
            self.devices.iter().filter(|it| it.device.as_ref().map(|it| &*it.id) == target);
        reports.map(|report| report.outcome.arrival()).max().unwrap_or(Arrival::No)
    }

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

/// Whether a command has reached its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arrival {
    No,
    Maybe,
    Yes,
}

impl Outcome {
    pub fn arrival(&self) -> Arrival {
        match self {
            Self::Failed(Failure::Unacknowledged(_)) => Arrival::Maybe,
            Self::Failed(why) if *why != Failure::AlreadySo => Arrival::No,
            _ => Arrival::Yes,
        }
    }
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
    /// The device that it was meant for is not there.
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
    /// It could be written down nowhere that it is being sent, so a restart might send it again.
    NotRecorded,
    NoSuchTimer,
    /// With each in words, in the order in which they were set.
    SeveralTimers(Vec<String>),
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
                | Self::NotRecorded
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
    /// If it ends a period: the names of the devices that stay as they are without it.
    pub held: Vec<String>,
    /// Why its commands have not got through, if it is due and still trying.
    pub hindrance: Option<Failure>,
}

#[derive(Clone, Debug)]
pub enum TimerReply {
    Started {
        timer: TimerView,
        /// One of its commands has no topic or service, and will only be published as an event.
        only_as_event: bool,
        /// Just the same was set already.
        is_repeat: bool,
    },
    Status(Vec<TimerView>),
    Scheduled {
        timers: Vec<TimerView>,
        /// Some wait for the box to learn the time.
        is_stalled: bool,
    },
    Cancelled(Vec<TimerView>),
    CancelledAll(Vec<TimerView>),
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
    AlreadyNoted(String),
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
    /// The intent or routine with this heading has been removed.
    IntentGone(String),
    /// The intent with this heading no longer takes its values.
    ValuesRefused(String),
    /// A step of its routine can't be carried out. With a sentence that says why.
    BadStep(String),
    Failed(Failure),
}
