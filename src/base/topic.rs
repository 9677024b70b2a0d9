//! MQTT topics that a message may be sent to.

use anyhow::{Result, ensure};
use serde::Deserialize;

/// A topic without wildcards.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Topic(pub String);

/// Whether a broker takes this as the topic of a message. Brokers drop a client that errs here.
pub fn is_topic(topic: &str) -> bool {
    let banned = |c: char| {
        let noncharacter = c as u32 & 0xfffe == 0xfffe || ('\u{fdd0}'..='\u{fdef}').contains(&c);
        c.is_control() || noncharacter || c == '+' || c == '#'
    };
    let size_fits = (1..=512).contains(&topic.len()) && topic.split('/').count() <= 32;
    size_fits && !topic.starts_with('$') && !topic.contains(banned)
}

impl TryFrom<String> for Topic {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let topic = text.trim_end_matches('/');
        ensure!(is_topic(topic), "{text:?} is not a plain MQTT topic");
        Ok(Self(topic.into()))
    }
}
