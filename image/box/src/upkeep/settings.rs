//! A change of settings from the page. It goes into `piwit.toml` as if the owner had typed it there.

use crate::places::Places;
use crate::services;
use crate::settings::Accepted;
use crate::sheet::Sheet;
use anyhow::{Context, Result};
use piwit_base::files;
use piwit_base::settings_change::SettingsChange;
use std::path::Path;
use toml::Table;

const MAX_BYTES: u64 = 64 << 10;

/// Returns whether the broker is another one, which takes a reboot.
pub fn apply(file: &Path, places: &Places) -> Result<bool> {
    let change: SettingsChange = serde_json::from_str(&files::read_text(file, MAX_BYTES)?)?;
    let present = Accepted::present(places)?.settings;
    let stored = Table::try_from(&present)?;
    let text = |key: &str| {
        let (section, name) = key.split_once('.')?;
        Some(stored.get(section)?.get(name)?.as_str()?.to_owned())
    };
    let mut sheet = Sheet::found_or_stored(places)?;
    for (key, value) in change.edits(text)? {
        match value {
            Some(value) => sheet.set(key, value),
            None => sheet.remove(key)?,
        }
    }
    let accepted = sheet.settings()?.accept(Some(&present), None, places);
    let checked =
        accepted.and_then(|accepted| services::check(&accepted, places).map(|()| accepted));
    let accepted = checked.context("the settings from the page are refused")?;
    sheet.save(&places.boot)?;
    Ok(accepted.settings.broker() != present.broker())
}
