//! The English for each message.

use super::{own_intents, reasons, reports, states, timers, wording};
use crate::home::{Action, DeviceSource, Home, Intent, MissCause};
use crate::language::Message;
use crate::language::message::MAX_CHOICES;

pub fn say(message: &Message) -> String {
    match *message {
        Message::WhichDevice(home, choices) => which_device(home, choices),
        Message::OwnOrder(label, slots) => own_intents::order(label, slots),
        Message::ClockNotSet => {
            "the box does not know the time, so its schedules wait; log in to the page, or set `time_server`"
                .into()
        }
        Message::Trial(home, intents) => {
            let asks =
                if intents.iter().any(|it| it.confirm) { ", after asking first" } else { "" };
            format!("That would {}{asks}.", wording::commands(intents, home))
        }
        Message::Switch(device, on) => {
            let intent = Intent::new(
                if on { Action::TurnOn } else { Action::TurnOff },
                Vec::new(),
                Default::default(),
            );
            wording::phrase(&intent, &device.domain, &device.name, &intent.slots).plain
        }
        Message::State(device, state) => {
            let action = if device.domain == "climate" {
                Action::ClimateGetTemperature
            } else {
                Action::GetState
            };
            let question = Intent::new(action, Vec::new(), Default::default());
            states::describe(&question, device, state, true).unwrap_or(state.value.clone())
        }
        Message::Source(None) => "added here".into(),
        Message::Source(Some(DeviceSource::HomeAssistant)) => "from Home Assistant".into(),
        Message::Source(Some(DeviceSource::Zigbee2mqtt)) => "from Zigbee2MQTT".into(),
        Message::Source(Some(DeviceSource::MqttDiscovery)) => "announced itself".into(),
        Message::Impossible(failure) => format!("That would fail: {}.", reasons::failed(failure)),
        Message::Learning => {
            "I am still learning the commands for your devices. Try again shortly.".into()
        }
        Message::WhatTime => "At what time?".into(),
        Message::Note(text) => format!("I have this note: {text}."),
        Message::Reading(reading) => wording::reading(reading),
        Message::Duration(seconds) => wording::duration(seconds),
        Message::AsideUnanswered(question) => format!("I have no answer to \"{question}\"."),
        Message::WhichValue(slot) => format!("What {slot}?"),
        Message::Declined(reason) => reasons::declined(reason),
        Message::Confirm(home, intents) => format!("Shall I {}?", wording::commands(intents, home)),
        Message::NothingDone => "All right, I have done nothing.".into(),
        Message::QuestionEnded => "That question is no longer open, so I have done nothing.".into(),
        Message::AnsweredTooEarly => {
            "That yes came before my question, so I have done nothing.".into()
        }
        Message::Expired => "That took too long, so I have done nothing.".into(),
        Message::Repeated => {
            "I have already acted on a request with this id, and won't again.".into()
        }
        Message::TooManyCommands => "There have been too many commands within a minute.".into(),
        Message::Report(home, intents) => reports::report(intents, home),
        Message::HandedOver { action, is_last } => {
            reading_template(action).unwrap_or(if is_last { "Done." } else { "" }).into()
        }
        Message::NotSaved => "I couldn't save that yet, so a restart may undo it.".into(),
        Message::Failure(failure) => reasons::failed(failure),
        Message::Commands(home, intents) => wording::commands(intents, home),
        Message::CommandFor(intent, device) => {
            wording::phrase(intent, &device.domain, &device.name, &intent.slots).plain
        }
        Message::AllKeptOn(timer) => {
            format!("I did not {}, which is now to be kept on.", timer.commands)
        }
        Message::PeriodsInDoubt(names) => format!(
            "piwit stopped while a command was on its way. That ends the timer for {}.",
            wording::list(names)
        ),
        Message::Owed(timer, why) => timers::owed(timer, why),
        Message::MissCause(cause) => wording::sentence(&reasons::missed(cause)),
        Message::Broken { title, missing: [], problem } => {
            format!("{title} can't work. {}", problem.unwrap_or_default())
        }
        Message::Broken { title, missing, .. } => {
            let verb = if missing.len() == 1 { "is" } else { "are" };
            format!("{title} needs {}, which {verb} no longer there.", wording::some_of(missing))
        }
        Message::StepTitle { routine, step } => {
            format!("The step \"{step}\" of the routine {routine}")
        }
        Message::LessonTitle { said, meant: Some(meant) } => {
            format!("The lesson that \"{said}\" means \"{meant}\"")
        }
        Message::LessonTitle { said, meant: None } => {
            format!("The lesson that \"{said}\" means nothing")
        }
        Message::GuessTitle(said) => format!("The remembered guess for \"{said}\""),
        Message::NoteTitle(text) => format!("The note \"{text}\""),
        Message::ListItem { list, item } => format!("The item \"{item}\" on the {list} list"),
        Message::TimerTitle(timer) => format!("The {}", timers::title(timer)),
        Message::TimerStatus(timer) => timers::status(timer),
        Message::TimerFinished(timer) => timers::finished(timer),
        Message::TimerMissed(timer, cause) => match (&*timer.commands, reasons::missed(cause)) {
            ("", why) => format!("The {} was missed: {why}.", timers::title(timer)),
            (commands, why) if *cause == MissCause::Interrupted => {
                format!("I was to {commands}, and can't tell whether I did: {why}.")
            }
            (commands, why) => format!("I did not {commands}: {why}."),
        },
        Message::NotInDocuments => "The documents don't say.".into(),
        Message::Working(working) => super::computed::working(working),
        Message::NotInTable(table, words) => super::computed::left_over(table, words),
        Message::AmbiguousDates(column) => format!(
            "The dates under {column} can be read day first or month first. Write them as 2027-01-31."
        ),
        Message::MixedUnits(column) => format!("The figures under {column} have different units."),
        Message::About(subject, answer) => format!("{subject}: {answer}"),
        Message::Undecided(doc) => {
            format!("But \"{doc}\" says otherwise, and I can't tell which holds.")
        }
        Message::FromArchive => "That is from a document which is marked as out of date.".into(),
        Message::WhichHalf => {
            "That was two answers. Ask for the wrong one by itself, and then correct it.".into()
        }
        Message::NothingToGoOn => "There is no earlier answer in this session.".into(),
        Message::NoFurtherStep => "That was the last step.".into(),
        Message::NoEarlierStep => "That was the first step.".into(),
        Message::NothingElse => "That is all that it says.".into(),
        Message::Inventory(count, names) => match count - names.len() {
            _ if count == 0 => "I have no documents.".into(),
            _ if count == 1 => format!("I have one document: {}.", names[0]),
            0 => format!("I have {count} documents: {}.", wording::list(names)),
            more => format!("I have {count} documents: {} and {more} more.", names.join(", ")),
        },
        Message::Corrected(question, Some(answer)) => {
            format!("From now on, my answer to \"{question}\" is: {answer}.")
        }
        Message::Corrected(question, None) => format!(
            "I won't give that answer to \"{question}\" again. If you know the right one, tell me."
        ),
        Message::CorrectionTitle(question) => format!("The correction for \"{question}\""),
        Message::CorrectionTakenBack(question) => {
            format!("I have taken back the correction for \"{question}\".")
        }
        Message::NoCorrection => "There is no correction to take back.".into(),
        Message::TooManyCorrections(limit) => {
            format!("I can keep only {limit} corrections. Take some back first.")
        }
        Message::LeftOutTitle(name) => format!("The mark that leaves {name} out of answers"),
        Message::CannotNote => "Nothing is stored: only `piwit serve` keeps notes.".into(),
        Message::Welcome => "You're welcome.".into(),
        Message::NoLabel => "None of the labels is likely enough.".into(),
        Message::FieldsMissing(names) => {
            format!("The text gives no sure value for {}.", wording::list(names))
        }
        Message::WhichTimer(statuses) => timers::which(statuses),
        Message::WhichMode(names) => format!("Shall {} heat or cool?", wording::some_of(names)),
        Message::Unchanged(name) => format!("{name} has not reported a change."),
        Message::LeftOut(reason) => reasons::left_out(reason).into(),
        Message::NearestPlace(doc, Some(page)) => {
            format!("I'm not sure. Page {page} of \"{doc}\" looks closest.")
        }
        Message::NearestPlace(doc, None) => format!("I'm not sure. \"{doc}\" looks closest."),
        Message::WhichProduct([first, second]) => format!("The {first} or the {second}?"),
        Message::DocumentsUnread(files) => {
            format!("No answer yet; {files} files are still unread.")
        }
        Message::NoCatalogue => "There are no devices or intents yet.".into(),
        Message::Starting => "piwit is starting; wait for `online`.".into(),
        Message::Stopping => "piwit is stopping.".into(),
    }
}

fn which_device(home: &Home, choices: &[usize]) -> String {
    if choices.len() > MAX_CHOICES {
        return "Which one, or in which room?".into();
    }
    match &wording::distinct_names(home, choices)[..] {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}?", others.join(", ")),
        only => format!("Do you mean {}?", only.concat()),
    }
}

/// Home Assistant runs an intent's text as a template.
fn reading_template(action: &Action) -> Option<&'static str> {
    Some(match action {
        Action::GetState | Action::GetWeather => "{{ state.name }} is {{ state.state_with_unit }}.",
        Action::ClimateGetTemperature => {
            "It is {{ state.attributes.get('current_temperature', state.state) }} degrees."
        }
        Action::TimerStatus => {
            "{% for timer in slots.timers %}{{ timer.hours_left * 60 + timer.minutes_left }} minutes and \
             {{ timer.seconds_left }} seconds are left. {% else %}There is no timer.{% endfor %}"
        }
        _ => return None,
    })
}
