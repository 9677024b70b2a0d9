//! Compact vectors: a byte a dimension on disk, and in memory only the signs.

use sha2::{Digest, Sha256};

/// A unit vector of 384 values rarely has one beyond ±0.3, which this maps to ±127.
const SCALE: f32 = 400.0;
const WORDS: usize = 6;

/// Names a vector by the text that it was made from.
pub fn key(text: &str) -> i64 {
    i64::from_le_bytes(Sha256::digest(text).as_chunks().0[0])
}

pub fn compact(vector: &[f32]) -> Vec<u8> {
    vector.iter().map(|value| ((value * SCALE).round() as i8).cast_unsigned()).collect()
}

pub fn cosine(a: &[u8], b: &[u8]) -> f32 {
    let product = |(a, b): (&u8, &u8)| i32::from(a.cast_signed()) * i32::from(b.cast_signed());
    a.iter().zip(b).map(product).sum::<i32>() as f32 / (SCALE * SCALE)
}

#[derive(Clone, Copy, Default)]
pub struct Signs([u64; WORDS]);

impl Signs {
    pub fn of(compact: &[u8]) -> Self {
        let mut signs = Self::default();
        for (word, bytes) in signs.0.iter_mut().zip(compact.chunks(64)) {
            *word = bytes.iter().fold(0, |word, byte| word << 1 | u64::from(byte >> 7));
        }
        signs
    }

    /// The share of signs that differ estimates the angle. Its cosine is taken as a straight line.
    pub fn rough_cosine(&self, other: &Self) -> f32 {
        self.cosine_over::<WORDS>(other)
    }

    /// What the rough cosine hardly ever exceeds, from a third of the work.
    pub fn upper_cosine(&self, other: &Self) -> f32 {
        self.cosine_over::<2>(other) + 0.3
    }

    fn cosine_over<const N: usize>(&self, other: &Self) -> f32 {
        let differing: u32 = (0..N).map(|word| (self.0[word] ^ other.0[word]).count_ones()).sum();
        1.45 - differing as f32 * (2.9 / (64 * N) as f32)
    }
}
