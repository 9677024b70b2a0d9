//! A made-up workshop in two sizes, and a request of each kind for it. No rule or example of
//! piwit's was written with these in mind.

use crate::base::files;
use anyhow::Result;
use serde_json::{Map, Value, json};
use std::path::Path;

const PLACES: [&str; 5] = ["Forge", "Dairy", "Mill", "Tannery", "Brewhouse"];
const MACHINES: [&str; 8] =
    ["lathe", "bandsaw", "compressor", "winch", "grinder", "press", "auger", "sifter"];
const PARTS: [&str; 10] = [
    "belt", "bearing", "gasket", "spindle", "nozzle", "clutch", "pulley", "brush", "chain", "seal",
];

#[derive(Clone, Copy)]
pub struct Size {
    pub name: &'static str,
    devices: usize,
    manuals: usize,
    rows: usize,
    /// Of tools, labels and fields.
    choices: usize,
    /// In a text that comes with a request.
    sections: usize,
    written_tokens: usize,
}

pub const SIZES: [Size; 2] = [
    Size {
        name: "small",
        devices: 10,
        manuals: 3,
        rows: 50,
        choices: 3,
        sections: 1,
        written_tokens: 16,
    },
    Size {
        name: "large",
        devices: 1000,
        manuals: 100,
        rows: 5000,
        choices: 20,
        sections: 20,
        written_tokens: 128,
    },
];

/// A kind of request, and how each interface takes it.
pub struct Kind {
    pub name: &'static str,
    pub topic: &'static str,
    /// Below the page's `/api`.
    pub path: Option<&'static str>,
    pub subcommand: Option<&'static str>,
    /// The requests of one round, which differ with its number. The last is timed.
    pub requests: fn(Size, usize) -> Vec<Value>,
}

#[rustfmt::skip]
pub const KINDS: [Kind; 10] = [
    Kind { name: "command", topic: "say", path: Some("say"), subcommand: Some("parse"), requests: |size, n| vec![command(size, n)] },
    Kind { name: "follow_up", topic: "say", path: Some("say"), subcommand: Some("parse"), requests: follow_up },
    Kind { name: "question", topic: "ask", path: Some("say"), subcommand: Some("ask"), requests: question },
    Kind { name: "table", topic: "ask", path: Some("say"), subcommand: Some("ask"), requests: table_question },
    Kind { name: "tool", topic: "intent", path: Some("program?topic=intent"), subcommand: Some("parse"), requests: tool },
    Kind { name: "label", topic: "classify", path: Some("program?topic=classify"), subcommand: Some("classify"), requests: label },
    Kind { name: "extraction", topic: "extract", path: Some("program?topic=extract"), subcommand: Some("extract"), requests: extraction },
    Kind { name: "search", topic: "search", path: Some("program?topic=search"), subcommand: Some("docs search"), requests: search },
    Kind { name: "writing", topic: "generate", path: None, subcommand: None, requests: writing },
    Kind { name: "document", topic: "docs/add", path: Some("documents"), subcommand: None, requests: document },
];

fn pick(words: &[&'static str], number: usize) -> &'static str {
    words[number % words.len()]
}

fn lamp(number: usize) -> String {
    format!("{} Lamp {}", pick(&PLACES, number), number / PLACES.len() + 1)
}

fn machine(number: usize) -> String {
    format!("{} K{}", pick(&MACHINES, number), 100 + number)
}

fn section(number: usize) -> String {
    let (part, hours) = (pick(&PARTS, number), 40 + number * 7 % 400);
    format!(
        "## The {part}\n\nChange the {part} after {hours} hours of running. A worn {part} squeals under load, \
        and leaves dust on the frame. Isolate the machine before you lift the guard.\n\n"
    )
}

fn text(sections: usize, number: usize) -> String {
    (number..number + sections).map(section).collect()
}

impl Size {
    /// The devices' topics start with `prefix`.
    pub fn write(self, folder: &Path, prefix: &str) -> Result<()> {
        let device = |n| {
            format!(
                "[[devices]]\nid = 'light.l{n}'\nname = '{}'\ntopic = '{prefix}/{n}/set'\n",
                lamp(n)
            )
        };
        let row = |n| {
            format!(
                "2026-{:02}-{:02},{},{}\n",
                1 + n % 12,
                1 + n % 28,
                pick(&PARTS, n),
                3 + n * 13 % 90
            )
        };
        let manual = |n| {
            (
                format!("docs/manual-{n}.md"),
                format!("# The {}\n\n{}", machine(n), text(PARTS.len(), n)),
            )
        };
        let others = [
            ("devices.toml".into(), (0..self.devices).map(device).collect()),
            (
                "docs/repairs.csv".into(),
                format!("Date,Part,Cost\n{}", String::from_iter((0..self.rows).map(row))),
            ),
        ];
        (0..self.manuals)
            .map(manual)
            .chain(others)
            .try_for_each(|(name, text)| files::update(&folder.join(name), &text).map(drop))
    }
}

fn command(size: Size, n: usize) -> Value {
    json!({ "text": format!("switch on {}", lamp(n * 37 % size.devices)), "session": format!("s{n}") })
}

fn follow_up(size: Size, n: usize) -> Vec<Value> {
    vec![command(size, n), json!({ "text": "and turn it off again", "session": format!("s{n}") })]
}

fn question(size: Size, n: usize) -> Vec<Value> {
    vec![
        json!({ "text": format!("When should I change the {} of the {}?", pick(&PARTS, n), machine(n % size.manuals)) }),
    ]
}

fn table_question(_: Size, n: usize) -> Vec<Value> {
    vec![json!({ "text": format!("What is the total cost of the {} repairs?", pick(&PARTS, n)) })]
}

fn search(_: Size, n: usize) -> Vec<Value> {
    vec![json!({ "text": format!("noise from the {} {}", pick(&MACHINES, n), pick(&PARTS, n)) })]
}

/// Each with a name and a description.
fn jobs(size: Size) -> impl Iterator<Item = (String, String)> {
    (0..size.choices).map(|n| {
        let (verb, part) = (pick(&["order", "return"], n / PARTS.len()), pick(&PARTS, n));
        (format!("{verb}_{part}"), format!("To {verb} a spare {part}"))
    })
}

fn tool(size: Size, n: usize) -> Vec<Value> {
    let parameters = json!({ "properties": { "quantity": { "type": "integer" } } });
    let tools = jobs(size).map(
        |(name, about)| json!({ "name": name, "description": about, "parameters": parameters }),
    );
    let text = format!("order {} spare {}s", n + 2, pick(&PARTS, n % size.choices));
    vec![json!({ "text": text, "tools": Value::from_iter(tools) })]
}

fn label(size: Size, n: usize) -> Vec<Value> {
    let text =
        format!("Please order a new {} for the {}", pick(&PARTS, n % size.choices), machine(n));
    vec![
        json!({ "text": text, "labels": Map::from_iter(jobs(size).map(|(name, about)| (name, about.into()))) }),
    ]
}

fn extraction(size: Size, n: usize) -> Vec<Value> {
    let field = |part| (format!("{part}_hours"), json!({ "type": "integer" }));
    let fields =
        Map::from_iter((n..n + size.choices.min(PARTS.len())).map(|n| field(pick(&PARTS, n))));
    vec![json!({ "text": text(size.sections, n), "schema": { "properties": fields } })]
}

fn writing(size: Size, n: usize) -> Vec<Value> {
    let text =
        format!("{}Write a long letter to a new apprentice about this.", text(size.sections, n));
    vec![json!({ "text": text, "max_tokens": size.written_tokens })]
}

fn document(size: Size, n: usize) -> Vec<Value> {
    vec![json!({ "name": format!("added/{n}.md"), "text": text(size.sections * PARTS.len(), n) })]
}
