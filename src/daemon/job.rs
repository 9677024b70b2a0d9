//! One request on its way through the daemon, and how it reaches the model thread and the coordinator.

use super::commands::{Commands, Reading};
use super::coordinator::{FollowUp, Opening, Ruling, Turn};
use super::escalation::Case;
use super::generation::Writers;
use super::queue::{self, Task};
use super::sessions::{self, Speaker, Utterance};
use super::sidecar;
use super::{
    Body, Code, Daemon, Documents, Operation, Reply, Request, Respond, Stage, Status, generation,
    lock,
};
use crate::act::{FoundNote, Order, Origin};
use crate::base::json::plain;
use crate::engine::{Pace, Usage};
use crate::home::{Home, Intent};
use crate::language::Message;
use crate::library::Topic;
use crate::understand::{News, agreement};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

/// The error reply of a request that could not go on.
pub type Refused = Box<Reply>;

pub struct Job {
    pub daemon: Arc<Daemon>,
    pub operation: Operation,
    pub request: Arc<Request>,
    respond: Respond,
    /// When it arrived or, after a stall of ours, the earliest that it may have.
    received: Instant,
}

impl Job {
    pub fn new(
        daemon: Arc<Daemon>,
        operation: Operation,
        request: Request,
        respond: Respond,
    ) -> Self {
        let received = request.sent_after.unwrap_or_else(Instant::now);
        Self { daemon, operation, request: request.into(), respond, received }
    }

    pub fn check_ready(&self) -> Result<(), Refused> {
        match *self.daemon.ready.borrow() {
            false => Err(Reply::error(Code::NotReady, Message::Starting.to_string()).into()),
            true if self.daemon.stopping.is_cancelled() => Err(Reply::stopping().into()),
            true => Ok(()),
        }
    }

    pub fn home(&self) -> Arc<Home> {
        self.daemon.home.borrow().clone()
    }

    pub fn has_documents(&self) -> bool {
        let health = lock(&self.daemon.health);
        health.documents.as_ref().is_some_and(|counts| counts.files as usize + counts.unread > 0)
    }

    /// `usual` is the configured number of seconds.
    fn ttl(&self, usual: u32) -> Duration {
        let ttl = self.request.ttl.unwrap_or(Duration::from_secs(usual.into()));
        ttl.min(self.request.expires.unwrap_or(ttl))
    }

    fn command_ttl(&self) -> Duration {
        self.ttl(self.daemon.settings.command_ttl.0)
    }

    /// After this, nothing may be sent for it.
    pub fn deadline(&self) -> Instant {
        self.received + self.command_ttl()
    }

    fn origin(&self) -> Origin {
        let (id, caller) = (self.request.id.clone(), self.request.caller);
        Origin { id, caller, received: self.received, deadline: self.deadline() }
    }

    fn speaker(&self) -> Speaker {
        Speaker { session: self.request.session.clone(), address: self.request.reply_to.clone() }
    }

    /// Waits until the session's earlier requests have been understood.
    pub async fn begin_turn(&self) -> Result<Opening, Refused> {
        let utterance = (self.operation == Operation::Say).then(|| Utterance {
            agreement: agreement(&self.request.text),
            token: self.request.confirmation.clone(),
            origin: self.origin(),
        });
        self.daemon
            .mailbox
            .begin_turn(self.speaker(), utterance)
            .await
            .ok_or_else(|| queue_is_full().into())
    }

    pub async fn understand(&self, turn: &mut Turn) -> Result<Reading, Refused> {
        let (mut dialogue, acts) =
            (std::mem::take(&mut turn.dialogue), self.operation == Operation::Say);
        let read = move |commands: &mut Commands, request: &Request, pace: &mut Pace| {
            (commands.read(request, acts, &mut dialogue, pace), dialogue)
        };
        let (mut reading, dialogue) = self.with_commands(read).await?;
        turn.dialogue = dialogue;
        if reading.reply.status == Status::Clarify {
            turn.session.get_or_insert_with(|| sessions::new_token(&self.daemon.node));
        }
        reading.reply.session.clone_from(&turn.session);
        Ok(reading)
    }

    pub async fn with_commands<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Commands, &Request, &mut Pace) -> T + Send + 'static,
    ) -> Result<T, Refused> {
        let (task, result) = self.task(self.command_ttl(), work);
        self.wait_for(self.daemon.queue.push_command(task), result).await
    }

    /// The reply, and what the upstream model would be given if that is `unknown`.
    pub async fn consult_documents(
        &self,
        operation: Operation,
    ) -> Result<(Reply, Option<Case>), Refused> {
        let (daemon, respond) = (self.daemon.clone(), self.respond.clone());
        let earlier = if operation == Operation::Ask { self.topic().await } else { None };
        let consult = move |documents: &mut Documents, request: &Request, pace: &mut Pace| {
            let stream = &mut |partial| respond(partial);
            let mut reply = documents.reply(operation, request, earlier.as_ref(), stream, pace);
            if let Some((session, topic)) = reply.topic_to_keep(request, &daemon.node) {
                daemon.mailbox.follow_up(FollowUp::KeepTopic(session, topic));
            }
            let is_open =
                daemon.upstream.get().is_some() && matches!(reply.body, Body::Unknown { .. });
            let passages = is_open.then(|| documents.nearest(request, pace)).flatten();
            lock(&daemon.health).documents = documents.counts();
            (reply, passages.map(Case::Question))
        };
        let (task, result) = self.task(self.ttl(self.daemon.settings.ttl.0), consult);
        self.wait_for(
            self.daemon.queue.push_documents(task, self.request.file.content.len()),
            result,
        )
        .await
    }

    async fn topic(&self) -> Option<Topic> {
        let (recalled, topic) = oneshot::channel();
        self.daemon
            .mailbox
            .follow_up(FollowUp::RecallTopic(self.request.session.clone()?, recalled));
        topic.await.ok()?
    }

    /// The reply to a remark such as "say that again", if the session's last reply came from the documents.
    pub async fn remark(&self) -> Option<Reply> {
        let (earlier, daemon) = (self.topic().await.filter(Topic::is_fresh)?, self.daemon.clone());
        let keep =
            move |session, topic| daemon.mailbox.follow_up(FollowUp::KeepTopic(session, topic));
        keep(self.request.session.clone()?, earlier.clone().stale());
        let remark = move |documents: &mut Documents, request: &Request, pace: &mut Pace| {
            let mut reply = documents.remark(request, &earlier, pace)?;
            reply.session.clone_from(&request.session);
            keep(request.session.clone()?, reply.topic.take().unwrap_or(earlier));
            Some(reply)
        };
        let (task, result) = self.task(self.command_ttl(), remark);
        self.wait_for(self.daemon.queue.push_documents(task, 0), result).await.ok()?
    }

    /// The documents' answer to a question that is only a part of the request.
    pub async fn answer_aside(&self, text: String) -> Option<Reply> {
        let ask = move |documents: &mut Documents, whole: &Request, pace: &mut Pace| {
            let request = Request { text, today: whole.today, ..Request::default() };
            documents.reply(Operation::Ask, &request, None, &mut |_| (), pace)
        };
        let (task, result) = self.task(self.ttl(self.daemon.settings.ttl.0), ask);
        let reply = self.wait_for(self.daemon.queue.push_documents(task, 0), result).await;
        reply.ok().filter(|reply| reply.status == Status::Ok && !reply.is_remark)
    }

    /// For `generate` and `extract`, which may take long.
    pub async fn generate(&self) -> Result<Reply, Refused> {
        let (respond, cancelled) = (self.respond.clone(), CancellationToken::new());
        let operation = self.operation;
        let write = move |writers: &mut Writers, request: &Request, pace: &mut Pace| match operation
        {
            Operation::Extract => sidecar::extracted(&mut writers.extractor, request, pace),
            _ => generation::reply(&mut writers.generator, request, &*respond, pace),
        };
        let (task, result) = self.task(self.ttl(self.daemon.settings.ttl.0), write);
        let id = self.request.id.as_ref().map(plain);
        let is_queued = self.daemon.queue.push_generation(task, id, cancelled.clone());
        let reply = self.wait_for(is_queued, result).await;
        if cancelled.is_cancelled() { Ok(Reply::cancelled()) } else { reply }
    }

    /// Work for the model thread, which is done unless the request is older than `ttl` by then.
    fn task<Part: 'static, T: Send + 'static>(
        &self,
        ttl: Duration,
        work: impl FnOnce(&mut Part, &Request, &mut Pace) -> T + Send + 'static,
    ) -> (Task<Part>, oneshot::Receiver<Result<T, Refused>>) {
        let (daemon, request, received) =
            (self.daemon.clone(), self.request.clone(), self.received);
        let (queued, (sender, result)) = (Instant::now(), oneshot::channel());
        let task = move |part: &mut Part, pace: &mut Pace| {
            lock(&daemon.health).waits.write(queued.elapsed().as_millis() as u32);
            let (waited, ttl) = (received.elapsed().as_secs_f32(), ttl.as_secs_f32());
            let message = || format!("The request waited {waited:.1} s; its ttl is {ttl} s.");
            let _ = sender.send(match waited <= ttl {
                true => Ok(work(part, &request, pace)),
                false => Err(Reply::error(Code::Expired, message()).into()),
            });
        };
        (Box::new(task), result)
    }

    async fn wait_for<T>(
        &self,
        is_queued: bool,
        result: oneshot::Receiver<Result<T, Refused>>,
    ) -> Result<T, Refused> {
        if !is_queued {
            self.check_ready()?;
            return Err(queue_is_full().into());
        }
        result.await.unwrap_or_else(|_| Err(Reply::stopping().into()))
    }

    pub async fn put_to_gate(
        &self,
        intents: Vec<Intent>,
        guessed_from: Option<String>,
    ) -> Result<Ruling, Refused> {
        let Request { session, area, reply_to, .. } = &*self.request;
        // Without a session, a speaker is known only by the room and by where the replies go.
        let speaker = session.clone().unwrap_or_else(|| format!("{area:?} {reply_to:?}"));
        let order =
            Order { intents, area: area.clone(), speaker, origin: self.origin(), guessed_from };
        let (reply, ruling) = oneshot::channel();
        self.daemon.mailbox.follow_up(FollowUp::Order(order, self.speaker(), reply));
        ruling.await.map_err(|_| Reply::stopping().into())
    }

    pub async fn find_note(&self) -> Option<FoundNote> {
        let (reply, note) = oneshot::channel();
        self.daemon.mailbox.follow_up(FollowUp::FindNote(self.request.text.clone(), reply));
        note.await.ok()?
    }

    /// Lets "them" mean the devices that an answer has named.
    pub fn note_found(&self, ids: Vec<String>) {
        let found =
            self.request.session.clone().map(|session| FollowUp::Tell(session, News::Found(ids)));
        found.into_iter().for_each(|found| self.daemon.mailbox.follow_up(found));
    }

    /// Lets the next words answer a question that came up when a command was carried out. Returns the session.
    pub fn await_answer(&self, news: News) -> String {
        let session = self.request.session.clone();
        let session = session.unwrap_or_else(|| super::sessions::new_token(&self.daemon.node));
        self.daemon.mailbox.follow_up(FollowUp::Tell(session.clone(), news));
        session
    }

    /// A reply that is still to get its body.
    pub fn reply_without_model(&self) -> Reply {
        let (stage, usage, session) =
            (Some(Stage::Fast), Some(Usage::default()), self.request.session.clone());
        Reply { stage, usage, session, ..Reply::new(Body::of_intents(Vec::new())) }
    }

    /// Replies to a request that could not be read.
    pub fn refuse(&self, reply: Reply) {
        self.end_question();
        lock(&self.daemon.health).count(&reply);
        (self.respond)(reply.spoken(self.operation));
    }

    pub fn finish(&self, reply: Reply) {
        let Self { daemon, operation, request, .. } = self;
        let mut reply = reply.to(request, self.received).spoken(*operation);
        reply.candidates.take_if(|_| !request.from_page);
        if daemon.settings.log_requests && operation.has_text() {
            log::info!("{} {:?}: {}", operation.name(), request.text, reply.status.name());
        }
        if reply.fault().is_some_and(|fault| matches!(fault.code, Code::Busy | Code::NotReady)) {
            self.end_question();
        }
        if request.is_trial || !request.intents.is_empty() {
            return (self.respond)(reply);
        }
        let mut health = lock(&daemon.health);
        // The page's own look at the documents is nobody's request.
        if operation.has_text() || !request.from_page {
            health.count(&reply);
        }
        health.time(*operation, &reply);
        if let Some(why) = reply.miss().filter(|_| operation.has_text() && !reply.is_as_wished) {
            health.miss(
                &request.text,
                why,
                matches!(operation, Operation::Say | Operation::Intent),
            );
        }
        drop(health);
        (self.respond)(reply);
    }

    /// Something said that never reached its session may have been a no.
    fn end_question(&self) {
        let Request { session, confirmation, is_unread, .. } = &*self.request;
        if self.operation == Operation::Say {
            self.daemon.mailbox.follow_up(match is_unread {
                true => FollowUp::EndAllQuestions,
                false => {
                    FollowUp::EndQuestion { session: session.clone(), token: confirmation.clone() }
                }
            });
        }
    }
}

fn queue_is_full() -> Reply {
    let message = format!(
        "The queue is full ({} requests, {} to generate or extract, or {} MiB of files); try again shortly.",
        queue::SLOTS,
        queue::GENERATE_SLOTS,
        queue::MAX_FILE_BYTES >> 20
    );
    Reply::error(Code::Busy, message)
}
