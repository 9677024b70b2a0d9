//! Starts the library, on the fastest CPU path that this machine can run.

use super::sys::{self, ggml_tensor, ggml_threadpool_t};
use serde::{Deserialize, Serialize};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Mutex, OnceLock};

/// Declares `Backend`, and one for each copy of ggml's CPU backend, whose symbols build.rs renames.
macro_rules! backends {
    ($($name:ident = $symbol:literal ($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[cfg_attr(target_arch = "x86_64", expect(dead_code, reason = "some serve only NEON kernels"))]
        pub(super) struct Backend {
            pub is_fast: bool,
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }
        backends!(PLAIN "piwit_plain_" false $($name $symbol ($($argument),*) ($($result)?))*);
        backends!(FAST "piwit_fast_" true $($name $symbol ($($argument),*) ($($result)?))*);
    };
    ($copy:ident $prefix:literal $is_fast:literal $($name:ident $symbol:literal ($($argument:ty),*) ($($result:ty)?))*) => {
        static $copy: Backend = {
            unsafe extern "C" {
                $(#[link_name = concat!($prefix, $symbol)] fn $name($(_: $argument),*) $(-> $result)?;)*
            }
            Backend { is_fast: $is_fast, $($name),* }
        };
    };
}

backends! {
    register = "ggml_backend_cpu_reg"() -> sys::ggml_backend_reg_t;
    type_traits = "ggml_get_type_traits_cpu"(sys::ggml_type) -> *const sys::ggml_type_traits_cpu;
    new_pool = "ggml_threadpool_new"(*mut sys::ggml_threadpool_params) -> ggml_threadpool_t;
    free_pool = "ggml_threadpool_free"(ggml_threadpool_t);
    barrier = "ggml_barrier"(ggml_threadpool_t);
    chunk_set = "ggml_threadpool_chunk_set"(ggml_threadpool_t, c_int);
    chunk_add = "ggml_threadpool_chunk_add"(ggml_threadpool_t, c_int) -> c_int;
    extra_work_size = "ggml_cpu_extra_work_size"(c_int, *const ggml_tensor, *mut usize) -> bool;
    extra_compute_forward = "ggml_cpu_extra_compute_forward"(*mut c_void, *const ggml_tensor) -> bool;
}

/// The fast copy only if the CPU has all that it was built for.
pub(super) fn backend() -> &'static Backend {
    if runs_fast_path() { &FAST } else { &PLAIN }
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
    /// Our NEON kernels where they are faster, and ggml's for the rest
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

/// The kernels in use. We have none for x86.
pub fn kernels() -> Kernels {
    if cfg!(target_arch = "aarch64") {
        *WANTED.get_or_init(Kernels::default)
    } else {
        Kernels::Ggml
    }
}

static FIRST_ERROR: Mutex<Option<String>> = Mutex::new(None);

/// Starts the library once, and names the kernels in use: `neon`, `dotprod`, `avx2` or `sse2`.
pub fn cpu_path() -> &'static str {
    static PATH: OnceLock<&str> = OnceLock::new();
    PATH.get_or_init(|| {
        // SAFETY: this runs once, before any other call, and the system's description is a C
        // string that is copied at once.
        unsafe {
            sys::llama_log_set(Some(forward_log), std::ptr::null_mut());
            sys::llama_backend_init();
            // Ask the registered backend, so that the report can't differ from what runs.
            let features = CStr::from_ptr(sys::llama_print_system_info()).to_string_lossy();
            [(" DOTPROD = 1", "dotprod"), (" NEON = 1", "neon"), (" AVX2 = 1", "avx2")]
                .into_iter()
                .find(|(feature, _)| features.contains(feature))
                .map_or("sse2", |(_, name)| name)
        }
    })
}

#[cfg(target_arch = "aarch64")]
fn runs_fast_path() -> bool {
    use std::arch::is_aarch64_feature_detected as has;
    has!("dotprod") && has!("fp16") && has!("lse") && has!("rdm")
}

#[cfg(target_arch = "x86_64")]
fn runs_fast_path() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has!("avx2") && has!("bmi2") && has!("fma") && has!("f16c")
}

/// Why the library's last call failed. It says so only in its log, cause first.
pub(super) fn take_error() -> String {
    let error = FIRST_ERROR.lock().ok().and_then(|mut error| error.take());
    error.unwrap_or_else(|| "llama.cpp gave no reason".into())
}

unsafe extern "C" fn forward_log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    // SAFETY: ggml passes a C string that lives for this call.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    log::trace!("{}", text.trim_end());
    if level == sys::GGML_LOG_LEVEL_ERROR
        && let Ok(mut error) = FIRST_ERROR.lock()
    {
        error.get_or_insert_with(|| text.trim().into());
    }
}
