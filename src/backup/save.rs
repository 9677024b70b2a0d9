//! Making a backup.

use super::settings::{self, FILES, SECRETS, Settings};
use super::stores::{self, Gathered};
use super::{Archive, DOCS, MANIFEST, MAX_BYTES, Manifest, SETTINGS, VERSION};
use crate::base::{state_folder::MAX_STORE_BYTES, stores::Store};
use crate::config::Config;
use crate::daemon::contents;
use crate::engine::Pace;
use crate::library;
use crate::understand::CatalogueFiles;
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
    stores: Gathered,
    pub documents: usize,
    /// What is left out, or would not come back as it is, a sentence each.
    pub warnings: Vec<String>,
}

impl Contents {
    pub fn list(config: &Config, with_secrets: bool) -> Result<Self> {
        let (mut settings, origin) = Settings::of(config)?;
        let is_left_out = |key: &&str| !with_secrets && settings.get(key).is_some();
        let left_out = SECRETS.iter().map(|secret| secret.0).filter(is_left_out);
        let mut left_out: Vec<String> = left_out.map(Into::into).collect();
        left_out.iter().for_each(|key| settings.set(key, None));
        if !with_secrets {
            left_out.extend(settings.take_secrets_from_addresses());
        }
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
        let (mut stores, others) = (stores::gather(config)?, files.len());
        let mut warnings = std::mem::take(&mut stores.warnings);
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
            !files.is_empty()
                || config.file.is_some()
                || stores.texts.iter().any(|it| it.0 != Store::Clock),
            "there is nothing to back up; give --config, --devices, --intents or --docs"
        );
        let mut bytes = 0;
        for (_, path) in &files {
            let about = File::open(path).and_then(|file| file.metadata());
            bytes += about.with_context(|| format!("can't read {}", path.display()))?.len();
        }
        ensure!(bytes <= MAX_BYTES, "a backup holds at most {} GiB", MAX_BYTES >> 30);

        let piwit = env!("CARGO_PKG_VERSION").into();
        let known = Store::backed_up()
            .filter(|store| !stores.is_unknown(*store))
            .map(Store::name_in_backup);
        let manifest = Manifest {
            version: VERSION,
            piwit,
            settings: origin,
            left_out,
            stores: known.collect(),
        };
        Ok(Self { manifest, settings, stores, documents: files.len() - others, files, warnings })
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
        let catalogue =
            || ["devices", "intents"].into_iter().find(is_lost).map(|it| format!("the {it} file"));
        let secret =
            || self.left_out().iter().find(had_secret).map(|key| format!("the secret {key}"));
        let loss = fewer.or_else(catalogue).or_else(secret);
        let mut is_poorer = |store: &Store| {
            let earlier = archive.text_within(&store.name_in_backup(), MAX_STORE_BYTES);
            let had = earlier.and_then(|text| contents(*store, &text)).unwrap_or_default();
            let own = self
                .stores
                .texts
                .iter()
                .find(|it| it.0 == *store)
                .map(|it| contents(*store, &it.1).unwrap_or_default());
            match own {
                Some(has) => {
                    self.stores.doubtful.contains(store) && had.iter().any(|it| !has.contains(it))
                }
                None => !had.is_empty(),
            }
        };
        Ok(loss.or_else(|| {
            Some(format!(
                "{} that this one would lack",
                Store::backed_up().find(&mut is_poorer)?.about().holds
            ))
        }))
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
        let stores =
            self.stores.texts.iter().map(|(store, text)| (store.name_in_backup(), text.clone()));
        let texts = [(MANIFEST.into(), manifest), (SETTINGS.into(), self.settings.0.to_string())];
        for (name, text) in texts.into_iter().chain(stores) {
            zip.start_file(name, options)?;
            zip.write_all(text.as_bytes())?;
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
