//! PDF. Poppler gives pieces of text with their places; the rest rebuilds what a reader sees.

mod drawing;
mod flow;
mod furniture;
mod grid;
mod hyphens;
mod languages;
mod layout;
mod legibility;
mod order;
mod picture;
mod poppler;
mod ruled;
mod words;

pub use drawing::draw_page;

use super::{NotNow, Outline, Scans, child};
use anyhow::Result;
use std::path::Path;

/// By estimate, a Pi 4 takes two hours for this many.
const MAX_SCANNED_PAGES: usize = 500;
/// A phone's largest. Tesseract needs about 10 bytes for each pixel.
const MAX_MEGAPIXELS: usize = 50;
/// Pages that are named in a warning.
const MAX_NAMED_PAGES: usize = 10;
/// Starting Poppler again costs more than drawing this many pages in between.
const PAGES_A_START: u32 = 3;

/// Text in one rectangle: a piece of a line, a line, a paragraph or a table cell.
#[derive(Clone, Debug, Default)]
struct Frame {
    left: f32,
    right: f32,
    top: f32,
    bottom: f32,
    /// The font size, in the same units.
    size: f32,
    /// Tell one font and one ink from another.
    family: u32,
    colour: u32,
    bold: bool,
    fixed_width: bool,
    /// Lines are separated by line breaks.
    text: String,
}

#[derive(Default)]
struct Page {
    width: f32,
    height: f32,
    turn: picture::Turn,
    /// In the order in which the file draws them.
    frames: Vec<Frame>,
    tables: Vec<ruled::Table>,
}

impl Page {
    fn bytes(&self) -> usize {
        self.frames.iter().map(|frame| frame.text.len()).sum()
    }

    /// Whether short pieces of text stand side by side, as in a table.
    fn may_have_table(&self) -> bool {
        let is_short =
            |it: &&Frame| it.right - it.left < self.width / 3.0 && it.text.trim().len() > 1;
        let has_neighbour = |a: &&Frame| {
            self.frames.iter().any(|b| a.is_level_with(b) && -a.overlap(b) > a.size / 2.0)
        };
        self.frames.iter().filter(is_short).filter(has_neighbour).nth(1).is_some()
    }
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
            (self.size, self.colour) = (next.size, next.colour);
        }
        (self.left, self.right) = (self.left.min(next.left), self.right.max(next.right));
        (self.top, self.bottom) = (self.top.min(next.top), self.bottom.max(next.bottom));
        self.bold &= next.bold;
        self.fixed_width &= next.fixed_width;
        self.text.extend([separator, &next.text]);
    }
}

pub fn read(path: &Path, scans: Scans, outline: &mut Outline) -> Result<()> {
    // A relative name could pass for a flag.
    let path = &std::path::absolute(path)?;
    let mut pages = poppler::pages(&poppler::xml(path, &mut outline.warnings)?)?;
    for (number, page) in (1..).zip(&mut pages).filter(|(_, page)| words::is_sideways(page)) {
        if let Err(error) = words::read_sideways(path, number, page) {
            outline
                .warnings
                .push(format!("page {number} lies sideways, and may be misread: {error}"));
        }
    }
    let unread = legibility::keep_legible(&mut pages);
    read_scans(path, &unread, scans, &mut pages, outline)?;
    let has_ours = languages::remove_foreign_pages(&mut pages);

    let tabular: Vec<_> =
        (1..).zip(&pages).filter(|it| it.1.may_have_table()).map(|it| it.0).collect();
    let drawn = draw(path, &tabular, |number, picture| {
        let page = &mut pages[number as usize - 1];
        page.tables = ruled::take_tables(&mut page.frames, picture.edges(page.turn));
    });
    outline.warnings.extend(drawn.err().map(|error| format!("its tables may be misread: {error}")));
    write(pages, has_ours, outline);
    Ok(())
}

/// A photo's text is laid out like a scanned page's.
pub fn read_photo(path: &Path, scans: Scans, outline: &mut Outline) -> Result<()> {
    // Tesseract would take any other file for a list of pictures to fetch.
    let size = imagesize::size(path)
        .map_err(|_| anyhow::anyhow!("corrupt: it is no JPEG or PNG picture"))?;
    let megapixels = size.width.saturating_mul(size.height) / 1_000_000;
    anyhow::ensure!(
        megapixels <= MAX_MEGAPIXELS,
        "too large; the limit is {MAX_MEGAPIXELS} megapixels"
    );
    outline.has_unread_scans = scans == Scans::Later;
    if scans == Scans::Now {
        let (width, height) = (size.width as f32, size.height as f32);
        let mut page = Page { width, height, ..Page::default() };
        words::read_picture(&std::path::absolute(path)?, 1.0, &mut page)?;
        write(vec![page], false, outline);
        outline.page = None;
    }
    Ok(())
}

/// From what Poppler makes of a file, without its pictures.
#[cfg(any(test, fuzzing))]
pub fn read_xml(xml: String, outline: &mut Outline) -> Result<()> {
    let mut pages = poppler::pages(&xml)?;
    legibility::keep_legible(&mut pages);
    let has_ours = languages::remove_foreign_pages(&mut pages);
    write(pages, has_ours, outline);
    Ok(())
}

/// Gives `take` the picture of each of these pages, which ascend.
fn draw(path: &Path, numbers: &[u32], mut take: impl FnMut(u32, picture::Picture)) -> Result<()> {
    numbers.chunk_by(|a, b| b - a <= PAGES_A_START).try_for_each(|run| {
        picture::render(path, (run[0], run[run.len() - 1]), |number, picture| {
            if run.contains(&number) {
                take(number, picture);
            }
        })
    })
}

/// Reads the pages that have no legible text from their pictures, or notes that this is still to do.
fn read_scans(
    path: &Path,
    unread: &[u32],
    scans: Scans,
    pages: &mut [Page],
    outline: &mut Outline,
) -> Result<()> {
    if scans == Scans::Later {
        outline.has_unread_scans = !unread.is_empty();
        return Ok(());
    }
    let mut inked = Vec::new();
    draw(path, unread, |number, picture| inked.extend((!picture.is_blank()).then_some(number)))?;
    let (mut left, mut cause) = (inked.split_off(inked.len().min(MAX_SCANNED_PAGES)), None);
    for number in inked {
        let page = &mut pages[number as usize - 1];
        let typed = std::mem::take(&mut page.frames);
        if let Err(error) = words::read_scan(path, number, page) {
            left.push(number);
            cause = Some(error);
        }
        // A few typed words, as on a cover, are surer than the same words recognised.
        if page.bytes() <= 2 * typed.iter().map(|frame| frame.text.len()).sum::<usize>() {
            page.frames = typed;
        }
    }
    if !left.is_empty() {
        left.sort_unstable();
        let named: Vec<_> = left.iter().take(MAX_NAMED_PAGES).map(u32::to_string).collect();
        let more = if left.len() > MAX_NAMED_PAGES { ", …" } else { "" };
        outline.is_worth_retrying = cause.as_ref().is_some_and(|error| error.is::<NotNow>());
        let cause = cause.map_or(format!("the limit is {MAX_SCANNED_PAGES}"), |it| it.to_string());
        let (count, total, named) = (left.len(), pages.len(), named.join(", "));
        outline.warnings.push(format!(
            "{count} of {total} pages are scanned and unread ({named}{more}): {cause}"
        ));
    }
    Ok(())
}

fn write(mut pages: Vec<Page>, drops_foreign_text: bool, outline: &mut Outline) {
    let count = pages.len();
    for page in &mut pages {
        // Single lines that run up the margin are tabs and printers' marks.
        page.frames.retain(|frame| frame.right > frame.left);
        page.frames = layout::lines(furniture::without_contents(&page.frames, count));
    }
    let running = furniture::remove(&mut pages);
    outline.titles.extend(cover_lines(&pages));
    flow::write(&pages, drops_foreign_text, outline);
    outline.titles.extend(running);
    outline.page = Some(pages.len() as u32);
}

/// The largest lines of the first page that has any.
fn cover_lines(pages: &[Page]) -> Vec<String> {
    const LINES: usize = 3;
    let first = pages.iter().find(|page| !page.frames.is_empty());
    let mut lines: Vec<_> = first.iter().flat_map(|page| &page.frames).collect();
    lines.sort_by(|a, b| b.size.total_cmp(&a.size));
    let usual = lines.get(lines.len() / 2).map_or(0.0, |line| line.size);
    lines.retain(|line| {
        line.size > usual
            && super::marks::names_a_subject(&line.text)
            && super::marks::could_head(&line.text)
    });
    lines.iter().take(LINES).map(|line| line.text.clone()).collect()
}
