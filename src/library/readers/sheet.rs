//! The rows of a sheet, and CSV as spreadsheets save it and as people type it.

use super::sheet_layout::{self, filled};
use super::{Outline, table::Row};
use anyhow::{Result, bail, ensure};
use std::collections::HashMap;

/// The separator is the one that cuts this many first rows most evenly.
const SAMPLE: usize = 200;
/// Of a table's title, under its sheet's name.
const TABLE_LEVEL: usize = 2;
pub const MAX_CELLS: usize = 2_000_000;

pub fn read(text: &str, outline: &mut Outline) -> Result<()> {
    // Excel's own hint at the separator.
    let hinted = text.starts_with("sep=");
    let text = if hinted { text.split_once('\n').unwrap_or_default().1 } else { text };
    let (_, separator) = b",|;\t".map(|one| (evenness(text, one), one)).into_iter().fold(
        ((0, 0), b','),
        |best, other| if other.0.0 > 0 && other.0 >= best.0 { other } else { best },
    );
    let (mut rows, mut cells) = (Vec::new(), 0);
    for record in records(text, separator) {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let mut row: Vec<_> = record.iter().map(|cell| cell.trim().to_owned()).collect();
        while row.pop_if(|cell| cell.is_empty()).is_some() {}
        cells += record.len();
        ensure!(cells <= MAX_CELLS, "too large; the limit is {MAX_CELLS} cells");
        // The parser skips empty lines, which may part two tables.
        let follows_gap = text[start..].starts_with('\n') && !rows.is_empty();
        rows.extend(follows_gap.then(|| (start, Vec::new())));
        rows.push((start, row));
    }
    let line = |start: usize| {
        let at = text.len() - text[start..].trim_start_matches('\n').len();
        text[..at].matches('\n').count() + 1 + usize::from(hinted)
    };
    if let Some((start, row)) = rows.last()
        && row.last().is_some_and(|cell| cell.contains('\n'))
        && text[*start..].matches('"').count() % 2 == 1
    {
        bail!("line {}: a quote is not closed", line(*start));
    }

    let (starts, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let header = header_of(&rows);
    // If all rows are longer than the header, it lacks a name. If some are, they lack quotes.
    let named = starts
        .get(header)
        .and_then(|start| records(&text[*start..], separator).next())
        .map_or(0, |header| header.len());
    let is_short = rows.iter().skip(header + 1).all(|row| row.is_empty() || row.len() > named);
    let width = if is_short { usual_width(&rows).max(named) } else { named };
    let end =
        sheet_layout::starts(&rows).into_iter().find(|start| *start > header).unwrap_or(rows.len());
    if let Some(at) = (header..end).find(|at| rows[*at].len() > width) {
        let line = line(starts[at]);
        bail!("line {line}: more cells than the header has; quote a cell that holds the separator");
    }
    write(rows, outline);
    Ok(())
}

/// The rows of one sheet, of any kind of file.
pub fn write(rows: Vec<Vec<String>>, outline: &mut Outline) {
    let all = sheet_layout::tables(rows);
    let are_several = all.len() > 1;
    all.into_iter().for_each(|rows| write_table(rows, are_several, outline));
}

/// With any title above its header. That is a heading if it has to tell one table from another.
fn write_table(mut rows: Vec<Vec<String>>, is_one_of_several: bool, outline: &mut Outline) {
    let header = header_of(&rows);
    let header = sheet_layout::join_headers(&mut rows, header);
    let body = rows.split_off(header);
    outline.close(TABLE_LEVEL);
    for (at, title) in rows.iter().filter(|row| filled(row) > 0).enumerate() {
        match at == 0 && is_one_of_several {
            true => outline.heading(TABLE_LEVEL, &title.join(" ")),
            false => outline.paragraph(&title.join(" ")),
        }
    }
    // A spreadsheet nearly always has a header.
    let heads = !starts_with_data(&body);
    let mut rows: Vec<_> = body.into_iter().map(Row::from).collect();
    rows.iter_mut().take(1).for_each(|first| first.heads = heads);
    outline.table(rows);
}

/// Opens a workbook's next sheet. Its name is a heading, unless it is the one that it was given.
pub fn start(name: &str, outline: &mut Outline) {
    outline.close(1);
    if name.trim_end_matches(|c: char| c.is_numeric() || c == ' ')
        != crate::language::DOCUMENT_WORDS.unnamed_sheet
    {
        outline.heading(1, name);
    }
}

/// What stands in each further place that a merged cell covers.
pub fn repeated(cell: &str) -> &str {
    /// More would let a small file fill the memory.
    const MAX_BYTES: usize = 120;
    &cell[..cell.floor_char_boundary(MAX_BYTES)]
}

fn usual_width(rows: &[Vec<String>]) -> usize {
    most_common(rows.iter().map(|row| filled(row)).filter(|count| *count > 1)).1
}

/// The first row that is about as full as the rows usually are or, if that holds data, a row of
/// names above it.
fn header_of(rows: &[Vec<String>]) -> usize {
    let usual = usual_width(rows);
    let is_full =
        |row: &Vec<String>| filled(row) >= usual.max(2) || is_header_with_gaps(row, usual);
    let first = rows.iter().position(is_full).unwrap_or(rows.len());
    let above = rows[..first].iter().rposition(|row| filled(row) > 0);
    let has_names =
        |at: &usize| filled(&rows[*at]) > 1 && !rows[*at].concat().contains(char::is_numeric);
    above.filter(|at| has_names(at) && starts_with_data(&rows[first..])).unwrap_or(first)
}

/// Whether the first row has a bare number, or has digits in just the columns where the next has.
fn starts_with_data(rows: &[Vec<String>]) -> bool {
    let digits = |row: &Vec<String>| {
        Vec::from_iter((0..row.len()).filter(|at| row[*at].contains(char::is_numeric)))
    };
    let mut rows = rows.iter().filter(|row| filled(row) > 0);
    let Some(first) = rows.next() else { return false };
    let is_like_next = rows.next().is_some_and(|next| digits(next) == digits(first));
    first.iter().any(|cell| cell.replace(',', ".").parse::<f64>().is_ok())
        || is_like_next && !digits(first).is_empty()
}

/// A header may leave a column unnamed, such as the first.
fn is_header_with_gaps(row: &[String], usual: usize) -> bool {
    let named = row.iter().filter(|cell| !cell.is_empty()).count();
    named > 1 && named + 1 >= usual && row.len() >= usual
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = csv::StringRecord> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    reader.from_reader(text.as_bytes()).into_records().flatten()
}

/// How many rows a separator cuts into the most usual number of cells, and that number.
fn evenness(text: &str, separator: u8) -> (usize, usize) {
    most_common(records(text, separator).take(SAMPLE).map(|row| row.len()).filter(|len| *len > 1))
}

/// How often the most common value occurs, and the value.
fn most_common(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = HashMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().map(|(value, count)| (count, value)).max().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::super::{Outline, shown};

    #[test]
    fn a_spreadsheet_gives_the_same_rows_however_it_is_saved() {
        let rows = ["|Room: Loft; Fuse: 4; Load: 1,5 kW", "|Room: Shed; Fuse: 7"];
        for text in [
            "Room,Fuse,Load\nLoft,4,\"1,5 kW\"\nShed,7,\n",
            "sep=;\nRoom;Fuse;Load;\n;;;\n\n Loft ;4;1,5 kW;\nRoom;Fuse;Load;\nShed;7",
            "Fuse box, 2024\t\t\n\nRoom\tFuse\tLoad\nLoft\t4\t1,5 kW\nShed\t7\t",
        ] {
            let mut blocks = shown(|outline| super::read(text, outline).unwrap());
            blocks.retain(|block| block != "|Fuse box, 2024");
            assert_eq!(blocks, rows, "{text}");
        }
    }

    #[test]
    fn sections_two_header_rows_and_further_tables_are_kept_apart() {
        for (text, rows) in [
            (
                "Axle,Bar,Size\nVan\nFront,3,R16\nCar\nFront,2,R15",
                &["Van|Axle: Front; Bar: 3; Size: R16", "Car|Axle: Front; Bar: 2; Size: R15"][..],
            ),
            (
                ",Gas,,Power,\nMonth,Used,Cost,Used,Cost\nMay,1,2,3,4",
                &["|Month: May; Gas Used: 1; Gas Cost: 2; Power Used: 3; Power Cost: 4"],
            ),
            (
                "Fuses\nRoom,Amps\nLoft,6\n\nBulbs\nLamp,Cap,Watts\nDesk,E14,4",
                &["Fuses|Room: Loft; Amps: 6", "Bulbs|Lamp: Desk; Cap: E14; Watts: 4"],
            ),
            (
                "Room,Amps,,Lamp,Cap\nLoft,6,,Desk,E14\nShed,16\nHall,10",
                &[
                    "|Room: Loft; Amps: 6",
                    "|Room: Shed; Amps: 16",
                    "|Room: Hall; Amps: 10",
                    "|Lamp: Desk; Cap: E14",
                ],
            ),
        ] {
            assert_eq!(shown(|outline| super::read(text, outline).unwrap()), rows);
        }
    }

    #[test]
    fn an_ambiguous_row_is_named() {
        for (text, cause) in [
            ("Room,Fuse\nHall,2\nBath,3\n\nLoft, east,4\n", "line 5: more cells"),
            ("Room,Fuse\nLoft,\"4\nShed,7\n", "line 2: a quote"),
        ] {
            let error = super::read(text, &mut Outline::default()).unwrap_err().to_string();
            assert!(error.starts_with(cause), "{error}");
        }
    }
}
