//! From a decision to the intents of the reply.

use super::candidate::Candidate;
use super::check::Checked;
use super::decide::Decision;
use super::propose::{MAX_COMMANDS, MAX_INTENTS};
use super::read::names::HomeIndex;
use super::read::times::Time;
use super::read::values;
use super::{Parser, Setting, Verdict, dialogue};
use crate::engine::Pace;
use crate::home::{Action, Intent, Period};
use crate::language::{Reason, Unit};
use anyhow::Result;
use serde_json::{Map, Value};

/// How many of the owner's intents the reply to "what can you do?" names.
const MAX_NAMED_ABILITIES: usize = 12;

pub type Intents = Result<Vec<Intent>, Reason>;

impl Parser {
    pub(super) fn verdict(
        &self,
        decision: &Decision,
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Verdict> {
        let (all, verdict): (_, fn(_) -> _) = match decision {
            Decision::Act(all) => (all, Verdict::Intents),
            Decision::Guess(all) => (all, Verdict::Guess),
            Decision::Ask(all) => {
                let asked = all.iter().find_map(|it| dialogue::question(it, setting));
                let (question, choices) = asked.unwrap_or_default();
                return Ok(Verdict::Clarify(question, choices));
            }
            Decision::Decline(reason) => return Ok(Verdict::Declined(reason.clone())),
        };
        let intents = self.intents(all, setting, pace)?.and_then(|it| marked(it, setting));
        Ok(intents.map_or_else(Verdict::Declined, verdict))
    }

    /// Each routine is followed by its steps, and commands that wait for the same time share a timer.
    pub(super) fn intents(
        &self,
        all: &[Checked],
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Intents> {
        let mut intents = Vec::new();
        let start = |it: &Checked| it.timing.start.filter(|_| it.action() != Action::Remind);
        for group in all.chunk_by(|a, b| start(a) == start(b)) {
            let mut own = Vec::new();
            for candidate in group {
                let (routine, steps) = (&candidate.intent.key, &candidate.intent.steps);
                match (finished(candidate, setting), self.steps(routine, steps, setting, pace)?) {
                    (Ok(itself), Ok(steps)) => own.extend(itself.into_iter().chain(steps)),
                    (Err(reason), _) | (_, Err(reason)) => return Ok(Err(reason)),
                }
            }
            match start(&group[0]) {
                Some(start) => intents.push(timer(own, start, group[0].timing.command.as_deref())),
                None => intents.extend(own),
            }
        }
        Ok(Ok(intents))
    }
}

/// With a mark on those that are guarded, unless there are too many.
pub fn marked(mut intents: Vec<Intent>, setting: Setting) -> Intents {
    // A routine's steps have a limit of their own, and so has a list of things to note down.
    let has_own_limit = |it: &Intent| it.is_step || setting.acts && it.is_for_notebook();
    let most = if intents.iter().any(has_own_limit) { MAX_INTENTS } else { MAX_COMMANDS };
    if intents.len() > most {
        return Err(Reason::TooManyParts(most));
    }
    setting.home.home.mark(&mut intents, setting.here);
    Ok(intents)
}

/// `command` is the words for what it holds.
fn timer(later: Vec<Intent>, start: Time, command: Option<&str>) -> Intent {
    let action = if matches!(start, Time::At(_)) { Action::Schedule } else { Action::StartTimer };
    let confidence = later.iter().map(|it| it.confidence).fold(1.0, f32::min);
    let mut timer = Intent { later, confidence, ..Intent::new(action, Vec::new(), Map::new()) };
    set_time(&mut timer, start);
    timer.slots.extend(command.map(|words| ("conversation_command".into(), words.into())));
    timer
}

fn set_time(intent: &mut Intent, time: Time) {
    match time {
        Time::At(when) => intent.when = Some(when),
        Time::After(duration) => intent.slots.extend(values::parts_of(duration, "")),
    }
}

/// A candidate as it is carried out: without what should stay on, once for each value of a list, and
/// with a temperature on its thermostat's scale.
fn finished(candidate: &Checked, Setting { home, recognisers, .. }: Setting) -> Intents {
    let mut whole = Candidate::clone(candidate);
    whole.targets.spare_kept_on(home)?;
    if whole.action() == Action::Help {
        let own = recognisers.iter().flat_map(|it| &it.catalogue.specs).filter(|it| !it.built_in);
        whole.set("own", own.take(MAX_NAMED_ABILITIES).map(|it| it.ability()).collect::<Value>());
    }
    let is_change = whole.action() == Action::SetTemperatureRelative;
    if !is_change && whole.action() != Action::ClimateSetTemperature {
        let each = values::one_by_one(&whole.intent, &whole.values).into_iter();
        return Ok(each
            .map(|values| Candidate { values, ..whole.clone() }.to_intent(home))
            .collect());
    }
    let on_scale = |wanted: Unit| {
        let (mut part, is_fahrenheit) = (whole.clone(), wanted == Unit::Fahrenheit);
        part.targets.ids.retain(|id| home.devices()[*id].is_in_fahrenheit() == is_fahrenheit);
        part.values.values_mut().for_each(|value| value.rescale(wanted, is_change));
        (!part.targets.ids.is_empty()).then(|| part.to_intent(home))
    };
    Ok([Unit::Celsius, Unit::Fahrenheit].into_iter().filter_map(on_scale).collect())
}

impl Candidate {
    pub fn to_intent(&self, home: &HomeIndex) -> Intent {
        let Self { intent: spec, targets, timing, .. } = self;
        let sorted_ids = |devices: &[usize]| {
            let mut ids: Vec<_> = devices.iter().map(|id| home.devices()[*id].id.clone()).collect();
            ids.sort();
            ids
        };
        let mut slots = values::render(spec, &self.values);
        if let Some(Value::String(state)) = slots.get_mut("state").filter(|_| spec.question) {
            *state = home.state_name(&targets.ids, state);
        }
        let action = match (spec.action(), slots.contains_key("list")) {
            (Action::ShoppingListAddItem, true) => Action::ListAddItem,
            (Action::ShoppingListCompleteItem, true) => Action::ListCompleteItem,
            (action, _) => action,
        };
        let mut intent = Intent {
            spared: sorted_ids(&targets.kept_on),
            swept: sorted_ids(&targets.swept),
            confidence: self.support.confidence,
            confirm: spec.confirm,
            question: spec.question,
            own: (!spec.built_in).then(|| spec.own_intent(&self.values)),
            period: timing.end.map(|end| Period { has_begun: timing.has_begun, ..end.period() }),
            ..Intent::new(action, sorted_ids(&targets.ids), slots)
        };
        if let Some(time) = timing.start.filter(|_| intent.action == Action::Remind) {
            set_time(&mut intent, time);
        }
        intent
    }
}
