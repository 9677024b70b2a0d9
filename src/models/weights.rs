//! Reads tensors from safetensors files a few rows at a time, so that a Pi can convert a model.

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use safetensors::{Dtype, tensor::Metadata};
use std::fs::{self, File};
use std::{os::unix::fs::FileExt, path::Path, rc::Rc};

const MAX_HEADER: u64 = 100 << 20;

pub struct Tensor {
    pub name: String,
    pub shape: Vec<usize>,
    dtype: Dtype,
    file: Rc<File>,
    offset: u64,
}

/// The tensors of every `.safetensors` file in a folder, sorted by name.
pub fn list(folder: &Path) -> Result<Vec<Tensor>> {
    let mut tensors = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "safetensors") {
            tensors
                .extend(in_file(&path).with_context(|| format!("{} is damaged", path.display()))?);
        }
    }
    ensure!(!tensors.is_empty(), "it has no .safetensors file");
    tensors.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tensors)
}

fn in_file(path: &Path) -> Result<Vec<Tensor>> {
    let file = Rc::new(File::open(path)?);
    let mut length = [0; 8];
    file.read_exact_at(&mut length, 0)?;
    let length = u64::from_le_bytes(length);
    ensure!(length <= MAX_HEADER, "it has no safetensors header");
    let mut header = vec![0; length as usize];
    file.read_exact_at(&mut header, 8)?;
    let header: Metadata = serde_json::from_slice(&header)?;
    ensure!(8 + length + header.data_len() as u64 <= file.metadata()?.len(), "it is cut short");
    let tensors = header.tensors().into_iter().map(|(name, info)| Tensor {
        name,
        shape: info.shape.clone(),
        dtype: info.dtype,
        file: file.clone(),
        offset: 8 + length + info.data_offsets.0 as u64,
    });
    Ok(tensors.collect())
}

impl Tensor {
    pub fn rows(&self) -> usize {
        self.shape.iter().rev().skip(1).product()
    }

    pub fn row(&self, row: usize) -> Result<Vec<f32>> {
        let size = self.dtype.bitsize() / 8;
        let mut bytes = vec![0; self.shape.last().unwrap_or(&1) * size];
        let offset = self.offset + (row * bytes.len()) as u64;
        self.file.read_exact_at(&mut bytes, offset)?;
        floats(&bytes, self.dtype).with_context(|| self.name.clone())
    }
}

pub fn floats(bytes: &[u8], dtype: Dtype) -> Result<Vec<f32>> {
    let pairs = bytes.as_chunks().0.iter();
    Ok(match dtype {
        Dtype::F32 => bytes.as_chunks().0.iter().map(|b| f32::from_le_bytes(*b)).collect(),
        Dtype::F16 => pairs.map(|b| f16::from_le_bytes(*b).into()).collect(),
        Dtype::BF16 => pairs.map(|b| bf16::from_le_bytes(*b).into()).collect(),
        other => bail!("it is {other:?}; only F32, F16 and BF16 can be converted"),
    })
}
