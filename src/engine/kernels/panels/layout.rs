//! The order of a matrix's bytes in memory. It takes just the room that the file's order does.
//!
//! A panel of rows has three planes: each block's bulk, the rest of its words, and its scales. Within
//! a plane, the same word or half of every row stands side by side. So a vector loads with no
//! shuffling, and the top bits of Q6_K can be read without its bulk.

use super::{formats::Format, lanes::Lanes};
use std::{marker::PhantomData, ops::Range};

/// The vectors of rows that make a panel.
pub const VECTORS: usize = 2;
const WORD: usize = 4;
const HALF: usize = 2;

pub struct Layout {
    /// In a panel.
    pub rows: usize,
    /// Each plane's bytes within one of ggml's blocks.
    planes: [Range<usize>; 3],
}

impl Layout {
    pub(super) const fn of<L: Lanes, F: Format>() -> Self {
        Self { rows: VECTORS * L::COUNT, planes: F::PLANES }
    }

    fn block_bytes(&self) -> usize {
        self.planes.iter().map(Range::len).sum()
    }

    /// The share of the bytes that an estimate passes over.
    pub fn share_of_bulk(&self) -> f64 {
        self.planes[0].len() as f64 / self.block_bytes() as f64
    }

    /// Puts whole panels of rows from ggml's order into ours.
    pub fn pack(&self, matrix: &mut [u8], row_bytes: usize) {
        let mut rows = vec![0; self.rows * row_bytes];
        for panel in matrix.chunks_exact_mut(rows.len()) {
            rows.copy_from_slice(panel);
            for (number, row) in rows.chunks_exact(row_bytes).enumerate() {
                self.each_piece(number, row_bytes, |ours, theirs| {
                    panel[ours].copy_from_slice(&row[theirs]);
                });
            }
        }
    }

    /// One row of a packed matrix, in ggml's order.
    pub fn unpack_row(&self, matrix: &[u8], number: usize, row: &mut [u8]) {
        let panel = &matrix[number / self.rows * self.rows * row.len()..];
        self.each_piece(number % self.rows, row.len(), |ours, theirs| {
            row[theirs].copy_from_slice(&panel[ours]);
        });
    }

    /// Gives the place of each word and half of a row: in its panel, and in ggml's row.
    #[inline(always)]
    fn each_piece(
        &self,
        row: usize,
        row_bytes: usize,
        mut visit: impl FnMut(Range<usize>, Range<usize>),
    ) {
        let (block_bytes, mut done) = (self.block_bytes(), 0);
        // The size is constant at each call, so that a piece is moved by one instruction.
        macro_rules! walk {
            ($plane:expr, $size:expr) => {
                for block in 0..row_bytes / block_bytes {
                    for piece in 0..$plane.len() / $size {
                        let ours = done + row * $size;
                        let theirs = block * block_bytes + $plane.start + piece * $size;
                        visit(ours..ours + $size, theirs..theirs + $size);
                        done += self.rows * $size;
                    }
                }
            };
        }
        walk!(self.planes[0], WORD);
        walk!(self.planes[1], WORD);
        walk!(self.planes[2], HALF);
    }
}

/// One block of each row of a panel.
pub struct Block<'a, L> {
    planes: [&'a [u8]; 3],
    lanes: PhantomData<L>,
}

impl<'a, L: Lanes> Block<'a, L> {
    const ROWS: usize = VECTORS * L::COUNT;

    /// # Safety
    /// `panel` must hold `count` blocks of each row, and `number` must be below that.
    #[inline(always)]
    pub unsafe fn new<F: Format>(panel: &'a [u8], count: usize, number: usize) -> Self {
        let (mut planes, mut start) = ([panel; 3], 0);
        for (plane, bytes) in planes.iter_mut().zip(F::PLANES) {
            let size = Self::ROWS * bytes.len();
            // SAFETY: the planes together are the panel.
            *plane =
                unsafe { panel.get_unchecked(start + number * size..start + (number + 1) * size) };
            start += count * size;
        }
        Self { planes, lanes: PhantomData }
    }

    #[inline(always)]
    pub fn bulk(&self, word: usize, vector: usize) -> L::Words {
        L::load_words(&self.planes[0][(word * Self::ROWS + vector * L::COUNT) * WORD..])
    }

    #[inline(always)]
    pub fn rest(&self, word: usize, vector: usize) -> L::Words {
        L::load_words(&self.planes[1][(word * Self::ROWS + vector * L::COUNT) * WORD..])
    }

    #[inline(always)]
    pub fn half(&self, half: usize, vector: usize) -> L::Floats {
        L::load_halves(&self.planes[2][(half * Self::ROWS + vector * L::COUNT) * HALF..])
    }
}
