//! Our replies as Wyoming's events.

use super::frames::event;
use crate::act::{ActionResult, ResultKind};
use crate::daemon::{Body, Reply, Status};
use crate::language::Message;
use serde_json::{Value, json};

pub fn info() -> String {
    let artifact = json!({
        "name": "piwit",
        "description": "Offline commands, and answers from your documents",
        "version": env!("CARGO_PKG_VERSION"),
        "attribution": { "name": "piwit", "url": "" },
        "installed": true,
    });
    let (mut program, mut model) = (artifact.clone(), artifact);
    model["languages"] = json!(["en"]);
    (program["models"], program["supports_home_control"]) = (json!([model]), true.into());
    event("info", json!({ "intent": [program], "handle": [program] }))
}

pub fn events(reply: &Reply, context: &Value) -> String {
    let results = if let Body::Results { results, .. } = &reply.body { &results[..] } else { &[] };
    let handed: Vec<_> =
        results.iter().filter(|done| done.outcome == ResultKind::HandedOver).collect();
    if handed.is_empty() {
        let kind = match reply.status {
            Status::Ok | Status::Clarify => "handled",
            Status::Unknown => "not-recognized",
            _ => "not-handled",
        };
        let text = reply.speech.as_ref().or(reply.fault().map(|fault| &fault.message));
        return event(
            kind,
            json!({ "text": text, "context": context, "continue_conversation": reply.status == Status::Clarify }),
        );
    }
    // What piwit did itself. Without a brace, nothing in it can be a template.
    let ours = reply.speech.as_deref().unwrap_or_default().replace('{', "(").replace('}', ")");
    let intent = |(at, done): (usize, &&ActionResult)| {
        let target = done.target.as_ref().map(|id| json!({ "name": "name", "value": id }));
        let slots = done.slots.iter().map(|(name, value)| json!({ "name": name, "value": value }));
        let is_last = at + 1 == handed.len();
        let text = Message::HandedOver { action: &done.intent, is_last }.to_string();
        let text = if is_last { format!("{text} {ours}").trim().to_owned() } else { text };
        let text = Some(text).filter(|text| !text.is_empty());
        let entities: Vec<_> = target.into_iter().chain(slots).collect();
        event(
            "intent",
            json!({ "name": done.intent, "entities": entities, "text": text, "context": context }),
        )
    };
    let intents: String = handed.iter().enumerate().map(intent).collect();
    match handed.len() {
        1 => intents,
        _ => {
            event("intents-start", json!({ "context": context }))
                + &intents
                + &event("intents-stop", json!({}))
        }
    }
}
