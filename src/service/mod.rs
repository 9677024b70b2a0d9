//! Between the bridges and the decisions: requests, replies, the queue, the worker and health.

pub mod board;
mod documents;
mod escalation;
mod generation;
mod health;
mod outlets;
mod pipeline;
mod queue;
mod reply;
mod request;
mod say;
pub mod timers;
pub mod watchdog;
pub mod worker;

pub use documents::Documents;
pub use escalation::Upstream;
pub use health::percentile;
pub use outlets::{Announcement, Outlets, Parcel, Receipt};
pub use pipeline::Pipeline;
pub use queue::MAX_FILE_BYTES;
pub use reply::{Body, Code, Reply, Stage};
pub use request::{Kind, MAX_FIELD_BYTES, MAX_REQUEST_BYTES, Request};

use crate::act::Actor;
use crate::config::{self, Config};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use tokio::runtime::Handle;
use tokio::sync::{Notify, mpsc, watch};

/// Takes the one reply that a request gets, after any `partial` ones.
pub type Respond = Box<dyn Fn(Reply) + Send>;

/// What the bridges and the worker share.
pub struct Service {
    settings: config::Service,
    node: String,
    /// Tells this run from any other of the same node.
    pub instance: String,
    queue: queue::Queue,
    health: Mutex<health::Health>,
    /// Turns true when the models are loaded and requests are taken.
    pub ready: watch::Sender<bool>,
    stopping: watch::Sender<bool>,
    pub upstream: OnceLock<Arc<dyn Upstream>>,
    actor: Mutex<Actor>,
    pub outlets: Outlets,
    /// Told when the devices have changed.
    pub new_devices: Notify,
    new_timers: Notify,
    runtime: Handle,
}

impl Service {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let instance = format!("{:016x}", fastrand::u64(..));
        Ok(Self {
            settings: config.service.clone(),
            node: config.node.0.clone(),
            queue: queue::Queue::default(),
            health: Mutex::new(health::Health::new(config, &instance)),
            instance,
            stopping: watch::Sender::new(false),
            upstream: OnceLock::new(),
            ready: watch::Sender::new(false),
            actor: Mutex::new(Actor::open(config)?),
            outlets: Outlets::default(),
            new_devices: Notify::new(),
            new_timers: Notify::new(),
            runtime: Handle::current(),
        })
    }

    pub fn actor(&self) -> MutexGuard<'_, Actor> {
        lock(&self.actor)
    }

    /// Submits a request that asks for no stream, and waits for its reply.
    pub async fn ask(&self, kind: Kind, request: Request) -> Reply {
        let (sender, mut replies) = mpsc::channel(1);
        self.submit(kind, request, Box::new(move |reply| drop(sender.try_send(reply))));
        replies.recv().await.unwrap_or_else(Reply::stopping)
    }

    /// Queues a request, or refuses it at once.
    pub fn submit(&self, kind: Kind, request: Request, respond: Respond) {
        self.enqueue(queue::Job::new(kind, request, respond));
    }

    /// Ends the `generate` requests with the id that a payload names.
    pub fn cancel(&self, payload: &[u8]) {
        for job in request::id_to_cancel(payload).map_or(Vec::new(), |id| self.queue.cancel(&id)) {
            self.finish(job, Reply::cancelled());
        }
    }

    fn ttl_of(&self, job: &queue::Job) -> Duration {
        let usual = if job.is_command() { self.settings.command_ttl } else { self.settings.ttl };
        let ttl = job.request.ttl.unwrap_or(Duration::from_secs(usual.0.into()));
        ttl.min(job.request.expires.unwrap_or(ttl))
    }

    fn enqueue(&self, mut job: queue::Job) {
        (job.ttl, job.queued) = (self.ttl_of(&job), Instant::now());
        if !*self.ready.borrow() {
            self.finish(job, Reply::error(Code::NotReady, "piwit is starting; wait for `online`."));
        } else if self.queue.is_closed() {
            self.finish(job, Reply::stopping());
        } else if let Some(job) = self.queue.push(job) {
            let message = format!(
                "The queue is full ({} requests, {} to generate, or {} MiB of files); try again shortly.",
                queue::SLOTS,
                queue::GENERATE_SLOTS,
                queue::MAX_FILE_BYTES >> 20
            );
            self.finish(job, Reply::error(Code::Busy, message));
        }
    }

    /// Counts and sends the reply to a request that never reached the queue.
    pub fn refuse(&self, kind: Kind, reply: Reply, respond: Respond) {
        lock(&self.health).count(&reply);
        respond(reply.spoken(kind));
    }

    /// Has the worker stop at its next batch, and refuses whatever is waiting.
    pub fn stop(&self) {
        self.stopping.send_replace(true);
        for job in self.queue.close() {
            self.finish(job, Reply::stopping());
        }
    }

    pub fn health(&self) -> serde_json::Value {
        let actor = self.actor();
        let (timers, problem) = (actor.timers().len(), actor.problem().cloned());
        let names = actor.house.names.problem().cloned();
        drop(actor);
        self.set_problem("timers", problem);
        self.set_problem("names", names);
        lock(&self.health).report(*self.ready.borrow(), self.queue.depth(), timers)
    }

    pub fn set_peers(&self, peers: serde_json::Value) {
        lock(&self.health).peers = peers;
    }

    /// The latest misses and latencies. Misses hold what was said, so they are not in health.
    pub fn recent(&self) -> serde_json::Value {
        lock(&self.health).recent()
    }

    /// Sets or clears what is wrong with a part. A problem is logged when it is new.
    pub fn set_problem(&self, part: &'static str, problem: Option<String>) {
        let problems = &mut lock(&self.health).problems;
        match problem {
            Some(problem) if problems.insert(part, problem.clone()).as_ref() != Some(&problem) => {
                log::error!("{problem}");
            }
            Some(_) => {}
            None => drop(problems.remove(part)),
        }
    }

    fn finish(&self, job: queue::Job, reply: Reply) {
        let mut reply = reply.to(&job.request, job.received).spoken(job.kind);
        reply.candidates.take_if(|_| !job.request.from_page);
        if self.settings.log_requests && job.kind.has_text() {
            log::info!("{} {:?}: {}", job.kind.name(), job.request.text, reply.status);
        }
        if job.kind == Kind::Say && reply.fault().is_some() {
            // It may have been a no that never reached the gate.
            self.actor().answer(job.request.session.as_deref(), "");
        }
        let mut health = lock(&self.health);
        // The page's own look at the documents is nobody's request.
        if job.kind.has_text() || !job.request.from_page {
            health.count(&reply);
        }
        health.time(job.kind, &reply);
        if let Some(why) = reply.miss().filter(|_| job.kind.has_text()) {
            health.miss(&job.request.text, why);
        }
        drop(health);
        (job.respond)(reply);
    }
}

/// A panic on the worker ends the process, so a poisoned lock needs no second one.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
