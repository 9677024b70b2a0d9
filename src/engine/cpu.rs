//! Starts the library, on the fastest CPU path that this machine can run.

use super::sys::{self, ggml_tensor, ggml_threadpool_t};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Once, OnceLock};

/// Declares `Backend`, and one for each copy of ggml's CPU backend, whose symbols build.rs renames.
macro_rules! backends {
    ($($field:ident = $symbol:literal ($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub(super) struct Backend {
            pub name: &'static str,
            $(pub $field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        macro_rules! copy {
            ($name:literal) => {{
                unsafe extern "C" {
                    $(#[link_name = concat!("piwit_", $name, "_", $symbol)]
                    fn $field($(_: $argument),*) $(-> $result)?;)*
                }
                &Backend { name: $name, $($field),* }
            }};
        }
    };
}

backends! {
    register = "ggml_backend_cpu_reg"() -> sys::ggml_backend_reg_t;
    new_pool = "ggml_threadpool_new"(*mut sys::ggml_threadpool_params) -> ggml_threadpool_t;
    free_pool = "ggml_threadpool_free"(ggml_threadpool_t);
    barrier = "ggml_barrier"(ggml_threadpool_t);
    chunk_set = "ggml_threadpool_chunk_set"(ggml_threadpool_t, c_int);
    chunk_add = "ggml_threadpool_chunk_add"(ggml_threadpool_t, c_int) -> c_int;
    extra_work_size = "ggml_cpu_extra_work_size"(c_int, *const ggml_tensor, *mut usize) -> bool;
    extra_compute_forward = "ggml_cpu_extra_compute_forward"(*mut c_void, *const ggml_tensor) -> bool;
}

/// The fastest copy for which the CPU has all that build.rs asks of the compiler.
#[cfg(target_arch = "aarch64")]
pub(super) fn backend() -> &'static Backend {
    use std::arch::is_aarch64_feature_detected as has;
    if has!("dotprod") && has!("fp16") && has!("lse") && has!("rdm") {
        copy!("dotprod")
    } else {
        copy!("neon")
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) fn backend() -> &'static Backend {
    use std::arch::is_x86_feature_detected as has;
    if !(has!("avx2") && has!("bmi2") && has!("fma") && has!("f16c")) {
        copy!("sse2")
    } else if has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl") {
        copy!("avx512")
    } else {
        copy!("avx2")
    }
}

/// ggml's only way into its CPU backend. With this defined, its own copy is never linked.
#[unsafe(no_mangle)]
extern "C" fn ggml_backend_cpu_reg() -> sys::ggml_backend_reg_t {
    // SAFETY: this copy suits the CPU.
    unsafe { (backend().register)() }
}

/// Whose kernels do the heavy work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kernels {
    /// Ours where they are faster, and ggml's for the rest
    #[default]
    Piwit,
    /// Only ggml's
    Ggml,
}

static WANTED: OnceLock<Kernels> = OnceLock::new();

/// This has no effect once a model has run.
pub fn choose_kernels(kernels: Kernels) {
    WANTED.get_or_init(|| kernels);
}

pub fn kernels() -> Kernels {
    *WANTED.get_or_init(Kernels::default)
}

thread_local! {
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Starts the library once, and names its copy: `neon`, `dotprod`, `sse2`, `avx2` or `avx512`.
pub fn cpu_path() -> &'static str {
    static STARTED: Once = Once::new();
    // SAFETY: this runs once, before any other call.
    STARTED.call_once(|| unsafe {
        sys::llama_log_set(Some(forward_log), std::ptr::null_mut());
        sys::llama_backend_init();
    });
    backend().name
}

/// Why the library's last call failed. It says so only in its log, cause first.
pub(super) fn take_error() -> String {
    FIRST_ERROR.take().unwrap_or_else(|| "llama.cpp gave no reason".into())
}

unsafe extern "C" fn forward_log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    // SAFETY: ggml passes a C string that lives for this call.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    log::trace!("{}", text.trim_end());
    if level == sys::GGML_LOG_LEVEL_ERROR {
        FIRST_ERROR.with_borrow_mut(|error| _ = error.get_or_insert_with(|| text.trim().into()));
    }
}
