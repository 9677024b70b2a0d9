//! `piwit bench`

use crate::bench::{self, Plan};
use crate::config::Config;
use crate::models::Store;
use crate::models::TWIN;
use anyhow::{Result, ensure};
use std::io::{self, Write};

#[derive(clap::Args)]
pub struct Bench {
    /// Make and use a model with MiniCPM5-1B's shape and random weights (650 MiB)
    #[arg(long)]
    twin: bool,
    #[command(flatten)]
    plan: Plan,
    /// Print the figures as one line of JSON
    #[arg(long)]
    json: bool,
}

impl Bench {
    pub fn run(self, mut config: Config, models: &[String]) -> Result<()> {
        if self.twin {
            ensure!(models.is_empty(), "give either --twin or --model");
            Store::of(&config)?.make_twin()?;
            config.model = TWIN.into();
        }
        let report = bench::run(&config, &self.plan)?;
        Ok(writeln!(
            io::stdout(),
            "{}",
            if self.json { report.to_string() } else { bench::tables(&report) }
        )?)
    }
}
