//! A loaded GGUF file.

use super::{c_path, cpu, head::Head, heartbeat, pool::Pool, sys, vocab::Vocab};
use anyhow::{Context as _, Result};
use sha2::{Digest, Sha256};
use std::ffi::{CStr, c_void};
use std::{fs, path::Path, ptr::NonNull, rc::Rc};

/// Weights and vocabulary. Contexts share it, on the one thread that owns them.
pub struct Model {
    pub(super) raw: NonNull<sys::llama_model>,
    pub(super) pool: Rc<Pool>,
    /// Only a language model has one.
    pub(super) head: Option<Head>,
    id: String,
}

impl Model {
    pub fn load(path: &Path, threads: usize) -> Result<Rc<Self>> {
        cpu::cpu_path();
        let file = fs::metadata(path)?;
        let identity = format!("{:?} {} {:?}", path.file_name(), file.len(), file.modified()?);
        let name = c_path(path)?;
        // SAFETY: the path outlives the call, and the callback uses none of its arguments.
        let raw = unsafe {
            let mut params = sys::llama_model_default_params();
            // A mapping would stay in memory beside the repacked weights, and would turn a file
            // that is replaced under us into a crash.
            params.load_mode = sys::LLAMA_LOAD_MODE_NONE;
            params.progress_callback = Some(tensor_loaded);
            sys::llama_model_load_from_file(name.as_ptr(), params)
        };
        let mut model = Self {
            raw: NonNull::new(raw).with_context(cpu::take_error)?,
            pool: Pool::shared(threads.try_into()?),
            head: None,
            id: hex::encode(&Sha256::digest(identity)[..8]),
        };
        if model.chat_template().is_some() {
            model.head = Head::open(path)?;
        }
        Ok(Rc::new(model))
    }

    /// The bytes of weights that writing one token reads: all but the table of token embeddings.
    pub fn bytes_per_token(&self) -> u64 {
        // SAFETY: the model is loaded.
        let all = unsafe { sys::llama_model_size(self.raw.as_ptr()) };
        all - self.head.as_ref().map_or(0, |head| head.unread_bytes)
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

    pub(super) fn width(&self) -> usize {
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

unsafe extern "C" fn tensor_loaded(_: f32, _: *mut c_void) -> bool {
    heartbeat();
    true
}
