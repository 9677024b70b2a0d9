//! The panel kernel's loops.
//!
//! One token takes its weights straight from memory. For more, a strip of the panel is taken
//! apart once, and stays in L1 while all tokens pass.

use super::input::{Input, STRIP};
use super::layout::VECTORS;
use super::strips::{Packed, Strip, Unpacked};
use super::{Task, formats::Format, lanes::Lanes};

/// Tokens that are multiplied at once. Their dots take eight registers.
const TOKENS: usize = 4;
const CACHE_LINE: usize = 64;

/// Asks for the next panel bit by bit, so that memory and arithmetic are busy at the same time.
pub struct Ahead {
    address: *const u8,
    lines_a_step: usize,
}

impl Ahead {
    /// Those that are read of a strip.
    #[inline(always)]
    fn lines<L: Lanes, F: Format>() -> usize {
        let bytes =
            Packed::<F>::OTHER_BYTES + if F::READS_BULK { Packed::<F>::BULK_BYTES } else { 0 };
        (VECTORS * L::COUNT * Packed::<F>::BLOCKS * bytes).div_ceil(CACHE_LINE)
    }

    #[inline(always)]
    pub fn new<L: Lanes, F: Format>(task: &Task, steps_a_strip: usize) -> Self {
        let (bulk, others) = (Packed::<F>::BULK_BYTES, Packed::<F>::OTHER_BYTES);
        let skipped = if F::READS_BULK { 0 } else { bulk };
        Self {
            address: task.next.wrapping_add(task.panel.len() / (bulk + others) * skipped),
            lines_a_step: Self::lines::<L, F>().div_ceil(steps_a_strip),
        }
    }

    #[inline(always)]
    pub fn step<L: Lanes>(&mut self) {
        for _ in 0..self.lines_a_step {
            L::prefetch(self.address);
            self.address = self.address.wrapping_add(CACHE_LINE);
        }
    }
}

pub fn multiply<L: Lanes, F: Format>(task: Task) {
    let tokens = task.sums.len() / (VECTORS * L::COUNT);
    task.sums.fill(0.0);
    // Writing is bound by memory. Asked for in one burst, a strip's lines would stall the core, so
    // each group asks for its share.
    if tokens == 1 {
        let Ahead { mut address, lines_a_step: lines } = Ahead::new::<L, F>(&task, 1);
        for (number, input) in task.inputs.as_chunks::<1>().0.iter().enumerate() {
            let (strip, sums) = (&Packed::<F>::new::<L>(task.panel, number), &mut *task.sums);
            L::enter(
                #[inline(always)]
                move || {
                    add_strip::<L, F, 1>(
                        strip,
                        strip.blocks,
                        input,
                        sums,
                        #[inline(always)]
                        |group| {
                            let lines = Ahead::lines::<L, F>();
                            for line in group * lines / STRIP..(group + 1) * lines / STRIP {
                                L::prefetch(address.wrapping_add(line * CACHE_LINE));
                            }
                        },
                    );
                },
            );
            address = address.wrapping_add(lines * CACHE_LINE);
        }
        return;
    }
    let mut ahead = Ahead::new::<L, F>(&task, tokens.div_ceil(TOKENS));
    let strips = task.inputs.chunks_exact(tokens).enumerate();
    if const { F::IS_BYTES && L::TAKES_SIGNED_BYTES } {
        for (number, inputs) in strips {
            let strip = Packed::<F>::new::<L>(task.panel, number);
            sweep::<L, F>(&strip, strip.blocks, inputs, task.sums, &mut ahead);
        }
        return;
    }
    L::enter(
        #[inline(always)]
        || {
            let mut unpacked = Unpacked::<L>::new();
            for (number, inputs) in strips {
                let strip = Packed::<F>::new::<L>(task.panel, number);
                let blocks = strip.blocks;
                unpacked.fill(strip);
                sweep::<L, F>(&unpacked, blocks, inputs, task.sums, &mut ahead);
            }
        },
    );
}

/// Takes all tokens through a strip.
#[inline(always)]
fn sweep<L: Lanes, F: Format>(
    strip: &impl Strip<L>,
    blocks: usize,
    inputs: &[Input],
    sums: &mut [f32],
    ahead: &mut Ahead,
) {
    let rows = VECTORS * L::COUNT;
    let (fours, rest) = inputs.as_chunks::<TOKENS>();
    let (sums, rest_sums) = sums.split_at_mut(fours.len() * TOKENS * rows);
    for (inputs, sums) in fours.iter().zip(sums.chunks_exact_mut(TOKENS * rows)) {
        ahead.step::<L>();
        tile::<L, F, TOKENS>(strip, blocks, inputs, sums);
    }
    if !rest.is_empty() {
        ahead.step::<L>();
    }
    let (two, one) = rest.as_chunks::<2>();
    if let [inputs] = two {
        tile::<L, F, 2>(strip, blocks, inputs, rest_sums);
    }
    if let Ok(inputs) = one.try_into() {
        tile::<L, F, 1>(strip, blocks, inputs, &mut rest_sums[2 * two.len() * rows..]);
    }
}

/// The inner loop is a function of its own, so that it has all the registers.
#[inline(always)]
fn tile<L: Lanes, F: Format, const COUNT: usize>(
    strip: &impl Strip<L>,
    blocks: usize,
    inputs: &[Input; COUNT],
    results: &mut [f32],
) {
    L::enter(
        #[inline(always)]
        move || add_strip::<L, F, COUNT>(strip, blocks, inputs, results, |_| ()),
    );
}

/// Adds a strip's products with `COUNT` tokens to their sums. `before` gets the number of each group.
#[inline(always)]
fn add_strip<L: Lanes, F: Format, const COUNT: usize>(
    strip: &impl Strip<L>,
    blocks: usize,
    inputs: &[Input; COUNT],
    results: &mut [f32],
    before: impl Fn(usize),
) {
    /// Runs `$step` for each token and each vector of rows.
    macro_rules! each {
        (|$token:ident, $vector:ident| $step:expr) => {
            for $token in 0..COUNT {
                for $vector in 0..VECTORS {
                    $step;
                }
            }
        };
    }
    let results = &mut results[..COUNT * VECTORS * L::COUNT];
    let place = |token: usize, vector: usize| (token * VECTORS + vector) * L::COUNT;
    let zeros = [[L::splat_word(0); VECTORS]; COUNT];
    let mut sums = [[L::float(L::splat_word(0)); VECTORS]; COUNT];
    if F::GROUPS == 1 {
        each!(|t, v| sums[t][v] = L::load(&results[place(t, v)..]));
        for block in 0..blocks.min(STRIP) {
            before(block);
            let mut dots = zeros;
            start::<L, F, COUNT>(&mut dots, inputs, block);
            add_half::<L, F, COUNT>(&mut dots, strip, inputs, [block, 0, 0]);
            add_half::<L, F, COUNT>(&mut dots, strip, inputs, [block, 0, 1]);
            let scales = [strip.scale(block, 0), strip.scale(block, 1)];
            each!(|t, v| {
                let terms = L::multiply(L::float(L::whole::<F>(dots[t][v])), scales[v]);
                sums[t][v] = L::add_scaled(sums[t][v], terms, inputs[t].scales[block]);
            });
        }
    } else {
        // A block shares its scales, so its sum stays an integer to the end.
        let (mut dots, mut totals) = (zeros, zeros);
        let halves_a_part = 2 * STRIP / F::PARTS;
        unrolled!(for half in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] {
            if half.is_multiple_of(2) {
                before(half / 2);
            }
            let part = half / halves_a_part;
            if half.is_multiple_of(halves_a_part) {
                start::<L, F, COUNT>(&mut dots, inputs, part);
            }
            add_half::<L, F, COUNT>(&mut dots, strip, inputs, [0, half / 2, half % 2]);
            if (half + 1).is_multiple_of(halves_a_part) {
                let factors = [strip.factor(part, 0), strip.factor(part, 1)];
                each!(|t, v| totals[t][v] = L::add_times(totals[t][v], dots[t][v], factors[v]));
            }
        });
        let scales = [strip.scale(0, 0), strip.scale(0, 1)];
        each!(|t, v| {
            let terms = L::multiply(L::float(totals[t][v]), scales[v]);
            sums[t][v] =
                L::add_scaled(L::load(&results[place(t, v)..]), terms, inputs[t].scales[0]);
        });
        unrolled!(for group in [0 1 2 3 4 5 6 7] {
            if F::HAS_MINIMUM {
                let minimums = [strip.minimum(group, 0), strip.minimum(group, 1)];
                each!(|t, v| sums[t][v] = L::add_scaled(sums[t][v], minimums[v], L::near(&inputs[t]).less[group]));
            }
        });
    }
    each!(|t, v| L::store(sums[t][v], &mut results[place(t, v)..]));
}

type Dots<L, const COUNT: usize> = [[<L as Lanes>::Words; VECTORS]; COUNT];

#[inline(always)]
fn start<L: Lanes, F: Format, const COUNT: usize>(
    dots: &mut Dots<L, COUNT>,
    inputs: &[Input; COUNT],
    part: usize,
) {
    for token in 0..if L::IS_CENTRED { 0 } else { COUNT } {
        dots[token] =
            [L::splat_word(if F::is_offset::<L>() { inputs[token].starts[part] } else { 0 });
                VECTORS];
    }
}

/// Adds the products of sixteen weights: one half of a group.
#[inline(always)]
fn add_half<L: Lanes, F: Format, const COUNT: usize>(
    dots: &mut Dots<L, COUNT>,
    strip: &impl Strip<L>,
    inputs: &[Input; COUNT],
    [block, group, half]: [usize; 3],
) {
    unrolled!(for word in [0 1 2 3 4 5 6 7] {
        if word / 4 == half {
            let weights = [strip.weights(block, group, word, 0), strip.weights(block, group, word, 1)];
            for (dots, input) in dots.iter_mut().zip(inputs) {
                let values = &if F::PARTS == 0 { input } else { L::near(input) }.bytes[block + group];
                *dots = [L::dot::<F, word>(dots[0], weights[0], values), L::dot::<F, word>(dots[1], weights[1], values)];
            }
        }
    });
}
