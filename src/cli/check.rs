//! `piwit check`

use super::Catalogues;
use crate::base::files::Source;
use crate::bridge;
use crate::bridge::Bridges;
use crate::bridge::mqtt;
use crate::config::Config;
use crate::library;
use crate::models::COMPANIONS;
use crate::models::Store;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    catalogues: Catalogues,
    /// The folder of documents
    #[arg(long, value_name = "DIR")]
    docs: Option<PathBuf>,
}

impl Check {
    pub fn run(self, mut config: Config) -> Result<()> {
        self.catalogues.apply(&mut config);
        mqtt::options(&config)?;
        Bridges::new(&config)?;
        let loaded = bridge::check_catalogues(&config, &Source::read)?;
        let (intents, devices) = (loaded.intent_count(), loaded.owner_files.devices.len());
        self.docs.or(config.docs.take()).as_deref().map(library::check_folder).transpose()?;
        // Files are often checked on another machine than the one that runs them.
        for model in COMPANIONS.into_iter().chain([&*config.model]) {
            if let Err(missing) = Store::of(&config)?.find(model) {
                log::warn!("{missing}");
            }
        }
        println!("ok: {intents} intents, {devices} devices");
        Ok(())
    }
}
