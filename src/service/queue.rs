//! The bounded queue. Commands have slots of their own, and leave first.

use super::{Kind, Reply, Request, Respond, lock};
use crate::intent::Referral;
use heapless::Deque;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

/// For commands, and as many again for everything else.
pub const SLOTS: usize = 32;

/// What the files that wait to be added may hold together.
pub const MAX_FILE_BYTES: usize = 32 << 20;

pub struct Job {
    pub kind: Kind,
    pub request: Request,
    pub respond: Respond,
    pub received: Instant,
    pub ttl: Duration,
    /// For something said that now waits for the documents: how it read as a command.
    pub parsed: Option<(Box<Reply>, Referral)>,
}

impl Job {
    pub fn is_command(&self) -> bool {
        matches!(self.kind, Kind::Intent | Kind::Say) && self.parsed.is_none()
    }
}

#[derive(Default)]
struct Lanes {
    commands: Deque<Job, SLOTS>,
    others: Deque<Job, SLOTS>,
    closed: bool,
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
        let lane = if job.is_command() { &mut lanes.commands } else { &mut lanes.others };
        let bytes: usize =
            lane.iter().chain([&job]).map(|job| job.request.file.content.len()).sum();
        if bytes > MAX_FILE_BYTES {
            return Some(job);
        }
        lane.push_back(job).err()
    }

    pub fn pop_command(&self) -> Option<Job> {
        lock(&self.lanes).commands.pop_front()
    }

    pub fn pop_other(&self) -> Option<Job> {
        lock(&self.lanes).others.pop_front()
    }

    /// Sleeps until there is a job, the queue closes or `patience` ends.
    pub fn wait(&self, patience: Duration) {
        let idle = |l: &mut Lanes| l.commands.is_empty() && l.others.is_empty() && !l.closed;
        drop(self.arrival.wait_timeout_while(lock(&self.lanes), patience, idle));
    }

    pub fn depth(&self) -> usize {
        let lanes = lock(&self.lanes);
        lanes.commands.len() + lanes.others.len()
    }

    /// Returns the jobs that were waiting.
    pub fn close(&self) -> Vec<Job> {
        let closed = Lanes { closed: true, ..Lanes::default() };
        let lanes = std::mem::replace(&mut *lock(&self.lanes), closed);
        self.arrival.notify_one();
        lanes.commands.into_iter().chain(lanes.others).collect()
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.lanes).closed
    }
}
