//! `piwit check`

use super::Catalogues;
use crate::base::{files::Source, stores};
use crate::bridge;
use crate::bridge::Bridges;
use crate::bridge::mqtt;
use crate::config::Config;
use crate::daemon::{Clock, contents, dependents};
use crate::home::Home;
use crate::language::LANGUAGE;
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
        // piwit starts in spite of these, so they don't make the check fail.
        let mut home = Home::new(&loaded.owner_files, &[], LANGUAGE);
        home.is_complete = !config.finds_devices();
        for id in home.unmatched.iter().filter(|_| home.is_complete) {
            println!("waiting: the entry {id} adds to a device that no bridge is set up to find");
        }
        if let Ok(state) = config.state().map(|state| state.in_use()) {
            let (journal, bindings) =
                (state.read().unwrap_or_default(), state.read().unwrap_or_default());
            let broken =
                dependents::broken(&journal, &bindings, &home, &Clock::open(&config)?.now());
            broken.iter().for_each(|it| println!("broken: {}", it.text));
            for store in stores::Store::documents() {
                let read = state
                    .text(store)
                    .and_then(|text| text.map(|it| contents(store, &it)).transpose());
                if let Err(why) = read {
                    println!("unreadable: {}: {why:#}", state.path(store).display());
                }
            }
            for path in stores::Store::documents().flat_map(|store| state.files_set_aside(store)) {
                println!("set aside: {}", path.display());
            }
        }
        Ok(())
    }
}
