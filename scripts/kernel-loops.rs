//! Instantiates every inner loop, for `scripts/kernel-cycles` to read from the assembly.

#[path = "../src/engine/kernels/lib.rs"]
pub mod kernels;

#[unsafe(no_mangle)]
pub fn instantiate() {
    use kernels::products::*;
    fn one<W: Weights>() {
        let (rows, tokens, blocks) = std::hint::black_box((&[][..], &[][..], 1));
        multiply::<W>(rows, tokens, blocks, |_, _, sum| _ = std::hint::black_box(sum));
    }
    std::hint::black_box([one::<Q4K>, one::<Q6K>, one::<Q4_0>, one::<Q8_0>]);
}
