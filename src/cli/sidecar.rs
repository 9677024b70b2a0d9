//! `piwit classify` and `piwit extract`

use super::lines;
use crate::config::Config;
use crate::daemon::{Operation, Request};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Classify {
    /// JSON: a list of names, an object of name to description, or an object with `labels` and `examples`
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Print each reply as JSON
    #[arg(long)]
    json: bool,
    text: Vec<String>,
}

#[derive(clap::Args)]
pub struct Extract {
    /// A JSON Schema of an object
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Print each reply whole, and not only its fields
    #[arg(long)]
    json: bool,
    text: Vec<String>,
}

impl Classify {
    pub fn run(self, config: Config) -> Result<ExitCode> {
        let given =
            self.labels.map(|file| Request::from_file(&file, Operation::Classify)).transpose()?;
        run(Operation::Classify, config, given, &self.text, self.json)
    }
}

impl Extract {
    pub fn run(self, config: Config) -> Result<ExitCode> {
        let given =
            self.schema.map(|file| Request::from_file(&file, Operation::Extract)).transpose()?;
        run(Operation::Extract, config, given, &self.text, self.json)
    }
}

fn run(
    operation: Operation,
    config: Config,
    given: Option<Request>,
    text: &[String],
    json: bool,
) -> Result<ExitCode> {
    let mut pipeline = lines::prepare(&config.with_models_alone())?;
    lines::answer(operation, text, json, |request, _| {
        given.iter().for_each(|given| request.complete_with(given));
        Ok(pipeline.reply(operation, request))
    })
}
