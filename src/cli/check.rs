//! `piwit check`

use super::Catalogues;
use crate::models::COMPANIONS;
use crate::{bridge::Bridges, bridge::mqtt, config::Config, docs, intent};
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
        let (intents, devices) = intent::check(&config)?;
        self.docs.or(config.docs.take()).as_deref().map(docs::check_folder).transpose()?;
        // Files are often checked on another machine than the one that runs them.
        for model in COMPANIONS.into_iter().chain([&*config.model]) {
            if let Err(missing) = config.store()?.find(model) {
                log::warn!("{missing}");
            }
        }
        println!("ok: {intents} intents, {devices} devices");
        Ok(())
    }
}
