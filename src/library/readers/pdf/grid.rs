//! A ruled table's rows, each cell under the name of its column.

use super::super::outline::{LOWEST, Outline};
use super::super::{marks, table};
use super::{hyphens::Words, ruled::Table};
use crate::language::{DOCUMENT_WORDS, text};
use std::ops::Range;

const MAX_NAME_BYTES: usize = 40;

/// A cell that fills its row and is no longer than this names the rows under it.
const MAX_SUBHEADING_BYTES: usize = 90;

/// A row's cells, each with the columns that it covers.
type Spans = Vec<(usize, Range<usize>)>;

fn spans(row: &[Option<usize>]) -> Spans {
    let (mut spans, mut column) = (Vec::new(), 0);
    for run in row.chunk_by(|a, b| a == b) {
        spans.extend(run[0].map(|cell| (cell, column..column + run.len())));
        column += run.len();
    }
    spans
}

/// `names` are those of the columns, if the table goes on from the page before. They are left for
/// its next part.
pub(super) fn write(table: &Table, words: &Words, names: &mut Vec<String>, outline: &mut Outline) {
    let texts: Vec<_> =
        table.cells.iter().map(|cell| marks::cell(&words.join(&cell.text))).collect();
    let rows: Vec<_> = table.grid.iter().map(|row| spans(row)).collect();
    if names.len() != table.grid[0].len() {
        names.clear();
    }
    let stands_out = |row: &Spans| {
        let body = &table.cells[rows.iter().flatten().next_back().map_or(0, |last| last.0)];
        let is_marked = |cell: usize| {
            let cell = &table.cells[cell];
            cell.bold && !body.bold || cell.colour != body.colour
        };
        row.iter().all(|(cell, _)| is_marked(*cell))
    };
    let (mut at, mut is_first) = (0, true);
    while let Some(row) = rows.get(at) {
        let cells: Vec<_> = row.iter().map(|(cell, _)| &*texts[*cell]).collect();
        let may_head = is_first && names.is_empty();
        let is_header = table::could_name_columns(&cells)
            && at + 1 < rows.len()
            && (stands_out(row) && (is_first || row.len() > 2)
                || may_head && table::heads_unmarked(&cells));
        match cells[..] {
            [] => {}
            [text]
                if text.len() <= MAX_SUBHEADING_BYTES
                    && !text.ends_with('.')
                    && !is_numeric(text) =>
            {
                outline.heading(LOWEST + 1, text)
            }
            [text] => outline.paragraph(text),
            _ if is_header => {
                // The header is as deep as its first cell, unless that only names a group of rows.
                let corner = |other: &&Spans| other.first() == row.first();
                let depth = rows[at..].iter().take_while(corner).count().min(3);
                let is_label = |other: &&Spans| {
                    table::could_name_columns(&Vec::from_iter(other.iter().map(|it| &*texts[it.0])))
                };
                let depth = rows[at..at + depth].iter().take_while(is_label).count();
                *names = column_names(&table.grid[at..at + depth], &texts);
                at += depth - 1;
            }
            _ => {
                let lines = Vec::from_iter(
                    row.iter().map(|it| Vec::from_iter(table.cells[it.0].text.lines())),
                );
                for cells in unstacked(&lines)
                    .unwrap_or(vec![cells.iter().map(|it| it.to_string()).collect()])
                {
                    write_row(row, &cells, names, outline);
                }
            }
        }
        is_first &= cells.len() < 2;
        at += 1;
    }
    outline.close(LOWEST + 1);
}

/// The rows within one box, where only the columns are ruled. Its cells then have equally many lines, or
/// just one for all; no line goes on from the one before; and each line of some cell has a figure.
fn unstacked(cells: &[Vec<&str>]) -> Option<Vec<Vec<String>>> {
    /// Two lines may as well be two cells that wrap alike.
    const FEWEST_ROWS: usize = 3;
    let stacks = Vec::from_iter(cells.iter().filter(|lines| lines.len() > 1));
    let count = stacks.get(1)?.len();
    let goes_on = |line: &&str| {
        line.starts_with(char::is_lowercase) && line.contains(' ') || line.ends_with([',', '.'])
    };
    let are_rows = count >= FEWEST_ROWS
        && stacks.iter().all(|lines| lines.len() == count && !lines.iter().any(goes_on))
        && stacks.iter().any(|lines| lines.iter().all(|line| line.contains(char::is_numeric)));
    let row = |at| {
        cells
            .iter()
            .map(|lines| marks::cell(lines.get(at).or(lines.first()).unwrap_or(&"")))
            .collect()
    };
    are_rows.then(|| (0..count).map(row).collect())
}

fn is_numeric(text: &str) -> bool {
    text.starts_with(char::is_numeric) || !text.contains(char::is_alphabetic)
}

fn column_names(header: &[Vec<Option<usize>>], texts: &[String]) -> Vec<String> {
    let name = |column: usize| {
        let mut parts: Vec<_> =
            header.iter().filter_map(|row| Some(&*texts[row[column]?])).collect();
        parts.retain(|part| part.contains(char::is_alphanumeric));
        parts.dedup();
        // Names that are long would crowd out the values, and the lowest is the most telling.
        while parts.len() > 1 && parts.concat().len() > MAX_NAME_BYTES {
            parts.remove(0);
        }
        parts.join(" ")
    };
    let mut names: Vec<_> = (0..header[0].len()).map(name).collect();
    // "Model" in the corner names the models beside it, and not the properties under it.
    if text::fold(&names[0]).split(' ').any(|word| text::listed(DOCUMENT_WORDS.model_corners, word))
    {
        let first_model = names.iter().skip(1).position(|name| name.contains(char::is_numeric));
        names.iter_mut().take(first_model.map_or(0, |at| at + 1)).for_each(String::clear);
    }
    names
}

fn write_row(row: &Spans, texts: &[String], names: &[String], outline: &mut Outline) {
    let (mut labels, mut cells) = (Vec::<String>::new(), Vec::<String>::new());
    for ((_, columns), text) in
        row.iter().zip(texts).filter(|it| it.1.contains(char::is_alphanumeric))
    {
        let mut over = names.get(columns.clone()).unwrap_or_default().to_vec();
        over.dedup();
        over.retain(|name| !name.is_empty());
        // A value for three models or more holds in general.
        let label = if over.len() > 2 { String::new() } else { over.join(", ") };
        match cells.last_mut().filter(|_| !label.is_empty() && labels.last() == Some(&label)) {
            Some(last) => last.extend([", ", text]),
            None => {
                labels.push(label);
                cells.push(text.clone());
            }
        }
    }
    let columns = if labels.concat().is_empty() { String::new() } else { labels.join("\t") };
    outline.row(columns.into(), &cells);
}
