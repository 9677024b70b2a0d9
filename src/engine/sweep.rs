//! Takes a model's file out of the page cache while it loads, where memory can't hold it twice.
//!
//! The kernel would make room by itself, but it can't know that requests read rows of the table of
//! embeddings from the file. That stays, and the rest goes.

use super::{gguf::Header, lookup::TABLE, source::Source};
use std::{cell::Cell, ops::Range};

/// The share of the file that is loaded between sweeps. Each also drops what was read ahead.
const STEP: f32 = 0.1;

pub(super) struct Sweep<'a> {
    source: &'a Source,
    spent: [Range<u64>; 2],
    swept_at: Cell<f32>,
}

impl<'a> Sweep<'a> {
    pub fn new(source: &'a Source, header: &Header) -> Self {
        let kept = header.tensor(TABLE).map_or(0..0, |(_, place)| place);
        let spent = [0..kept.start, kept.end..source.stamp.0];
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
