//! What each speaker last had done, as the commands that would take it back.

use super::Moment;
use super::periods::Displaced;
use super::step::{Part, Step};
use crate::home::{
    Action, DeviceRef, Home, Intent, NotebookReply, Outcome, Period, Return, State, TimerReply,
    effect,
};
use crate::language::Message;
use indexmap::IndexMap;
use serde_json::{Map, Value};
use std::time::{Duration, Instant};

/// Later than this, the devices may well have been changed by other means.
const LIFE: Duration = Duration::from_secs(600);
/// Beyond this many speakers, the one who spoke longest ago is forgotten.
const MAX_SPEAKERS: usize = 256;

/// The way back from one order, last step first.
#[derive(Default)]
pub(super) struct WayBack {
    devices: Vec<DeviceBack>,
    /// For timers, lists and notes.
    others: Vec<Intent>,
    /// What can't be taken back, in words.
    lost: Vec<String>,
}

/// The way back from one command to one device.
struct DeviceBack {
    device: DeviceRef,
    /// The command itself.
    done: Intent,
    before: Option<State>,
    /// None if no way is known.
    commands: Option<Vec<Intent>>,
    /// The period that the device had until then.
    displaced: Option<Displaced>,
    /// The timer of the period that the command started.
    period: Option<u64>,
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

    /// These devices are getting a later command, so no undo may touch their periods any more.
    pub fn forget_periods(&mut self, devices: &[usize], home: &Home) {
        let all = self.0.values_mut().flat_map(|(_, way_back)| &mut way_back.devices);
        for it in all.filter(|it| it.displaced.is_some() || it.period.is_some()) {
            if home.find(&it.device).is_some_and(|at| devices.contains(&at)) {
                (it.displaced, it.period) = (None, None);
            }
        }
    }

    /// A list or a note has just been changed. No undo of an earlier change may touch the same entry.
    pub fn forget_entries(&mut self, reply: &NotebookReply) {
        let changed = of_notebook(reply);
        for (_, way_back) in self.0.values_mut() {
            way_back.others.retain(|undo| !changed.iter().any(|it| it.slots == undo.slots));
        }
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
            for part in parts {
                let back = match (part.outcome(), &part.device) {
                    (Some(Outcome::Failed(_)), _) => continue,
                    (Some(Outcome::Timer(reply)), _) => of_timer(reply),
                    (Some(Outcome::Notebook(reply)), _) => Some(of_notebook(reply)),
                    (_, Some(_)) => {
                        this.devices.extend(DeviceBack::of(intent, part, home));
                        continue;
                    }
                    (_, None) => None,
                };
                this.lost.extend(back.is_none().then(|| in_words(intent.clone(), home)));
                this.others.extend(back.into_iter().flatten());
            }
        }
        this
    }

    /// How a device was before, if the order has reached it.
    pub fn before(&self, device: usize, home: &Home) -> Option<Option<State>> {
        self.devices
            .iter()
            .rfind(|it| home.find(&it.device) == Some(device))
            .map(|it| it.before.clone())
    }

    /// The commands that cancel the timers which were set.
    pub fn of_timers(&self) -> Vec<Intent> {
        self.others.iter().filter(|command| command.action.is_about_timers()).cloned().collect()
    }

    /// The commands, and in words what can't be taken back. `spared` devices are left out.
    pub fn commands(
        &self,
        spared: &[&String],
        home: &Home,
        now: &Moment,
    ) -> (Vec<Intent>, Vec<String>) {
        let (mut commands, mut cancels, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        let mut lost = self.lost.clone();
        for back in &self.devices {
            let Some(id) = home.find(&back.device).map(|at| &home.devices()[at].id) else {
                lost.push(Message::CommandFor(&back.done, &back.device.stand_in()).to_string());
                continue;
            };
            let aimed = |intent: &Intent| Intent { targets: vec![id.clone()], ..intent.clone() };
            match back.commands(id, home, now) {
                _ if spared.contains(&id) => {}
                Some(own) if own.is_empty() => cancels.extend(back.period.map(cancellation)),
                Some(own) => commands.extend(own.iter().map(aimed)),
                None => unknown.push(aimed(&back.done)),
            }
        }
        lost.extend(Intent::merged(unknown).into_iter().map(|it| in_words(it, home)));
        (Intent::merged([commands, self.others.clone(), cancels].concat()), lost)
    }
}

impl DeviceBack {
    fn of(intent: &Intent, part: &Part, home: &Home) -> Option<Self> {
        let device = part.device.as_ref()?;
        let mut returns = intent.period.iter().flat_map(|period| &period.returns);
        let end = returns.find(|it| it.target == device.id).map(|it| it.commands.clone());
        let is_own = |it: &&Displaced| home.find(&it.hold.device) == home.number(&device.id);
        Some(Self {
            device: DeviceRef::of(device),
            done: Intent { period: None, confirm: false, ..intent.clone() },
            before: part.before.clone(),
            commands: effect::inverse(intent, device, part.before.as_ref()).or(end),
            displaced: part.displaced.iter().find(is_own).cloned(),
            period: part.period,
        })
    }

    /// A period that was displaced goes on. If it would be over by now, its end is all there is to do.
    fn commands(&self, id: &str, home: &Home, now: &Moment) -> Option<Vec<Intent>> {
        let Some(Displaced { due, hold }) = &self.displaced else { return self.commands.clone() };
        let (seconds, end) = (due.seconds_since(now), hold.end(home));
        if seconds <= 0.0 {
            return Some(end);
        }
        let mut commands = self.commands.clone().unwrap_or_default();
        let has_begun = commands.is_empty();
        let carrier = commands.pop().unwrap_or_else(|| self.done.clone());
        let returns =
            vec![Return { target: id.into(), before: hold.before.clone(), commands: end }];
        let period = Some(Period { seconds, has_begun, returns, ..Period::default() });
        commands.push(Intent { period, ..carrier });
        Some(commands)
    }
}

fn in_words(intent: Intent, home: &Home) -> String {
    Message::Commands(home, &[intent]).to_string()
}

fn without_device<const N: usize>(action: Action, slots: [(&str, Value); N]) -> Intent {
    let slots = Map::from_iter(slots.map(|(name, value)| (name.into(), value)));
    Intent { is_verbatim: true, ..Intent::new(action, Vec::new(), slots) }
}

fn cancellation(timer: u64) -> Intent {
    without_device(Action::CancelScheduled, [("number", timer.into())])
}

fn of_timer(reply: &TimerReply) -> Option<Vec<Intent>> {
    let TimerReply::Started { timer, is_repeat, .. } = reply else { return None };
    Some(Vec::from_iter((!is_repeat).then(|| cancellation(timer.number))))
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
