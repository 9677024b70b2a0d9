//! Commands, lists and durations in plain words.

use super::timers;
use crate::base::json::plain;
use crate::home::{Action, Device, Home, Intent, Step};
use crate::language::Reading;
use crate::language::text::spoken;
use indexmap::IndexMap;
use serde_json::{Map, Value};

/// A longer list is cut short.
const MAX_NAMED: usize = 4;

/// Each intent's verb, that verb's participle, and the rest, with `{}` for the devices.
static VERBS: [(Action, &str, &str, &str); 41] = [
    (Action::SetTilt, "tilt", "tilting", "{} to {values}"),
    (Action::LightSet, "set", "setting", "{} to {values}"),
    (Action::SetPosition, "set", "setting", "{} to {values}"),
    (Action::FanSetSpeed, "set", "setting", "{} to {values}"),
    (Action::ClimateSetTemperature, "set", "setting", "{} to {values}"),
    (Action::ClimateSetMode, "set", "setting", "{} to {values}"),
    (Action::ClimateSetFanMode, "set", "setting", "the fan of {} to {values}"),
    (Action::HumidifierSetpoint, "set", "setting", "{} to {values}"),
    (Action::HumidifierMode, "set", "setting", "{} to {values} mode"),
    (Action::Broadcast, "announce", "announcing", "\"{values}\""),
    (Action::SetVolume, "set", "setting", "the volume of {} to {values}"),
    (Action::SetVolumeRelative, "turn", "turning", "{} {values}"),
    (Action::Toggle, "toggle", "toggling", "{}"),
    (Action::StopMoving, "stop", "stopping", "{} moving"),
    (Action::MediaPause, "pause", "pausing", "{}"),
    (Action::MediaUnpause, "resume", "resuming", "{}"),
    (Action::MediaNext, "skip", "skipping", "ahead on {}"),
    (Action::MediaPrevious, "skip", "skipping", "back on {}"),
    (Action::MediaPlayerMute, "mute", "muting", "{}"),
    (Action::MediaPlayerUnmute, "unmute", "unmuting", "{}"),
    (Action::MediaSearchAndPlay, "play", "playing", "{values} on {}"),
    (Action::VacuumStart, "start", "starting", "{}"),
    (Action::VacuumCleanArea, "send", "sending", "{} to clean {values}"),
    (Action::VacuumReturnToBase, "send", "sending", "{} to its dock"),
    (Action::LawnMowerStartMowing, "start", "starting", "{}"),
    (Action::LawnMowerDock, "send", "sending", "{} to its dock"),
    (Action::ShoppingListAddItem, "add", "adding", "{values} to the shopping list"),
    (Action::ShoppingListCompleteItem, "tick", "ticking", "{values} off the shopping list"),
    (Action::ListAddItem, "add", "adding", "{values} to {}"),
    (Action::ListCompleteItem, "tick", "ticking", "{values} off {}"),
    (Action::ListRemoveItem, "remove", "removing", "{values} from {}"),
    (Action::StartTimer, "start", "starting", "the timer"),
    (Action::Undo, "undo", "undoing", "the last command"),
    (Action::Schedule, "schedule", "scheduling", "that"),
    (Action::Remind, "set", "setting", "the reminder"),
    (Action::CancelScheduled, "cancel", "cancelling", "that"),
    (Action::ReadList, "read", "reading", "out the {list} list"),
    (Action::ClearList, "clear", "clearing", "the whole {list} list"),
    (Action::AddNote, "note", "noting", "\"{values}\""),
    (Action::ForgetNote, "delete", "deleting", "the note \"{values}\""),
    (Action::ReadNotes, "read", "reading", "out the notes"),
];

/// The same for each relative change, with the words for up and for down.
static STEPS: [(Action, [[&str; 3]; 2]); 4] = [
    (
        Action::SetBrightnessRelative,
        [["make", "making", "{} brighter"], ["make", "making", "{} dimmer"]],
    ),
    (
        Action::SetTemperatureRelative,
        [["make", "making", "{} warmer"], ["make", "making", "{} cooler"]],
    ),
    (
        Action::SetFanSpeedRelative,
        [["make", "making", "{} faster"], ["make", "making", "{} slower"]],
    ),
    (
        Action::SetPositionRelative,
        [["open", "opening", "{} further"], ["close", "closing", "{} further"]],
    ),
];

/// An action, as "turn on Lamp" and as "turning on Lamp".
pub struct Phrase {
    pub plain: String,
    pub going: String,
}

pub fn phrase(intent: &Intent, domain: &str, devices: &str, slots: &Map<String, Value>) -> Phrase {
    let stepping = STEPS.iter().find(|known| known.0 == intent.action);
    if let Some(((_, wordings), step)) = stepping.zip(Step::of(intent)) {
        let [verb, going, rest] = wordings[usize::from(step.is_down)];
        let unit = if intent.action == Action::SetTemperatureRelative { " degrees" } else { "%" };
        let by = step.size.map(|size| format!(" by {size}{unit}")).unwrap_or_default();
        let rest = rest.replace("{}", devices) + &by;
        return Phrase { plain: format!("{verb} {rest}"), going: format!("{going} {rest}") };
    }
    if let Some(topic) = asked_about(intent, devices) {
        return Phrase { plain: format!("tell {topic}"), going: format!("telling {topic}") };
    }
    let held = slots
        .get("held")
        .and_then(Value::as_array)
        .map(|names| list(&Vec::from_iter(names.iter().map(plain))));
    let leaving = held.map(|names| format!(", and leave {names} as now")).unwrap_or_default();
    let cancelling = |what: &str| Phrase {
        plain: format!("cancel {what}{leaving}"),
        going: format!("cancelling {what}{leaving}"),
    };
    let (verb, going, rest) = match (&intent.action, domain) {
        (Action::CancelScheduled, _) if slots.contains_key("title") => {
            return cancelling(&plain(&slots["title"]).replacen("The ", "the ", 1));
        }
        (Action::CancelScheduled, _) if slots.contains_key("all") => {
            return cancelling("all of those");
        }
        (Action::CancelAllTimers, _) if !slots.contains_key("area") => {
            return cancelling("all timers");
        }
        (Action::FanOscillate, _) if slots.get("oscillating") == Some(&true.into()) => {
            ("start", "starting", "{} oscillating")
        }
        (Action::FanOscillate, _) => ("stop", "stopping", "{} oscillating"),
        (Action::TurnOn, "lock") => ("lock", "locking", "{}"),
        (Action::TurnOff, "lock") => ("unlock", "unlocking", "{}"),
        (Action::TurnOn, "cover" | "valve") => ("open", "opening", "{}"),
        (Action::TurnOff, "cover" | "valve") => ("close", "closing", "{}"),
        (Action::TurnOn, "scene" | "script") => ("start", "starting", "{}"),
        (Action::TurnOn, "button" | "input_button") => ("press", "pressing", "{}"),
        (Action::TurnOn, _) => ("turn", "turning", "on {}"),
        (Action::TurnOff, _) => ("turn", "turning", "off {}"),
        (action, _) => match VERBS.iter().find(|known| known.0 == *action) {
            Some(&(_, verb, going, rest)) => (verb, going, rest),
            None => return labelled(intent, devices, slots),
        },
    };
    let list_name = slots.get("list").map_or("shopping".into(), plain);
    let own_list = format!("the {list_name} list");
    let devices = if slots.contains_key("list") { &own_list } else { devices };
    let values = slots.iter().filter(|(name, _)| !["media_class", "list"].contains(&&***name));
    let values =
        list(&values.map(|(name, value)| quantity(name, value, domain)).collect::<Vec<_>>());
    let fill = |part: &str| part.replace("{list}", &list_name).replace("{values}", &values);
    let rest: Vec<_> = rest.split("{}").map(fill).collect();
    let rest = rest.join(devices);
    Phrase { plain: format!("{verb} {rest}"), going: format!("{going} {rest}") }
}

/// What a built-in question wants to be told.
fn asked_about(intent: &Intent, devices: &str) -> Option<String> {
    Some(match (&intent.action, intent.slots.get("state")) {
        (Action::GetState, Some(state)) => {
            format!("whether {devices} is {}", spoken(&plain(state)))
        }
        (Action::GetState, None) => format!("the state of {devices}"),
        (Action::ClimateGetTemperature, _) => format!("the temperature of {devices}"),
        (Action::GetWeather, _) => "the weather".into(),
        (Action::GetCurrentTime, _) => "the time".into(),
        (Action::GetCurrentDate, _) => "the date".into(),
        (Action::TimerStatus, _) => "how long is left on the timer".into(),
        (Action::ListScheduled, _) => "what is scheduled, and the reminders".into(),
        (Action::GetBatteries, _) if intent.targets.len() == 1 => {
            format!("the battery level of {devices}")
        }
        (Action::GetBatteries, _) => "which batteries are low".into(),
        (Action::CompareRooms, _) => {
            format!("which room is the {}", plain(intent.slots.get("extreme")?))
        }
        (Action::GetOffline, _) => "which devices are offline".into(),
        (Action::GetSecurity, _) => "whether the house is locked and shut".into(),
        (Action::Help, _) => "what I can do".into(),
        _ => return None,
    })
}

/// A reading as the files in `pairs/` word their actions.
pub fn reading(reading: &Reading) -> String {
    match *reading {
        Reading::BuiltIn { intent, domain, devices } => {
            let devices = if devices.is_empty() { String::new() } else { format!("the {devices}") };
            let action = phrase(intent, domain, &devices, &intent.slots).plain;
            // A value that is still to be asked for leaves a gap.
            action.trim_end().trim_end_matches(" to").replace("  ", " something ")
        }
        Reading::Described { description, values } => {
            let description = description.split_terminator(". ").next().unwrap_or_default();
            let colon = if values.is_empty() { "" } else { ": " };
            format!("{}{colon}{}", description.trim_end_matches('.'), values.join(", "))
        }
        Reading::ByExample { name, example } => format!("{name}, as in: {example}"),
    }
}

fn labelled(intent: &Intent, devices: &str, slots: &Map<String, Value>) -> Phrase {
    let plain = match &intent.own {
        Some(own) if devices.is_empty() => own.label.clone(),
        Some(own) => format!("{} for {devices}", own.label),
        None => {
            let label = spoken(intent.action.name().trim_start_matches("Hass"))
                .replace("timer", "the timer");
            let slots =
                slots.iter().map(|(name, value)| format!("{} {}", spoken(name), plain(value)));
            let devices = [devices.to_owned()].into_iter().filter(|text| !text.is_empty());
            match Vec::from_iter(devices.chain(slots)).join(", ") {
                details if details.is_empty() => label,
                details => format!("{label} ({details})"),
            }
        }
    };
    let opening =
        if intent.question { "I have passed on the request to" } else { "all right, I will" };
    Phrase { going: format!("{opening} {plain}"), plain }
}

fn quantity(slot: &str, value: &Value, domain: &str) -> String {
    match (slot, value.as_f64()) {
        ("mode", None) => plain(value).replace('_', " "),
        (_, None) => plain(value),
        ("temperature", _) if domain == "light" => format!("{value} kelvin"),
        ("temperature", Some(degrees)) => format!("{degrees} degrees"),
        ("volume_step", Some(step)) => {
            format!("{} by {}%", if step < 0.0 { "down" } else { "up" }, step.abs())
        }
        _ => format!("{value}%"),
    }
}

/// Intents as an order, with every device named, since a person may have to agree to it.
pub fn commands(intents: &[Intent], home: &Home) -> String {
    commands_naming(intents, home, MAX_NAMED)
}

pub fn commands_in_full(intents: &[Intent], home: &Home) -> String {
    commands_naming(intents, home, usize::MAX)
}

/// `most` is how many devices of one command are named.
fn commands_naming(intents: &[Intent], home: &Home, most: usize) -> String {
    let command = |intent: &Intent| {
        if !intent.later.is_empty() {
            let time = timers::time(intent.appointment.as_ref(), intent.seconds(""));
            return format!("{} {time}", commands(&intent.later, home));
        }
        if intent.action == Action::Remind {
            let what = intent
                .slots
                .get("name")
                .map_or("sound an alarm".into(), |it| format!("remind you {}", plain(it)));
            return format!(
                "{what} {}",
                timers::time(intent.appointment.as_ref(), intent.seconds(""))
            );
        }
        if let Some(routine) = intent.own.as_ref().filter(|own| own.is_routine) {
            return format!("run the routine {}", routine.label);
        }
        let ids: Vec<_> = intent.targets.iter().filter_map(|id| home.number(id)).collect();
        let mut by_domain: IndexMap<&str, Vec<_>> = IndexMap::new();
        // Those that the question is about come first, in case the list is cut.
        let mut named: Vec<_> = ids.iter().zip(distinct_names(home, &ids)).collect();
        named.sort_by_cached_key(|(id, _)| !home.guards(intent, Some(**id), None));
        for (id, name) in named {
            by_domain.entry(&home.devices()[*id].domain).or_default().push(name);
        }
        if by_domain.is_empty() {
            by_domain.insert("", Vec::new());
        }
        let phrases = by_domain.iter().map(|(domain, names)| {
            phrase(intent, domain, &list_of_at_most(names, most), &intent.slots).plain
        });
        let command = list(&phrases.collect::<Vec<_>>());
        let Some(period) = &intent.period else { return command };
        let ends = Intent::merged(period.returns.iter().flat_map(|it| it.commands.clone()));
        match (ends.is_empty(), period.appointment.as_ref()) {
            (true, _) if !period.returns.is_empty() => command,
            (true, None) => format!("{command} for {}", duration(period.seconds)),
            (true, Some(end)) => format!("{command}, ending {}", timers::time(Some(end), 0.0)),
            (false, end) => format!(
                "{command} and {} {}",
                commands(&ends, home),
                timers::time(end, period.seconds)
            ),
        }
    };
    list(&intents.iter().map(command).collect::<Vec<_>>())
}

/// The devices' names, told apart by their rooms where they are equal.
pub fn distinct_names(home: &Home, ids: &[usize]) -> Vec<String> {
    let devices = || ids.iter().map(|id| &home.devices()[*id]);
    let name = |device: &Device| {
        let has_namesake =
            devices().any(|other| other.id != device.id && other.name == device.name);
        match &device.area {
            Some(area) if has_namesake => format!("{} in {area}", device.name),
            _ => device.name.clone(),
        }
    };
    devices().map(name).collect()
}

pub fn list(items: &[String]) -> String {
    match items {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

pub fn some_of(names: &[String]) -> String {
    list_of_at_most(names, MAX_NAMED)
}

pub fn list_of_at_most(names: &[String], most: usize) -> String {
    if names.len() <= most {
        return list(names);
    }
    format!("{} and {} more", names[..most - 1].join(", "), names.len() + 1 - most)
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn duration(seconds: f64) -> String {
    let whole = seconds.round().max(1.0) as u64;
    let parts = [(whole / 3600, "hour"), (whole / 60 % 60, "minute"), (whole % 60, "second")];
    list(
        &parts
            .iter()
            .filter(|part| part.0 > 0)
            .map(|(count, unit)| counted(*count, unit))
            .collect::<Vec<_>>(),
    )
}

pub fn sentence(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
