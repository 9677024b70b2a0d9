//! From pieces of text to lines, to paragraphs and cells, to rows. Distances are in font sizes.

use super::super::marks;
use super::Frame;

/// A wider gap in a line parts two cells or columns.
const CELL_GAP: f32 = 0.7;
/// How far an item's text may stand from its number or bullet.
const MARK_GAP: f32 = 4.0;
/// A footnote's mark is smaller than this.
const RAISED: f32 = 0.85;
/// A wider gap between lines parts two paragraphs, unless the text runs on.
const LINE_GAP: f32 = 0.45;
const WIDE_LINE_GAP: f32 = 1.3;

/// Joins the pieces of each line. Poppler cuts wherever the font changes.
pub(super) fn lines(pieces: Vec<Frame>) -> Vec<Frame> {
    let mut lines: Vec<Frame> = Vec::new();
    for piece in pieces {
        let Some(line) = lines.last_mut().filter(|line| line.is_level_with(&piece)) else {
            lines.push(piece);
            continue;
        };
        let gap = (piece.left - line.right) / line.size.max(piece.size);
        let word = line.text.trim();
        let is_mark = !word.contains(' ') && marks::starts_item(word);
        let numbers_heading = line.bold
            && piece.bold
            && (marks::section_depth(word).is_some() || word.parse::<u8>().is_ok());
        let in_code = line.fixed_width && piece.fixed_width && word.contains(' ');
        let reach = if is_mark || numbers_heading || in_code { MARK_GAP } else { CELL_GAP };
        if !(-0.5..reach).contains(&gap) {
            lines.push(piece);
            continue;
        }
        if is_mark {
            (line.bold, line.fixed_width) = (piece.bold, piece.fixed_width);
        }
        // An icon within a line is neither bold nor plain.
        let piece =
            if piece.text == marks::ICON { Frame { bold: line.bold, ..piece } } else { piece };
        // A footnote's mark or a power must not run into the number before it.
        let is_raised = piece.size < RAISED * line.size
            && piece.text.starts_with(char::is_numeric)
            && line.text.ends_with(char::is_numeric);
        // In "1½", the small number turns out to be a fraction's.
        if let Some(at) = line.text.rfind('^').filter(|at| {
            piece.text.starts_with(['/', '⁄']) && line.text[at + 1..].parse::<u8>().is_ok()
        }) {
            line.text.replace_range(at..=at, " ");
        }
        line.append(
            if gap > 0.12 || is_mark {
                " "
            } else if is_raised {
                "^"
            } else {
                ""
            },
            &piece,
        );
    }
    for line in &mut lines {
        // A soft hyphen at the end of a line is one that shows.
        let hyphen = if line.text.trim_end().ends_with('\u{ad}') { "-" } else { "" };
        line.text = marks::tidy(&line.text) + hyphen;
    }
    untangle_columns(lines)
}

/// Some programs draw two columns line by line, like a table. Unlike a table's cells, the lines of
/// both columns are full, and run on.
fn untangle_columns(mut lines: Vec<Frame>) -> Vec<Frame> {
    const FEWEST_LINES: usize = 4;
    let mut start = 0;
    while let [left, right, ..] = &lines[start..] {
        let gutter = right.left - 1.0;
        let is_pair = left.is_level_with(right) && left.right < gutter;
        let beside = |line: &&Frame| line.left >= gutter || line.right < gutter;
        let count = if is_pair { lines[start..].iter().take_while(beside).count() } else { 0 };
        let band = &mut lines[start..start + count];
        let is_prose = |on_right: bool| {
            let side: Vec<_> =
                band.iter().filter(|line| (line.left >= gutter) == on_right).collect();
            let runs_on = |pair: &&[&Frame]| {
                pair[0].text.split(' ').count() > 3
                    && pair[1].text.starts_with(char::is_lowercase)
                    && !pair[0].is_level_with(pair[1])
                    && !marks::ends_sentence(&pair[0].text)
            };
            side.len() >= FEWEST_LINES && 3 * side.windows(2).filter(runs_on).count() >= side.len()
        };
        let pairs = band.windows(2).filter(|pair| pair[0].is_level_with(&pair[1])).count();
        if 3 * pairs >= count && is_prose(false) && is_prose(true) {
            band.sort_by_key(|line| line.left >= gutter);
        }
        start += count.max(1);
    }
    lines
}

/// Stacks lines into paragraphs and cells.
pub(super) fn paragraphs(lines: &[Frame]) -> Vec<Frame> {
    let mut stacks: Vec<Frame> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let beside = lines.get(at + 1).filter(|next| next.is_level_with(line));
        match stacks.last_mut() {
            // A line over two cells is not part of the first.
            Some(stack)
                if continues(stack, &lines[at - 1], line)
                    && beside.is_none_or(|cell| stack.overlap(cell) <= 0.0) =>
            {
                stack.append("\n", line);
            }
            _ => stacks.push(line.clone()),
        }
    }
    stacks
}

fn continues(stack: &Frame, above: &Frame, line: &Frame) -> bool {
    let gap = (line.top - above.bottom) / line.size;
    let runs_on = !marks::ends_sentence(&above.text) && line.text.starts_with(char::is_lowercase);
    let word = line.text.split(' ').next().unwrap_or_default();
    let word_width = (line.right - line.left) * word.len() as f32 / line.text.len() as f32;
    // A line that ends where the next word would have fitted was ended on purpose.
    let is_full = above.right + word_width + 2.0 * line.size > stack.right.max(line.right);
    let alike = (above.size - line.size).abs() < 0.12 * line.size
        && (runs_on
            || above.bold == line.bold
                && above.colour == line.colour
                && above.fixed_width == line.fixed_width);
    let is_code = stack.fixed_width && line.fixed_width;
    let wraps = runs_on || is_full && !marks::starts_item(&line.text) || is_code;
    let reach =
        if runs_on && !line.fixed_width && !above.fixed_width { WIDE_LINE_GAP } else { LINE_GAP };
    (-0.6..reach).contains(&gap) && stack.overlap(line) > 0.0 && alike && wraps
}

/// Puts paragraphs that stand side by side into one row. Most rows have just one.
pub(super) fn rows(paragraphs: Vec<Frame>) -> Vec<Vec<Frame>> {
    let mut rows: Vec<Vec<Frame>> = Vec::new();
    for next in paragraphs {
        let Some(row) = rows.last_mut() else {
            rows.push(vec![next]);
            continue;
        };
        let is_beside = row.iter().any(|cell| cell.shared_height(&next) > 0.15);
        match &mut row[..] {
            // A cell may overflow into the next.
            [.., last] if is_beside && next.left > f32::midpoint(last.left, last.right) => {
                row.push(next)
            }
            [.., before, last]
                if next.left >= before.right
                    && next.overlap(last) > 0.0
                    && (-0.6..WIDE_LINE_GAP).contains(&((next.top - last.bottom) / next.size)) =>
            {
                last.append("\n", &next);
            }
            _ => rows.push(vec![next]),
        }
    }
    rows
}
