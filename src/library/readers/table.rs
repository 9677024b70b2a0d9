//! A table's rows, each with the names of its columns.

use super::marks::tidy;
use super::outline::{Block, Kind, LOWEST, Outline};
use crate::language::{DOCUMENT_WORDS, text};
use std::sync::Arc;

/// A longer cell is a sentence, and names no column.
const MAX_NAME_BYTES: usize = 70;
const SECTION_LEVEL: usize = LOWEST + 1;

#[derive(Default)]
pub struct Row {
    pub cells: Vec<String>,
    /// Whether the format marks it as the header.
    pub heads: bool,
    /// Whether its empty first cell is merged with the one above.
    pub continues: bool,
    pub page: Option<u32>,
}

impl From<Vec<String>> for Row {
    fn from(cells: Vec<String>) -> Self {
        Self { cells, ..Self::default() }
    }
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn has_numbers(&self) -> bool {
        let numbers = self.cells.iter().filter(|cell| cell.contains(char::is_numeric)).count();
        2 * numbers >= self.filled()
    }

    fn is_header(&self, body: &[Row]) -> bool {
        let cells: Vec<_> = self.cells.iter().map(String::as_str).collect();
        let is_unlike_body =
            heads_unmarked(&cells) || !self.has_numbers() && body.iter().all(Row::has_numbers);
        !body.is_empty() && (self.heads || could_name_columns(&cells) && is_unlike_body)
    }
}

/// Whether a row is free of sentences and values. A model's number may name a column.
pub fn could_name_columns(cells: &[&str]) -> bool {
    let values = cells.iter().filter(|cell| cell.starts_with(char::is_numeric)).count();
    3 * values < cells.len() && cells.iter().all(|cell| cell.len() <= MAX_NAME_BYTES)
}

/// For a first row that does not stand out. Two columns may be properties and their values, which
/// also read well without a header, so in doubt they have none.
pub fn heads_unmarked(cells: &[&str]) -> bool {
    cells.len() > 2 || cells.first().is_some_and(|first| names_faults(first))
}

fn names_faults(column: &str) -> bool {
    text::fold(column).split(' ').all(|word| text::listed(DOCUMENT_WORDS.fault_columns, word))
}

impl Outline {
    pub fn table(&mut self, mut rows: Vec<Row>) {
        for row in &mut rows {
            row.cells.iter_mut().for_each(|cell| *cell = tidy(cell));
        }
        rows.retain(|row| row.filled() > 0);
        let header = rows.iter().position(|row| row.filled() > 1);
        let header = header.filter(|at| rows[*at].is_header(&rows[at + 1..]));
        let names = header.map_or(Vec::new(), |at| rows[at].cells.clone());
        let columns: Arc<str> = names.join("\t").into();
        let are_steps = header.is_none() && are_steps(&rows);
        let mut subject = String::new();
        // If the body opens with a lone cell, each such row names the rows below it. A PDF's may be a piece of a cell.
        let is_lone = |row: &Row| {
            row.filled() == 1 && !row.cells[0].is_empty() && super::marks::could_head(&row.cells[0])
        };
        let has_sections = self.page.is_none() && header.is_some_and(|at| is_lone(&rows[at + 1]));
        for (at, mut row) in rows.into_iter().enumerate().filter(|(_, row)| row.cells != names) {
            self.page = row.page.or(self.page);
            let in_body = header.is_some_and(|header| at > header);
            // A fault with several causes is named once. In other lists, an empty cell is empty.
            if row.cells[0].is_empty() && (row.continues || in_body && names_faults(&names[0])) {
                row.cells[0].clone_from(&subject);
            }
            subject.clone_from(&row.cells[0]);
            if has_sections && in_body && is_lone(&row) {
                self.heading(SECTION_LEVEL, &row.cells[0]);
            } else if are_steps {
                self.paragraph(&format!("{}. {}", at + 1, row.cells[1]));
            } else {
                self.row(columns.clone(), &row.cells);
            }
        }
        if has_sections {
            self.close(SECTION_LEVEL);
        }
    }

    /// `columns` are the names for the cells, separated by tabs, or empty.
    pub fn row(&mut self, columns: Arc<str>, cells: &[String]) {
        if cells.iter().filter(|cell| !cell.is_empty()).count() < 2 {
            return self.paragraph(&cells.concat());
        }
        let (kind, text) = (Kind::Row, cells.join("\t"));
        self.push(Block { kind, text, columns, page: self.page, ..Block::default() });
    }
}

/// Whether the table only sets the numbers of a procedure beside its steps.
fn are_steps(rows: &[Row]) -> bool {
    let is_step = |(number, row): (u32, &Row)| {
        row.cells.len() == 2 && row.cells[0].trim_end_matches(['.', ')']).parse() == Ok(number)
    };
    (1..).zip(rows).all(is_step)
}
