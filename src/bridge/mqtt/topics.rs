//! Every topic that piwit uses, and the rule on where it may send a reply.

use crate::base::topic::is_topic;
use crate::config::{Config, Filter};
use crate::daemon::Operation;

const REPLY_LEVELS: [&str; 4] = ["reply", "replies", "response", "responses"];
const OF_NODES: [&str; 3] = ["status", "health", "acted"];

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
        let mut acting = vec![
            format!("{prefix}/event/"),
            format!("{prefix}/timer/"),
            format!("{prefix}/device/"),
        ];
        acting
            .extend(config.zigbee2mqtt.as_ref().map(|zigbee| format!("{}/", zigbee.base_topic.0)));
        Self { prefix, node: config.node.0.clone(), allowed, acting }
    }

    pub fn request(&self, operation: Operation) -> String {
        format!("{}/{}", self.prefix, operation.name())
    }

    /// For one box alone.
    pub fn direct(&self, node: &str, operation: Operation) -> String {
        format!("{}/node/{node}/{}", self.prefix, operation.name())
    }

    /// Every box hears the first, since any may have the request.
    pub fn cancel(&self) -> [String; 2] {
        [self.request(Operation::Generate), self.direct(&self.node, Operation::Generate)]
            .map(|it| it + "/cancel")
    }

    pub fn escalated(&self) -> String {
        format!("{}/escalated", self.prefix)
    }

    pub fn acted(&self) -> String {
        format!("{}/node/{}/acted", self.prefix, self.node)
    }

    pub fn of_peers(&self) -> [String; 3] {
        OF_NODES.map(|what| format!("{}/node/+/{what}", self.prefix))
    }

    /// The node that a topic is of, and the levels after that.
    pub fn of_node<'a>(&self, topic: &'a str) -> Option<(&'a str, &'a str)> {
        topic.strip_prefix(&self.prefix)?.strip_prefix("/node/")?.split_once('/')
    }

    pub fn status(&self) -> String {
        format!("{}/node/{}/status", self.prefix, self.node)
    }

    pub fn health(&self) -> String {
        format!("{}/node/{}/health", self.prefix, self.node)
    }

    /// Whether it brings any box requests, or tells how one is.
    pub fn is_ours(&self, topic: &str) -> bool {
        let of_node = self.of_node(topic).map(|(_, what)| what);
        let what = of_node.or_else(|| topic.strip_prefix(&self.prefix)?.strip_prefix('/'));
        of_node.is_some_and(|what| OF_NODES.contains(&what))
            || matches!(what, Some("escalated" | "generate/cancel"))
            || Operation::ALL.iter().any(|operation| Some(operation.name()) == what)
    }

    /// Whether a topic lies under our prefix in any letter case, or a filter takes in our requests,
    /// replies or health.
    pub fn is_touched_by(&self, filter: &str) -> bool {
        let requests = Operation::ALL
            .into_iter()
            .flat_map(|it| [self.request(it), self.direct(&self.node, it)]);
        let own = requests.flat_map(|it| [format!("{it}/reply"), it]).chain(self.cancel());
        filter.to_lowercase().starts_with(&format!("{}/", self.prefix.to_lowercase()))
            || filter.contains('+')
                && own
                    .chain([self.status(), self.health(), self.escalated()])
                    .any(|it| rumqttc::matches(&it, filter))
    }

    pub fn kind_of(&self, topic: &str) -> Option<Operation> {
        let what = match self.of_node(topic) {
            Some((node, what)) if node == self.node => what,
            _ => topic.strip_prefix(&self.prefix)?.strip_prefix('/')?,
        };
        Operation::ALL.into_iter().find(|operation| operation.name() == what)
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
            "piwit/node/reply/say",
            "piwit/escalated",
            "zigbee2mqtt/lamp/set/reply",
        ];
        for topic in refused.into_iter().chain(["$SYS/reply", "reply/\u{ffff}", "piwit/ask", &deep])
        {
            assert!(!topics.may_reply_to(topic), "{topic}");
        }
    }
}
