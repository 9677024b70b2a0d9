//! Start-up, commands and questions, through the daemon's pipeline on the home in `examples/`.

use super::{Plan, ms, percentiles, timed};
use crate::base::files;
use crate::config::Config;
use crate::daemon::{Body, Operation, Pipeline, Request, percentile};
use crate::engine::Pace;
use crate::understand::Parser;
use anyhow::{Result, bail};
use serde_json::{Value, json};
use std::fs;

const FILES: [(&str, &str); 3] = [
    ("devices.toml", include_str!("../../examples/devices.toml")),
    ("docs/house-notes.txt", include_str!("../../examples/docs/house-notes.txt")),
    ("docs/well-pump.md", include_str!("../../examples/docs/well-pump.md")),
];
const COMMANDS: [&str; 6] = [
    "switch the espresso machine on",
    "bring the pendant down to forty percent",
    "could you shut the nursery blind",
    "is the driveway gate open",
    "we no longer need the loft fan running",
    "put the heat pump at nineteen degrees",
];
const QUESTIONS: [&str; 6] = [
    "When does the intake filter need replacing?",
    "Where is the stopcock?",
    "What does fault F4 mean?",
    "At what pressure does the pump stop?",
    "On which day is paper collected?",
    "How long is the motor guaranteed?",
];

pub fn measure(config: &Config, plan: &Plan, report: &mut Value) -> Result<()> {
    let folder = config.state()?.path(crate::base::stores::Store::Bench);
    for (path, text) in FILES.map(|(name, text)| (folder.join(name), text)) {
        // Writing it again would have it indexed again.
        if !fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
            files::write(&path, text.as_bytes())?;
        }
    }
    let (devices, docs) = (Some(folder.join(FILES[0].0)), Some(folder.join("docs")));
    let config =
        Config { devices, docs, intents: None, commands: Default::default(), ..config.clone() };

    log::info!("starting, and measuring commands that go to the model");
    let mut pipeline = start(&config)?;
    pipeline.commands.parser.iter_mut().for_each(Parser::check_everything);
    let by_model = send(&mut pipeline, Operation::Intent, &COMMANDS, plan)?;
    drop(pipeline);

    log::info!("starting again, and measuring commands and questions");

    let (mut pipeline, warm) = timed(|| start(&config))?;
    report["start_ms"]["warm"] = ms(warm);
    report["requests"] = json!({
        "command": send(&mut pipeline, Operation::Intent, &COMMANDS, plan)?,
        "command_by_model": by_model,
        "question": send(&mut pipeline, Operation::Ask, &QUESTIONS, plan)?,
    });
    Ok(())
}

/// Fitting a probe is left out: the daemon does it when it is idle.
fn start(config: &Config) -> Result<Pipeline> {
    let mut pipeline = Pipeline::open(config, &mut Pace::default())?;
    if let Some(shelf) = &mut pipeline.documents.shelf {
        while shelf.work(&mut Pace::default())? {}
    }
    Ok(pipeline)
}

fn send(
    pipeline: &mut Pipeline,
    operation: Operation,
    texts: &[&str],
    plan: &Plan,
) -> Result<Value> {
    let (mut times, mut tokens, mut passes) = (Vec::new(), Vec::new(), Vec::new());
    for text in texts.iter().cycle().take(texts.len() * usize::from(plan.rounds)) {
        let (reply, took) =
            timed(|| Ok(pipeline.reply(operation, &Request::parse(operation, text.as_bytes()).0)))?;
        if let Body::Error { error } = reply.body {
            bail!("{text:?} failed: {}", error.message);
        }
        let usage = reply.usage.unwrap_or_default();
        times.push(took);
        tokens.push(usage.tokens);
        passes.push(usage.passes);
    }
    Ok(
        json!({ "ms": percentiles(&times), "tokens": percentile(&tokens, 50), "passes": percentile(&passes, 50) }),
    )
}
