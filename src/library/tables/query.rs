//! A query on a table, and what SQLite makes of it.

use super::cell;
use super::table::{Content, Table};
use crate::language::Period;
use crate::language::computed::{Operation, Test};
use anyhow::Result;
use jiff::civil::Date;
use rusqlite::{params_from_iter, types::Value};

/// No more rows are fetched to be told.
const MAX_PICKED: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// By their numbers in the column. 0 is the empty one.
    Texts(Vec<u32>),
    Number(f64),
    Period(Period),
    Column(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub column: usize,
    pub test: Test,
    pub operand: Operand,
    /// The words that its texts have in common, if they are several.
    pub words: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub operation: Operation,
    pub filters: Vec<Filter>,
    /// The column that is summed or ordered by.
    pub measured: Option<usize>,
    /// The column that is asked for, or grouped by.
    pub shown: Option<usize>,
}

/// A row's position in its document, and the number of each cell's text.
pub type Row = (u32, Vec<u32>);

#[derive(Default)]
pub struct Outcome {
    /// How many rows it comes from.
    pub count: usize,
    /// Those that the operation picks, or else the first of all.
    pub rows: Vec<Row>,
    /// A total, an average or a count.
    pub figure: Option<f64>,
    /// The measured column's different texts among the rows.
    pub measured_texts: Vec<u32>,
}

fn sign(test: Test) -> &'static str {
    match test {
        Test::Is => "=",
        Test::Not => "!=",
        Test::Under => "<",
        Test::AtMost => "<=",
        Test::Over => ">",
        Test::AtLeast => ">=",
    }
}

impl Filter {
    fn sql(&self, values: &mut Vec<Value>) -> String {
        let (at, sign) = (self.column, sign(self.test));
        let mut bind = |value: Value| {
            values.push(value);
            format!("?{}", values.len())
        };
        match &self.operand {
            Operand::Texts(texts) => {
                let not = if self.test == Test::Not { "NOT" } else { "" };
                format!(
                    "t{at} {not} IN (SELECT value FROM json_each({}))",
                    bind(format!("{texts:?}").into())
                )
            }
            Operand::Number(number) => format!("v{at} {sign} {}", bind((*number).into())),
            Operand::Column(other) => format!("v{at} {sign} v{other}"),
            // Before the period is -1, within it 0, and after it 1.
            Operand::Period(Period { first, last }) => {
                let [first, last] = [first, last].map(|it| bind(cell::days(*it).into()));
                format!("(v{at} >= {last} + 1) - (v{at} < {first}) {sign} 0")
            }
        }
    }
}

impl Query {
    /// Whether it has the columns that its operation needs, of the right content.
    pub fn is_whole(&self, table: &Table) -> bool {
        use Operation::*;
        let measured = self.measured.map(|at| table.columns[at].content);
        match self.operation {
            None => false,
            List => self.shown.is_some() || !self.filters.is_empty(),
            Count => true,
            Kinds => measured.is_some(),
            Latest | First | Highest | Lowest => measured.is_some_and(|it| it != Content::Text),
            Next => measured == Some(Content::Date),
            Total | Average => measured == Some(Content::Number),
            Most | Fewest => {
                self.shown.is_some() && measured.is_none_or(|it| it == Content::Number)
            }
        }
    }

    pub fn run(&self, table: &Table, today: Option<Date>) -> Result<Outcome> {
        use Operation::*;
        let mut values = Vec::new();
        let mut all = String::from_iter(
            self.filters.iter().map(|it| format!(" AND {}", it.sql(&mut values))),
        );
        let (at, today) = (self.measured.unwrap_or(0), today.map(cell::days));
        if self.measured.is_some() && self.operation != Kinds {
            all += &format!(" AND v{at} NOT NULL");
        }
        if self.operation == Next {
            all += &format!(" AND v{at} >= {}", today.unwrap_or(f64::MAX));
        }
        let select =
            |what: &str, more: &str| format!("SELECT {what} FROM rows WHERE true{all} {more}");
        let one = |sql: String| {
            table.db.query_row(&sql, params_from_iter(&values), |row| row.get::<_, Option<f64>>(0))
        };
        let equals = |name: &str, value: Option<f64>| {
            value.map_or("AND false".into(), |it| format!("AND {name} = {it:?}"))
        };

        let (mut figure, mut picked) = (Option::None, String::new());
        match self.operation {
            Total => figure = one(select(&format!("sum(v{at})"), ""))?,
            Average => figure = one(select(&format!("avg(v{at})"), ""))?,
            Kinds => figure = one(select(&format!("count(DISTINCT nullif(t{at}, 0))"), ""))?,
            Latest | Highest => {
                // What is only planned is not the last time.
                let tomorrow = today.filter(|_| {
                    self.operation == Latest && table.columns[at].content == Content::Date
                });
                let past = tomorrow.map(|today| {
                    one(select(&format!("max(v{at})"), &format!("AND v{at} < {today} + 1")))
                });
                picked = equals(
                    &format!("v{at}"),
                    past.transpose()?.flatten().or(one(select(&format!("max(v{at})"), ""))?),
                );
            }
            First | Next | Lowest => {
                picked = equals(&format!("v{at}"), one(select(&format!("min(v{at})"), ""))?)
            }
            Most | Fewest => {
                let (by, end) =
                    (self.shown.unwrap_or(0), if self.operation == Most { "max" } else { "min" });
                let size =
                    self.measured.map_or("count(*)".into(), |at| format!("round(sum(v{at}), 6)"));
                let groups = format!("AND t{by} > 0 GROUP BY t{by}");
                figure = one(format!(
                    "SELECT {end}(size) FROM ({})",
                    select(&format!("{size} AS size"), &groups)
                ))?;
                picked = format!("{groups} HAVING true {}", equals(&size, figure));
            }
            List | Count | None => {}
        }

        let texts = String::from_iter((0..table.columns.len()).map(|at| format!(", t{at}")));
        let mut rows = table.db.prepare(&select(
            &format!("position{texts}"),
            &format!("{picked} LIMIT {MAX_PICKED}"),
        ))?;
        let rows = rows.query_map(params_from_iter(&values), |row| {
            Ok((
                row.get(0)?,
                (1..=table.columns.len()).map(|at| row.get(at)).collect::<Result<_, _>>()?,
            ))
        })?;
        let mut different = table.db.prepare(&select(
            &format!("DISTINCT t{at}"),
            if self.measured.is_some() { "" } else { "LIMIT 0" },
        ))?;
        let measured_texts = different
            .query_map(params_from_iter(&values), |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let count = one(select("count(*)", ""))?.unwrap_or(0.0) as usize;
        Ok(Outcome { count, rows: rows.collect::<Result<_, _>>()?, figure, measured_texts })
    }
}
