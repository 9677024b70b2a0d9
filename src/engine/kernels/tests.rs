//! Each kernel against plain arithmetic, on seeded random cases. `scripts/test` runs them in QEMU.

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

#[test]
fn attention_matches() {
    let mut attention = Attention::default();
    for seed in 0..CASES {
        let random = &mut Rng::with_seed(seed);
        let (size, count) = (Attention::STEP * random.usize(1..=8), random.usize(1..=75));
        let (stride, reach) =
            (size + random.usize(..40), random.choice([0.0, 1.0, 8.0, 60_000.0]).unwrap());
        let mut halves = |reach: f32| -> Vec<_> {
            let half = |_| f16::from_f32(reach * (2.0 * random.f32() - 1.0)).to_bits();
            (0..(count - 1) * stride + size).map(half).collect()
        };
        let (keys, values) = (halves(reach), halves(4.0));
        let queries: [Vec<_>; QUERIES] =
            std::array::from_fn(|_| (0..size).map(|_| random.f32() - 0.5).collect());
        let masks: [Vec<_>; QUERIES] = std::array::from_fn(|_| {
            let hidden = random.choice([0.0, 0.5, 0.95, 1.0]).unwrap();
            let entry = |_| {
                if random.f32() < hidden { f16::NEG_INFINITY } else { f16::from(random.i8(-1..=0)) }
            };
            (0..count).map(entry).map(f16::to_bits).collect()
        });
        let rows = [&keys, &values].map(|halves| Rows { halves, stride });
        attention.run(
            queries.each_ref().map(Vec::as_slice),
            masks.each_ref().map(Vec::as_slice),
            rows,
            0.25,
        );

        let wide = |bits: u16| f16::from_bits(bits).to_f64();
        for (number, (query, mask)) in queries.iter().zip(&masks).enumerate() {
            let dot = |key: usize| {
                query
                    .iter()
                    .zip(&keys[key * stride..])
                    .map(|(a, b)| f64::from(*a) * wide(*b))
                    .sum::<f64>()
            };
            let scores: Vec<_> = (0..count).map(|key| 0.25 * dot(key) + wide(mask[key])).collect();
            let top = scores.iter().copied().fold(f64::MIN, f64::max);
            let total = scores.iter().map(|score| (score - top).exp()).sum::<f64>().max(1.0);
            let mut result = vec![f32::NAN; size];
            attention.result(number, &mut result);
            for (at, got) in result.into_iter().enumerate() {
                let part = |key: usize| {
                    (scores[key] - top).exp() / total * wide(values[key * stride + at])
                };
                let wanted: f64 = (0..count).map(part).sum();
                assert!((f64::from(got) - wanted).abs() < 1e-4, "seed {seed}: {got}, not {wanted}");
            }
        }
    }
}
