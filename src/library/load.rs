//! Reads one file on a thread of its own, so that no request waits for it and no fault spreads.

use super::index::{Doc, MAX_PASSAGES, PROVISIONAL};
use super::passages::{self, Passage};
use super::readers::{self, Format, NotNow, Scans};
use super::scan::{self, ScannedFile};
use crate::engine::Pace;
use anyhow::{Result, anyhow, ensure};
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::{path::Path, sync::Arc, thread, time::Duration};

/// Ends the stamp of a file that is to be tried again at the next start.
pub const RETRY: &str = " retry";

pub enum Loaded {
    /// The index has this content already, as this document.
    Known(i64),
    New(Box<Doc>, Vec<Passage>),
}

pub struct Load {
    pub file: ScannedFile,
    result: Receiver<Result<Loaded>>,
}

impl Load {
    /// `known` has the documents that the file may turn out to be, by their digests.
    pub fn start(
        file: ScannedFile,
        known: Arc<HashMap<String, i64>>,
        scans: Scans,
    ) -> Result<Self> {
        let (send, result) = mpsc::channel();
        let copy = file.clone();
        thread::Builder::new().name("reader".into()).spawn(move || {
            // On Linux this lowers only this thread and its children, so that the model comes first.
            let _ = rustix::process::nice(5);
            send.send(load(&copy, &known, scans))
        })?;
        Ok(Self { file, result })
    }

    /// The result, unless it takes longer. A file that can't be read gives a document with a problem.
    pub fn wait(&self, patience: Duration) -> Option<Loaded> {
        let error = match self.result.recv_timeout(patience) {
            Ok(Ok(loaded)) => return Some(loaded),
            Ok(Err(error)) => error,
            Err(RecvTimeoutError::Disconnected) => anyhow!("corrupt: its reader failed"),
            Err(RecvTimeoutError::Timeout) => return None,
        };
        let mut doc = labelled(&self.file);
        doc.problem = Some(format!("{error:#}"));
        if error.is::<NotNow>() || error.is::<io::Error>() {
            doc.stamp += RETRY;
        }
        Some(Loaded::New(doc.into(), Vec::new()))
    }
}

/// Why a file could not be read under this name, if it could not.
pub fn problem_with(path: &Path, name: &str, pace: &mut Pace) -> Result<Option<String>> {
    const PAUSE: Duration = Duration::from_millis(50);
    let bytes = Ok(path.metadata()?.len());
    let file = ScannedFile { path: path.into(), name: name.into(), stamp: String::new(), bytes };
    let load = Load::start(file, Arc::default(), Scans::Later)?;
    loop {
        match load.wait(PAUSE) {
            Some(Loaded::New(doc, _)) => return Ok(doc.problem),
            Some(Loaded::Known(_)) => return Ok(None),
            None => pace.pause()?,
        }
    }
}

/// What indexing would embed of a folder's documents, for the benchmark.
pub fn embedded_texts(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for file in scan::files(folder, &mut Pace::default())? {
        match load(&file, &HashMap::new(), Scans::Later) {
            Ok(Loaded::New(_, passages)) => {
                texts.extend(passages.iter().map(Passage::embedded_text))
            }
            Ok(Loaded::Known(_)) => {}
            Err(error) => log::warn!("skipped {:?}: {error:#}", file.name),
        }
    }
    Ok(texts)
}

fn labelled(file: &ScannedFile) -> Doc {
    Doc { name: file.name.clone(), stamp: file.stamp.clone(), ..Doc::default() }
}

fn load(file: &ScannedFile, known: &HashMap<String, i64>, scans: Scans) -> Result<Loaded> {
    let format = Format::of(&file.name, file.bytes.clone().map_err(|problem| anyhow!(problem))?)?;
    let mut content = BufReader::with_capacity(1 << 16, File::open(&file.path)?);
    let mut sum = Sha256::new();
    while let bytes @ [_, ..] = content.fill_buf()? {
        sum.update(bytes);
        let taken = bytes.len();
        content.consume(taken);
    }
    let digest = format!("{format:?} {}", hex::encode(sum.finalize()));
    if let Some(doc) = known.get(&digest) {
        return Ok(Loaded::Known(*doc));
    }
    let document = readers::read(format, &file.path, scans)?;
    let passages = passages::split(&document.blocks);
    ensure!(passages.len() <= MAX_PASSAGES, "too large; the limit is {MAX_PASSAGES} sentences");
    let readers::Document { title, pages, warning, about, .. } = document;
    let mut doc = Doc {
        digest,
        title,
        pages,
        warning,
        about,
        passages: passages.len() as u32,
        ..labelled(file)
    };
    if document.has_unread_scans {
        doc.stamp += PROVISIONAL;
    } else if document.is_worth_retrying {
        doc.stamp += RETRY;
    }
    Ok(Loaded::New(doc.into(), passages))
}
