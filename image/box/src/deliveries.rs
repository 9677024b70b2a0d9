//! Models, backups and update bundles at the top of the boot partition or a USB stick.

use crate::Notes;
use crate::boot;
use crate::inbox::{Inbox, is_clutter};
use crate::places::Places;
use crate::programs;
use anyhow::{Context, Result};
use piwit_base::files;
use piwit_base::inbox as waiting;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub fn take(inbox: &mut Inbox, folder: &Path, places: &Places, notes: &mut Notes) {
    let walk = WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name();
    let all = walk.into_iter().flatten().filter(|it| it.file_type().is_file() && !is_clutter(it));
    let all: Vec<_> = all.map(walkdir::DirEntry::into_path).collect();
    let named = |fits: fn(&str) -> bool| -> Vec<_> {
        all.iter().filter(|path| fits(&boot::shown(path).to_lowercase())).cloned().collect()
    };
    let not_taken = format!("not taken from the {}", inbox.name);

    for model in named(|name| name.ends_with(".gguf")) {
        let added = add_model(inbox, &model, places, notes);
        notes.attempt(added.context(not_taken.clone()));
    }
    // Windows hides the ending, and so its users type it again.
    let backups = named(|name| matches!(name.strip_prefix(waiting::RESTORE), Some("" | ".zip")));
    let others = named(|name| name.starts_with("piwit-backup") && name.ends_with(".zip"));
    if let Some(other) = others.last().filter(|_| backups.is_empty()) {
        notes.say(format!("To restore {}, rename it {}.", boot::shown(other), waiting::RESTORE));
    }
    let bundles = named(|name| name.ends_with(".raucb"));
    for (files, name) in [(backups, waiting::RESTORE), (bundles, waiting::UPDATE)] {
        notes.attempt(hand_on(inbox, files, &places.waiting(name)).context(not_taken.clone()));
    }
}

fn add_model(inbox: &mut Inbox, file: &Path, places: &Places, notes: &mut Notes) -> Result<()> {
    let Some(offer) = inbox.offer(file, boot::shown(file).as_ref(), false)? else { return Ok(()) };
    let name = programs::run(programs::piwit(places).args(["model", "add", "--"]).arg(file))?;
    inbox.mark(offer)?;
    let config: Option<toml::Table> =
        files::Source::read(&places.config()).and_then(|config| config.toml()).ok();
    if config.is_some_and(|config| config.get("model") == Some(&name.as_str().into())) {
        // The self-test may have looked for it before the stick was read.
        return files::write(&places.waiting(waiting::MODEL), name.as_bytes());
    }
    notes.say(format!("Installed the model {name}. Choose it on the page or in piwit.toml."));
    Ok(())
}

/// Leaves the one file of these that is new where `piwit-box upkeep` finds it.
fn hand_on(inbox: &mut Inbox, files: Vec<PathBuf>, target: &Path) -> Result<()> {
    let mut offers = Vec::new();
    for file in files {
        offers.extend(inbox.offer(&file, boot::shown(&file).as_ref(), false)?);
    }
    boot::only(offers.iter().map(|offer| offer.source.clone()).collect())?;
    offers.pop().map_or(Ok(()), |offer| inbox.take(offer, target))
}
