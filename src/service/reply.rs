//! Every reply that piwit gives.

use super::Request;
use crate::docs::{Listed, Source, Style};
use crate::engine::Usage;
use crate::intent::{Intent, Scored};
use serde::Serialize;
use serde_json::Value;
use std::time::Instant;

#[derive(Debug, Serialize)]
pub struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
    pub status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    /// From arrival to reply, with the time in the queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(flatten)]
    pub body: Body,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// What was considered, for `parse --explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidates: Option<Vec<Scored>>,
}

/// Who decided: code and the small classifiers alone, or the language model too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Fast,
    Model,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Body {
    Intents {
        intents: Vec<Intent>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        confirm: bool,
    },
    Answer {
        answer: String,
        style: Style,
        #[serde(serialize_with = "crate::text::two_places")]
        confidence: f32,
        sources: Vec<Source>,
    },
    Passages {
        sources: Vec<Source>,
    },
    /// A sentence of a written answer, ahead of the whole.
    Partial {
        text: String,
    },
    Documents {
        total: usize,
        documents: Vec<Listed>,
    },
    Changed {
        doc: String,
    },
    Clarify {
        question: String,
    },
    Unknown {
        reason: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        sources: Option<Vec<Source>>,
    },
    Error {
        error: Fault,
    },
}

#[derive(Debug, Serialize)]
pub struct Fault {
    pub code: Code,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    BadReplyTopic,
    TooLarge,
    Busy,
    Expired,
    NotReady,
    NotConfigured,
    Internal,
}

impl Reply {
    pub fn new(body: Body) -> Self {
        let status = match body {
            Body::Intents { .. } | Body::Answer { .. } | Body::Passages { .. } => "ok",
            Body::Documents { .. } | Body::Changed { .. } => "ok",
            Body::Partial { .. } => "partial",
            Body::Clarify { .. } => "clarify",
            Body::Unknown { .. } => "unknown",
            Body::Error { .. } => "error",
        };
        let (id, stage, ms, usage, session, candidates) = Default::default();
        Self { id, status, stage, ms, usage, body, session, candidates }
    }

    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Body::Error { error: Fault { code, message: message.into() } })
    }

    pub fn too_large(bytes: usize) -> Self {
        Self::error(Code::TooLarge, super::request::too_large(bytes, super::MAX_REQUEST_BYTES))
    }

    pub(super) fn stopping() -> Self {
        Self::error(Code::NotReady, "piwit is stopping.")
    }

    pub fn with_id(self, request: &Request) -> Self {
        Self { id: request.id.clone(), ..self }
    }

    /// Completes the reply to a request that arrived at `received`.
    pub fn to(self, request: &Request, received: Instant) -> Self {
        Self { ms: received.elapsed().as_millis().try_into().ok(), ..self.with_id(request) }
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("a reply is plain data")
    }
}
