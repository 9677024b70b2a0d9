//! The bounded queue. Commands have slots of their own, and leave first; `generate` leaves last.

use super::escalation::Case;
use super::{Kind, Reply, Request, Respond, lock};
use crate::{intent::Referral, template::plain};
use heapless::Deque;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

/// For commands, and as many again for everything else.
pub const SLOTS: usize = 32;
/// Of the latter.
pub const GENERATE_SLOTS: usize = 16;

/// What the files that wait to be added may hold together.
pub const MAX_FILE_BYTES: usize = 32 << 20;

pub struct Job {
    pub kind: Kind,
    pub request: Request,
    pub respond: Respond,
    pub received: Instant,
    /// When it last joined the queue.
    pub queued: Instant,
    pub ttl: Duration,
    /// For something said that now waits for the documents: how it read as a command.
    pub parsed: Option<(Box<Reply>, Referral)>,
    pub case: Option<Case>,
    /// For a command that is back from the upstream model: our own reply, and that model's.
    pub proposal: Option<(Box<Reply>, String)>,
}

impl Job {
    pub fn new(kind: Kind, request: Request, respond: Respond) -> Self {
        let (now, (ttl, parsed, case, proposal)) = (Instant::now(), Default::default());
        Self { kind, request, respond, received: now, queued: now, ttl, parsed, case, proposal }
    }

    pub fn is_command(&self) -> bool {
        matches!(self.kind, Kind::Intent | Kind::Say) && self.parsed.is_none()
    }

    fn id(&self) -> Option<String> {
        self.request.id.as_ref().map(plain)
    }
}

#[derive(Default)]
struct Lanes {
    commands: Deque<Job, SLOTS>,
    others: Deque<Job, SLOTS>,
    generations: heapless::Vec<Job, GENERATE_SLOTS>,
    /// The id of the last one to leave that lane, and whether it has been cancelled.
    writing: (Option<String>, bool),
    closed: bool,
}

impl Lanes {
    fn depth(&self) -> usize {
        self.commands.len() + self.others.len() + self.generations.len()
    }
}

#[derive(Default)]
pub struct Queue {
    lanes: Mutex<Lanes>,
    arrival: Condvar,
}

impl Queue {
    /// Gives the job back if there is no room.
    pub fn push(&self, job: Job) -> Option<Job> {
        let mut lanes = lock(&self.lanes);
        self.arrival.notify_one();
        if job.is_command() {
            return lanes.commands.push_back(job).err();
        }
        let bytes: usize =
            lanes.others.iter().chain([&job]).map(|job| job.request.file.content.len()).sum();
        if bytes > MAX_FILE_BYTES || lanes.others.len() + lanes.generations.len() == SLOTS {
            return Some(job);
        }
        match job.kind {
            Kind::Generate => lanes.generations.push(job).err(),
            _ => lanes.others.push_back(job).err(),
        }
    }

    pub fn pop_command(&self) -> Option<Job> {
        lock(&self.lanes).commands.pop_front()
    }

    pub fn pop_other(&self) -> Option<Job> {
        lock(&self.lanes).others.pop_front()
    }

    pub fn pop_generation(&self) -> Option<Job> {
        let mut lanes = lock(&self.lanes);
        let job = (!lanes.generations.is_empty()).then(|| lanes.generations.remove(0))?;
        lanes.writing = (job.id(), false);
        Some(job)
    }

    /// Returns the generations of this id that were still waiting.
    pub fn cancel(&self, id: &str) -> Vec<Job> {
        let (mut lanes, mut waiting) = (lock(&self.lanes), Vec::new());
        lanes.writing.1 |= lanes.writing.0.as_deref() == Some(id);
        while let Some(at) =
            lanes.generations.iter().position(|job| job.id().as_deref() == Some(id))
        {
            waiting.push(lanes.generations.remove(at));
        }
        waiting
    }

    /// Of the generation that is being written.
    pub fn is_cancelled(&self) -> bool {
        lock(&self.lanes).writing.1
    }

    /// Sleeps until there is a job, the queue closes or `patience` ends.
    pub fn wait(&self, patience: Duration) {
        let idle = |lanes: &mut Lanes| lanes.depth() == 0 && !lanes.closed;
        drop(self.arrival.wait_timeout_while(lock(&self.lanes), patience, idle));
    }

    pub fn depth(&self) -> usize {
        lock(&self.lanes).depth()
    }

    /// Returns the jobs that were waiting.
    pub fn close(&self) -> Vec<Job> {
        let mut lanes = lock(&self.lanes);
        lanes.closed = true;
        self.arrival.notify_one();
        let Lanes { commands, others, generations, .. } = &mut *lanes;
        let fronts = std::iter::from_fn(|| commands.pop_front().or_else(|| others.pop_front()));
        fronts.chain(generations.drain(..)).collect()
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.lanes).closed
    }
}
