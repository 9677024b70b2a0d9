//! The outlet for device topics, events and timers' notices.

use super::Bridge;
use crate::act::{Delivery, Receipt};
use crate::home::{Failure, Outgoing, Outlet, Publication};
use rumqttc::{PubAckReason, PublishNotice, PublishOptions, PublishProperties, PublishResult};
use std::time::{Duration, Instant};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

/// The least time that the broker gets to acknowledge an action, however soon that expires.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

/// Mosquitto drops in silence what waits for one client beyond 1,000 messages, and a bridge is one
/// client for all its devices. So only this many actions go out in such a time.
const BURST: usize = 100;
const BURST_TIME: Duration = Duration::from_millis(100);

impl Bridge<'_> {
    /// Takes deliveries for as long as each connection lasts.
    pub(super) async fn deliver(&self) {
        let mut listening = self.listening.subscribe();
        while listening.wait_for(|is_listening| *is_listening).await.is_ok() {
            let (mut queue, hang_up) =
                (self.daemon.open_outlet(Outlet::Broker), self.hang_up.borrow().clone());
            let (mut burst_began, mut burst) = (Instant::now(), 0);
            while let Some(Some((delivery, receipt))) =
                hang_up.run_until_cancelled(queue.next()).await
            {
                if burst == BURST {
                    tokio::time::sleep(BURST_TIME.saturating_sub(burst_began.elapsed())).await;
                    (burst_began, burst) = (Instant::now(), 0);
                }
                burst += 1;
                // What is sent as the connection ends would wait for the next one.
                let sent = match hang_up.is_cancelled() {
                    true => Err(Failure::NotConnected(Outlet::Broker)),
                    false => self.send(delivery),
                };
                match sent {
                    Ok((notices, deadline)) => {
                        tokio::spawn(await_receipt(notices, deadline, hang_up.clone(), receipt));
                    }
                    Err(failure) => drop(receipt.send(Err(failure))),
                }
            }
            drop(queue);
            let is_over =
                |is_listening: &bool| !is_listening || !self.hang_up.borrow().is_cancelled();
            drop(listening.wait_for(is_over).await);
        }
    }

    /// Never retained, and the broker drops it rather than deliver it after it has expired.
    fn send(&self, delivery: Delivery) -> Result<(Vec<PublishNotice>, Option<Instant>), Failure> {
        let now = Instant::now();
        let (Outgoing::Publish(all), deadline) = delivery.open(now)? else {
            unreachable!("a call goes to Home Assistant");
        };
        if let Some(own) = all.iter().find(|it| self.topics.is_ours(&it.topic)) {
            return Err(Failure::OwnTopic(own.topic.clone()));
        }
        let message_expiry_interval =
            deadline.map(|deadline| (deadline - now).as_secs() as u32 + 1);
        let properties = PublishProperties { message_expiry_interval, ..Default::default() };
        let options = PublishOptions::at_least_once().properties(properties);
        let publish = |Publication { topic, payload }| {
            self.client.try_publish_tracked(topic, payload, options.clone())
        };
        let sent: Result<Vec<_>, _> = all.into_iter().map(publish).collect();
        let deadline = deadline.map(|deadline| deadline.max(now + LEAST_PATIENCE));
        Ok((sent.map_err(|_| Failure::Overloaded(Outlet::Broker))?, deadline))
    }
}

/// An action that is unacknowledged at its expiry may be stuck on its way. Only the end of the
/// connection keeps it from arriving late.
async fn await_receipt(
    notices: Vec<PublishNotice>,
    deadline: Option<Instant>,
    hang_up: CancellationToken,
    receipt: oneshot::Sender<Receipt>,
) {
    let patience =
        deadline.map_or(Duration::MAX, |it| it.saturating_duration_since(Instant::now()));
    let acks = futures_util::future::join_all(notices.into_iter().map(PublishNotice::wait_async));
    let Ok(acks) = tokio::time::timeout(patience, acks).await else { return hang_up.cancel() };
    let mut outcome = Ok(());
    for ack in acks {
        let Ok(PublishResult::Qos1(ack)) = ack else { return };
        outcome = outcome.and(match ack.reason {
            PubAckReason::Success => Ok(()),
            PubAckReason::NoMatchingSubscribers => Err(Failure::NoSubscriber),
            reason => Err(Failure::Refused(Outlet::Broker, format!("{reason:?}"))),
        });
    }
    let _ = receipt.send(outcome);
}
