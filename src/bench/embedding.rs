//! The embedder alone, on the passages of a folder of documents.

use super::{Plan, rounded, timed};
use crate::base::files;
use crate::config::Config;
use crate::engine::Pace;
use crate::library;
use crate::models::Store;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

/// `scripts/count-instructions` goes by the log lines.
pub fn measure(config: &Config, plan: &Plan) -> Result<Value> {
    let folder = plan.docs.as_ref().or(config.docs.as_ref());
    let texts = library::embedded_texts(folder.context("name a folder of documents with --docs")?)?;
    ensure!(!texts.is_empty(), "that folder has no passages");
    if let Some(path) = &plan.save_passages {
        files::write(path, &serde_json::to_vec(&texts)?)?;
    }
    let embedder = Store::of(config)?.embedder(config.threads.0 as usize)?;
    let tokens: usize = texts.iter().map(|text| embedder.count_tokens(text)).sum();
    // The first pass is slow.
    embedder.embed(&texts[0], &mut Pace::default())?;
    log::info!("embedding {tokens} tokens");
    let ((), took) = timed(|| {
        let mut steps = texts.chunks(library::EMBEDDED_A_STEP);
        steps.try_for_each(|texts| embedder.embed_all(texts, &mut Pace::default()).map(drop))
    })?;
    log::info!("the passages are embedded");
    let per_s = rounded(tokens as f64 / took.as_secs_f64());
    Ok(json!({ "passages": texts.len(), "tokens": tokens, "per_s": per_s }))
}
