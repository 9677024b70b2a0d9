//! A PDF's pieces of text with their places and fonts, from Poppler's `pdftohtml`.
//!
//! Its XML has the font sizes and positions that `pdftotext` drops.

use super::super::marks;
use super::super::xml::{self, Node};
use super::{Frame, Page, child};
use anyhow::{Result, ensure};
use std::process::Command;
use std::{collections::HashMap, path::Path};

pub(super) const PACKAGE: &str = "poppler-utils";
/// `pdftohtml` gives places in pixels at this resolution.
pub(super) const DOTS_AN_INCH: f32 = 108.0;
const MAX_PIECES_A_PAGE: usize = 20_000;
/// Complaints that mean that text was lost. Poppler has many more that don't.
const LOSSES: [&str; 6] =
    ["stream", "Unknown operator", "Illegal character", "Kid object", "Weird page", "Page count"];

/// A program of Poppler's, set to a run of pages.
pub(super) fn on_pages(program: &str, first: u32, last: u32) -> Command {
    let mut command = Command::new(program);
    command.args(["-f", &first.to_string(), "-l", &last.to_string()]);
    command
}

pub(super) fn xml(path: &Path, warnings: &mut Vec<String>) -> Result<String> {
    // `-hidden` takes the text that OCR lays over a scan. `-nodrm` reads a file that opens without
    // a password, as `pdftotext` does. `-i` leaves the pictures, so that nothing is written.
    let flags = ["-xml", "-stdout", "-i", "-hidden", "-nodrm", "-enc", "UTF-8"];
    let (xml, complaints) = child::text(Command::new("pdftohtml").args(flags).arg(path), PACKAGE)?;
    if LOSSES.iter().any(|loss| complaints.contains(loss)) {
        warnings.push("it is damaged, so some text may be missing".into());
    }
    Ok(xml)
}

#[derive(Clone, Copy, Default)]
struct Font {
    size: f32,
    family: u32,
    colour: u32,
    bold: bool,
    fixed_width: bool,
    /// It holds bullets and icons, whatever letters they pose as.
    pictorial: bool,
}

impl Font {
    fn of(spec: &xml::Attributes) -> Self {
        let family = spec.get("family").unwrap_or_default().to_lowercase();
        // What stands before a plus is a random tag.
        let name = family.rsplit('+').next().unwrap_or_default();
        let is = |kinds: &[&str]| kinds.iter().any(|kind| name.contains(kind));
        let colour = spec.get("color").unwrap_or_default();
        Self {
            size: spec.number("size").unwrap_or(0.0),
            family: crc32fast::hash(family.as_bytes()),
            colour: u32::from_str_radix(colour.trim_start_matches('#'), 16).unwrap_or(0),
            bold: is(&["black", "heavy", "demi", "-bd"]),
            fixed_width: is(&["mono", "courier", "consolas", "cmtt"]) && !is(&["monotype"]),
            pictorial: is(&["dings", "dingbat", "sorts"]),
        }
    }
}

pub(super) fn pages(xml: &str) -> Result<Vec<Page>> {
    let (mut pages, mut fonts) = (Vec::<Page>::new(), HashMap::new());
    let (mut frame, mut font, mut in_bold) = (None, Font::default(), false);
    xml::walk(xml, |node| match node {
        Node::Open("page", page) => {
            let [width, height] = ["width", "height"].map(|name| page.number(name).unwrap_or(0.0));
            pages.push(Page { width, height, ..Page::default() });
        }
        Node::Open("fontspec", spec) => drop(fonts.insert(spec.get("id"), Font::of(&spec))),
        Node::Open("text", text) => {
            let [left, top, width, height] = ["left", "top", "width", "height"]
                .map(|name| text.number::<i32>(name).unwrap_or(0) as f32);
            font = fonts.get(&text.get("font")).copied().unwrap_or_default();
            let Font { size, family, colour, fixed_width, .. } = font;
            let (right, bottom, text) = (left + width, top + height, String::new());
            frame = Some(Frame {
                left,
                right,
                top,
                bottom,
                size,
                family,
                colour,
                bold: true,
                fixed_width,
                text,
            });
        }
        Node::Open("b", _) => in_bold = true,
        Node::Close("b") => in_bold = false,
        Node::Text(text) => frame.iter_mut().for_each(|frame| {
            frame.bold &= in_bold || font.bold || text.trim().is_empty();
            frame.text += text;
        }),
        Node::Close("text") => {
            if let (Some(page), Some(mut frame)) = (pages.last_mut(), frame.take()) {
                if font.pictorial && frame.text.trim().chars().count() == 1 {
                    frame.text = marks::ICON.into();
                }
                // A spread that was cut in two keeps the other page's text beyond its edge.
                let is_on_page = frame.right >= 0.0 && frame.left <= page.width;
                if is_on_page && !marks::tidy(&frame.text).is_empty() {
                    page.frames.push(frame);
                }
            }
        }
        _ => {}
    })?;
    ensure!(!pages.is_empty(), "corrupt: it has no pages");
    ensure!(
        pages.iter().all(|page| page.frames.len() <= MAX_PIECES_A_PAGE),
        "too large; the limit is {MAX_PIECES_A_PAGE} pieces of text on a page"
    );
    Ok(pages)
}
