//! Tells the requests that may have waited in the socket while piwit stood still.
//!
//! After a stall, a packet is sent that the broker must answer. Whatever is read before that answer
//! may be as old as the stall.

use super::Bridge;
use std::ops::Range;
use std::time::Instant;

#[derive(Default)]
pub struct Backlog {
    /// The last stall that a marker was sent for.
    stall: Option<Range<Instant>>,
    /// The earliest that what is now read may have arrived, until the markers are answered.
    since: Option<Instant>,
    /// Unsubscriptions, which serve as markers, that the broker has yet to answer.
    unanswered: usize,
}

impl Backlog {
    pub fn note_unsubscribed(&mut self) {
        self.unanswered += 1;
    }

    pub fn note_answer(&mut self) {
        self.unanswered = self.unanswered.saturating_sub(1);
        self.since.take_if(|_| self.unanswered == 0);
    }

    /// A new connection starts with nothing waiting.
    pub fn clear(&mut self) {
        (self.since, self.unanswered) = (None, 0);
    }
}

impl Bridge<'_> {
    /// The earliest that the packet just read may have arrived, if that is not now.
    pub(super) fn backlog_since(&self) -> Option<Instant> {
        let mut backlog = self.backlog.borrow_mut();
        if let Some(stall) =
            self.daemon.recent_stall().filter(|it| backlog.stall.as_ref() != Some(it))
        {
            backlog.since = backlog.since.or(Some(stall.start));
            backlog.stall = Some(stall);
            // Nothing subscribes to this topic, so leaving it changes nothing.
            match self.client.try_unsubscribe(self.topics.escalated()) {
                Ok(()) => backlog.note_unsubscribed(),
                Err(_) => self.hang_up.borrow().cancel(),
            }
        }
        backlog.since
    }
}
