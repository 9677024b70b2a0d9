//! What the panel kernel asks of a CPU.

use super::formats::Format;

/// Vectors of 32-bit lanes. A lane of weights holds a word: four bytes of one row.
pub trait Lanes: 'static {
    const COUNT: usize;
    /// Whether `dot` takes a byte of Q8_0 as it stands.
    const TAKES_SIGNED_BYTES: bool;
    /// Whether `dot` takes every format's weights with their `ZERO` taken off. Dots then need no
    /// `start`, and run on from one part of a block to the next.
    const IS_CENTRED: bool = false;
    type Words: Copy;
    type Floats: Copy;

    fn is_available() -> bool;
    /// Runs `work` as a function of its own that may use the CPU's features. All that it calls must
    /// be inlined for certain, or the steps become calls.
    fn enter(work: impl FnOnce());
    /// A hint, which never faults.
    fn prefetch(address: *const u8);

    /// The same reference. The compiler then counts offsets from there, and short ones load faster.
    #[inline(always)]
    fn near<T>(place: &T) -> &T {
        place
    }

    fn load_words(bytes: &[u8]) -> Self::Words;
    fn splat_word(word: u32) -> Self::Words;
    fn and(words: Self::Words, mask: u32) -> Self::Words;
    fn or(a: Self::Words, b: Self::Words) -> Self::Words;
    fn xor(words: Self::Words, mask: u32) -> Self::Words;
    /// Replaces each byte, which must be below 16, with that entry of the table.
    fn look_up(table: [i8; 16], bytes: Self::Words) -> Self::Words;
    fn subtract(a: Self::Words, b: Self::Words) -> Self::Words;
    fn shift_left(words: Self::Words, bits: u32) -> Self::Words;
    fn shift_right(words: Self::Words, bits: u32) -> Self::Words;
    fn shift_right_signed(words: Self::Words, bits: u32) -> Self::Words;
    /// Each byte's high nibble, as a byte.
    #[inline(always)]
    fn high_nibbles(words: Self::Words) -> Self::Words {
        Self::and(Self::shift_right(words, 4), 0x0f0f_0f0f)
    }

    /// Each lane as a signed integer.
    fn float(words: Self::Words) -> Self::Floats;
    fn load_halves(bytes: &[u8]) -> Self::Floats;
    fn load(values: &[f32]) -> Self::Floats;
    fn store(floats: Self::Floats, values: &mut [f32]);
    fn multiply(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn add_scaled(sums: Self::Floats, terms: Self::Floats, scale: f32) -> Self::Floats;

    /// Each value times `factor`, which must leave it within a byte.
    fn round(values: &[f32; 16], factor: f32) -> [i8; 16];

    /// The dots to start from, so that the format's `ZERO` counts for nothing against these values.
    fn start<F: Format>(token: &[i8]) -> u32;
    /// Adds to each lane the products of its four weights with the token's `WORD`th four values.
    /// Only `whole` and `add_times` can read the result.
    fn dot<F: Format, const WORD: usize>(
        dots: Self::Words,
        weights: Self::Words,
        token: &[[i8; 16]; 2],
    ) -> Self::Words;
    /// Dots, as 32-bit integers.
    #[inline(always)]
    fn whole<F: Format>(dots: Self::Words) -> Self::Words {
        dots
    }
    /// Integers of up to 16 bits, as `add_times` takes them.
    #[inline(always)]
    fn factors(integers: Self::Words) -> Self::Words {
        integers
    }
    fn add_times(totals: Self::Words, dots: Self::Words, factors: Self::Words) -> Self::Words;
}
