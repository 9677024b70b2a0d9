//! A token's values, rounded to eight bits, with a scale for each block.

use super::neon::floats;
use std::arch::aarch64::*;

/// `N` values are `scale` times `bytes`. No byte is -128, which the kernels' bounds rely on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rounded<const N: usize> {
    pub bytes: [i8; N],
    pub scale: f32,
}

impl<const N: usize> Rounded<N> {
    #[inline(always)]
    pub fn new(values: &[f32]) -> Self {
        let fours = values[..N].as_chunks::<4>().0;
        let mut bytes = [0; N];
        // SAFETY: NEON, and each store fills one chunk of sixteen.
        unsafe {
            let larger = |top, four: &[f32; 4]| vmaxq_f32(top, vabsq_f32(floats(*four)));
            let top = vmaxvq_f32(fours.iter().fold(vdupq_n_f32(0.0), larger));
            let factor = if (127.0 / top).is_finite() { 127.0 / top } else { 0.0 };
            for (out, fours) in
                bytes.as_chunks_mut::<16>().0.iter_mut().zip(fours.as_chunks::<4>().0)
            {
                let [a, b, c, d] =
                    four!(|at| vcvtnq_s32_f32(vmulq_n_f32(floats(fours[at]), factor)));
                let (low, high) =
                    (vmovn_high_s32(vmovn_s32(a), b), vmovn_high_s32(vmovn_s32(c), d));
                vst1q_s8(out.as_mut_ptr(), vmovn_high_s16(vmovn_s16(low), high));
            }
            Self { bytes, scale: top / 127.0 }
        }
    }
}
