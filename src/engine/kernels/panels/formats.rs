//! How each of ggml's formats is taken apart, for many rows at once. A lane holds four bytes of one
//! row, so shifts and masks on whole lanes separate the bit fields.

use super::{lanes::Lanes, layout::Block};
use std::ops::Range;

const NIBBLES: u32 = 0x0f0f_0f0f;

/// One of ggml's blocks. A weight is `scale × factor × (byte - ZERO) - minimum`, and the block's
/// first half is its scale.
pub trait Format: 'static {
    /// Which of its bytes are its bulk, its other words, and its halves.
    const PLANES: [Range<usize>; 3];
    /// Its groups of 32 weights.
    const GROUPS: usize = 1;
    /// The runs of weights that have a factor of their own: one or two a group, or else none.
    const PARTS: usize = 0;
    const ZERO: i8 = 0;
    const HAS_MINIMUM: bool = false;
    /// Whether its weights are signed bytes, which need no taking apart.
    const IS_BYTES: bool = false;
    const READS_BULK: bool = true;

    /// Whether the byte for a weight of zero reaches `dot` as another.
    #[inline(always)]
    fn is_offset<L: Lanes>() -> bool {
        !L::IS_CENTRED && (Self::ZERO != 0 || Self::IS_BYTES && !L::TAKES_SIGNED_BYTES)
    }

    /// A group's `word`th four weights, as the CPU's `dot` takes them.
    fn bytes<L: Lanes>(block: &Block<L>, group: usize, word: usize, vector: usize) -> L::Words;

    fn factor<L: Lanes>(_: &Block<L>, _part: usize, _vector: usize) -> L::Words {
        unreachable!("it has no parts")
    }

    fn minimum<L: Lanes>(_: &Block<L>, _group: usize, _vector: usize) -> L::Floats {
        unreachable!("it has no minimum")
    }
}

#[inline(always)]
fn nibbles<L: Lanes>(words: L::Words, is_high: bool) -> L::Words {
    if is_high { L::high_nibbles(words) } else { L::and(words, NIBBLES) }
}

/// Eight groups of four-bit weights, each with a six-bit factor and minimum.
pub struct Q4K;

impl Q4K {
    /// A group's factor (`which` is 0) or minimum (1). The last four groups have their low bits in
    /// the third word, and their top bits above those of the first four.
    #[inline(always)]
    fn six_bits<L: Lanes>(block: &Block<L>, which: usize, group: usize, vector: usize) -> L::Words {
        let early = block.rest(which, vector);
        let four = if group < 4 {
            early
        } else {
            let tops = L::and(L::shift_right(early, 2), 0x3030_3030);
            L::or(nibbles::<L>(block.rest(2, vector), which == 1), tops)
        };
        L::and(L::shift_right(four, group as u32 % 4 * 8), 0x3f)
    }
}

impl Format for Q4K {
    const PLANES: [Range<usize>; 3] = [16..144, 4..16, 0..4];
    const GROUPS: usize = 8;
    const PARTS: usize = 8;
    const HAS_MINIMUM: bool = true;

    /// Each eight words hold one group in their low nibbles, and the next in their high ones.
    #[inline(always)]
    fn bytes<L: Lanes>(block: &Block<L>, group: usize, word: usize, vector: usize) -> L::Words {
        nibbles::<L>(block.bulk(group / 2 * 8 + word, vector), group % 2 == 1)
    }

    #[inline(always)]
    fn factor<L: Lanes>(block: &Block<L>, part: usize, vector: usize) -> L::Words {
        Self::six_bits(block, 0, part, vector)
    }

    #[inline(always)]
    fn minimum<L: Lanes>(block: &Block<L>, group: usize, vector: usize) -> L::Floats {
        L::multiply(block.half(1, vector), L::float(Self::six_bits(block, 1, group, vector)))
    }
}

/// Sixteen runs of sixteen six-bit weights, each with an eight-bit factor. `IS_ROUGH` reads only the
/// top two bits of a weight, and takes the others for half-way.
pub struct Q6K<const IS_ROUGH: bool>;

impl<const IS_ROUGH: bool> Format for Q6K<IS_ROUGH> {
    const PLANES: [Range<usize>; 3] = [0..128, 128..208, 208..210];
    const GROUPS: usize = 8;
    const PARTS: usize = 16;
    const ZERO: i8 = 32;
    const READS_BULK: bool = !IS_ROUGH;

    /// Of each four groups, the first and third share eight words of nibbles, as do the second and
    /// fourth. All four share eight words of top bits.
    #[inline(always)]
    fn bytes<L: Lanes>(block: &Block<L>, group: usize, word: usize, vector: usize) -> L::Words {
        let (four, number) = (group / 4, group % 4);
        let lowest = if IS_ROUGH { 8 } else { 0 } - if L::IS_CENTRED { Self::ZERO } else { 0 };
        let mut table = [0; 16];
        for (nibble, entry) in (0..).zip(&mut table) {
            *entry = 16 * (nibble >> (number % 2 * 2) & 3) + lowest;
        }
        let tops =
            L::look_up(table, nibbles::<L>(block.rest(8 * four + word, vector), number >= 2));
        if IS_ROUGH {
            return tops;
        }
        L::or(
            tops,
            nibbles::<L>(block.bulk(16 * four + number % 2 * 8 + word, vector), number >= 2),
        )
    }

    #[inline(always)]
    fn factor<L: Lanes>(block: &Block<L>, part: usize, vector: usize) -> L::Words {
        let raised = L::shift_left(block.rest(16 + part / 4, vector), 24 - part as u32 % 4 * 8);
        L::shift_right_signed(raised, 24)
    }
}

/// A scale, and sixteen bytes whose low nibbles are the first sixteen weights.
pub struct Q4_0;

impl Format for Q4_0 {
    const PLANES: [Range<usize>; 3] = [2..18, 0..0, 0..2];
    const ZERO: i8 = 8;

    #[inline(always)]
    fn bytes<L: Lanes>(block: &Block<L>, _: usize, word: usize, vector: usize) -> L::Words {
        const CENTRED: [i8; 16] = [-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7];
        let bytes = nibbles::<L>(block.bulk(word % 4, vector), word >= 4);
        if L::IS_CENTRED { L::look_up(CENTRED, bytes) } else { bytes }
    }
}

/// A scale, and 32 signed bytes.
pub struct Q8_0;

impl Format for Q8_0 {
    const PLANES: [Range<usize>; 3] = [2..34, 0..0, 0..2];
    const IS_BYTES: bool = true;

    #[inline(always)]
    fn bytes<L: Lanes>(block: &Block<L>, _: usize, word: usize, vector: usize) -> L::Words {
        // Where weights must be unsigned, they are raised by 128.
        let bytes = block.bulk(word, vector);
        if L::TAKES_SIGNED_BYTES { bytes } else { L::xor(bytes, 0x8080_8080) }
    }
}
