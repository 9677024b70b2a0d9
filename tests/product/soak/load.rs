use super::{BELL, memory, ring, size};
use crate::support::*;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

const DEVICES: &str = "[[devices]]\nid = 'light.hall'\nname = 'Lantern'";
/// Ten times what the queue holds.
const BURST: usize = 640;

fn mixed(id: usize) -> (&'static str, Value) {
    let (kind, mut request) = match id % 40 {
        0 => ("ask", json!({ "text": "How often is the intake filter replaced?" })),
        1 => ("generate", json!({ "text": "Is it raining?", "schema": { "type": "boolean" } })),
        2 => ("docs/list", json!({})),
        3 => ("intent", json!({ "text": format!("the parcel {id} came yesterday") })),
        4..12 => ("search", json!({ "text": format!("filter number {id}") })),
        12..20 => ("say", ring(id)),
        _ => (
            "intent",
            json!({ "text": format!("lantern to {} percent", id % 100), "session": id.to_string() }),
        ),
    };
    (request["id"], request["reply_to"]) = (id.into(), "soak/reply".into());
    (kind, request)
}

/// Sends requests, and keeps each one's only reply.
struct Load {
    client: Client,
    sent: usize,
    replies: HashMap<u64, Value>,
}

impl Load {
    fn new(house: &House) -> Self {
        Self {
            client: Client::hearing(house.broker.port, "soak/reply"),
            sent: 0,
            replies: HashMap::new(),
        }
    }

    fn send(&mut self, count: usize) {
        for (kind, request) in (self.sent..self.sent + count).map(mixed) {
            self.client.publish(&format!("piwit/{kind}"), request.to_string());
        }
        self.sent += count;
    }

    /// Until every request has its reply, or none has come for so long.
    fn collect(&mut self, patience: Duration) {
        while self.replies.len() < self.sent {
            let Some(message) = self.client.any(patience) else { return };
            let reply: Value = serde_json::from_slice(&message.payload).unwrap();
            assert!(reply["status"] != "error" || reply["error"]["code"] == "busy", "{reply}");
            assert_eq!(self.replies.insert(reply["id"].as_u64().unwrap(), reply), None);
        }
    }

    /// In batches that fit into the queue.
    fn pace(&mut self, count: usize) {
        for _ in 0..count / 20 {
            self.send(20);
            self.collect(PATIENCE);
            assert_eq!(self.replies.len(), self.sent);
        }
    }

    fn count_by(&self, field: &str) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for reply in self.replies.values() {
            let value = reply["error"]["code"].as_str().or(reply[field].as_str());
            *counts.entry(value.unwrap().into()).or_default() += 1;
        }
        counts
    }
}

#[test]
fn each_request_of_a_flood_gets_one_reply_and_memory_stays_flat() {
    let mut house = House::new("service.ttl = 300", DEVICES, BELL);
    house.start();
    house.client.await_health(|health| health["commands"]["calibrated"] == true);
    house.client.leave();
    let (mut load, mut bell) = (Load::new(&house), Client::hearing(house.broker.port, "bell/#"));
    let (rounds, warm_up, started, mut sizes) =
        (size(3, 20), size(1, 2), Instant::now(), Vec::new());
    for _ in 0..rounds {
        load.pace(size(80, 360));
        load.send(BURST);
        load.collect(PATIENCE);
        sizes.push(memory(house.daemon.as_ref().unwrap(), "VmRSS"));
    }
    assert_eq!(load.replies.len(), load.sent);
    assert!(load.client.any(Duration::from_millis(500)).is_none());
    let counts = load.count_by("status");
    assert!(counts["busy"] > 0 && counts["ok"] > 0);

    let mut rung: Vec<_> =
        std::iter::from_fn(|| bell.any(Duration::from_millis(100))).map(|it| it.topic).collect();
    let done = load.replies.iter().filter(|(_, reply)| reply["results"][0]["outcome"] == "sent");
    let mut done: Vec<_> = done.map(|(id, _)| format!("bell/{id}/set")).collect();
    rung.sort();
    done.sort();
    assert!(!done.is_empty() && rung == done);

    let (warm, most) = (sizes[warm_up - 1], sizes[warm_up..].iter().copied().fold(0.0, f64::max));
    println!(
        "{} requests in {:.0?}: {counts:?}, {} actions",
        load.sent,
        started.elapsed(),
        done.len()
    );
    println!("Memory after warm-up: {warm:.1} MiB, and then at most {most:.1} MiB");
    assert!(most <= 1.05 * warm, "{sizes:?}");
}

#[test]
fn two_boxes_share_the_load_and_one_carries_on_alone() {
    let mut house = House::new("group = 'home'\nservice.ttl = 300", DEVICES, BELL);
    house.start();
    let (twin, _shelf) = house.start_twin();
    let (mut load, each) = (Load::new(&house), size(40, 1000));
    load.pace(each);
    let shares = load.count_by("node");
    assert!(shares.len() == 2 && shares.values().all(|count| *count > each / 4), "{shares:?}");

    load.send(20);
    drop(twin);
    house.client.unread.clear();
    while house.client.next("piwit/node/twin/status").payload != "offline" {}
    // Each lane is served in order, so these are the last replies that will come.
    for (kind, request) in
        [("say", "ring the bell 999999 times"), ("generate", r#"{"text": "a", "max_tokens": 1}"#)]
    {
        house.client.request(kind, request);
    }
    load.collect(Duration::from_secs(1));
    let lost = load.sent - load.replies.len();
    load.replies.extend((0..lost).map(|number| (u64::MAX - number as u64, Value::Null)));
    load.pace(each);
    println!(
        "Two boxes: {shares:?}. One killed with 20 in flight: {lost} lost, and {each} more answered"
    );
}

#[test]
fn output_fits_its_schema_in_every_run() {
    let text = json!({ "type": "string" });
    let object = |properties: Value| {
        let required: Vec<_> = properties.as_object().unwrap().keys().cloned().collect();
        json!({ "type": "object", "properties": properties, "required": required })
    };
    let schemas = [
        object(json!({ "name": text, "age": { "type": "integer", "minimum": 0, "maximum": 120 } })),
        object(
            json!({ "mood": { "enum": ["glad", "sad", "müde"] }, "sure": { "type": "boolean" } }),
        ),
        json!({ "type": "array", "items": object(json!({ "item": text, "kg": { "type": "number" } })), "minItems": 2 }),
        object(
            json!({ "code": { "type": "string", "pattern": "^[A-Z]{2}-[0-9]{3}$" }, "day": { "type": "string", "format": "date" } }),
        ),
        json!({ "type": "string", "minLength": 5, "maxLength": 40 }),
        json!({ "type": "number", "exclusiveMinimum": -2.5, "maximum": 99 }),
        json!({ "anyOf": [{ "type": "null" }, object(json!({ "why": text }))] }),
        object(json!({ "label": text, "parts": { "type": "array", "items": { "$ref": "#" } } })),
        json!({ "type": "object", "properties": { "a": text, "b": { "type": ["integer", "null"] } }, "additionalProperties": false }),
        json!({ "type": "object" }),
    ];
    let prompts = [
        "Ines is 41 and glad.",
        "List what is in the shed, as JSON.",
        "Write a long poem about \"rain\".",
        "¿Qué hora es? 雪",
    ];
    let broker = Broker::running();
    let (_daemon, mut client) = broker.serve(&[]);
    let (runs, mut closed) = (size(20, 200), 0);
    for run in 0..runs {
        let (schema, prompt) = (&schemas[run % 10], prompts[(run + run / 10) % 4]);
        let request = json!({
            "text": prompt, "schema": schema, "max_tokens": size(12, 8 << (run / 10 % 4)), "temperature": 1, "seed": run,
            "think": run % 7 == 0, "think_tokens": 8,
        });
        let reply = client.request("generate", request.to_string());
        let value: Value = serde_json::from_str(
            reply["text"].as_str().unwrap_or_else(|| panic!("{request} {reply}")),
        )
        .unwrap();
        let (mut compiled, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        compiler.enable_format_assertions();
        compiler.add_resource("test:/schema", schema.clone()).unwrap();
        let index = compiler.compile("test:/schema", &mut compiled).unwrap();
        assert!(
            compiled.validate(&value, index).is_ok() && reply["json"] == value,
            "{request} {reply}"
        );
        closed += usize::from(reply["finish"] == "length");
    }
    println!("{runs} of {runs} outputs fit their schema; {closed} were closed at their limit");
}
