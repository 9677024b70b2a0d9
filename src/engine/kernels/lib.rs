//! Our own kernels. `panels` multiplies by weights on every CPU. `products` is faster than that on a
//! Cortex-A72, which has no `sdot`. They know ggml's formats of data, and nothing else of ggml.
//!
//! Every aarch64 Linux has NEON, but Rust asks for `unsafe` around its intrinsics unless a function
//! is marked with the feature, and such a function can't be forced inline. "NEON" in a safety
//! comment stands for that.

/// `[f(0), f(1), f(2), f(3)]`, unrolled for certain.
macro_rules! four {
    (|$index:ident| $value:expr) => {
        [four!($index 0 $value), four!($index 1 $value), four!($index 2 $value), four!($index 3 $value)]
    };
    ($index:ident $number:literal $value:expr) => {{
        let $index: usize = $number;
        $value
    }};
}

pub mod attention;
#[cfg(target_arch = "aarch64")]
mod neon;
pub mod panels;
#[cfg(test)]
mod product_tests;
#[cfg(target_arch = "aarch64")]
pub mod products;
pub mod rows;

/// The bits of an IEEE half.
pub type Half = u16;
