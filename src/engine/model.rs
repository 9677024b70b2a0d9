//! A loaded GGUF file.

use super::{c_path, cpu, gguf::Header, heartbeat, lookup::Lookup, sys, vocab::Vocab};
use super::{hook::LIKELY_ROWS, packing, source::Source, sweep::Sweep};
use anyhow::{Context as _, Result};
use sha2::{Digest, Sha256};
use std::ffi::{CStr, c_void};
use std::{panic::resume_unwind, path::Path, ptr::NonNull, thread};

/// Weights and vocabulary. Contexts share it, on the one thread that owns them.
pub struct Model {
    pub(super) raw: NonNull<sys::llama_model>,
    pub(super) threads: i32,
    pub(super) source: Source,
    pub(super) lookup: Option<Lookup>,
    id: String,
}

// SAFETY: a model that no context uses yet belongs to no thread. Contexts take an `Rc` of it, which
// keeps it on theirs.
unsafe impl Send for Model {}

impl Model {
    pub fn load(path: &Path, threads: usize) -> Result<Self> {
        Self::load_with(path, threads, true)
    }

    /// Unless `keep_cached`, the page cache keeps only the parts of the file that requests read.
    pub fn load_with(path: &Path, threads: usize, keep_cached: bool) -> Result<Self> {
        cpu::cpu_path();
        let (threads, source, name) = (threads.try_into()?, Source::open(path)?, c_path(path)?);
        let identity = format!("{:?} {} {:?}", path.file_name(), source.stamp.0, source.stamp.1);
        // A header that can't be read fails below, where llama.cpp says why.
        let early = (!keep_cached).then(|| Header::read(path));
        let sweep = early.iter().flatten().next().map(|header| Sweep::new(&source, header));
        // SAFETY: the path and the sweep outlive the call, which calls back on this thread.
        let load = || unsafe {
            let mut params = sys::llama_model_default_params();
            // A mapping would stay in memory beside the repacked weights, and would turn a file
            // that is written over into a crash.
            params.load_mode = sys::LLAMA_LOAD_MODE_NONE;
            params.use_extra_bufts = cpu::kernels() == cpu::Kernels::Ggml;
            params.progress_callback = Some(tensor_loaded);
            params.progress_callback_user_data = (&raw const sweep).cast_mut().cast();
            sys::llama_model_load_from_file(name.as_ptr(), params)
        };
        let (raw, header) = side_by_side(load, || early.unwrap_or_else(|| Header::read(path)));
        let raw = NonNull::new(raw).with_context(cpu::take_error)?;
        let id = hex::encode(&Sha256::digest(identity)[..8]);
        let mut model = Self { raw, threads, source, lookup: None, id };
        let header = header?;
        if cpu::kernels() == cpu::Kernels::Piwit {
            // SAFETY: the model has just been read.
            unsafe { packing::pack(raw.as_ptr(), model.threads()) };
        }
        // SAFETY: the model was read as the header says and owns the result, and `Raw::decode` fetches.
        model.lookup = unsafe { Lookup::new(raw.as_ptr(), &header) };
        drop(header);
        // glibc would keep what loading a vocabulary and repacking leave behind.
        // SAFETY: this frees only what is not in use.
        #[cfg(target_env = "gnu")]
        unsafe {
            libc::malloc_trim(0)
        };
        Ok(model)
    }

    /// The bytes of weights that writing one token reads.
    pub fn bytes_per_token(&self) -> u64 {
        // SAFETY: the model is loaded.
        let (all, head) =
            unsafe { (sys::llama_model_size(self.raw.as_ptr()), packing::head(self.raw.as_ptr())) };
        let spared = head.and_then(|head| {
            let kernel = packing::kernel_of(head).filter(|it| it.estimate.is_some())?;
            let rows = head.ne[1] as f64 * kernel.layout.share_of_bulk() - LIKELY_ROWS as f64;
            Some((rows * head.nb[1] as f64) as u64)
        });
        all - self.lookup.as_ref().map_or(0, Lookup::bytes) as u64 - spared.unwrap_or(0)
    }

    pub fn threads(&self) -> usize {
        self.threads as usize
    }

    pub fn parameters(&self) -> u64 {
        // SAFETY: the model is loaded.
        unsafe { sys::llama_model_n_params(self.raw.as_ptr()) }
    }

    /// Changes when the file does. Whatever is derived from the model is stored under it.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn vocab(&self) -> Vocab<'_> {
        // SAFETY: the model is loaded, and `Vocab` borrows it.
        unsafe { Vocab::new(sys::llama_model_get_vocab(self.raw.as_ptr())) }
    }

    pub(super) fn chat_template(&self) -> Option<String> {
        // SAFETY: the result is null or a C string that the model owns.
        unsafe {
            let text = sys::llama_model_chat_template(self.raw.as_ptr(), std::ptr::null());
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    }

    /// Whether some layers keep a running state, which can't be cut back or shared by branches.
    pub(super) fn is_recurrent(&self) -> bool {
        let raw = self.raw.as_ptr();
        // SAFETY: the model is loaded.
        unsafe { sys::llama_model_is_recurrent(raw) || sys::llama_model_is_hybrid(raw) }
    }

    pub fn layers(&self) -> usize {
        // SAFETY: the model is loaded.
        unsafe { sys::llama_model_n_layer(self.raw.as_ptr()) as usize }
    }

    /// The length of a hidden state.
    pub fn width(&self) -> usize {
        // SAFETY: the model is loaded.
        unsafe { sys::llama_model_n_embd_out(self.raw.as_ptr()) as usize }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: every context holds an `Rc` of its model, so none is left.
        unsafe { sys::llama_model_free(self.raw.as_ptr()) }
    }
}

/// Runs `beside` on a thread of its own meanwhile. Loading a model keeps only one core busy.
pub fn side_by_side<A, B: Send>(
    here: impl FnOnce() -> A,
    beside: impl FnOnce() -> B + Send,
) -> (A, B) {
    thread::scope(|scope| {
        let beside = scope.spawn(beside);
        (here(), beside.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

unsafe extern "C" fn tensor_loaded(loaded: f32, sweep: *mut c_void) -> bool {
    heartbeat();
    // SAFETY: `load_with` passes this type, and is still waiting for the load.
    if let Some(sweep) = unsafe { &*sweep.cast::<Option<Sweep>>() } {
        sweep.follow(loaded);
    }
    true
}
