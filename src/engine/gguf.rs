//! Writing and quantising GGUF files, and reading their keys.

use super::{c_path, cpu, sys};
use anyhow::{Result, ensure};
use std::ffi::{CStr, CString};
use std::{ops::Range, path::Path};

/// Each tensor's data is padded to a multiple of this.
pub const ALIGNMENT: usize = 32;

pub enum Meta {
    Bool(bool),
    U32(u32),
    F32(f32),
    Text(String),
    Texts(Vec<String>),
    I32s(Vec<i32>),
    F32s(Vec<f32>),
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Quant {
    Q4_0,
    #[serde(alias = "q4_k_m")]
    #[value(name = "q4_k_m", alias = "q4km")]
    Q4KM,
    Q8_0,
    F16,
}

/// How a tensor's values are stored.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum Kind {
    F32 = sys::GGML_TYPE_F32,
    F16 = sys::GGML_TYPE_F16,
    Q4K = sys::GGML_TYPE_Q4_K,
    Q6K = sys::GGML_TYPE_Q6_K,
}

impl Kind {
    /// The bytes of 256 values, which are a whole number of blocks in any kind.
    pub fn encode(self, values: &[f32; 256]) -> Vec<u8> {
        let kind = self as sys::ggml_type;
        // SAFETY: the buffer has the size that ggml asks for.
        unsafe {
            let mut bytes = vec![0u8; sys::ggml_row_size(kind, 256)];
            sys::ggml_quantize_chunk(
                kind,
                values.as_ptr(),
                bytes.as_mut_ptr().cast(),
                0,
                1,
                256,
                std::ptr::null(),
            );
            bytes
        }
    }
}

/// The start of a GGUF file. The caller appends the tensors' data, in the order they were added.
pub struct Header(*mut sys::gguf_context);

// SAFETY: ggml ties a header to no thread.
unsafe impl Send for Header {}

impl Header {
    pub fn new() -> Self {
        // SAFETY: this only allocates.
        Self(unsafe { sys::gguf_init_empty() })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let params = sys::gguf_init_params { no_alloc: true, ctx: std::ptr::null_mut() };
        // SAFETY: the path outlives the call.
        let gguf = unsafe { sys::gguf_init_from_file(c_path(path)?.as_ptr(), params) };
        ensure!(!gguf.is_null(), "it is not a GGUF file");
        Ok(Self(gguf))
    }

    /// A tensor's type, and where its data stands in the file.
    pub(super) fn tensor(&self, name: &CStr) -> Option<(sys::ggml_type, Range<u64>)> {
        // SAFETY: the number is checked before it is used.
        unsafe {
            let id = Some(sys::gguf_find_tensor(self.0, name.as_ptr())).filter(|id| *id >= 0)?;
            let start = sys::gguf_get_data_offset(self.0) + sys::gguf_get_tensor_offset(self.0, id);
            let end = start.saturating_add(sys::gguf_get_tensor_size(self.0, id));
            Some((sys::gguf_get_tensor_type(self.0, id), start as u64..end as u64))
        }
    }

    pub fn has(&self, key: &CStr) -> bool {
        // SAFETY: the key outlives the call.
        unsafe { sys::gguf_find_key(self.0, key.as_ptr()) >= 0 }
    }

    /// How long the file must be to hold all its tensors.
    pub fn file_bytes(&self) -> u64 {
        // SAFETY: each number is below the count.
        unsafe {
            let end = |id| {
                sys::gguf_get_tensor_offset(self.0, id)
                    .saturating_add(sys::gguf_get_tensor_size(self.0, id))
            };
            let last = (0..sys::gguf_get_n_tensors(self.0)).map(end).max().unwrap_or_default();
            sys::gguf_get_data_offset(self.0).saturating_add(last) as u64
        }
    }

    pub fn texts(&self, key: &str) -> Result<Vec<String>> {
        let (id, count) = self.array(key, sys::GGUF_TYPE_STRING)?;
        // SAFETY: the key holds so many C strings, which are copied while `self` owns them.
        let text = |at| unsafe { CStr::from_ptr(sys::gguf_get_arr_str(self.0, id, at)) };
        Ok((0..count).map(|at| text(at).to_string_lossy().into_owned()).collect())
    }

    /// The number and length of an array. ggml aborts when one is read as another type.
    fn array(&self, key: &str, kind: sys::gguf_type) -> Result<(i64, usize)> {
        // SAFETY: each call is made only once the one before has shown it to be valid.
        unsafe {
            let id = sys::gguf_find_key(self.0, CString::new(key)?.as_ptr());
            let found = id >= 0
                && sys::gguf_get_kv_type(self.0, id) == sys::GGUF_TYPE_ARRAY
                && sys::gguf_get_arr_type(self.0, id) == kind
                && sys::gguf_get_arr_n(self.0, id) > 0;
            ensure!(found, "it has no {key}");
            Ok((id, sys::gguf_get_arr_n(self.0, id)))
        }
    }

    pub fn set(&mut self, key: &str, value: Meta) -> Result<()> {
        let key = CString::new(key)?;
        let (gguf, key) = (self.0, key.as_ptr());
        // SAFETY: each call copies its arguments, and each array is passed with its length.
        unsafe {
            match value {
                Meta::Bool(value) => sys::gguf_set_val_bool(gguf, key, value),
                Meta::U32(value) => sys::gguf_set_val_u32(gguf, key, value),
                Meta::F32(value) => sys::gguf_set_val_f32(gguf, key, value),
                Meta::Text(text) => sys::gguf_set_val_str(gguf, key, CString::new(text)?.as_ptr()),
                Meta::Texts(texts) => {
                    let owned =
                        texts.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>()?;
                    let mut pointers: Vec<_> = owned.iter().map(|text| text.as_ptr()).collect();
                    sys::gguf_set_arr_str(gguf, key, pointers.as_mut_ptr(), pointers.len());
                }
                Meta::I32s(all) => {
                    let kind = sys::GGUF_TYPE_INT32;
                    sys::gguf_set_arr_data(gguf, key, kind, all.as_ptr().cast(), all.len());
                }
                Meta::F32s(all) => {
                    let kind = sys::GGUF_TYPE_FLOAT32;
                    sys::gguf_set_arr_data(gguf, key, kind, all.as_ptr().cast(), all.len());
                }
            }
        }
        Ok(())
    }

    /// Announces a tensor. `shape` starts with the outermost dimension.
    pub fn add_tensor(&mut self, name: &str, shape: &[usize], kind: Kind) -> Result<()> {
        ensure!((1..=4).contains(&shape.len()) && !shape.contains(&0), "{name} has no valid shape");
        let name = CString::new(name)?;
        let sizes: Vec<_> = shape.iter().rev().map(|size| *size as i64).collect();
        // SAFETY: ggml aborts on a repeated name, so that is checked first. The scratch context has
        // room for the one description, which is copied before the context is freed.
        unsafe {
            ensure!(sys::gguf_find_tensor(self.0, name.as_ptr()) < 0, "{name:?} occurs twice");
            let scratch = sys::ggml_init(sys::ggml_init_params {
                mem_size: sys::ggml_tensor_overhead(),
                mem_buffer: std::ptr::null_mut(),
                no_alloc: true,
            });
            let tensor = sys::ggml_new_tensor(
                scratch,
                kind as sys::ggml_type,
                sizes.len() as i32,
                sizes.as_ptr(),
            );
            sys::gguf_add_tensor(self.0, sys::ggml_set_name(tensor, name.as_ptr()));
            sys::ggml_free(scratch);
        }
        Ok(())
    }

    pub fn bytes(&self) -> Vec<u8> {
        // SAFETY: the buffer has the size that ggml asks for.
        unsafe {
            let mut bytes = vec![0u8; sys::gguf_get_meta_size(self.0)];
            sys::gguf_get_meta_data(self.0, bytes.as_mut_ptr().cast());
            bytes
        }
    }
}

impl Drop for Header {
    fn drop(&mut self) {
        // SAFETY: `self` is the only owner.
        unsafe { sys::gguf_free(self.0) }
    }
}

pub fn quantize(from: &Path, to: &Path, quant: Quant) -> Result<()> {
    cpu::cpu_path();
    let (from, to) = (c_path(from)?, c_path(to)?);
    // SAFETY: the paths and parameters outlive the call.
    let status = unsafe {
        let mut params = sys::llama_model_quantize_default_params();
        params.max_buf_size = 256 << 20;
        params.ftype = match quant {
            Quant::Q4_0 => sys::LLAMA_FTYPE_MOSTLY_Q4_0,
            Quant::Q4KM => sys::LLAMA_FTYPE_MOSTLY_Q4_K_M,
            Quant::Q8_0 => sys::LLAMA_FTYPE_MOSTLY_Q8_0,
            Quant::F16 => sys::LLAMA_FTYPE_MOSTLY_F16,
        };
        sys::llama_model_quantize(from.as_ptr(), to.as_ptr(), &params)
    };
    ensure!(status == 0, "quantising failed: {}", cpu::take_error());
    Ok(())
}
