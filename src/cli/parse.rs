//! `piwit parse`

use super::{Catalogues, lines};
use crate::config::Config;
use crate::daemon::Operation;
use anyhow::{Result, ensure};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Parse {
    #[command(flatten)]
    catalogues: Catalogues,
    /// Print each reply as JSON
    #[arg(long)]
    json: bool,
    /// Also show the candidates and their scores
    #[arg(long)]
    explain: bool,
    text: Vec<String>,
}

impl Parse {
    pub fn run(self, mut config: Config) -> Result<ExitCode> {
        self.catalogues.apply(&mut config);
        ensure!(
            config.devices.is_some() || config.intents.is_some(),
            "give --devices or --intents"
        );
        let mut pipeline = lines::prepare(&Config { docs: None, ..config })?;
        pipeline.commands.explain = self.explain;
        lines::answer(Operation::Intent, &self.text, self.json, |request, _| {
            Ok(pipeline.reply(Operation::Intent, request))
        })
    }
}
