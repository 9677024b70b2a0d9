//! Reading version 1 of the journal. It named devices by their ids, held a copy of each own intent
//! and of each routine's steps, and had the end of a period as one more timer.

use super::Journal;
use super::command::{Agreement, Command, OwnCommand, Target};
use super::notices::NoticeKind;
use super::periods::Hold;
use super::timers::Timer;
use crate::home::{Action, DeviceRef, Intent, IntentRef, Need, Switching};
use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
struct Stored {
    timers: Vec<Map<String, Value>>,
    ids: Value,
    #[serde(default)]
    notices: Vec<StoredNotice>,
}

#[derive(Deserialize)]
struct StoredNotice {
    is_miss: bool,
    json: String,
}

#[derive(Deserialize)]
struct StoredCommand {
    name: Action,
    targets: Vec<String>,
    slots: Map<String, Value>,
    confirmed: bool,
    own: Option<StoredOwn>,
    /// The action whose period it ends.
    ends: Option<Action>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredOwn {
    key: Option<String>,
    label: String,
    topic: Option<String>,
    payload: Option<String>,
    spoken: Map<String, Value>,
    is_routine: bool,
}

#[derive(Deserialize)]
struct StoredGroup {
    id: String,
    name: String,
    members: Vec<String>,
}

pub(super) fn from_version_1(content: Value) -> Result<Journal> {
    let stored: Stored = serde_json::from_value(content)?;
    let mut journal = Journal { ids: serde_json::from_value(stored.ids)?, ..Journal::default() };
    for StoredNotice { is_miss, json } in stored.notices {
        let kind = if is_miss { NoticeKind::Missed } else { NoticeKind::Finished };
        journal.notices.add(kind, serde_json::from_str(&json)?, true);
    }
    for timer in stored.timers {
        let timer = migrated(timer)?;
        // A device's newest period had taken over from its earlier ones.
        journal.timers.all.retain_mut(|earlier| {
            let was_period = earlier.is_period();
            earlier
                .holds
                .retain(|old| !timer.holds.iter().any(|new| new.device.id == old.device.id));
            earlier.is_period() == was_period
        });
        journal.timers.all.push(timer);
    }
    Ok(journal)
}

fn migrated(mut fields: Map<String, Value>) -> Result<Timer> {
    let mut take = |name| fields.remove(name).unwrap_or(json!([]));
    let commands: Vec<StoredCommand> = serde_json::from_value(take("commands"))?;
    let groups: Vec<StoredGroup> = serde_json::from_value(take("groups"))?;
    let mut timer: Timer = serde_json::from_value(fields.into())?;
    let device = |id: &String| match groups.iter().find(|group| group.id == *id) {
        Some(group) => DeviceRef::of_group(id, &group.name, &group.members),
        None => DeviceRef::of_id(id),
    };
    let mut is_step = false;
    for StoredCommand { name, targets, slots, confirmed, own, ends } in commands {
        if ends.is_some() {
            for id in &targets {
                let back = Intent::new(name.clone(), Vec::new(), slots.clone());
                let switching = Switching::of(id.split('.').next().unwrap_or_default());
                let hold = Hold {
                    is_agreed: confirmed,
                    has_fired: timer.has_fired,
                    ..Hold::new(device(id), None, &[back], switching)
                };
                timer.add_hold(hold);
            }
            continue;
        }
        let is_routine = own.as_ref().is_some_and(|own| own.is_routine);
        let own = own.map(|StoredOwn { key, label, topic, payload, spoken, .. }| {
            let makeup = topic.map(|topic| json!([topic, payload]).to_string());
            OwnCommand {
                intent: IntentRef { key: key.unwrap_or(name.to_string()), makeup },
                label,
                spoken,
            }
        });
        let is_swept = name == Action::TurnOff && targets.len() > 1;
        let targets = targets.iter().map(|id| Target { device: device(id), is_swept }).collect();
        let command = Command { action: name, targets, slots, own, lasts: None };
        let agreed = command.needs().filter(|_| confirmed).map(|on| {
            let action = matches!(on, Need::Device(_)).then(|| command.action.clone());
            Agreement { action, on }
        });
        timer.agreed.extend(agreed);
        timer.commands.extend((is_routine || !is_step).then_some(command));
        is_step |= is_routine;
    }
    timer.appointment.take_if(|_| !timer.holds.is_empty());
    // A yes was tied to its devices by a sum over all commands, of which a routine's are not kept.
    timer.fingerprint.take_if(|_| is_step || !timer.holds.is_empty());
    Ok(timer)
}
