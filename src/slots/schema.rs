//! The properties of a JSON Schema as slots.

use super::slot::{Slot, SlotType, Values};
use crate::base::json::plain;
use crate::language::{Duration, text::spoken};
use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// This also ends a schema that refers to itself.
const MAX_REFERENCES: usize = 32;

#[derive(Debug, thiserror::Error)]
#[error("the type {0} can't be a slot; use string, integer, number, boolean or an array of one")]
pub struct NoSlot(String);

/// One of piwit's own keys, from the first of these objects that has it.
pub fn extra<T: DeserializeOwned>(places: &[&Value], key: &str) -> Result<Option<T>> {
    let value = places.iter().find_map(|place| place.get(key).filter(|it| !it.is_null()));
    value.map(T::deserialize).transpose().with_context(|| format!("`{key}`"))
}

/// A schema with the definitions that it refers to in their places, as far as `MAX_REFERENCES` reaches.
pub fn inlined(root: &Value) -> Value {
    let (mut whole, mut left) = (root.clone(), MAX_REFERENCES);
    let mut open = Vec::from_iter(whole.get_mut("properties"));
    while let Some(value) = open.pop() {
        let target =
            value["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?)?.as_object());
        if let Some((own, target)) = value.as_object_mut().zip(target).filter(|_| left > 0) {
            own.remove("$ref");
            target
                .iter()
                .for_each(|(key, value)| _ = own.entry(key).or_insert_with(|| value.clone()));
            left -= 1;
        }
        match value {
            Value::Object(all) => open.extend(all.values_mut()),
            Value::Array(all) => open.extend(all),
            _ => {}
        }
    }
    whole
}

/// Each property's name and schema, and whether it is listed as required.
pub fn properties(object: &Value) -> impl Iterator<Item = (&String, &Value, bool)> {
    let all = object["properties"].as_object().into_iter().flatten();
    all.map(|(name, schema)| {
        (name, schema, list(&object["required"]).contains(&name.as_str().into()))
    })
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub fn slot(name: &str, schema: &Value, is_required: bool) -> Result<Slot> {
    // Strict schemas list every property as required, and let the optional ones be null.
    let branches = schema["anyOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
    let is_null = |kind: &Value| kind == "null";
    let required = is_required && !branches.iter().flat_map(|it| list(&it["type"])).any(is_null);
    let typed = branches.iter().find(|it| !is_null(&it["type"])).unwrap_or(schema);
    let description = schema["description"].as_str().unwrap_or_default().to_owned();
    let values = Vec::from_iter(list(&typed["enum"]).iter().filter(|it| !it.is_null()).cloned());
    let kind = match list(&typed["type"]).iter().find(|it| !is_null(it)).and_then(Value::as_str) {
        _ if !values.is_empty() => SlotType::List,
        None if typed.get("$ref").is_some() => bail!(NoSlot("$ref".into())),
        Some("string") | None => text_kind(typed["format"].as_str(), &description),
        Some("integer") => SlotType::Integer,
        Some("number") => SlotType::Number,
        Some("boolean") => SlotType::Boolean,
        Some("array") if typed["items"]["type"] != "array" => {
            let item = slot(name, &typed["items"], required)?;
            return Ok(Slot { several: true, description, default: None, ..item });
        }
        Some(other) => bail!(NoSlot(other.into())),
    };
    let synonyms: IndexMap<String, Vec<String>> = extra(&[schema], "synonyms")?.unwrap_or_default();
    for value in synonyms.keys() {
        let is_listed = values.iter().any(|known| plain(known) == *value);
        ensure!(is_listed, "`synonyms` has {value:?}, which is not in its `enum`");
    }
    let is_amount = matches!(kind, SlotType::Integer | SlotType::Number);
    let unit = [name, &description].into_iter().find_map(unit_of_time).filter(|_| is_amount);
    let (min, max, values) =
        (typed["minimum"].as_f64(), typed["maximum"].as_f64(), Values::Plain(values));
    let mut slot =
        Slot { kind, synonyms, description, required, min, max, unit, values, ..Slot::default() };
    slot.check()?;
    match schema.get("default").filter(|it| !it.is_null()) {
        Some(default) if slot.allows(default) => slot.default = Some(default.clone()),
        Some(default) => {
            log::warn!("{name} has no default, since {default} is not one of its values")
        }
        None => {}
    }
    Ok(slot)
}

/// Many schemas give a string's format only in its description.
fn text_kind(format: Option<&str>, description: &str) -> SlotType {
    let (date, time) = (description.contains("YYYY-MM-DD"), description.split_once("HH:MM"));
    let ends_at_minutes =
        |(_, after): (&str, &str)| !after.starts_with(':') && !after.contains("PM");
    match format {
        Some("date") => SlotType::Date,
        Some("time") => SlotType::Time,
        None if date && time.is_none() => SlotType::Date,
        None if time.is_some_and(ends_at_minutes) && !description.contains("YY") => SlotType::Time,
        _ => SlotType::Text,
    }
}

/// "Minutes" for `duration_minutes`, or for "How long to wait, in minutes".
fn unit_of_time(about: &str) -> Option<String> {
    let about = spoken(about);
    if about.contains("millisecond") || about.ends_with(" ms") {
        return Some("milliseconds".into());
    }
    let mut named = Duration::PARTS.into_iter().filter(|unit| about.contains(unit));
    named.next().filter(|_| named.next().is_none()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_default_that_does_not_fit_is_dropped() {
        let of = |schema| slot("x", &schema, false).unwrap().default;
        assert_eq!(of(json!({"enum": ["a", "b"], "default": "whatever"})), None);
        assert_eq!(of(json!({"type": "integer", "default": "none"})), None);
        assert_eq!(of(json!({"enum": ["a", "b"], "default": "b"})), Some(json!("b")));
    }

    #[test]
    fn a_definition_is_put_in_its_place_and_a_circle_ends() {
        let properties =
            json!({"a": {"$ref": "#/$defs/A", "description": "Own"}, "b": {"$ref": "#/$defs/B"}});
        let circle = json!({"properties": {"next": {"$ref": "#/$defs/B"}}});
        let whole = inlined(
            &json!({"properties": {"a": properties["a"]}, "$defs": {"A": {"enum": [1], "description": "A"}}}),
        );
        assert_eq!(whole["properties"]["a"], json!({"description": "Own", "enum": [1]}));
        let whole = inlined(&json!({"properties": properties, "$defs": {"B": circle}}));
        assert_eq!(whole["properties"].to_string().matches("next").count(), MAX_REFERENCES);
    }

    #[test]
    fn what_may_be_null_is_optional_and_a_description_may_give_the_format() {
        let nullable =
            json!({"anyOf": [{"type": "integer"}, {"type": "null"}], "description": "In minutes"});
        let wait = slot("wait", &nullable, true).unwrap();
        assert_eq!(
            (wait.kind, wait.required, wait.unit),
            (SlotType::Integer, false, Some("minutes".into()))
        );
        assert_eq!(text_kind(None, "As YYYY-MM-DD"), SlotType::Date);
        assert_eq!(text_kind(None, "As YYYY-MM-DD HH:MM"), SlotType::Text);
        assert_eq!(text_kind(None, "As HH:MM:SS"), SlotType::Text);
    }
}
