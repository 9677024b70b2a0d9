//! What each speaker last had done, as the commands that would take it back.

use super::step::Step;
use crate::home::{Action, Home, Intent, NotebookReply, Outcome, TimerReply, effect};
use crate::language::Message;
use indexmap::IndexMap;
use serde_json::{Map, Value};
use std::time::{Duration, Instant};

/// Later than this, the devices may well have been changed by other means.
const LIFE: Duration = Duration::from_secs(600);
/// Beyond this many speakers, the one who spoke longest ago is forgotten.
const MAX_SPEAKERS: usize = 256;

/// The way back from one order.
#[derive(Default)]
pub(super) struct WayBack {
    pub commands: Vec<Intent>,
    /// What can't be taken back, in words.
    pub lost: Vec<String>,
}

#[derive(Default)]
pub(super) struct History(IndexMap<String, (Instant, WayBack)>);

impl History {
    pub fn take(&mut self, speaker: &str, now: Instant) -> Option<WayBack> {
        self.0.retain(|_, (when, _)| now - *when < LIFE);
        Some(self.0.shift_remove(speaker)?.1)
    }

    pub fn put(&mut self, speaker: &str, way_back: WayBack, now: Instant) {
        if self.0.len() >= MAX_SPEAKERS {
            self.0.shift_remove_index(0);
        }
        self.0.insert(speaker.into(), (now, way_back));
    }
}

impl WayBack {
    /// From steps that have yet to be sent.
    pub fn of(steps: &[Step], home: &Home) -> Self {
        let mut this = Self::default();
        let changes = |step: &&Step| {
            let intent = &step.intent;
            let is_own_doing = intent.action == Action::Undo || intent.amends;
            !intent.question && !is_own_doing && !intent.is_routine()
        };
        for Step { intent, parts, .. } in steps.iter().rev().filter(changes) {
            let mut lost = None;
            for part in parts {
                let back = match (part.outcome(), &part.device) {
                    (Some(Outcome::Failed(_)), _) => continue,
                    (Some(Outcome::Timer(reply)), _) => of_timer(reply),
                    (Some(Outcome::Notebook(reply)), _) => Some(of_notebook(reply)),
                    (_, Some(device)) => effect::inverse(intent, device, part.before.as_ref()),
                    (_, None) => None,
                };
                match back {
                    Some(commands) => commands.into_iter().for_each(|command| this.add(command)),
                    None => {
                        let ids: &mut Vec<_> = lost.get_or_insert_default();
                        ids.extend(part.device.as_ref().map(|device| device.id.clone()));
                    }
                }
            }
            let in_words = |targets| {
                Message::Commands(home, &[Intent { targets, ..intent.clone() }]).to_string()
            };
            this.lost.extend(lost.map(in_words));
        }
        this
    }

    /// Devices that get the same command share one intent.
    pub fn add(&mut self, command: Intent) {
        let is_alike = |it: &&mut Intent| it.action == command.action && it.slots == command.slots;
        let Some(alike) = self.commands.iter_mut().find(is_alike) else {
            return self.commands.push(command);
        };
        alike.targets.extend(command.targets);
        alike.targets.sort();
        alike.targets.dedup();
    }

    /// Leaves out the devices that are about to get another command anyway.
    pub fn spare(&mut self, others: &[Intent]) {
        self.commands.retain_mut(|command| {
            let had_targets = !command.targets.is_empty();
            command.targets.retain(|id| !others.iter().any(|it| it.targets.contains(id)));
            !had_targets || !command.targets.is_empty()
        });
    }
}

fn without_device<const N: usize>(action: Action, slots: [(&str, Value); N]) -> Intent {
    Intent::new(action, Vec::new(), Map::from_iter(slots.map(|(name, value)| (name.into(), value))))
}

fn of_timer(reply: &TimerReply) -> Option<Vec<Intent>> {
    let TimerReply::Started { timer, .. } = reply else { return None };
    Some(vec![without_device(Action::CancelScheduled, [("number", timer.number.into())])])
}

fn of_notebook(reply: &NotebookReply) -> Vec<Intent> {
    let each = |action: Action, list: &str, items: &[String]| {
        let one = |item: &String| {
            without_device(action.clone(), [("item", (**item).into()), ("list", list.into())])
        };
        items.iter().map(one).collect()
    };
    let note = |action, text: &str| vec![without_device(action, [("text", text.into())])];
    match reply {
        NotebookReply::Added { list, items } => each(Action::ListCompleteItem, list, items),
        NotebookReply::Ticked { list, items } | NotebookReply::Cleared { list, items } => {
            each(Action::ListAddItem, list, items)
        }
        NotebookReply::Noted(text) => note(Action::ForgetNote, text),
        NotebookReply::Forgotten(text) => note(Action::AddNote, text),
        _ => Vec::new(),
    }
}
