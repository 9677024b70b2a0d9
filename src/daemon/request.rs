//! A request as it arrives: plain text or a JSON object.

use super::{Code, Reply, generation, sidecar};
use crate::act::Caller;
use crate::config::MAX_TTL;
use crate::generate::Task;
use crate::library::{Question, Style};
use crate::understand::Said;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use std::time::{Duration, Instant};

pub const MAX_REQUEST_BYTES: usize = 64 << 10;
/// For a request that brings a file. In Base64, that is a file of 11 MiB.
const MAX_UPLOAD_BYTES: usize = 15 << 20;
/// A Pi 4 would take about 20 seconds to read this much.
const MAX_TEXT_BYTES: usize = 1000;
/// For a text to classify or to extract from. That is about as much as `generate` takes.
const MAX_DOCUMENT_BYTES: usize = 16 << 10;
pub const MAX_FIELD_BYTES: usize = 512;
const MAX_RESULTS: u64 = 20;

/// Fields that a caller would miss if they were ignored, each with the operations that take it, and what to do elsewhere.
const MISPLACED: [(&str, &[Operation], &str); 4] = [
    ("tools", &[Operation::Intent], "Only `intent` takes `tools`."),
    ("labels", &[Operation::Classify], "Only `classify` takes `labels`."),
    (
        "schema",
        &[Operation::Generate, Operation::Extract],
        "Only `extract` and `generate` take `schema`.",
    ),
    (
        "response_format",
        &[],
        "There is no `response_format`; give `schema` to `extract` or `generate`.",
    ),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Intent,
    Ask,
    Search,
    AddDoc,
    RemoveDoc,
    ListDocs,
    Say,
    Generate,
    Classify,
    Extract,
    ExcludeDoc,
    IncludeDoc,
    /// The text around a citation. Only the page asks for this.
    Excerpt,
}

impl Operation {
    /// Those that have a topic.
    pub const ALL: [Self; 12] = [
        Self::Intent,
        Self::Ask,
        Self::Search,
        Self::AddDoc,
        Self::RemoveDoc,
        Self::ListDocs,
        Self::Say,
        Self::Generate,
        Self::Classify,
        Self::Extract,
        Self::ExcludeDoc,
        Self::IncludeDoc,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Intent => "intent",
            Self::Ask => "ask",
            Self::Search => "search",
            Self::AddDoc => "docs/add",
            Self::RemoveDoc => "docs/remove",
            Self::ListDocs => "docs/list",
            Self::Say => "say",
            Self::Generate => "generate",
            Self::Classify => "classify",
            Self::Extract => "extract",
            Self::ExcludeDoc => "docs/exclude",
            Self::IncludeDoc => "docs/include",
            Self::Excerpt => "docs/excerpt",
        }
    }

    /// Whether one box of a group takes it. Each box must hear of a change to the documents.
    pub fn is_shared(self) -> bool {
        !matches!(self, Self::AddDoc | Self::RemoveDoc | Self::ExcludeDoc | Self::IncludeDoc)
    }

    /// Whether it brings something that a person said.
    pub fn has_text(self) -> bool {
        matches!(self, Self::Intent | Self::Ask | Self::Search | Self::Say)
    }

    /// Whether it is another program's work for the models.
    pub fn is_for_programs(self) -> bool {
        matches!(self, Self::Generate | Self::Classify | Self::Extract)
    }

    fn max_text_bytes(self) -> usize {
        if self.is_for_programs() { MAX_DOCUMENT_BYTES } else { MAX_TEXT_BYTES }
    }
}

#[derive(Default)]
pub struct Request {
    pub text: String,
    /// A string or a number, echoed as it came.
    pub id: Option<Value>,
    pub area: Option<String>,
    pub session: Option<String>,
    /// The token of the question that it answers.
    pub confirmation: Option<String>,
    pub reply_to: Option<String>,
    /// Too little of it could be read to know its session.
    pub is_unread: bool,
    /// The earliest that it may have arrived, if piwit stood still while it did.
    pub sent_after: Option<Instant>,
    pub ttl: Option<Duration>,
    /// A limit on the wait that the transport sets, as MQTT 5's Message Expiry Interval does.
    pub expires: Option<Duration>,
    /// How many passages a search returns.
    pub limit: Option<usize>,
    /// The folder or file to which a question, a search or a list is limited.
    pub scope: Option<String>,
    pub style: Option<Style>,
    pub stream: bool,
    /// How many files a list leaves out at its start.
    pub offset: usize,
    pub file: File,
    pub task: Task,
    /// As JSON. They take the place of the box's own catalogue.
    pub tools: Option<String>,
    pub labels: Vec<crate::classify::Label>,
    pub schema: Option<crate::extract::Fields>,
    /// None if the box does not know the date.
    pub today: Option<jiff::civil::Date>,
    /// The page and the heading that a citation gives.
    pub page: Option<u32>,
    pub heading: String,
    pub caller: Caller,
    /// The page gets the readings that were considered, too.
    pub from_page: bool,
    /// It is read as `say` would read it, and then only told what that would do.
    pub is_trial: bool,
    /// In place of words: what one of the page's own buttons puts to the gate.
    pub intents: Vec<crate::home::Intent>,
}

/// A document to add or remove.
#[derive(Debug, Default)]
pub struct File {
    pub name: String,
    pub content: Vec<u8>,
    pub replace: bool,
}

#[derive(Deserialize)]
pub(super) struct Fields(Map<String, Value>);

impl Fields {
    fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub fn typed<T: DeserializeOwned>(
        &self,
        name: &str,
        allowed: &str,
    ) -> Result<Option<T>, Invalid> {
        let value = self.get(name).map(T::deserialize).transpose();
        value.map_err(|_| bad(format!("`{name}` must be {allowed}.")))
    }
}

/// Why a request is refused.
pub(super) struct Invalid(pub Code, pub String);

pub(super) fn bad(message: impl Into<String>) -> Invalid {
    Invalid(Code::BadRequest, message.into())
}

impl Request {
    /// Reads a payload. A faulty one also gives its error reply, and the request then holds as much
    /// as could be read, so that the error finds its way back.
    pub fn parse(operation: Operation, payload: &[u8]) -> (Self, Option<Reply>) {
        let mut request = Self::default();
        let fault = request.fill(operation, payload).err();
        let refusal =
            fault.map(|Invalid(code, message)| Reply::error(code, message).with_id(&request));
        (request, refusal)
    }

    /// `acts` tells that the intents will be carried out.
    pub(super) fn said(&self, acts: bool) -> Said<'_> {
        Said { text: &self.text, area: self.area.as_deref(), acts, today: self.today }
    }

    pub(super) fn question(&self) -> Question<'_> {
        let (scope, style) = (self.scope.as_deref(), self.style.unwrap_or_default());
        Question { earlier: None, text: &self.text, scope, style, today: self.today }
    }

    fn fill(&mut self, operation: Operation, payload: &[u8]) -> Result<(), Invalid> {
        let limit =
            if operation == Operation::AddDoc { MAX_UPLOAD_BYTES } else { MAX_REQUEST_BYTES };
        let text = str::from_utf8(payload).map(|text| text.trim_start_matches('\u{feff}').trim());
        // Plain text has no session.
        self.is_unread = text.map_or(true, |text| text.starts_with(['{', '[']));
        let outcome = match text {
            // A little over the limit, it is still read for its `id`. A file is one long string, and
            // many values would take far more memory than their text.
            Ok(json)
                if json.len() > 16 * MAX_REQUEST_BYTES && !is_one_long_string(operation, json) =>
            {
                Err(Invalid(Code::TooLarge, "The request has too many values.".into()))
            }
            Ok(json) if json.starts_with(['{', '[']) => serde_json::from_str(json)
                .map_err(|error| bad(format!("The request is not a JSON object: {error}.")))
                .and_then(|fields| self.take(operation, &fields)),
            Ok(text) if operation == Operation::Generate => {
                generation::of_prompt(text).map(|task| self.task = task)
            }
            Ok(text) if operation.has_text() || operation.is_for_programs() => {
                self.set_text(text, operation)
            }
            Ok("") if operation == Operation::ListDocs => Ok(()),
            Ok(_) => Err(bad("The request is not a JSON object.")),
            Err(_) => Err(bad("The request is not UTF-8.")),
        };
        if payload.len() > limit {
            return Err(Invalid(Code::TooLarge, too_large(payload.len(), limit)));
        }
        outcome
    }

    /// Other unknown fields are ignored, so that a client may be newer than we are.
    fn take(&mut self, operation: Operation, fields: &Fields) -> Result<(), Invalid> {
        let field = |name: &str| fields.get(name);
        let short = |name: &str| match field(name) {
            None => Ok(None),
            Some(Value::String(text)) if text.len() <= MAX_FIELD_BYTES => Ok(Some(text.clone())),
            _ => Err(bad(format!("`{name}` must be a string of at most {MAX_FIELD_BYTES} bytes."))),
        };
        let given = |name| Ok(short(name)?.filter(|text| !text.trim().is_empty()));
        self.id = match field("id") {
            Some(number @ Value::Number(_)) => Some(number.clone()),
            _ => short("id")?.map(Value::from),
        };
        self.reply_to = given("reply_to")?;
        self.session = given("session")?;
        self.confirmation = given("confirmation")?;
        self.is_unread = false;
        self.area = given("area")?;
        if let Some(ttl) = field("ttl") {
            let ttl = ttl.as_f64().filter(|ttl| (0.0..=MAX_TTL.into()).contains(ttl));
            let ttl =
                ttl.ok_or_else(|| bad(format!("`ttl` must be from 0 to {MAX_TTL} seconds.")))?;
            self.ttl = Some(Duration::from_secs_f64(ttl));
        }
        if let Some(limit) = field("limit") {
            let limit = limit.as_u64().filter(|limit| (1..=MAX_RESULTS).contains(limit));
            let limit =
                limit.ok_or_else(|| bad(format!("`limit` must be from 1 to {MAX_RESULTS}.")))?;
            self.limit = Some(limit as usize);
        }
        if matches!(
            operation,
            Operation::Ask | Operation::Say | Operation::Search | Operation::ListDocs
        ) {
            self.scope = given("scope")?;
        }
        if matches!(operation, Operation::Ask | Operation::Generate) {
            self.stream = fields.typed("stream", "true or false")?.unwrap_or(false);
        }
        if let Some((_, _, advice)) = MISPLACED
            .iter()
            .find(|(name, own, _)| field(name).is_some() && !own.contains(&operation))
        {
            return Err(bad(*advice));
        }
        match operation {
            Operation::Intent => self.tools = field("tools").map(Value::to_string),
            Operation::Classify => self.labels = sidecar::labels(fields)?,
            Operation::Extract => self.schema = sidecar::schema(fields)?,
            Operation::Ask => self.style = fields.typed("style", r#""quoted" or "written""#)?,
            Operation::Generate => self.task = generation::task(fields)?,
            Operation::ListDocs => {
                self.offset = fields.typed("offset", "a whole number")?.unwrap_or(0)
            }
            Operation::AddDoc
            | Operation::RemoveDoc
            | Operation::ExcludeDoc
            | Operation::IncludeDoc => {
                self.file.name = given("name")?.ok_or_else(|| bad("The request needs `name`."))?;
            }
            Operation::Say | Operation::Search | Operation::Excerpt => {}
        }
        let text = field("text").and_then(Value::as_str);
        if operation == Operation::AddDoc {
            self.file.replace = fields.typed("replace", "true or false")?.unwrap_or(false);
            self.file.content = content(text, field("base64").and_then(Value::as_str))?;
        } else if operation.has_text()
            || matches!(operation, Operation::Classify | Operation::Extract)
        {
            self.set_text(
                text.ok_or_else(|| bad("The request needs `text`, as a string."))?.trim(),
                operation,
            )?;
        }
        Ok(())
    }

    fn set_text(&mut self, text: &str, operation: Operation) -> Result<(), Invalid> {
        if text.is_empty() {
            return Err(bad("The request has no text."));
        }
        let limit = operation.max_text_bytes();
        if text.len() > limit {
            let message = format!("The text is {} bytes; the limit is {limit}.", text.len());
            return Err(Invalid(Code::TooLarge, message));
        }
        self.text = text.into();
        Ok(())
    }
}

/// The id in a request to cancel: `{"id": …}`, or the id alone.
pub(super) fn id_to_cancel(payload: &[u8]) -> Option<String> {
    let text = str::from_utf8(payload).ok().filter(|text| text.len() <= MAX_REQUEST_BYTES)?.trim();
    match text.starts_with('{') {
        true => serde_json::from_str::<Fields>(text).ok()?.get("id").map(crate::base::json::plain),
        false => Some(text.into()),
    }
}

/// Whether this is a file to add, with little outside its strings.
fn is_one_long_string(operation: Operation, json: &str) -> bool {
    let (mut outside, mut in_string, mut escaped) = (0, false, false);
    operation == Operation::AddDoc
        && json.bytes().all(|byte| {
            in_string ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            outside += usize::from(!in_string);
            outside <= MAX_REQUEST_BYTES
        })
}

fn content(text: Option<&str>, base64: Option<&str>) -> Result<Vec<u8>, Invalid> {
    match (text, base64) {
        (Some(text), None) => Ok(text.into()),
        (None, Some(encoded)) => BASE64_STANDARD
            .decode(encoded.replace(char::is_whitespace, ""))
            .map_err(|error| bad(format!("`base64` is not Base64: {error}"))),
        _ => Err(bad("The request needs the file as either `text` or `base64`.")),
    }
}

pub fn too_large(bytes: usize, limit: usize) -> String {
    let (size, limit) = (bytes.div_ceil(1024), limit >> 10);
    format!("The request is {size} KiB; the limit is {limit} KiB.")
}

#[test]
fn each_request_is_one_that_an_account_may_be_allowed_or_denied() {
    use crate::base::accounts::{ASKING, CHANGING_DOCUMENTS, COMMANDING};
    let known = [&ASKING[..], &COMMANDING, &CHANGING_DOCUMENTS].concat();
    Operation::ALL.iter().for_each(|it| assert!(known.contains(&it.name()), "{it:?}"));
}
