//! Tables that are drawn with lines or shading. Their cells are the boxes that hold text.

use super::picture::{self, Rule, SLACK};
use super::{Frame, layout};

/// Cells that are this close, in pixels, belong to one table, and edges this close to one column.
const NEAR: f32 = 2.0 * SLACK;
/// A box with more text is a column or a panel of the page.
const MAX_CELL_BYTES: usize = 1200;
const MAX_CELLS_A_PAGE: usize = 2000;

pub(super) struct Table {
    /// Where it stands.
    pub area: Frame,
    pub cells: Vec<Frame>,
    /// For each row and column, the cell that covers it. A merged cell stands several times.
    pub grid: Vec<Vec<Option<usize>>>,
}

struct Cell {
    area: Frame,
    /// The numbers of its pieces of text.
    pieces: Vec<usize>,
}

/// Takes the tables' text out of a page's pieces, given the edges in its picture.
pub(super) fn take_tables(
    pieces: &mut Vec<Frame>,
    [level, mut upright]: [Vec<Rule>; 2],
) -> Vec<Table> {
    let is_letter = |edge: &Rule, text: &Frame| {
        (text.left - 1.0..text.right + 1.0).contains(&edge.at)
            && (text.top..text.bottom).contains(&f32::midpoint(edge.from, edge.to))
            && edge.to - edge.from <= text.size + 1.0
    };
    upright.retain(|edge| !pieces.iter().any(|text| is_letter(edge, text)));
    let [mut level, mut upright] = [level, upright].map(picture::joined);
    upright.retain(|rule| {
        level.iter().filter(|it| it.spans(rule.at, rule.at) && rule.spans(it.at, it.at)).count() > 1
    });
    bridge_gaps(&mut level, &mut upright);
    let parts: Vec<_> = pieces.iter().flat_map(|piece| cut(piece.clone(), &upright)).collect();
    let mut cells: Vec<Cell> = Vec::new();
    for (number, piece) in parts.iter().enumerate() {
        let Some(area) = box_around(piece, &level, &upright) else { continue };
        let is_same = |cell: &&mut Cell| {
            let (a, b) = (&cell.area, &area);
            [a.left - b.left, a.right - b.right, a.top - b.top, a.bottom - b.bottom]
                .iter()
                .all(|it| it.abs() <= SLACK)
        };
        match cells.iter_mut().find(is_same) {
            Some(cell) => cell.pieces.push(number),
            None => cells.push(Cell { area, pieces: vec![number] }),
        }
    }
    if cells.len() > MAX_CELLS_A_PAGE {
        return Vec::new();
    }
    cells.retain(|cell| {
        cell.pieces.iter().map(|at| parts[*at].text.len()).sum::<usize>() <= MAX_CELL_BYTES
    });

    let (mut tables, mut is_taken) = (Vec::new(), vec![false; parts.len()]);
    while let Some(first) = cells.pop() {
        let mut group = vec![first];
        let mut at = 0;
        while let Some(area) = group.get(at).map(|cell| cell.area.clone()) {
            group.extend(cells.extract_if(.., |cell| adjoin(&area, &cell.area)));
            at += 1;
        }
        // The smallest box around a place is its cell.
        group.sort_by_key(|Cell { area, .. }| {
            ((area.right - area.left) * (area.bottom - area.top)) as u32
        });
        if let Some(table) = table(&group, &parts) {
            // A box that others overlap has no place in the grid, and its text stays on the page.
            let placed = table.grid.iter().flatten().flatten();
            placed.flat_map(|cell| &group[*cell].pieces).for_each(|at| is_taken[*at] = true);
            tables.push(table);
        }
    }
    if !tables.is_empty() {
        *pieces = parts.into_iter().zip(is_taken).filter(|it| !it.1).map(|it| it.0).collect();
    }
    tables
}

/// Some tables have only level lines, broken between their columns. Such lines are joined, and the
/// ends of their gaps become upright lines.
fn bridge_gaps(level: &mut Vec<Rule>, upright: &mut Vec<Rule>) {
    const WIDEST_GAP: f32 = 60.0;
    const FEWEST_LINES: usize = 4;
    let is_closed =
        |x: f32, y: f32| upright.iter().any(|it| (it.at - x).abs() <= SLACK && it.spans(y, y));
    let gap_after = |rule: &Rule| {
        let is_next = |it: &&Rule| {
            (it.at - rule.at).abs() <= SLACK / 2.0
                && (0.0..WIDEST_GAP).contains(&(it.from - rule.to))
        };
        let gap = Rule { at: rule.at, from: rule.to, to: level.iter().find(is_next)?.from };
        (!is_closed(gap.from, gap.at) && !is_closed(gap.to, gap.at)).then_some(gap)
    };
    let mut gaps: Vec<_> = level.iter().filter_map(gap_after).collect();
    while let Some(&first) = gaps.first() {
        let is_under =
            |it: &mut Rule| (it.from - first.from).abs().max((it.to - first.to).abs()) <= SLACK;
        let column: Vec<_> = gaps.extract_if(.., is_under).collect();
        if column.len() >= FEWEST_LINES {
            let (from, to) = (first.at, column[column.len() - 1].at);
            upright.extend([first.from, first.to].map(|at| Rule { at, from, to }));
            level.extend(column);
        }
    }
    for rules in [level, upright] {
        rules.sort_by(|a, b| a.at.total_cmp(&b.at));
        *rules = picture::joined(std::mem::take(rules));
    }
}

/// Poppler joins the text of narrow cells. It is parted at the space nearest to each line.
fn cut(mut piece: Frame, upright: &[Rule]) -> Vec<Frame> {
    /// Letters differ in width, so the space may be so many bytes from where it is expected.
    const REACH: usize = 3;
    let mut parts = Vec::new();
    for rule in upright {
        let is_through = rule.spans(piece.top, piece.bottom)
            && (piece.left + SLACK..piece.right - SLACK).contains(&rule.at);
        if !is_through {
            continue;
        }
        let expected = (piece.text.len() as f32 * (rule.at - piece.left)
            / (piece.right - piece.left)) as usize;
        let spaces = piece.text.trim_end().match_indices(' ').map(|(at, _)| at);
        let near = spaces.filter(|at| *at > 0 && at.abs_diff(expected) <= REACH + expected / 8);
        if let Some(at) = near.min_by_key(|at| at.abs_diff(expected)) {
            let rest = piece.text.split_off(at);
            parts.push(Frame { right: rule.at, ..piece.clone() });
            (piece.left, piece.text) = (rule.at, rest);
        }
    }
    parts.push(piece);
    parts
}

/// Where a table has no line at its side, the lines above and below say how far a cell reaches.
fn box_around(piece: &Frame, level: &[Rule], upright: &[Rule]) -> Option<Frame> {
    let (x, y) = (f32::midpoint(piece.left, piece.right), f32::midpoint(piece.top, piece.bottom));
    let beside = || upright.iter().filter(|rule| rule.from <= y && y <= rule.to);
    let (left, right) = (beside().rfind(|it| it.at < x), beside().find(|it| it.at > x));
    let between = |(left, right): (Option<&Rule>, Option<&Rule>)| {
        let from = left.map_or(piece.left + piece.size / 2.0, |rule| rule.at);
        let to = right.map_or(piece.right - piece.size / 2.0, |rule| rule.at);
        let across = || level.iter().filter(|rule| rule.spans(from, to));
        let (over, under) = across().rfind(|it| it.at < y).zip(across().find(|it| it.at > y))?;
        let side = |rule: Option<&Rule>, ends: [f32; 2]| match rule {
            Some(rule) => rule.spans(over.at, under.at).then_some(rule.at),
            None => ((ends[0] - ends[1]).abs() <= NEAR).then_some(ends[0]),
        };
        let (left, right) =
            side(left, [over.from, under.from]).zip(side(right, [over.to, under.to]))?;
        Some(Frame { left, right, top: over.at, bottom: under.at, ..Frame::default() })
    };
    [(left, right), (left, None), (None, right)].into_iter().find_map(between)
}

fn adjoin(a: &Frame, b: &Frame) -> bool {
    let (across, down) = (a.overlap(b), a.bottom.min(b.bottom) - a.top.max(b.top));
    across.abs() <= NEAR && down > SLACK || down.abs() <= NEAR && across > NEAR
}

/// None unless at least two rows have cells side by side.
fn table(cells: &[Cell], pieces: &[Frame]) -> Option<Table> {
    let starts = |edge: fn(&Frame) -> f32, near: f32| {
        let mut edges: Vec<_> = cells.iter().map(|cell| edge(&cell.area)).collect();
        edges.sort_by(f32::total_cmp);
        edges.dedup_by(|later, first| *later - *first <= near);
        edges
    };
    let (columns, rows) = (starts(|it| it.left, NEAR), starts(|it| it.top, SLACK));
    let covering = |top: f32, left: f32| {
        cells.iter().position(|Cell { area, .. }| {
            area.left <= left + NEAR
                && left + NEAR < area.right
                && area.top <= top + SLACK
                && top + SLACK < area.bottom
        })
    };
    let row = |top: &f32| Vec::from_iter(columns.iter().map(|left| covering(*top, *left)));
    let grid: Vec<_> = rows.iter().map(row).collect();
    let has_several =
        |row: &&Vec<Option<usize>>| row.iter().flatten().min() != row.iter().flatten().max();
    grid.iter().filter(has_several).nth(1)?;
    let mut area = cells[0].area.clone();
    cells.iter().for_each(|cell| area.append("", &cell.area));
    Some(Table { area, cells: cells.iter().map(|cell| content(cell, pieces)).collect(), grid })
}

fn content(cell: &Cell, pieces: &[Frame]) -> Frame {
    let mut lines = layout::lines(cell.pieces.iter().map(|at| pieces[*at].clone()).collect());
    // A cell's lines need not be drawn from the top down.
    let tops: Vec<_> = lines
        .iter()
        .map(|it| lines.iter().find(|line| line.is_level_with(it)).unwrap_or(it).top)
        .collect();
    let mut placed: Vec<_> = tops.into_iter().zip(lines.drain(..)).collect();
    placed.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.left.total_cmp(&b.1.left)));
    let mut text = placed[0].1.clone();
    placed[1..].iter().for_each(|(_, line)| text.append("\n", line));
    text
}
