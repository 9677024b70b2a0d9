//! Every topic that piwit uses, and the rule on where it may send a reply.

use crate::config::{Config, Filter, is_topic};
use crate::service::Kind;

const REPLY_LEVELS: [&str; 4] = ["reply", "replies", "response", "responses"];

pub struct Topics {
    prefix: String,
    node: String,
    allowed: Vec<Filter>,
    /// Whatever is published under these may set something off.
    acting: Vec<String>,
}

impl Topics {
    pub fn new(config: &Config) -> Self {
        let (prefix, allowed) = (config.mqtt.prefix.0.clone(), config.mqtt.reply_topics.clone());
        let mut acting = vec![format!("{prefix}/event/"), format!("{prefix}/timer/")];
        acting
            .extend(config.zigbee2mqtt.as_ref().map(|zigbee| format!("{}/", zigbee.base_topic.0)));
        Self { prefix, node: config.node.0.clone(), allowed, acting }
    }

    pub fn request(&self, kind: Kind) -> String {
        format!("{}/{}", self.prefix, kind.name())
    }

    pub fn reply(&self, kind: Kind) -> String {
        format!("{}/reply", self.request(kind))
    }

    pub fn status(&self) -> String {
        format!("{}/node/{}/status", self.prefix, self.node)
    }

    pub fn health(&self) -> String {
        format!("{}/node/{}/health", self.prefix, self.node)
    }

    /// `what` is `finished` or `missed`.
    pub fn timer(&self, what: &str) -> String {
        format!("{}/timer/{what}", self.prefix)
    }

    /// Whether it brings us requests, or tells how we are.
    pub fn is_ours(&self, topic: &str) -> bool {
        self.kind_of(topic.as_bytes()).is_some()
            || [self.status(), self.health()].iter().any(|own| own == topic)
    }

    pub fn kind_of(&self, topic: &[u8]) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| self.request(*kind).as_bytes() == topic)
    }

    /// A client must not be able to make us publish to a device, or to ourselves.
    pub fn may_reply_to(&self, topic: &str) -> bool {
        let looks_like_one = topic.split('/').any(|level| REPLY_LEVELS.contains(&level))
            && topic.rsplit('/').next() != Some("set");
        let configured = self.allowed.iter().any(|filter| rumqttc::matches(topic, &filter.0));
        let acts = self.acting.iter().any(|start| topic.starts_with(start));
        is_topic(topic) && !self.is_ours(topic) && !acts && (looks_like_one || configured)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_go_only_to_reply_topics() {
        let config = "mqtt.reply_topics = ['flows/#', 'piwit/+']\n[zigbee2mqtt]";
        let topics = Topics::new(&toml::from_str(config).unwrap());
        for topic in ["app/reply", "responses/7", "é/replies/x", "flows/a/set"] {
            assert!(topics.may_reply_to(topic), "{topic}");
        }
        let deep = "reply/".repeat(40);
        let refused = [
            "lamp/set",
            "reply/lamp/set",
            "app/replying",
            "reply/#",
            "reply/\0",
            "é",
            "",
            "piwit/event/reply",
            "zigbee2mqtt/lamp/set/reply",
        ];
        for topic in refused.into_iter().chain(["$SYS/reply", "reply/\u{ffff}", "piwit/ask", &deep])
        {
            assert!(!topics.may_reply_to(topic), "{topic}");
        }
    }
}
