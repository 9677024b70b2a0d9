//! Making a backup.

use super::settings::{self, FILES, SECRETS, Settings};
use super::{
    Archive, DOCS, GUESSES, MANIFEST, MAX_BYTES, Manifest, NAMES, NOTEBOOK, SETTINGS, TAUGHT,
    VERSION,
};
use crate::act::Notebook;
use crate::base::versioned::Versioned;
use crate::config::Config;
use crate::engine::Pace;
use crate::home::Names;
use crate::library;
use crate::understand::{CatalogueFiles, Remembered, Taught};
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// What goes into a backup. All of it could be opened when it was listed.
pub struct Contents {
    manifest: Manifest,
    settings: Settings,
    files: Vec<(String, PathBuf)>,
    names: Option<Names>,
    pub documents: usize,
    /// What is left out, or would not come back as it is, a sentence each.
    pub warnings: Vec<String>,
}

impl Contents {
    pub fn list(config: &Config, with_secrets: bool) -> Result<Self> {
        let (mut settings, origin) = Settings::of(config)?;
        let is_left_out = |key: &&str| !with_secrets && settings.get(key).is_some();
        let left_out = SECRETS.iter().map(|secret| secret.0).filter(is_left_out);
        let left_out: Vec<String> = left_out.map(Into::into).collect();
        left_out.iter().for_each(|key| settings.set(key, None));
        settings.set("state_dir", None);

        let mut files = Vec::new();
        for (key, name) in FILES.into_iter().filter(|file| !left_out.iter().any(|it| it == file.0))
        {
            let Some(path) = settings::path(config, key) else { continue };
            let name = match settings::is_catalogue(key) {
                true => format!("{name}.{}", settings::ending(&path)),
                false => name.into(),
            };
            settings.set(key, Some(name.clone().into()));
            files.push((name, path));
        }
        let state = config.state_dir()?;
        let stored = [
            (NOTEBOOK, Notebook::path(&state)),
            (TAUGHT, Taught::new(&state).0),
            (GUESSES, Remembered::new(&state).0),
        ];
        files.extend(
            stored.into_iter().filter(|it| it.1.exists()).map(|(name, path)| (name.into(), path)),
        );
        let others = files.len();
        let mut warnings = Vec::new();
        if let Err(error) = CatalogueFiles::new(config).load() {
            warnings.push(format!(
                "{error:#}. That file is in the backup, but a restore will leave it out."
            ));
        }
        if let Some(folder) = &config.docs {
            settings.set(DOCS, Some(DOCS.into()));
            files.extend(documents(&library::check_folder(folder)?, &mut warnings)?);
        }
        ensure!(
            !files.is_empty() || config.file.is_some(),
            "there is nothing to back up; give --config, --devices, --intents or --docs"
        );
        let mut bytes = 0;
        for (_, path) in &files {
            let about = File::open(path).and_then(|file| file.metadata());
            bytes += about.with_context(|| format!("can't read {}", path.display()))?.len();
        }
        ensure!(bytes <= MAX_BYTES, "a backup holds at most {} GiB", MAX_BYTES >> 30);

        let piwit = env!("CARGO_PKG_VERSION").into();
        let manifest = Manifest { version: VERSION, piwit, settings: origin, left_out };
        Ok(Self {
            manifest,
            settings,
            names: Names::gather(&config.state_dir()?),
            documents: files.len() - others,
            files,
            warnings,
        })
    }

    /// What an earlier backup has that this one lacks, if anything.
    pub fn loss_against(&self, earlier: &Path) -> Result<Option<String>> {
        let (mut archive, manifest) = Archive::open(earlier)?;
        let entries = archive.zip.file_names().flatten();
        let names: Vec<_> =
            entries.filter_map(|name| Some(name.strip_prefix(&archive.top)?.to_owned())).collect();
        let documents = names
            .iter()
            .filter(|name| name.starts_with(&format!("{DOCS}/")) && !name.ends_with('/'))
            .count();
        let is_lost = |stem: &&str| {
            let is_it = |name: &String| name.split('.').next() == Some(stem);
            names.iter().any(is_it) && !self.files.iter().any(|(name, _)| is_it(name))
        };
        let saved = archive.settings()?;
        let had_secret =
            |key: &&String| !manifest.left_out.contains(key) && saved.get(key).is_some();
        let fewer = (documents > self.documents)
            .then(|| format!("{documents} documents, where this one has {}", self.documents));
        let catalogue = || {
            ["devices", "intents", "notebook", "taught"]
                .into_iter()
                .find(is_lost)
                .map(|it| format!("the {it} file"))
        };
        let secret =
            || self.left_out().iter().find(had_secret).map(|key| format!("the secret {key}"));
        Ok(fewer.or_else(catalogue).or_else(secret))
    }

    pub fn left_out(&self) -> &[String] {
        &self.manifest.left_out
    }

    /// After an error, what `out` has been given must be thrown away, even if it looks whole.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let mut zip = ZipWriter::new_stream(out);
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(1));
        let manifest = serde_json::to_string_pretty(&self.manifest)?;
        let texts = [(MANIFEST, manifest.into()), (SETTINGS, self.settings.0.to_string().into())];
        for (name, bytes) in
            texts.into_iter().chain(self.names.as_ref().map(|it| (NAMES, it.to_json())))
        {
            zip.start_file(name, options)?;
            zip.write_all(&bytes)?;
        }
        for (name, path) in &self.files {
            let mut add = || -> Result<u64> {
                let mut file = File::open(path)?;
                zip.start_file(name, options.large_file(file.metadata()?.len() > 1 << 31))?;
                Ok(io::copy(&mut file, &mut zip)?)
            };
            add().with_context(|| format!("can't back up {}", path.display()))?;
        }
        Ok(zip.finish()?.flush()?)
    }
}

/// Each readable document's name in a backup, and its path.
fn documents(folder: &Path, warnings: &mut Vec<String>) -> Result<Vec<(String, PathBuf)>> {
    let (mut documents, mut linked) = (Vec::new(), Vec::new());
    for file in library::files(folder, &mut Pace::default())? {
        // No document can be added under such a name, so none could be restored.
        let name = file.name.replace(|c: char| c == '\\' || c.is_control(), "_");
        let opened = file.bytes.and_then(|_| {
            File::open(&file.path).map_err(|error| format!("can't be read: {error}"))
        });
        match opened {
            Ok(_) => documents.push((format!("{DOCS}/{name}"), file.path)),
            Err(why) => {
                warnings.push(format!("{name} is left out: {why}."));
                continue;
            }
        }
        linked.extend(library::inside(folder, &name).is_err().then_some(name));
    }
    if let Some(first) = linked.first() {
        warnings.push(format!(
            "Documents behind a link out of the folder, such as {first}: {}. They are in the backup, but a restore writes through no link.",
            linked.len()
        ));
    }
    if documents.is_empty() {
        warnings.push(format!("{} has no documents.", folder.display()));
    }
    Ok(documents)
}
