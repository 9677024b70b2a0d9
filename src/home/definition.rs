//! The owner's intents and routines as they are defined now, for what was stored with one earlier.

use super::{Home, Intent, OwnIntent};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Default, PartialEq)]
pub struct Definition {
    /// Its name in replies and events.
    pub name: String,
    /// Without any values.
    pub own: OwnIntent,
    /// The sentences that it stands for, if it is a routine.
    pub steps: Vec<String>,
    pub slots: Vec<SlotRule>,
    pub confirm: bool,
}

#[derive(Clone, PartialEq)]
pub struct SlotRule {
    pub name: String,
    pub is_required: bool,
    pub default: Option<Value>,
    pub range: std::ops::RangeInclusive<f64>,
    /// Any value will do if there are none.
    pub choices: Vec<Value>,
}

/// An intent or a routine as it was last seen.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct IntentRef {
    /// Its heading in the intents file.
    pub key: String,
    /// Its topic and payload, or its steps, by which it is known under another heading.
    pub makeup: Option<String>,
}

impl Definition {
    pub fn makeup(&self) -> Option<String> {
        match self.steps.is_empty() {
            true => self.own.makeup(),
            false => Some(json!(self.steps).to_string()),
        }
    }

    /// Gives an intent that was read earlier today's name, topics and defaults. Returns false if
    /// today's rules refuse one of its values.
    pub fn renew(&self, intent: &mut Intent) -> bool {
        let earlier = intent.own.take().filter(|_| self.steps.is_empty());
        let OwnIntent { label, spoken, .. } = earlier.unwrap_or_else(|| self.own.clone());
        intent.action = self.name.clone().into();
        intent.own = Some(OwnIntent { label, spoken, ..self.own.clone() });
        self.slots.iter().all(|rule| match (intent.slots.get(&rule.name), &rule.default) {
            (Some(Value::Array(values)), _) => values.iter().all(|value| rule.allows(value)),
            (Some(value), _) => rule.allows(value),
            (None, Some(default)) => {
                intent.slots.insert(rule.name.clone(), default.clone()).is_none()
            }
            (None, None) => !rule.is_required,
        })
    }
}

impl SlotRule {
    fn allows(&self, value: &Value) -> bool {
        value.as_f64().is_none_or(|number| self.range.contains(&number))
            && (self.choices.is_empty() || self.choices.contains(value))
    }
}

impl OwnIntent {
    pub fn makeup(&self) -> Option<String> {
        self.topic.as_ref().map(|topic| json!([topic, self.payload]).to_string())
    }
}

impl Home {
    pub fn intent_ref(&self, key: &str) -> IntentRef {
        IntentRef { key: key.into(), makeup: self.intents.get(key).and_then(Definition::makeup) }
    }

    /// The heading and the definition that a reference stands for: the one with its heading, or
    /// else the only one that does the same.
    pub fn definition(&self, wanted: &IntentRef) -> Option<(&String, &Definition)> {
        self.intents.get_key_value(&wanted.key).or_else(|| {
            let is_alike =
                |it: &(_, &Definition)| wanted.makeup.is_some() && it.1.makeup() == wanted.makeup;
            let mut alike = self.intents.iter().filter(is_alike);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    /// Brings a reference up to date. Returns whether it has changed.
    pub fn follow_intent(&self, known: &mut IntentRef) -> bool {
        let now = self.definition(known).map(|(key, _)| self.intent_ref(key));
        now.is_some_and(|now| std::mem::replace(known, now) != *known)
    }
}
