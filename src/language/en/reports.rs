//! What really came of an order, in sentences.

use super::wording::{commands, commands_in_full, list, phrase, sentence, some_of};
use super::{help, notebook, own_intents, reasons, states, surveys, timers};
use crate::base::json::plain;
use crate::home::{Action, Arrival, DeviceReport, Home, Intent, IntentReport, Outcome};
use indexmap::IndexMap;

pub fn report(intents: &[IntentReport], home: &Home) -> String {
    let mut sentences = Vec::new();
    let has_failed =
        |it: &IntentReport| it.devices.iter().any(|it| matches!(it.outcome, Outcome::Failed(_)));
    // A routine's own reply stands for all that it sends, as long as all goes well.
    let has_own_reply =
        |it: &IntentReport| it.intent.is_routine() && own_intents::reply(it).is_some();
    let is_summed_up = intents.iter().any(has_own_reply) && !intents.iter().any(has_failed);
    for whole @ IntentReport { intent, devices, .. } in &with_lists_merged(intents) {
        if intent.is_routine() != is_summed_up && !intent.question {
            sentences.extend(ended_periods(whole, home));
            continue;
        }
        if let Some(reply) = own_intents::reply(whole).or_else(|| remark(whole, home)) {
            sentences.extend([reply].into_iter().chain(ended_periods(whole, home)));
            continue;
        }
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
            sentences.push(
                surveys::answer(intent, &readings)
                    .unwrap_or_else(|| states::answer(intent, &readings)),
            );
        }
        sentences.extend(ended_periods(whole, home).into_iter().chain(period_end(whole, home)));
        let spared = [intent].into_iter().chain(&intent.later).flat_map(|it| &it.spared);
        let spared: Vec<_> = spared.filter_map(|id| Some(home.device(id)?.name.clone())).collect();
        if !spared.is_empty() {
            sentences.push(format!("I am leaving {} on.", some_of(&spared)));
        }
    }
    sentences.retain(|sentence| !sentence.is_empty());
    sentences.join(" ")
}

/// Names every device, since one that goes unnamed would stay on unsaid.
fn ended_periods(report: &IntentReport, home: &Home) -> Option<String> {
    let ended =
        report.ends_periods.iter().filter(|it| report.arrival(it.0.as_deref()) != Arrival::No);
    let ends = Intent::merged(ended.flat_map(|it| it.1.clone()));
    (!ends.is_empty()).then(|| format!("That ends the timer to {}.", commands_in_full(&ends, home)))
}

/// What comes at the end of the period that a command has started.
fn period_end(report: &IntentReport, home: &Home) -> Option<String> {
    let period = report.intent.period.as_ref()?;
    let started = Vec::from_iter(
        period.returns.iter().filter(|it| report.arrival(Some(&it.target)) == Arrival::Yes),
    );
    let ends = Intent::merged(started.iter().flat_map(|it| it.commands.clone()));
    let when = timers::time(period.appointment.as_ref(), period.seconds);
    match (&started[..], &ends[..]) {
        ([], _) => None,
        (_, []) => Some("That is how it was before, so it stays that way.".into()),
        (_, ends) => Some(sentence(&format!("{when} I will {}", commands(ends, home)))),
    }
}

/// Several things that went on one list, or came off it, share a sentence.
fn with_lists_merged(intents: &[IntentReport]) -> Vec<IntentReport> {
    let mut all = intents.to_vec();
    all.dedup_by(|next, kept| match (&next.devices[..], &mut kept.devices[..]) {
        (
            [DeviceReport { outcome: Outcome::Notebook(next), .. }],
            [DeviceReport { outcome: Outcome::Notebook(kept), .. }],
        ) => notebook::merged(kept, next).map(|both| *kept = both).is_some(),
        _ => false,
    });
    all
}

/// For an intent that does nothing but say something.
fn remark(IntentReport { intent, .. }: &IntentReport, home: &Home) -> Option<String> {
    let texts = |slot| Some(Vec::from_iter(intent.slots.get(slot)?.as_array()?.iter().map(plain)));
    match intent.action {
        Action::Help => Some(help::abilities(home, &texts("own").unwrap_or_default())),
        Action::Undo => Some(format!("I can't take back \"{}\".", list(&texts("lost")?))),
        _ => None,
    }
}

fn tell(intent: &Intent, report: &DeviceReport, devices: &str) -> String {
    let domain = report.device.as_ref().map_or("", |device| &device.domain);
    let action = phrase(intent, domain, devices, &report.slots);
    match &report.outcome {
        Outcome::Sent => sentence(&action.going),
        Outcome::Timer(reply) => timers::reply(reply),
        Outcome::Notebook(reply) => notebook::reply(reply),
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
        Outcome::HandedOver | Outcome::Read(_) | Outcome::Told => String::new(),
        Outcome::Failed(failure) => {
            format!("I couldn't {}: {}.", action.plain, reasons::failed(failure))
        }
    }
}
