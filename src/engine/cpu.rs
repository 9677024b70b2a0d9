//! Starts the library, on the fastest CPU path that this machine can run.

use super::sys;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{Mutex, OnceLock};

// The two copies of ggml's CPU backend, named by build.rs.
unsafe extern "C" {
    fn piwit_plain_ggml_backend_cpu_reg() -> sys::ggml_backend_reg_t;
    fn piwit_fast_ggml_backend_cpu_reg() -> sys::ggml_backend_reg_t;
}

/// ggml's only way into its CPU backend. With this defined, its own copy is never linked.
#[unsafe(no_mangle)]
extern "C" fn ggml_backend_cpu_reg() -> sys::ggml_backend_reg_t {
    // SAFETY: the fast copy is entered only when the CPU has all that it was built for.
    unsafe {
        if runs_fast_path() {
            piwit_fast_ggml_backend_cpu_reg()
        } else {
            piwit_plain_ggml_backend_cpu_reg()
        }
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
