//! A model with MiniCPM5-1B's shape and random weights: right for speed and memory, and for nothing else.

use super::convert;
use super::tokenizer::{CONTROL, NORMAL, UNUSED, USER_DEFINED};
use crate::engine::gguf::{Header, Kind, Meta};
use anyhow::Result;
use serde_json::json;
use std::io::{BufWriter, Write};
use std::{fs::File, path::Path};

const LAYERS: usize = 24;
const WIDTH: usize = 1536;
const FEED_FORWARD: usize = 4608;
const HEADS: usize = 16;
const KV_HEADS: usize = 2;
const HEAD_SIZE: usize = 128;
const VOCABULARY: usize = 130_560;
/// The matrices are drawn from this many different blocks of each kind.
const BLOCKS: usize = 4096;

const TEMPLATE: &str = "<s>{% for message in messages %}<|im_start|>{{ message.role }}\n\
    {{ message.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n<think>\n\n</think>\n\n";

/// `donor` is a model with a byte-level vocabulary, so that text makes a realistic number of tokens.
pub fn write(donor: &Path, target: &File) -> Result<()> {
    let (mut header, _) = convert::describe(&serde_json::from_value(json!({
        "model_type": "llama",
        "hidden_size": WIDTH,
        "intermediate_size": FEED_FORWARD,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KV_HEADS,
        "head_dim": HEAD_SIZE,
        "max_position_embeddings": 131_072,
        "vocab_size": VOCABULARY,
        "rms_norm_eps": 1e-6,
        "rope_theta": 5e6,
    }))?)?;
    describe_vocabulary(&Header::read(donor)?, &mut header)?;
    let tensors = tensors();
    for (name, shape, kind) in &tensors {
        header.add_tensor(&format!("{name}.weight"), shape, *kind)?;
    }

    let mut random = fastrand::Rng::with_seed(0);
    let mut blocks = |kind: Kind| -> Vec<_> {
        (0..BLOCKS).map(|_| kind.encode(&[(); 256].map(|()| 0.07 * (random.f32() - 0.5)))).collect()
    };
    let (q4, q6, ones) = (blocks(Kind::Q4K), blocks(Kind::Q6K), Kind::F32.encode(&[1.0; 256]));
    let mut out = BufWriter::with_capacity(1 << 20, target);
    out.write_all(&header.bytes())?;
    // Every tensor's size is a multiple of GGUF's alignment, so none needs padding.
    for (_, shape, kind) in tensors {
        for _ in 0..shape.iter().product::<usize>() / 256 {
            out.write_all(match kind {
                Kind::Q4K => &q4[random.usize(..BLOCKS)],
                Kind::Q6K => &q6[random.usize(..BLOCKS)],
                _ => &ones,
            })?;
        }
    }
    Ok(out.flush()?)
}

/// Their kinds are those that Q4_K_M gives.
fn tensors() -> Vec<(String, Vec<usize>, Kind)> {
    let mut all = vec![
        ("token_embd".into(), vec![VOCABULARY, WIDTH], Kind::Q4K),
        ("output_norm".into(), vec![WIDTH], Kind::F32),
        ("output".into(), vec![VOCABULARY, WIDTH], Kind::Q6K),
    ];
    for layer in 0..LAYERS {
        let is_outer = !(LAYERS / 8..LAYERS * 7 / 8).contains(&layer);
        let finer = if is_outer || (layer - LAYERS / 8) % 3 == 2 { Kind::Q6K } else { Kind::Q4K };
        let parts = [
            ("attn_norm", vec![WIDTH], Kind::F32),
            ("attn_q", vec![HEADS * HEAD_SIZE, WIDTH], Kind::Q4K),
            ("attn_k", vec![KV_HEADS * HEAD_SIZE, WIDTH], Kind::Q4K),
            ("attn_v", vec![KV_HEADS * HEAD_SIZE, WIDTH], finer),
            ("attn_output", vec![WIDTH, HEADS * HEAD_SIZE], Kind::Q4K),
            ("ffn_norm", vec![WIDTH], Kind::F32),
            ("ffn_gate", vec![FEED_FORWARD, WIDTH], Kind::Q4K),
            ("ffn_up", vec![FEED_FORWARD, WIDTH], Kind::Q4K),
            ("ffn_down", vec![WIDTH, FEED_FORWARD], finer),
        ];
        all.extend(parts.map(|(name, shape, kind)| (format!("blk.{layer}.{name}"), shape, kind)));
    }
    all
}

/// The donor's tokens, then ChatML's, then fillers.
fn describe_vocabulary(donor: &Header, header: &mut Header) -> Result<()> {
    let mut tokens = donor.texts("tokenizer.ggml.tokens")?;
    let kind = |token: &String| if token == "<s>" || token == "</s>" { CONTROL } else { NORMAL };
    let mut kinds: Vec<_> = tokens.iter().map(kind).collect();
    tokens.extend(["<|im_start|>", "<|im_end|>", "<think>", "</think>"].map(str::to_owned));
    kinds.extend([CONTROL, CONTROL, USER_DEFINED, USER_DEFINED]);
    tokens.extend((tokens.len()..VOCABULARY).map(|id| format!("[PAD{id}]")));
    kinds.resize(VOCABULARY, UNUSED);

    let mut set = |key: &str, value| header.set(&format!("tokenizer.{key}"), value);
    for (role, text) in [("bos", "<s>"), ("eos", "</s>")] {
        let id = tokens.iter().position(|token| token == text).unwrap_or_default();
        set(&format!("ggml.{role}_token_id"), Meta::U32(id as u32))?;
    }
    set("ggml.model", Meta::Text("gpt2".into()))?;
    set("ggml.pre", Meta::Text("gpt-2".into()))?;
    set("ggml.merges", Meta::Texts(donor.texts("tokenizer.ggml.merges")?))?;
    set("ggml.add_bos_token", Meta::Bool(false))?;
    set("ggml.tokens", Meta::Texts(tokens))?;
    set("ggml.token_type", Meta::I32s(kinds))?;
    set("chat_template", Meta::Text(TEMPLATE.into()))
}
