//! A document's table, loaded into SQLite.
//!
//! Each column's different texts are numbered, and SQLite gets only those numbers and the figures or
//! dates that they stand for. So no cell's text is ever near a statement.

use super::cell;
use crate::engine::Pace;
use crate::language::DOCUMENT_WORDS;
use crate::language::text::{fold, listed, stem};
use crate::library::{passages::Passage, readers::Kind};
use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use rusqlite::Connection;
use std::{cell::OnceCell, collections::HashMap};

/// A column holds figures or dates if this share of its different texts do.
const MOSTLY: f32 = 0.75;
const ROWS_A_STEP: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Content {
    Text,
    Number,
    Date,
}

pub struct Column {
    pub name: String,
    pub content: Content,
    /// The first is the empty one.
    pub texts: IndexSet<String>,
    /// For each of those, its figure or its `cell::days`.
    pub values: Vec<Option<f64>>,
    /// Nothing shows whether its dates have the day first or the month.
    pub is_ambiguous: bool,
    /// In a column of text, the numbers of the texts that have each term.
    pub holders: HashMap<String, Vec<u32>>,
    /// For each text, once a question has needed them.
    pub vectors: OnceCell<Vec<Vec<f32>>>,
}

/// Its one table is `rows`, with the `position` of each row's passage, and for the column with number
/// N the text's number in `tN` and its value in `vN`.
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: usize,
    pub db: Connection,
}

/// The stems of a text's runs of letters, and its runs of digits. `stems` saves finding one twice.
pub fn terms(text: &str, stems: &mut HashMap<String, String>) -> Vec<String> {
    let text = fold(text).replace('\'', "");
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let runs = text.as_bytes().chunk_by(|a, b| class(a) == class(b)).flat_map(str::from_utf8);
    let term = |run: &str| match class(&run.as_bytes()[0]) {
        (true, _) => Some(run.trim_start_matches('0').to_owned()),
        (_, true) => Some(stems.entry(run.into()).or_insert_with(|| stem(run)).clone()),
        _ => None,
    };
    runs.filter_map(term).collect()
}

/// Rows with the same first column under one heading are one table, and so are all with the same header.
pub fn is_same_table(a: &Passage, b: &Passage) -> bool {
    let has_same_start = a.before.split('\t').next() == b.before.split('\t').next();
    let is_cut = |it: &Passage| it.follows || it.list.contains(&(it.position + 1));
    b.kind == Kind::Row
        && (a.before == b.before
            || has_same_start && a.headings == b.headings && (is_cut(a) || is_cut(b)))
}

/// Collects a table from its passages.
#[derive(Default)]
pub struct Builder {
    /// By name and by how many of that name precede it: the texts, and each row's among them.
    columns: IndexMap<(String, usize), (IndexSet<String>, Vec<u32>)>,
    positions: Vec<u32>,
    /// The last header, with the numbers of its columns.
    header: (String, Vec<usize>),
}

impl Builder {
    pub fn add(&mut self, row: &Passage) {
        let first =
            row.text.split('\t').find(|it| !it.is_empty()).unwrap_or_default().to_lowercase();
        let mut opening = first.split([' ', ':', '-']).filter(|it| !it.is_empty());
        let sums_up =
            opening.clone().count() <= 3 && opening.any(|it| listed(DOCUMENT_WORDS.totals, it));
        // A sum leaves most of the cells that describe a row empty.
        if sums_up
            && row.text.split('\t').filter(|it| it.contains(char::is_alphabetic)).count() == 1
        {
            return;
        }
        if self.header.0 != row.before {
            let names = Vec::from_iter(row.before.split('\t'));
            let number = |(at, name): (usize, &&str)| {
                self.column(name, names[..at].iter().filter(|it| *it == name).count())
            };
            self.header = (row.before.clone(), names.iter().enumerate().map(number).collect());
        }
        // A long row comes in parts, each of which repeats its first cell.
        if !row.follows || self.positions.is_empty() {
            self.positions.push(row.position);
        }
        for (at, text) in row.text.split('\t').enumerate().take(self.header.1.len()) {
            self.put(self.header.1[at], text);
        }
        let section = self.column(DOCUMENT_WORDS.section_column, usize::MAX);
        self.put(section, &row.section());
    }

    fn column(&mut self, name: &str, repeat: usize) -> usize {
        let entry = self.columns.entry((name.into(), repeat));
        let number = entry.index();
        entry.or_insert_with(|| (IndexSet::from([String::new()]), Vec::new()));
        number
    }

    fn put(&mut self, column: usize, text: &str) {
        let (texts, rows) = &mut self.columns[column];
        let is_blank = text.is_empty()
            || text.len() <= 3 && listed(DOCUMENT_WORDS.blanks, &text.to_lowercase());
        if !is_blank && rows.len() < self.positions.len() {
            rows.resize(self.positions.len() - 1, 0);
            rows.push(
                texts.get_index_of(text).unwrap_or_else(|| texts.insert_full(text.into()).0) as u32
            );
        }
    }

    pub fn finish(mut self, pace: &mut Pace) -> Result<Table> {
        self.columns.retain(|(_, repeat), (texts, _)| *repeat != usize::MAX || texts.len() > 2);
        let (mut columns, mut cells, stems) = (Vec::new(), Vec::new(), &mut HashMap::new());
        for ((name, _), (texts, rows)) in self.columns {
            pace.pause()?;
            columns.push(Column::new(name, texts, &rows, stems));
            cells.push(rows);
        }
        let mut db = Connection::open_in_memory()?;
        let (each, change) = (0..columns.len(), db.transaction()?);
        let names =
            String::from_iter(each.clone().map(|at| format!(", t{at} INTEGER, v{at} REAL")));
        change.execute(&format!("CREATE TABLE rows (position INTEGER PRIMARY KEY{names})"), [])?;
        let mut insert = change
            .prepare(&format!("INSERT INTO rows VALUES (?{})", ", ?, ?".repeat(each.len())))?;
        for (row, position) in self.positions.iter().enumerate() {
            if row % ROWS_A_STEP == 0 {
                pace.pause()?;
            }
            insert.raw_bind_parameter(1, position)?;
            for at in each.clone() {
                let text = cells[at].get(row).copied().unwrap_or(0);
                insert.raw_bind_parameter(2 * at + 2, text)?;
                insert.raw_bind_parameter(
                    2 * at + 3,
                    columns[at].values.get(text as usize).copied().flatten(),
                )?;
            }
            insert.raw_execute()?;
        }
        drop(insert);
        change.commit()?;
        Ok(Table { columns, rows: self.positions.len(), db })
    }
}

impl Column {
    fn new(
        name: String,
        texts: IndexSet<String>,
        rows: &[u32],
        stems: &mut HashMap<String, String>,
    ) -> Self {
        let is_mostly = |values: &[Option<f64>]| {
            texts.len() > 1
                && values.iter().flatten().count() as f32 >= MOSTLY * (texts.len() - 1) as f32
        };
        // A few texts show that most are no dates, which are slow to look for.
        let may_be_dates = texts.iter().take(8).any(|it| cell::moment(it) != [None; 2]);
        let moments =
            Vec::from_iter(texts.iter().take_while(|_| may_be_dates).map(|it| cell::moment(it)));
        let (dates, is_ambiguous) =
            better_reading([0, 1].map(|at| moments.iter().map(|it| it[at]).collect()), rows);
        let figures = Vec::from_iter(texts.iter().map(|it| cell::figure(it).map(|it| it.value)));
        let (content, values) = match () {
            () if is_mostly(&dates) => (Content::Date, dates),
            () if is_mostly(&figures) => (Content::Number, figures),
            () => (Content::Text, Vec::new()),
        };
        let mut holders = HashMap::<_, Vec<u32>>::new();
        for (number, text) in (0..).zip(&texts).filter(|_| content == Content::Text) {
            for term in terms(text, stems) {
                let own = holders.entry(term).or_default();
                own.extend((own.last() != Some(&number)).then_some(number));
            }
        }
        let is_ambiguous = is_ambiguous && content == Content::Date;
        Self { name, content, texts, values, is_ambiguous, holders, vectors: OnceCell::new() }
    }

    pub fn holds_years(&self) -> bool {
        let is_year = |it: &f64| it.fract() == 0.0 && (1900.0..2100.0).contains(it);
        self.content == Content::Number && self.values.iter().flatten().all(is_year)
    }

    /// Its lowest value and its highest.
    pub fn range(&self) -> (f64, f64) {
        self.values
            .iter()
            .flatten()
            .fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(*it), high.max(*it)))
    }
}

/// Of a column's dates with the day first and with the month first: the reading that more cells allow, or
/// else the one that puts the rows in order. Also whether neither tells them apart.
fn better_reading(readings: [Vec<Option<f64>>; 2], rows: &[u32]) -> (Vec<Option<f64>>, bool) {
    let merit = |values: &Vec<Option<f64>>| {
        let each = rows.iter().filter_map(|it| *values.get(*it as usize)?);
        // Rows that are all in one January more likely stand for the months of a year.
        let january = |day: &f64| (day / 365.2425).fract() < 13.0 / 365.0;
        let is_in_order = each.clone().is_sorted() || each.clone().rev().is_sorted();
        (values.iter().flatten().count(), is_in_order, !values.iter().flatten().all(january))
    };
    let ([day_first, month_first], [a, b]) = (readings.each_ref().map(merit), readings);
    let is_ambiguous = day_first == month_first && a != b;
    (if month_first > day_first { b } else { a }, is_ambiguous)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::library::{passages, readers};

    pub fn table(csv: &str) -> Table {
        super::super::of_passages(&passages::split(&readers::read_csv(csv).unwrap().blocks))
            .unwrap()
    }

    #[test]
    fn columns_are_told_by_their_cells_and_a_total_is_no_row() {
        let table = table(
            "Day,Item,Cost\n13/01/2026,Rope,£4\n02/02/2026,Total Care wax,n/a\n03/02/2026,Rope,£1.50\nTotal,,£5.50",
        );
        let contents = Vec::from_iter(table.columns.iter().map(|it| it.content));
        assert_eq!(
            (table.rows, contents),
            (3, vec![Content::Date, Content::Text, Content::Number])
        );
    }

    #[test]
    fn dates_are_ambiguous_only_if_neither_their_days_nor_their_order_tell() {
        let is_ambiguous = |dates: [&str; 3]| {
            table(&format!("Day,Item\n{},Rope", dates.join(",Rope\n"))).columns[0].is_ambiguous
        };
        assert!(!is_ambiguous(["05/03/2026", "02/04/2026", "04/06/2026"]));
        assert!(!is_ambiguous(["05/03/2026", "02/14/2026", "04/06/2026"]));
        assert!(is_ambiguous(["05/03/2026", "02/02/2026", "04/06/2026"]));
    }
}
