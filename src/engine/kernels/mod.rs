//! Our own NEON kernels. They use only what a Cortex-A72 has: no `sdot`, and no fp16 arithmetic.
//!
//! They work on ggml's blocks as they stand in the file, and know nothing else of ggml. So
//! `tests/kernels` can build them for aarch64 without building llama.cpp.

#![cfg(target_arch = "aarch64")]

mod attention;
mod inputs;
mod neon;
mod product;
mod q4_k;
mod q6_k;
mod short_blocks;
#[cfg(test)]
mod tests;

pub use attention::{Attention, QUERIES, Rows};
pub use product::{PANEL, Weights, multiply};
pub use q4_k::Q4K;
pub use q6_k::Q6K;
pub use short_blocks::{Q4_0, Q8_0};
