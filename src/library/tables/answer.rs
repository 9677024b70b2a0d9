//! A query's outcome as an answer: what was worked out, and from which rows.

use super::cell::{self, Figure};
use super::query::{Filter, Operand, Outcome, Query, Row};
use super::table::{Column, Content, Table};
use crate::language::Message;
use crate::language::computed::{self, Clause, Operation, Working};

/// More rows than this are told by a few of their cells.
const WHOLE_ROWS: usize = 3;
const TOLD_ROWS: usize = 15;
const SPOKEN_ROWS: usize = 5;
/// A filter names so many texts, and beyond that the words which they share.
const NAMED_TEXTS: usize = 3;
/// An average has this many decimals, unless its column has more.
const AVERAGE_DECIMALS: usize = 2;

pub struct Told {
    pub text: String,
    pub gist: String,
    /// The rows that the gist has no room for.
    pub rest: Vec<String>,
}

/// Why a query can't be trusted on this table, if it can't.
pub fn flaw(query: &Query, table: &Table, outcome: &Outcome) -> Option<String> {
    let mut used =
        query.filters.iter().map(|it| it.column).chain(query.measured).map(|at| &table.columns[at]);
    if let Some(column) = used.find(|it| it.is_ambiguous) {
        return Some(Message::AmbiguousDates(&column.name).to_string());
    }
    let column = &table.columns[query.measured.filter(|_| query.operation != Operation::Kinds)?];
    let units = figures(column, outcome).map(|it| {
        format!("{}{}", it.currency, it.unit.trim().trim_end_matches('s').to_lowercase())
    });
    let units = std::collections::HashSet::<_>::from_iter(units.filter(|it| !it.is_empty()));
    (column.content == Content::Number && units.len() > 1)
        .then(|| Message::MixedUnits(&column.name).to_string())
}

fn figures<'a>(
    column: &'a Column,
    outcome: &'a Outcome,
) -> impl Iterator<Item = Figure<'a>> + Clone {
    outcome.measured_texts.iter().filter_map(|it| cell::figure(&column.texts[*it as usize]))
}

pub fn tell(query: &Query, table: &Table, outcome: &Outcome) -> Told {
    let Query { operation, measured, shown, .. } = *query;
    let clauses = Vec::from_iter(query.filters.iter().map(|it| clause(it, table)));
    let name = |at: Option<usize>| at.map(|at| &*table.columns[at].name);
    let say = |result: &[String], limit: usize| {
        let all = if operation == Operation::List { outcome.count } else { result.len() };
        let (result, rows) = (&result[..result.len().min(limit)], outcome.count);
        let more = all.saturating_sub(result.len());
        Message::Working(&Working {
            operation,
            clauses: &clauses,
            rows,
            measured: name(measured),
            grouped: name(shown),
            result,
            more,
        })
        .to_string()
    };
    let figure =
        outcome.figure.map(|it| match measured.filter(|_| operation != Operation::Kinds) {
            Some(at) => {
                written(it, figures(&table.columns[at], outcome), operation == Operation::Average)
            }
            None => it.to_string(),
        });
    let [whole, brief] = match operation {
        Operation::Count => Default::default(),
        Operation::Kinds | Operation::Total | Operation::Average => {
            [Vec::from_iter(figure.clone()), Vec::from_iter(figure)]
        }
        Operation::Most | Operation::Fewest => {
            let by = shown.unwrap_or(0);
            let group = |row: &Row| {
                format!(
                    "{} ({})",
                    table.columns[by].texts[row.1[by] as usize],
                    figure.as_deref().unwrap_or_default()
                )
            };
            [(); 2].map(|()| outcome.rows.iter().map(group).collect())
        }
        _ => {
            let (all, telling) =
                (Vec::from_iter(0..table.columns.len()), telling_columns(query, table));
            let whole = if outcome.rows.len() <= WHOLE_ROWS { &all } else { &telling };
            [whole, if shown.is_some() { &telling } else { whole }]
                .map(|columns| outcome.rows.iter().map(|row| cells(row, columns, table)).collect())
        }
    };
    Told {
        text: say(&whole, TOLD_ROWS),
        gist: say(&brief, SPOKEN_ROWS),
        rest: brief.into_iter().skip(SPOKEN_ROWS).collect(),
    }
}

/// Those that tell one row from another, and those that the question is about.
fn telling_columns(query: &Query, table: &Table) -> Vec<usize> {
    let is_fixed = |at: usize| {
        query.filters.iter().any(|it| {
            it.column == at && matches!(&it.operand, Operand::Texts(one) if one.len() == 1)
        })
    };
    let first = |content| {
        (0..table.columns.len()).find(|at| table.columns[*at].content == content && !is_fixed(*at))
    };
    let tested = query.filters.iter().map(|it| it.column).filter(|at| !is_fixed(*at));
    let date = first(Content::Date).filter(|at| *at == 0);
    let mut all = Vec::from_iter(
        [date, first(Content::Text), query.shown, query.measured]
            .into_iter()
            .flatten()
            .chain(tested),
    );
    all.sort_unstable();
    all.dedup();
    all
}

fn cells(row: &Row, columns: &[usize], table: &Table) -> String {
    let names = Vec::from_iter(columns.iter().map(|at| table.columns[*at].name.replace('_', " ")));
    let texts =
        Vec::from_iter(columns.iter().map(|at| &*table.columns[*at].texts[row.1[*at] as usize]));
    crate::library::passages::labelled(&names.join("\t"), &texts.join("\t"))
}

/// A figure in the manner of those that it comes from.
fn written<'a>(
    value: f64,
    like: impl Iterator<Item = Figure<'a>> + Clone,
    is_average: bool,
) -> String {
    let (fewest, most) = like
        .clone()
        .fold((usize::MAX, 0), |(low, high), it| (low.min(it.decimals), high.max(it.decimals)));
    let (currency, unit) = like
        .map(|it| (it.currency, it.unit))
        .max_by_key(|it| it.0.len() + it.1.len())
        .unwrap_or_default();
    let digits =
        format!("{:.*}", most.max(if is_average { AVERAGE_DECIMALS } else { 0 }), value.abs());
    let keeps_zeros = !digits.contains('.') || most > 0 && (fewest == most || !currency.is_empty());
    let digits =
        if keeps_zeros { &digits } else { digits.trim_end_matches('0').trim_end_matches('.') };
    format!("{}{currency}{digits}{unit}", if value < 0.0 { "-" } else { "" })
}

fn clause(Filter { column, test, operand, words }: &Filter, table: &Table) -> Clause {
    let own = &table.columns[*column];
    let operand = match (operand, words) {
        (Operand::Texts(texts), _) if *texts == [0] => computed::Operand::Empty,
        (Operand::Texts(texts), Some(words)) if texts.len() > NAMED_TEXTS => {
            computed::Operand::Words(words.clone())
        }
        (Operand::Texts(texts), _) => computed::Operand::Texts(
            texts.iter().take(TOLD_ROWS).map(|it| own.texts[*it as usize].clone()).collect(),
        ),
        (Operand::Number(number), _) => computed::Operand::Number(*number),
        (Operand::Period(period), _) => computed::Operand::Period(*period),
        (Operand::Column(other), _) => {
            computed::Operand::Column(table.columns[*other].name.replace('_', " "))
        }
    };
    Clause { column: own.name.replace('_', " "), test: *test, operand }
}

#[cfg(test)]
mod tests {
    use super::super::table::tests::table;
    use super::*;
    use crate::language::{Period, computed::Test};
    use jiff::civil::date;

    const LOG: &str = "Day,Item,Cost,Left,Min\n2026-03-01,Rope,£4,1,2\n2025-12-31,Rope,£1.50,5,2\n\
        2027-06-01,Rope,£9,2,2\n2026-07-04,'); DROP TABLE rows; --,£20,0,1";

    fn told(
        csv: &str,
        operation: Operation,
        (measured, shown): (Option<usize>, Option<usize>),
        filters: &[(usize, Test, Operand)],
    ) -> String {
        let filters = filters.iter().cloned().map(|(column, test, operand)| Filter {
            column,
            test,
            operand,
            words: None,
        });
        let (table, query) =
            (table(csv), Query { operation, filters: filters.collect(), measured, shown });
        let outcome = query.run(&table, Some(date(2027, 1, 2))).unwrap();
        flaw(&query, &table, &outcome).unwrap_or_else(|| tell(&query, &table, &outcome).gist)
    }

    #[test]
    fn each_operation_says_what_it_has_worked_out() {
        let rope = &[(1, Test::Is, Operand::Texts(vec![1]))];
        for (operation, columns, wanted) in [
            (Operation::Count, (None, None), "."),
            (Operation::Total, (Some(2), None), "; the total Cost is £14.50."),
            (Operation::Average, (Some(3), None), "; the average Left is 2.67."),
            (Operation::Kinds, (Some(4), None), ", with 1 different values of Min."),
            (Operation::Latest, (Some(0), Some(2)), "; the latest is: Day: 2026-03-01; Cost: £4"),
            (Operation::First, (Some(0), Some(0)), "; the first is: Day: 2025-12-31"),
            (
                Operation::Highest,
                (Some(2), Some(0)),
                "; with the highest Cost: Day: 2027-06-01; Cost: £9",
            ),
        ] {
            assert_eq!(
                told(LOG, operation, columns, rope),
                format!("3 rows where Item is Rope{wanted}")
            );
        }
        assert_eq!(
            told(LOG, Operation::Next, (Some(0), Some(0)), rope),
            "1 row where Item is Rope: Day: 2027-06-01"
        );
        assert!(told(LOG, Operation::Most, (None, Some(1)), &[]).ends_with("most rows: Rope (3)"));
        assert!(
            told(LOG, Operation::Most, (Some(2), Some(1)), &[])
                .ends_with("DROP TABLE rows; -- (£20.00)")
        );
    }

    #[test]
    fn each_filter_keeps_just_its_rows() {
        let year = Operand::Period(Period { first: date(2026, 1, 1), last: date(2026, 12, 31) });
        for (filter, wanted) in [
            ((0, Test::Is, year.clone()), "2 rows where Day is in 2026."),
            ((0, Test::AtLeast, year.clone()), "3 rows where Day is no earlier than 2026."),
            ((0, Test::Under, year), "1 row where Day is before 2026."),
            ((3, Test::Under, Operand::Column(4)), "2 rows where Left is under Min."),
            ((2, Test::Over, Operand::Number(20.0)), "No row where Cost is over 20."),
            (
                (1, Test::Not, Operand::Texts(vec![2])),
                "3 rows where Item is not '); DROP TABLE rows; --.",
            ),
        ] {
            assert_eq!(told(LOG, Operation::Count, (None, None), &[filter]), wanted);
        }
    }

    #[test]
    fn figures_in_different_units_are_not_added() {
        let told =
            told("Item,Amount,Bin\nSand,3 kg,A\nOil,2 l,B", Operation::Total, (Some(1), None), &[]);
        assert_eq!(told, "The figures under Amount have different units.");
    }
}
