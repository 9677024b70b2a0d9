//! How each of ggml's formats is unpacked, for many rows at once. A lane holds four bytes of one
//! row, so shifts and masks on whole lanes take the bit fields apart.

use super::Unpacked;
use super::lanes::{self, LANES, Words, and, float, half, multiply, or, shift_left, shift_right};

const NIBBLES: u32 = 0x0f0f_0f0f;

/// One of ggml's blocks of weights.
pub trait Format {
    const BYTES: usize;
    /// How many groups of weights a block holds.
    const GROUPS: usize;
    /// 2 where each half of a group has a scale of its own.
    const PARTS: usize = 1;
    /// The byte that stands for a weight of zero.
    const ZERO: i32 = 0;
    const HAS_MINIMUM: bool = false;
    /// Whether it is multiplied by the instruction that `is_available` asks for.
    #[cfg(target_arch = "aarch64")]
    const NEEDS_DOT: bool = true;

    fn unpack(blocks: Blocks, groups: &mut [Unpacked]);
}

/// One block of each of `LANES` rows.
pub struct Blocks<'a> {
    /// From the first row's block on.
    pub bytes: &'a [u8],
    pub row_bytes: usize,
}

impl Blocks<'_> {
    /// The four words from byte `at` on.
    #[inline(always)]
    fn words(&self, at: usize) -> [Words; 4] {
        let bytes = &self.bytes[at..][..(LANES - 1) * self.row_bytes + 16];
        let mut rows = [&[0; 16]; LANES];
        for (number, row) in rows.iter_mut().enumerate() {
            // SAFETY: `bytes` ends with the last row's sixteen.
            *row = unsafe { &*bytes.as_ptr().add(number * self.row_bytes).cast() };
        }
        lanes::transpose(rows)
    }
}

#[inline(always)]
fn byte(words: Words, number: usize) -> Words {
    and(shift_right(words, 8 * number as u32), 0xff)
}

/// Eight groups of four-bit weights, each with a six-bit scale and minimum.
pub struct Q4K;

impl Format for Q4K {
    const BYTES: usize = 144;
    const GROUPS: usize = 8;
    const HAS_MINIMUM: bool = true;

    #[inline(always)]
    fn unpack(blocks: Blocks, groups: &mut [Unpacked]) {
        let [halves, scales, minimums, late] = blocks.words(0);
        let (scale, minimum) = (half(halves), half(shift_right(halves, 16)));
        let (scales, minimums) = (six_bits(scales, late), six_bits(minimums, shift_right(late, 4)));
        for (at, group) in groups[..8].iter_mut().enumerate() {
            group.scales[0] = multiply(scale, float(byte(scales[at / 4], at % 4)));
            group.minimum = multiply(minimum, float(byte(minimums[at / 4], at % 4)));
        }
        // Each 32 bytes hold one group in their low nibbles, and the next in their high ones.
        for (pair, [even, odd]) in groups[..8].as_chunks_mut().0.iter_mut().enumerate() {
            for side in 0..2 {
                for (at, packed) in blocks.words(16 + 32 * pair + 16 * side).iter().enumerate() {
                    even.words[4 * side + at] = and(*packed, NIBBLES);
                    odd.words[4 * side + at] = and(shift_right(*packed, 4), NIBBLES);
                }
            }
        }
    }
}

/// Q4_K's scales or minimums for the first four groups, and for the others. Those have their low
/// bits in `late`, and their top bits above the first four.
#[inline(always)]
fn six_bits(early: Words, late: Words) -> [Words; 2] {
    [and(early, 0x3f3f_3f3f), or(and(late, NIBBLES), and(shift_right(early, 2), 0x3030_3030))]
}

/// Sixteen runs of sixteen six-bit weights, each with an eight-bit scale.
pub struct Q6K;

impl Format for Q6K {
    const BYTES: usize = 210;
    const GROUPS: usize = 8;
    const PARTS: usize = 2;
    const ZERO: i32 = 32;

    #[inline(always)]
    fn unpack(blocks: Blocks, groups: &mut [Unpacked]) {
        // The block's last two bytes.
        let scale = half(shift_right(blocks.words(194)[3], 16));
        for (pair, scales) in blocks.words(192).into_iter().enumerate() {
            for at in 0..4 {
                // At the top of its lane, a byte's sign is the lane's.
                let raised = float(and(shift_left(scales, 24 - 8 * at as u32), 0xff00_0000));
                let signed = multiply(raised, lanes::splat(1.0 / (1 << 24) as f32));
                groups[2 * pair + at / 2].scales[at % 2] = multiply(scale, signed);
            }
        }
        // Of each four groups, the first and third share 32 bytes of nibbles, as do the second and
        // fourth. All four share 32 bytes of top bits.
        for (four, groups) in groups[..8].as_chunks_mut::<4>().0.iter_mut().enumerate() {
            for side in 0..2 {
                let start = 64 * four + 16 * side;
                let nibbles = [blocks.words(start), blocks.words(start + 32)];
                let tops = blocks.words(128 + 32 * four + 16 * side);
                for (number, group) in groups.iter_mut().enumerate() {
                    for at in 0..4 {
                        let low = shift_right(nibbles[number % 2][at], number as u32 / 2 * 4);
                        let top = shift_left(shift_right(tops[at], 2 * number as u32), 4);
                        group.words[4 * side + at] = or(and(low, NIBBLES), and(top, 0x3030_3030));
                    }
                }
            }
        }
    }
}

/// A scale, and sixteen bytes whose low nibbles are the first sixteen weights.
pub struct Q4_0;

impl Format for Q4_0 {
    const BYTES: usize = 18;
    const GROUPS: usize = 1;
    const ZERO: i32 = 8;

    #[inline(always)]
    fn unpack(blocks: Blocks, groups: &mut [Unpacked]) {
        groups[0].scales[0] = half(blocks.words(0)[0]);
        for (at, packed) in blocks.words(2).into_iter().enumerate() {
            groups[0].words[at] = and(packed, NIBBLES);
            groups[0].words[4 + at] = and(shift_right(packed, 4), NIBBLES);
        }
    }
}

/// A scale, and 32 signed bytes.
pub struct Q8_0;

impl Format for Q8_0 {
    const BYTES: usize = 34;
    const GROUPS: usize = 1;
    const ZERO: i32 = if lanes::TAKES_SIGNED_WEIGHTS { 0 } else { 128 };

    #[inline(always)]
    fn unpack(blocks: Blocks, groups: &mut [Unpacked]) {
        groups[0].scales[0] = half(blocks.words(0)[0]);
        for side in 0..2 {
            for (at, bytes) in blocks.words(2 + 16 * side).into_iter().enumerate() {
                groups[0].words[4 * side + at] = lanes::xor(bytes, Self::ZERO as u32 * 0x0101_0101);
            }
        }
    }
}

/// Q8_0 on a Cortex-A72.
#[cfg(target_arch = "aarch64")]
pub struct Q8_0WithoutDot;

#[cfg(target_arch = "aarch64")]
impl Format for Q8_0WithoutDot {
    const BYTES: usize = Q8_0::BYTES;
    const GROUPS: usize = Q8_0::GROUPS;
    const NEEDS_DOT: bool = false;

    #[inline(always)]
    fn unpack(blocks: Blocks, groups: &mut [Unpacked]) {
        Q8_0::unpack(blocks, groups);
    }
}
