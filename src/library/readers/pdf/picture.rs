//! Pages as grey pictures, and the straight lines in them. Drawn and scanned tables look alike there.

use super::{child, poppler};
use anyhow::{Context, Result};
use std::io::{BufRead, Read};
use std::path::Path;

/// A larger page, over 92 cm, is cut off.
const MAX_PIXELS_A_SIDE: u32 = 4000;
/// The step in brightness, of 255, that counts as an edge. Pale shading is 25 darker than paper.
const CONTRAST: i16 = 12;
/// In pixels. A letter has no longer level stroke, and a table no lower row.
const SHORTEST_LEVEL: usize = 20;
const SHORTEST_UPRIGHT: usize = 8;
/// Edges that are this close are one line: its two sides, or its parts either side of a crossing.
pub(super) const SLACK: f32 = 4.0;
/// A page with more edges is a photograph or a drawing.
const MAX_EDGES: usize = 20_000;

/// How a page's text lies.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Turn {
    #[default]
    None,
    RunsDown,
    RunsUp,
    UpsideDown,
}

impl Turn {
    pub fn swaps_sides(self) -> bool {
        matches!(self, Self::RunsDown | Self::RunsUp)
    }

    /// Where a point is once its page, of this size, is turned for reading.
    pub fn upright(self, (x, y): (f32, f32), (width, height): (f32, f32)) -> (f32, f32) {
        match self {
            Self::None => (x, y),
            Self::RunsDown => (y, width - x),
            Self::RunsUp => (height - y, x),
            Self::UpsideDown => (width - x, height - y),
        }
    }
}

pub(super) struct Picture {
    width: usize,
    height: usize,
    pixels: Vec<u8>,
}

/// A straight line: where it lies, and from where to where it runs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rule {
    pub at: f32,
    pub from: f32,
    pub to: f32,
}

impl Rule {
    pub fn spans(&self, from: f32, to: f32) -> bool {
        self.from <= from + SLACK && self.to >= to - SLACK
    }
}

/// Gives `take` each page of a run, with its number.
pub(super) fn render(
    path: &Path,
    (first, last): (u32, u32),
    mut take: impl FnMut(u32, Picture),
) -> Result<()> {
    let (dots, side) = (poppler::DOTS_AN_INCH.to_string(), MAX_PIXELS_A_SIDE.to_string());
    let mut command = poppler::on_pages("pdftoppm", first, last);
    command.args(["-gray", "-r", &dots, "-W", &side, "-H", &side]).arg(path);
    child::run(&mut command, poppler::PACKAGE, |mut output| {
        for number in first..=last {
            // The header is "P5", the size and the brightest value, on a line each.
            let header: Vec<_> = output.by_ref().lines().take(3).collect::<Result<_, _>>()?;
            let Some((width, height)) = header.get(1).and_then(|size| size.split_once(' ')) else {
                break;
            };
            let (width, height): (usize, usize) = (width.parse()?, height.parse()?);
            let mut pixels = vec![0; width * height];
            output.read_exact(&mut pixels).context("a page's picture is cut short")?;
            take(number, Picture { width, height, pixels });
        }
        Ok(())
    })?;
    Ok(())
}

impl Picture {
    pub fn is_blank(&self) -> bool {
        self.pixels.windows(2).all(|pair| i16::from(pair[0].abs_diff(pair[1])) < CONTRAST)
    }

    fn turned(&self, turn: Turn) -> Self {
        let (width, height) =
            if turn.swaps_sides() { (self.height, self.width) } else { (self.width, self.height) };
        let (mut pixels, size) = (self.pixels.clone(), (self.width as f32, self.height as f32));
        for (at, pixel) in self.pixels.iter().enumerate().filter(|_| turn != Turn::None) {
            let middle = ((at % self.width) as f32 + 0.5, (at / self.width) as f32 + 0.5);
            let (x, y) = turn.upright(middle, size);
            pixels[y as usize * width + x as usize] = *pixel;
        }
        Self { width, height, pixels }
    }

    /// The level edges and the upright ones, each in order of their place.
    pub fn edges(&self, turn: Turn) -> [Vec<Rule>; 2] {
        let Self { width, height, pixels } = self.turned(turn);
        [
            lines((height, width), SHORTEST_LEVEL, |y, x| pixels[y * width + x]),
            lines((width, height), SHORTEST_UPRIGHT, |x, y| pixels[y * width + x]),
        ]
    }
}

/// The edges that run along `count` rows of `length` pixels.
fn lines(
    (count, length): (usize, usize),
    shortest: usize,
    pixel: impl Fn(usize, usize) -> u8,
) -> Vec<Rule> {
    let mut edges = Vec::new();
    for row in 1..count {
        let (mut start, mut sign) = (0, 0);
        for along in 0..=length {
            let step = || i16::from(pixel(row, along)) - i16::from(pixel(row - 1, along));
            let here = if along < length { (step() / CONTRAST).signum() } else { 0 };
            if here != sign {
                if sign != 0 && along - start >= shortest {
                    edges.push(Rule { at: row as f32, from: start as f32, to: along as f32 });
                }
                (start, sign) = (along, here);
            }
        }
    }
    if edges.len() > MAX_EDGES { Vec::new() } else { edges }
}

/// Makes lines of edges, which are in order of their place.
pub(super) fn joined(edges: Vec<Rule>) -> Vec<Rule> {
    let mut rules: Vec<Rule> = Vec::new();
    for mut edge in edges {
        let (row, recent) = (edge.at, rules.partition_point(|it| it.at < edge.at - SLACK));
        let reach = edge;
        let touches =
            |rule: &mut Rule| rule.from <= reach.to + SLACK && rule.to >= reach.from - SLACK;
        for rule in rules.extract_if(recent.., touches) {
            // The longer part says where it lies, so that a row of strokes can't carry a line away.
            let at = if rule.to - rule.from > edge.to - edge.from { rule.at } else { edge.at };
            edge =
                Rule { at: at.min(row), from: edge.from.min(rule.from), to: edge.to.max(rule.to) };
        }
        rules.insert(rules.partition_point(|it| it.at <= edge.at), edge);
    }
    rules
}
