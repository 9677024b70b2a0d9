//! A file of any format that we take, as blocks of plain text under their headings.

mod archive;
mod docx;
mod epub;
mod html;
mod markdown;
mod marks;
mod outline;
mod pdf;
mod plain;
mod sheet;
mod table;
mod xml;

pub use marks::step_number;
pub use outline::{Block, Document, Kind};

use crate::files;
use anyhow::{Result, bail, ensure};
use outline::Outline;
use std::path::Path;

/// The most that a file of text or markup may hold.
const MAX_TEXT: u64 = 16 << 20;
/// The most that a file which also holds pictures may.
const MAX_PACKAGE: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Pdf,
    Docx,
    Epub,
    Html,
    Markdown,
    Text,
    Csv,
}

/// The error of a file that may be readable another time, although it has not changed.
#[derive(Debug)]
pub struct NotNow(pub String);

impl std::fmt::Display for NotNow {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NotNow {}

impl Format {
    /// The format of a file with this name and size, if we take it.
    pub fn of(name: &str, bytes: u64) -> Result<Self> {
        let extension = Path::new(name).extension().unwrap_or_default().to_ascii_lowercase();
        let (format, limit) = match extension.to_str().unwrap_or_default() {
            "pdf" => (Self::Pdf, MAX_PACKAGE),
            "docx" => (Self::Docx, MAX_PACKAGE),
            "epub" => (Self::Epub, MAX_PACKAGE),
            "html" | "htm" | "xhtml" => (Self::Html, MAX_TEXT),
            "md" | "markdown" => (Self::Markdown, MAX_TEXT),
            "txt" | "text" => (Self::Text, MAX_TEXT),
            "csv" | "tsv" => (Self::Csv, MAX_TEXT),
            _ => {
                bail!("unsupported type; piwit reads PDF, DOCX, EPUB, HTML, Markdown, text and CSV")
            }
        };
        ensure!(bytes <= limit, "too large; the limit for this type is {} MiB", limit >> 20);
        Ok(format)
    }

    pub fn read(self, path: &Path) -> Result<Document> {
        let mut outline = Outline::default();
        let text = || files::decode(&std::fs::read(path)?);
        match self {
            Self::Pdf => pdf::read(path, &mut outline)?,
            Self::Docx => docx::read(path, &mut outline)?,
            Self::Epub => epub::read(path, &mut outline)?,
            Self::Html => html::read(&text()?, &mut outline),
            Self::Markdown => markdown::read(&text()?, &mut outline),
            Self::Text => plain::read(&text()?, &mut outline),
            Self::Csv => sheet::read(&text()?, &mut outline)?,
        }
        outline.finish()
    }
}

/// Each block as `headings|text`, for tests.
#[cfg(test)]
fn shown(read: impl FnOnce(&mut Outline)) -> Vec<String> {
    let mut outline = Outline::default();
    read(&mut outline);
    let show = |block: &Block| {
        let text = match block.kind {
            Kind::Row => super::passages::labelled(&block.columns, &block.text),
            _ => block.text.clone(),
        };
        format!("{}|{text}", block.headings.replace('\n', "/"))
    };
    outline.finish().unwrap().blocks.iter().map(show).collect()
}
