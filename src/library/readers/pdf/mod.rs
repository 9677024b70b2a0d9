//! PDF. Poppler gives pieces of text with their places; the rest rebuilds what a reader sees.

mod flow;
mod furniture;
mod hyphens;
mod layout;
mod poppler;

use super::Outline;
use anyhow::{Result, ensure};
use std::path::Path;

/// Text in one rectangle: a piece of a line, a line, a paragraph or a table cell.
#[derive(Clone, Debug, Default)]
struct Frame {
    left: f32,
    right: f32,
    top: f32,
    bottom: f32,
    /// The font size, in the same units.
    size: f32,
    bold: bool,
    fixed_width: bool,
    /// Lines are separated by line breaks.
    text: String,
}

#[derive(Default)]
struct Page {
    height: f32,
    /// In the order in which the file draws them, which is nearly always that of reading.
    frames: Vec<Frame>,
}

impl Frame {
    /// The share of the lower one's height that two frames have in common.
    fn shared_height(&self, other: &Self) -> f32 {
        let shared = self.bottom.min(other.bottom) - self.top.max(other.top);
        shared / (self.bottom - self.top).min(other.bottom - other.top).max(1.0)
    }

    fn is_level_with(&self, other: &Self) -> bool {
        self.shared_height(other) > 0.4
    }

    /// How much of their widths two frames share; the gap between them, negated, if none.
    fn overlap(&self, other: &Self) -> f32 {
        self.right.min(other.right) - self.left.max(other.left)
    }

    fn append(&mut self, separator: &str, next: &Self) {
        if next.text.len() > self.text.len() {
            self.size = next.size;
        }
        (self.left, self.right) = (self.left.min(next.left), self.right.max(next.right));
        (self.top, self.bottom) = (self.top.min(next.top), self.bottom.max(next.bottom));
        self.bold &= next.bold;
        self.fixed_width &= next.fixed_width;
        self.text.extend([separator, &next.text]);
    }
}

pub fn read(path: &Path, outline: &mut Outline) -> Result<()> {
    read_xml(poppler::xml(path, &mut outline.warnings)?, outline)
}

/// From what Poppler makes of a file.
pub fn read_xml(xml: String, outline: &mut Outline) -> Result<()> {
    let mut pages = poppler::pages(&xml)?;
    drop(xml);
    let has_text = |page: &Page| page.frames.iter().any(|f| f.text.contains(char::is_alphabetic));
    let without: Vec<_> = (1..).zip(&pages).filter(|page| !has_text(page.1)).map(|p| p.0).collect();
    ensure!(without.len() < pages.len(), "scanned: it has pictures but no text; run OCR on it");
    if !without.is_empty() {
        let (count, first) = (without.len(), &without[..without.len().min(10)]);
        let first = first.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        let more = if count > 10 { ", …" } else { "" };
        let total = pages.len();
        outline
            .warnings
            .push(format!("{count} of {total} pages are blank or scanned ({first}{more})"));
    }

    let count = pages.len();
    for page in &mut pages {
        page.frames = layout::lines(furniture::without_contents(&page.frames, count));
    }
    let running = furniture::remove(&mut pages);
    flow::write(&pages, outline);
    outline.titles.extend(running);
    outline.page = Some(pages.len() as u32);
    Ok(())
}
