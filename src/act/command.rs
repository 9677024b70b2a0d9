//! A command as it is stored for later. It names its devices and its intent by identity, and gets
//! its topics, and the guard's ruling, only when it is due.

use crate::home::{
    Action, Definition, DeviceRef, Home, Intent, IntentRef, MissCause, Need, OwnIntent, Period,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct Command {
    #[serde(rename = "name")]
    pub action: Action,
    pub targets: Vec<Target>,
    pub slots: Map<String, Value>,
    pub own: Option<OwnCommand>,
    /// The seconds for which it holds, if it starts a period.
    pub lasts: Option<f64>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct Target {
    pub device: DeviceRef,
    /// The words only took it in with others, so it is spared if it is to be kept on by then.
    pub is_swept: bool,
}

/// What only one of the owner's intents or routines has.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct OwnCommand {
    pub intent: IntentRef,
    /// It in words, with its values.
    pub label: String,
    pub spoken: Map<String, Value>,
}

/// What a person has said yes to. It covers no other device, and no other topic or steps.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct Agreement {
    /// None for a period, whose end was agreed to as well.
    pub action: Option<Action>,
    pub on: Need,
}

impl Target {
    pub fn all(intent: &Intent, home: &Home) -> Vec<Self> {
        let target =
            |id: &String| Self { device: home.device_ref(id), is_swept: intent.swept.contains(id) };
        intent.targets.iter().map(target).collect()
    }
}

impl Command {
    pub fn of(intent: &Intent, home: &Home) -> Self {
        let own = intent.own.as_ref().zip(intent.own_key()).map(|(own, key)| OwnCommand {
            intent: home.intent_ref(key),
            label: own.label.clone(),
            spoken: own.spoken.clone(),
        });
        Self {
            action: intent.action.clone(),
            targets: Target::all(intent, home),
            slots: intent.slots.clone(),
            own,
            lasts: intent.period.as_ref().map(|period| period.seconds),
        }
    }

    /// As today's files have it, for those of its devices that are there.
    pub fn intent(&self, home: &Home) -> Result<Intent, MissCause> {
        let found = self
            .targets
            .iter()
            .filter_map(|it| Some(home.devices()[home.find(&it.device)?].id.clone()));
        let mut intent = Intent {
            period: self.lasts.map(|seconds| Period { seconds, ..Period::default() }),
            ..Intent::new(self.action.clone(), found.collect(), self.slots.clone())
        };
        intent.targets.sort();
        let Some(OwnCommand { intent: wanted, label, spoken }) = self.own.clone() else {
            return Ok(intent);
        };
        let (key, definition) =
            home.definition(&wanted).ok_or(MissCause::IntentGone(wanted.key))?;
        intent.own = Some(OwnIntent { label, spoken, ..OwnIntent::default() });
        definition.renew(&mut intent).then_some(intent).ok_or(MissCause::ValuesRefused(key.clone()))
    }

    pub fn needs(&self) -> impl Iterator<Item = Need> {
        let devices = self.targets.iter().map(|target| Need::Device(target.device.clone()));
        devices.chain(self.own.iter().map(|own| Need::Intent(own.intent.clone())))
    }

    /// Takes in renames. Returns whether there were any.
    pub fn follow(&mut self, home: &Home) -> bool {
        let is_renamed = self.own.as_mut().is_some_and(|own| home.follow_intent(&mut own.intent));
        self.targets.iter_mut().fold(is_renamed, |so_far, it| home.follow(&mut it.device) | so_far)
    }
}

impl Agreement {
    /// For intents that a person has just confirmed.
    pub fn all(intents: &[Intent], home: &Home) -> Vec<Self> {
        let mut all = Vec::new();
        for intent in intents.iter().filter(|intent| intent.confirm) {
            let action = Some(intent.action.clone()).filter(|_| intent.period.is_none());
            let targets = intent.targets.iter().filter_map(|id| home.number(id));
            let devices = targets
                .flat_map(|at| home.reached_by(at))
                .map(|it| Need::Device(DeviceRef::of(it)));
            all.extend(devices.map(|on| Self { action: action.clone(), on }));
            let own = intent.own_key().map(|key| Need::Intent(home.intent_ref(key)));
            all.extend(own.map(|on| Self { action: None, on }));
            all.extend(Self::all(&intent.later, home));
        }
        all
    }

    /// Takes in renames, but no change to what an intent does. Returns whether there were any.
    pub fn follow(&mut self, home: &Home) -> bool {
        match &mut self.on {
            Need::Device(device) => home.follow(device),
            Need::Intent(intent) => {
                let is_unchanged = |it: (_, &Definition)| {
                    intent.makeup.is_none() || it.1.makeup() == intent.makeup
                };
                home.definition(intent).is_some_and(is_unchanged) && home.follow_intent(intent)
            }
        }
    }

    /// Whether these cover all that needs confirmation in an intent which has been marked.
    pub fn cover(all: &[Self], intent: &Intent, area: Option<&str>, home: &Home) -> bool {
        let is_agreed = |at: usize| {
            all.iter().any(|Self { action, on }| {
                matches!(on, Need::Device(device) if home.find(device) == Some(at))
                    && action
                        .as_ref()
                        .is_none_or(|action| *action == intent.action && intent.period.is_none())
            })
        };
        let is_own_agreed = |key: &str| {
            let now = home.intent_ref(key);
            all.iter().any(|it| match &it.on {
                Need::Intent(then) => {
                    then.makeup == now.makeup && home.definition(then).is_some_and(|it| it.0 == key)
                }
                Need::Device(_) => false,
            })
        };
        let is_target_agreed = |id: &String| {
            let alone =
                &mut [Intent { targets: vec![id.clone()], confirm: false, ..intent.clone() }];
            alone
                .iter_mut()
                .flat_map(|it| &mut it.period)
                .for_each(|it| it.returns.retain(|it| it.target == *id));
            home.mark_for_later(alone, area);
            let Some(target) = home.number(id).filter(|_| alone[0].confirm) else { return true };
            // A group's yes does not cover a guarded member that it has got since.
            let members = home.reached_by(target).filter_map(|it| home.number(&it.id));
            is_agreed(target) && members.filter(|at| home.is_protected(*at)).all(is_agreed)
        };
        !intent.confirm
            || intent.own_key().is_none_or(is_own_agreed)
                && intent.targets.iter().all(is_target_agreed)
                && intent.later.iter().all(|later| Self::cover(all, later, area, home))
    }
}
