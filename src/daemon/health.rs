//! The figures behind the health topic. They take the same memory after months as after a minute.

use super::escalation::Setback;
use super::{Code, Operation, Reply, Status, queue};

use crate::config::Config;
use crate::engine;
use crate::library;
use crate::understand;
use heapless::HistoryBuf;
use serde_json::{Map, Value, json};
use std::{collections::BTreeMap, time::Duration, time::Instant};

/// Percentiles are over this many of the latest replies of a operation.
const WINDOW: usize = 256;
/// What the page shows.
const MISSES: usize = 30;
const PLOTTED: usize = 100;
const NOTICE_SHOWN: Duration = Duration::from_secs(600);
const RECENT_NOTICES: usize = 20;

pub struct Health {
    pub model: String,
    /// What never changes.
    about: Map<String, Value>,
    started: Instant,
    /// The last one that took a model.
    pub last_reply: Instant,
    statuses: BTreeMap<&'static str, u64>,
    errors: BTreeMap<Code, u64>,
    /// By `Stage`.
    stages: [u64; 3],
    /// The model's own writing that was checked: what failed, and what passed.
    outputs: [u64; 2],
    context_use: HistoryBuf<u32, WINDOW>,
    pub waits: HistoryBuf<u32, WINDOW>,
    /// Commands and questions that our own model has had its say on, and those of them it declined.
    weighed: u64,
    pub declined: u64,
    pub upstream: UpstreamCounts,
    pub peers: Value,
    pub exam: Value,
    latencies: [HistoryBuf<u32, WINDOW>; Operation::ALL.len()],
    plotted: HistoryBuf<u32, PLOTTED>,
    misses: HistoryBuf<Miss, MISSES>,
    missed: u64,
    /// The intents are being learnt anew.
    pub is_learning: bool,
    pub running_timers: usize,
    pub missed_timers: u64,
    /// The periods that are over, and whose end has not got through yet.
    pub owed_ends: usize,
    /// Those that nobody has seen. They hold what was said, so health has only their number.
    notices: Vec<Value>,
    /// A notice ends when a subscriber has taken it, and the page shows it for a while all the same.
    recent_notices: Vec<(Instant, Value)>,
    pub dropped_notices: u64,
    pub commands: Option<understand::ParserStatus>,
    pub documents: Option<library::Counts>,
    /// What background work last failed with, by part.
    pub problems: BTreeMap<&'static str, String>,
}

#[derive(Clone)]
struct Miss {
    when: Instant,
    text: String,
    why: String,
    /// Its text is a person's own words, so that it can be taught.
    was_said: bool,
}

/// What came of the requests that went to the upstream model.
#[derive(Default, serde::Serialize)]
pub struct UpstreamCounts {
    answered: u64,
    declined: u64,
    invalid: u64,
    failed: u64,
}

impl UpstreamCounts {
    pub fn count(&mut self, setback: Option<&Setback>) {
        *match setback {
            None => &mut self.answered,
            Some(Setback::Declined) => &mut self.declined,
            Some(Setback::Invalid(_)) => &mut self.invalid,
            Some(Setback::Failed(_)) => &mut self.failed,
        } += 1;
    }
}

impl Health {
    pub fn new(config: &Config, instance: &str) -> Self {
        let about = [
            ("threads", json!(config.threads.0)),
            ("instance", json!(instance)),
            ("group", json!(config.group.as_ref().map(|group| &group.0))),
            ("health_interval", json!(config.service.health_interval.0)),
        ];
        Self {
            model: config.model.clone(),
            about: about.into_iter().map(|(key, value)| (key.into(), value)).collect(),
            started: Instant::now(),
            last_reply: Instant::now(),
            statuses: [Status::Ok, Status::Clarify, Status::Unknown, Status::Error]
                .map(|status| (status.name(), 0))
                .into(),
            errors: BTreeMap::new(),
            stages: [0; 3],
            outputs: [0; 2],
            context_use: HistoryBuf::new(),
            waits: HistoryBuf::new(),
            weighed: 0,
            declined: 0,
            upstream: UpstreamCounts::default(),
            peers: json!({}),
            exam: Value::Null,
            latencies: Default::default(),
            plotted: HistoryBuf::new(),
            misses: HistoryBuf::new(),
            missed: 0,
            is_learning: false,
            running_timers: 0,
            missed_timers: 0,
            owed_ends: 0,
            notices: Vec::new(),
            recent_notices: Vec::new(),
            dropped_notices: 0,
            commands: None,
            documents: None,
            problems: BTreeMap::new(),
        }
    }

    pub fn count(&mut self, reply: &Reply) {
        *self.statuses.entry(reply.status.name()).or_default() += 1;
        if let Some(error) = reply.fault() {
            *self.errors.entry(error.code).or_default() += 1;
        }
        reply.stage.iter().for_each(|stage| self.stages[*stage as usize] += 1);
        reply.trace.is_valid.iter().for_each(|is_valid| self.outputs[usize::from(*is_valid)] += 1);
        if reply.trace.context_use > 0 {
            self.context_use.write(reply.trace.context_use.into());
        }
    }

    /// Refusals are instant and would flatter the percentiles, so they are left out.
    pub fn time(&mut self, operation: Operation, reply: &Reply) {
        if let Some(ms) = reply.ms.filter(|_| reply.stage.is_some()) {
            self.latencies[operation as usize].write(ms);
            self.plotted.write(ms);
            self.last_reply = Instant::now();
            self.weighed +=
                u64::from(matches!(operation, Operation::Intent | Operation::Ask | Operation::Say));
        }
    }

    pub fn miss(&mut self, text: &str, why: &str, was_said: bool) {
        self.missed += 1;
        self.misses.write(Miss {
            when: Instant::now(),
            text: text.into(),
            why: why.into(),
            was_said,
        });
    }

    pub fn forget_miss(&mut self, text: &str) {
        let others: Vec<_> =
            self.misses.oldest_ordered().filter(|it| it.text != text).cloned().collect();
        self.misses.clear();
        self.misses.extend(others);
    }

    pub fn set_notices(&mut self, unseen: Vec<Value>) {
        let new = unseen.iter().filter(|it| !self.notices.contains(it));
        self.recent_notices.extend(new.map(|it| (Instant::now(), it.clone())));
        self.recent_notices.drain(..self.recent_notices.len().saturating_sub(RECENT_NOTICES));
        self.notices = unseen;
    }

    pub fn forget_notices(&mut self, numbers: &[u64]) {
        let is_unseen = |it: &Value| !numbers.iter().any(|number| it["number"] == *number);
        self.notices.retain(is_unseen);
        self.recent_notices.retain(|it| is_unseen(&it.1));
    }

    pub fn recent(&self) -> Value {
        let taken =
            self.recent_notices.iter().filter(|it| it.0.elapsed() < NOTICE_SHOWN).map(|it| &it.1);
        let notices =
            Vec::from_iter(taken.filter(|it| !self.notices.contains(it)).chain(&self.notices));
        let miss = |it: &Miss| json!({ "age_s": it.when.elapsed().as_secs(), "text": it.text, "why": it.why, "was_said": it.was_said });
        json!({
            "misses": self.misses.oldest_ordered().map(miss).collect::<Vec<_>>(),
            "missed": self.missed,
            "notices": notices,
            "is_learning": self.is_learning,
            "latencies": self.plotted.oldest_ordered().collect::<Vec<_>>(),
        })
    }

    pub fn report(&self, ready: bool, depth: usize) -> Value {
        let latencies = Operation::ALL
            .iter()
            .zip(&self.latencies)
            .filter(|(operation, _)| operation.has_text() || operation.is_for_programs());
        let latencies =
            latencies.map(|(operation, window)| (operation.name().into(), percentiles(window)));
        let ([fast, model, escalated], [invalid, valid]) = (self.stages, self.outputs);
        let stages = [("fast", fast), ("model", model), ("escalated", escalated)];
        let mut report = json!({
            "status": if ready { "online" } else { "starting" },
            "version": env!("CARGO_PKG_VERSION"),
            "model": self.model,
            "exam": self.exam,
            "cpu": engine::cpu_path(),
            "kernels": engine::kernels(),
            "uptime_s": self.started.elapsed().as_secs(),
            "queue": { "depth": depth, "capacity": 2 * queue::SLOTS, "wait_ms": percentiles(&self.waits) },
            "counts": self.statuses,
            "errors": self.errors,
            "shares": { "stage": shares(stages.into()), "status": shares(self.statuses.clone()) },
            "model_output": { "checked": invalid + valid, "invalid": invalid, "invalid_rate": share(invalid, invalid + valid) },
            "context_percent": percentiles(&self.context_use),
            "escalation": {
                "count": self.declined,
                "rate": share(self.declined, self.weighed),
                "upstream": self.upstream,
            },
            "peers": self.peers,
            "latency_ms": latencies.collect::<Map<_, _>>(),
            "commands": self.commands,
            "documents": self.documents,
            "timers": { "running": self.running_timers, "missed": self.missed_timers, "owed": self.owed_ends },
            "notices": { "waiting": self.notices.len(), "dropped": self.dropped_notices },
            "problems": self.problems,
        });
        let fields = report.as_object_mut().expect("it is an object");
        fields.extend(self.about.clone());

        report
    }
}

/// To three places. A request that is still upstream counts as declined, and not yet as weighed.
fn share(part: u64, whole: u64) -> f64 {
    (1000.0 * part as f64 / whole.max(part).max(1) as f64).round() / 1000.0
}

fn shares(counts: BTreeMap<&str, u64>) -> Value {
    let whole = counts.values().sum();
    counts.into_iter().map(|(name, count)| (name, share(count, whole))).collect()
}

fn percentiles(window: &[u32]) -> Value {
    json!({ "p50": percentile(window, 50), "p95": percentile(window, 95), "p99": percentile(window, 99) })
}

pub fn percentile<T: Ord + Copy>(values: &[T], percent: usize) -> Option<T> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    sorted.get(sorted.len() * percent / 100).copied()
}
