//! A table's rows, each with the names of its columns.

use super::marks::tidy;
use super::outline::{Block, Kind, Outline};
use std::sync::Arc;

#[derive(Default)]
pub struct Row {
    pub cells: Vec<String>,
    /// Whether the format marks it as the header.
    pub heads: bool,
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

    /// Two columns may be properties and their values, with no header. Such rows also read well
    /// without one, so in doubt there is none.
    fn is_header(&self, body: &[Row]) -> bool {
        let is_unlike_body = self.cells.len() > 2 || body.iter().all(Row::has_numbers);
        !body.is_empty() && (self.heads || !self.has_numbers() && is_unlike_body)
    }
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
        for (at, mut row) in rows.into_iter().enumerate().filter(|(_, row)| row.cells != names) {
            self.page = row.page.or(self.page);
            let in_body = header.is_some_and(|header| at > header);
            // An empty first cell stands for the one above, as under a fault with several causes.
            if in_body && row.cells[0].is_empty() {
                row.cells[0].clone_from(&subject);
            }
            subject.clone_from(&row.cells[0]);
            if are_steps {
                self.paragraph(&format!("{}. {}", at + 1, row.cells[1]));
            } else if row.filled() == 1 {
                self.paragraph(&row.cells.concat());
            } else {
                let (text, columns) = (row.cells.join("\t"), columns.clone());
                self.push(Block {
                    kind: Kind::Row,
                    text,
                    columns,
                    page: self.page,
                    ..Block::default()
                });
            }
        }
    }
}

/// Whether the table only sets the numbers of a procedure beside its steps.
fn are_steps(rows: &[Row]) -> bool {
    let is_step = |(number, row): (u32, &Row)| {
        row.cells.len() == 2 && row.cells[0].trim_end_matches(['.', ')']).parse() == Ok(number)
    };
    (1..).zip(rows).all(is_step)
}
