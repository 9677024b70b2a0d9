//! `piwit-box upkeep`: does, as root, what the page, the card or a stick left in piwit's inbox.
//!
//! A file is removed whatever came of it, since systemd starts this for as long as one is there.

pub mod restore;
pub mod settings;
pub mod update;

use crate::places::Places;
use crate::programs::systemctl;
use crate::sheet::Sheet;
use anyhow::{Context, Result, ensure};
use piwit_base::files;
use piwit_base::inbox as waiting;
use piwit_base::model_name;
use std::fs::{self, File};
use std::path::Path;

pub fn run(places: &Places) -> Result<()> {
    let [backup, model, change, bundle, cut_short] = waiting::ALL.map(|name| places.waiting(name));
    if cut_short.exists() {
        remove(&cut_short)?;
    }
    let mut restarts = false;
    if backup.exists() {
        restarts = then_remove(&backup, restore::run(&backup, places))?;
    }
    let is_set_anew = change.exists() || model.exists();
    if change.exists() {
        restarts |= then_remove(&change, settings::apply(&change, places))?;
    }
    if model.exists() {
        then_remove(&model, choose_model(&model, places))?;
    }
    if is_set_anew && !restarts {
        // Its unit adds to these notes.
        let _ = fs::remove_file(places.run.join("notes/1-setup"));
        systemctl(&["restart", "--no-block", "piwit-setup", "piwit-self-test", "piwit"])?;
    }
    if bundle.exists() {
        restarts |= update::install(&bundle, places)?;
    }
    if restarts {
        systemctl(&["reboot"])?;
    }
    Ok(())
}

/// Puts the name that a file holds into the settings.
pub fn choose_model(file: &Path, places: &Places) -> Result<()> {
    let name = files::read_text(file, 1 << 20)?;
    ensure!(model_name::is_name(&name), "the model's name is not valid");
    let mut sheet = Sheet::found_or_stored(places).context("the model can't be changed")?;
    sheet.set("model", name);
    sheet.save(&places.boot)
}

fn then_remove<T>(path: &Path, result: Result<T>) -> Result<T> {
    remove(path).and(result)
}

fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path)?;
    Ok(File::open(path.parent().unwrap_or(path))?.sync_all()?)
}
