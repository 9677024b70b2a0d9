//! The report, for people to read.

use crate::models::TWIN;
use crate::terminal::table::table;
use serde_json::Value;

const PERCENTILES: [&str; 4] = ["samples", "p50", "p95", "p99"];
const INTERFACES: [&str; 3] = ["mqtt", "page", "command_line"];
/// A line is left out if the report lacks its figure.
const LINES: [(&str, &str, &str); 20] = [
    ("Loading the model", "/start_ms/load", "ms"),
    ("Restart with warm caches", "/start_ms/warm", "ms"),
    ("Reading", "/rates/read/per_s", "tokens/s"),
    ("  in the daemon's batches", "/batches/per_s", "tokens/s"),
    ("Writing", "/rates/write/per_s", "tokens/s"),
    ("  weights read for each", "/rates/write/mb", "MB"),
    ("Embedding", "/embedding/per_s", "tokens/s"),
    ("Memory bandwidth", "/bandwidth/gb_s", "GB/s"),
    ("  reached in writing", "/bandwidth/writing_gb_s", "GB/s"),
    ("  as a share", "/bandwidth/share", ""),
    ("A step with the full head", "/step/full_ms", "ms"),
    ("  with the allowed rows", "/step/allowed_ms", "ms"),
    ("  largest logit difference", "/step/logit_difference", ""),
    ("A whole pass of 24 tokens", "/check/whole_ms", "ms"),
    ("  up to a probe's layer", "/check/short_ms", "ms"),
    ("Peak memory, engine", "/peak_mb/engine", "MiB"),
    ("Peak memory, whole service", "/peak_mb/service", "MiB"),
    ("Temperature", "/sensors/temperature_c", "°C"),
    ("Throttled", "/sensors/throttled", ""),
    ("Under-voltage", "/sensors/under_voltage", ""),
];

pub fn tables(report: &Value) -> String {
    let text = |key: &str| report[key].as_str().unwrap_or("an unnamed board");
    let [piwit, board, cpu, kernels, model] =
        ["piwit", "board", "cpu", "kernels", "model"].map(text);
    let note = if model == TWIN { " (random weights)" } else { "" };
    let threads = &report["threads"];
    let title = format!(
        "piwit {piwit} on {board}\n{model}{note}, {cpu}, {kernels}'s kernels, threads: {threads}"
    );
    let line = |(name, place, unit): &(&str, &str, &str)| {
        Some(
            format!("{name:28}{:>10} {unit}", report.pointer(place)?.to_string())
                .trim_end()
                .to_owned(),
        )
    };
    let mut parts = vec![title, LINES.iter().filter_map(line).collect::<Vec<_>>().join("\n")];

    if let Some(rungs) = report["ladder"].as_array() {
        let columns = [&["context", "clients"], &PERCENTILES[..]].concat();
        for (title, key) in
            [("First token, ms   ", "first_token_ms"), ("Between tokens, ms", "between_tokens_ms")]
        {
            parts.push(table(title, &columns, rungs.iter().map(|rung| ("", flat(rung, key)))));
        }
    }
    if let Some(requests) = report["requests"].as_object() {
        let rows = requests.iter().map(|(name, figures)| (name.as_str(), flat(figures, "ms")));
        parts.push(table(
            "Requests, ms",
            &[&["tokens", "passes"], &PERCENTILES[..]].concat(),
            rows,
        ));
    }
    for (size, kinds) in report["interfaces"].as_object().into_iter().flatten() {
        let median = |figures: &Value, interface: &str| {
            (interface.to_owned(), flat(&figures[interface], "ms")["p50"].take())
        };
        let rows = kinds.as_object().into_iter().flatten();
        let rows = rows.map(|(kind, it)| {
            (kind.as_str(), Value::from_iter(INTERFACES.map(|name| median(it, name))))
        });
        parts.push(table(&format!("Median ms, {size}"), &INTERFACES, rows));
    }
    if report["interfaces"].is_object() {
        parts.push("The command line's times include its start. A dash means that there is no such request there.".into());
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// The figures, with the percentiles under `key` beside them as whole numbers.
fn flat(figures: &Value, key: &str) -> Value {
    let mut row = figures.clone();
    for name in PERCENTILES {
        row[name] = figures[key][name].as_f64().map(|ms| ms.round() as u64).into();
    }
    row
}
