//! A token's values, rounded to eight bits.

use super::{formats::Format, lanes::Lanes};

/// The values or weights in a group.
pub const GROUP: usize = 32;
/// The groups that are multiplied in one go: one block of Q4_K or Q6_K.
pub const STRIP: usize = 8;
pub const STRIP_WIDTH: usize = STRIP * GROUP;

/// A strip of one token. No byte is -128, which the kernels' bounds rely on.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Input {
    /// Minus the sum of each group's values, for a format that has a minimum.
    pub(super) less: [f32; STRIP],
    /// What the bytes that meet each of the format's blocks are multiplied by.
    pub(super) scales: [f32; STRIP],
    pub(super) bytes: [[[i8; 16]; 2]; STRIP],
    /// For each part, or else each group: see `Lanes::start`.
    pub(super) starts: [u32; 2 * STRIP],
}

/// These loops are written so that the compiler vectorises them.
pub fn round<L: Lanes, F: Format>(values: &[f32], input: &mut Input) {
    L::enter(
        #[inline(always)]
        || {
            let width = F::GROUPS * GROUP;
            let bytes = input.bytes.as_flattened_mut().as_flattened_mut();
            for (block, (values, bytes)) in
                values.chunks_exact(width).zip(bytes.chunks_exact_mut(width)).enumerate()
            {
                // Without their signs, floats are in the order of their bits.
                let mut top = 0;
                for value in values {
                    top = top.max(value.abs().to_bits());
                }
                let top = f32::from_bits(top);
                let factor = if (127.0 / top).is_finite() { 127.0 / top } else { 0.0 };
                for (bytes, values) in bytes.as_chunks_mut().0.iter_mut().zip(values.as_chunks().0)
                {
                    *bytes = L::round(values, factor);
                }
                input.scales[block] = top / 127.0;
                let parts = F::PARTS.max(1);
                for (part, bytes) in bytes.chunks_exact(width / parts).enumerate() {
                    if F::is_offset::<L>() {
                        input.starts[block * parts + part] = L::start::<F>(bytes);
                    }
                    if F::HAS_MINIMUM {
                        input.less[part] = -input.scales[block] * total(bytes) as f32;
                    }
                }
            }
        },
    );
}

#[inline(always)]
pub fn total(bytes: &[i8]) -> i32 {
    let mut total = 0;
    for byte in bytes {
        total += i32::from(*byte);
    }
    total
}
