//! Measures this box: the engine alone, and then whole requests. docs/performance.md has the method.

mod bandwidth;
mod clients;
mod embedding;
mod engine;
mod interfaces;
mod report;
mod requests;
mod samples;

pub use report::tables;

use crate::base::board;
use crate::config::Config;
use crate::daemon::percentile;
use crate::engine::{cpu_path, kernels};
use crate::models::Store;
use anyhow::Result;
use serde_json::{Map, Value, json};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// The layout of the JSON report.
const VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Part {
    /// How fast memory can be read
    Bandwidth,
    /// Tokens read and written in a second
    Rates,
    /// A step that scores a few tokens, against one that scores all
    Step,
    /// A pass that stops at a probe's layer, against a whole one
    Check,
    /// Tokens read in a second, in the daemon's short batches
    Batches,
    /// Time to the first token and between tokens, by context length and number of clients
    Ladder,
    /// Start-up, commands and questions
    Requests,
    /// Each kind of request over MQTT, the page and the command line; only if it is named
    Interfaces,
    /// Tokens of the documents' passages embedded in a second; only if it is named
    Embedding,
}

#[derive(clap::Args)]
pub struct Plan {
    /// Measure only these [default: all but interfaces and embedding]
    #[arg(long, value_name = "PART,...", value_delimiter = ',', ignore_case = true)]
    only: Vec<Part>,
    /// Tokens for the reading rate
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = clap::value_parser!(u16).range(1..=4096))]
    read: u16,
    /// Tokens for the writing rate
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = clap::value_parser!(u16).range(1..=4096))]
    write: u16,
    /// The ladder's context lengths
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "256,1024,4096")]
    #[arg(value_parser = clap::value_parser!(u16).range(64..=32768))]
    contexts: Vec<u16>,
    /// How often each timed step and each client's request is repeated
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=1000))]
    rounds: u16,
    /// The inputs that the interfaces are timed on
    #[arg(long, value_name = "SIZE,...", value_delimiter = ',', default_value = "small,large")]
    #[arg(value_parser = samples::SIZES.map(|size| size.name))]
    sizes: Vec<String>,
    /// The documents whose passages are embedded [default: the configured ones]
    #[arg(long, value_name = "DIR")]
    docs: Option<PathBuf>,
    /// Write those passages into a JSON file, for another program to embed
    #[arg(long, value_name = "FILE")]
    save_passages: Option<PathBuf>,
}

impl Plan {
    fn has(&self, part: Part) -> bool {
        self.only.is_empty() || self.only.contains(&part)
    }
}

pub fn run(config: &Config, plan: &Plan) -> Result<Value> {
    if plan.only != [Part::Embedding] {
        Store::of(config)?.find(&config.model)?;
    }
    let mut report = json!({
        "version": VERSION,
        "piwit": env!("CARGO_PKG_VERSION"),
        "board": board::name(),
        "cpu": cpu_path(),
        "kernels": kernels(),
        "threads": config.threads.0,
        "model": config.model,
    });
    if plan.has(Part::Bandwidth) {
        log::info!("measuring the memory's bandwidth");
        report["bandwidth"]["gb_s"] = rounded(bandwidth::measure(config.threads.0 as usize) / 1e9);
    }
    if [Part::Rates, Part::Step, Part::Check, Part::Batches, Part::Ladder]
        .into_iter()
        .any(|part| plan.has(part))
    {
        report["peak_mb"]["engine"] = peak_of(|| engine::measure(config, plan, &mut report))?;
    }
    if plan.has(Part::Requests) {
        report["peak_mb"]["service"] = peak_of(|| requests::measure(config, plan, &mut report))?;
    }
    if plan.only.contains(&Part::Interfaces) {
        report["interfaces"] = interfaces::measure(config, plan)?;
    }
    if plan.only.contains(&Part::Embedding) {
        report["embedding"] = embedding::measure(config, plan)?;
    }
    // A Pi that is hot or short of power is slow, and these tell.
    report["sensors"] = board::readings("/".as_ref()).into();
    Ok(report)
}

fn peak_of(work: impl FnOnce() -> Result<()>) -> Result<Value> {
    board::reset_peak_memory();
    work().map(|()| board::memory()["peak_mb"].take())
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed()))
}

fn rounded(figure: f64) -> Value {
    json!((figure * 100.0).round() / 100.0)
}

fn ms(time: Duration) -> Value {
    rounded(time.as_secs_f64() * 1e3)
}

fn percentiles(times: &[Duration]) -> Value {
    let one = |percent| (format!("p{percent}"), percentile(times, percent).map_or(Value::Null, ms));
    Map::from_iter(
        [("samples".into(), times.len().into())].into_iter().chain([50, 95, 99].map(one)),
    )
    .into()
}
