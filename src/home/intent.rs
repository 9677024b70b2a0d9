//! A command as it was understood: an action, its devices and its values.

use super::{Action, Appointment, Failure, When};
use crate::base::template::Template;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;

#[derive(Clone, Debug, Serialize)]
pub struct Intent {
    #[serde(rename = "name")]
    pub action: Action,
    /// The ids of its devices, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// The ids of devices that the words take in, and that are left on since they should stay on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spared: Vec<String>,
    pub slots: Map<String, Value>,
    #[serde(serialize_with = "crate::base::json::two_places")]
    pub confidence: f32,
    /// A person has to agree first. `Home::mark` sets this.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub confirm: bool,
    /// It changes nothing.
    #[serde(skip)]
    pub question: bool,
    #[serde(skip)]
    pub own: Option<OwnIntent>,
    /// What a timer carries out when it ends.
    #[serde(skip)]
    pub later: Vec<Intent>,
    /// The timer is to take `later` back, and the gate has yet to work out how.
    #[serde(skip)]
    pub reverts: bool,
    /// The action whose period it ends.
    #[serde(skip)]
    pub ends: Option<Action>,
    /// It takes back a mistake that the rest of its order corrects.
    #[serde(skip)]
    pub amends: bool,
    /// The time of a schedule or a reminder, as it was said.
    #[serde(skip)]
    pub when: Option<When>,
    /// What the gate has made of that time.
    #[serde(skip)]
    pub appointment: Option<Appointment>,
}

/// What it takes to carry out one of the owner's intents. Timers store it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct OwnIntent {
    /// Its heading in the intents file, where that is not its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// What it does, with its values, as an order in words.
    pub label: String,
    pub topic: Option<Template>,
    pub payload: Option<Template>,
    pub reply: Option<Template>,
    /// The slots whose values a reply gives in words, as it does a duration.
    pub spoken: Map<String, Value>,
    /// The topic whose last message the reply is filled from.
    pub state_topic: Option<Template>,
    /// The topic whose next message the reply waits for, and for how many seconds.
    pub response: Option<(Template, u32)>,
    /// It stands before the steps of a routine, and only has its name and its reply.
    pub is_routine: bool,
}

impl OwnIntent {
    /// Whether its reply is filled from a message.
    pub fn listens(&self) -> bool {
        self.state_topic.is_some() || self.response.is_some()
    }
}

impl Intent {
    pub fn new(action: Action, targets: Vec<String>, slots: Map<String, Value>) -> Self {
        let (spared, confirm, question, own, later, reverts, ends, amends, when, appointment) =
            Default::default();
        Self {
            action,
            targets,
            spared,
            slots,
            confidence: 1.0,
            confirm,
            question,
            own,
            later,
            reverts,
            ends,
            amends,
            when,
            appointment,
        }
    }

    pub fn is_routine(&self) -> bool {
        self.own.as_ref().is_some_and(|own| own.is_routine)
    }

    /// Whether it is on a note, or on a list that is no device.
    pub fn is_for_notebook(&self) -> bool {
        use Action::*;
        let is_on_a_list = matches!(
            self.action,
            ShoppingListAddItem
                | ShoppingListCompleteItem
                | ListAddItem
                | ListCompleteItem
                | ReadList
                | ClearList
        );
        is_on_a_list && self.targets.is_empty()
            || matches!(self.action, AddNote | ReadNotes | ForgetNote)
    }

    /// The slots `at` and `repeats` tell a program of it.
    pub fn set_appointment(&mut self, appointment: Appointment) {
        const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
        let days = DAYS.iter().enumerate().filter(|(at, _)| appointment.repeats.0 >> at & 1 == 1);
        self.slots.insert("at".into(), appointment.next.to_string().into());
        self.slots.insert("repeats".into(), days.map(|(_, day)| *day).collect());
        self.appointment = Some(appointment);
    }

    /// Whether it is a question that piwit answers itself, so that nothing is sent.
    pub fn only_reads(&self) -> bool {
        self.question && self.own.is_none()
    }

    /// The number in a slot that a device can't do without.
    pub fn number(&self, slot: &str) -> Result<f64, Failure> {
        self.slots.get(slot).and_then(Value::as_f64).ok_or(Failure::Unsupported)
    }

    /// The duration in the slots `hours`, `minutes` and `seconds`, each with `prefix` before it.
    pub fn seconds(&self, prefix: &str) -> f64 {
        let part = |name| {
            self.slots.get(&format!("{prefix}{name}")).and_then(Value::as_f64).unwrap_or(0.0)
        };
        part("hours") * 3600.0 + part("minutes") * 60.0 + part("seconds")
    }
}

impl fmt::Display for Intent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.action.name())?;
        self.targets.iter().try_for_each(|target| write!(f, " {target}"))?;
        self.slots.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))?;
        f.write_str(if self.confirm { " (needs confirmation)" } else { "" })
    }
}
