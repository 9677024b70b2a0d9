//! The boot partition's devices and intents, which are taken only if piwit would start with them.

use crate::Notes;
use crate::inbox::{Inbox, Offer};
use crate::places::Places;
use crate::services;
use anyhow::{Result, anyhow};
use piwit_base::files;
use std::path::Path;

pub fn take(inbox: &mut Inbox, places: &Places, notes: &mut Notes) {
    let names = ["devices.toml", "intents.toml"];
    let [devices, intents] = names.map(|name| places.state.join(name));
    let [new_devices, new_intents] =
        names.map(|name| notes.attempt(offer(inbox, name, places)).flatten());
    for missing in [&devices, &intents].into_iter().filter(|path| !path.exists()) {
        notes.attempt(files::write(missing, b"version = 1\n"));
    }

    // Intents may act on devices, so each is checked with what it will run with.
    if let Some(new) = new_devices {
        let with = |intents: &Path| check(&new.source, intents, "devices", places);
        let fit = match &new_intents {
            Some(intents) if with(&intents.source).is_ok() => Ok(()),
            _ => with(&intents),
        };
        notes.attempt(fit.and_then(|()| inbox.take(new, &devices)));
    }
    if let Some(new) = new_intents {
        let fit = check(&devices, &new.source, "intents", places);
        notes.attempt(fit.and_then(|()| inbox.take(new, &intents)));
    }
}

fn offer(inbox: &mut Inbox, name: &str, places: &Places) -> Result<Option<Offer>> {
    let Some(source) = places.boot.find(name)? else { return Ok(None) };
    inbox.offer(&source, name.as_ref(), !places.state.join(name).exists())
}

fn check(devices: &Path, intents: &Path, new: &str, places: &Places) -> Result<()> {
    // The settings tell whether a bridge brings devices, to which these files may refer.
    let config = places.config();
    let mut files = vec![("--config", &*config), ("--devices", devices), ("--intents", intents)];
    files.retain(|(_, file)| file.exists());
    services::ask_piwit(&files, places).map_err(|error| {
        let bare =
            |text: String, folder: &Path| text.replace(&format!("{}/", folder.display()), "");
        let mistake = bare(bare(error.to_string(), &places.boot.0), &places.state);
        anyhow!("{mistake}. Until that is mended, the box keeps its earlier {new}.")
    })
}
