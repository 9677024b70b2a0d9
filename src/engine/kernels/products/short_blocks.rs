//! Q4_0 and Q8_0: 32 weights and their scale. The small models and SmolLM2 use them.

use super::inputs::Rounded;
use super::neon::*;
use super::{Half, Weights};
use std::arch::aarch64::*;

#[repr(C)]
pub struct Q4_0 {
    scale: Half,
    /// The first sixteen weights are the low nibbles, less 8, and the others the high ones.
    nibbles: [u8; 16],
}

#[repr(C)]
pub struct Q8_0 {
    scale: Half,
    bytes: [i8; 32],
}

type Input = Rounded<32>;

#[inline(always)]
fn add_scaled(
    sums: float32x4_t,
    dots: float32x4_t,
    scales: [Half; 4],
    inputs: [&Input; 4],
) -> float32x4_t {
    // SAFETY: NEON.
    unsafe {
        vfmaq_f32(sums, dots, vmulq_f32(widen(scales), floats(four!(|lane| inputs[lane].scale))))
    }
}

impl Weights for Q4_0 {
    const WIDTH: usize = 32;
    type Input = Input;

    fn input(values: &[f32]) -> Input {
        Rounded::new(values)
    }

    #[inline(always)]
    fn add(sums: float32x4_t, weights: [&Self; 4], inputs: [&Input; 4]) -> float32x4_t {
        // SAFETY: NEON.
        let dots = unsafe {
            let centred = |nibbles| vsubq_s8(vreinterpretq_s8_u8(nibbles), vdupq_n_s8(8));
            // Sixteen products of at most 8 × 127 fit a lane.
            let pairs = fold_to_pairs(four!(|lane| {
                let (packed, values) = (bytes(&weights[lane].nibbles, 0), &inputs[lane].bytes);
                let low = products(centred(vandq_u8(packed, vdupq_n_u8(15))), signed(values, 0));
                add_products(low, centred(vshrq_n_u8(packed, 4)), signed(values, 1))
            }));
            vcvtq_f32_s32(vpaddlq_s16(pairs))
        };
        add_scaled(sums, dots, four!(|lane| weights[lane].scale), inputs)
    }
}

impl Weights for Q8_0 {
    const WIDTH: usize = 32;
    type Input = Input;

    fn input(values: &[f32]) -> Input {
        Rounded::new(values)
    }

    #[inline(always)]
    fn add(sums: float32x4_t, weights: [&Self; 4], inputs: [&Input; 4]) -> float32x4_t {
        let dots = totals(four!(|lane| {
            // Two products of at most 128 × 127 fit a lane.
            let part = |part| {
                products(signed(&weights[lane].bytes, part), signed(&inputs[lane].bytes, part))
            };
            // SAFETY: NEON.
            unsafe { vpadalq_s16(vpaddlq_s16(part(0)), part(1)) }
        }));
        add_scaled(sums, dots, four!(|lane| weights[lane].scale), inputs)
    }
}
