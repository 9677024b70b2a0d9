//! The boot partition and USB sticks as inboxes: a file is taken once, and again when it changes.

use crate::Notes;
use crate::boot;
use crate::catalogues;
use crate::deliveries;
use crate::ledger::{Entry, Ledger};
use crate::places::Places;
use anyhow::{Context, Result, ensure};
use piwit_base::document_format::Format;
use piwit_base::files;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// As in a folder of documents.
const MAX_FILES: usize = 100_000;
const MAX_DEPTH: usize = 32;
const MAX_NAMESAKES: usize = 100;
/// A file up to this size is compared by content even if its size and time are as before.
const SMALL_BYTES: u64 = 1 << 20;
/// Beyond this many, files that were not taken are only counted.
const MAX_NAMED: usize = 5;

pub fn take_card(places: &Places, notes: &mut Notes) -> Result<()> {
    let mut inbox = Inbox::open(places, "card", "card".into())?;
    catalogues::take(&mut inbox, places, notes);
    deliveries::take(&mut inbox, &places.boot.0, places, notes);
    match places.boot.find("docs")? {
        Some(docs) => inbox.take_documents(&docs, true, notes),
        None => Ok(()),
    }
}

/// Takes a stick's `docs` folder or, if it has none, whatever documents it has. `id` is that of
/// its file system.
pub fn take_stick(places: &Places, stick: &Path, id: &str, notes: &mut Notes) -> Result<()> {
    let docs = boot::namesakes(stick, "docs").into_iter().find(|path| path.is_dir());
    let folder = docs.as_deref().unwrap_or(stick);
    let mut inbox = Inbox::open(places, "USB stick", format!("stick {id}"))?;
    // The documents go first, since an update restarts the box.
    let taken = inbox.take_documents(folder, docs.is_some(), notes);
    deliveries::take(&mut inbox, stick, places, notes);
    taken
}

/// A file that is new or has changed.
pub struct Offer {
    pub source: PathBuf,
    key: String,
    entry: Entry,
    /// The hash of the version that was taken before.
    replaces: Option<String>,
}

pub struct Inbox<'a> {
    places: &'a Places,
    pub name: &'static str,
    /// Its name in the ledger.
    id: String,
    ledger: Ledger,
    /// Where a copy lies until it is whole. What a power cut leaves there is written over.
    draft: PathBuf,
}

impl<'a> Inbox<'a> {
    fn open(places: &'a Places, name: &'static str, id: String) -> Result<Self> {
        let ledger = Ledger::open(&places.state.join("taken.jsonl"))?;
        Ok(Self { places, name, id, ledger, draft: places.state.join("taking.part") })
    }

    /// With `all_meant`, the owner is told of files that are not documents.
    fn take_documents(&mut self, folder: &Path, all_meant: bool, notes: &mut Notes) -> Result<()> {
        let walk = WalkDir::new(folder).min_depth(1).max_depth(MAX_DEPTH).sort_by_file_name();
        let (mut taken, mut left, inbox) = (0, 0, self.name);
        let mut entries = walk.into_iter().filter_entry(|entry| !is_clutter(entry));
        for entry in entries.by_ref().take(MAX_FILES) {
            let outcome = entry.map_err(Into::into).and_then(|entry| {
                let name = entry.path().strip_prefix(folder)?;
                self.take_document(&entry, name, all_meant)
                    .with_context(|| name.display().to_string())
            });
            match outcome {
                Ok(is_document) => taken += usize::from(is_document),
                Err(error) => {
                    left += 1;
                    if left <= MAX_NAMED {
                        notes.problem(format!("not taken from the {inbox}: {error:#}"));
                    }
                }
            }
        }
        if entries.next().is_some() {
            notes.problem(format!(
                "the {inbox} has over {MAX_FILES} files and folders; the rest are not taken"
            ));
        }
        let rest = if left > 0 { format!(", {left} not taken") } else { String::new() };
        notes.say(format!("Documents on the {inbox}: {taken} taken{rest}"));
        Ok(())
    }

    fn take_document(&mut self, entry: &DirEntry, name: &Path, is_meant: bool) -> Result<bool> {
        let is_too_deep = entry.file_type().is_dir() && entry.depth() == MAX_DEPTH;
        ensure!(!is_too_deep, "the limit is {MAX_DEPTH} folders deep");
        let text = name.to_string_lossy();
        // A photo outside a folder of documents is far likelier to be of a holiday.
        let is_document = Format::of(&text, 0).is_ok_and(|it| it != Format::Photo);
        if !entry.file_type().is_file() || !is_meant && !is_document {
            return Ok(false);
        }
        Format::of(&text, entry.metadata()?.len())?;
        let name = Path::new("docs").join(name);
        if let Some(offer) = self.offer(entry.path(), &name, false)? {
            let target = place_for(&self.places.state.join(name), &offer)?;
            self.take(offer, &target)?;
        }
        Ok(true)
    }

    /// The file, unless it has been taken as it is now, as `name`. `is_lost` makes it new again.
    pub fn offer(&mut self, source: &Path, name: &Path, is_lost: bool) -> Result<Option<Offer>> {
        let (key, about) = (format!("{}/{}", self.id, name.display()), fs::metadata(source)?);
        let (bytes, modified) = (about.len(), about.modified()?);
        let before = self.ledger.get(&key).filter(|_| !is_lost);
        if bytes > SMALL_BYTES
            && before.is_some_and(|it| (it.bytes, it.modified) == (bytes, modified))
        {
            return Ok(None);
        }
        let entry = Entry { bytes, modified, sha256: sha256(source)? };
        let replaces = before.map(|before| before.sha256.clone());
        if replaces.as_ref() == Some(&entry.sha256) {
            return self.ledger.add(&key, entry).map(|()| None);
        }
        Ok(Some(Offer { source: source.into(), key, entry, replaces }))
    }

    pub fn take(&mut self, offer: Offer, target: &Path) -> Result<()> {
        files::check_room(&self.places.state, offer.entry.bytes)?;
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        // Not `fs::copy`, which would bring the inbox's permissions along.
        std::io::copy(&mut File::open(&offer.source)?, &mut File::create(&self.draft)?)?;
        files::install(&self.draft, target)?;
        self.mark(offer)
    }

    /// Notes a file as taken.
    pub fn mark(&mut self, offer: Offer) -> Result<()> {
        self.ledger.add(&offer.key, offer.entry)
    }
}

/// A document replaces only itself or its earlier version. Beside any other, it gets a number.
fn place_for(wanted: &Path, offer: &Offer) -> Result<PathBuf> {
    let [stem, kind] = [wanted.file_stem(), wanted.extension()]
        .map(|part| part.unwrap_or_default().to_string_lossy());
    let numbered = |n| wanted.with_file_name(format!("{stem} ({n}).{kind}"));
    let all = [wanted.into()].into_iter().chain((2..=MAX_NAMESAKES).map(numbered));
    let (used, free): (Vec<_>, Vec<_>) = all.partition(|path| path.exists());
    let is_own = |hash| hash == offer.entry.sha256 || Some(hash) == offer.replaces;
    let own = used.into_iter().filter(|path| sha256(path).is_ok_and(is_own));
    let place = own.chain(free).next();
    place.with_context(|| format!("the limit is {MAX_NAMESAKES} documents of one name"))
}

/// What laptops put beside the owner's files.
pub fn is_clutter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    let known =
        ["system volume information", "$recycle.bin", "lost+found", "thumbs.db", "desktop.ini"];
    name.starts_with('.') || name.starts_with("~$") || known.contains(&&*name)
}

fn sha256(path: &Path) -> Result<String> {
    let (mut file, mut hash) =
        (BufReader::with_capacity(1 << 20, File::open(path)?), Sha256::new());
    while let chunk @ [_, ..] = file.fill_buf()? {
        hash.update(chunk);
        let read = chunk.len();
        file.consume(read);
    }
    Ok(hex::encode(hash.finalize()))
}
