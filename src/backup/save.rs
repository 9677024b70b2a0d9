//! Making a backup.

use super::settings::{self, FILES, SECRETS, Settings};
use super::{DOCS, MANIFEST, MAX_BYTES, Manifest, SETTINGS, VERSION};
use crate::{config::Config, docs, engine::Pace};
use anyhow::{Context, Result, anyhow, ensure};
use std::io::{self, Write};
use std::{fs::File, path::PathBuf};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// What goes into a backup. All of it could be opened when it was listed.
pub struct Contents {
    manifest: Manifest,
    settings: Settings,
    files: Vec<(String, PathBuf)>,
    pub documents: usize,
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
        let others = files.len();
        if let Some(folder) = &config.docs {
            settings.set(DOCS, Some(DOCS.into()));
            for found in docs::files(&docs::check_folder(folder)?, &mut Pace::default())? {
                found.bytes.map_err(|why| anyhow!("{}: {why}", found.name))?;
                // No document can be added under such a name, so none could be restored.
                let name = found.name.replace(|c: char| c == '\\' || c.is_control(), "_");
                files.push((format!("{DOCS}/{name}"), found.path));
            }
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
        Ok(Self { manifest, settings, documents: files.len() - others, files })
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
        for (name, text) in [(MANIFEST, manifest), (SETTINGS, self.settings.0.to_string())] {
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
