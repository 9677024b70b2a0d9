//! Requests in, and their replies out.

use super::Bridge;
use super::peers::Route;
use crate::service::{Code, Kind, Reply, Request, Respond};
use anyhow::Result;
use rumqttc::{
    Publish, PublishOptions, PublishProperties, QoS, RetainForwardRule, SubscribeFilterInput,
};
use std::time::Duration;

impl Bridge<'_> {
    /// On a new connection: every request topic that the group doesn't share.
    pub(super) fn subscribe(&self) -> Result<()> {
        let is_own = |kind: &Kind| self.config.group.is_none() || !kind.is_shared();
        let common = Kind::ALL.into_iter().filter(is_own).map(|kind| self.topics.request(kind));
        let direct = Kind::ALL.map(|kind| self.topics.direct(&self.config.node.0, kind));
        self.take_requests(common.chain(direct).chain(self.topics.cancel()))
    }

    /// Only a box that is ready takes a share, so that one which restarts turns nobody away.
    pub(super) fn join_group(&self) -> Result<()> {
        let Some(group) = &self.config.group else { return Ok(()) };
        let shared = Kind::ALL.into_iter().filter(|kind| kind.is_shared());
        self.take_requests(
            shared.map(|kind| format!("$share/{}/{}", group.0, self.topics.request(kind))),
        )
    }

    fn take_requests(&self, filters: impl Iterator<Item = String>) -> Result<()> {
        // Stored requests are not sent to us, and live ones keep their retain flag.
        let filters = filters.map(|filter| {
            SubscribeFilterInput::new(filter, QoS::AtLeastOnce)
                .retain_forward_rule(RetainForwardRule::Never)
                .preserve_retain(true)
        });
        Ok(self.client.try_subscribe_many(filters)?)
    }

    pub(super) fn receive(&self, message: Publish) {
        let Ok(topic) = str::from_utf8(&message.topic) else { return };
        let kind = self.topics.kind_of(topic);
        if kind.is_none() && !self.topics.cancel().iter().any(|cancel| cancel == topic) {
            return self.hear(topic, &message.payload);
        }
        if message.retain {
            return log::warn!("ignored a retained request on {topic}");
        }
        let Some(kind) = kind else { return self.service.cancel(&message.payload) };

        let properties = message.properties.unwrap_or_default();
        let (mut request, mut refusal) = Request::parse(kind, &message.payload);
        let PublishProperties { message_expiry_interval, correlation_data, .. } = properties;
        request.expires =
            message_expiry_interval.map(|seconds| Duration::from_secs(seconds.into()));
        let reply_to = match properties.response_topic.or(request.reply_to.take()) {
            Some(wanted) if self.topics.may_reply_to(&wanted) => wanted,
            Some(_) => {
                let message = "A reply topic needs a level called reply, replies, response or \
                    responses and can't end in /set, unless it matches `reply_topics`.";
                refusal = Some(Reply::error(Code::BadReplyTopic, message).with_id(&request));
                format!("{topic}/reply")
            }
            None => format!("{topic}/reply"),
        };

        let is_shared = topic == self.topics.request(kind);
        match self.peers.borrow().route(kind, &request, is_shared) {
            Route::To(node) if refusal.is_none() => {
                let (response_topic, correlation_data) =
                    (Some(reply_to.clone()), correlation_data.clone());
                let properties = PublishProperties {
                    response_topic,
                    correlation_data,
                    message_expiry_interval,
                    ..Default::default()
                };
                let (topic, options) = (
                    self.topics.direct(&node, kind),
                    PublishOptions::at_least_once().properties(properties),
                );
                if self.client.try_publish(topic, message.payload, options).is_ok() {
                    return;
                }
                let message = "Too many messages wait for the broker.";
                refusal = Some(Reply::error(Code::Busy, message).with_id(&request));
            }
            Route::Offline(node) if refusal.is_none() => {
                let message =
                    format!("That session is with {node}, which is offline; start again.");
                refusal = Some(Reply::error(Code::Offline, message).with_id(&request));
            }
            _ => {}
        }

        let client = self.client.clone();
        let node = self.config.group.as_ref().map(|_| self.config.node.0.clone());
        let respond: Respond = Box::new(move |reply| {
            let correlation_data = correlation_data.clone();
            let content_type = Some("application/json".into());
            let properties =
                PublishProperties { correlation_data, content_type, ..Default::default() };
            let options = PublishOptions::at_least_once().properties(properties);
            let json = Reply { node: node.clone(), ..reply }.json();
            if let Err(error) = client.try_publish(reply_to.clone(), json, options) {
                log::warn!("a reply was dropped: {error}");
            }
        });
        match refusal {
            Some(reply) => self.service.refuse(kind, reply, respond),
            None => self.service.submit(kind, request, respond),
        }
    }
}
