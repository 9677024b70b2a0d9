//! Why a command is declined.

use super::Message;
use std::fmt;

/// A string in it is the speaker's own words, unless it says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// It is like none of the intents.
    NoMatch,
    /// No one reading is likely enough.
    Unclear,
    OtherLanguage,
    Question,
    Statement,
    Negated,
    OtherTime,
    UnclearDelay,
    Condition,
    /// It asks how something is at present, which no document can tell.
    NoState,
    TakenBack,
    /// With the most that a request may have.
    TooManyParts(usize),
    UnknownName(String),
    UnusedName(String),
    UnusedValue(String),
    AmbiguousName(String),
    UnclearException,
    NoDeviceNamed,
    NoDeviceFits(String),
    NoDeviceInThisRoom,
    NoDeviceOfDomain {
        domain: String,
        in_place: bool,
    },
    NoDeviceLeft,
    /// With the name of the device.
    DeviceCannot(String),
    MustBeNamed,
    /// With the names of the devices, all of which should stay on.
    OnlyKeptOn(Vec<String>),
    /// `slot` is its name in words, or None in the answer to a question about it.
    BadValue {
        slot: Option<String>,
        problem: ValueProblem,
    },
    /// With the slot's name in words.
    SeveralValues(String),
    RelativeValue,
    /// Only piwit itself can carry it out, and the caller only wants it parsed.
    OnlyOnSay,
    Thanks,
    TaughtToIgnore,
    /// A step of a routine can't be carried out. `routine` and `step` are the owner's words.
    BadStep {
        routine: String,
        step: String,
        why: Box<Reason>,
    },
    /// What a stored sentence was made for, by these names, is missing, or its words now mean something else.
    MadeForOther(Vec<String>),
    /// It would have to be asked about, or it is a routine itself.
    NoPlainCommand,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ValueProblem {
    OtherScale,
    OtherUnit { wanted: String, said: String },
    BelowMinimum { value: f64, minimum: f64 },
    AboveMaximum { value: f64, maximum: f64 },
    NotWhole(f64),
}

impl Reason {
    /// Whether the words are no command at all, rather than one that can't be carried out.
    pub fn is_no_command(&self) -> bool {
        self.is_doubt() || matches!(self, Self::Question | Self::Statement)
    }

    /// Whether doing nothing is just what was wanted, so that it is no miss.
    pub fn is_as_wished(&self) -> bool {
        matches!(self, Self::Thanks | Self::TakenBack | Self::TaughtToIgnore)
    }

    pub fn may_be_understood_elsewhere(&self) -> bool {
        self.is_doubt() || matches!(self, Self::OtherLanguage)
    }

    /// Whether the words were not understood, rather than understood and refused.
    pub fn is_doubt(&self) -> bool {
        matches!(self, Self::NoMatch | Self::Unclear)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Message::Declined(self).fmt(f)
    }
}
