//! Pages that `pdftohtml` can't give: scans, through Tesseract, and pages whose text runs sideways.
//!
//! Tesseract and `pdftotext` list words with their boxes in the same format.

use super::picture::Turn;
use super::{Frame, Page, child, poppler};
use anyhow::Result;
use std::{path::Path, process::Command};

const TESSERACT: &str = "tesseract-ocr";
/// The longer side of the picture that Tesseract gets: 280 dots an inch on A4.
const SCAN_PIXELS: f32 = 3300.0;
const POINTS_AN_INCH: f32 = 72.0;
/// Tesseract's confidence, in percent, under which a run of words is a drawing or gibberish.
const LEAST_CONFIDENCE: f32 = 60.0;
/// A wider gap between two words, in heights of their line, starts a new piece.
const WORD_GAP: f32 = 1.2;
/// A line's box varies with its letters. One within this ratio of the usual height is body text.
const USUAL_HEIGHTS: f32 = 1.3;

/// Tesseract's box is around the ink, so a word without these is only this share of its line's height.
const DESCENDERS: [char; 10] = ['g', 'j', 'p', 'q', 'y', ',', ';', '(', ')', '/'];
const WITHOUT_DESCENDERS: f32 = 0.78;
/// The confidence that `pdftotext` gives its words, whose boxes have the font's full height.
const FROM_TYPE: f32 = 100.0;

struct Word {
    /// Its block, paragraph and line.
    line: String,
    confidence: f32,
    frame: Frame,
}

/// `pdftohtml` gives text that runs up or down no width.
pub(super) fn is_sideways(page: &Page) -> bool {
    let upright = page.frames.iter().filter(|frame| frame.right > frame.left);
    2 * upright.map(|frame| frame.text.len()).sum::<usize>() < page.bytes()
}

pub(super) fn read_sideways(path: &Path, number: u32, page: &mut Page) -> Result<()> {
    let mut command = poppler::on_pages("pdftotext", number, number);
    let (list, _) = child::text(command.arg("-tsv").arg(path).arg("-"), poppler::PACKAGE)?;
    take(&list, poppler::DOTS_AN_INCH / POINTS_AN_INCH, page);
    Ok(())
}

pub(super) fn read_scan(path: &Path, number: u32, page: &mut Page) -> Result<()> {
    let mut picture = tempfile::NamedTempFile::new()?;
    let mut render = poppler::on_pages("pdftoppm", number, number);
    render.args(["-gray", "-scale-to", &SCAN_PIXELS.to_string()]).arg(path);
    child::run(&mut render, poppler::PACKAGE, |mut it| Ok(std::io::copy(&mut it, &mut picture)?))?;
    read_picture(picture.path(), page.width.max(page.height) / SCAN_PIXELS, page)
}

/// `scale` is the size of a pixel on the page.
pub(super) fn read_picture(path: &Path, scale: f32, page: &mut Page) -> Result<()> {
    // Mode 1 also finds which way is up. One thread leaves the other cores to requests.
    let mut tesseract = Command::new("tesseract");
    tesseract.arg(path).args(["-", "--psm", "1", "--dpi", "300", "tsv"]);
    let (list, _) = child::text(tesseract.env("OMP_THREAD_LIMIT", "1"), TESSERACT)?;
    take(&list, scale, page);
    Ok(())
}

/// Makes a list of words the page's text, turned upright.
fn take(list: &str, scale: f32, page: &mut Page) {
    let mut words: Vec<_> = list.lines().filter_map(|line| word(line, scale)).collect();
    if words.is_empty() {
        return;
    }
    page.turn = turn_of(&words);
    for Word { frame, .. } in &mut words {
        let [(left, top), (right, bottom)] = [(frame.left, frame.top), (frame.right, frame.bottom)]
            .map(|corner| page.turn.upright(corner, (page.width, page.height)));
        (frame.left, frame.right) = (left.min(right), left.max(right));
        (frame.top, frame.bottom) = (top.min(bottom), top.max(bottom));
    }
    if page.turn.swaps_sides() {
        (page.width, page.height) = (page.height, page.width);
    }
    page.frames = words.chunk_by(|a, b| a.line == b.line).flat_map(pieces).collect();
    let mut sizes: Vec<_> = page.frames.iter().map(|frame| frame.size).collect();
    sizes.sort_by(f32::total_cmp);
    for frame in &mut page.frames {
        let usual = sizes[sizes.len() / 2].round();
        if frame.size < usual * USUAL_HEIGHTS {
            let middle = f32::midpoint(frame.top, frame.bottom);
            (frame.size, frame.top, frame.bottom) =
                (usual, middle - usual / 2.0, middle + usual / 2.0);
        }
    }
}

fn word(line: &str, scale: f32) -> Option<Word> {
    let fields: Vec<_> = line.split('\t').collect();
    let ["5", _, a, b, c, _, left, top, width, height, confidence, text] = fields[..] else {
        return None;
    };
    let [left, top, width, height] =
        [left, top, width, height].map(|field| field.parse::<f32>().unwrap_or(0.0) * scale);
    let (right, bottom) = (left + width, top + height);
    let frame = Frame { left, right, top, bottom, text: text.into(), ..Frame::default() };
    // A table's rule is often taken for a bar.
    let is_text = !text.trim_matches([' ', '|']).is_empty();
    Some(Word { line: [a, b, c].join(" "), confidence: confidence.parse().ok()?, frame })
        .filter(|_| is_text)
}

/// By the direction in which words follow each other.
fn turn_of(words: &[Word]) -> Turn {
    let steps = words.windows(2).filter(|pair| pair[0].line == pair[1].line);
    let (across, down) = steps.fold((0.0, 0.0), |(across, down): (f32, f32), pair| {
        let (from, to) = (&pair[0].frame, &pair[1].frame);
        (across + to.left - from.left, down + to.top - from.top)
    });
    match (across.abs() >= down.abs(), across + down >= 0.0) {
        (true, true) => Turn::None,
        (true, false) => Turn::UpsideDown,
        (false, true) => Turn::RunsDown,
        (false, false) => Turn::RunsUp,
    }
}

fn pieces(line: &[Word]) -> Vec<Frame> {
    let full_height = |Word { frame, confidence, .. }: &Word| {
        let is_short = *confidence < FROM_TYPE && !frame.text.contains(DESCENDERS);
        (frame.bottom - frame.top) / if is_short { WITHOUT_DESCENDERS } else { 1.0 }
    };
    // A speck makes one word's box too tall.
    let mut heights: Vec<_> = line.iter().map(full_height).collect();
    heights.sort_by(f32::total_cmp);
    let size = heights[heights.len() / 2];
    let is_sure = |run: &&[Word]| {
        run.iter().map(|word| word.confidence).sum::<f32>() >= LEAST_CONFIDENCE * run.len() as f32
    };
    let joined = |run: &[Word]| {
        let mut piece = run[0].frame.clone();
        run[1..].iter().for_each(|word| piece.append(" ", &word.frame));
        Frame { size, ..piece }
    };
    let runs = line.chunk_by(|a, b| b.frame.left - a.frame.right < WORD_GAP * size);
    runs.filter(is_sure).map(joined).collect()
}
