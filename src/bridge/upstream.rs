//! A server with OpenAI's chat completions, such as llama-server or Ollama.

use crate::config;
use crate::daemon::{Daemon, Upstream};
use crate::language::Brief;
use crate::tls;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};
use tokio::sync::Semaphore;

const AT_ONCE: usize = 4;
/// How long a server that was silent or out of reach is left alone.
const REST: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: u64 = 1 << 20;
/// With room for a model that thinks first.
const MAX_TOKENS: u32 = 1024;

struct Server {
    settings: config::Upstream,
    agent: ureq::Agent,
    seats: Semaphore,
    resting_until: Mutex<Instant>,
    daemon: Weak<Daemon>,
}

pub fn connect(settings: config::Upstream, daemon: &Arc<Daemon>) {
    // The key goes to the configured address, and nowhere else.
    let agent = tls::http().proxy(None).max_redirects(0).build().new_agent();
    let (seats, resting_until) = (Semaphore::new(AT_ONCE), Mutex::new(Instant::now()));
    let server = Server { settings, agent, seats, resting_until, daemon: Arc::downgrade(daemon) };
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
        let reply = self.post(brief, patience.min(timeout)).map_err(|error| {
            let is_gone = match error {
                ureq::Error::StatusCode(_) => false,
                ureq::Error::Timeout(_) => is_fair,
                _ => true,
            };
            if is_gone {
                *resting_until() = Instant::now() + REST;
            }
            error.to_string()
        });
        let content =
            reply.and_then(|reply| content(&reply).ok_or("its reply is no chat completion".into()));
        let content = content.map_err(|why| format!("the upstream server failed: {why}"));
        if let Some(daemon) = self.daemon.upgrade() {
            daemon.set_problem("upstream", content.clone().err());
        }
        content
    }
}

impl Server {
    fn post(&self, brief: &Brief, timeout: Duration) -> Result<String, ureq::Error> {
        let body = json!({
            "model": self.settings.model,
            "messages": [
                { "role": "system", "content": brief.instruction },
                { "role": "user", "content": brief.case.to_string() },
            ],
            "response_format": { "type": "json_schema", "json_schema": { "name": "reply", "schema": brief.schema } },
            "temperature": 0,
            "max_tokens": MAX_TOKENS,
        });
        let request = self.agent.post(&self.settings.url.0).content_type("application/json");
        let mut request = request.config().timeout_global(Some(timeout)).build();
        if let Some(key) = &self.settings.api_key {
            request = request.header("Authorization", format!("Bearer {}", key.trim()));
        }
        let reply = request.send(body.to_string())?;
        reply.into_body().into_with_config().limit(MAX_REPLY_BYTES).read_to_string()
    }
}

fn content(reply: &str) -> Option<String> {
    let reply: Value = serde_json::from_str(reply).ok()?;
    Some(reply["choices"][0]["message"]["content"].as_str()?.into())
}
