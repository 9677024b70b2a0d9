//! What was worked out from a table, to be put into words.

use super::Period;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    /// The question is not one for this table.
    None,
    List,
    Latest,
    First,
    /// The first from today on.
    Next,
    Count,
    /// How many different values a column has.
    Kinds,
    Total,
    Average,
    Highest,
    Lowest,
    /// The value of one column that has the most rows, or the largest sum in another.
    Most,
    Fewest,
}

/// How a cell is compared.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    Is,
    Not,
    Under,
    AtMost,
    Over,
    AtLeast,
}

/// What it is compared with.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// Any of these.
    Texts(Vec<String>),
    /// Any text with these words.
    Words(String),
    Number(f64),
    Period(Period),
    Column(String),
    Empty,
}

pub struct Clause {
    pub column: String,
    pub test: Test,
    pub operand: Operand,
}

pub struct Working<'a> {
    pub operation: Operation,
    pub clauses: &'a [Clause],
    /// How many rows meet them.
    pub rows: usize,
    pub measured: Option<&'a str>,
    pub grouped: Option<&'a str>,
    /// The figure, or else the rows or groups that were picked.
    pub result: &'a [String],
    /// How many more of those there are.
    pub more: usize,
}
