//! The figures of one model over all cases, and the table that compares models.

use super::case::{Case, Verdict};
use crate::base::board::memory;
use crate::daemon::{Body, Reply, Stage, percentile};
use crate::terminal::table::table;
use serde_json::{Value, json};
use std::time::Duration;

const FIGURES: [&str; 7] =
    ["cases", "right", "wrong", "declined", "false_accept", "p50_ms", "p95_ms"];

struct Scored {
    verdict: Verdict,
    stage: Option<Stage>,
    /// One for each pass.
    micros: Vec<u64>,
    /// Every pass gave the same.
    repeats: bool,
}

pub struct Report {
    model: String,
    passes: u32,
    cases: Vec<Scored>,
}

/// What a reply tells its caller to do or believe.
fn substance(reply: &Reply) -> String {
    match &reply.body {
        Body::Intents { intents, .. } => intents.iter().map(ToString::to_string).collect(),
        Body::Answer { answer, .. } => answer.clone(),
        Body::Labels { ranking, .. } => ranking.label.clone().unwrap_or_default(),
        Body::Fields { found, .. } => found.json.to_string(),
        _ => reply.status.name().into(),
    }
}

impl Report {
    pub fn new(model: &str, passes: u32) -> Self {
        Self { model: model.into(), passes, cases: Vec::new() }
    }

    /// Takes a case's reply and time from each pass. The first pass is the one that is judged.
    /// Returns what it has missed, if anything.
    pub fn add(&mut self, case: &Case, replies: &[(Reply, Duration)]) -> Option<Verdict> {
        let (first, verdicts) = (&replies[0].0, case.judge(&replies[0].0));
        let micros = Vec::from_iter(replies.iter().map(|(_, took)| took.as_micros() as u64));
        let repeats = replies.iter().all(|(reply, _)| substance(reply) == substance(first));
        let scored =
            |&verdict| Scored { verdict, stage: first.stage, micros: micros.clone(), repeats };
        self.cases.extend(verdicts.iter().map(scored));
        verdicts.into_iter().find(|it| !matches!(it, Verdict::Right | Verdict::LeftAlone))
    }

    pub fn json(&self) -> Value {
        let repeated = self.cases.iter().filter(|case| case.repeats).count();
        json!({
            "model": self.model,
            "all": self.figures(None),
            "stages": { "fast": self.figures(Some(Stage::Fast)), "model": self.figures(Some(Stage::Model)) },
            "passes": self.passes,
            "repeatable": share(repeated, self.cases.len()).filter(|_| self.passes > 1),
            "peak_mb": memory()["peak_mb"],
        })
    }

    fn figures(&self, stage: Option<Stage>) -> Value {
        let cases: Vec<_> =
            self.cases.iter().filter(|case| stage.is_none() || case.stage == stage).collect();
        let count = |verdict| cases.iter().filter(|case| case.verdict == verdict).count();
        let without_answer = count(Verdict::FalseAccept) + count(Verdict::LeftAlone);
        let of_answerable = |verdict| share(count(verdict), cases.len() - without_answer);
        let micros: Vec<_> = cases.iter().flat_map(|case| case.micros.iter().copied()).collect();
        let ms = |percent| percentile(&micros, percent).map(|micros| (micros / 100) as f64 / 10.0);
        json!({
            "cases": cases.len(),
            "right": of_answerable(Verdict::Right),
            "wrong": of_answerable(Verdict::Wrong),
            "declined": of_answerable(Verdict::Declined),
            "false_accept": share(count(Verdict::FalseAccept), without_answer),
            "p50_ms": ms(50),
            "p95_ms": ms(95),
        })
    }

    pub fn table(&self) -> String {
        let all = self.json();
        let rows = [
            ("fast", &all["stages"]["fast"]),
            ("model", &all["stages"]["model"]),
            ("all", &all["all"]),
        ];
        let repeats = match all["repeatable"].as_f64() {
            Some(share) => format!(
                "{:.1}% of the cases got the same reply in all {} passes",
                share * 100.0,
                self.passes
            ),
            None => "--passes 2 shows whether replies repeat".into(),
        };
        let table = table(
            "stage",
            &FIGURES,
            rows.into_iter().map(|(name, figures)| (name, figures.clone())),
        );
        format!("\n{table}\n{}: peak memory {} MB; {repeats}", self.model, all["peak_mb"])
    }
}

/// Accuracy against speed and memory, from each model's `Report::json`.
pub fn compare(reports: &[Value]) -> String {
    let rows = reports.iter().map(|report| {
        let mut figures = report["all"].clone();
        figures["model_p50_ms"] = report["stages"]["model"]["p50_ms"].clone();
        figures["peak_mb"] = report["peak_mb"].clone();
        figures["repeatable"] = report["repeatable"].clone();
        (report["model"].as_str().unwrap_or_default(), figures)
    });
    table("model", &[&FIGURES[..], &["model_p50_ms", "peak_mb", "repeatable"]].concat(), rows)
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| (1000.0 * part as f64 / whole as f64).round() / 1000.0)
}
