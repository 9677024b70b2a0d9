//! Load, faults and hostile input. `scripts/soak` runs these at their full size, and shows their figures.

mod faults;
mod hostile;
mod load;

use crate::support::*;
use serde_json::{Value, json};

/// Each ring has a topic of its own, so that a repeat can be told from another command.
const BELL: &str = "[intents.Ring]\ndescription = 'Ring the bell'\ntopic = 'bell/{{ times }}/set'\n\
    examples = ['ring the bell [2](times) times', 'sound the bell [5](times) times']\n\
    slots.times = { type = 'integer', required = true }";

fn ring(times: usize) -> Value {
    json!({ "id": times, "text": format!("ring the bell {times} times") })
}

/// In MiB. `what` is VmRSS or VmHWM.
fn memory(daemon: &Process, what: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", daemon.0.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(what)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

/// Waits for the documents to be indexed, and has a question answered from them.
fn check_answers(client: &mut Client) {
    until("an answer", || {
        let reply = client.request("ask", "How often is the intake filter replaced?");
        assert!(reply["status"] == "ok" || reply["error"]["code"] == "not_ready", "{reply}");
        reply["answer"].as_str().map(|answer| has(answer, "six months"))
    });
}
