//! A Hugging Face `tokenizer.json`, as GGUF keys.

use super::convert::{Config, read_json};
use crate::base::files;
use crate::engine::gguf::{Header, Meta};
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;
use std::{collections::HashMap, path::Path};

// GGUF's token types.
pub const NORMAL: i32 = 1;
pub const CONTROL: i32 = 3;
pub const USER_DEFINED: i32 = 4;
pub const UNUSED: i32 = 5;
const BYTE: i32 = 6;

const MAX_VOCABULARY: u32 = 1 << 20;

#[derive(Deserialize)]
struct Tokenizer {
    model: Pieces,
    #[serde(default)]
    added_tokens: Vec<Added>,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    post_processor: Value,
}

#[derive(Deserialize)]
struct Pieces {
    vocab: HashMap<String, usize>,
    /// Absent for WordPiece.
    merges: Option<Vec<Merge>>,
    /// Set for a SentencePiece vocabulary.
    #[serde(default)]
    byte_fallback: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair([String; 2]),
}

#[derive(Deserialize)]
struct Added {
    id: usize,
    content: String,
    special: bool,
}

pub fn describe(folder: &Path, config: &Config, header: &mut Header) -> Result<()> {
    let tokenizer: Tokenizer = read_json(folder, "tokenizer.json")?;
    let settings: Value = read_json(folder, "tokenizer_config.json")?;
    let mut set = |key: &str, value| header.set(&format!("tokenizer.{key}"), value);
    let copies = if config.doubles_vocabulary() { 2 } else { 1 };
    let (mut tokens, types) = vocabulary(&tokenizer, config.vocab_size.saturating_mul(copies))?;
    let id_of = |role: &str| {
        let token = &settings[format!("{role}_token")];
        let text = token.as_str().or(token["content"].as_str())?;
        tokens.iter().position(|token| token == text).map(|id| id as u32)
    };
    let bos = id_of("bos").or(id_of("cls"));
    // "seperator" is how GGUF spells it.
    let ids = [("bos", bos), ("eos", id_of("eos")), ("seperator", id_of("sep"))];
    for (key, id) in ids.into_iter().chain([("unknown", id_of("unk")), ("padding", id_of("pad"))]) {
        if let Some(id) = id {
            set(&format!("ggml.{key}_token_id"), Meta::U32(id))?;
        }
    }

    if let Some(merges) = &tokenizer.model.merges {
        let merges = merges.iter().map(|merge| match merge {
            Merge::Joined(text) => text.clone(),
            Merge::Pair(pair) => pair.join(" "),
        });
        if tokenizer.model.byte_fallback {
            set("ggml.model", Meta::Text("llama".into()))?;
            set("ggml.scores", Meta::F32s(scores(&tokenizer.model, merges, tokens.len())))?;
        } else {
            set("ggml.model", Meta::Text("gpt2".into()))?;
            set("ggml.pre", Meta::Text(splitter(&tokenizer.pre_tokenizer)?.into()))?;
            set("ggml.merges", Meta::Texts(merges.collect()))?;
        }
    } else {
        // ggml marks the start of a word, where WordPiece marks its continuation.
        for (token, _) in tokens.iter_mut().zip(&types).filter(|(_, kind)| **kind == NORMAL) {
            *token = token.strip_prefix("##").map_or_else(|| format!("▁{token}"), str::to_owned);
        }
        let lowercase = settings["do_lower_case"].as_bool().unwrap_or(true);
        set("ggml.model", Meta::Text("bert".into()))?;
        set("ggml.normalizer.lowercase", Meta::Bool(lowercase))?;
    }
    if config.is_encoder() {
        set("ggml.token_type_count", Meta::U32(config.type_vocab_size.unwrap_or(2)))?;
        if tokenizer.model.merges.is_some() {
            set("ggml.add_bos_token", Meta::Bool(true))?;
            set("ggml.add_eos_token", Meta::Bool(true))?;
        }
    } else {
        let adds_bos = bos.is_some_and(|id| {
            tokenizer.post_processor.to_string().contains(&format!("\"ids\":[{id}]"))
        });
        let adds_bos = settings["add_bos_token"].as_bool().unwrap_or(adds_bos);
        set("ggml.add_bos_token", Meta::Bool(adds_bos))?;
        set("chat_template", Meta::Text(chat_template(folder, &settings)?))?;
    }
    set("ggml.tokens", Meta::Texts(tokens))?;
    set("ggml.token_type", Meta::I32s(types))
}

/// Each token's text and type, by id.
fn vocabulary(tokenizer: &Tokenizer, size: u32) -> Result<(Vec<String>, Vec<i32>)> {
    anyhow::ensure!(size <= MAX_VOCABULARY, "vocab_size is over the limit of {MAX_VOCABULARY}");
    let mut all: Vec<_> = (0..size).map(|id| (format!("[PAD{id}]"), UNUSED)).collect();
    let learnt = tokenizer.model.vocab.iter().map(|(text, id)| {
        let is_byte = tokenizer.model.byte_fallback && text.len() == 6 && text.starts_with("<0x");
        (*id, text, if is_byte { BYTE } else { NORMAL })
    });
    let added = tokenizer.added_tokens.iter().map(|token| {
        (token.id, &token.content, if token.special { CONTROL } else { USER_DEFINED })
    });
    for (id, text, kind) in learnt.chain(added) {
        let place = all.get_mut(id).context("tokenizer.json has more tokens than config.json")?;
        *place = (text.clone(), kind);
    }
    Ok(all.into_iter().unzip())
}

/// ggml joins SentencePiece's pieces by score, so an earlier merge gets a higher one.
fn scores(pieces: &Pieces, merges: impl Iterator<Item = String>, size: usize) -> Vec<f32> {
    let mut scores = vec![-1e9_f32; size];
    for (rank, merge) in merges.enumerate() {
        if let Some(&id) = pieces.vocab.get(&merge.replace(' ', "")) {
            scores[id] = scores[id].max(-(rank as f32));
        }
    }
    scores
}

/// llama.cpp's name for the way that text is cut into words before merging.
fn splitter(pre_tokenizer: &Value) -> Result<&'static str> {
    let steps = pre_tokenizer["pretokenizers"].as_array();
    let steps = steps.map_or(std::slice::from_ref(pre_tokenizer), Vec::as_slice);
    let kinds: Vec<_> = steps.iter().map(|step| step["type"].as_str().unwrap_or("")).collect();
    let pattern = steps.first().and_then(|step| step["pattern"]["Regex"].as_str()).unwrap_or("");
    Ok(match kinds[..] {
        ["ByteLevel"] => "gpt-2",
        ["Digits", "ByteLevel"] => "smollm",
        ["Split", "Split", "ByteLevel"] if pattern == r"\p{N}{1,3}" => "minicpm5",
        ["Split", "ByteLevel"] if pattern.contains(r"\p{L}+|\p{N}{1,3}|") => "llama-bpe",
        ["Split", "ByteLevel"] if pattern.contains(r"\p{L}+|\p{N}|") => "qwen2",
        _ => bail!("its pre-tokenizer ({}) is not one we know; get it as GGUF", kinds.join(", ")),
    })
}

fn chat_template(folder: &Path, settings: &Value) -> Result<String> {
    let (file, inline) = (folder.join("chat_template.jinja"), &settings["chat_template"]);
    if file.exists() {
        return files::read_text(&file, files::SETTINGS_LIMIT);
    }
    let named = inline.as_array().and_then(|all| all.iter().find(|one| one["name"] == "default"));
    let template = named.map_or(inline, |one| &one["template"]).as_str();
    Ok(template.context("it has no chat template, so it is not a chat model")?.into())
}
