//! Q6_K: sixteen groups of sixteen six-bit weights, less 32, each group with an eight-bit scale.

use super::inputs::Rounded;
use super::neon::*;
use super::{Half, Weights};
use std::arch::aarch64::*;

/// Each half of a block has four runs of 32 weights. The first and third share 32 bytes of
/// `nibbles`, as do the second and fourth. All four share 32 bytes of `tops`.
#[repr(C)]
pub struct Q6K {
    nibbles: [u8; 128],
    tops: [u8; 64],
    groups: [i8; 16],
    scale: Half,
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Input {
    /// What `Q6K::quarter` gives for weights of 32, which stand for zero.
    zeros: [[i16; 8]; 4],
    values: Rounded<256>,
}

/// The group that is `run`th among those which share sixteen bytes of `tops`.
const fn group(quarter: usize, run: usize) -> usize {
    quarter / 2 * 8 + quarter % 2 + 2 * run
}

impl Q6K {
    /// The scaled products of the four groups that share sixteen bytes of `tops`.
    ///
    /// Taking 32 from every weight would cost sixteen operations a block. Here the lanes may
    /// overflow, and come back when `zeros` is taken off: eight of at most 32 × 127 fit a lane.
    #[inline(always)]
    fn quarter(&self, sum: int32x4_t, quarter: usize, input: &Input) -> int32x4_t {
        let (tops, first) = (bytes(&self.tops, quarter), quarter / 2 * 4 + quarter % 2);
        let (even, odd) = (bytes(&self.nibbles, first), bytes(&self.nibbles, first + 2));
        // SAFETY: NEON, and `groups` has eight bytes for each half.
        unsafe {
            let even_tops = vandq_u8(tops, vdupq_n_u8(0x33));
            let odd_tops = vandq_u8(vshrq_n_u8(tops, 2), vdupq_n_u8(0x33));
            let weights = [
                vsliq_n_u8(even, even_tops, 4),
                vsliq_n_u8(odd, odd_tops, 4),
                high_nibbles(even_tops, even),
                high_nibbles(odd_tops, odd),
            ];
            let values = four!(|run| signed(&input.values.bytes, group(quarter, run)));
            let pairs = fold_to_pairs(four!(|run| products(
                vreinterpretq_s8_u8(weights[run]),
                values[run]
            )));
            let all = vmovl_s8(vld1_s8(self.groups[quarter / 2 * 8..].as_ptr()));
            let scales =
                if quarter.is_multiple_of(2) { vtrn1q_s16(all, all) } else { vtrn2q_s16(all, all) };
            add_wide_products(sum, vsubq_s16(pairs, shorts(&input.zeros[quarter])), scales)
        }
    }
}

impl Weights for Q6K {
    const WIDTH: usize = 256;
    type Input = Input;

    fn input(values: &[f32]) -> Input {
        let values = Rounded::new(values);
        // SAFETY: NEON, and both types are eight shorts.
        let zeros = four!(|quarter| unsafe {
            let bytes = four!(|run| signed(&values.bytes, group(quarter, run)));
            let pairs = fold_to_pairs(four!(|run| products(vdupq_n_s8(32), bytes[run])));
            std::mem::transmute::<int16x8_t, [i16; 8]>(pairs)
        });
        Input { zeros, values }
    }

    #[inline(always)]
    fn add(sums: float32x4_t, weights: [&Self; 4], inputs: [&Input; 4]) -> float32x4_t {
        // SAFETY: NEON.
        unsafe {
            let dots = [vdupq_n_s32(0); 4];
            let dots = four!(|lane| settle(weights[lane].quarter(dots[lane], 0, inputs[lane])));
            let dots = four!(|lane| settle(weights[lane].quarter(dots[lane], 1, inputs[lane])));
            let dots = four!(|lane| settle(weights[lane].quarter(dots[lane], 2, inputs[lane])));
            let dots = four!(|lane| settle(weights[lane].quarter(dots[lane], 3, inputs[lane])));
            let scales = floats(four!(|lane| inputs[lane].values.scale));
            vfmaq_f32(
                sums,
                totals(dots),
                vmulq_f32(scales, widen(four!(|lane| weights[lane].scale))),
            )
        }
    }
}
