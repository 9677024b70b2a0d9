//! Requests in, and their replies out.

use super::Bridge;
use super::peers::Route;
use crate::daemon::{Code, Operation, Reply, Request, Respond};
use crate::language::Message;
use anyhow::Result;
use rumqttc::{
    Publish, PublishOptions, PublishProperties, QoS, RetainForwardRule, SubscribeFilterInput,
};
use std::sync::Arc;
use std::time::{Duration, Instant};

impl Bridge<'_> {
    /// On a new connection: every request topic that the group doesn't share.
    pub(super) fn subscribe(&self) -> Result<()> {
        let is_own = |operation: &Operation| self.config.group.is_none() || !operation.is_shared();
        let common = Operation::ALL
            .into_iter()
            .filter(is_own)
            .map(|operation| self.topics.request(operation));
        let direct =
            Operation::ALL.map(|operation| self.topics.direct(&self.config.node.0, operation));
        self.take_requests(common.chain(direct).chain(self.topics.cancel()))
    }

    /// Only a box that is ready takes a share, so that one which restarts turns nobody away.
    pub(super) fn join_group(&self) -> Result<()> {
        let Some(group) = &self.config.group else { return Ok(()) };
        let shared = Operation::ALL.into_iter().filter(|operation| operation.is_shared());
        self.take_requests(
            shared
                .map(|operation| format!("$share/{}/{}", group.0, self.topics.request(operation))),
        )
    }

    fn take_requests(&self, filters: impl Iterator<Item = String>) -> Result<()> {
        // Stored requests are not sent to us, and live ones keep their retain flag.
        let filters = filters.map(|filter| {
            SubscribeFilterInput::new(filter, QoS::AtLeastOnce)
                .retain_forward_rule(RetainForwardRule::Never)
                .preserve_retain(true)
        });
        self.client.try_subscribe_many(filters)?;
        self.subscriptions.borrow_mut().unanswered += 1;
        Ok(())
    }

    /// `sent_after` is the earliest that it may have arrived, if that is not now.
    pub(super) async fn receive(&self, message: Publish, sent_after: Option<Instant>) {
        let Ok(topic) = str::from_utf8(&message.topic) else { return };
        let operation = self.topics.kind_of(topic);
        if operation.is_none() && !self.topics.cancel().iter().any(|cancel| cancel == topic) {
            return self.hear(topic, &message.payload, message.retain).await;
        }
        if message.retain {
            return log::warn!("ignored a retained request on {topic}");
        }
        let Some(operation) = operation else { return self.daemon.cancel(&message.payload) };

        let properties = message.properties.unwrap_or_default();
        let (mut request, mut refusal) = Request::parse(operation, &message.payload);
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

        (request.reply_to, request.sent_after) = (Some(reply_to.clone()), sent_after);

        let is_shared = topic == self.topics.request(operation);
        match self.peers.borrow().route(operation, &request, is_shared) {
            // What may be stale is not passed on as fresh.
            Route::To(_) if sent_after.is_some() && refusal.is_none() => {
                refusal = Some(
                    Reply::error(Code::Expired, Message::Expired.to_string()).with_id(&request),
                );
            }
            // The box that has the session must also hear of a no that can't be read whole.
            Route::To(node)
                if refusal
                    .as_ref()
                    .and_then(Reply::fault)
                    .is_none_or(|it| it.code != Code::BadReplyTopic) =>
            {
                let (response_topic, correlation_data) =
                    (Some(reply_to.clone()), correlation_data.clone());
                let properties = PublishProperties {
                    response_topic,
                    correlation_data,
                    message_expiry_interval,
                    ..Default::default()
                };
                let (topic, options) = (
                    self.topics.direct(&node, operation),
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
        let respond: Respond = Arc::new(move |reply| {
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
        self.daemon.submit(operation, request, refusal, respond);
    }
}
