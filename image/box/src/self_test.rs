//! `piwit-box self-test`: does the installed model get our own sample right, and how fast?
//!
//! It runs before the daemon, since a 2 GB board has no room for the model twice. A pass is
//! remembered until piwit, the model or the board changes.

use crate::{Notes, files, places::Places, services};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::{fs, os::unix::fs::MetadataExt};

#[derive(Deserialize)]
struct Report {
    all: Figures,
}

#[derive(Deserialize)]
struct Figures {
    cases: f64,
    right: f64,
    p50_ms: f64,
}

pub fn run(places: &Places, notes: &mut Notes) -> Result<()> {
    let config: toml::Table = files::Source::read(&places.config())?.toml()?;
    let model = config.get("model").and_then(|model| model.as_str()).context("no model is set")?;
    let files =
        [places.root.join("usr/bin/piwit"), places.state.join(format!("models/{model}.gguf"))];
    let stamps =
        files.map(|path| fs::metadata(path).ok().map(|about| (about.len(), about.mtime())));
    let board = fs::read_to_string(places.root.join("proc/device-tree/model")).unwrap_or_default();
    let tested =
        format!("{stamps:?} {board:?} {:?}\n", ["threads", "kernels"].map(|key| config.get(key)));

    let memo = places.state.join("self-test.txt");
    if let Some(result) = fs::read_to_string(&memo).unwrap_or_default().strip_prefix(&tested) {
        notes.say(result);
        return Ok(());
    }
    let failed = || format!("the self-test of {model} failed");
    let commands = score("commands", places).with_context(failed)?;
    let question = score("question", places).with_context(failed)?;
    let result = format!(
        "{} of {} commands right, in {:.1} s each; the question {}, in {:.1} s",
        (commands.right * commands.cases).round(),
        commands.cases,
        commands.p50_ms / 1000.0,
        if question.right == 1.0 { "right" } else { "wrong" },
        question.p50_ms / 1000.0,
    );
    ensure!(commands.right == 1.0 && question.right == 1.0, "{}: {result}", failed());
    let result = format!("Self-test: {model} passed: {result}");
    notes.say(&result);
    files::write(&memo, (tested + &result).as_bytes())
}

/// Every command goes to the model, which the fast stage would otherwise spare.
fn score(set: &str, places: &Places) -> Result<Figures> {
    let (set, config) = (places.root.join("usr/share/piwit/self-test").join(set), places.config());
    let flags = ["eval", "--json", "--stages", "model", "--caution", "balanced", "--config"];
    let arguments =
        [&flags.map(AsRef::as_ref)[..], &[config.as_os_str(), set.as_os_str()]].concat();
    Ok(serde_json::from_slice::<Report>(&services::piwit(&arguments, places)?)?.all)
}
