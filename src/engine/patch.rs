//! Changes a loaded model's weights in memory. Its file stays as it is.

use super::{Model, gguf::Header, lookup::get_tensor, packing, sys};
use anyhow::{Context, Result, ensure};
use std::ffi::CString;

impl Model {
    /// Has `change` work on the values of a matrix, row after row, and gives them rounded as they
    /// were stored. `header` is that of the model's file.
    pub fn changed_matrix(
        &self,
        name: &str,
        header: &Header,
        change: impl FnOnce(&mut [f32], usize) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let (missing, tensor) = (|| format!("it has no matrix {name}"), self.matrix(name)?);
        let (kind, place) = header.tensor(&CString::new(name)?).with_context(missing)?;
        // In memory the rows may be interleaved for the CPU, so they are taken from the file.
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.source.read(&mut bytes, place.start)?;
        // SAFETY: the checks make `bytes` just the tensor's size and type, and `values` has room for
        // each of its elements.
        unsafe {
            ensure!(
                (tensor.type_, sys::ggml_nbytes(tensor)) == (kind, bytes.len()),
                "its file has changed"
            );
            let (width, count) = (tensor.ne[0], sys::ggml_nelements(tensor));
            let mut values = vec![0.0; count as usize];
            let to_float = (*sys::ggml_get_type_traits(kind)).to_float.with_context(missing)?;
            to_float(bytes.as_ptr().cast(), values.as_mut_ptr(), count);
            change(&mut values, width as usize)?;
            sys::ggml_quantize_chunk(
                kind,
                values.as_ptr(),
                bytes.as_mut_ptr().cast(),
                0,
                count / width,
                width,
                std::ptr::null(),
            );
        }
        Ok(bytes)
    }

    /// `bytes` are as a file has them, such as those of `changed_matrix`.
    pub fn set_matrix(&mut self, name: &str, mut bytes: Vec<u8>) -> Result<()> {
        let tensor = self.matrix(name)?;
        // SAFETY: `&mut self` shows that no context uses the model, and `bytes` is just the tensor's size.
        unsafe {
            ensure!(sys::ggml_nbytes(tensor) == bytes.len(), "{name} has another size");
            if let Some(kernel) = packing::kernel_of(tensor) {
                kernel.layout.pack(&mut bytes, tensor.nb[1]);
            }
            sys::ggml_backend_tensor_set(
                std::ptr::from_ref(tensor).cast_mut(),
                bytes.as_ptr().cast(),
                0,
                bytes.len(),
            );
        }
        Ok(())
    }

    fn matrix(&self, name: &str) -> Result<&sys::ggml_tensor> {
        // SAFETY: the model is loaded, and owns the tensor.
        unsafe { get_tensor(self.raw.as_ptr(), CString::new(name)?.as_ptr()).as_ref() }
            .with_context(|| format!("it has no matrix {name}"))
    }
}
