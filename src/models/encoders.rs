//! What a BERT or RoBERTa model needs on its way to GGUF, beyond the names of its tensors.

use super::{convert::Config, weights::Tensor};
use anyhow::{Context, Result};

/// RoBERTa counts positions from here.
const FIRST_POSITION: usize = 2;

impl Config {
    pub fn is_encoder(&self) -> bool {
        self.model_type != "llama"
    }

    /// llama.cpp gives every token the type of the first text. A model that compares two texts
    /// gets each token a second time instead, with the second type folded in.
    pub fn doubles_vocabulary(&self) -> bool {
        self.architectures.iter().any(|name| name == "BertForSequenceClassification")
    }

    pub fn unused_positions(&self) -> usize {
        if self.model_type == "roberta" { FIRST_POSITION } else { 0 }
    }
}

/// What turns a token of the first text into one of the second.
pub fn second_text_shift(tensors: &[Tensor]) -> Result<Vec<f32>> {
    let types = tensors.iter().find(|tensor| tensor.name.contains("token_type_embeddings"));
    let types = types.filter(|types| types.rows() > 1).context("it has no second token type")?;
    Ok(types.row(1)?.iter().zip(types.row(0)?).map(|(second, first)| second - first).collect())
}
