//! A list of tools, in OpenAI's form or MCP's, as a catalogue.

use super::{File, IntentSpec};
use crate::base::files::Source;
use crate::base::json::plain;
use crate::slots::schema::{self, NoSlot, extra};
use anyhow::{Context, Result, anyhow, ensure};
use indexmap::IndexMap;
use serde_json::Value;
use toml::Spanned;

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

fn spec(tool: &Value, function: &Value, at: usize) -> Result<IntentSpec> {
    let parameters =
        ["parameters", "inputSchema", "input_schema"].iter().find_map(|key| function.get(key));
    let (places, mut slots) = (&[function, tool], IndexMap::new());
    let topic = extra(places, "topic")?;
    for (name, own, is_required) in
        schema::properties(&parameters.map(schema::inlined).unwrap_or_default())
    {
        let mut slot =
            schema::slot(name, own, is_required).with_context(|| format!("parameter {name}"))?;
        // A default is for whoever carries the tool out.
        slot.default.take_if(|_| topic.is_none() && !is_required);
        slots.insert(name.clone(), slot);
    }
    let examples = function["examples"].as_array().into_iter().flatten().filter_map(Value::as_str);
    // A payload that is JSON itself need not be written as a string.
    let payload = extra::<Value>(places, "payload")?.map(|payload| plain(&payload).try_into());
    Ok(IntentSpec {
        confirm: extra(places, "confirm")?.unwrap_or(false),
        question: extra(places, "question")?.unwrap_or(false),
        topic,
        payload: payload.transpose()?,
        description: function["description"].as_str().unwrap_or_default().into(),
        written: examples.map(|text| Spanned::new(at..at, text.into())).collect(),
        slots,
        ..IntentSpec::default()
    })
}
