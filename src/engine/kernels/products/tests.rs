//! Each product against plain arithmetic, on seeded random cases. `scripts/test` runs them in QEMU.

use super::*;
use fastrand::Rng;
use half::f16;

const CASES: u64 = 120;

fn half_at(block: &[u8], at: usize) -> f64 {
    f16::from_le_bytes([block[at], block[at + 1]]).to_f64()
}

fn q4_k(block: &[u8], at: usize) -> f64 {
    let (group, packed) = (at / 32, &block[4..16]);
    let (scale, minimum) = if group < 4 {
        (packed[group] & 63, packed[group + 4] & 63)
    } else {
        let low = packed[group + 4];
        (low & 15 | packed[group - 4] >> 6 << 4, low >> 4 | packed[group] >> 6 << 4)
    };
    let nibble = block[16 + at / 64 * 32 + at % 32] >> (group % 2 * 4) & 15;
    half_at(block, 0) * f64::from(scale) * f64::from(nibble)
        - half_at(block, 2) * f64::from(minimum)
}

fn q6_k(block: &[u8], at: usize) -> f64 {
    let (half, run) = (at / 128, at % 128 / 32);
    let low = block[64 * half + at % 64] >> (run / 2 * 4) & 15;
    let top = block[128 + 32 * half + at % 32] >> (2 * run) & 3;
    half_at(block, 208) * f64::from(block[192 + at / 16] as i8) * (f64::from(low | top << 4) - 32.0)
}

fn q4_0(block: &[u8], at: usize) -> f64 {
    half_at(block, 0) * (f64::from(block[2 + at % 16] >> (at / 16 * 4) & 15) - 8.0)
}

fn q8_0(block: &[u8], at: usize) -> f64 {
    half_at(block, 0) * f64::from(block[2 + at] as i8)
}

/// Any bytes, or one of the values at which some sum is largest.
fn block(random: &mut Rng, size: usize, scales: &[usize]) -> Vec<u8> {
    let same =
        random.choice([None, None, None, Some(0), Some(0xff), Some(0x80), Some(0x7f)]).unwrap();
    let mut bytes: Vec<_> = (0..size).map(|_| same.unwrap_or_else(|| random.u8(..))).collect();
    // Q6_K's largest sums need weights and group scales that differ.
    if random.bool() {
        bytes[size.saturating_sub(18).max(size / 2)..].fill(random.u8(..));
    }
    for &at in scales {
        let usual = f16::from_f32(random.f32() - 0.5);
        let all = [usual, usual, usual, f16::ZERO, f16::MAX, f16::MIN, f16::MIN_POSITIVE_SUBNORMAL];
        bytes[at..at + 2].copy_from_slice(&random.choice(all).unwrap().to_le_bytes());
    }
    bytes
}

fn values(random: &mut Rng, count: usize) -> Vec<f32> {
    let (size, kind) = (random.choice([1.0, 1.0, -1.0, 1e-20, 1e15, 0.0]).unwrap(), random.u8(..4));
    let value = |at| match kind {
        0 => size,
        1 if at % 29 == 0 => 300.0 * size,
        _ => size * (2.0 * random.f32() - 1.0),
    };
    (0..count).map(value).collect()
}

/// What eight bits leave of a block of values.
fn rounded(values: &[f32]) -> impl Iterator<Item = f64> {
    let top = values.iter().fold(0.0, |top, value| value.abs().max(top));
    let step =
        move |value: f32| if top > 0.0 { (value * (127.0 / top)).round_ties_even() } else { 0.0 };
    values.iter().map(move |value| f64::from(step(*value)) * f64::from(top) / 127.0)
}

/// `scales` are the places of a block's halves.
fn check_product<W: Weights>(weight: fn(&[u8], usize) -> f64, size: usize, scales: &[usize]) {
    assert_eq!(size_of::<W>(), size);
    for seed in 0..CASES {
        let random = &mut Rng::with_seed(seed);
        let (rows, tokens, blocks) =
            (random.usize(1..=9), random.usize(1..=11), random.usize(1..=5));
        let bytes: Vec<_> = (0..rows * blocks).map(|_| block(random, size, scales)).collect();
        // SAFETY: each has the size of a block, which is plain numbers.
        let read = |bytes: &Vec<u8>| unsafe { bytes.as_ptr().cast::<W>().read_unaligned() };
        let weights: Vec<_> = bytes.iter().map(read).collect();
        let batch: Vec<_> = (0..tokens * blocks).flat_map(|_| values(random, W::WIDTH)).collect();
        let inputs: Vec<_> = batch.chunks(W::WIDTH).map(W::input).collect();
        let mut results = vec![vec![f32::NAN; tokens]; rows];
        multiply(&weights, &inputs, blocks, |row, token, sum| results[row][token] = sum);

        for (row, results) in bytes.chunks(blocks).zip(results) {
            let row: Vec<_> =
                row.iter().flat_map(|block| (0..W::WIDTH).map(|at| weight(block, at))).collect();
            for (token, got) in batch.chunks(blocks * W::WIDTH).zip(results) {
                let terms = token.chunks(W::WIDTH).flat_map(rounded).zip(&row).map(|(a, b)| a * b);
                let (wanted, bulk) =
                    terms.fold((0.0, 0.0), |(sum, bulk), term| (sum + term, bulk + term.abs()));
                assert!(
                    (f64::from(got) - wanted).abs() <= 2e-6 * bulk,
                    "seed {seed}: {got}, not {wanted}"
                );
            }
        }
    }
}

#[test]
fn q4_k_products_match() {
    check_product::<Q4K>(q4_k, 144, &[0, 2]);
}

#[test]
fn q6_k_products_match() {
    check_product::<Q6K>(q6_k, 210, &[208]);
}

#[test]
fn q4_0_products_match() {
    check_product::<Q4_0>(q4_0, 18, &[0]);
}

#[test]
fn q8_0_products_match() {
    check_product::<Q8_0>(q8_0, 34, &[0]);
}
