//! Figures in columns, for a terminal.

use serde_json::Value;

/// Each row is a name, and an object with a figure for each column.
pub fn table<'a>(
    title: &str,
    columns: &[&str],
    rows: impl Iterator<Item = (&'a str, Value)> + Clone,
) -> String {
    let width = rows.clone().map(|row| row.0.len()).fold(title.len(), usize::max);
    let line = |name: &str, cell: &dyn Fn(&str) -> String| {
        let cells =
            columns.iter().map(|column| format!("  {:>1$}", cell(column), column.len().max(6)));
        format!("{name:width$}{}", cells.collect::<String>())
    };
    let rows = rows.map(|(name, figures)| {
        line(name, &|column| figures[column].to_string().replace("null", "-"))
    });
    [line(title, &|column| column.into())].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}
