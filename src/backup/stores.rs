//! piwit's own stores on their way into a backup and out of one.

use super::restore::Plan;
use super::{Manifest, Settings};
use crate::base::files;
use crate::base::state_folder::{MAX_STORE_BYTES, StateFolder};
use crate::base::{stores::Store, versioned::Versioned};
use crate::config::Config;
use crate::daemon::{Clock, Told, contents};
use anyhow::Result;

/// What the stores put into a backup.
#[derive(Default)]
pub struct Gathered {
    pub texts: Vec<(Store, String)>,
    /// Those that can't be read, and so are not in it.
    damaged: Vec<Store>,
    /// Those that have had a file set aside, and so may hold less than they did.
    pub doubtful: Vec<Store>,
    pub warnings: Vec<String>,
}

impl Gathered {
    /// Whether the backup can't tell how a store is, so that a restore is to leave it alone.
    pub fn is_unknown(&self, store: Store) -> bool {
        self.damaged.contains(&store)
            || self.doubtful.contains(&store) && self.texts.iter().all(|it| it.0 != store)
    }
}

/// A store's text. What a restore has left and no node has taken yet is the latest.
fn text_of(state: &StateFolder, store: Store) -> Result<Option<String>> {
    match state.restore_path(store) {
        restored if store.is_per_node() && restored.exists() => {
            files::read_text(&restored, MAX_STORE_BYTES).map(Some)
        }
        _ => state.text(store),
    }
}

pub fn gather(config: &Config) -> Result<Gathered> {
    let (state, clock, mut all) =
        (config.state()?.in_use(), Clock::open(config)?, Gathered::default());
    for store in Store::backed_up() {
        let holds = store.about().holds;
        let text = match store {
            // Wherever the zone comes from, the schedules need it.
            Store::Clock => {
                Ok(Some(String::from_utf8(clock.told_with(clock.zone_name()).to_json())?))
            }
            _ => text_of(&state, store),
        };
        match text
            .and_then(|text| text.map(|text| contents(store, &text).map(|_| text)).transpose())
        {
            Ok(text) => all.texts.extend(text.map(|text| (store, text))),
            Err(why) => {
                all.damaged.push(store);
                all.warnings
                    .push(format!("The {holds} are left out, since they can't be read: {why:#}."));
            }
        }
        if let Some(aside) = state.files_set_aside(store).first() {
            all.doubtful.push(store);
            all.warnings.push(format!(
                "The {holds} in {} are left out: they were set aside.",
                aside.display()
            ));
        }
    }
    Ok(all)
}

impl Plan {
    /// Has each store become as it was when the backup was made. `settings` are those that are restored.
    pub(super) fn find_stores(
        &mut self,
        manifest: &Manifest,
        settings: Option<&Settings>,
    ) -> Result<()> {
        let state = self.config.state()?.in_use();
        for store in Store::backed_up() {
            let name = store.name_in_backup();
            let found = match self.archive.number(&name) {
                Ok(_) => self
                    .archive
                    .text_within(&name, MAX_STORE_BYTES)
                    .and_then(|text| self.find_store(&state, store, text, settings)),
                Err(_) if manifest.lacks(store) => Ok(()),
                Err(_) => self.find_store(&state, store, crate::daemon::empty(store), settings),
            };
            found.unwrap_or_else(|why| self.leave_out(&name, &why));
        }
        Ok(())
    }

    fn find_store(
        &mut self,
        state: &StateFolder,
        store: Store,
        mut text: String,
        settings: Option<&Settings>,
    ) -> Result<()> {
        let saved = contents(store, &text)?;
        if store == Store::Clock {
            let Some(told) = self.with_zone(Told::from_json(&text)?.zone, settings)? else {
                return Ok(());
            };
            text = String::from_utf8(told.to_json())?;
        }
        let present = text_of(state, store).ok().flatten();
        self.set_aside
            .extend(state.files_set_aside(store).into_iter().filter(|_| !saved.is_empty()));
        if present.as_ref().map_or(text == crate::daemon::empty(store), |present| *present == text)
        {
            return Ok(());
        }
        let had = present.iter().flat_map(|present| contents(store, present).unwrap_or_default());
        self.undone.extend(had.filter(|it| !saved.contains(it)).map(|it| format!("{it} goes.")));
        // An account that was revoked since would otherwise come back unsaid.
        if let Some(present) = present.filter(|_| store == Store::Accounts) {
            let has = contents(store, &present).unwrap_or_default();
            let back = saved.iter().filter(|it| !has.contains(it));
            self.undone.extend(back.map(|it| format!("{it} works again.")));
        }
        self.stores.push((store, text));
        Ok(())
    }

    /// The clock's store with a backup's time zone, if that has to change.
    fn with_zone(
        &mut self,
        zone: Option<String>,
        settings: Option<&Settings>,
    ) -> Result<Option<Told>> {
        let clock = Clock::open(&self.config)?;
        let (Some(zone), present) = (zone, clock.zone_name()) else { return Ok(None) };
        let configured = settings
            .map_or(present.as_deref().filter(|_| self.config.time_zone.is_some()), |it| {
                it.text("time_zone")
            });
        if let Some(configured) = configured.filter(|it| *it != zone) {
            self.notes.push(format!(
                "The time zone {zone} is not restored, since the settings here have {configured}."
            ));
            return Ok(None);
        }
        let differs = present.as_ref() != Some(&zone);
        self.undone.extend(
            present
                .as_ref()
                .filter(|_| differs)
                .map(|now| format!("The time zone changes from {now} to {zone}.")),
        );
        let loses_setting = configured.is_none() && self.config.time_zone.is_some();
        Ok((differs || loses_setting).then(|| clock.told_with(Some(zone))))
    }
}
