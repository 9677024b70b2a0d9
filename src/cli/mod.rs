//! The command line. Replies go to stdout; logs and progress go to stderr.

mod ask;
mod backup;
mod bench;
mod check;
mod docs;
mod eval;
mod guesses;
mod lines;
mod model;
mod parse;
mod self_test;
mod serve;
mod sidecar;

use crate::config::{Caution, Stages};
use crate::config::{Config, MAX_THREADS, Within};
use crate::engine::{Kernels, choose_kernels};
use anyhow::{Result, ensure};
use clap::{Args, Parser, Subcommand};
use std::{io::Write, path::PathBuf, process::ExitCode};

/// Understands commands and answers questions from your documents, offline, over MQTT.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The configuration file; flags override it
    #[arg(long, global = true, value_name = "FILE", env = "PIWIT_CONFIG")]
    config: Option<PathBuf>,
    /// The language model [default: minicpm5-1b]; `eval` compares several
    #[arg(long, global = true, value_name = "NAME|FILE.gguf", value_delimiter = ',')]
    model: Vec<String>,
    /// Threads for the model [default: the cores, at most 4]
    #[arg(long, global = true, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_THREADS)))]
    threads: Option<u32>,
    /// `ggml` turns our own kernels off [default: piwit]
    #[arg(long, global = true, env = "PIWIT_KERNELS", ignore_case = true)]
    kernels: Option<Kernels>,
    /// Where models, indexes and caches are kept [default: ~/.local/state/piwit]
    #[arg(long, global = true, value_name = "DIR", env = "PIWIT_STATE_DIR")]
    state_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Answer requests over MQTT
    Serve(serve::Serve),
    /// Parse a command, or one a line from stdin; nothing is switched
    Parse(parse::Parse),
    /// Answer a question from documents, or one a line from stdin
    Ask(ask::Ask),
    /// Give a text one of your labels, or do so for one a line from stdin
    Classify(sidecar::Classify),
    /// Pull a schema's fields from a text, or from one a line from stdin
    Extract(sidecar::Extract),
    /// List or search the documents
    Docs(docs::Docs),
    /// Download, add, test or list models
    #[command(subcommand)]
    Model(model::Model),
    /// List or take back the guesses that are remembered
    #[command(subcommand)]
    Guesses(guesses::Guesses),
    /// Check the configuration and the files that it names
    Check(check::Check),
    /// Write the settings, catalogues and documents into one file
    Backup(backup::Backup),
    /// Check a backup, and put its files in place
    Restore(backup::Restore),
    /// Score your own cases, and compare models on them
    Eval(eval::Eval),
    /// Say what piwit makes of each device in a list of Zigbee2MQTT's
    #[command(hide = true)]
    SurveyZigbee { list: PathBuf },
    /// Measure this box's speed and memory
    Bench(bench::Bench),
}

#[derive(Args, Clone)]
struct Catalogues {
    /// Your devices (TOML or CSV); switches on the home intents
    #[arg(long, value_name = "FILE")]
    devices: Option<PathBuf>,
    /// Your own intents (TOML, or OpenAI-style tools as JSON)
    #[arg(long, value_name = "FILE")]
    intents: Option<PathBuf>,
    /// Which stages may decide [default: fast,model]
    #[arg(long, value_name = "fast,model")]
    stages: Option<Stages>,
    /// How sure piwit has to be before it acts [default: balanced]
    #[arg(long)]
    caution: Option<Caution>,
}

impl Catalogues {
    fn apply(self, config: &mut Config) {
        config.devices = self.devices.or(config.devices.take());
        config.intents = self.intents.or(config.intents.take());
        config.commands.stages = self.stages.unwrap_or(config.commands.stages);
        config.commands.caution = self.caution.unwrap_or(config.commands.caution);
    }
}

/// Runs the `piwit` program with the process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    env_logger::Builder::from_env(env_logger::Env::new().filter_or("PIWIT_LOG", "piwit=info"))
        .format(|out, record| {
            writeln!(out, "{}: {}", record.level().as_str().to_lowercase(), record.args())
        })
        .init();
    run(cli).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> Result<ExitCode> {
    let mut config = cli.config.as_deref().map_or_else(|| Ok(Config::default()), Config::read)?;
    ensure!(
        cli.model.len() < 2 || matches!(cli.command, Command::Eval(_)),
        "only `piwit eval` takes several models"
    );
    config.model = cli.model.first().cloned().unwrap_or(config.model);
    config.model_is_flag = !cli.model.is_empty();
    config.threads = cli.threads.map_or(config.threads, Within);
    config.state_dir = cli.state_dir.or(config.state_dir);
    config.kernels = cli.kernels.unwrap_or(config.kernels);
    choose_kernels(config.kernels);
    match cli.command {
        Command::Parse(command) => return command.run(config),
        Command::Ask(command) => return command.run(config),
        Command::Classify(command) => return command.run(config),
        Command::Extract(command) => return command.run(config),
        Command::Docs(command) => return command.run(&config),
        Command::Serve(command) => command.run(config)?,
        Command::Model(command) => command.run(&config)?,
        Command::Guesses(command) => command.run(&config)?,
        Command::Check(command) => command.run(config)?,
        Command::Backup(command) => command.run(config)?,
        Command::Restore(command) => command.run(config)?,
        Command::Eval(command) => command.run(config, &cli.model)?,
        Command::SurveyZigbee { list } => {
            write!(std::io::stdout(), "{}", crate::bridge::survey_zigbee(&std::fs::read(list)?)?)?
        }
        Command::Bench(command) => command.run(config, &cli.model)?,
    }
    Ok(ExitCode::SUCCESS)
}
