//! Rows of frames, across columns and pages, as headings, paragraphs and tables.

use super::super::outline::{LOWEST, Outline};
use super::super::{marks, table::Row};
use super::{Frame, Page, grid, hyphens::Words, languages, layout, order, ruled};
use std::collections::BTreeMap;

/// Text this much larger than the body is a heading.
const HEADING_SIZE: f32 = 1.12;
/// How many font sizes may lie between two rows of one table.
const ROW_GAP: f32 = 3.0;

/// A longer paragraph is not continued: it is more likely a list without full stops.
const MAX_RUN_ON: usize = 2000;
/// A first page with no more words than this is a cover. Its large lines open no sections.
const COVER_WORDS: usize = 25;

/// Frames that stand side by side.
#[derive(Clone)]
struct Band {
    page: u32,
    cells: Vec<Frame>,
}

enum Part<'a> {
    Band(Band),
    Ruled(u32, &'a ruled::Table),
}

struct Flow<'a> {
    outline: &'a mut Outline,
    body_size: f32,
    body_colour: u32,
    /// A document that is all in such a font is not all code.
    body_is_fixed_width: bool,
    words: Words,
    /// A paragraph that may go on in the next column or on the next page, and its page.
    open: Option<(String, u32)>,
    /// The header of this section's last table, which may go on after a caption or a subheading.
    header: Vec<Frame>,
    cover: Option<u32>,
}

pub(super) fn write(pages: &[Page], drops_foreign_text: bool, outline: &mut Outline) {
    let lines = || pages.iter().flat_map(|page| &page.frames);
    let mut fonts = BTreeMap::new();
    for line in lines() {
        *fonts.entry((line.size as u32, line.fixed_width, line.colour)).or_insert(0) +=
            line.text.len();
    }
    let (size, body_is_fixed_width, body_colour) =
        fonts.into_iter().max_by_key(|font| font.1).unwrap_or_default().0;
    let words = Words::of(lines());
    let length = |page: &Page| page.frames.iter().flat_map(|line| line.text.split(' ')).count();
    let first = (1..).zip(pages).find(|(_, page)| length(page) > 0);
    let cover = first
        .filter(|(_, page)| length(page) <= COVER_WORDS && pages.len() > 1)
        .map(|first| first.0);
    let (body_size, open, header) = (size as f32, None, Vec::new());
    let mut flow =
        Flow { outline, body_size, body_colour, body_is_fixed_width, words, open, header, cover };

    let parts = (1..).zip(pages).flat_map(|(number, page)| parts(number, page, drops_foreign_text));
    let parts: Vec<_> = parts.collect();
    let are_one_table = |a: &Part, b: &Part| match (a, b) {
        (Part::Band(a), Part::Band(b)) => share_table(a, b),
        (Part::Ruled(a, _), Part::Ruled(b, _)) => a != b,
        _ => false,
    };
    for run in parts.chunk_by(are_one_table) {
        let (mut bands, mut column_names) = (Vec::new(), Vec::new());
        for part in run {
            match part {
                Part::Band(band) => bands.push(band.clone()),
                Part::Ruled(page, table) => {
                    flow.start(*page);
                    grid::write(table, &flow.words, &mut column_names, flow.outline);
                }
            }
        }
        match &bands[..] {
            [] => {}
            [band] => flow.band(band),
            table => flow.table(table),
        }
    }
    flow.close();
}

/// A page's rows of text and its ruled tables, in the order of reading.
fn parts(number: u32, page: &Page, drops_foreign_text: bool) -> Vec<Part<'_>> {
    let mut paragraphs = layout::paragraphs(&page.frames);
    if drops_foreign_text {
        languages::remove_foreign_paragraphs(&mut paragraphs);
    }
    let areas: Vec<_> = paragraphs.iter().chain(page.tables.iter().map(|it| &it.area)).collect();
    let table = |at: usize| page.tables.get(at.checked_sub(paragraphs.len())?);
    let mut parts = Vec::new();
    for run in order::of(&areas).chunk_by(|a, b| table(*a).or(table(*b)).is_none()) {
        if let Some(table) = table(run[0]) {
            parts.push(Part::Ruled(number, table));
        } else {
            let rows = layout::rows(run.iter().map(|at| paragraphs[*at].clone()).collect());
            parts.extend(rows.into_iter().map(|cells| Part::Band(Band { page: number, cells })));
        }
    }
    parts
}

fn heads(band: &Band) -> bool {
    band.cells.iter().all(|cell| cell.bold)
}

fn share_table(above: &Band, below: &Band) -> bool {
    let bottom = above.cells.iter().map(|cell| cell.bottom).fold(0.0, f32::max);
    let top = below.cells.iter().map(|cell| cell.top).fold(f32::MAX, f32::min);
    let is_near = top - bottom < ROW_GAP * below.cells[0].size || above.page != below.page;
    above.cells.len() > 1 && below.cells.len() > 1 && is_near
}

impl Flow<'_> {
    /// Frames side by side that are no table: one line with wide gaps, or the tops of two columns.
    fn band(&mut self, band: &Band) {
        if band.cells.len() > 1 && (heads(band) || self.fits_header(band)) {
            // The header alone at the foot of a page, or one row on the next.
            return self.table(std::slice::from_ref(band));
        }
        let mut frames = band.cells.clone();
        if frames.iter().all(|frame| !frame.text.contains('\n')) {
            frames
                .drain(1..)
                .collect::<Vec<_>>()
                .iter()
                .for_each(|next| frames[0].append(" ", next));
        }
        for frame in frames {
            let text = self.words.join(&frame.text);
            let is_large = frame.size >= self.body_size * HEADING_SIZE && marks::could_title(&text);
            let is_capitals =
                !text.contains(char::is_lowercase) && !text.contains(char::is_numeric);
            let stands_out = frame.bold || frame.colour != self.body_colour || is_capitals;
            // A sentence in bold is cut into lines that would each pass for a heading.
            let is_unfinished =
                self.open.as_ref().is_some_and(|open| !marks::ends_sentence(&open.0));
            let is_running_text =
                text.ends_with('-') || is_unfinished && text.starts_with(char::is_lowercase);
            let is_bold = stands_out
                && !is_running_text
                && frame.size >= self.body_size / HEADING_SIZE
                && marks::could_head(&text);
            let is_numbered = marks::could_head(&text)
                && text.split_once(' ').is_some_and(|(number, title)| {
                    marks::section_depth(number) > Some(2) && title.starts_with(char::is_uppercase)
                });
            if self.cover == Some(band.page) {
                self.start(band.page);
                self.outline.paragraph(&text);
            } else if is_large || is_bold || is_numbered {
                if is_large {
                    self.header.clear();
                }
                self.start(band.page);
                let level = match is_large {
                    true => LOWEST.saturating_sub(frame.size as usize),
                    // A label such as "Remedy:" stands under the bold line before it.
                    false => LOWEST + usize::from(text.ends_with(':')),
                };
                self.outline.heading(level, &text);
            } else if frame.fixed_width && !self.body_is_fixed_width && !marks::starts_item(&text) {
                self.start(band.page);
                self.outline.code(&frame.text);
            } else {
                self.paragraph(text, band.page);
            }
        }
    }

    fn paragraph(&mut self, mut text: String, page: u32) {
        let goes_on = |open: &mut (String, u32)| {
            let is_cut = open.0.len() > 40 && (open.1 != page || open.0.ends_with([',', '-']));
            open.0.len() < MAX_RUN_ON
                && !marks::ends_sentence(&open.0)
                && (text.starts_with(char::is_lowercase) || is_cut && !marks::starts_item(&text))
        };
        if let Some((start, first_page)) = self.open.take_if(goes_on) {
            // A sentence is cited by the page on which it starts.
            let end =
                text.find(". ").filter(|_| page != first_page).map_or(text.len(), |at| at + 1);
            let rest = text.split_off(end);
            self.open = Some((self.words.join(&format!("{start}\n{text}")), first_page));
            if rest.is_empty() {
                return;
            }
            text = rest;
        }
        self.start(page);
        self.open = Some((text, page));
    }

    fn start(&mut self, page: u32) {
        self.close();
        self.outline.page = Some(page);
    }

    fn close(&mut self) {
        if let Some((text, page)) = self.open.take() {
            self.outline.page = Some(page);
            self.outline.paragraph(&text);
        }
    }

    fn table(&mut self, mut bands: &[Band]) {
        self.close();
        while let [first, rest @ ..] = bands {
            let other_header =
                |band: &Band| heads(band) && band.cells[0].text != first.cells[0].text;
            let (table, after) =
                bands.split_at(1 + rest.iter().take_while(|b| !other_header(b)).count());
            let widest = table.iter().rev().max_by_key(|band| band.cells.len()).unwrap_or(first);
            let mut rows: Vec<Row> = Vec::new();
            if heads(first) {
                self.header.clone_from(&first.cells);
            } else if self.fits_header(widest) {
                let cells = self.header.iter().map(|cell| cell.text.clone()).collect();
                rows.push(Row { cells, heads: true, ..Row::default() });
            }
            for band in table {
                let mut cells = in_columns(&band.cells, &widest.cells);
                // Where a row is cut by the end of a column, its rest stands under a repeated header.
                let names = rows.first().map_or(&[][..], |header| &header.cells);
                let repeats = !names.is_empty()
                    && cells.iter().zip(names).all(|(cell, name)| {
                        cell.lines().take(name.lines().count()).eq(name.lines())
                    });
                if repeats {
                    cells
                        .iter_mut()
                        .zip(names)
                        .for_each(|(cell, name)| *cell = cell.replacen(name, "", 1));
                }
                let wraps = repeats
                    || cells[0].is_empty() && band.cells[0].text.starts_with(char::is_lowercase);
                match rows.last_mut().filter(|_| wraps) {
                    Some(row) => {
                        row.cells.iter_mut().zip(cells).for_each(|(a, b)| a.extend(["\n", &b]))
                    }
                    None => {
                        // On paper, a label is not repeated for the rows under it.
                        let continues = cells[0].is_empty();
                        rows.push(Row {
                            cells,
                            heads: heads(band),
                            continues,
                            page: Some(band.page),
                        })
                    }
                }
            }
            rows.iter_mut()
                .flat_map(|row| &mut row.cells)
                .for_each(|cell| *cell = marks::cell(&self.words.join(cell)));
            self.outline.table(rows);
            bands = after;
        }
    }

    fn fits_header(&self, band: &Band) -> bool {
        let aligned =
            |(name, cell): (&Frame, &Frame)| (name.left - cell.left).abs() < name.size / 2.0;
        self.header.len() == band.cells.len() && self.header.iter().zip(&band.cells).all(aligned)
    }
}

/// The text for each column. A row with cells missing is placed by where its cells stand.
fn in_columns(cells: &[Frame], columns: &[Frame]) -> Vec<String> {
    if cells.len() == columns.len() {
        return cells.iter().map(|cell| cell.text.clone()).collect();
    }
    let mut texts = vec![String::new(); columns.len()];
    for cell in cells {
        let distance = |at: &usize| {
            let (left, right) = (cell.left - columns[*at].left, cell.right - columns[*at].right);
            left.abs().min(right.abs()).min(f32::midpoint(left, right).abs()) as u32
        };
        let text = &mut texts[(0..columns.len()).min_by_key(distance).unwrap_or(0)];
        text.extend([if text.is_empty() { "" } else { " " }, &cell.text]);
    }
    texts
}
