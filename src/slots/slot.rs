//! A slot: the kind of value that it takes, and the check that a value passes.

use crate::base::json::{plain, whole_if_it_is};
use crate::language::{Duration, PHRASES, Phrases, Quantity, Unit, ValueProblem, words};
use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_VALUES: usize = 2000;
/// No number beyond this is taken, whatever the slot's range. Whole numbers are exact up to here.
const MAX_NUMBER: f64 = 1e15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SlotType {
    #[default]
    #[serde(alias = "string")]
    Text,
    Integer,
    Number,
    Boolean,
    Duration,
    Time,
    Date,
    List,
    /// One of the rooms in the devices file.
    Area,
    /// Filled by piwit itself, and never from the words.
    Internal,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Slot {
    #[serde(rename = "type")]
    pub kind: SlotType,
    pub description: String,
    pub required: bool,
    /// Its value is an array of all that were said.
    pub several: bool,

    /// What to ask when it is required and missing.
    pub question: Option<String>,
    pub default: Option<Value>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub unit: Option<String>,
    /// A number is given with its sign turned, as in "down by 20".
    pub negate: bool,
    /// A number is counted down from `max`, as "80% closed" is 20% open.
    pub from_max: bool,
    /// A duration is given as `hours`, `minutes` and `seconds`, each with this before its name.
    pub parts: Option<String>,
    pub values: Values,
    /// Other words for plain `values`, as a tools file gives them.
    #[serde(skip)]
    pub synonyms: IndexMap<String, Vec<String>>,
    /// Each value that words can name, with those words.
    #[serde(skip)]
    pub named: Vec<(Value, Phrases)>,
}

#[derive(Clone, Deserialize)]
#[serde(
    untagged,
    expecting = "a list of values, or a table that gives each value a list of synonyms"
)]
pub enum Values {
    Plain(Vec<Value>),
    Synonyms(IndexMap<String, Vec<String>>),
}

impl Default for Values {
    fn default() -> Self {
        Self::Plain(Vec::new())
    }
}

impl Slot {
    pub fn check(&mut self) -> Result<()> {
        self.named.clear();
        let listed: Vec<(Value, Vec<String>)> = match &self.values {
            Values::Plain(values) => {
                let synonyms =
                    |value| self.synonyms.get(&plain(value)).cloned().unwrap_or_default();
                values.iter().map(|value| (value.clone(), synonyms(value))).collect()
            }
            Values::Synonyms(values) => {
                values.iter().map(|(v, words)| (json!(v), words.clone())).collect()
            }
        };
        ensure!(listed.len() <= MAX_VALUES, "it has over {MAX_VALUES} values");
        ensure!(self.min.zip(self.max).is_none_or(|(min, max)| min <= max), "`min` is above `max`");
        if self.kind == SlotType::Text && !listed.is_empty() {
            self.kind = SlotType::List;
        }
        ensure!(self.kind != SlotType::List || !listed.is_empty(), "a list needs `values`");
        for (value, mut synonyms) in listed {
            let text = plain(&value);
            let value = if self.kind == SlotType::List {
                synonyms.push(text);
                Some(value)
            } else {
                self.named_value(&text)
            };
            let Some(value) = value else {
                anyhow::bail!("one of its `values` does not fit its type or range")
            };
            self.named.push((value, synonyms.into()));
        }
        if self.kind == SlotType::Boolean && self.named.is_empty() {
            self.named =
                vec![(json!(true), PHRASES.yes.clone()), (json!(false), PHRASES.no.clone())];
        }
        let valid = self.default.as_ref().is_none_or(|default| self.allows(default));
        ensure!(valid, "its `default` does not fit its type, range or values");
        Ok(())
    }

    pub(super) fn allows(&self, value: &Value) -> bool {
        let in_range = |quantity| self.value(quantity).is_some_and(|checked| checked.is_ok());
        match (self.kind, value.as_f64()) {
            (SlotType::Integer | SlotType::Number, Some(n)) => in_range(Quantity::Number(n, None)),
            // The direction of a change whose size was not said.
            (SlotType::Integer | SlotType::Number, None) => value == "up" || value == "down",
            (SlotType::Duration, n) => {
                n.is_some_and(|n| in_range(Quantity::Duration(Duration([0.0, 0.0, n]))))
            }
            (SlotType::List, _) => self.named.iter().any(|named| named.0 == *value),
            (SlotType::Boolean, _) => value.is_boolean(),
            (SlotType::Date, _) => {
                value.as_str().is_some_and(|it| it.parse::<jiff::civil::Date>().is_ok())
            }
            (SlotType::Internal, _) => true,
            _ => value.is_string(),
        }
    }

    fn named_value(&self, text: &str) -> Option<Value> {
        match self.kind {
            SlotType::Boolean => text.parse().ok().map(Value::Bool),
            _ => self.value(Quantity::Number(text.parse().ok()?, None))?.ok(),
        }
    }

    /// The slot's unit as it would be said, where it is not one that every request may have.
    pub fn own_unit(&self) -> Option<String> {
        let unit = words(self.unit.as_ref()?).pop()?.text;
        Unit::named(&unit).is_none().then_some(unit)
    }

    /// The unit that every request may have, if that is the slot's.
    pub fn common_unit(&self) -> Option<Unit> {
        Unit::named(&words(self.unit.as_ref()?).pop()?.text)
    }

    /// None if the quantity is not of the slot's kind, or else its value or why it is refused.
    pub fn value(&self, quantity: Quantity) -> Option<Result<Value, ValueProblem>> {
        let unit = self.unit.as_ref().and_then(|unit| words(unit).pop()).map(|word| word.text);
        let number = match (self.kind, quantity) {
            (SlotType::Integer | SlotType::Number, Quantity::Number(number, said)) => {
                let own = self.common_unit();
                if said.is_some()
                    && unit.is_some()
                    && said.map(Unit::family) != own.map(Unit::family)
                {
                    return None;
                }
                if said.zip(own).is_some_and(|(a, b)| a != b && ![a, b].contains(&Unit::Degrees)) {
                    return Some(Err(ValueProblem::OtherScale));
                }
                // "Minus ten" says twice that it goes down.
                if self.negate { number.abs() } else { number }
            }
            (SlotType::Integer | SlotType::Number, Quantity::Duration(duration)) => {
                let unit = unit.filter(|unit| unit.len() > 2)?;
                let part = Duration::PARTS.iter().position(|part| part.starts_with(&unit));
                duration.seconds() / [3600.0, 60.0, 1.0][part?]
            }
            (SlotType::Duration, Quantity::Duration(duration)) => duration.seconds(),
            (SlotType::Time, Quantity::Time(minutes)) => {
                return Some(Ok(json!(format!("{:02}:{:02}", minutes / 60, minutes % 60))));
            }
            (SlotType::Time, Quantity::Number(hour @ 0.0..24.0, None)) if hour.fract() == 0.0 => {
                return self.value(Quantity::Time(hour as u32 * 60));
            }
            _ => return None,
        };
        let least = if self.kind == SlotType::Duration { 1.0 } else { -MAX_NUMBER };
        let (min, max) = (self.min.unwrap_or(least), self.max.unwrap_or(MAX_NUMBER));
        Some(if number < min {
            Err(ValueProblem::BelowMinimum { value: number, minimum: min })
        } else if number > max {
            Err(ValueProblem::AboveMaximum { value: number, maximum: max })
        } else if self.kind == SlotType::Integer && number.fract() != 0.0 {
            Err(ValueProblem::NotWhole(number))
        } else {
            let number = if self.from_max { max - number } else { number };
            Ok(whole_if_it_is(if self.negate { -number } else { number }))
        })
    }
}
