//! A file of any format that we take, as blocks of plain text under their headings.

mod archive;
mod child;
mod docx;
mod epub;

mod front_matter;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod html;
mod mail;
mod maker;
mod markdown;
mod marks;
mod old_office;
mod opendocument;
mod outline;
mod pdf;
mod plain;
mod pptx;
mod sheet;
mod sheet_layout;
mod symbols;
mod table;
mod xlsx;
mod xml;

pub use crate::base::document_format::Format;
pub use marks::step_number;
pub use outline::{Block, Document, Kind};
pub use pdf::draw_page;

use crate::base::files;
use anyhow::Result;
use outline::Outline;
use std::path::Path;

/// The error of a file that may be readable another time, although it has not changed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotNow(pub String);

/// When scanned pages are read. Each takes seconds.
#[derive(Clone, Copy, PartialEq)]
pub enum Scans {
    Now,
    Later,
}

pub fn read(format: Format, path: &Path, scans: Scans) -> Result<Document> {
    let mut outline = Outline::default();
    let text = || files::decode(&std::fs::read(path)?);
    match format {
        Format::Pdf => pdf::read(path, scans, &mut outline)?,
        Format::Docx => docx::read(path, &mut outline)?,
        Format::Epub => epub::read(path, &mut outline)?,
        Format::Xlsx => xlsx::read(path, &mut outline)?,
        Format::Xls => xlsx::read_old(path, &mut outline)?,
        Format::Doc => old_office::read(path, &mut outline)?,
        Format::Mail => mail::read(&std::fs::read(path)?, scans, &mut outline)?,
        Format::Photo => pdf::read_photo(path, scans, &mut outline)?,
        Format::Pptx => pptx::read(path, &mut outline)?,
        Format::Odt | Format::Ods => opendocument::read(path, format, &mut outline)?,
        Format::Html => {
            let bytes = std::fs::read(path)?;
            html::read(
                &files::decode_as(&bytes, html::declared_encoding(&bytes).as_deref())?,
                &mut outline,
            )
        }
        Format::Markdown => markdown::read(&text()?, &mut outline),
        Format::Text => plain::read(&text()?, &mut outline),
        Format::Csv => sheet::read(&text()?, &mut outline)?,
    }
    outline.finish()
}

pub fn read_csv(text: &str) -> Result<Document> {
    let mut outline = Outline::default();
    sheet::read(text, &mut outline).and_then(|()| outline.finish())
}

#[cfg(test)]
pub fn read_markdown(text: &str) -> Document {
    let mut outline = Outline::default();
    markdown::read(text, &mut outline);
    outline.finish().unwrap()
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
