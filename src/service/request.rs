//! A request as it arrives: plain text or a JSON object.

use super::{Code, Reply};
use crate::config::MAX_TTL;
use serde_json::{Map, Value};
use std::time::Duration;

pub const MAX_REQUEST_BYTES: usize = 64 << 10;
/// A Pi 4 would take about 20 seconds to read this much.
const MAX_TEXT_BYTES: usize = 1000;
const MAX_FIELD_BYTES: usize = 512;
const MAX_RESULTS: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Intent,
    Ask,
    Search,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Intent, Self::Ask, Self::Search];

    pub fn name(self) -> &'static str {
        match self {
            Self::Intent => "intent",
            Self::Ask => "ask",
            Self::Search => "search",
        }
    }
}

#[derive(Debug, Default)]
pub struct Request {
    pub text: String,
    /// A string or a number, echoed as it came.
    pub id: Option<Value>,
    pub area: Option<String>,
    pub session: Option<String>,
    pub reply_to: Option<String>,
    pub ttl: Option<Duration>,
    /// A limit on the wait that the transport sets, as MQTT 5's Message Expiry Interval does.
    pub expires: Option<Duration>,
    /// How many passages a search returns.
    pub limit: Option<usize>,
}

struct Fault(Code, String);

fn bad(message: impl Into<String>) -> Fault {
    Fault(Code::BadRequest, message.into())
}

impl Request {
    /// Reads a payload. A faulty one also gives its error reply, and the request then holds as much
    /// as could be read, so that the error finds its way back.
    pub fn parse(payload: &[u8]) -> (Self, Option<Reply>) {
        let mut request = Self::default();
        let fault = request.fill(payload).err();
        let refusal =
            fault.map(|Fault(code, message)| Reply::error(code, message).with_id(&request));
        (request, refusal)
    }

    fn fill(&mut self, payload: &[u8]) -> Result<(), Fault> {
        let text = str::from_utf8(payload).map(|text| text.trim_start_matches('\u{feff}').trim());
        let outcome = match text {
            Ok(json) if json.starts_with(['{', '[']) && json.len() <= 16 * MAX_REQUEST_BYTES => {
                serde_json::from_str(json)
                    .map_err(|error| bad(format!("The request is not a JSON object: {error}.")))
                    .and_then(|fields| self.take(&fields))
            }
            Ok(text) => self.set_text(text),
            Err(_) => Err(bad("The request is not UTF-8.")),
        };
        if payload.len() > MAX_REQUEST_BYTES {
            return Err(Fault(Code::TooLarge, too_large(payload.len())));
        }
        outcome
    }

    /// Unknown fields are ignored, so that a client may be newer than we are.
    fn take(&mut self, fields: &Map<String, Value>) -> Result<(), Fault> {
        let field = |name: &str| fields.get(name).filter(|value| !value.is_null());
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
        self.area = given("area")?;
        self.session = given("session")?;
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
        let text = field("text").and_then(Value::as_str);
        self.set_text(text.ok_or_else(|| bad("The request needs `text`, as a string."))?.trim())
    }

    fn set_text(&mut self, text: &str) -> Result<(), Fault> {
        if text.is_empty() {
            return Err(bad("The request has no text."));
        }
        if text.len() > MAX_TEXT_BYTES {
            let message =
                format!("The text is {} bytes; the limit is {MAX_TEXT_BYTES}.", text.len());
            return Err(Fault(Code::TooLarge, message));
        }
        self.text = text.into();
        Ok(())
    }
}

pub fn too_large(bytes: usize) -> String {
    let (size, limit) = (bytes.div_ceil(1024), MAX_REQUEST_BYTES >> 10);
    format!("The request is {size} KiB; the limit is {limit} KiB.")
}
