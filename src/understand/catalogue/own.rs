//! What only an owner's intent has: its words in a reply, and the topics of its answer.

use super::{IntentSpec, Slot, SlotType};
use crate::base::template::Template;
use crate::home::{Definition, OwnIntent, SlotRule};
use crate::language::{CUES, Message, SlotInWords, ValueKind};
use crate::understand::read::values::{SlotValue, Values};
use anyhow::{Result, ensure};

const MAX_LABEL_WORDS: usize = 8;
/// How long a response is waited for unless the intent says otherwise, in seconds.
const USUAL_TIMEOUT: u32 = 5;

impl IntentSpec {
    /// A few plain words that stand for it in a reply.
    pub fn label(&self) -> String {
        let words: Vec<_> = self.description.split_whitespace().collect();
        let short = (1..=MAX_LABEL_WORDS).contains(&words.len()) && self.description.len() <= 80;
        if short { words.join(" ").trim_end_matches('.').to_lowercase() } else { self.spoken_key() }
    }

    /// What follows "I can".
    pub fn ability(&self) -> String {
        match self.steps.is_empty() {
            true => self.label(),
            false => format!("{} {}", CUES.routine_verbs[0], self.label()),
        }
    }

    pub fn own_intent(&self, values: &Values) -> OwnIntent {
        let in_words = |(at, slot_value): (&usize, &SlotValue)| {
            let (name, slot) = self.slots.get_index(*at).expect("it is the entry's");
            let kind =
                if slot_value.duration().is_some() { ValueKind::Duration } else { kind(slot) };
            let value = slot_value.in_words(slot);
            let flag = value.parse().ok().filter(|_| slot.kind == SlotType::Boolean);
            SlotInWords { name, value, kind: flag.map_or(kind, ValueKind::Flag) }
        };
        let slots: Vec<_> = values.iter().map(in_words).collect();
        let durations = slots.iter().filter(|it| self.slots[it.name].kind == SlotType::Duration);
        let timeout = self.timeout.map_or(USUAL_TIMEOUT, |seconds| seconds.0);
        OwnIntent {
            key: Some(self.key.clone()).filter(|key| *key != self.name),
            label: Message::OwnOrder(&self.label(), &slots).to_string(),
            topic: self.topic.clone(),
            payload: self.payload.clone(),
            reply: self.reply.clone(),
            spoken: durations.map(|it| (it.name.into(), it.value.clone().into())).collect(),
            state_topic: self.state_topic.clone(),
            response: self.response_topic.clone().map(|topic| (topic, timeout)),
            is_routine: !self.steps.is_empty(),
        }
    }

    pub fn definition(&self) -> Definition {
        let rule = |(name, slot): (&String, &Slot)| SlotRule {
            name: name.clone(),
            is_required: slot.required,
            default: slot.default.clone(),
            range: slot.min.unwrap_or(f64::MIN)..=slot.max.unwrap_or(f64::MAX),
            choices: slot
                .named
                .iter()
                .filter(|_| slot.kind == SlotType::List)
                .map(|it| it.0.clone())
                .collect(),
        };
        // These are not given as they were said.
        let is_plain =
            |(_, slot): &(&String, &Slot)| slot.parts.is_none() && !slot.negate && !slot.from_max;
        Definition {
            name: self.name.clone(),
            own: self.own_intent(&Values::new()),
            steps: self.steps.clone(),
            slots: self.slots.iter().filter(is_plain).map(rule).collect(),
            confirm: self.confirm,
        }
    }

    pub fn answer_topic(&self) -> Option<&Template> {
        self.state_topic.as_ref().or(self.response_topic.as_ref())
    }

    pub(super) fn check_answer(&mut self) -> Result<()> {
        ensure!(
            self.state_topic.is_none() || self.response_topic.is_none(),
            "it has both a `state_topic` and a `response_topic`"
        );
        if let Some(topic) = self.answer_topic() {
            topic.check_topic()?;
            let unknown = topic.names().into_iter().find(|name| !self.has_slot(name));
            ensure!(unknown.is_none(), "the topic of its answer can only use its slots");
            let has_fixed_level = topic.filter().split('/').next() != Some("+");
            ensure!(has_fixed_level, "the topic of its answer must not start with a slot");
        }
        let has_value = self.answer_topic().is_some();
        let names = self.reply.iter().flat_map(Template::names);
        if let Some(name) =
            names.filter(|it| !(self.has_slot(it) || has_value && it == "value")).min()
        {
            anyhow::bail!("the reply uses {name}, which is no slot");
        }
        self.question |= self.state_topic.is_some() && self.topic.is_none();
        Ok(())
    }
}

fn kind(slot: &Slot) -> ValueKind {
    match slot.kind {
        SlotType::Integer | SlotType::Number if slot.unit.is_some() => ValueKind::Amount,
        SlotType::Integer | SlotType::Number => ValueKind::Count,
        SlotType::Duration => ValueKind::Duration,
        SlotType::Time => ValueKind::Time,
        SlotType::Text | SlotType::Date => ValueKind::Text,
        _ => ValueKind::Choice,
    }
}
