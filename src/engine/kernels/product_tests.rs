//! Each product against plain arithmetic, on seeded random cases. `scripts/test` runs them in QEMU.

use super::panels::{Input, Kernel, Quant, STRIP_WIDTH, Task};
#[cfg(target_arch = "aarch64")]
use super::products;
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

/// The top two bits of each weight, with the others half-way.
fn q6_k_rough(block: &[u8], at: usize) -> f64 {
    q6_k(&[&[0x88; 128], &block[128..]].concat(), at)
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

#[derive(Clone, Copy)]
struct Layout {
    weight: fn(&[u8], usize) -> f64,
    /// A block's bytes, and its weights.
    size: usize,
    width: usize,
    /// The places of a block's halves.
    scales: &'static [usize],
}

const Q4_K: Layout = Layout { weight: q4_k, size: 144, width: 256, scales: &[0, 2] };
const Q6_K: Layout = Layout { weight: q6_k, size: 210, width: 256, scales: &[208] };
const Q4_0: Layout = Layout { weight: q4_0, size: 18, width: 32, scales: &[0] };
const Q8_0: Layout = Layout { weight: q8_0, size: 34, width: 32, scales: &[0] };

/// `multiply` takes rows, in multiples of `panel`, and tokens of so many blocks. It gives each row's
/// product with each token.
fn check_product(
    layout: Layout,
    panel: usize,
    multiply: impl Fn(&[u8], &[f32], usize) -> Vec<Vec<f32>>,
) {
    let Layout { weight, size, width, scales } = layout;
    for seed in 0..CASES {
        let random = &mut Rng::with_seed(seed);
        let (rows, tokens) = (random.usize(1..=9).next_multiple_of(panel), random.usize(1..=11));
        let blocks = random.usize(1..=if width == 32 { 19 } else { 5 });
        let bytes: Vec<_> = (0..rows * blocks).map(|_| block(random, size, scales)).collect();
        let batch: Vec<_> = (0..tokens * blocks).flat_map(|_| values(random, width)).collect();
        let results = multiply(&bytes.concat(), &batch, blocks);
        assert_eq!((results.len(), results[0].len()), (rows, tokens));

        for (row, results) in bytes.chunks(blocks).zip(results) {
            let row: Vec<_> =
                row.iter().flat_map(|block| (0..width).map(|at| weight(block, at))).collect();
            for (token, got) in batch.chunks(blocks * width).zip(results) {
                let terms = token.chunks(width).flat_map(rounded).zip(&row).map(|(a, b)| a * b);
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

#[cfg(target_arch = "aarch64")]
fn by_rows<W: products::Weights>(bytes: &[u8], batch: &[f32], blocks: usize) -> Vec<Vec<f32>> {
    // SAFETY: each has the size of a block, which is plain numbers.
    let read = |bytes: &[u8]| unsafe { bytes.as_ptr().cast::<W>().read_unaligned() };
    let weights: Vec<_> = bytes.chunks_exact(size_of::<W>()).map(read).collect();
    let inputs: Vec<_> = batch.chunks(W::WIDTH).map(W::input).collect();
    let mut results = vec![vec![f32::NAN; inputs.len() / blocks]; weights.len() / blocks];
    products::multiply(&weights, &inputs, blocks, |row, token, sum| results[row][token] = sum);
    results
}

fn check_panels(layout: Layout, kernel: &Kernel, multiply: fn(Task)) {
    let (rows, size, width) = (kernel.layout.rows, layout.size, layout.width);
    check_product(layout, rows, |bytes, batch, blocks| {
        let (tokens, mut inputs) = (batch.chunks(blocks * width), Vec::new());
        for strip in 0..(blocks * width).div_ceil(STRIP_WIDTH) {
            for token in tokens.clone() {
                let mut input = Input::default();
                (kernel.round)(token.chunks(STRIP_WIDTH).nth(strip).unwrap(), &mut input);
                inputs.push(input);
            }
        }
        let (mut packed, mut row, mut results) =
            (bytes.to_vec(), vec![0; blocks * size], Vec::new());
        kernel.layout.pack(&mut packed, row.len());
        for (number, wanted) in bytes.chunks(row.len()).enumerate() {
            kernel.layout.unpack_row(&packed, number, &mut row);
            assert_eq!(row, wanted);
        }
        for panel in packed.chunks(rows * row.len()) {
            let mut sums = vec![f32::NAN; rows * tokens.len()];
            multiply(Task { panel, next: panel.as_ptr(), inputs: &inputs, sums: &mut sums });
            results.extend((0..rows).map(|row| sums.chunks(rows).map(|sums| sums[row]).collect()));
        }
        results
    });
}

#[test]
#[cfg(target_arch = "aarch64")]
fn the_products_for_a_cortex_a72_match() {
    check_product(Q4_K, 1, by_rows::<products::Q4K>);
    check_product(Q6_K, 1, by_rows::<products::Q6K>);
    check_product(Q4_0, 1, by_rows::<products::Q4_0>);
    check_product(Q8_0, 1, by_rows::<products::Q8_0>);
}

/// Each that this CPU can run. `scripts/test` has QEMU be a Cortex-A76 too.
#[test]
fn the_products_by_panels_match() {
    for (quant, layout) in
        [(Quant::Q4K, Q4_K), (Quant::Q6K, Q6_K), (Quant::Q4_0, Q4_0), (Quant::Q8_0, Q8_0)]
    {
        for kernel in Kernel::all(quant) {
            check_panels(layout, kernel, kernel.multiply);
            if let Some(estimate) = kernel.estimate {
                check_panels(Layout { weight: q6_k_rough, ..layout }, kernel, estimate);
            }
        }
    }
}
