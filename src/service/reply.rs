//! Every reply that piwit gives.

use super::{Kind, Request};
use crate::act::{Done, Report};
use crate::docs::{Excerpt, Listed, Source, Style};
use crate::engine::{Trace, Usage};
use crate::generate::Written;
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
    /// For `say`: the sentence to show or speak.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speech: Option<String>,
    #[serde(flatten)]
    pub body: Body,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// What was considered, for `parse --explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidates: Option<Vec<Scored>>,
    /// In a group: the box that replies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    #[serde(skip)]
    pub trace: Trace,
}

/// Who decided: code and the small classifiers alone, the language model too, or the upstream one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Fast,
    Model,
    Escalated,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Body {
    Intents {
        intents: Vec<Intent>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        confirm: bool,
    },
    /// What came of intents that passed the gate.
    Results {
        intents: Vec<Intent>,
        results: Vec<Done>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<Fault>,
    },
    /// Nothing happens unless the session's next words agree.
    Confirm {
        question: String,
        confirm: bool,
        intents: Vec<Intent>,
    },
    Excerpt(Excerpt),
    Written(Written),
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
    /// A piece of what is being written, ahead of the whole.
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
    Duplicate,
    NotCarriedOut,
    Cancelled,
    InvalidOutput,
    Offline,
    Internal,
}

impl Body {
    pub(super) fn of_intents(intents: Vec<Intent>) -> Self {
        Self::Intents { confirm: intents.iter().any(|intent| intent.confirm), intents }
    }
}

impl Reply {
    pub fn new(body: Body) -> Self {
        let status = match body {
            Body::Intents { .. } | Body::Answer { .. } | Body::Passages { .. } => "ok",
            Body::Documents { .. } | Body::Changed { .. } | Body::Excerpt(_) => "ok",
            Body::Written(_) => "ok",
            Body::Results { error: Some(_), .. } => "error",
            Body::Results { reason: Some(_), .. } => "unknown",
            Body::Results { .. } => "ok",
            Body::Partial { .. } => "partial",
            Body::Clarify { .. } | Body::Confirm { .. } => "clarify",
            Body::Unknown { .. } => "unknown",
            Body::Error { .. } => "error",
        };
        let (id, stage, ms, usage, speech, session, candidates, node, trace) = Default::default();
        Self { id, status, stage, ms, usage, speech, body, session, candidates, node, trace }
    }

    /// With another body, and the status that goes with it.
    pub(super) fn with(self, body: Body) -> Self {
        let Self { status, body, .. } = Self::new(body);
        Self { status, body, ..self }
    }

    pub(super) fn with_results(self, intents: Vec<Intent>, report: Report) -> Self {
        let Report { speech, results, failed, unknown } = report;
        let error = failed.then(|| Fault { code: Code::NotCarriedOut, message: speech.clone() });
        let reason = unknown.then(|| speech.clone());
        Self {
            speech: Some(speech),
            ..self.with(Body::Results { intents, results, reason, error })
        }
    }

    /// Every reply to something said has a sentence.
    pub(super) fn spoken(self, kind: Kind) -> Self {
        let sentence = match &self.body {
            Body::Answer { answer: text, .. }
            | Body::Clarify { question: text }
            | Body::Confirm { question: text, .. } => Some(&**text),
            _ => self.miss(),
        };
        let sentence = sentence.filter(|_| kind == Kind::Say).map(str::to_owned);
        Self { speech: self.speech.or(sentence), ..self }
    }

    /// Why the request came to nothing, or to less than it asked for.
    pub(super) fn miss(&self) -> Option<&str> {
        match &self.body {
            Body::Unknown { reason, .. } | Body::Results { reason: Some(reason), .. } => {
                Some(reason)
            }
            _ => Some(&self.fault()?.message),
        }
    }

    pub fn fault(&self) -> Option<&Fault> {
        match &self.body {
            Body::Error { error } | Body::Results { error: Some(error), .. } => Some(error),
            _ => None,
        }
    }

    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Body::Error { error: Fault { code, message: message.into() } })
    }

    pub fn too_large(bytes: usize) -> Self {
        Self::error(Code::TooLarge, super::request::too_large(bytes, super::MAX_REQUEST_BYTES))
    }

    pub(super) fn cancelled() -> Self {
        Self::error(Code::Cancelled, "The request was cancelled.")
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
