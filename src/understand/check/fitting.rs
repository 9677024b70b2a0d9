//! Fits a probe in short steps, between requests. What the model has read is kept in the cache,
//! so a restart goes on where it stopped.

use super::pairs::{self, Line};
use super::probe::{HeldOut, Probe};
use super::regression::Standardised;
use super::{Reader, prompt_fingerprint};
use crate::engine::{Context, Pace};
use crate::models::Models;
use anyhow::{Context as _, Result};

/// The layers that are tried, in percent of the model's depth. Lower ones have yet to relate the
/// sentence to the action, and higher ones are busy with the next word.
const DEPTHS: [usize; 4] = [54, 63, 71, 79];
/// Each pair is scored by a fit on the other parts.
const FOLDS: usize = 5;

type States = Vec<Vec<f32>>;

pub struct Fitting {
    layers: Vec<usize>,
    chunks: Vec<Vec<Line>>,
    chunks_read: usize,
    /// For each line that has been read of the next chunk: by action, and then by layer.
    pending: Vec<Vec<States>>,
    /// For each layer that has been tried.
    trials: Vec<HeldOut>,
}

pub fn probe_key(models: &Models) -> String {
    format!("probe {} {} {}", models.model.id(), prompt_fingerprint(), pairs::fingerprint())
}

fn states_key(models: &Models, chunk: &[Line], layer: usize) -> String {
    format!("states {} {} {layer} {chunk:?}", models.model.id(), prompt_fingerprint())
}

impl Fitting {
    pub fn new(models: &Models) -> Self {
        let layer = |depth: usize| ((models.model.layers() * depth + 50) / 100).saturating_sub(1);
        let mut layers = Vec::from(DEPTHS.map(layer));
        layers.dedup();
        let (pending, trials) = (Vec::new(), Vec::new());
        Self { layers, chunks: pairs::chunks(), chunks_read: 0, pending, trials }
    }

    pub fn middle_layer(&self) -> usize {
        self.layers[self.layers.len() / 2]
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
            let probe = Probe::new(reader.fingerprint, layer, linear, held_out);
            models.cache.store(&probe_key(models), &probe);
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
        let keys: Vec<_> = self.layers.iter().map(|it| states_key(models, chunk, *it)).collect();
        if self.pending.is_empty() && keys.iter().all(|key| models.cache.get(key).is_some()) {
            self.chunks_read += 1;
            return Ok(());
        }
        let Line { sentence, actions } = &chunk[self.pending.len()];
        let read = |(action, _): &(&str, bool)| {
            reader.read(sentence, action, &self.layers, models, context, pace)
        };
        self.pending.push(actions.iter().map(read).collect::<Result<_>>()?);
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
            let states: Option<States> = models.cache.load(&states_key(models, chunk, layer));
            rows.extend(states.context("the cache did not keep what the model has read")?);
        }
        Ok(Standardised::new(rows))
    }

    /// The number and label of each pair in some folds. A sentence's pairs share their fold.
    fn labelled(&self, takes_fold: impl Fn(usize) -> bool) -> Vec<(usize, bool)> {
        let lines = self.chunks.iter().flatten().enumerate();
        let pairs = lines.flat_map(|(at, line)| line.actions.iter().map(move |it| (at, it.1)));
        let taken = pairs.enumerate().filter(|(_, (line, _))| takes_fold(line % FOLDS));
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
