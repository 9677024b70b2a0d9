//! Instantiates every inner loop, for `scripts/kernel-cycles` to read from the assembly.

#[path = "../../src/engine/kernels/mod.rs"]
pub mod kernels;

#[cfg(target_arch = "aarch64")]
#[unsafe(no_mangle)]
pub fn instantiate() {
    use kernels::products::*;
    fn one<W: Weights>() {
        let (rows, tokens, blocks) = std::hint::black_box((&[][..], &[][..], 1));
        multiply::<W>(rows, tokens, blocks, |_, _, sum| _ = std::hint::black_box(sum));
    }
    std::hint::black_box([one::<Q4K>, one::<Q6K>, one::<Q4_0>, one::<Q8_0>]);
    use kernels::panels::{self, multiply as by_panels};
    std::hint::black_box([
        by_panels::<panels::Q4K>,
        by_panels::<panels::Q6K>,
        by_panels::<panels::Q8_0>,
        by_panels::<panels::Q8_0WithoutDot>,
    ]);
}
