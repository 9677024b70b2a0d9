//! A server with OpenAI's chat completions, such as llama-server or Ollama.

use crate::config;
use crate::daemon::{Daemon, Upstream};
use crate::language::Brief;
use crate::tls;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};
use tokio::sync::Semaphore;

const AT_ONCE: usize = 4;
/// How long a server that was silent or out of reach is left alone.
const REST: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: u64 = 1 << 20;
const MAX_COMPLAINT_BYTES: usize = 300;
const UNAUTHORIZED: u16 = 401;
/// Servers differ in how they say which field they refuse, but not in this.
const REFUSING_A_FIELD: [u16; 2] = [400, 422];
/// See `without_wishes`.
const WISHES: usize = 3;
/// With room for a model that thinks all the same.
const MAX_TOKENS: u32 = 1024;

struct Server {
    settings: config::Upstream,
    agent: ureq::Agent,
    seats: Semaphore,
    resting_until: Mutex<Instant>,
    /// How many the last request that worked went without.
    refused_wishes: AtomicUsize,
    daemon: Weak<Daemon>,
}

pub fn connect(settings: config::Upstream, daemon: &Arc<Daemon>) {
    // The key goes to the configured address, and nowhere else.
    let agent =
        tls::http().http_status_as_error(false).proxy(None).max_redirects(0).build().new_agent();
    let (seats, resting_until) = (Semaphore::new(AT_ONCE), Mutex::new(Instant::now()));
    let server = Server {
        settings,
        agent,
        seats,
        resting_until,
        refused_wishes: 0.into(),
        daemon: Arc::downgrade(daemon),
    };
    let _ = daemon.upstream.set(Arc::new(server));
}

impl Upstream for Server {
    fn consult(&self, brief: &Brief, patience: Duration) -> Result<String, String> {
        let resting_until = || self.resting_until.lock().expect("nothing panics with it");
        if Instant::now() < *resting_until() {
            return Err("it has just failed, and is being left alone".into());
        }
        let _seat =
            self.seats.try_acquire().map_err(|_| format!("it has {AT_ONCE} requests already"))?;
        let timeout = Duration::from_secs(self.settings.timeout.0.into());
        // A request in a hurry says nothing about the server.
        let is_fair = patience >= timeout.min(Duration::from_secs(5));
        let reply = self.post(brief, Instant::now() + patience.min(timeout)).map_err(|error| {
            if is_fair || !matches!(error, ureq::Error::Timeout(_)) {
                *resting_until() = Instant::now() + REST;
            }
            error.to_string()
        });
        let content = reply.and_then(|(status, reply)| content(status, &reply));
        let content = content.map_err(|why| format!("the upstream server failed: {why}"));
        if let Some(daemon) = self.daemon.upgrade() {
            daemon.set_problem("upstream", content.clone().err());
        }
        content
    }
}

impl Server {
    /// The reply's status and body.
    fn post(&self, brief: &Brief, deadline: Instant) -> Result<(u16, Value), ureq::Error> {
        let mut body = json!({
            "messages": [
                { "role": "system", "content": brief.instruction },
                { "role": "user", "content": brief.case.to_string() },
            ],
            "response_format": { "type": "json_schema", "json_schema": { "name": "reply", "schema": brief.schema } },
            "temperature": 0,
            "max_tokens": MAX_TOKENS,
            // No thinking: as Ollama is told, and as llama-server and vLLM are.
            "reasoning_effort": "none",
            "chat_template_kwargs": { "enable_thinking": false },
        });
        if !self.settings.model.is_empty() {
            body["model"] = self.settings.model.clone().into();
        }
        let (refused, mut last) = (self.refused_wishes.load(Relaxed), Default::default());
        for count in refused..=WISHES {
            last = self.send(&without_wishes(body.clone(), count), deadline)?;
            if last.0 < 300 {
                self.refused_wishes.store(count, Relaxed);
            }
            if !REFUSING_A_FIELD.contains(&last.0) {
                break;
            }
        }
        Ok(last)
    }

    fn send(&self, body: &Value, deadline: Instant) -> Result<(u16, Value), ureq::Error> {
        let timeout = deadline.saturating_duration_since(Instant::now());
        let request = self.agent.post(&self.settings.url.0).content_type("application/json");
        let mut request = request.config().timeout_global(Some(timeout)).build();
        if let Some(key) = &self.settings.api_key {
            request = request.header("Authorization", format!("Bearer {}", key.trim()));
        }
        let reply = request.send(body.to_string())?;
        let status = reply.status().as_u16();
        let body = reply.into_body().into_with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
        Ok((status, serde_json::from_slice(&body).unwrap_or_default()))
    }
}

/// A request without the first so many of the things that a server may refuse.
fn without_wishes(mut body: Value, count: usize) -> Value {
    let dropped: [&[&str]; WISHES] =
        [&["chat_template_kwargs"], &["reasoning_effort"], &["max_tokens", "temperature"]];
    let fields = body.as_object_mut().expect("it is an object");
    fields.retain(|name, _| !dropped[..count].concat().contains(&&**name));
    // OpenAI's reasoning models take no temperature, and have another name for the limit.
    if count == WISHES {
        body["max_completion_tokens"] = MAX_TOKENS.into();
    }
    body
}

fn content(status: u16, reply: &Value) -> Result<String, String> {
    // A server that refuses a key may repeat part of it.
    let complaint = reply["error"]["message"]
        .as_str()
        .or(reply["error"].as_str())
        .filter(|_| status != UNAUTHORIZED);
    match (reply["choices"][0]["message"]["content"].as_str(), complaint) {
        (Some(content), _) => Ok(content.into()),
        (_, Some(words)) => Err(format!(
            "HTTP {status}: {}",
            &words[..words.floor_char_boundary(MAX_COMPLAINT_BYTES)]
        )),
        _ if status >= 300 => Err(format!("HTTP {status}")),
        _ => Err("its reply is no chat completion".into()),
    }
}
