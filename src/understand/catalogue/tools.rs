//! An OpenAI-style `tools` file as a catalogue.

use super::slot::Values;
use super::{File, IntentSpec, Slot, SlotType};
use crate::base::files::Source;
use crate::base::json::plain;
use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toml::Spanned;

#[derive(Debug, thiserror::Error)]
#[error("the type {0} can't be a slot; use string, integer, number, boolean or an array of one")]
struct NoSlot(String);

pub(super) fn read(source: &Source) -> Result<File> {
    let json: Value = serde_json::from_str(&source.text)
        .map_err(|error| anyhow!("{}, line {}: {error}", source.name, error.line()))?;
    let tools = json.as_array().or(json["tools"].as_array()).or(json["functions"].as_array());
    let tools = tools.ok_or_else(|| source.mistake(0, "expected a list of tools"))?;
    let (mut intents, mut left_out) = (IndexMap::new(), Vec::new());
    for tool in tools {
        // Chat Completions nests the function; the Responses API does not.
        let function = tool.get("function").unwrap_or(tool);
        let name = function["name"].as_str();
        let name = name
            .with_context(|| format!("{}: tool {} has no name", source.name, intents.len() + 1))?;
        let at = source.text.rfind(&format!("\"{name}\"")).unwrap_or(0);
        let located = |problem| source.mistake(at, format!("{name}: {problem:#}"));
        let spec = match spec(tool, function, at) {
            Err(problem) if problem.is::<NoSlot>() => {
                left_out.push(format!("{}, so the tool is left out", located(problem)));
                continue;
            }
            spec => spec.map_err(located)?,
        };
        let repeated = intents.insert(Spanned::new(at..at, name.to_owned()), spec).is_some();
        ensure!(!repeated, source.mistake(at, format!("{name} is defined twice")));
    }
    ensure!(!intents.is_empty() || left_out.is_empty(), left_out.join("; "));
    Ok(File { version: None, negatives: Vec::new(), intents, left_out, routines: IndexMap::new() })
}

/// One of piwit's own keys, which may stand within the function or beside it.
fn extra<T: DeserializeOwned>(places: [&Value; 2], key: &str) -> Result<Option<T>> {
    let value = places.into_iter().find_map(|place| place.get(key).filter(|it| !it.is_null()));
    value.map(T::deserialize).transpose().with_context(|| format!("`{key}`"))
}

fn spec(tool: &Value, function: &Value, at: usize) -> Result<IntentSpec> {
    let parameters = &function["parameters"];
    let mut slots = IndexMap::new();
    for (name, schema) in parameters["properties"].as_object().into_iter().flatten() {
        let required = parameters["required"]
            .as_array()
            .is_some_and(|all| all.contains(&name.as_str().into()));
        slots.insert(
            name.clone(),
            slot(schema, required).with_context(|| format!("parameter {name}"))?,
        );
    }
    let examples = function["examples"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let places = [function, tool];
    // A payload that is JSON itself need not be written as a string.
    let payload = extra::<Value>(places, "payload")?.map(|payload| plain(&payload).try_into());
    Ok(IntentSpec {
        confirm: extra(places, "confirm")?.unwrap_or(false),
        question: extra(places, "question")?.unwrap_or(false),
        topic: extra(places, "topic")?,
        payload: payload.transpose()?,
        description: function["description"].as_str().unwrap_or_default().into(),
        written: examples.map(|text| Spanned::new(at..at, text.into())).collect(),
        slots,
        ..IntentSpec::default()
    })
}

fn slot(schema: &Value, required: bool) -> Result<Slot> {
    // Strict schemas list every parameter as required, and let the optional ones be null.
    let types =
        schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let nullable = types.iter().any(|kind| kind == "null");
    let kind = types.iter().filter_map(Value::as_str).find(|kind| *kind != "null");
    let values: Vec<_> =
        schema["enum"].as_array().into_iter().flatten().filter(|v| !v.is_null()).cloned().collect();
    let kind = match (kind, schema["format"].as_str()) {
        _ if !values.is_empty() => SlotType::List,
        (Some("string"), Some("time")) => SlotType::Time,
        (Some("string") | None, _) => SlotType::Text,
        (Some("integer"), _) => SlotType::Integer,
        (Some("number"), _) => SlotType::Number,
        (Some("boolean"), _) => SlotType::Boolean,
        (Some("array"), _) if schema["items"]["type"] != "array" => {
            let description = schema["description"].as_str().unwrap_or_default().into();
            let token = slot(&schema["items"], required && !nullable)?;
            return Ok(Slot { several: true, description, default: None, ..token });
        }
        (Some(other), _) => bail!(NoSlot(other.into())),
    };
    let synonyms: IndexMap<String, Vec<String>> =
        extra([schema; 2], "synonyms")?.unwrap_or_default();
    for value in synonyms.keys() {
        ensure!(
            values.iter().any(|known| plain(known) == *value),
            "`synonyms` has {value:?}, which is not in its `enum`"
        );
    }
    Ok(Slot {
        kind,
        synonyms,
        description: schema["description"].as_str().unwrap_or_default().into(),
        required: required && !nullable,
        default: schema.get("default").filter(|value| !value.is_null()).cloned(),
        min: schema["minimum"].as_f64(),
        max: schema["maximum"].as_f64(),
        values: Values::Plain(values),
        ..Slot::default()
    })
}
