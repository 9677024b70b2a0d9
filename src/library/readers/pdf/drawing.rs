//! One page as a picture for people, with the places of a quote's words in it.

use super::super::xml::{self, Node};
use super::{child, poppler};
use crate::language::text::fold;
use anyhow::{Context, Result, ensure};
use std::io::Read;
use std::path::Path;
use std::{cmp::Reverse, collections::HashSet};

/// Someone waits for it. A Pi 4 takes a few seconds over a page of photographs, by estimate.
const MAX_CPU_SECONDS: u64 = 20;
const MAX_PNG_BYTES: u64 = 16 << 20;
/// So many words in a row, as the quote has them, are no accident.
const RUN_WORDS: usize = 3;
/// Marked words that are further apart than this are in different places.
const MAX_GAP_WORDS: usize = 12;

pub struct Drawing {
    pub png: Vec<u8>,
    /// Each is left, top, width and height, as shares of the picture.
    pub marks: Vec<[f32; 4]>,
}

/// A word without case and punctuation, and its left, top, right and bottom in points.
type Placed = (String, [f32; 4]);

/// `pixels` is the length of the picture's longer side. `heading` is what the quote stands under.
pub fn draw_page(
    path: &Path,
    page: u32,
    pixels: u32,
    quote: &str,
    heading: &str,
) -> Result<Drawing> {
    let output = |program, flags: &[&str], last: &[&str]| {
        let mut command = poppler::on_pages(program, page, page);
        let read = |output: std::io::BufReader<_>| {
            let mut bytes = Vec::new();
            let length = Read::take(output, MAX_PNG_BYTES).read_to_end(&mut bytes)? as u64;
            ensure!(length < MAX_PNG_BYTES, "the page is too large to draw");
            Ok(bytes)
        };
        child::run_aside(
            command.args(flags).arg(path).args(last),
            poppler::PACKAGE,
            MAX_CPU_SECONDS,
            read,
        )
    };
    let png = output("pdftoppm", &["-png", "-scale-to", &pixels.to_string()], &[])?;
    // A PNG file gives its width and height from its 16th byte on.
    let side = |at: usize| Some(u32::from_be_bytes(*png.get(at..)?.first_chunk()?) as f32);
    let (width, height) = side(16).zip(side(20)).context("there is no such page")?;
    let boxes = output("pdftotext", &["-bbox", "-enc", "UTF-8"], &["-"]).unwrap_or_default();
    let (words, longer_side) = words(&String::from_utf8_lossy(&boxes));
    let scale = width.max(height) / longer_side;
    let share = |[left, top, right, bottom]: [f32; 4]| {
        [left / width, top / height, (right - left) / width, (bottom - top) / height]
            .map(|it| it * scale)
    };
    Ok(Drawing {
        marks: lines(quoted(&words, quote, heading)).into_iter().map(share).collect(),
        png,
    })
}

fn plain(word: &str) -> String {
    fold(word).replace(|c: char| !c.is_alphanumeric(), "")
}

/// The page's words, and its longer side in points.
fn words(xml: &str) -> (Vec<Placed>, f32) {
    let (mut words, mut longer_side, mut is_in_word) = (Vec::<Placed>::new(), 1.0, false);
    // A page without its words is still worth showing.
    let _ = xml::walk(xml, |node| match node {
        Node::Open("page", page) => {
            longer_side =
                ["width", "height"].iter().filter_map(|name| page.number(name)).fold(1.0, f32::max);
        }
        Node::Open("word", word) => {
            let place =
                ["xMin", "yMin", "xMax", "yMax"].map(|name| word.number(name).unwrap_or(0.0));
            words.push((String::new(), place));
            is_in_word = true;
        }
        Node::Text(text) if is_in_word => {
            words.last_mut().into_iter().for_each(|word| word.0 += &plain(text))
        }
        Node::Close("word") => is_in_word = false,
        _ => {}
    });
    words.retain(|word| !word.0.is_empty());
    (words, longer_side)
}

/// The words that stand in a row as in the quote, at the place that has the most of them. A
/// table's row is quoted with its column heads in between, so shorter runs are tried for that.
/// Of places that are alike, it is the first after the heading.
fn quoted<'a>(words: &'a [Placed], quote: &str, heading: &str) -> Vec<&'a Placed> {
    let [quote, heading] = [quote, heading]
        .map(|text| Vec::from_iter(text.split_whitespace().map(plain).filter(|it| !it.is_empty())));
    let is_heading = |run: &[Placed]| run.iter().map(|it| &it.0).eq(&heading);
    let start = words.windows(heading.len().max(1)).position(is_heading).unwrap_or(0);
    // The rows of a table lie close together, so the whole quote in a row goes first.
    let is_whole = |at: &usize| words[*at..].iter().take(quote.len()).map(|it| &it.0).eq(&quote);
    if let Some(at) = (start..words.len()).chain(0..start).find(is_whole) {
        return words[at..at + quote.len()].iter().collect();
    }
    let with_runs_of = |length: usize| {
        let runs: HashSet<Vec<_>> = quote.windows(length).map(|run| run.iter().collect()).collect();
        let is_quoted = |(_, run): &(usize, &[Placed])| {
            runs.contains(&Vec::from_iter(run.iter().map(|it| &it.0)))
        };
        let mut marked: Vec<_> = words
            .windows(length)
            .enumerate()
            .filter(is_quoted)
            .flat_map(|(at, _)| at..at + length)
            .collect();
        marked.sort_unstable();
        marked.dedup();
        let gap = if length == 1 { 2 } else { MAX_GAP_WORDS };
        marked
            .chunk_by(|a, b| b - a <= gap)
            .max_by_key(|place| (place.len(), place[0] >= start, Reverse(place[0])))
            .unwrap_or_default()
            .to_vec()
    };
    let tries: Vec<_> = (1..=RUN_WORDS).rev().map(with_runs_of).collect();
    let has_most = |marked: &&Vec<usize>| 2 * marked.len() >= quote.len();
    let best = tries.iter().find(has_most).or(tries.iter().max_by_key(|marked| marked.len()));
    best.into_iter().flatten().map(|at| &words[*at]).collect()
}

/// One box for each stretch of a line.
fn lines(words: Vec<&Placed>) -> Vec<[f32; 4]> {
    let mut boxes: Vec<_> = words.iter().map(|word| word.1).collect();
    boxes.dedup_by(|next, line| {
        let height = line[3] - line[1];
        let goes_on = (next[1] - line[1]).abs() < height / 2.0
            && (0.0..2.0 * height).contains(&(next[0] - line[2]));
        if goes_on {
            line[2] = next[2];
        }
        goes_on
    });
    boxes
}

#[test]
fn of_two_rows_with_one_remedy_the_one_under_the_heading_is_marked() {
    let page = "No heat Fuse blown Replace the fuse No light Fuse blown Replace the fuse Noise";
    let placed = |(at, word)| (plain(word), [at as f32; 4]);
    let words = Vec::from_iter(page.split(' ').enumerate().map(placed));
    let marked = |heading| {
        Vec::from_iter(
            quoted(&words, "Fuse blown | Replace the fuse", heading).iter().map(|it| it.1[0] as u8),
        )
    };
    assert_eq!(
        (marked("No heat"), marked("No light")),
        (vec![2, 3, 4, 5, 6], vec![9, 10, 11, 12, 13])
    );
}
