//! Between the bridges and the decisions: a request's stages, and the state that they share.
//!
//! Each request is a task that runs `stages::serve`. It has the `model_thread` do what needs a
//! model, through the `queue`. The devices, the sessions, the gate and the timers belong to one
//! task, the `coordinator`, which stages and bridges reach by messages.
//!
//! A request borrows its session's `Dialogue` for one turn, after the session's earlier requests.
//! What happens meanwhile is kept as `News`, and joins it when it is given back. An outlet takes
//! only a `Delivery`, which only `act` can make. Commands, questions and `generate` have a KV cache
//! each.

mod clock;
mod commands;
mod contents;
mod coordinator;
pub mod dependents;
mod documents;
mod escalation;
mod examination;
#[cfg(test)]
mod gate_properties;
mod generation;
mod health;
mod job;
pub mod model_thread;
mod outlets;
mod pipeline;
mod queue;
mod reply;
mod request;
mod sessions;
mod sidecar;
mod stages;
mod stalls;
mod storage;
pub mod watchdog;

pub use clock::{Clock, TimeSource, Told};
pub use contents::{contents, empty};
pub use coordinator::{Agenda, DeviceView, Message};
pub use documents::Documents;
pub use escalation::Upstream;
pub use examination::Examiner;
pub use health::percentile;
pub use outlets::{OutletQueue, Shipment};
pub use pipeline::Pipeline;
pub use queue::MAX_FILE_BYTES;
pub use reply::{Body, Code, Reply, Stage, Status};
pub use request::{MAX_FIELD_BYTES, MAX_REQUEST_BYTES, Operation, Request};
pub use sessions::{LIFETIME as SESSION_LIFETIME, issuer};

use crate::config::{self, Config};
use crate::engine::Pace;
use crate::home::{Home, Intent, Outlet, OwnerFiles, StateCache};
use crate::understand::Holder;
use job::Job;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use tokio::sync::{Notify, broadcast, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Announcements that may wait for the MQTT bridge. Beyond that the oldest are dropped.
const MAX_ANNOUNCEMENTS: usize = 4096;
/// How long the last replies may take when piwit stops.
const LAST_REPLIES: Duration = Duration::from_secs(2);

/// Takes the one reply that a request gets, after any `partial` ones.
pub type Respond = Arc<dyn Fn(Reply) + Send + Sync>;

/// For whoever is listening on the broker just then.
#[derive(Clone)]
pub enum Announcement {
    /// A request that was declined, as JSON.
    Escalated(String),
    /// The id of a command that has passed the gate.
    Acted(String),
}

/// Health names no more of the devices that are left out. The page names all.
const MAX_LEFT_OUT: usize = 100;

/// What the bridges, the stages and the model thread share.
pub struct Daemon {
    settings: config::Service,
    node: String,
    is_on_box: bool,
    /// Tells this run from any other of the same node.
    pub instance: String,
    pub clock: clock::Clock,
    queue: queue::Queue,
    health: Mutex<health::Health>,
    stalls: Mutex<stalls::StallDetector>,
    /// Turns true when the models are loaded and requests are taken.
    pub ready: watch::Sender<bool>,
    /// The devices as they now are. Only the coordinator changes this.
    home: watch::Sender<Arc<Home>>,
    mailbox: coordinator::Mailbox,
    announcements: broadcast::Sender<Announcement>,
    pub upstream: OnceLock<Arc<dyn Upstream>>,
    /// Has `serve` stop in good order and start again, with its settings read anew.
    pub restart: Notify,
    requests: TaskTracker,
    stopping: CancellationToken,
}

impl Daemon {
    /// Opens what is stored, and starts the coordinator.
    pub fn start(config: &Config) -> anyhow::Result<Arc<Self>> {
        let instance = format!("{:016x}", fastrand::u64(..));
        let (mailbox, inbox) = coordinator::mailbox();
        let daemon = Arc::new(Self {
            settings: config.service.clone(),
            node: config.node.0.clone(),
            is_on_box: config.on_box,
            clock: clock::Clock::open(config)?,
            queue: queue::Queue::default(),
            health: Mutex::new(health::Health::new(config, &instance)),
            stalls: Mutex::new(stalls::StallDetector::new(Instant::now())),
            instance,
            ready: watch::Sender::new(false),
            home: watch::Sender::default(),
            mailbox,
            announcements: broadcast::Sender::new(MAX_ANNOUNCEMENTS),
            upstream: OnceLock::new(),
            restart: Notify::new(),
            requests: TaskTracker::new(),
            stopping: CancellationToken::new(),
        });
        coordinator::start(config, &daemon, inbox).map(|()| daemon)
    }

    /// Starts on a request. `refusal` is its reply if it could not be read.
    pub fn submit(
        self: &Arc<Self>,
        operation: Operation,
        mut request: Request,
        refusal: Option<Reply>,
        respond: Respond,
    ) {
        request.today = self.clock.now().zoned().ok().map(|now| now.date());
        let job = Job::new(self.clone(), operation, request, respond);
        self.requests.spawn(async move {
            match refusal {
                Some(refusal) => job.refuse(refusal),
                None => job.finish(stages::serve(&job).await.unwrap_or_else(|refusal| *refusal)),
            }
        });
    }

    /// Submits a request that asks for no stream, and waits for its reply.
    pub async fn ask(
        self: &Arc<Self>,
        operation: Operation,
        mut request: Request,
        refusal: Option<Reply>,
    ) -> Reply {
        request.sent_after = self.recent_stall().map(|stall| stall.start);
        let (sender, mut replies) = mpsc::channel(1);
        self.submit(
            operation,
            request,
            refusal,
            Arc::new(move |reply| drop(sender.try_send(reply))),
        );
        replies.recv().await.unwrap_or_else(Reply::stopping)
    }

    /// Ends the `generate` requests with the id that a payload names.
    pub fn cancel(&self, payload: &[u8]) {
        request::id_to_cancel(payload).iter().for_each(|id| self.queue.cancel(id));
    }

    /// Tells the coordinator something, and waits if its mailbox is full.
    pub async fn tell(&self, mut message: Message) {
        // The cache would not keep it, so it need not take room in the mailbox.
        if let Message::State(_, payload) = &mut message
            && payload.len() > StateCache::MAX_MESSAGE_BYTES
        {
            *payload = Vec::new();
        }
        self.mailbox.send(message).await;
    }

    /// The deliveries for a connection that has just come up. It counts as up until this is dropped.
    pub fn open_outlet(&self, outlet: Outlet) -> OutletQueue {
        let (sender, queue) = outlets::channel(outlet);
        self.mailbox.follow_up(coordinator::FollowUp::OutletOpened(outlet, sender));
        queue
    }

    /// For something said that could not be read, and may have been a no.
    pub fn end_all_questions(&self) {
        self.mailbox.follow_up(coordinator::FollowUp::EndAllQuestions);
    }

    pub fn home(&self) -> watch::Receiver<Arc<Home>> {
        self.home.subscribe()
    }

    pub fn announcements(&self) -> broadcast::Receiver<Announcement> {
        self.announcements.subscribe()
    }

    /// Asks the coordinator. None if piwit is stopping.
    pub async fn inquire<T>(
        &self,
        question: impl FnOnce(oneshot::Sender<T>) -> Message,
    ) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        self.tell(question(reply)).await;
        answer.await.ok()
    }

    /// The room of one of Home Assistant's devices, by its id there.
    pub async fn room_of(&self, device: &str) -> Option<String> {
        self.inquire(|reply| Message::RoomOf(device.into(), reply)).await?
    }

    /// Whether the owner's files, as they now are, have been taken in and learnt.
    pub async fn has_taken_files(&self) -> bool {
        self.inquire(Message::Agenda).await;
        let is_learnt = |commands: &mut commands::Commands, _: &mut Pace| {
            Ok(commands.parser.as_ref().is_none_or(|parser| parser.is_up_to_date()))
        };
        self.with_commands(is_learnt).await.unwrap_or(false)
    }

    /// Has the parser do something for the daemon itself.
    fn with_commands<T: Send + 'static, Work>(
        &self,
        work: Work,
    ) -> impl Future<Output = anyhow::Result<T>> + use<T, Work>
    where
        Work: FnOnce(&mut commands::Commands, &mut Pace) -> anyhow::Result<T> + Send + 'static,
    {
        let (reply, result) = oneshot::channel();
        self.queue
            .push_command(Box::new(move |commands, pace| drop(reply.send(work(commands, pace)))));
        async {
            result.await.unwrap_or_else(|_| {
                Err(anyhow::anyhow!("piwit is busy or starting; try again shortly."))
            })
        }
    }

    /// Fails with the reason if any of a routine's steps is not understood.
    pub async fn check_steps(&self, routine: String, steps: Vec<String>) -> anyhow::Result<()> {
        if steps.is_empty() {
            return Ok(());
        }
        self.with_commands(move |commands, pace| commands.check_steps(&routine, &steps, pace)).await
    }

    /// Has sentences that the owner has just saved mean what their words name today. Without
    /// `anew`, that is only done for those that no longer work.
    pub async fn rebind(
        &self,
        holder: Holder,
        sentences: Vec<String>,
        anew: bool,
    ) -> anyhow::Result<()> {
        self.with_commands(move |commands, pace| {
            commands.ready_parser()?.rebind(&holder, &sentences, anew, pace)
        })
        .await
    }

    /// The steps of a routine that is due, or a sentence on why it can't run. None if the parser
    /// can't tell yet.
    fn read_routine(
        &self,
        routine: String,
        area: Option<String>,
    ) -> impl Future<Output = Option<Result<Vec<Intent>, String>>> + use<> {
        let read = move |commands: &mut commands::Commands, pace: &mut Pace| {
            let parser = commands.ready_parser()?;
            anyhow::ensure!(parser.is_up_to_date(), "the intents are being learnt");
            Ok(parser.read_routine(&routine, area.as_deref(), pace)?.map_err(|why| why.to_string()))
        };
        futures_util::FutureExt::map(self.with_commands(read), Result::ok)
    }

    /// What is stored for later and would stop working if the owner's files were these, a sentence each.
    pub async fn would_break(&self, files: OwnerFiles) -> Vec<String> {
        self.inquire(|reply| Message::WouldBreak(files.into(), reply)).await.unwrap_or_default()
    }

    /// For words that have been taught.
    pub fn forget_miss(&self, text: &str) {
        lock(&self.health).forget_miss(text);
    }

    /// The time for which this process stood still, if it has only just come back.
    pub fn recent_stall(&self) -> Option<Range<Instant>> {
        lock(&self.stalls).pulse(Instant::now())
    }

    /// Has the model thread stop at its next batch, and refuses whatever is waiting.
    pub fn stop(&self) {
        self.stopping.cancel();
        self.queue.close();
    }

    /// Returns when each request has had its reply, or after a short while, and what is unsaved
    /// has had a last try.
    pub async fn drain(&self) {
        self.requests.close();
        let _ = tokio::time::timeout(LAST_REPLIES, self.requests.wait()).await;
        let (done, flushed) = oneshot::channel();
        self.mailbox.follow_up(coordinator::FollowUp::Flush(done));
        let _ = tokio::time::timeout(LAST_REPLIES, flushed).await;
    }

    pub fn health(&self) -> serde_json::Value {
        let mut report = lock(&self.health).report(*self.ready.borrow(), self.queue.depth());
        let fields = report.as_object_mut().expect("it is an object");
        let entry = |(name, reason)| serde_json::json!({ "name": name, "reason": crate::language::Message::LeftOut(reason).to_string() });
        fields.insert(
            "left_out".into(),
            self.home.borrow().left_out().take(MAX_LEFT_OUT).map(entry).collect(),
        );
        fields.insert("time_source".into(), serde_json::json!(self.clock.source()));
        fields.extend(crate::base::board::readings("/".as_ref()));
        report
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
}

/// These locks guard only counters and queues, which a panic elsewhere leaves usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
