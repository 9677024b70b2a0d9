//! Attention against plain arithmetic, on seeded random cases.

use super::*;
use fastrand::Rng;
use half::f16;

const CASES: u64 = 120;

#[test]
fn attention_matches() {
    let mut attention = Attention::default();
    for seed in 0..CASES {
        let random = &mut Rng::with_seed(seed);
        let (size, count) = (STEP * random.usize(1..=8), random.usize(1..=75));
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
