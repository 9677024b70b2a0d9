//! A Hugging Face folder with a Llama, BERT or RoBERTa model, to GGUF.

use super::{encoders, tokenizer, weights};
use crate::base::files;
use crate::engine::gguf::{self, Header, Kind, Meta, Quant};
use crate::terminal::progress;
use anyhow::{Context, Result, bail, ensure};
use half::f16;
use serde::{Deserialize, de::DeserializeOwned};
use std::io::{BufWriter, Seek, Write};
use std::path::Path;

/// Hugging Face's names and ggml's. `#` stands for the number of a layer.
const TENSOR_NAMES: &[(&str, &str)] = &[
    ("embed_tokens", "token_embd"),
    ("norm", "output_norm"),
    ("lm_head", "output"),
    ("layers.#.input_layernorm", "blk.#.attn_norm"),
    ("layers.#.self_attn.q_proj", "blk.#.attn_q"),
    ("layers.#.self_attn.k_proj", "blk.#.attn_k"),
    ("layers.#.self_attn.v_proj", "blk.#.attn_v"),
    ("layers.#.self_attn.o_proj", "blk.#.attn_output"),
    ("layers.#.post_attention_layernorm", "blk.#.ffn_norm"),
    ("layers.#.mlp.gate_proj", "blk.#.ffn_gate"),
    ("layers.#.mlp.up_proj", "blk.#.ffn_up"),
    ("layers.#.mlp.down_proj", "blk.#.ffn_down"),
    ("embeddings.word_embeddings", "token_embd"),
    ("embeddings.position_embeddings", "position_embd"),
    ("embeddings.token_type_embeddings", "token_types"),
    ("embeddings.LayerNorm", "token_embd_norm"),
    ("encoder.layer.#.attention.self.query", "blk.#.attn_q"),
    ("encoder.layer.#.attention.self.key", "blk.#.attn_k"),
    ("encoder.layer.#.attention.self.value", "blk.#.attn_v"),
    ("encoder.layer.#.attention.output.dense", "blk.#.attn_output"),
    ("encoder.layer.#.attention.output.LayerNorm", "blk.#.attn_output_norm"),
    ("encoder.layer.#.intermediate.dense", "blk.#.ffn_up"),
    ("encoder.layer.#.output.dense", "blk.#.ffn_down"),
    ("encoder.layer.#.output.LayerNorm", "blk.#.layer_output_norm"),
];
/// Parts of the names of tensors that play no part in inference.
const UNUSED: &[&str] =
    &["position_ids", "pooler.", "cls.", "classifier.", "qa_outputs.", "rotary_emb."];

#[derive(Deserialize)]
pub struct Config {
    pub model_type: String,
    #[serde(default)]
    pub architectures: Vec<String>,
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    max_position_embeddings: u32,
    pub vocab_size: u32,
    pub type_vocab_size: Option<u32>,
    #[serde(alias = "layer_norm_eps")]
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    rope_parameters: Option<Rope>,
}

#[derive(Clone, Default, Deserialize)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    original_max_position_embeddings: Option<f32>,
}

/// Without `quant`, a language model becomes Q4_K_M (Q4_0 if its width rules that out), and an
/// embedding model Q8_0.
pub fn convert(source: &Path, target: &Path, quant: Option<Quant>) -> Result<()> {
    let config: serde_json::Value = read_json(source, "config.json")?;
    let kind = config["model_type"].as_str().unwrap_or("unnamed");
    ensure!(
        ["llama", "bert", "roberta"].contains(&kind),
        "only llama, bert and roberta models can be converted, and this one is {kind}; \
         get it as GGUF and pass `--model FILE.gguf`"
    );
    let config = Config::deserialize(&config).context("config.json")?;
    let (mut header, rope_factors) = describe(&config)?;
    tokenizer::describe(source, &config, &mut header)?;

    let tensors = weights::list(source)?;
    let shift =
        config.doubles_vocabulary().then(|| encoders::second_text_shift(&tensors)).transpose()?;
    let mut plan = Vec::new();
    for tensor in tensors {
        if !UNUSED.iter().any(|part| tensor.name.contains(part)) {
            let name = ggml_name(&tensor.name)?;
            // ggml adds position and type embeddings to F32 values as they are.
            let half = tensor.shape.len() > 1
                && !["position_embd.weight", "token_types.weight"].contains(&name.as_str());
            let rows = match name.as_str() {
                "position_embd.weight" => config.unused_positions()..tensor.rows(),
                "token_embd.weight" if shift.is_some() => 0..2 * tensor.rows(),
                _ => 0..tensor.rows(),
            };
            let mut shape = tensor.shape.clone();
            if let [count, _] = &mut shape[..] {
                *count = rows.len();
            }
            header.add_tensor(&name, &shape, if half { Kind::F16 } else { Kind::F32 })?;
            plan.push((tensor, rows, half));
        }
    }
    if !rope_factors.is_empty() {
        header.add_tensor("rope_freqs.weight", &[rope_factors.len()], Kind::F32)?;
    }

    let unquantised = files::draft_for(target)?;
    let mut out = BufWriter::with_capacity(1 << 20, unquantised.as_file());
    out.write_all(&header.bytes())?;
    let bar = progress::steps("converting", plan.len());
    for (tensor, rows, half) in bar.wrap_iter(plan.into_iter()) {
        let rotated = tensor.name.contains("q_proj") || tensor.name.contains("k_proj");
        let head = config.head_size() as usize;
        if rotated && tensor.shape.len() == 1 {
            let bias = tensor.row(0)?;
            ensure!(bias.len() % head == 0, "{} does not fit config.json", tensor.name);
            let bias: Vec<_> = (0..bias.len()).map(|at| bias[rope_source(at, head)]).collect();
            write_values(&mut out, &bias, half)?;
        } else {
            for row in rows {
                let row = if rotated { rope_source(row, head) } else { row };
                let mut values = tensor.row(row % tensor.rows())?;
                if let Some(shift) = shift.as_ref().filter(|_| row >= tensor.rows()) {
                    values.iter_mut().zip(shift).for_each(|(value, shift)| *value += shift);
                }
                write_values(&mut out, &values, half)?;
            }
        }
        pad(&mut out)?;
    }
    write_values(&mut out, &rope_factors, false)?;
    pad(&mut out)?;
    out.flush()?;
    bar.finish_and_clear();

    let usual = match (config.is_encoder(), config.hidden_size % 256) {
        (true, _) => Quant::Q8_0,
        (_, 0) => Quant::Q4KM,
        _ => Quant::Q4_0,
    };
    gguf::quantize(unquantised.path(), target, quant.unwrap_or(usual))
}

pub fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    serde_json::from_str(&files::read_text(&folder.join(name), 64 << 20)?).context(name.to_owned())
}

impl Config {
    fn head_size(&self) -> u32 {
        self.head_dim.or(self.hidden_size.checked_div(self.num_attention_heads)).unwrap_or(0)
    }
}

/// The model's shape as GGUF keys, and the factors of a scaled rope, if it has one.
pub fn describe(config: &Config) -> Result<(Header, Vec<f32>)> {
    let (kind, head) = (if config.is_encoder() { "bert" } else { "llama" }, config.head_size());
    ensure!(head > 0 && head % 2 == 0, "config.json gives no valid head size");
    let mut header = Header::new();
    header.set("general.architecture", Meta::Text(kind.into()))?;
    let mut set = |key: &str, value| header.set(&format!("{kind}.{key}"), value);
    set("block_count", Meta::U32(config.num_hidden_layers))?;
    let positions = config.max_position_embeddings.saturating_sub(config.unused_positions() as u32);
    set("context_length", Meta::U32(positions))?;
    set("embedding_length", Meta::U32(config.hidden_size))?;
    set("feed_forward_length", Meta::U32(config.intermediate_size))?;
    set("attention.head_count", Meta::U32(config.num_attention_heads))?;
    if kind == "bert" {
        set("attention.layer_norm_epsilon", Meta::F32(config.rms_norm_eps))?;
        set("attention.causal", Meta::Bool(false))?;
        set("pooling_type", Meta::U32(1))?;
        return Ok((header, Vec::new()));
    }

    let rope = config.rope_parameters.clone().or(config.rope_scaling.clone()).unwrap_or_default();
    let theta = rope.rope_theta.or(config.rope_theta).unwrap_or(10_000.0);
    let kv_heads = config.num_key_value_heads.unwrap_or(config.num_attention_heads);
    set("attention.head_count_kv", Meta::U32(kv_heads))?;
    set("attention.key_length", Meta::U32(head))?;
    set("attention.value_length", Meta::U32(head))?;
    set("attention.layer_norm_rms_epsilon", Meta::F32(config.rms_norm_eps))?;
    set("rope.dimension_count", Meta::U32(head))?;
    set("rope.freq_base", Meta::F32(theta))?;
    let factors = match rope.rope_type.as_deref().or(rope.r#type.as_deref()) {
        None | Some("default") => Vec::new(),
        Some("llama3") => llama3_factors(&rope, theta, head),
        Some(other) => bail!("its rope scaling ({other}) can't be converted; get it as GGUF"),
    };
    Ok((header, factors))
}

/// Llama 3 stretches long wavelengths by `factor`, leaves short ones, and blends those between.
fn llama3_factors(rope: &Rope, theta: f32, head: u32) -> Vec<f32> {
    let (low, high) = (rope.low_freq_factor.unwrap_or(1.0), rope.high_freq_factor.unwrap_or(4.0));
    let trained = rope.original_max_position_embeddings.unwrap_or(8192.0);
    let factor = |pair: u32| {
        let wavelength = std::f32::consts::TAU * theta.powf(2.0 * pair as f32 / head as f32);
        let kept = ((trained / wavelength - low) / (high - low)).clamp(0.0, 1.0);
        1.0 / ((1.0 - kept) / rope.factor.unwrap_or(8.0) + kept)
    };
    (0..head / 2).map(factor).collect()
}

pub fn ggml_name(name: &str) -> Result<String> {
    let unknown = || format!("the tensor {name} is not part of a plain Llama or BERT model");
    let short = ["model.", "bert.", "roberta."]
        .iter()
        .find_map(|outer| name.strip_prefix(outer))
        .unwrap_or(name);
    let (stem, suffix) = short.rsplit_once('.').with_context(unknown)?;
    let layer = stem.split('.').find(|part| part.parse::<u32>().is_ok()).unwrap_or("#");
    let pattern = stem.replacen(layer, "#", 1);
    let (_, ggml) = TENSOR_NAMES.iter().find(|names| names.0 == pattern).with_context(unknown)?;
    Ok(format!("{}.{suffix}", ggml.replace('#', layer)))
}

/// Hugging Face rotates a head's two halves against each other, and ggml its neighbouring pairs.
fn rope_source(row: usize, head: usize) -> usize {
    let within = row % head;
    row - within + within / 2 + within % 2 * (head / 2)
}

fn write_values(out: &mut impl Write, values: &[f32], half: bool) -> Result<()> {
    let bytes: Vec<u8> = if half {
        values.iter().flat_map(|value| f16::from_f32(*value).to_le_bytes()).collect()
    } else {
        values.iter().flat_map(|value| value.to_le_bytes()).collect()
    };
    Ok(out.write_all(&bytes)?)
}

fn pad(out: &mut (impl Write + Seek)) -> Result<()> {
    let length = out.stream_position()? as usize;
    Ok(out.write_all(&vec![0; length.next_multiple_of(gguf::ALIGNMENT) - length])?)
}
