//! Takes a model's file out of the page cache while it loads, where memory can't hold it twice.
//!
//! The kernel would make room by itself, but it can't know that requests read rows of the head and of
//! the table of embeddings from the file. Those two stay, and the layers go.

use super::{gguf::Header, head::HEAD, lookup::TABLE, source::Source};
use std::{cell::Cell, ops::Range};

/// The share of the file that is loaded between sweeps. Each also drops what was read ahead.
const STEP: f32 = 0.1;

pub(super) struct Sweep<'a> {
    source: &'a Source,
    spent: Vec<Range<u64>>,
    swept_at: Cell<f32>,
}

impl<'a> Sweep<'a> {
    pub fn new(source: &'a Source, header: &Header) -> Self {
        let mut kept: Vec<_> =
            [HEAD, TABLE].iter().filter_map(|name| Some(header.tensor(name)?.1)).collect();
        kept.sort_by_key(|place| place.start);
        let starts = [0].into_iter().chain(kept.iter().map(|place| place.end));
        let ends = kept.iter().map(|place| place.start).chain([source.stamp.0]);
        let spent = starts.zip(ends).map(|(start, end)| start..end).collect();
        Self { source, spent, swept_at: Cell::new(0.0) }
    }

    /// `loaded` grows from 0 to 1.
    pub fn follow(&self, loaded: f32) {
        if loaded >= 1f32.min(self.swept_at.get() + STEP) {
            self.swept_at.set(loaded);
            self.spent.iter().for_each(|place| self.source.uncache(place));
        }
    }
}
