//! A token's values, rounded to eight bits, with a scale for each block.

use super::neon::{largest_size, round};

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
        let values: &[f32; N] = values.first_chunk().expect("a block is whole");
        let (top, mut bytes) = (largest_size(values), [0; N]);
        let factor = if (127.0 / top).is_finite() { 127.0 / top } else { 0.0 };
        for (out, values) in bytes.as_chunks_mut().0.iter_mut().zip(values.as_chunks().0) {
            *out = round(values, factor);
        }
        Self { bytes, scale: top / 127.0 }
    }
}
