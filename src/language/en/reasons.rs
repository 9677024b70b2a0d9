//! Why a command is declined, and why an action failed.

use super::wording::{duration, list, some_of};
use crate::home::{Failure, LeftOut, MissCause, Outlet};
use crate::language::{Reason, ValueProblem};

pub fn declined(reason: &Reason) -> String {
    match reason {
        Reason::NoMatch => "That is none of the known commands.".into(),
        Reason::Unclear => "It is not clear enough what is meant.".into(),
        Reason::OtherLanguage => "I only understand English.".into(),
        Reason::Question => "That is a question, not a command.".into(),
        Reason::Statement => "That is a statement, not a command.".into(),
        Reason::Negated => "That says what not to do.".into(),
        Reason::OtherTime => {
            "I can't go by that time. Say \"in ten minutes\" or \"tomorrow at 7\".".into()
        }
        Reason::UnclearDelay => "It is not clear what is to wait for that long.".into(),
        Reason::NoState => "I have no reading of that.".into(),
        Reason::Condition => {
            "I can't wait for a condition. That takes an automation, in Home Assistant or Node-RED."
                .into()
        }
        Reason::OnlyOnSay => "Only piwit itself can do that, so it has to be sent to `say`.".into(),
        Reason::TaughtToIgnore => "I was taught to do nothing for that.".into(),
        Reason::Thanks => "You're welcome.".into(),
        Reason::BadStep { routine, step, why } => {
            format!("The routine {routine} can't run, because of \"{step}\". {}", declined(why))
        }
        Reason::MadeForOther(names) => {
            format!("It was made for {}, which it can no longer reach.", some_of(names))
        }
        Reason::NoPlainCommand => {
            "That is not a plain command: name one device or room, and any value.".into()
        }
        Reason::TakenBack => "The command was taken back.".into(),
        Reason::TooManyParts(most) => format!("A request may have at most {most} parts."),
        Reason::UnknownName(word) => format!("There is no room or device called {word}."),
        Reason::UnusedName(words) => format!("It is not clear what to do with \"{words}\"."),
        Reason::UnusedValue(words) => format!("It is not clear what \"{words}\" is for."),
        Reason::AmbiguousName(words) => format!("It is not clear which {words} is meant."),
        Reason::UnclearException => "It is not clear what to leave out.".into(),
        Reason::NoDeviceNamed => "No device is named.".into(),
        Reason::NoDeviceFits(words) => format!("No device fits \"{words}\"."),
        Reason::NoDeviceInThisRoom => "There is no such device in this room.".into(),
        Reason::NoDeviceOfDomain { domain, in_place } => {
            format!(
                "There is no {}{}.",
                domain.replace('_', " "),
                if *in_place { " there" } else { "" }
            )
        }
        Reason::NoDeviceLeft => "That leaves no device.".into(),
        Reason::DeviceCannot(name) => format!("{name} can't do that."),
        Reason::MustBeNamed => "Locks, gates, garage doors and sirens have to be named.".into(),
        Reason::OnlyKeptOn(names) => format!("I turn off {} only by name.", some_of(names)),
        Reason::BadValue { slot: Some(slot), problem } => {
            format!("For {slot}, {}.", of_value(problem))
        }
        Reason::BadValue { slot: None, problem } => {
            format!("That can't be used: {}.", of_value(problem))
        }
        Reason::SeveralValues(slot) => format!("More than one {slot} is named."),
        Reason::RelativeValue => "Say the value to set, not how much to change it by.".into(),
    }
}

fn of_value(problem: &ValueProblem) -> String {
    match problem {
        ValueProblem::OtherScale => "the scale is not the one that it takes".into(),
        ValueProblem::OtherUnit { wanted, said } => format!("the unit is {wanted}, not {said}"),
        ValueProblem::BelowMinimum { value, minimum } => {
            format!("{value} is below the minimum of {minimum}")
        }
        ValueProblem::AboveMaximum { value, maximum } => {
            format!("{value} is above the maximum of {maximum}")
        }
        ValueProblem::NotWhole(value) => format!("{value} is not a whole number"),
    }
}

/// The end of a sentence that starts "I couldn't …: ".
pub fn failed(failure: &Failure) -> String {
    let name = |outlet: &Outlet| match outlet {
        Outlet::Broker => "the broker",
        Outlet::HomeAssistant => "Home Assistant",
    };
    match failure {
        Failure::Unsupported => "it has no such function".into(),
        Failure::NotDimmable => "it can't be dimmed".into(),
        Failure::NoSuchColour => "it has no such colour".into(),
        Failure::OneShadeOfWhite => "it has only one shade of white".into(),
        Failure::DegreesOutOfRange { min, max } => format!("it takes {min} to {max} degrees"),
        Failure::ModeUnclear => "it could heat or cool; set it to one of those".into(),
        Failure::NoSuchMode => "it has no such mode".into(),
        Failure::AlreadySo => "it is so already".into(),
        Failure::NoSuchItem => "that is not on it".into(),
        Failure::VolumeUnknown => "its volume is not known".into(),
        Failure::LevelUnknown => "it has not reported how it is set now".into(),
        Failure::NoSuchRoom => "Home Assistant has no such room".into(),
        Failure::NoMediaFound => "nothing was found in time".into(),
        Failure::Unavailable => "it is unavailable".into(),
        Failure::DeviceOffline => "it is offline".into(),
        Failure::ZigbeeOffline => "Zigbee2MQTT is offline".into(),
        Failure::DeviceGone => "it is no longer there".into(),
        Failure::NoRoute => "nothing is set up to carry that out".into(),
        Failure::Template(complaint) => complaint.clone(),
        Failure::OwnTopic(topic) => format!("{topic} is one of piwit's own topics"),
        Failure::Expired => "the command expired first".into(),
        Failure::NotConnected(outlet) => format!("{} is not connected", name(outlet)),
        Failure::Overloaded(outlet) => format!("too many messages wait for {}", name(outlet)),
        Failure::Unacknowledged(outlet) => {
            format!("{} did not confirm it, so it may or may not have happened", name(outlet))
        }
        Failure::NoSubscriber => "nothing listens on its topic".into(),
        Failure::Refused(Outlet::Broker, code) => format!("the broker refused it ({code})"),
        Failure::Refused(Outlet::HomeAssistant, words) => {
            format!("Home Assistant says \"{words}\"")
        }
        Failure::NotRecorded => "nothing can be saved, so it might be sent twice".into(),
        Failure::NoSuchTimer => "there is no such timer".into(),
        Failure::SeveralTimers(_) => "there are several; say its name or its length".into(),
        Failure::TimerConfirmed => "its time was confirmed; cancel it, and set it anew".into(),
        Failure::TimerOutOfRange { max_days } => {
            format!("a timer runs for 1 second to {max_days} days")
        }
        Failure::TooManyTimers(count) => format!("there are {count} timers already"),
        Failure::TimeUnknown => {
            "I don't know the time; log in to my page, or connect me to a time server".into()
        }
        Failure::TimeZoneUnknown => "I don't know the time zone; set it on the page".into(),
        Failure::TimePassed => "that time is not to come".into(),
        Failure::TooManySchedules(count) => {
            format!("there are {count} schedules and reminders already")
        }
        Failure::NothingScheduled => "nothing like that is set".into(),
        Failure::SeveralScheduled(titles) => {
            format!("there are several; say which, or all. {}", some_of(titles))
        }
        Failure::NothingToUndo => "I have done nothing for you just now".into(),
        Failure::NothingChanged => "it changed nothing".into(),
        Failure::CannotUndo(commands) => format!("I know no way back from \"{}\"", list(commands)),
        Failure::NoWayBack => "I have nothing to put it back to afterwards".into(),
        Failure::TooManyLists(count) => format!("there are {count} lists already"),
        Failure::ListFull(count) => format!("it has {count} items already"),
        Failure::ListElsewhere => "Home Assistant keeps that list".into(),
        Failure::TooManyNotes(count) => format!("there are {count} notes already"),
        Failure::SeveralNotes(notes) => format!("there are several; say which. {}", some_of(notes)),
        Failure::NoSuchNote => "there is no such note".into(),
        Failure::TimerTooShort(left) => format!("it has only {} left", duration(*left)),
    }
}

/// The end of a sentence that starts "I did not …: ".
pub fn missed(cause: &MissCause) -> String {
    match cause {
        MissCause::TimeUnknown => "the box was off, and can't tell for how long".into(),
        MissCause::DueWhileOff => "it fell due while piwit was off".into(),
        MissCause::TooLate => "piwit got to it too late".into(),
        MissCause::Interrupted => "piwit was stopped or restored around then".into(),
        MissCause::NewlyGuarded => "it needs a confirmation that it did not need then".into(),
        MissCause::DevicesChanged => "the devices are no longer those that it was set for".into(),
        MissCause::IntentGone(name) => format!("{name} is no longer there"),
        MissCause::ValuesRefused(name) => format!("{name} no longer takes those values"),
        MissCause::BadStep(why) => why.replacen("The ", "the ", 1).trim_end_matches('.').into(),
        MissCause::Failed(failure) => failed(failure),
    }
}

pub fn left_out(reason: LeftOut) -> &'static str {
    match reason {
        LeftOut::Disabled => "it is disabled",
        LeftOut::UnknownModel => "Zigbee2MQTT does not know its model",
        LeftOut::OnlySendsPresses => "it only sends button presses",
        LeftOut::NothingToDrive => "it has nothing that piwit can switch or read",
        LeftOut::MixedGroup => "it is a group that is empty or of mixed kinds",
        LeftOut::UnsupportedKind => "piwit can't drive this kind of device",
        LeftOut::NeedsCode => "it needs a code",
        LeftOut::BadTopic => "its topic is not a plain MQTT topic",
        LeftOut::BadAnnouncement => "its announcement can't be read",
        LeftOut::AimsAtPiwit => "it uses one of piwit's own topics, or one for announcements",
        LeftOut::AlreadyKnown => "a device with its name, id or command is known already",
    }
}
