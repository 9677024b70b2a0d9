//! What training has added to a pinned model. `training/train.py` writes it, as safetensors.
//!
//! It holds two thin matrices, `up` and `down`, for each of the model's own, to which their product is
//! added. Beside them stand the heads, with their labels or the two linear models that calibrate them.

use super::{convert::ggml_name, weights::floats};
use crate::base::cache::Cache;
use crate::engine::{Heads, Layer, Model, dot, gguf::Header, heartbeat, largest, softmax};
use anyhow::{Context, Result, ensure};
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, de::DeserializeOwned};
use std::path::Path;

const VERSION: u32 = 2;

pub struct Difference<'a> {
    tensors: SafeTensors<'a>,
    about: About,
    checksum: u32,
}

#[derive(Deserialize)]
struct About {
    version: u32,
    /// The name of the pinned model.
    base: String,
    #[serde(default)]
    features: Vec<String>,
    /// By head.
    #[serde(default)]
    labels: serde_json::Value,
}

/// A layer that tags a word, with what each of its outputs stands for.
pub struct Head<Label> {
    pub layer: Layer,
    pub labels: Vec<Label>,
}

impl<Label> Head<Label> {
    /// That of the labels that are wanted, together.
    pub fn probability(&self, state: &[f32], is_wanted: impl Fn(&Label) -> bool) -> f32 {
        let each = softmax(self.layer.apply(state).collect()).into_iter().zip(&self.labels);
        each.filter(|it| is_wanted(it.1)).map(|it| it.0).sum()
    }

    /// The likeliest of the labels that are allowed, of which there must be one, with its share among those.
    pub fn likeliest(&self, state: &[f32], is_allowed: impl Fn(&Label) -> bool) -> (&Label, f32) {
        let each = self.labels.iter().zip(self.layer.apply(state)).filter(|it| is_allowed(it.0));
        let (labels, logits): (Vec<_>, Vec<_>) = each.unzip();
        let best = largest(&logits) as usize;
        (labels[best], softmax(logits)[best])
    }
}

impl<'a> Difference<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let (_, header) = SafeTensors::read_metadata(bytes)?;
        let about = header.metadata().as_ref().and_then(|all| all.get("piwit"));
        let about: About = serde_json::from_str(about.context("it is not piwit's")?)?;
        ensure!(about.version == VERSION, "it has version {}", about.version);
        Ok(Self {
            tensors: SafeTensors::deserialize(bytes)?,
            about,
            checksum: crc32fast::hash(bytes),
        })
    }

    pub fn base(&self) -> &str {
        &self.about.base
    }

    /// The weights of `merit` and of `trust`, if they were fitted on just these features.
    pub fn calibration(&self, features: &[&str]) -> Result<[Vec<f32>; 2]> {
        let fitted = &self.about.features;
        ensure!(fitted == features, "it was calibrated on {fitted:?}; run scripts/train");
        Ok([self.values("merit")?, self.values("trust")?])
    }

    pub fn layer(&self, name: &str) -> Result<Layer> {
        let [weights, biases] = ["weight", "bias"].map(|it| self.values(&format!("{name}.{it}")));
        Ok(Layer { weights: weights?, biases: biases? })
    }

    /// One of those for tagging.
    pub fn head<Label: DeserializeOwned>(&self, name: &str) -> Result<Head<Label>> {
        Ok(Head { layer: self.layer(name)?, labels: Vec::deserialize(&self.about.labels[name])? })
    }

    /// The same for one whose labels are "yes" and "no".
    pub fn switch(&self, name: &str) -> Result<Head<bool>> {
        let Head::<String> { layer, labels } = self.head(name)?;
        Ok(Head { layer, labels: labels.iter().map(|it| it == "yes").collect() })
    }

    /// The same for one that also has the label "no".
    pub fn optional_head<Label: DeserializeOwned>(
        &self,
        name: &str,
    ) -> Result<Head<Option<Label>>> {
        let Head::<serde_json::Value> { layer, labels } = self.head(name)?;
        let labels =
            labels.iter().map(|it| (it != "no").then(|| Label::deserialize(it)).transpose());
        Ok(Head { layer, labels: labels.collect::<Result<_, _>>()? })
    }

    /// Those for choosing among options.
    pub fn heads(&self) -> Result<Heads> {
        let [pooler, fit, flag, pick] = ["pooler", "fit", "flag", "pick"].map(|it| self.layer(it));
        Ok(Heads { pooler: pooler?, fit: fit?, flag: flag?, pick: pick? })
    }

    /// `file` is where the model was loaded from. The sums are cached, since rounding them takes seconds.
    pub fn add_to(&self, model: &mut Model, file: &Path, cache: &Cache) -> Result<()> {
        let header = Header::read(file)?;
        for matrix in self.tensors.names().into_iter().filter_map(|name| name.strip_suffix(".up")) {
            let name = ggml_name(&format!("{matrix}.weight"))?;
            let key = format!("trained {} {} {name}", model.id(), self.checksum);
            let add = || {
                let [up, down] = ["up", "down"].map(|it| self.values(&format!("{matrix}.{it}")));
                model
                    .changed_matrix(&name, &header, |values, width| {
                        add_product(values, width, &up?, &down?)
                    })
                    .inspect(|sum| cache.put(&key, sum))
            };
            let sum = cache.get(&key).map_or_else(add, Ok)?;
            model.set_matrix(&name, sum)?;
            heartbeat();
        }
        Ok(())
    }

    fn values(&self, name: &str) -> Result<Vec<f32>> {
        let tensor = self.tensors.tensor(name)?;
        if tensor.dtype() != Dtype::I8 {
            return floats(tensor.data(), tensor.dtype());
        }
        let scale = self.values(&format!("{name}.scale"))?[0];
        Ok(tensor.data().iter().map(|byte| f32::from(byte.cast_signed()) * scale).collect())
    }
}

/// Adds `up` times `down` to a matrix. All are given row after row.
fn add_product(matrix: &mut [f32], width: usize, up: &[f32], down: &[f32]) -> Result<()> {
    let rank = down.len() / width;
    let fits = rank > 0 && down.len() == rank * width && up.len() * width == matrix.len() * rank;
    ensure!(fits, "it has another shape than what was trained");
    let columns =
        Vec::from_iter((0..width).flat_map(|at| down[at..].iter().step_by(width).copied()));
    for (row, factors) in matrix.chunks_mut(width).zip(up.chunks(rank)) {
        row.iter_mut()
            .zip(columns.chunks(rank))
            .for_each(|(value, column)| *value += dot(factors, column));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_added_only_to_a_matrix_of_its_shape() {
        let (up, down) = ([1.0, 0.0, 2.0, 3.0], [1.0, 2.0, 3.0, 10.0, 20.0, 30.0]);
        let mut matrix = [0.5; 6];
        add_product(&mut matrix, 3, &up, &down).unwrap();
        assert_eq!(matrix, [1.5, 2.5, 3.5, 32.5, 64.5, 96.5]);
        assert!(add_product(&mut [0.0; 9], 3, &up, &down).is_err());
    }
}
