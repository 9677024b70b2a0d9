//! A strip of a panel's weights, as the tiles take them: straight from memory, or taken apart beforehand.

use super::layout::{Block, VECTORS};
use super::{formats::Format, input::STRIP, lanes::Lanes};
use std::marker::PhantomData;

/// A strip of a panel. `block` counts within it, and `group` and `part` within the block.
pub trait Strip<L: Lanes> {
    fn weights(&self, block: usize, group: usize, word: usize, vector: usize) -> L::Words;
    fn scale(&self, block: usize, vector: usize) -> L::Floats;
    fn factor(&self, part: usize, vector: usize) -> L::Words;
    fn minimum(&self, group: usize, vector: usize) -> L::Floats;
}

/// A strip as it lies in memory.
pub struct Packed<'a, F> {
    panel: &'a [u8],
    /// The blocks in a row.
    count: usize,
    first: usize,
    /// The blocks in this strip. A row's last may be short.
    pub blocks: usize,
    format: PhantomData<F>,
}

impl<'a, F: Format> Packed<'a, F> {
    pub const BLOCKS: usize = STRIP / F::GROUPS;
    pub const BULK_BYTES: usize = F::PLANES[0].end - F::PLANES[0].start;
    pub const OTHER_BYTES: usize =
        F::PLANES[1].end - F::PLANES[1].start + F::PLANES[2].end - F::PLANES[2].start;

    #[inline(always)]
    pub fn new<L: Lanes>(panel: &'a [u8], strip: usize) -> Self {
        let count = panel.len() / (VECTORS * L::COUNT * (Self::BULK_BYTES + Self::OTHER_BYTES));
        let first = strip * Self::BLOCKS;
        assert!(first < count);
        Self { panel, count, first, blocks: Self::BLOCKS.min(count - first), format: PhantomData }
    }

    #[inline(always)]
    fn block<L: Lanes>(&self, number: usize) -> Block<'a, L> {
        assert!(number == 0 || number < self.blocks);
        // SAFETY: `new` has made the strip a part of the panel, of one block or more.
        unsafe { Block::new::<F>(self.panel, self.count, self.first + number) }
    }
}

impl<L: Lanes, F: Format> Strip<L> for Packed<'_, F> {
    #[inline(always)]
    fn weights(&self, block: usize, group: usize, word: usize, vector: usize) -> L::Words {
        F::bytes::<L>(&self.block(block), group, word, vector)
    }

    #[inline(always)]
    fn scale(&self, block: usize, vector: usize) -> L::Floats {
        self.block::<L>(block).half(0, vector)
    }

    /// Where dots run on, the later parts' factors count this part too, so the next is taken off.
    #[inline(always)]
    fn factor(&self, part: usize, vector: usize) -> L::Words {
        let block = &self.block::<L>(0);
        let own = F::factor(block, part, vector);
        match L::IS_CENTRED && part + 1 < F::PARTS {
            true => L::factors(L::subtract(own, F::factor(block, part + 1, vector))),
            false => L::factors(own),
        }
    }

    #[inline(always)]
    fn minimum(&self, group: usize, vector: usize) -> L::Floats {
        F::minimum::<L>(&self.block(0), group, vector)
    }
}

/// A strip that has been taken apart. The vectors stand side by side, so ARM loads them in pairs.
#[repr(C)]
pub struct Unpacked<L: Lanes> {
    scales: [[L::Floats; VECTORS]; STRIP],
    factors: [[L::Words; VECTORS]; 2 * STRIP],
    minimums: [[L::Floats; VECTORS]; STRIP],
    weights: [[[L::Words; VECTORS]; 8]; STRIP],
}

impl<L: Lanes> Unpacked<L> {
    #[inline(always)]
    pub fn new() -> Self {
        let (words, floats) = ([L::splat_word(0); VECTORS], [L::float(L::splat_word(0)); VECTORS]);
        Self {
            weights: [[words; 8]; STRIP],
            scales: [floats; STRIP],
            factors: [words; 2 * STRIP],
            minimums: [floats; STRIP],
        }
    }

    #[inline(always)]
    pub fn fill<F: Format>(&mut self, strip: Packed<F>) {
        for block in 0..if F::GROUPS == STRIP { 1 } else { strip.blocks.min(STRIP) } {
            unrolled!(for vector in [0 1] {
                self.scales[block][vector] = Strip::<L>::scale(&strip, block, vector);
            });
            unrolled!(for group in [0 1 2 3 4 5 6 7] {
                if group < F::GROUPS {
                    self.fill_group(&strip, block, group);
                }
            });
        }
    }

    #[inline(always)]
    fn fill_group<F: Format>(&mut self, strip: &Packed<F>, block: usize, group: usize) {
        unrolled!(for word in [0 1 2 3 4 5 6 7] {
            let pair = [Strip::<L>::weights(strip, block, group, word, 0), Strip::<L>::weights(strip, block, group, word, 1)];
            self.weights[block + group][word] = pair;
        });
        let parts = F::PARTS / F::GROUPS;
        for part in group * parts..(group + 1) * parts {
            self.factors[part] =
                [Strip::<L>::factor(strip, part, 0), Strip::<L>::factor(strip, part, 1)];
        }
        if F::HAS_MINIMUM {
            self.minimums[group] =
                [Strip::<L>::minimum(strip, group, 0), Strip::<L>::minimum(strip, group, 1)];
        }
    }
}

impl<L: Lanes> Strip<L> for Unpacked<L> {
    #[inline(always)]
    fn weights(&self, block: usize, group: usize, word: usize, vector: usize) -> L::Words {
        L::near(&self.weights[block + group])[word][vector]
    }

    #[inline(always)]
    fn scale(&self, block: usize, vector: usize) -> L::Floats {
        self.scales[block][vector]
    }

    #[inline(always)]
    fn factor(&self, part: usize, vector: usize) -> L::Words {
        self.factors[part][vector]
    }

    #[inline(always)]
    fn minimum(&self, group: usize, vector: usize) -> L::Floats {
        self.minimums[group][vector]
    }
}
