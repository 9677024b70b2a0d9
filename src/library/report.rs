//! What replies and health say about documents.

use super::{index::Doc, passages::Passage, retrieve::Hit};
use serde::Serialize;

/// Where an answer comes from.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub doc: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    pub quote: String,
    /// For a search: the whole block that the quote stands in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    #[serde(serialize_with = "crate::base::json::two_places")]
    pub score: f32,
}

impl Source {
    pub(super) fn of(hit: &Hit) -> Self {
        Self::new(hit.doc, &hit.passage, hit.score)
    }

    pub(super) fn new(doc: &Doc, passage: &Passage, score: f32) -> Self {
        Self {
            doc: doc.name.clone(),
            page: passage.page,
            heading: passage.headings.lines().next_back().map(str::to_owned),
            quote: passage.spoken(),
            context: None,
            score,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Counts {
    pub files: u32,
    pub skipped: u32,
    pub unread: usize,
    pub passages: u32,
    pub embedded: u32,
    /// Of the files' names and contents, in whatever order.
    #[serde(serialize_with = "in_hex")]
    fingerprint: u32,
}

fn in_hex<S: serde::Serializer>(sum: &u32, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&format_args!("{sum:08x}"))
}

impl Counts {
    pub(super) fn of<'a>(docs: impl Iterator<Item = &'a Doc>, unread: usize) -> Self {
        let mut counts = Self { unread, ..Self::default() };
        for doc in docs {
            *if doc.problem.is_some() { &mut counts.skipped } else { &mut counts.files } += 1;
            let mut sum = crc32fast::Hasher::new();
            [&doc.name, &doc.digest].iter().for_each(|part| sum.update(part.as_bytes()));
            counts.fingerprint = counts.fingerprint.wrapping_add(sum.finalize());
            counts.passages += doc.passages;
            counts.embedded += doc.signs.len() as u32;
        }
        counts
    }
}

/// A file in the list of documents.
#[derive(Debug, Default, Serialize)]
pub struct Listed {
    pub doc: String,
    /// `waiting`, `searchable` by its words, `ready`, or `skipped`.
    pub state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<u32>,
    pub passages: u32,
    /// Why it is skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What part of it is not in the index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Whether the owner has left it out of answers.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub excluded: bool,
}

impl Listed {
    pub(super) fn of(doc: &Doc) -> Self {
        let state = match doc.problem {
            Some(_) => "skipped",
            None if doc.passages == 0 => "waiting",
            None if doc.is_provisional() || doc.signs.len() < doc.passages as usize => "searchable",
            None => "ready",
        };
        let (reason, warning) = (doc.problem.clone(), doc.warning.clone());
        Self {
            doc: doc.name.clone(),
            state,
            pages: doc.pages,
            passages: doc.passages,
            reason,
            warning,
            excluded: false,
        }
    }

    pub(super) fn waiting(name: &str) -> Self {
        Self { doc: name.into(), state: "waiting", ..Self::default() }
    }
}
