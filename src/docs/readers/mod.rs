//! A file of any format that we take, as blocks of plain text under their headings.

mod archive;
mod docx;
mod epub;
mod format;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod html;
mod markdown;
mod marks;
mod outline;
mod pdf;
mod plain;
mod sheet;
mod table;
mod xml;

pub use format::Format;
pub use marks::step_number;
pub use outline::{Block, Document, Kind};

use crate::files;
use anyhow::Result;
use outline::Outline;
use std::path::Path;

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
