//! A KV cache over a model, fed in batches that are short enough to be interrupted.

use super::batch::{self, BatchSize};
use super::raw::{Entry, Output, Raw};
use super::{Model, Pace, Token, sys, tap::Tap};
use anyhow::{Context as _, Result, ensure};
use std::{rc::Rc, time::Instant};

/// Branches of a token tree that are held at once. Sequence 0 is the trunk. llama.cpp keeps a row
/// of logits for each, which is half a megabyte with MiniCPM5.
pub(super) const MAX_BRANCHES: usize = 15;

/// A language model's working memory. Text that it has just read is not read again.
pub struct Context {
    pub(super) raw: Raw,
    /// The tokens in sequence 0.
    pub(super) held: Vec<Token>,
    /// Set when the last of those were not read to the top.
    shallow: Option<Shallow>,
    capacity: usize,
    batch: BatchSize,
    /// The context points at it, so it is dropped later and never moves.
    pub(super) tap: Rc<Tap>,
}

/// Tokens that only the lower layers have read. They serve no pass that goes higher.
#[derive(Clone, Copy)]
struct Shallow {
    /// The position of the first.
    start: usize,
    last_layer: usize,
}

impl Context {
    pub fn new(model: &Rc<Model>, capacity: usize) -> Result<Self> {
        let tap = Rc::new(Tap::default());
        let raw = Raw::new(model, |params| {
            tap.attach(params);
            params.n_ctx = capacity as u32;
            (params.n_batch, params.n_ubatch) =
                (batch::MAX_TOKENS as u32, batch::MAX_TOKENS as u32);
            // A recurrent model keeps a whole state for each sequence, and builds no trees.
            params.n_seq_max = if model.is_recurrent() { 1 } else { MAX_BRANCHES as u32 + 1 };
        })?;
        Ok(Self { raw, held: Vec::new(), shallow: None, capacity, batch: BatchSize::FIRST, tap })
    }

    pub fn model(&self) -> &Rc<Model> {
        &self.raw.model
    }

    /// How many tokens can follow so many, in the same pass as the last of them.
    pub(super) fn room_after(&self, tokens: usize) -> usize {
        self.capacity.saturating_sub(tokens).min(self.batch.0 - 1)
    }

    /// Makes `tokens` the content, reading only what differs from the present content.
    pub fn read(&mut self, tokens: &[Token], pace: &mut Pace) -> Result<()> {
        let entries = self.rewind_for(tokens);
        self.run(&entries, pace, |_, _| ())
    }

    /// The logits for the token that follows `tokens`.
    pub fn logits(&mut self, tokens: &[Token], pace: &mut Pace) -> Result<Vec<f32>> {
        self.predict(tokens, Output::All, pace)
    }

    /// The same, for only the likely tokens. The others may have minus infinity.
    pub fn likely_logits(&mut self, tokens: &[Token], pace: &mut Pace) -> Result<Vec<f32>> {
        self.predict(tokens, Output::Likely(Vec::new()), pace)
    }

    /// The logits of the allowed tokens alone, in their order.
    pub fn logits_of(
        &mut self,
        tokens: &[Token],
        allowed: &[Token],
        pace: &mut Pace,
    ) -> Result<Vec<f32>> {
        self.predict(tokens, Output::Only(allowed.to_vec()), pace)
    }

    fn predict(&mut self, tokens: &[Token], output: Output, pace: &mut Pace) -> Result<Vec<f32>> {
        let (entries, mut result) = (self.rewind_to_predict(tokens, output)?, Vec::new());
        self.run(&entries, pace, |_, logits| result = logits.to_vec())?;
        Ok(result)
    }

    /// Like `rewind_for`, but the last token is evaluated in any case, for its output.
    pub(super) fn rewind_to_predict(
        &mut self,
        tokens: &[Token],
        output: Output,
    ) -> Result<Vec<Entry>> {
        let (last, before) = tokens.split_last().context("the prompt is empty")?;
        let mut entries = self.rewind_for(before);
        entries.push(Entry::in_trunk(before.len(), *last, output));
        Ok(entries)
    }

    /// Drops what `tokens` don't start with, and returns the entries that complete them.
    fn rewind_for(&mut self, tokens: &[Token]) -> Vec<Entry> {
        let last_layer = self.tap.last_layer();
        let useless = self.shallow.take_if(|shallow| Some(shallow.last_layer) != last_layer);
        let shared = shared_len(&self.held, tokens).min(useless.map_or(usize::MAX, |it| it.start));

        if shared == self.held.len() || !self.model().is_recurrent() && self.remove(0, shared) {
            self.held.truncate(shared);
        } else {
            self.clear();
        }
        let start = self.shallow.map_or(usize::MAX, |it| it.start).min(self.held.len());
        self.shallow = last_layer.map(|last_layer| Shallow { start, last_layer });
        let entry = |(position, &token)| Entry::in_trunk(position, token, Output::None);
        tokens.iter().enumerate().skip(self.held.len()).map(entry).collect()
    }

    /// Evaluates entries in batches. `take` gets the number and logits of each that is an output.
    pub(super) fn run(
        &mut self,
        entries: &[Entry],
        pace: &mut Pace,
        mut take: impl FnMut(usize, &[f32]),
    ) -> Result<()> {
        let (needed, limit) = (self.held.len() + entries.len(), self.capacity);
        ensure!(needed <= limit, "the prompt is {needed} tokens; the limit is {limit}");
        pace.trace.context_use = pace.trace.context_use.max((100 * needed).div_ceil(limit) as u8);
        let mut done = 0;
        while done < entries.len() {
            pace.pause()?;
            let size = if pace.gives_way() { self.batch } else { BatchSize::FASTEST };
            let batch = &entries[done..][..size.take(entries.len() - done)];
            let start = Instant::now();
            let outputs = batch.iter().map(|entry| entry.output.clone());
            self.tap.expect(outputs.filter(|it| *it != Output::None).collect());
            self.raw.decode(batch).inspect_err(|_| self.clear())?;
            self.batch.learn(batch.len(), start.elapsed());
            pace.usage.tokens += batch.len();
            pace.usage.passes += 1;
            self.held.extend(batch.iter().filter(|e| e.sequences[0] == 0).map(|e| e.token));
            self.hand_over(batch, |index, logits| take(done + index, logits))?;
            done += batch.len();
        }
        Ok(())
    }

    /// Gives `take` the outputs of the batch that has just been evaluated.
    fn hand_over(&self, batch: &[Entry], mut take: impl FnMut(usize, &[f32])) -> Result<()> {
        let outputs = batch.iter().enumerate().filter(|(_, entry)| entry.output != Output::None);
        for (index, entry) in outputs {
            // SAFETY: this entry was an output of the last batch, so its row of logits is valid
            // until the next batch, and `take` can't keep it.
            let all = unsafe {
                let row = sys::llama_get_logits_ith(self.raw.as_ptr(), index as i32);
                ensure!(!row.is_null(), "the model gave no logits");
                std::slice::from_raw_parts(row, self.model().vocab().len())
            };
            match &entry.output {
                Output::Only(tokens) => {
                    take(index, &Vec::from_iter(tokens.iter().map(|token| all[*token as usize])))
                }
                _ => take(index, all),
            }
        }
        Ok(())
    }

    /// Removes a sequence from `position` on.
    pub(super) fn remove(&mut self, sequence: i32, position: usize) -> bool {
        // SAFETY: the context is live, and callers stay below its number of sequences.
        unsafe { sys::llama_memory_seq_rm(self.memory(), sequence, position as i32, -1) }
    }

    /// Lets a sequence share all that the trunk holds.
    pub(super) fn branch(&mut self, sequence: i32) {
        // SAFETY: as in `remove`.
        unsafe { sys::llama_memory_seq_cp(self.memory(), 0, sequence, -1, -1) }
    }

    pub(super) fn clear(&mut self) {
        self.held.clear();
        self.shallow = None;

        // SAFETY: the context is live.
        unsafe { sys::llama_memory_clear(self.memory(), false) }
    }

    fn memory(&self) -> sys::llama_memory_t {
        // SAFETY: the context is live.
        unsafe { sys::llama_get_memory(self.raw.as_ptr()) }
    }
}

/// How many leading tokens two sequences have in common.
pub(super) fn shared_len(a: &[Token], b: &[Token]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
