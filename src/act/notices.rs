//! What a household is to be told, though nobody has asked: a reminder, a timer that has ended or
//! was missed, a device that has not reacted. Each is kept until somebody has seen it.

use super::{Effect, Gate, Moment, Receipt, Surroundings};
use crate::home::{Failure, Outlet};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::time::{Duration, Instant};

/// Beyond this many, the oldest is dropped.
const MAX_NOTICES: usize = 128;
/// How often one is offered again while its topic has no subscriber.
const OFFER_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum NoticeKind {
    Finished,
    Missed,
    Unchanged,
}

#[derive(Deserialize, Serialize)]
pub struct Notice {
    /// Tells it from all others, earlier ones too.
    pub number: u64,
    pub(super) kind: NoticeKind,
    pub payload: Value,
    /// False if it has been spoken, or only tells that a repeating schedule has run as usual. It is
    /// then published once, to whoever listens.
    pub(super) waits: bool,
    #[serde(skip)]
    is_on_its_way: bool,
    #[serde(skip)]
    next_offer: Option<Instant>,
}

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Notices {
    all: Vec<Notice>,
    last_number: u64,
    /// How many have been dropped unseen in this run.
    #[serde(skip)]
    pub dropped: u64,
}

impl NoticeKind {
    /// What follows the prefix.
    pub fn topic(self) -> &'static str {
        match self {
            Self::Finished => "timer/finished",
            Self::Missed => "timer/missed",
            Self::Unchanged => "device/unchanged",
        }
    }
}

impl Notices {
    pub fn add(&mut self, kind: NoticeKind, payload: Value, waits: bool) {
        if self.all.len() >= MAX_NOTICES {
            let dropped = self.all.remove(self.all.iter().position(|it| !it.waits).unwrap_or(0));
            self.dropped += u64::from(dropped.waits);
        }
        self.last_number += 1;
        let number = self.last_number;
        self.all.push(Notice {
            number,
            kind,
            payload,
            waits,
            is_on_its_way: false,
            next_offer: None,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn unseen(&self) -> impl Iterator<Item = &Notice> {
        self.all.iter().filter(|notice| notice.waits)
    }

    pub fn append(&mut self, other: Self) {
        other.all.into_iter().for_each(|it| self.add(it.kind, it.payload, it.waits));
    }
}

impl Gate {
    /// It gets the time, since it may be read much later.
    pub(super) fn leave_notice(
        &mut self,
        kind: NoticeKind,
        mut payload: Value,
        waits: bool,
        now: &Moment,
    ) {
        payload["at"] = now.is_true.then(|| now.timestamp().to_string()).into();
        self.journal.notices.add(kind, payload, waits);
        self.journal.is_unsaved = true;
    }

    /// Of those that wait on one topic only the oldest is offered, so they keep their order.
    pub(super) fn publish_notices(&mut self, world: Surroundings) -> Vec<Effect> {
        let (mut effects, mut taken) = (Vec::new(), Vec::new());
        let notices = self.journal.notices.all.iter_mut();
        for notice in notices.filter(|_| world.connected.contains(&Outlet::Broker)) {
            let is_next = !notice.waits || !taken.contains(&notice.kind);
            taken.extend(notice.waits.then_some(notice.kind));
            if is_next && !notice.is_on_its_way && notice.next_offer <= Some(world.instant) {
                notice.is_on_its_way = true;
                let delivery = self.dispatcher.notice(notice.kind, notice.payload.to_string());
                effects.push(Effect::Notify { notice: notice.number, delivery });
            }
        }
        effects
    }

    pub(super) fn notified(&mut self, number: u64, receipt: &Receipt, now: Instant) {
        let Some(notice) = self.journal.notices.all.iter_mut().find(|it| it.number == number)
        else {
            return;
        };
        (notice.is_on_its_way, notice.next_offer) = (false, Some(now + OFFER_EVERY));
        let has_reached_broker =
            matches!(receipt, Err(Failure::NoSubscriber | Failure::Refused(..)));
        if receipt.is_ok() || has_reached_broker && !notice.waits {
            self.forget_notices(&[number]);
        }
    }

    pub(super) fn forget_notices(&mut self, numbers: &[u64]) {
        self.journal.notices.all.retain(|notice| !numbers.contains(&notice.number));
        self.journal.is_unsaved = true;
    }
}

#[test]
fn past_the_limit_what_does_not_wait_goes_first_and_the_rest_is_counted() {
    let mut notices = Notices::default();
    (0..MAX_NOTICES + 2).for_each(|at| notices.add(NoticeKind::Finished, at.into(), at != 5));
    assert_eq!((notices.unseen().count(), notices.dropped), (MAX_NOTICES, 1));
    assert_eq!(notices.unseen().next().unwrap().payload, 1);
}
