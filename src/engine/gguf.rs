//! Writing and quantising GGUF files, and reading their keys.

use super::{c_path, cpu, sys};
use anyhow::{Result, ensure};
use std::{ffi::CString, path::Path};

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
    Q4KM,
    Q8_0,
    F16,
}

/// The start of a GGUF file. The caller appends the tensors' data, in the order they were added.
pub struct Header(*mut sys::gguf_context);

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

    pub fn floats(&self, key: &str) -> Result<Vec<f32>> {
        // SAFETY: ggml aborts on a key of another type, so that is checked first. The values are
        // copied while `self` owns them.
        unsafe {
            let id = sys::gguf_find_key(self.0, CString::new(key)?.as_ptr());
            let floats = id >= 0
                && sys::gguf_get_kv_type(self.0, id) == sys::GGUF_TYPE_ARRAY
                && sys::gguf_get_arr_type(self.0, id) == sys::GGUF_TYPE_FLOAT32
                && sys::gguf_get_arr_n(self.0, id) > 0;
            ensure!(floats, "it has no {key}");
            let values = sys::gguf_get_arr_data(self.0, id).cast();
            Ok(std::slice::from_raw_parts(values, sys::gguf_get_arr_n(self.0, id)).to_vec())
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

    /// Announces a tensor of F16 or F32 values. `shape` starts with the outermost dimension.
    pub fn add_tensor(&mut self, name: &str, shape: &[usize], half: bool) -> Result<()> {
        ensure!((1..=4).contains(&shape.len()) && !shape.contains(&0), "{name} has no valid shape");
        let name = CString::new(name)?;
        let sizes: Vec<_> = shape.iter().rev().map(|size| *size as i64).collect();
        let kind = if half { sys::GGML_TYPE_F16 } else { sys::GGML_TYPE_F32 };
        // SAFETY: ggml aborts on a repeated name, so that is checked first. The scratch context has
        // room for the one description, which is copied before the context is freed.
        unsafe {
            ensure!(sys::gguf_find_tensor(self.0, name.as_ptr()) < 0, "{name:?} occurs twice");
            let scratch = sys::ggml_init(sys::ggml_init_params {
                mem_size: sys::ggml_tensor_overhead(),
                mem_buffer: std::ptr::null_mut(),
                no_alloc: true,
            });
            let tensor = sys::ggml_new_tensor(scratch, kind, sizes.len() as i32, sizes.as_ptr());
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
