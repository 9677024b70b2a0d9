//! The models in the state folder: which there are, and how they get there.
//!
//! The embedder is all-MiniLM-L6-v2 because e5-small-v2 ranks passages hardly better, and has twice
//! the layers.

pub mod choice;
mod convert;
mod difference;
mod download;
mod encoders;
pub mod fit;
mod grade;
mod own;
mod tokenizer;
mod twin;
mod weights;

pub use crate::base::model_name::{DEFAULT_MODEL, is_name, is_path, name_for};
pub use difference::{Difference, Head};
pub use grade::{Grade, Marks};

use crate::base::cache::Cache;
use crate::base::files;
use crate::base::stores;
use crate::config::Config;
use crate::engine::{Chat, Embedder, Model, gguf::Quant, side_by_side};
use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::{fs, io::Read, rc::Rc, sync::LazyLock};

pub const TWIN: &str = "minicpm5-1b-twin";
pub const EMBEDDER: &str = "all-minilm-l6-v2";
/// The small models that come with every language model.
pub const COMPANIONS: [&str; 3] = [EMBEDDER, "ms-marco-minilm-l6-v2", TWINS_DONOR];
/// The twin borrows its vocabulary.
const TWINS_DONOR: &str = "tinyroberta-squad2";
/// The `Difference` that makes a reader of documents. `scripts/train reader` writes it.
pub static READER: LazyLock<Vec<u8>> =
    LazyLock::new(|| unpacked(include_bytes!("reader.safetensors.gz")));
/// The one that makes a tagger of requests. `scripts/train tagger` writes it.
pub static TAGGER: LazyLock<Vec<u8>> =
    LazyLock::new(|| unpacked(include_bytes!("tagger.safetensors.gz")));
/// The one that finds a slot's value in a text. `scripts/train filler` writes it.
pub static FILLER: LazyLock<Vec<u8>> =
    LazyLock::new(|| unpacked(include_bytes!("filler.safetensors.gz")));
/// The one that reads a question to the documents. `scripts/train querier` writes it.
pub static QUERIER: LazyLock<Vec<u8>> =
    LazyLock::new(|| unpacked(include_bytes!("querier.safetensors.gz")));

fn unpacked(gzip: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(gzip).read_to_end(&mut bytes).expect("it is built in");
    bytes
}

#[derive(Deserialize)]
pub struct Pin {
    pub about: String,
    repo: String,
    revision: String,
    quant: Option<Quant>,
    files: Vec<download::Expected>,
}

pub fn pins() -> IndexMap<String, Pin> {
    toml::from_str(include_str!("../../vendor/models.toml")).expect("vendor/models.toml is valid")
}

/// The loaded models, and where to keep what is derived from them.
#[derive(Clone)]
pub struct Models {
    /// The language model's file, without its folder and extension.
    pub name: String,
    /// The same for every copy of that file, whatever its name and time.
    pub identity: String,
    pub model: Rc<Model>,
    pub chat: Rc<Chat>,
    pub embedder: Rc<Embedder>,
    /// Unlike the embedder's id, this is the same on every box. So what is learnt with it can be shipped.
    pub embedder_checksum: u32,
    pub cache: Cache,
    /// Has the probe and the exam, under the `identity`.
    pub fitted: Cache,
    pub state_dir: PathBuf,
}

pub struct Store {
    state_dir: PathBuf,
    folder: PathBuf,
}

impl Store {
    pub fn of(config: &Config) -> Result<Self> {
        Ok(Self::new(&config.state_dir()?))
    }

    pub fn new(state_dir: &Path) -> Self {
        Self { state_dir: state_dir.into(), folder: state_dir.join(stores::Store::Models.entry()) }
    }

    /// The file of an installed model, or of one that is given by its path.
    pub fn find(&self, name: &str) -> Result<PathBuf> {
        if is_path(name) {
            ensure!(Path::new(name).is_file(), "there is no model file {name}; {}", remedy(name));
            return Ok(name.into());
        }
        let (path, folder) = (self.path(name), self.folder.display());
        ensure!(path.is_file(), "the model {name} is not in {folder}; {}", remedy(name));
        Ok(path)
    }

    /// Loads a language model and the embedder. This never downloads.
    pub fn load(&self, name: &str, threads: usize) -> Result<Models> {
        let model_file = self.find(name)?;
        let bytes = model_file.metadata()?.len();
        fit::check(bytes).with_context(|| format!("{name} is refused"))?;
        let embedder_file = self.find(EMBEDDER)?;
        let (model, (embedder_checksum, embedder)) = side_by_side(
            || Model::load_with(&model_file, threads, fit::fits_twice(bytes)),
            || {
                let checksum = fs::read(&embedder_file).map(|bytes| crc32fast::hash(&bytes));
                (checksum, Model::load(&embedder_file, threads))
            },
        );
        let model = Rc::new(model.map_err(|error| unusable(name, error))?);
        let chat = Chat::new(&model).map_err(|error| unusable(name, error))?;
        let (embedder, embedder_checksum) = (into_embedder(embedder)?, embedder_checksum?);
        let (cache, state_dir) = (Cache::new(&self.state_dir), self.state_dir.clone());
        let name = model_file.file_stem().unwrap_or_default().to_string_lossy().into();
        let (identity, fitted) = (identity(&model_file)?, Cache::lasting(&state_dir));
        Ok(Models {
            name,
            identity,
            model,
            chat: chat.into(),
            embedder,
            embedder_checksum,
            cache,
            fitted,
            state_dir,
        })
    }

    pub fn embedder(&self, threads: usize) -> Result<Rc<Embedder>> {
        into_embedder(Model::load(&self.find(EMBEDDER)?, threads))
    }

    /// A pinned model, with what training has added to it.
    pub fn load_trained(&self, trained: &[u8], threads: usize) -> Result<Model> {
        let difference = Difference::new(trained)?;
        let path = self.find(difference.base())?;
        let (model, cache) = (Model::load(&path, threads), Cache::new(&self.state_dir));
        let model = model
            .and_then(|mut model| difference.add_to(&mut model, &path, &cache).map(|()| model));
        model.map_err(|error| unusable(difference.base(), error))
    }

    /// The names and sizes of the installed models.
    pub fn installed(&self) -> Vec<(String, u64)> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut found: Vec<_> = entries
            .filter_map(|entry| {
                let name = entry.file_name().to_str()?.strip_suffix(".gguf")?.to_owned();
                Some((name, fs::metadata(entry.path()).ok()?.len()))
            })
            .collect();
        found.sort();
        found
    }

    /// Downloads and installs a pinned model, unless an undamaged copy is there.
    pub fn pull(&self, name: &str, hub: &str) -> Result<()> {
        let Some(pin) = pins().swap_remove(name) else {
            bail!("no model is called {name}; {}", remedy(name));
        };
        let _lock = self.lock()?;
        if self.is_intact(name) {
            log::info!("{name} is installed and undamaged");
            return Ok(());
        }
        if pin.quant.is_none() {
            fit::check_daemon(pin.files[0].bytes).with_context(|| format!("{name} is refused"))?;
        }
        let downloads = self.folder.join(format!("{name}.download"));
        fs::create_dir_all(&downloads)?;
        for file in &pin.files {
            let base = hub.trim_end_matches('/');
            let url = format!("{base}/{}/resolve/{}/{}", pin.repo, pin.revision, file.name);
            download::fetch(&url, file, &downloads.join(&file.name))
                .with_context(|| format!("can't download {name}"))?;
        }
        match pin.quant {
            Some(quant) => self.convert(&downloads, name, Some(quant))?,
            None => self.install(&downloads.join(&pin.files[0].name), name)?,
        }
        Ok(fs::remove_dir_all(downloads)?)
    }

    /// Converts a folder of safetensors and installs it as `name`.
    pub fn import(&self, source: &Path, name: &str, quant: Option<Quant>) -> Result<()> {
        ensure!(
            is_name(name),
            "{name:?} can't name a model; give --name with letters, digits, '-', '_' and '.'"
        );
        ensure!(
            !pins().contains_key(name) && name != TWIN,
            "{name} is a built-in name; give another with --name"
        );
        let _lock = self.lock()?;
        self.convert(source, name, quant)
            .with_context(|| format!("can't import {}", source.display()))
    }

    /// Installs the twin, unless it is there.
    pub fn make_twin(&self) -> Result<()> {
        if self.find(TWIN).is_ok() {
            return Ok(());
        }
        let (donor, _lock) = (self.find(TWINS_DONOR)?, self.lock()?);
        log::info!("making {TWIN}");
        let draft = files::draft_for(&self.path(TWIN))?;
        twin::write(&donor, draft.as_file()).with_context(|| format!("can't make {TWIN}"))?;
        self.install(draft.path(), TWIN)
    }

    fn convert(&self, source: &Path, name: &str, quant: Option<Quant>) -> Result<()> {
        log::info!("converting {name}");
        let draft = files::draft_for(&self.path(name))?;
        convert::convert(source, draft.path(), quant)?;
        Model::load(draft.path(), 1).context("the converted model does not load")?;
        self.install(draft.path(), name)
    }

    fn install(&self, draft: &Path, name: &str) -> Result<()> {
        self.install_as(draft, name, &download::sha256(draft)?)
    }

    fn install_as(&self, draft: &Path, name: &str, sum: &str) -> Result<()> {
        files::install(draft, &self.path(name))?;
        files::write(&self.checksum_path(name), format!("{sum}  {name}.gguf\n").as_bytes())?;
        log::info!("installed {}", self.path(name).display());
        Ok(())
    }

    fn is_intact(&self, name: &str) -> bool {
        let recorded = fs::read_to_string(self.checksum_path(name)).unwrap_or_default();
        download::sha256(&self.path(name)).is_ok_and(|sum| recorded.starts_with(&sum))
    }

    /// Keeps two runs from writing one download.
    fn lock(&self) -> Result<fs::File> {
        let lock = fs::create_dir_all(&self.folder)
            .and_then(|()| fs::File::open(&self.folder))
            .with_context(|| format!("can't use {}", self.folder.display()))?;
        lock.lock()?;
        Ok(lock)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.gguf"))
    }

    fn checksum_path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.sha256"))
    }
}

/// A checksum of a file's size and of evenly spread samples. A Pi 4 would take ten seconds for the
/// whole, and two models of one size differ all through their weights.
fn identity(path: &Path) -> Result<String> {
    const SAMPLES: u64 = 64;
    let (file, mut sample) = (fs::File::open(path)?, [0; 256]);
    let size = file.metadata()?.len();
    let mut sum = Sha256::new_with_prefix(size.to_le_bytes());
    for at in 0..SAMPLES {
        let length = file.read_at(&mut sample, size / SAMPLES * at)?;
        sum.update(&sample[..length]);
    }
    Ok(hex::encode(&sum.finalize()[..8]))
}

fn into_embedder(model: Result<Model>) -> Result<Rc<Embedder>> {
    let embedder = model.and_then(|model| Embedder::new(&model.into()));
    embedder.map(Rc::new).map_err(|error| unusable(EMBEDDER, error))
}

fn unusable(name: &str, error: anyhow::Error) -> anyhow::Error {
    anyhow::anyhow!("the model {name} is damaged or unsuitable ({error:#}); {}", remedy(name))
}

/// What to run to get a working copy of a model.
fn remedy(name: &str) -> String {
    if pins().contains_key(name) {
        format!("run `piwit model pull {name}`")
    } else if name == TWIN {
        format!("delete any {TWIN}.gguf, and run `piwit bench --twin`")
    } else if is_path(name) {
        format!("give the path of a GGUF chat model, or run `piwit model pull {DEFAULT_MODEL}`")
    } else {
        "run `piwit model list` for the names, or `piwit model add FILE.gguf` for your own".into()
    }
}

#[test]
fn a_models_identity_follows_its_content_and_not_its_name_or_time() {
    let folder = tempfile::tempdir().unwrap();
    let of = |name: &str, weight: u8| {
        fs::write(folder.path().join(name), [[0; 50_000], [weight; 50_000]].concat()).unwrap();
        identity(&folder.path().join(name)).unwrap()
    };
    assert!(of("a", 1) == of("b", 1) && of("a", 1) != of("a", 2));
}
