//! Every reply that piwit gives.

use super::{Operation, Request};
use crate::act::{ActionResult, FoundNote, ResultKind};
use crate::classify::Ranking;
use crate::engine::{Cancelled, Pace, Trace, Usage};
use crate::extract::Extracted;
use crate::generate::Written;
use crate::home::{Failure, Home, Intent, IntentReport};
use crate::language::Message;
use crate::library::{Excerpt, Listed, Refused, Source, Style, Topic};
use crate::understand::{News, Scored};
use serde::Serialize;
use serde_json::Value;
use std::time::Instant;

/// Stands for the notes where a source names its document. With no ending, it is no document's name.
const NOTES: &str = "(notes)";

#[derive(Debug, Serialize)]
pub struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
    pub status: Status,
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
    /// The answers to its question, if those are few.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// Nothing was done, and that is what the speaker wanted.
    #[serde(skip)]
    pub is_as_wished: bool,
    /// The reply to a question that came in one sentence with the commands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub also: Option<Box<Reply>>,
    /// What was considered, for `parse --explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidates: Option<Vec<Scored>>,
    /// In a group: the box that replies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    #[serde(skip)]
    pub trace: Trace,
    /// What a question was about, for the next one in its session.
    #[serde(skip)]
    pub topic: Option<Topic>,
    /// It is about a remark to the documents, and so is not for a note or the upstream model to improve on.
    #[serde(skip)]
    pub is_remark: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Partial,
    Clarify,
    Unknown,
    Error,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Partial => "partial",
            Self::Clarify => "clarify",
            Self::Unknown => "unknown",
            Self::Error => "error",
        }
    }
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
        results: Vec<ActionResult>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<Fault>,
    },
    /// Nothing happens unless the session's next words agree.
    Confirm {
        question: String,
        confirm: bool,
        /// The token by which a yes says that it answers this question.
        confirmation: String,
        intents: Vec<Intent>,
    },
    /// The words are likely to mean these intents. A yes in the session completes them.
    Guess {
        question: String,
        guess: Vec<Intent>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        confirm: bool,
        confirmation: String,
    },
    Excerpt(Excerpt),
    Written(Written),
    Labels {
        #[serde(flatten)]
        ranking: Ranking,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Fields {
        #[serde(flatten)]
        found: Extracted,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Answer {
        answer: String,
        /// The part of it that is spoken.
        #[serde(skip)]
        gist: String,
        style: Style,
        #[serde(serialize_with = "crate::base::json::two_places")]
        confidence: f32,
        sources: Vec<Source>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        conflicts: Vec<Source>,
    },
    /// What has been done about a remark, such as a correction.
    Done {
        done: String,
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

impl Stage {
    fn of(usage: Usage) -> Self {
        if usage.passes > 0 { Self::Model } else { Self::Fast }
    }
}

impl Body {
    pub(super) fn of_note(FoundNote { text, share }: FoundNote) -> Self {
        let source = Source {
            doc: NOTES.into(),
            page: None,
            heading: None,
            quote: text.clone(),
            context: None,
            score: share,
        };
        let gist = Message::Note(&text).to_string();
        Self::Answer {
            answer: text,
            gist,
            style: Style::Quoted,
            confidence: share,
            sources: vec![source],
            conflicts: Vec::new(),
        }
    }

    pub(super) fn of_guess(question: String, guess: Vec<Intent>, confirmation: String) -> Self {
        Self::Guess { question, confirm: guess.iter().any(|it| it.confirm), guess, confirmation }
    }

    pub(super) fn of_labels(ranking: Ranking) -> Self {
        Self::Labels {
            reason: ranking.label.is_none().then(|| Message::NoLabel.to_string()),
            ranking,
        }
    }

    pub(super) fn of_fields(found: Extracted) -> Self {
        let reason =
            (!found.missing.is_empty()).then(|| Message::FieldsMissing(&found.missing).to_string());
        Self::Fields { found, reason }
    }

    pub(super) fn of_intents(intents: Vec<Intent>) -> Self {
        Self::Intents { confirm: intents.iter().any(|intent| intent.confirm), intents }
    }
}

impl Reply {
    pub fn new(body: Body) -> Self {
        let status = match body {
            Body::Intents { .. } | Body::Answer { .. } | Body::Passages { .. } => Status::Ok,
            Body::Documents { .. } | Body::Changed { .. } | Body::Excerpt(_) => Status::Ok,
            Body::Written(_) | Body::Done { .. } => Status::Ok,
            Body::Results { error: Some(_), .. } => Status::Error,
            Body::Results { reason: Some(_), .. } => Status::Unknown,
            Body::Labels { reason: Some(_), .. } | Body::Fields { reason: Some(_), .. } => {
                Status::Unknown
            }
            Body::Results { .. } | Body::Labels { .. } | Body::Fields { .. } => Status::Ok,
            Body::Partial { .. } => Status::Partial,
            Body::Clarify { .. } | Body::Confirm { .. } | Body::Guess { .. } => Status::Clarify,
            Body::Unknown { .. } => Status::Unknown,
            Body::Error { .. } => Status::Error,
        };
        let (id, stage, ms, usage, speech, session, also, candidates, node, trace, topic) =
            Default::default();
        Self {
            id,
            status,
            stage,
            ms,
            usage,
            speech,
            body,
            session,
            choices: Vec::new(),
            is_as_wished: false,
            is_remark: false,
            also,
            candidates,
            node,
            trace,
            topic,
        }
    }

    /// With another body, and the status that goes with it.
    pub(super) fn with(self, body: Body) -> Self {
        let Self { status, body, .. } = Self::new(body);
        Self { status, body, ..self }
    }

    /// The note in place of a reply that has no answer.
    pub(super) fn or_note(self, note: Option<FoundNote>) -> Self {
        match (&self.body, note) {
            (Body::Unknown { .. } | Body::Guess { .. }, Some(note)) if !self.is_remark => {
                self.with(Body::of_note(note))
            }
            _ => self,
        }
    }

    /// A reply that was worked out at the cost which `pace` has counted.
    pub(super) fn decided(body: Body, pace: &Pace) -> Self {
        Self::new(body).at_cost(pace)
    }

    pub(super) fn at_cost(self, pace: &Pace) -> Self {
        let (stage, usage) = (Some(Stage::of(pace.usage)), Some(pace.usage));
        Self { stage, usage, trace: pace.trace, ..self }
    }

    pub(super) fn failure(error: &anyhow::Error) -> Self {
        if error.is::<Cancelled>() {
            return Self::stopping();
        }
        if let Some(Refused(message)) = error.downcast_ref() {
            return Self::error(Code::BadRequest, message);
        }
        log::error!("{error:#}");
        Self::error(Code::Internal, format!("{error:#}"))
    }

    /// Adds what an earlier stage of the same request has cost.
    pub(super) fn add_cost_of(&mut self, earlier: &Self) {
        if let Some((usage, more)) = self.usage.as_mut().zip(earlier.usage) {
            (usage.tokens, usage.passes) = (usage.tokens + more.tokens, usage.passes + more.passes);
            self.stage = Some(Stage::of(*usage));
        }
    }

    /// `is_saved` tells whether the journal could be written.
    pub(super) fn with_results(
        self,
        reports: &[IntentReport],
        home: &Home,
        is_saved: bool,
    ) -> Self {
        let results = ActionResult::list(reports);
        let has = |kind| results.iter().any(|result| result.outcome == kind);
        let mut speech = Message::Report(home, reports).to_string();
        if !is_saved && has(ResultKind::Done) {
            speech = format!("{speech} {}", Message::NotSaved);
        }
        let error = has(ResultKind::Failed)
            .then(|| Fault { code: Code::NotCarriedOut, message: speech.clone() });
        let reason = results.iter().all(|result| result.is_unanswered).then(|| speech.clone());
        let intents = reports.iter().map(|report| report.intent.clone()).collect();
        Self {
            speech: Some(speech),
            ..self.with(Body::Results { intents, results, reason, error })
        }
    }

    /// The question to ask, if all that failed lacks one answer: whether thermostats are to heat or
    /// to cool, or which of several timers is meant.
    pub(super) fn open_question(&self) -> Option<(String, News)> {
        let Body::Results { results, intents, .. } = &self.body else { return None };
        if let ([only], [intent]) = (&results[..], &intents[..])
            && let Some(Failure::SeveralTimers(timers)) = &only.failure
        {
            return Some((
                Message::WhichTimer(timers).to_string(),
                News::AwaitsTimer(intent.clone().into()),
            ));
        }
        let lacks_mode = results.iter().all(|it| it.failure == Some(Failure::ModeUnclear));
        let ids = Vec::from_iter(results.iter().filter_map(|it| it.target.clone()));
        let names = Vec::from_iter(results.iter().filter_map(|it| it.name.clone()));
        (lacks_mode && !ids.is_empty())
            .then(|| (Message::WhichMode(&names).to_string(), News::AwaitsMode(ids)))
    }

    /// Every reply to something said has a sentence.
    pub(super) fn spoken(self, operation: Operation) -> Self {
        let sentence = match &self.body {
            Body::Answer { gist: text, .. }
            | Body::Done { done: text }
            | Body::Clarify { question: text }
            | Body::Guess { question: text, .. }
            | Body::Confirm { question: text, .. } => Some(&**text),
            _ => self.miss(),
        };
        let sentence = sentence.filter(|_| operation == Operation::Say).map(str::to_owned);
        let mut speech = self.speech.or(sentence);
        let aside = self.also.as_ref().and_then(|also| match &also.body {
            Body::Answer { gist, .. } => Some(&**gist),
            _ => also.miss(),
        });
        if let Some((speech, aside)) = speech.as_mut().zip(aside) {
            // A question comes last, so that the next words answer it.
            let parts =
                if self.status == Status::Clarify { [aside, speech] } else { [speech, aside] };
            *speech = parts.join(" ");
        }
        Self { speech, ..self }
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
        Self::error(Code::NotReady, Message::Stopping.to_string())
    }

    /// A question's topic, with the session that it belongs to. A question back opens one.
    pub fn topic_to_keep(&mut self, request: &Request, node: &str) -> Option<(String, Topic)> {
        let topic = self.topic.take()?;
        let opened = || (self.status == Status::Clarify).then(|| super::sessions::new_token(node));
        self.session = request.session.clone().or_else(opened);
        Some((self.session.clone()?, topic))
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
