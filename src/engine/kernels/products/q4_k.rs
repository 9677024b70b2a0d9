//! Q4_K: eight groups of 32 four-bit weights, each group with a six-bit scale and minimum.

use super::inputs::Rounded;
use super::neon::*;
use super::{Half, Weights};
use std::arch::aarch64::*;

#[repr(C, packed(2))]
pub struct Q4K {
    scale: Half,
    minimum: Half,
    /// The groups' scales and minimums.
    groups: u64,
    more_groups: u32,
    /// Each 32 bytes hold one group in their low nibbles, and the next in their high ones.
    nibbles: [u8; 128],
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Input {
    /// Of each group's bytes.
    sums: [i16; 8],
    values: Rounded<256>,
}

impl Q4K {
    /// The groups' scales, each twice, and their minimums. The idle integer pipes unpack them.
    #[inline(always)]
    fn groups(&self) -> ([int16x8_t; 2], int16x8_t) {
        let (first, last) = (self.groups, u64::from(self.more_groups));
        // Four scales and four minimums each.
        let early = first & 0x3f3f_3f3f_3f3f_3f3f;
        let late = (last | last << 28) & 0x0f0f_0f0f_0f0f_0f0f | first >> 2 & 0x3030_3030_3030_3030;
        // SAFETY: NEON.
        unsafe {
            let twice = |four| vmovl_s8(vzip1_s8(vcreate_s8(four), vcreate_s8(four)));
            ([twice(early), twice(late)], vmovl_s8(vcreate_s8(early >> 32 | late >> 32 << 32)))
        }
    }

    /// The products of four groups, in two lanes each. Sixteen of at most 15 × 127 fit a lane.
    #[inline(always)]
    fn half(&self, half: usize, input: &Input) -> int16x8_t {
        fold_to_pairs(four!(|group| {
            let weights = |part| {
                let packed = bytes(&self.nibbles, 4 * half + group / 2 * 2 + part);
                // SAFETY: NEON.
                unsafe {
                    let low = vandq_u8(packed, vdupq_n_u8(15));
                    vreinterpretq_s8_u8(if group.is_multiple_of(2) {
                        low
                    } else {
                        vshrq_n_u8(packed, 4)
                    })
                }
            };
            let values = |part| signed(&input.values.bytes, 8 * half + 2 * group + part);
            add_products(products(weights(0), values(0)), weights(1), values(1))
        }))
    }
}

impl Weights for Q4K {
    const WIDTH: usize = 256;
    type Input = Input;

    fn input(values: &[f32]) -> Input {
        let values = Rounded::new(values);
        // SAFETY: NEON.
        let sum = |part| unsafe { vaddlvq_s8(signed(&values.bytes, part)) };
        Input { sums: std::array::from_fn(|group| sum(2 * group) + sum(2 * group + 1)), values }
    }

    #[inline(always)]
    fn add(sums: float32x4_t, weights: [&Self; 4], inputs: [&Input; 4]) -> float32x4_t {
        // SAFETY: NEON.
        unsafe {
            let zero = vdupq_n_s32(0);
            let scaled = four!(|lane| settle(add_wide_products(
                zero,
                weights[lane].half(0, inputs[lane]),
                weights[lane].groups().0[0]
            )));
            let scaled = four!(|lane| settle(add_wide_products(
                scaled[lane],
                weights[lane].half(1, inputs[lane]),
                weights[lane].groups().0[1]
            )));
            let lowered = four!(|lane| settle(add_wide_products(
                zero,
                shorts(&inputs[lane].sums),
                weights[lane].groups().1
            )));
            let dots = vmulq_f32(totals(scaled), widen(four!(|lane| weights[lane].scale)));
            let dots = vfmsq_f32(dots, totals(lowered), widen(four!(|lane| weights[lane].minimum)));
            vfmaq_f32(sums, dots, floats(four!(|lane| inputs[lane].values.scale)))
        }
    }
}
