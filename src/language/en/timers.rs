//! Timers, schedules and reminders in sentences.

use super::wording::{counted, duration, list, sentence};
use super::{reasons, times};
use crate::home::{Appointment, Failure, TimerReply, TimerView};

/// A longer list is cut short.
const MAX_TOLD: usize = 10;

/// "In 5 minutes", or "tomorrow at 7:00".
pub fn time(appointment: Option<&Appointment>, seconds: f64) -> String {
    appointment.map_or_else(|| format!("in {}", duration(seconds)), times::appointment)
}

pub fn reply(reply: &TimerReply) -> String {
    match reply {
        TimerReply::Started { timer, only_as_event, .. } => {
            let when = time(timer.appointment.as_ref(), timer.seconds);
            let started = match (&timer.name, duration(timer.seconds)) {
                _ if !timer.commands.is_empty() => {
                    sentence(&format!("{when} I will {}", timer.commands))
                }
                (Some(what), _) if timer.is_reminder => {
                    sentence(&format!("{when} I will remind you {what}"))
                }
                (None, _) if timer.is_reminder => format!("The alarm goes off {when}."),
                (Some(name), length) => format!("Started the {name} timer for {length}."),
                (None, length) => format!("Started a timer for {length}."),
            };
            let caveat = " I can't reach that myself, so I will only tell your other programs.";
            started + if *only_as_event { caveat } else { "" }
        }
        TimerReply::Status(timers) if !timers.is_empty() => statuses(timers),
        TimerReply::CancelledAll(timers) if !timers.is_empty() => {
            format!("Cancelled {}.{}", counted(timers.len() as u64, "timer"), stay(timers))
        }
        TimerReply::Status(_) | TimerReply::CancelledAll(_) => {
            "There is no such timer running.".into()
        }
        TimerReply::Scheduled { timers, .. } if timers.is_empty() => {
            "Nothing of that kind is set.".into()
        }
        TimerReply::Scheduled { timers, is_stalled } => {
            let caveat = " I don't know the time, so nothing goes by the clock until it is set.";
            statuses(timers) + if *is_stalled { caveat } else { "" }
        }
        TimerReply::Cancelled(timers) if timers.len() <= MAX_TOLD => {
            format!(
                "Cancelled {}.{}",
                list(&Vec::from_iter(timers.iter().map(|it| format!("the {}", title(it))))),
                stay(timers)
            )
        }
        TimerReply::Cancelled(timers) => format!("Cancelled all {}.{}", timers.len(), stay(timers)),
    }
}

/// Follows a sentence on timers that won't end their periods. It names every device.
fn stay(timers: &[TimerView]) -> String {
    match &Vec::from_iter(timers.iter().flat_map(|timer| timer.held.clone()))[..] {
        [] => String::new(),
        [only] => format!(" {only} stays as it is now."),
        names => format!(" {} stay as they are now.", list(names)),
    }
}

pub fn owed(timer: &TimerView, why: &Failure) -> String {
    format!("I have yet to {}, and keep trying: {}.", timer.commands, reasons::failed(why))
}

fn statuses(timers: &[TimerView]) -> String {
    let more =
        (timers.len() > MAX_TOLD).then(|| format!("There are {} more.", timers.len() - MAX_TOLD));
    Vec::from_iter(timers.iter().take(MAX_TOLD).map(status).chain(more)).join(" ")
}

pub fn which(statuses: &[String]) -> String {
    let told = statuses[..statuses.len().min(MAX_TOLD)].join(" ");
    format!(
        "{told} Which do you mean: the first, or {}?",
        if statuses.len() == 2 { "the second" } else { "another" }
    )
}

/// What follows "the" in a sentence on a timer.
pub fn title(timer: &TimerView) -> String {
    let at = timer
        .appointment
        .as_ref()
        .map(|it| format!(" {}", times::appointment(it)))
        .unwrap_or_default();
    match &timer.name {
        Some(what) if timer.is_reminder => format!("reminder {what}{at}"),
        None if timer.is_reminder => format!("alarm{at}"),
        _ if timer.appointment.is_some() => format!("schedule to {}{at}", timer.commands),
        Some(name) => format!("{name} timer"),
        None if timer.commands.is_empty() => format!("timer for {}", duration(timer.seconds)),
        None => format!("timer to {}", timer.commands),
    }
}

pub fn status(timer: &TimerView) -> String {
    let state = if timer.is_paused { "is paused with" } else { "has" };
    match (&timer.appointment, &timer.hindrance) {
        (_, Some(why)) if !timer.commands.is_empty() => owed(timer, why),
        (Some(_), _) => reply(&TimerReply::Started {
            timer: timer.clone(),
            only_as_event: false,
            is_repeat: false,
        }),
        (None, _) => {
            let stays =
                if timer.is_paused { stay(std::slice::from_ref(timer)) } else { String::new() };
            format!("The {} {state} {} left.{stays}", title(timer), duration(timer.seconds_left))
        }
    }
}

pub fn finished(timer: &TimerView) -> String {
    match &timer.name {
        Some(what) if timer.is_reminder => format!("This is your reminder {what}."),
        None if timer.is_reminder => "This is your alarm.".into(),
        _ => format!("The {} has finished.", title(timer)),
    }
}
