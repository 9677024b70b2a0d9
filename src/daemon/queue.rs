//! The bounded queue before the model thread. Commands have slots of their own, and leave first;
//! `generate` leaves last. A task that is dropped unrun tells its request so.

use super::{Documents, commands::Commands, generation::Writers, lock};
use crate::engine::Pace;
use heapless::Deque;
use std::sync::{Condvar, Mutex};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// For commands, and as many again for everything else.
pub const SLOTS: usize = 32;
/// How many of the slots for everything else `generate` may take.
pub const GENERATE_SLOTS: usize = 16;
/// What the files that wait to be added may hold together.
pub const MAX_FILE_BYTES: usize = 32 << 20;

/// Work on one of the parts that the model thread owns.
pub type Task<Part> = Box<dyn FnOnce(&mut Part, &mut Pace) + Send>;

#[derive(Clone)]
struct Cancellable {
    id: Option<String>,
    token: CancellationToken,
}

#[derive(Default)]
struct Lanes {
    commands: Deque<Task<Commands>, SLOTS>,
    /// Each with the bytes of the file that it brings.
    documents: Deque<(Task<Documents>, usize), SLOTS>,
    generations: heapless::Vec<(Task<Writers>, Cancellable), GENERATE_SLOTS>,
    /// The generation that last left its lane.
    writing: Option<Cancellable>,
    is_closed: bool,
}

impl Lanes {
    fn depth(&self) -> usize {
        self.commands.len() + self.documents.len() + self.generations.len()
    }

    fn has_shared_slot(&self) -> bool {
        self.documents.len() + self.generations.len() < SLOTS
    }
}

#[derive(Default)]
pub struct Queue {
    lanes: Mutex<Lanes>,
    arrival: Condvar,
}

/// Each `push` returns whether there was room.
impl Queue {
    pub fn push_command(&self, task: Task<Commands>) -> bool {
        self.push(|lanes| lanes.commands.push_back(task).is_ok())
    }

    pub fn push_documents(&self, task: Task<Documents>, file_bytes: usize) -> bool {
        self.push(|lanes| {
            let waiting: usize = lanes.documents.iter().map(|(_, bytes)| bytes).sum();
            let has_room = waiting + file_bytes <= MAX_FILE_BYTES && lanes.has_shared_slot();
            has_room && lanes.documents.push_back((task, file_bytes)).is_ok()
        })
    }

    pub fn push_generation(
        &self,
        task: Task<Writers>,
        id: Option<String>,
        token: CancellationToken,
    ) -> bool {
        self.push(|lanes| {
            lanes.has_shared_slot()
                && lanes.generations.push((task, Cancellable { id, token })).is_ok()
        })
    }

    fn push(&self, add: impl FnOnce(&mut Lanes) -> bool) -> bool {
        let mut lanes = lock(&self.lanes);
        self.arrival.notify_one();
        !lanes.is_closed && add(&mut lanes)
    }

    pub fn pop_command(&self) -> Option<Task<Commands>> {
        lock(&self.lanes).commands.pop_front()
    }

    pub fn pop_documents(&self) -> Option<Task<Documents>> {
        Some(lock(&self.lanes).documents.pop_front()?.0)
    }

    pub fn pop_generation(&self) -> Option<(Task<Writers>, CancellationToken)> {
        let mut lanes = lock(&self.lanes);
        let (task, next) = (!lanes.generations.is_empty()).then(|| lanes.generations.remove(0))?;
        Some((task, lanes.writing.insert(next).token.clone()))
    }

    /// Cancels the generations with this id, whether they wait or are being written.
    pub fn cancel(&self, id: &str) {
        let mut lanes = lock(&self.lanes);
        let all = lanes.generations.iter().map(|(_, it)| it).chain(&lanes.writing);
        all.filter(|it| it.id.as_deref() == Some(id)).for_each(|it| it.token.cancel());
        lanes.generations.retain(|(_, it)| !it.token.is_cancelled());
    }

    /// Sleeps until there is a task, the queue closes or `patience` ends.
    pub fn wait(&self, patience: Duration) {
        let is_idle = |lanes: &mut Lanes| lanes.depth() == 0 && !lanes.is_closed;
        drop(self.arrival.wait_timeout_while(lock(&self.lanes), patience, is_idle));
    }

    pub fn depth(&self) -> usize {
        lock(&self.lanes).depth()
    }

    pub fn close(&self) {
        *lock(&self.lanes) = Lanes { is_closed: true, ..Lanes::default() };
        self.arrival.notify_one();
    }
}
