//! Plain text, with the headings, lists and tables that people type.

use super::marks::{self, tidy};
use super::outline::Outline;
use super::table::Row;
use crate::language::DOCUMENT_WORDS;
use crate::language::text::listed;

/// A line that ends although the next word would have fitted in this width was ended on purpose.
const NARROWEST_WRAP: usize = 55;

pub fn read(text: &str, outline: &mut Outline) {
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    for mut lines in lines.split(|line| line.is_empty()) {
        while let Some((level, title, taken)) = heading(lines) {
            outline.heading(level, &title);
            lines = &lines[taken..];
        }
        for lines in lines.chunk_by(|a, b| is_drawn(a) == is_drawn(b)) {
            if is_drawn(lines[0]) {
                outline.table(drawn_table(lines));
            } else if let Some(rows) = aligned_table(lines) {
                outline.table(rows);
            } else if ["$ ", "# "].iter().any(|prompt| lines[0].trim_start().starts_with(prompt)) {
                outline.code(&lines.join("\n"));
            } else {
                let has_capitals = !lines[0].trim_start().starts_with(char::is_lowercase);
                lines
                    .chunk_by(|a, b| wraps(a, b, has_capitals))
                    .for_each(|lines| outline.paragraph(&lines.join(" ")));
            }
        }
    }
}

/// The level and text of the heading that these lines start with, and how many lines it takes.
fn heading(lines: &[&str]) -> Option<(usize, String, usize)> {
    let line = tidy(lines.first()?);
    let (word, rest) = line.split_once(' ').unwrap_or((&line, ""));
    let depth = marks::section_depth(word);
    let underline = lines.get(1).map(|line| line.trim()).filter(|line| line.len() > 2);
    let drawn_with = |mark| underline.is_some_and(|line| line.chars().all(|c| c == mark));
    if let Some(level) = "*=-~".chars().position(drawn_with).filter(|_| !is_drawn(&line)) {
        return Some((depth.unwrap_or(level + 1), line, 2));
    }
    let (whole, titled) =
        (tidy(&lines[..lines.len().min(3)].join(" ")), rest.starts_with(char::is_uppercase));
    let alone = lines.len() < 3 && !whole.ends_with(['.', ':']);
    let capitals = !line.contains(char::is_lowercase) && !line.contains(char::is_numeric);
    if lines[0].starts_with(char::is_whitespace) {
        None
    } else if titled && word.chars().all(|c| c == '#') {
        Some((word.len(), rest.into(), 1))
    } else if let Some(depth) = depth.filter(|_| alone && (titled || word.ends_with('.'))) {
        Some((depth, whole, lines.len()))
    } else if alone && listed(DOCUMENT_WORDS.chapter_words, word) {
        Some((1, whole, lines.len()))
    } else if capitals && line.len() > 3 && marks::could_head(&line) && !is_drawn(&line) {
        Some((2, line, 1))
    } else {
        None
    }
}

/// A small letter shows that a sentence goes on only if the writer starts sentences with capitals.
fn wraps(line: &str, next: &str, has_capitals: bool) -> bool {
    let has_columns = |line: &str| line.trim().contains('\t') || line.trim().contains("   ");
    let is_in_columns = has_columns(line) && has_columns(next);
    let next = tidy(next);
    let word = next.split(' ').next().unwrap_or_default();
    let has_room = line.chars().count() + word.len() < NARROWEST_WRAP;
    let goes_on = has_capitals && word.starts_with(char::is_lowercase)
        || !(has_room || marks::are_labelled(&tidy(line), &next));
    let numbers_section = word.ends_with('.')
        && marks::section_depth(word).is_some()
        && word.len() < next.len()
        && !marks::ends_sentence(&next);
    goes_on && !is_in_columns && !marks::starts_item(&next) && !numbers_section
}

fn is_drawn(line: &str) -> bool {
    line.trim_start().starts_with('|') || is_rule(line)
}

fn is_rule(line: &str) -> bool {
    line.len() > 2 && line.chars().all(|c| "+-=|: ".contains(c)) && line.contains(['-', '='])
}

/// Where rules part the body too, the lines between two rules are one row.
fn drawn_table(lines: &[&str]) -> Vec<Row> {
    let cells = |line: &str| -> Vec<String> {
        let line = line.trim().strip_prefix('|').unwrap_or(line);
        line.strip_suffix('|').unwrap_or(line).split('|').map(tidy).collect()
    };
    let bands: Vec<_> = lines.split(|line| is_rule(line)).filter(|band| !band.is_empty()).collect();
    if bands.len() < 3 {
        let heads = |at| at == 0 && bands.len() == 2;
        let lines = bands.concat().into_iter().enumerate();
        return lines
            .map(|(at, line)| Row { cells: cells(line), heads: heads(at), ..Row::default() })
            .collect();
    }
    let row = |band: &[&str]| {
        let mut row: Vec<String> = Vec::new();
        for cells in band.iter().map(|line| cells(line)) {
            row.resize(row.len().max(cells.len()), String::new());
            for (cell, more) in row.iter_mut().zip(cells) {
                // Such cells are also wrapped after a hyphen or a slash.
                cell.extend([if cell.ends_with(['-', '/']) { "" } else { " " }, &more]);
            }
        }
        row.into()
    };
    let mut rows: Vec<Row> = bands.into_iter().map(row).collect();
    rows[0].heads = !rows[0].cells.concat().contains(char::is_numeric);
    rows
}

/// Lines that tabs or wide gaps cut into the same number of cells.
fn aligned_table(lines: &[&str]) -> Option<Vec<Row>> {
    let cells = |line: &&str| -> Vec<String> {
        let parts = line.split('\t').flat_map(|part| part.split("  "));
        parts.map(tidy).filter(|cell| !cell.is_empty()).collect()
    };
    let rows: Vec<_> = lines.iter().map(cells).collect();
    // Typists put two spaces after a sentence, too.
    let fits = |row: &Vec<String>| {
        row.len() == rows[0].len() && !marks::starts_item(&row[0]) && !row[0].ends_with('.')
    };
    let is_table = rows.len() > 1 && rows[0].len() > 1 && rows.iter().all(fits);
    is_table.then(|| rows.into_iter().map(Row::from).collect())
}

#[cfg(test)]
mod tests {
    use super::super::shown;

    #[test]
    fn typed_structure_is_kept() {
        let text = "Boiler\n======\nGate code: 12\nPlumber: Monday\n\nBLEEDING\n1) Open the\n   valve.\n\
            2) Close it.\n\n2.1. Lamps\n\nLamp\tMeaning\tFix\nRed\tNo gas\tWait\n\nCase  steel\nKnob  brass\n\n+--+--+\n|Part|Use|\n|--+--|\n\
            |Key|for the|\n| |valve|\n|--+--|\n|Rag|drips|\n+--+--+\n\n  $ reset now\n";
        let expected = [
            "Boiler|Gate code: 12",
            "Boiler|Plumber: Monday",
            "BLEEDING|1) Open the valve.",
            "BLEEDING|2) Close it.",
            "2.1. Lamps|Lamp: Red; Meaning: No gas; Fix: Wait",
            "2.1. Lamps|Case: steel",
            "2.1. Lamps|Knob: brass",
            "2.1. Lamps|Part: Key; Use: for the valve",
            "2.1. Lamps|Part: Rag; Use: drips",
            "2.1. Lamps|$ reset now",
        ];
        assert_eq!(shown(|outline| super::read(text, outline)), expected);
    }
}
