//! Writing for another program: a thought if it is asked for, and then free text or JSON.

mod closing;
mod cost;
mod extent;
mod sampler;
mod schema;
mod writing;

pub use schema::Grammars;

use crate::engine::{Context, Message, Pace};
use crate::models::Models;
use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::Value;
use writing::Writing;

/// For the prompt, the thought and the answer together.
pub const CONTEXT_TOKENS: usize = 4096;
pub const USUAL_TOKENS: usize = 256;

#[derive(Debug, Default)]
pub struct Task {
    pub messages: Vec<Message>,
    pub schema: Option<Value>,
    /// 0 turns thinking off.
    pub think_tokens: usize,
    pub max_tokens: Option<usize>,
    pub temperature: f32,
    pub seed: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct Written {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thought: Option<String>,
    /// `stop`, or `length` if it reached its limit.
    pub finish: &'static str,
}

/// An error that is the caller's to deal with.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub enum Refusal {
    TooLong(String),
    BadSchema(String),
    Invalid(String),
}

/// Its parts are made when they are first needed, since most boxes never write.
pub struct Generator {
    models: Models,
    context: Option<Context>,
    grammars: Option<Grammars>,
}

impl Generator {
    pub fn new(models: &Models) -> Self {
        Self { models: models.clone(), context: None, grammars: None }
    }

    /// `partial` gets the answer's text piece by piece.
    pub fn write(
        &mut self,
        task: &Task,
        partial: &mut dyn FnMut(&str),
        pace: &mut Pace,
    ) -> Result<Written> {
        let Models { model, chat, .. } = &self.models;
        let thinks = task.think_tokens > 0;
        let mut prompt = chat.prompt(&task.messages, thinks, "")?;
        let marks = thinks.then(|| chat.thought_marks()).transpose()?;
        prompt.extend(marks.iter().flat_map(|marks| &marks.opening));
        let thinking = task.think_tokens + marks.as_ref().map_or(0, |marks| marks.closing.len());
        let limit = limit(task, prompt.len(), thinking)?;

        let mut shape = None;
        if let Some(schema) = &task.schema {
            let grammars = self.grammars.take().map_or_else(|| Grammars::new(model), Ok)?;
            shape = Some(self.grammars.insert(grammars).shape(schema)?);
        }
        let context =
            self.context.take().map_or_else(|| Context::new(model, CONTEXT_TOKENS), Ok)?;
        let sampler = sampler::Sampler::new(task.temperature, task.seed);
        let context = self.context.insert(context);
        // Rounding differs between a batch and one token. A prompt that is given again has only its
        // last token read, so that is always read alone where a seed promises the same reply.
        if let Some((_, before)) = prompt.split_last().filter(|_| task.seed.is_some()) {
            context.read(before, pace)?;
        }
        let mut writing = Writing::new(context, prompt, sampler, pace);

        let thought = marks.map(|marks| writing.think(&marks, task.think_tokens)).transpose()?;
        let (text, ended) = match &mut shape {
            Some(shape) => writing.held(shape, limit, partial)?,
            None => writing.free(limit, partial)?,
        };
        let json = shape.map(|shape| shape.validate(&text)).transpose()?;
        pace.trace.is_valid = json.as_ref().map(|_| true);
        Ok(Written { text, json, thought, finish: if ended { "stop" } else { "length" } })
    }
}

/// The most tokens that the answer may have, if all fits into the context.
fn limit(task: &Task, prompt: usize, thinking: usize) -> Result<usize> {
    let beside = thinking + task.schema.as_ref().map_or(0, |_| writing::CLOSING_TOKENS);
    let room = CONTEXT_TOKENS.saturating_sub(prompt + beside);
    let limit = task.max_tokens.unwrap_or(room.clamp(1, USUAL_TOKENS));
    let written = limit + beside;
    ensure!(
        limit <= room,
        Refusal::TooLong(format!(
            "The prompt is {prompt} tokens, and up to {written} may be written; the context limit is {CONTEXT_TOKENS}."
        ))
    );
    Ok(limit)
}
