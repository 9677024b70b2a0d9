//! ggml and llama.cpp, in-process. This is the only module with unsafe code: it calls C, and uses SIMD instructions.

#![allow(unsafe_code)]

mod batch;
mod chat;
mod choose;
mod context;
mod cpu;
mod embed;
mod encoder;
mod generate;
pub mod gguf;
mod hook;
mod likelihood;
mod lookup;
mod model;
mod pace;
mod packing;
mod pages;
mod patch;
mod pool;
mod prefix;
mod raw;
mod reader;
#[cfg(test)]
mod recurrent_tests;
mod source;
mod states;
mod sweep;
mod tap;
#[cfg(test)]
mod tests;
mod vocab;

pub use chat::{Chat, Message, Role, ThoughtMarks};
pub use choose::{log_sum_exp, sigmoid, softmax};
pub use context::Context;
pub use cpu::{Kernels, choose_kernels, cpu_path, kernels};
pub use embed::{Embedder, Embedding, dot};
pub use generate::{Foresight, largest};
pub use model::{Model, side_by_side};
pub use pace::{Cancelled, Pace, Trace, Usage, heartbeat, pulse};
pub use prefix::Prefix;
pub use reader::{Heads, Layer, Reader, Reading};
pub use vocab::Token;

use llama_cpp_sys_2 as sys;

fn c_path(path: &std::path::Path) -> anyhow::Result<std::ffi::CString> {
    Ok(std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?)
}
