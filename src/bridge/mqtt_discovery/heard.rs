//! The announcements that have been heard. They are stored, since many devices send theirs only
//! once and not retained, and since the SD image's broker forgets what is retained.

use crate::base::{stores::Store, versioned::Versioned};
use crate::home::MAX_DEVICES;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A whole device with a hundred components takes about 40 KiB.
const MAX_BYTES: usize = 256 << 10;
/// As JSON strings they may double, and must still fit a store.
const MAX_TOTAL_BYTES: usize = 30 << 20;

#[derive(Default, Deserialize, Serialize)]
pub struct Heard {
    /// The broker and the prefix that they are from.
    pub origin: String,
    /// By their topics.
    all: BTreeMap<String, Announcement>,
    #[serde(skip)]
    bytes: usize,
    /// Whether any was refused for a limit.
    #[serde(skip)]
    pub has_overflowed: bool,
}

#[derive(Deserialize, Serialize)]
struct Announcement {
    payload: String,
    /// Whether the broker had it when we last looked.
    is_retained: bool,
    /// Whether it has come on this connection.
    #[serde(skip)]
    is_fresh: bool,
}

impl Versioned for Heard {
    const STORE: Store = Store::Announcements;
}

impl Heard {
    /// What is stored, unless it is from elsewhere.
    pub fn of(stored: Self, origin: String) -> Self {
        let all = if stored.origin == origin { stored.all } else { BTreeMap::new() };
        let bytes = all.iter().map(|(topic, it)| topic.len() + it.payload.len()).sum();
        Self { origin, all, bytes, has_overflowed: false }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &str)> {
        self.all.iter().map(|(topic, it)| (topic, &*it.payload))
    }

    pub fn get(&self, topic: &str) -> Option<&str> {
        Some(&self.all.get(topic)?.payload)
    }

    /// Returns whether the message changes anything. An empty one takes an announcement back.
    pub fn put(&mut self, topic: &str, payload: &[u8], is_retained: bool) -> bool {
        let (payload, old) = (String::from_utf8_lossy(payload), self.all.remove(topic));
        self.bytes -= old.as_ref().map_or(0, |old| topic.len() + old.payload.len());
        let is_same =
            old.is_some_and(|old| old.payload == payload && old.is_retained == is_retained);
        let size = topic.len() + payload.len();
        let fits = payload.len() <= MAX_BYTES
            && self.bytes + size <= MAX_TOTAL_BYTES
            && self.all.len() < MAX_DEVICES;
        if fits && !payload.is_empty() {
            let new = Announcement { payload: payload.into(), is_retained, is_fresh: true };
            self.all.insert(topic.into(), new);
            self.bytes += size;
        }
        self.has_overflowed |= !fits;
        !is_same
    }

    pub fn begin_connection(&mut self) {
        self.all.values_mut().for_each(|it| it.is_fresh = false);
    }

    /// Call it once the broker has sent all that it retains. One that it no longer has was taken
    /// back while we were away, unless the broker has forgotten everything.
    pub fn settle(&mut self, broker_remembers: bool) {
        self.all.retain(|_, it| {
            let is_missing = it.is_retained && !it.is_fresh;
            it.is_retained &= !is_missing;
            !(is_missing && broker_remembers)
        });
        self.bytes = self.iter().map(|(topic, payload)| topic.len() + payload.len()).sum();
    }

    pub fn limits() -> String {
        format!(
            "{MAX_DEVICES} announcements of up to {} KiB, and {} MiB for all",
            MAX_BYTES >> 10,
            MAX_TOTAL_BYTES >> 20
        )
    }
}
