//! `piwit eval`

use super::{Catalogues, lines};
use crate::config::Config;
use crate::eval::conversation::{Conversation, Miss, Tally};
use crate::eval::{Report, Set, compare};
use crate::models::Store;
use crate::terminal::progress;
use anyhow::{Context, Result, ensure};
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::{env, path::PathBuf, time::Instant};

#[derive(clap::Args)]
pub struct Eval {
    /// A folder with cases.jsonl or conversation.jsonl beside devices.toml, intents.toml, tools.json, labels.json, schema.json or docs/, or a folder of those
    set: PathBuf,
    #[command(flatten)]
    catalogues: Catalogues,
    /// Run every case this many times, to see whether the replies repeat
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    passes: u32,
    /// Print the figures as JSON, one line a model
    #[arg(long)]
    json: bool,
}

impl Eval {
    pub fn run(self, mut config: Config, models: &[String]) -> Result<()> {
        self.catalogues.clone().apply(&mut config);
        let conversations = Conversation::find(&self.set)?;
        if !conversations.is_empty() {
            ensure!(Set::find(&self.set).is_err(), "score cases and conversations apart");
            ensure!(
                models.len() < 2 && self.passes == 1,
                "a conversation takes one model and one pass"
            );
            return self.converse(&conversations, &config);
        }
        let sets = Set::find(&self.set)?;
        let mut out = io::stdout();
        if let [_, _, ..] = models {
            models.iter().try_for_each(|model| Store::of(&config)?.find(model).map(drop))?;
            let reports = models
                .iter()
                .map(|model| self.in_own_process(&config, model))
                .collect::<Result<Vec<_>>>()?;
            let lines: Vec<_> = reports.iter().map(ToString::to_string).collect();
            return Ok(writeln!(
                out,
                "{}",
                if self.json { lines.join("\n") } else { compare(&reports) }
            )?);
        }

        let mut report = Report::new(&config.model, self.passes);
        for set in &sets {
            let mut pipeline = lines::prepare(&set.configure(&config)?)?;
            let bar = progress::steps("scoring", set.cases.len() * self.passes as usize);
            let mut replies: Vec<_> = set.cases.iter().map(|_| Vec::new()).collect();
            for _ in 0..self.passes {
                for (case, replies) in set.cases.iter().zip(&mut replies) {
                    let start = Instant::now();
                    replies
                        .push((pipeline.reply(case.operation(), &case.request), start.elapsed()));
                    bar.inc(1);
                }
            }
            bar.finish_and_clear();
            for (case, replies) in set.cases.iter().zip(&replies) {
                if let Some(verdict) = report.add(case, replies).filter(|_| !self.json) {
                    writeln!(
                        out,
                        "{verdict}: {:?}\n  wanted {}\n  got    {}",
                        case.request.text,
                        case.wanted(),
                        lines::plain(&replies[0].0)
                    )?;
                }
            }
        }
        Ok(writeln!(out, "{}", if self.json { report.json().to_string() } else { report.table() })?)
    }

    fn converse(&self, conversations: &[Conversation], config: &Config) -> Result<()> {
        let (mut tally, mut out) = (Tally::default(), io::stdout());
        // If stdout is closed, the figures will tell.
        let mut tell = |Miss { verdict, said, wanted, got }| {
            if !self.json {
                let _ = writeln!(out, "{verdict}: {said:?}\n  wanted {wanted}\n  got    {got}");
            }
        };
        conversations.iter().try_for_each(|it| it.score(config, &mut tally, &mut tell))?;
        Ok(writeln!(
            out,
            "{}",
            if self.json { tally.json(&config.model).to_string() } else { tally.table() }
        )?)
    }

    /// A process for each model, so that each has a peak memory of its own.
    fn in_own_process(&self, config: &Config, model: &str) -> Result<serde_json::Value> {
        let mut command = Command::new(env::current_exe()?);
        command.args(["eval", "--json", "--model", model]).env_remove("PIWIT_CONFIG");
        command.args([
            "--passes",
            &self.passes.to_string(),
            "--threads",
            &config.threads.0.to_string(),
        ]);
        command.args(["--stages", &config.commands.stages.to_string()]);
        command.args(["--caution", &format!("{:?}", config.commands.caution).to_lowercase()]);
        command.args(["--kernels", &format!("{:?}", config.kernels).to_lowercase()]);
        for (flag, path) in [("--devices", &config.devices), ("--intents", &config.intents)] {
            command.args(path.iter().flat_map(|path| [flag.as_ref(), path.as_os_str()]));
        }
        command.arg("--state-dir").arg(config.state_dir()?).arg("--").arg(&self.set);
        let output = command.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "scoring {model} failed");
        serde_json::from_slice(&output.stdout).context("the figures can't be read")
    }
}
