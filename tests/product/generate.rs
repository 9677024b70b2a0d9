//! `piwit/generate`

use crate::support::*;
use serde_json::{Value, json};

/// It has no end in sight, and each token is a pass.
pub fn endless(id: &str) -> String {
    let schema = json!({ "type": "array", "items": { "type": "integer" }, "minItems": 3000 });
    json!({ "id": id, "text": "Count.", "schema": schema, "max_tokens": 3500, "stream": true })
        .to_string()
}

#[test]
fn a_prompt_or_messages_are_answered_streamed_and_thought_about() {
    let broker = Broker::running();
    let (_daemon, mut client) = broker.serve(&[]);
    let mut generate = |request: Value| client.request("generate", request.to_string());
    let turn = |role, content| json!({ "role": role, "content": content });
    let messages = [
        turn("user", "My boat is called Marigold."),
        turn("assistant", "That is a fine name."),
        turn("user", "What is my boat called?"),
    ];
    let plain = generate(json!({ "messages": messages, "max_tokens": 30 }));
    has(plain["text"].as_str().unwrap(), "Marigold");
    assert_eq!((&plain["stage"], &plain["thought"]), (&json!("model"), &Value::Null));

    let thought = generate(
        json!({ "messages": messages, "think": true, "think_tokens": 6, "max_tokens": 4 }),
    );
    assert!(
        (1..=6).contains(&thought["thought"].as_str().unwrap().split_whitespace().count()),
        "{thought}"
    );

    let mut drawn = |seed| {
        generate(
            json!({ "prompt": "Invent a name.", "temperature": 2, "seed": seed, "max_tokens": 12 }),
        )["text"]
            .take()
    };
    let texts = [1, 2, 3, 1].map(&mut drawn);
    assert!(texts[0] == texts[3] && (texts[0] != texts[1] || texts[0] != texts[2]), "{texts:?}");

    let request = json!({ "id": 5, "text": "Repeat: 雪 ☃ 雪", "max_tokens": 12, "stream": true });
    let (mut reply, mut pieces) = (generate(request), String::new());
    while reply["status"] == "partial" && reply["id"] == 5 {
        pieces += reply["text"].as_str().unwrap();
        reply = client.json("piwit/generate/reply");
    }
    assert!(!pieces.is_empty() && reply["text"] == pieces, "{pieces} {reply}");
}

#[test]
fn what_it_cannot_do_is_refused_with_the_reason() {
    let broker = Broker::running();
    let (_daemon, mut client) = broker.serve(&[]);
    let secret = write(broker.folder.path(), "other.json", r#"{"const": "from a file"}"#);
    let held = |schema| json!({ "text": "Go.", "schema": schema });
    let twice = json!({ "oneOf": [{ "type": "boolean" }, { "enum": [true, false] }] });
    for (request, code, cause) in [
        (json!({ "text": "word ".repeat(5000) }), "too_large", "the context limit is 4096"),
        (json!({ "text": "Go.", "max_tokens": 4090 }), "too_large", "the context limit is 4096"),
        (json!({ "messages": [{ "role": "tool", "content": "" }] }), "bad_request", "`role`"),
        (held(json!({ "type": "word" })), "bad_request", "`schema` is refused"),
        (held(json!({ "type": "array", "uniqueItems": true })), "bad_request", "uniqueItems"),
        (held(json!({ "$ref": format!("file://{secret}") })), "bad_request", "`schema` is refused"),
        (held(twice), "invalid_output", "does not fit the schema"),
    ] {
        let reply = client.request("generate", request.to_string());
        assert_eq!(reply["error"]["code"], code, "{reply}");
        has(reply["error"]["message"].as_str().unwrap(), cause);
    }
    client.await_health(|health| health["model_output"]["invalid_rate"] == 1.0);
}

#[test]
fn it_gives_way_and_is_cancelled_running_or_waiting() {
    let broker = Broker::running();
    let (_daemon, mut client) = broker.serve(&[]);
    assert_eq!(client.request("generate", endless("first"))["status"], "partial");
    client.publish("piwit/generate", endless("second"));
    assert_eq!(client.request("intent", r#"{"text": "loft fan off", "ttl": 300}"#)["status"], "ok");
    assert_eq!(client.request("search", "intake filter")["status"], "ok");

    for (id, payload) in [("second", "second"), ("first", r#"{"id": "first"}"#)] {
        client.publish("piwit/generate/cancel", payload);
        let mut replies = std::iter::repeat_with(|| client.json("piwit/generate/reply"));
        let last = replies.find(|reply| reply["status"] != "partial").unwrap();
        assert_eq!((&last["id"], &last["error"]["code"]), (&json!(id), &json!("cancelled")));
    }
    assert_eq!(client.request("generate", r#"{"text": "Hi", "max_tokens": 2}"#)["status"], "ok");
    let health = client
        .await_health(|health| health["errors"]["cancelled"] == 2 && health["counts"]["ok"] == 3);
    assert!(health["context_percent"]["p99"].as_u64() > Some(0), "{health}");
    assert!(health["queue"]["wait_ms"]["p99"].is_u64() && health["shares"]["status"]["ok"] == 0.6);
}

#[test]
fn a_recursive_schema_of_many_branches_is_closed_in_time() {
    let broker = Broker::running();
    let (_daemon, mut client) = broker.serve(&[]);
    let args = json!({ "type": "array", "items": { "$ref": "#" } });
    let branch = |op| {
        json!({
            "type": "object", "properties": { "args": args, "op": { "const": format!("op{op}") } },
            "required": ["args", "op"], "additionalProperties": false,
        })
    };
    let schema = json!({ "oneOf": Vec::from_iter((0..20).map(branch)) });
    let mut deep = json!({ "args": [], "op": "op0" });
    for _ in 0..9 {
        deep = json!({ "args": [deep], "op": "op1" });
    }
    let text =
        format!("Repeat this exactly: {}", deep.to_string().replace(':', ": ").replace(',', ", "));
    let request = json!({ "text": text, "schema": schema, "max_tokens": 40 });
    let reply = client.request("generate", request.to_string());
    assert_eq!(reply["status"], "ok", "{reply}");
    assert!(reply["text"].as_str().unwrap().matches("args").count() >= 7, "{reply}");
}
