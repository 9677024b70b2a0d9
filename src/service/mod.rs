//! Between the bridges and the decisions: requests, replies, the queue, the worker and health.

pub mod board;
mod documents;
mod health;
mod pipeline;
mod queue;
mod reply;
mod request;
pub mod watchdog;
pub mod worker;

pub use documents::Documents;
pub use health::percentile;
pub use pipeline::Pipeline;
pub use reply::{Body, Code, Reply, Stage};
pub use request::{Kind, MAX_REQUEST_BYTES, Request};

use crate::config::{self, Config};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// Takes the one reply that a request gets, after any `partial` ones.
pub type Respond = Box<dyn Fn(Reply) + Send>;

/// What the bridges and the worker share.
pub struct Service {
    settings: config::Service,
    queue: queue::Queue,
    health: Mutex<health::Health>,
    /// Turns true when the models are loaded and requests are taken.
    pub ready: watch::Sender<bool>,
}

impl Service {
    pub fn new(config: &Config) -> Self {
        Self {
            settings: config.service.clone(),
            queue: queue::Queue::default(),
            health: Mutex::new(health::Health::new(config)),
            ready: watch::Sender::new(false),
        }
    }

    /// Queues a request, or refuses it at once.
    pub fn submit(&self, kind: Kind, request: Request, respond: Respond) {
        let usual =
            if kind == Kind::Intent { self.settings.command_ttl } else { self.settings.ttl };
        let ttl = request.ttl.unwrap_or(Duration::from_secs(usual.0.into()));
        let ttl = ttl.min(request.expires.unwrap_or(ttl));
        let job = queue::Job { kind, request, respond, received: Instant::now(), ttl };
        if !*self.ready.borrow() {
            self.finish(job, Reply::error(Code::NotReady, "piwit is starting; wait for `online`."));
        } else if self.queue.is_closed() {
            self.finish(job, Reply::stopping());
        } else if let Some(job) = self.queue.push(job) {
            let message = format!(
                "The queue is full ({} requests, or {} MiB of files); try again shortly.",
                queue::SLOTS,
                queue::MAX_FILE_BYTES >> 20
            );
            self.finish(job, Reply::error(Code::Busy, message));
        }
    }

    /// Counts and sends the reply to a request that never reached the queue.
    pub fn refuse(&self, reply: Reply, respond: Respond) {
        lock(&self.health).count(&reply);
        respond(reply);
    }

    /// Has the worker stop at its next batch, and refuses whatever is waiting.
    pub fn stop(&self) {
        for job in self.queue.close() {
            self.finish(job, Reply::stopping());
        }
    }

    pub fn health(&self) -> serde_json::Value {
        lock(&self.health).report(*self.ready.borrow(), self.queue.depth())
    }

    fn finish(&self, job: queue::Job, reply: Reply) {
        let reply = reply.to(&job.request, job.received);
        let mut health = lock(&self.health);
        health.count(&reply);
        health.time(job.kind, &reply);
        drop(health);
        (job.respond)(reply);
    }
}

/// A panic on the worker ends the process, so a poisoned lock needs no second one.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
