//! The language model alone, on random tokens.

use super::{Part, Plan, ms, percentiles, rounded, timed};
use crate::config::Config;
use crate::daemon::percentile;
use crate::engine::{Context, Pace, Token, largest};
use crate::models::Store;
use crate::probe::middle_layer;
use anyhow::Result;
use serde_json::{Value, json};
use std::time::{Duration, Instant};

/// The least context that is allocated, so that peak memory is that of a real one.
const CONTEXT_TOKENS: u16 = 4096;
/// A request on the ladder adds so many tokens to a context that is already read, and writes so many.
const ASKED: usize = 32;
const WRITTEN: usize = 16;
const MAX_CLIENTS: usize = 4;
/// About as many tokens as a command's choice allows at once.
const ALLOWED: usize = 16;
/// About as many tokens as a sentence and one reading of it have.
const CHECKED: usize = 24;

struct Bench {
    context: Context,
    random: fastrand::Rng,
    rounds: usize,
}

pub fn measure(config: &Config, plan: &Plan, report: &mut Value) -> Result<()> {
    let (models, loading) =
        timed(|| Store::of(config)?.load(&config.model, config.threads.0 as usize))?;
    report["parameters"] = models.model.parameters().into();
    report["start_ms"]["load"] = ms(loading);
    models.embedder.embed("Its memory counts too.", &mut Pace::default())?;
    let ladder = plan.contexts.iter().filter(|_| plan.has(Part::Ladder));
    let capacity = ladder.copied().fold(CONTEXT_TOKENS, u16::max);
    let context = Context::new(&models.model, capacity.into())?;
    let mut bench =
        Bench { context, random: fastrand::Rng::with_seed(0), rounds: plan.rounds.into() };
    // The first pass is slow.
    let warm_up = bench.tokens(usize::from(plan.read).div_ceil(4));
    bench.context.logits(&warm_up, &mut Pace::default())?;

    if plan.has(Part::Rates) {
        let (reading, writing) = bench.rates(plan.read.into(), plan.write.into())?;
        report["rates"] = json!({
            "read": { "tokens": plan.read, "per_s": rounded(reading) },
            "write": { "tokens": plan.write, "per_s": rounded(writing) },
        });
        report["rates"]["write"]["mb"] = rounded(models.model.bytes_per_token() as f64 / 1e6);
        if let Some(bandwidth) = report.pointer("/bandwidth/gb_s").and_then(Value::as_f64) {
            let reached = writing * models.model.bytes_per_token() as f64 / 1e9;
            report["bandwidth"]["writing_gb_s"] = rounded(reached);
            report["bandwidth"]["share"] = rounded(reached / bandwidth);
        }
    }
    if plan.has(Part::Step) {
        report["step"] = bench.step()?;
    }
    if plan.has(Part::Check) {
        report["check"] = bench.check()?;
    }
    if plan.has(Part::Batches) {
        report["batches"] = bench.batches(plan.read.into())?;
    }
    if plan.has(Part::Ladder) {
        report["ladder"] = bench.ladder(&plan.contexts)?.into();
    }
    Ok(())
}

impl Bench {
    fn tokens(&mut self, count: usize) -> Vec<Token> {
        let vocabulary = self.context.model().vocab().len() as Token;
        (0..count).map(|_| self.random.i32(0..vocabulary)).collect()
    }

    /// Adds the likeliest token, one pass each, so that no repetition can flatter the figure.
    fn write(&mut self, tokens: &mut Vec<Token>) -> Result<Duration> {
        let (token, took) =
            timed(|| Ok(largest(&self.context.likely_logits(tokens, &mut Pace::default())?)))?;
        tokens.push(token);
        Ok(took)
    }

    /// Tokens a second, each from an empty context. `scripts/count-instructions` goes by the log lines.
    fn rates(&mut self, read: usize, written: usize) -> Result<(f64, f64)> {
        let (mut long, mut short) = (self.tokens(read), self.tokens(1));
        log::info!("reading {read} tokens");
        let reading = self.write(&mut long)?;
        log::info!("writing {written} tokens");
        let writing: Duration = (0..written).map(|_| self.write(&mut short)).sum::<Result<_>>()?;
        log::info!("the rates are measured");
        Ok((read as f64 / reading.as_secs_f64(), written as f64 / writing.as_secs_f64()))
    }

    /// The same steps with the whole head and with a few rows of it, by turns.
    fn step(&mut self) -> Result<Value> {
        log::info!("measuring a constrained step");
        let (mut full, mut few, mut difference) = (Vec::new(), Vec::new(), 0.0_f32);
        for _ in 0..self.rounds {
            let (tokens, pace) = (self.tokens(4), &mut Pace::default());
            for length in 1..=tokens.len() {
                let (tokens, allowed) = (&tokens[..length], self.tokens(ALLOWED));
                let (all, took) = timed(|| self.context.logits(tokens, pace))?;
                full.push(took);
                let (some, took) = timed(|| self.context.logits_of(tokens, &allowed, pace))?;
                few.push(took);
                let gaps = allowed
                    .iter()
                    .zip(some)
                    .map(|(token, logit)| (all[*token as usize] - logit).abs());
                difference = gaps.chain([difference]).max_by(f32::total_cmp).unwrap_or_default();
            }
        }
        let [full, few] = [full, few].map(|times| percentile(&times, 50).unwrap_or_default());
        Ok(json!({
            "full_ms": ms(full),
            "allowed_ms": ms(few),
            "speedup": rounded(full.div_duration_f64(few)),
            "logit_difference": (f64::from(difference) * 1e6).round() / 1e6,
        }))
    }

    /// A pass that stops at a probe's layer, and a whole one with the head, by turns.
    fn check(&mut self) -> Result<Value> {
        log::info!("measuring a check");
        let (layer, pace) = (middle_layer(self.context.model()), &mut Pace::default());
        let (mut whole, mut short) = (Vec::new(), Vec::new());
        for _ in 0..self.rounds {
            let tokens = self.tokens(CHECKED);
            whole.push(timed(|| self.context.logits(&tokens, pace))?.1);
            self.context.read(&[], pace)?;
            short.push(timed(|| self.context.hidden_states(&tokens, &[layer], pace))?.1);
        }
        let [whole, short] = [whole, short].map(|times| percentile(&times, 50).unwrap_or_default());
        let speedup = rounded(whole.div_duration_f64(short));
        Ok(json!({ "whole_ms": ms(whole), "short_ms": ms(short), "speedup": speedup }))
    }

    /// Reads as the daemon does, in batches that a command can come between.
    fn batches(&mut self, count: usize) -> Result<Value> {
        log::info!("reading {count} tokens in the daemon's batches");
        let (warm_up, tokens, nothing) = (self.tokens(CHECKED), self.tokens(count), &mut || Ok(()));
        let pace = &mut Pace::new(nothing);
        self.context.read(&warm_up, pace)?;
        let (_, took) = timed(|| self.context.logits(&tokens, pace))?;
        Ok(json!({ "tokens": count, "per_s": rounded(count as f64 / took.as_secs_f64()) }))
    }

    /// One client at each length, and up to four at the shortest.
    fn ladder(&mut self, contexts: &[u16]) -> Result<Vec<Value>> {
        let (mut shared, mut rungs) = (Vec::new(), Vec::new());
        for length in std::collections::BTreeSet::from_iter(contexts.iter().copied()) {
            log::info!("measuring at a context of {length} tokens");
            shared.extend(self.tokens(usize::from(length) - ASKED - WRITTEN - shared.len()));
            self.context.read(&shared, &mut Pace::default())?;
            for clients in 1..=if rungs.is_empty() { MAX_CLIENTS } else { 1 } {
                let (first, between) = self.serve(&shared, clients)?;
                rungs.push(json!({
                    "context": length,
                    "clients": clients,
                    "first_token_ms": percentiles(&first),
                    "between_tokens_ms": percentiles(&between),
                }));
            }
        }
        Ok(rungs)
    }

    /// Each client asks again as soon as it is answered. As in the daemon, requests run one at a
    /// time, so the time to the first token includes the wait.
    fn serve(
        &mut self,
        shared: &[Token],
        clients: usize,
    ) -> Result<(Vec<Duration>, Vec<Duration>)> {
        let (mut asked, mut first, mut between) =
            (vec![Instant::now(); clients], Vec::new(), Vec::new());
        for client in (0..clients).cycle().take(clients * self.rounds) {
            let mut tokens = [shared, &self.tokens(ASKED)].concat();
            self.write(&mut tokens)?;
            first.push(asked[client].elapsed());
            for _ in 1..WRITTEN {
                between.push(self.write(&mut tokens)?);
            }
            asked[client] = Instant::now();
        }
        Ok((first, between))
    }
}
