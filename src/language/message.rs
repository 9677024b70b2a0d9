//! All that piwit says to a person. Errors that only a program can cause are not among these.

use super::{LANGUAGE, Reason};
use crate::home::{
    Action, Device, DeviceSource, Failure, Home, Intent, IntentReport, LeftOut, MissCause, State,
    TimerView,
};
use std::fmt;

/// A question lists the devices only if there are no more than this.
pub const MAX_CHOICES: usize = 4;

/// A reading of a sentence, for the model to check.
pub enum Reading<'a> {
    /// `devices` are in words.
    BuiltIn {
        intent: &'a Intent,
        domain: &'a str,
        devices: &'a str,
    },
    Described {
        description: &'a str,
        values: &'a [String],
    },
    ByExample {
        name: &'a str,
        example: &'a str,
    },
}

/// The value of one of an owner's slots.
pub struct SlotInWords<'a> {
    pub name: &'a str,
    /// With its unit.
    pub value: String,
    pub kind: ValueKind,
}

pub enum ValueKind {
    /// A number without a unit, which often tells one thing from others of its kind.
    Count,
    Amount,
    Choice,
    Flag(bool),
    Duration,
    Time,
    Text,
}

pub enum Message<'a> {
    /// One of the owner's intents as an order, from its label and its values.
    OwnOrder(&'a str, &'a [SlotInWords<'a>]),
    WhatTime,
    /// What a sentence that is only tried would do.
    Trial(&'a Home, &'a [Intent]),
    /// An order to switch a device on, or off.
    Switch(&'a Device, bool),
    /// How a device is, in a few words.
    State(&'a Device, &'a State),
    /// The bridge that has found a device. With none, it is in the devices file.
    Source(Option<DeviceSource>),
    Learning,
    /// Why a sentence that is only tried would fail.
    Impossible(&'a Failure),
    /// Schedules wait, since the box does not know the time.
    ClockNotSet,
    /// The note with this text answers a question.
    Note(&'a str),
    Reading(&'a Reading<'a>),
    /// In seconds.
    Duration(f64),
    /// Follows a report when a question beside the commands has found no answer.
    AsideUnanswered(&'a str),
    /// Asks which of these devices is meant.
    WhichDevice(&'a Home, &'a [usize]),
    /// Asks for a slot's value, by its name in words.
    WhichValue(&'a str),
    /// Asks whether the thermostats of these names are to heat or to cool.
    NoLabel,
    /// With their names.
    FieldsMissing(&'a [String]),
    WhichMode(&'a [String]),
    /// With each timer's status.
    WhichTimer(&'a [String]),
    /// The device of this name has not reported the change that it was sent.
    Unchanged(&'a str),
    LeftOut(LeftOut),
    Declined(&'a Reason),
    /// Asks whether to carry these out.
    Confirm(&'a Home, &'a [Intent]),
    /// The reply to a no.
    NothingDone,
    /// The reply to a yes whose question is no longer open.
    QuestionEnded,
    /// The reply to a yes that arrived before its question was sent.
    AnsweredTooEarly,
    Expired,
    Repeated,
    TooManyCommands,
    /// What came of intents that passed the gate.
    Report(&'a Home, &'a [IntentReport]),
    /// What Home Assistant is to say when it has carried an intent out, as a Jinja template.
    HandedOver {
        action: &'a Action,
        is_last: bool,
    },
    /// Follows a report on a timer that could not be stored.
    NotSaved,
    /// Why an action failed, as the end of a sentence.
    Failure(&'a Failure),
    /// Intents as an order, as part of a sentence.
    Commands(&'a Home, &'a [Intent]),
    /// One command for a device that may no longer be there, as part of a sentence.
    CommandFor(&'a Intent, &'a Device),
    /// A schedule has switched nothing off, since all its devices are to be kept on.
    AllKeptOn(&'a TimerView),
    /// The devices of these names have lost their periods, since piwit stopped at a bad moment.
    PeriodsInDoubt(&'a [String]),
    /// The end of a period has not got through yet.
    Owed(&'a TimerView, &'a Failure),
    /// As a sentence.
    MissCause(&'a MissCause),
    /// Something stored, by its title, can't work. With what it misses, or else a sentence on why.
    Broken {
        title: &'a str,
        missing: &'a [String],
        problem: Option<&'a str>,
    },
    /// These are titles of what is stored.
    StepTitle {
        routine: &'a str,
        step: &'a str,
    },
    LessonTitle {
        said: &'a str,
        meant: Option<&'a str>,
    },
    GuessTitle(&'a str),
    NoteTitle(&'a str),
    ListItem {
        list: &'a str,
        item: &'a str,
    },
    TimerTitle(&'a TimerView),
    TimerStatus(&'a TimerView),
    TimerFinished(&'a TimerView),
    TimerMissed(&'a TimerView, &'a MissCause),
    NotInDocuments,
    Working(&'a super::computed::Working<'a>),
    /// The table with this name knows nothing of these words of a question.
    NotInTable(&'a str, &'a [String]),
    /// The dates in this column can be read day first or month first.
    AmbiguousDates(&'a str),
    /// The numbers in this column have different units.
    MixedUnits(&'a str),
    /// An answer is about this subject.
    About(&'a str, &'a str),
    /// This other document differs, and neither is known to be the later.
    Undecided(&'a str),
    /// An answer comes from a document that is marked as out of date.
    FromArchive,
    /// There is no last answer for a remark to be about.
    NothingToGoOn,
    WhichHalf,
    NoFurtherStep,
    NoEarlierStep,
    NothingElse,
    /// How many documents there are, and the names of the first.
    Inventory(usize, &'a [String]),
    /// This is from now on the answer to this question. Without one, the last answer is withheld.
    Corrected(&'a str, Option<&'a str>),
    CorrectionTitle(&'a str),
    CorrectionTakenBack(&'a str),
    NoCorrection,
    TooManyCorrections(usize),
    LeftOutTitle(&'a str),
    /// Only the daemon keeps notes.
    CannotNote,
    Welcome,
    /// No answer is sure, but this document comes near, on this page.
    NearestPlace(&'a str, Option<u32>),
    /// Asks which of two documents' products is meant.
    WhichProduct(&'a [String; 2]),
    /// No answer was found while this many files were still to be read.
    DocumentsUnread(usize),
    NoCatalogue,
    Starting,
    Stopping,
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&LANGUAGE.say(self))
    }
}
