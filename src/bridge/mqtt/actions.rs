//! The outlet for device topics and events.

use super::Bridge;
use crate::act::{Delivery, Errand};
use rumqttc::{PubAckReason, PublishNotice, PublishOptions, PublishProperties, PublishResult};

impl Bridge<'_> {
    pub(super) async fn deliver(&self) {
        let mut parcels = self.service.outlets.mqtt.open();
        while let Some((delivery, receipt)) = parcels.recv().await {
            let notice = self.send(delivery);
            tokio::spawn(async move {
                let outcome = match notice {
                    Err(reason) => Err(reason),
                    Ok(notice) => match notice.wait_async().await {
                        Ok(PublishResult::Qos1(ack)) => match ack.reason {
                            PubAckReason::Success => Ok(true),
                            PubAckReason::NoMatchingSubscribers => Ok(false),
                            reason => Err(format!("the broker refused it ({reason:?})")),
                        },
                        _ => return,
                    },
                };
                let _ = receipt.send(outcome);
            });
        }
    }

    /// Never retained, and the broker drops it rather than deliver it after it has expired.
    fn send(&self, delivery: Delivery) -> Result<PublishNotice, String> {
        let (Errand::Publish { topic, payload }, seconds) = delivery.open()? else {
            unreachable!("a call goes to Home Assistant");
        };
        if !self.listening.get() {
            return Err("the broker is not connected".into());
        }
        if self.topics.is_ours(&topic) {
            return Err(format!("{topic} is one of piwit's own topics"));
        }
        let properties =
            PublishProperties { message_expiry_interval: Some(seconds), ..Default::default() };
        let options = PublishOptions::at_least_once().properties(properties);
        let sent = self.client.try_publish_tracked(topic, payload, options);
        sent.map_err(|_| "too many messages wait for the broker".into())
    }
}
