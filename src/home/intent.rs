//! A command as it was understood: an action, its devices and its values.

use super::{Action, Appointment, Failure, State, When};
use crate::base::template::Template;
use serde::Serialize;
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
    /// The targets that the words only take in with others, so that `keep_on` would spare them.
    #[serde(skip)]
    pub swept: Vec<String>,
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
    /// It holds only for a while.
    #[serde(skip)]
    pub period: Option<Period>,
    /// It is a step of the routine before it.
    #[serde(skip)]
    pub is_step: bool,
    /// Its text is just one item or note, word for word, as an undo gives it.
    #[serde(skip)]
    pub is_verbatim: bool,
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

/// How long a command holds, as in "for ten minutes" or "until 7".
#[derive(Clone, Debug, Default)]
pub struct Period {
    /// Its length, unless it lasts `until` a time.
    pub seconds: f64,
    pub until: Option<When>,
    /// What the gate has made of that time.
    pub appointment: Option<Appointment>,
    /// The command was given just before, so a device that has obeyed is not sent it again.
    pub has_begun: bool,
    /// One for each target, once the gate has worked them out.
    pub returns: Vec<Return>,
}

/// How one device goes back at the end of a period.
#[derive(Clone, Debug)]
pub struct Return {
    pub target: String,
    /// How it was before, if that is known.
    pub before: Option<State>,
    /// There are none if the period leaves it as it was before.
    pub commands: Vec<Intent>,
}

/// What it takes to carry out one of the owner's intents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnIntent {
    /// Its heading in the intents file, where that is not its name.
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
        Self {
            action,
            targets,
            spared: Vec::new(),
            swept: Vec::new(),
            slots,
            confidence: 1.0,
            confirm: false,
            question: false,
            own: None,
            later: Vec::new(),
            period: None,
            is_step: false,
            is_verbatim: false,
            amends: false,
            when: None,
            appointment: None,
        }
    }

    /// The same commands, with those that differ only in their devices made one.
    pub fn merged(commands: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for command in commands {
            let is_alike = |it: &&mut Self| {
                it.does_the_same(&command) && it.period.is_none() && command.period.is_none()
            };
            match all.iter_mut().find(is_alike) {
                Some(alike) => {
                    alike.targets.extend(command.targets);
                    alike.targets.sort();
                    alike.targets.dedup();
                }
                None => all.push(command),
            }
        }
        all
    }

    /// Whether the two differ at most in their devices.
    pub fn does_the_same(&self, other: &Self) -> bool {
        self.action == other.action && self.slots == other.slots
    }

    /// What switches its devices the other way, if it switches them.
    pub fn opposite(&self) -> Option<Self> {
        let action = match self.action {
            Action::TurnOn => Action::TurnOff,
            Action::TurnOff => Action::TurnOn,
            _ => return None,
        };
        Some(Self::new(action, self.targets.clone(), Map::new()))
    }

    /// Its heading in the intents file, if it is one of the owner's.
    pub fn own_key(&self) -> Option<&str> {
        Some(self.own.as_ref()?.key.as_deref().unwrap_or(self.action.name()))
    }

    pub fn starts_a_timer(&self) -> bool {
        matches!(self.action, Action::StartTimer | Action::Schedule | Action::Remind)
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
