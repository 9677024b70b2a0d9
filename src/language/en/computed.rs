//! The words for what was worked out from a table.

use super::wording;
use crate::language::Period;
use crate::language::computed::{Clause, Operand, Operation, Test, Working};

pub fn working(
    &Working { operation, clauses, rows, measured, grouped, result, more }: &Working,
) -> String {
    let count = match rows {
        0 => "No row".into(),
        1 => "1 row".into(),
        _ => format!("{rows} rows"),
    };
    let all = Vec::from_iter(clauses.iter().map(clause)).join(" and ");
    let found =
        if all.is_empty() { format!("{count} in all") } else { format!("{count} where {all}") };
    let (measured, grouped, by) =
        (measured.unwrap_or_default(), grouped.unwrap_or_default(), measured);
    let is = if result.len() > 1 { "are" } else { "is" };
    let lead = match operation {
        _ if result.is_empty() => return format!("{found}."),
        Operation::Kinds => {
            return format!("{found}, with {} different values of {measured}.", result[0]);
        }
        Operation::Total => return format!("{found}; the total {measured} is {}.", result[0]),
        Operation::Average => return format!("{found}; the average {measured} is {}.", result[0]),
        _ if rows == 1 => String::new(),
        Operation::Latest => format!("; the latest {is}"),
        Operation::First => format!("; the first {is}"),
        Operation::Next => format!("; the next {is}"),
        Operation::Highest => format!("; with the highest {measured}"),
        Operation::Lowest => format!("; with the lowest {measured}"),
        Operation::Most | Operation::Fewest => match (by, operation == Operation::Most) {
            (Some(_), true) => format!("; the {grouped} with the highest total {measured}"),
            (Some(_), false) => format!("; the {grouped} with the lowest total {measured}"),
            (None, true) => format!("; the {grouped} with the most rows"),
            (None, false) => format!("; the {grouped} with the fewest rows"),
        },
        Operation::List | Operation::Count | Operation::None => String::new(),
    };
    let rest = if more > 0 { format!("\nAnd {more} more.") } else { String::new() };
    format!(
        "{found}{lead}:{}{}{rest}",
        if result.len() > 1 { '\n' } else { ' ' },
        result.join("\n")
    )
}

fn clause(Clause { column, test, operand }: &Clause) -> String {
    let relation = match (test, operand) {
        (Test::Is, Operand::Words(_)) => "has",
        (_, Operand::Words(_)) => "lacks",
        (Test::Is, Operand::Period(it)) if it.first != it.last => "is in",
        (Test::Not, Operand::Period(it)) if it.first != it.last => "is not in",
        (Test::Under, Operand::Period(_)) => "is before",
        (Test::AtMost, Operand::Period(_)) => "is no later than",
        (Test::Over, Operand::Period(_)) => "is after",
        (Test::AtLeast, Operand::Period(_)) => "is no earlier than",
        (Test::Is, _) => "is",
        (Test::Not, _) => "is not",
        (Test::Under, _) => "is under",
        (Test::AtMost, _) => "is at most",
        (Test::Over, _) => "is over",
        (Test::AtLeast, _) => "is at least",
    };
    let operand = match operand {
        Operand::Texts(texts) => texts.join(" or "),
        Operand::Words(words) => format!("\"{words}\""),
        Operand::Number(number) => number.to_string(),
        Operand::Period(it) => period(it),
        Operand::Column(name) => name.clone(),
        Operand::Empty => "empty".into(),
    };
    format!("{column} {relation} {operand}")
}

pub fn period(&Period { first, last }: &Period) -> String {
    let day = |date: jiff::civil::Date| date.strftime("%-d %B %Y").to_string();
    match first {
        _ if first == last => day(first),
        _ if (first, last) == (first.first_of_year(), first.last_of_year()) => {
            first.year().to_string()
        }
        _ if (first, last) == (first.first_of_month(), first.last_of_month()) => {
            first.strftime("%B %Y").to_string()
        }
        _ => format!("{} to {}", day(first), day(last)),
    }
}

pub fn left_over(table: &str, words: &[String]) -> String {
    let quoted = Vec::from_iter(words.iter().map(|it| format!("\"{it}\"")));
    format!("The table \"{table}\" has nothing on {}.", wording::list(&quoted))
}
