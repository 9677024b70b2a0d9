//! The figures behind the health topic. They take the same memory after months as after a minute.

use super::{Code, Kind, Reply, board, queue};
use crate::{config::Config, docs, engine, intent};
use heapless::HistoryBuf;
use serde_json::{Map, Value, json};
use std::{collections::BTreeMap, time::Instant};

/// Percentiles are over this many of the latest replies of a kind.
const WINDOW: usize = 256;
/// What the page shows.
const MISSES: usize = 30;
const PLOTTED: usize = 100;

pub struct Health {
    pub model: String,
    threads: u32,
    started: Instant,
    statuses: BTreeMap<&'static str, u64>,
    errors: BTreeMap<Code, u64>,
    latencies: [HistoryBuf<u32, WINDOW>; Kind::ALL.len()],
    plotted: HistoryBuf<u32, PLOTTED>,
    misses: HistoryBuf<(Instant, String, String), MISSES>,
    pub missed_timers: u64,
    pub commands: Option<intent::State>,
    pub documents: Option<docs::Counts>,
    /// What background work last failed with, by part.
    pub problems: BTreeMap<&'static str, String>,
}

impl Health {
    pub fn new(config: &Config) -> Self {
        Self {
            model: config.model.clone(),
            threads: config.threads.0,
            started: Instant::now(),
            statuses: ["ok", "clarify", "unknown", "error"].map(|status| (status, 0)).into(),
            errors: BTreeMap::new(),
            latencies: Default::default(),
            plotted: HistoryBuf::new(),
            misses: HistoryBuf::new(),
            missed_timers: 0,
            commands: None,
            documents: None,
            problems: BTreeMap::new(),
        }
    }

    pub fn count(&mut self, reply: &Reply) {
        *self.statuses.entry(reply.status).or_default() += 1;
        if let Some(error) = reply.fault() {
            *self.errors.entry(error.code).or_default() += 1;
        }
    }

    /// Refusals are instant and would flatter the percentiles, so they are left out.
    pub fn time(&mut self, kind: Kind, reply: &Reply) {
        if let Some(ms) = reply.ms.filter(|_| reply.stage.is_some()) {
            self.latencies[kind as usize].write(ms);
            self.plotted.write(ms);
        }
    }

    pub fn miss(&mut self, text: &str, why: &str) {
        self.misses.write((Instant::now(), text.into(), why.into()));
    }

    pub fn recent(&self) -> Value {
        let miss = |(when, text, why): &(Instant, _, _)| json!({ "age_s": when.elapsed().as_secs(), "text": text, "why": why });
        json!({
            "misses": self.misses.oldest_ordered().map(miss).collect::<Vec<_>>(),
            "latencies": self.plotted.oldest_ordered().collect::<Vec<_>>(),
        })
    }

    pub fn report(&self, ready: bool, depth: usize, timers: usize) -> Value {
        let latencies = Kind::ALL.iter().zip(&self.latencies).filter(|(kind, _)| kind.has_text());
        let latencies = latencies.map(|(kind, window)| (kind.name().into(), percentiles(window)));
        let mut report = json!({
            "status": if ready { "online" } else { "starting" },
            "version": env!("CARGO_PKG_VERSION"),
            "model": self.model,
            "cpu": engine::cpu_path(),
            "kernels": engine::kernels(),
            "threads": self.threads,
            "uptime_s": self.started.elapsed().as_secs(),
            "queue": { "depth": depth, "capacity": 2 * queue::SLOTS },
            "counts": self.statuses,
            "errors": self.errors,
            "latency_ms": latencies.collect::<Map<_, _>>(),
            "commands": self.commands,
            "documents": self.documents,
            "timers": { "running": timers, "missed": self.missed_timers },
            "problems": self.problems,
        });
        report.as_object_mut().expect("it is an object").extend(board::readings("/".as_ref()));
        report
    }
}

fn percentiles(window: &[u32]) -> Value {
    json!({ "p50": percentile(window, 50), "p95": percentile(window, 95), "p99": percentile(window, 99) })
}

pub fn percentile<T: Ord + Copy>(values: &[T], percent: usize) -> Option<T> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    sorted.get(sorted.len() * percent / 100).copied()
}
