//! The fields of a JSON Schema, from a text. Each value is a span of it, or what code makes of one.

use crate::engine::{Context, Pace};
use crate::models::Models;
use crate::slots::{Filled, Filler, Form, Slot, schema};
use anyhow::{Context as _, Result, ensure};
use jiff::civil::Date;
use serde::Serialize;
use serde_json::{Map, Value};
use std::rc::Rc;

/// Each takes a pass over the whole text.
const MAX_FIELDS: usize = 48;
const MAX_DEPTH: usize = 4;
/// A value that is less likely is left out, since a gap is easier to mend than a wrong value.
const LEAST_PROBABILITY: f32 = 0.6;
/// Room for the filler's prompt.
const CONTEXT_TOKENS: usize = 1024;

/// A schema's fields, each with the names that lead to it.
#[derive(Clone, Default)]
pub struct Fields(Vec<(Vec<String>, Slot)>);

#[derive(Debug, Default, Serialize)]
pub struct Extracted {
    pub json: Value,
    /// In the same shape, the words that each value came from.
    pub spans: Value,
    /// The required fields that have no value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// The fields whose words give no sure value of their type, as "3/4/27" gives no date.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unclear: Vec<String>,
}

impl Fields {
    pub fn read(schema: &Value) -> Result<Self> {
        let mut fields = Self::default();
        fields.add(&schema::inlined(schema), &[], true)?;
        ensure!(!fields.0.is_empty(), "it has no `properties`");
        Ok(fields)
    }

    fn add(&mut self, object: &Value, path: &[String], is_needed: bool) -> Result<()> {
        ensure!(path.len() < MAX_DEPTH, "it has over {MAX_DEPTH} levels");
        for (name, own, is_required) in schema::properties(object) {
            let path = [path, std::slice::from_ref(name)].concat();
            if own["properties"].is_object() {
                self.add(own, &path, is_needed && is_required)?;
                continue;
            }
            let slot = schema::slot(name, own, is_needed && is_required)
                .with_context(|| path.join("."))?;
            self.0.push((path, slot));
            ensure!(self.0.len() <= MAX_FIELDS, "it has over {MAX_FIELDS} fields");
        }
        Ok(())
    }
}

pub struct Extractor {
    models: Models,
    filler: Rc<Filler>,
    /// Made for the first request.
    context: Option<Context>,
}

impl Extractor {
    pub fn new(models: &Models, filler: Rc<Filler>) -> Self {
        Self { models: models.clone(), filler, context: None }
    }

    pub fn extract(
        &mut self,
        Fields(fields): &Fields,
        text: &str,
        today: Option<Date>,
        pace: &mut Pace,
    ) -> Result<Extracted> {
        let context = match &mut self.context {
            Some(context) => context,
            none => none.insert(Context::new(&self.models.model, CONTEXT_TOKENS)?),
        };
        let names = Vec::from_iter(fields.iter().map(|(path, _)| path.join(" ")));
        let slots = names.iter().zip(fields).map(|(name, (_, slot))| (&**name, slot)).collect();
        let filled =
            self.filler.fill(&Form { tool: None, slots, text, today }, Some(context), pace)?;
        let mut found =
            Extracted { json: Map::new().into(), spans: Map::new().into(), ..Extracted::default() };
        for ((path, slot), filled) in fields.iter().zip(filled) {
            found.add(path, slot, filled, text);
        }
        Ok(found)
    }
}

impl Extracted {
    fn add(&mut self, path: &[String], slot: &Slot, filled: Filled, text: &str) {
        let is_sure = !filled.values.is_empty() && filled.probability >= LEAST_PROBABILITY;
        let shaped =
            |mut all: Vec<Value>| if slot.several { all.into() } else { all.swap_remove(0) };
        let at = |root: &mut Value, value| {
            *path.iter().fold(root, |object, name| &mut object[name]) = value
        };
        if !filled.places.is_empty() {
            at(
                &mut self.spans,
                shaped(filled.places.iter().map(|it| text[it.clone()].into()).collect()),
            );
            self.unclear.extend((!is_sure).then(|| path.join(".")));
        }
        self.missing.extend((slot.required && !is_sure).then(|| path.join(".")));
        at(&mut self.json, if is_sure { shaped(filled.values) } else { Value::Null });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_value_goes_to_its_place_and_an_unsure_one_is_named() {
        let text = json!({"type": "string"});
        let seller = json!({"properties": {"name": text, "town": text}, "required": ["town"]});
        let Fields(fields) =
            Fields::read(&json!({"properties": {"seller": seller}, "required": ["seller"]}))
                .unwrap();
        let mut found = Extracted::default();
        for ((path, slot), (place, probability)) in fields.iter().zip([(0..3, 0.9), (4..7, 0.1)]) {
            let (values, places) = (vec!["Ona Ely"[place.clone()].into()], vec![place]);
            found.add(path, slot, Filled { values, places, probability }, "Ona Ely");
        }
        assert_eq!(found.json, json!({"seller": {"name": "Ona", "town": null}}));
        assert_eq!(
            (found.missing, found.unclear),
            (vec!["seller.town".into()], vec!["seller.town".into()])
        );
    }

    #[test]
    fn a_list_of_objects_is_refused_by_name() {
        let schema =
            json!({"properties": {"lines": {"type": "array", "items": {"type": "object"}}}});
        assert!(
            format!("{:#}", Fields::read(&schema).err().unwrap())
                .starts_with("lines: the type object")
        );
    }
}
