//! Fits a probe in short steps, between requests. What the model has read is kept in the cache,
//! so a restart goes on where it stopped.
//!
//! The model reads about 3,200 model-labelled sentences, from `src/language/en/pairs/`. Three
//! layers are tried, and the best by five-fold cross-validation is kept.

use super::pairs::{self, Line};
use super::regression::Standardised;
use super::weights::{HeldOut, Probe};
use super::{Reader, prompt_fingerprint};
use crate::engine::{Context, Model, Pace};
use crate::language::ProbeTask;
use crate::models::Models;
use anyhow::{Context as _, Result};

/// The layers that are tried, in percent of the model's depth. Lower ones have yet to relate the
/// sentence to the candidate, and higher ones are busy with the next word.
const DEPTHS: [usize; 3] = [54, 63, 71];
/// Each pair is scored by a fit on the other parts.
const FOLDS: usize = 5;

type States = Vec<Vec<f32>>;

pub struct Fitting {
    task: &'static ProbeTask,
    /// Whether the states stay in the cache at the end. They take tens of megabytes.
    keeps_states: bool,
    layers: Vec<usize>,
    chunks: Vec<Vec<Line>>,
    chunks_read: usize,
    /// For each line that has been read of the next chunk: by candidate, and then by layer.
    pending: Vec<Vec<States>>,
    /// For each layer that has been tried.
    trials: Vec<HeldOut>,
}

pub fn probe_key(task: &ProbeTask, models: &Models) -> String {
    format!("probe {} {} {}", models.identity, prompt_fingerprint(task), pairs::fingerprint(task))
}

fn states_key(task: &ProbeTask, models: &Models, chunk: &[Line], layer: usize) -> String {
    format!("states {} {} {layer} {chunk:?}", models.model.id(), prompt_fingerprint(task))
}

fn layer_at(percent: usize, model: &Model) -> usize {
    ((model.layers() * percent + 50) / 100).saturating_sub(1)
}

/// The middle one of the layers that are tried.
pub fn middle_layer(model: &Model) -> usize {
    layer_at(DEPTHS[DEPTHS.len() / 2], model)
}

impl Fitting {
    pub fn new(task: &'static ProbeTask, models: &Models) -> Self {
        let mut layers = Vec::from(DEPTHS.map(|depth| layer_at(depth, &models.model)));
        layers.dedup();
        let (pending, trials) = (Vec::new(), Vec::new());
        Self {
            task,
            keeps_states: false,
            layers,
            chunks: pairs::chunks(task),
            chunks_read: 0,
            pending,
            trials,
        }
    }

    pub fn keeping_states(self) -> Self {
        Self { keeps_states: true, ..self }
    }

    pub fn percent_done(&self) -> u8 {
        (99 * self.chunks_read / self.chunks.len()) as u8
    }

    /// Reads one line, tries one layer, or gives the probe for the best layer.
    pub fn step(
        &mut self,
        reader: &Reader,
        models: &Models,
        context: &mut Context,
        pace: &mut Pace,
    ) -> Result<Option<Probe>> {
        if self.chunks_read < self.chunks.len() {
            self.read_line(reader, models, context, pace)?;
        } else if let Some(&layer) = self.layers.get(self.trials.len()) {
            let held_out = self.cross_validate(&self.states(models, layer)?, pace)?;
            log::debug!("layer {layer}: held-out AUC {:.3}", held_out.auc());
            self.trials.push(held_out);
        } else {
            let tried = self.layers.iter().zip(&self.trials);
            let (&layer, held_out) =
                tried.max_by(|a, b| a.1.auc().total_cmp(&b.1.auc())).context("it has no layers")?;
            let states = self.states(models, layer)?;
            let linear = states.for_raw_states(states.fit(&self.labelled(|_| true), pace)?);
            let probe = Probe::new(self.task, layer, linear, held_out);
            models.fitted.store(&probe_key(self.task, models), &probe);
            for chunk in self.chunks.iter().filter(|_| !self.keeps_states) {
                for &layer in &self.layers {
                    models.cache.remove(&states_key(self.task, models, chunk, layer));
                }
            }
            return Ok(Some(probe));
        }
        Ok(None)
    }

    fn read_line(
        &mut self,
        reader: &Reader,
        models: &Models,
        context: &mut Context,
        pace: &mut Pace,
    ) -> Result<()> {
        let chunk = &self.chunks[self.chunks_read];
        let keys: Vec<_> =
            self.layers.iter().map(|it| states_key(self.task, models, chunk, *it)).collect();
        if self.pending.is_empty() && keys.iter().all(|key| models.cache.get(key).is_some()) {
            self.chunks_read += 1;
            return Ok(());
        }
        let Line { sentence, candidates } = &chunk[self.pending.len()];
        let read = |(candidate, _): &(&str, bool)| {
            reader.read(sentence, candidate, &self.layers, models, context, pace)
        };
        self.pending.push(candidates.iter().map(read).collect::<Result<_>>()?);
        if self.pending.len() == chunk.len() {
            for (at, key) in keys.iter().enumerate() {
                let states = self.pending.iter().flatten().map(|by_layer| &by_layer[at]);
                models.cache.store(key, &Vec::from_iter(states));
            }
            self.pending.clear();
            self.chunks_read += 1;
        }
        Ok(())
    }

    /// One layer at a time is in memory.
    fn states(&self, models: &Models, layer: usize) -> Result<Standardised> {
        let mut rows = Vec::new();
        for chunk in &self.chunks {
            let states: Option<States> =
                models.cache.load(&states_key(self.task, models, chunk, layer));
            rows.extend(states.context("the cache did not keep what the model has read")?);
        }
        Ok(Standardised::new(rows))
    }

    /// The number and label of each pair in some folds. A sentence's pairs share their fold, and so do
    /// two lines in a row, which are often a request and its near miss.
    fn labelled(&self, takes_fold: impl Fn(usize) -> bool) -> Vec<(usize, bool)> {
        let lines = self.chunks.iter().flatten().enumerate();
        let pairs = lines.flat_map(|(at, line)| line.candidates.iter().map(move |it| (at, it.1)));
        let taken = pairs.enumerate().filter(|(_, (line, _))| takes_fold(line / 2 % FOLDS));
        taken.map(|(row, (_, label))| (row, label)).collect()
    }

    fn cross_validate(&self, states: &Standardised, pace: &mut Pace) -> Result<HeldOut> {
        let (mut wanted, mut unwanted) = (Vec::new(), Vec::new());
        for held in 0..FOLDS {
            let linear = states.fit(&self.labelled(|fold| fold != held), pace)?;
            for (row, label) in self.labelled(|fold| fold == held) {
                if label { &mut wanted } else { &mut unwanted }.push(states.score(&linear, row));
            }
        }
        unwanted.sort_by(f32::total_cmp);
        Ok(HeldOut { wanted, unwanted })
    }
}
