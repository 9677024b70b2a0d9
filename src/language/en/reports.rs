//! What really came of an order, in sentences.

use super::wording::{counted, duration, phrase, sentence, some_of};
use super::{reasons, states};
use crate::home::{
    Action, DeviceReport, Home, Intent, IntentReport, Outcome, TimerReply, TimerView,
};
use indexmap::IndexMap;

pub fn report(intents: &[IntentReport], home: &Home) -> String {
    let mut sentences = Vec::new();
    for IntentReport { intent, devices, .. } in intents {
        // Devices that fared alike share a sentence. The key is that sentence, without their names.
        let mut alike: IndexMap<String, (&DeviceReport, Vec<String>)> = IndexMap::new();
        let mut readings = Vec::new();
        for report in devices {
            if let (Outcome::Read(state), Some(device)) = (&report.outcome, &report.device) {
                readings.push((device, state.as_ref()));
            } else {
                let (_, names) =
                    alike.entry(tell(intent, report, "")).or_insert((report, Vec::new()));
                names.extend(report.device.as_ref().map(|device| device.name.clone()));
            }
        }
        sentences
            .extend(alike.values().map(|(report, names)| tell(intent, report, &some_of(names))));
        if !readings.is_empty() {
            sentences.push(states::answer(intent, &readings));
        }
        let spared = [intent].into_iter().chain(&intent.later).flat_map(|it| &it.spared);
        let spared: Vec<_> = spared.filter_map(|id| Some(home.device(id)?.name.clone())).collect();
        if !spared.is_empty() {
            sentences.push(format!("I am leaving {} on.", some_of(&spared)));
        }
    }
    sentences.retain(|sentence| !sentence.is_empty());
    sentences.join(" ")
}

fn tell(intent: &Intent, report: &DeviceReport, devices: &str) -> String {
    let domain = report.device.as_ref().map_or("", |device| &device.domain);
    let action = phrase(intent, domain, devices, &report.slots);
    match &report.outcome {
        Outcome::Sent => sentence(&action.going),
        Outcome::Timer(reply) => timer_reply(reply),
        Outcome::Clock { local, is_true } => {
            let form =
                if intent.action == Action::GetCurrentDate { "%A, %-d %B %Y" } else { "%-H:%M" };
            match local.strftime(form) {
                now if *is_true => format!("It is {now}."),
                now => format!("By my clock it is {now}, but nothing has set that clock."),
            }
        }
        Outcome::PassedOn => {
            format!("I can't {} myself, so I only passed it on as an event.", action.plain)
        }
        // Home Assistant speaks for itself, and readings are told together.
        Outcome::HandedOver | Outcome::Read(_) => String::new(),
        Outcome::Failed(failure) => {
            format!("I couldn't {}: {}.", action.plain, reasons::failed(failure))
        }
    }
}

fn timer_reply(reply: &TimerReply) -> String {
    match reply {
        TimerReply::Started { timer, only_as_event } => {
            let started = match (&timer.name, duration(timer.seconds)) {
                (_, length) if !timer.commands.is_empty() => {
                    format!("In {length} I will {}.", timer.commands)
                }
                (Some(name), length) => format!("Started the {name} timer for {length}."),
                (None, length) => format!("Started a timer for {length}."),
            };
            let caveat = " I have no link for that, so I will only pass it on as an event.";
            started + if *only_as_event { caveat } else { "" }
        }
        TimerReply::Status(timers) if !timers.is_empty() => {
            Vec::from_iter(timers.iter().map(status)).join(" ")
        }
        TimerReply::Status(_) | TimerReply::CancelledAll(0) => {
            "There is no such timer running.".into()
        }
        TimerReply::Cancelled(timer) => format!("Cancelled the {}.", title(timer)),
        TimerReply::CancelledAll(count) => {
            format!("Cancelled {}.", counted(*count as u64, "timer"))
        }
    }
}

/// What follows "the" in a sentence on a timer.
pub fn title(timer: &TimerView) -> String {
    match &timer.name {
        Some(name) => format!("{name} timer"),
        None if timer.commands.is_empty() => format!("timer for {}", duration(timer.seconds)),
        None => format!("timer to {}", timer.commands),
    }
}

pub fn status(timer: &TimerView) -> String {
    let state = if timer.is_paused { "is paused with" } else { "has" };
    format!("The {} {state} {} left.", title(timer), duration(timer.seconds_left))
}
