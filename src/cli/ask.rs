//! `piwit ask`

use super::lines;
use crate::{config::Config, docs, service::Kind};
use anyhow::{Context, Result};
use std::{path::PathBuf, process::ExitCode};

#[derive(clap::Args)]
pub struct Ask {
    /// The folder of documents
    #[arg(long, value_name = "DIR")]
    docs: Option<PathBuf>,
    /// Print each reply as JSON
    #[arg(long)]
    json: bool,
    question: Vec<String>,
}

impl Ask {
    pub fn run(self, config: Config) -> Result<ExitCode> {
        let docs =
            self.docs.or(config.docs.clone()).context("give the documents with --docs DIR")?;
        let docs = Some(docs::check_folder(&docs)?);
        let mut pipeline =
            lines::prepare(&Config { docs, devices: None, intents: None, ..config })?;
        lines::answer(&mut pipeline, Kind::Ask, &self.question, self.json)
    }
}
