//! The responses that the owner's intents wait for.

use crate::act::Step;
use crate::home::{IntentReport, Outcome};
use futures_util::future::join_all;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

/// Each with its topic. There are no more than messages that may wait at an outlet.
#[derive(Default)]
pub struct Responses(Vec<(String, oneshot::Sender<Value>)>);

/// For each step: where its response arrives, if it waits for one, and until when.
pub struct Awaited(Vec<Option<(oneshot::Receiver<Value>, Instant)>>);

impl Responses {
    /// Call it before the steps are sent, since a response may come before the broker's receipt.
    pub fn expect(&mut self, steps: &[Step]) -> Awaited {
        self.0.retain(|(_, waiting)| !waiting.is_closed());
        let expect = |step: &Step| {
            let ((topic, patience), (sender, receiver)) = (step.response()?, oneshot::channel());
            self.0.push((topic, sender));
            Some((receiver, Instant::now() + patience))
        };
        Awaited(steps.iter().map(expect).collect())
    }

    /// A message is taken as JSON, or else as a string.
    pub fn hear(&mut self, topic: &str, payload: &[u8]) {
        for (_, waiting) in self.0.extract_if(.., |it| it.0 == topic && !payload.is_empty()) {
            let text = || String::from_utf8_lossy(payload).trim().into();
            let _ = waiting.send(serde_json::from_slice(payload).unwrap_or_else(|_| text()));
        }
    }
}

impl Awaited {
    /// The steps' reports, each with its response if that comes in time.
    pub async fn fill(self, reports: Vec<IntentReport>) -> Vec<IntentReport> {
        let fill =
            async |(mut report, awaited): (IntentReport, Option<(oneshot::Receiver<_>, _)>)| {
                let was_sent =
                    report.devices.iter().any(|it| !matches!(it.outcome, Outcome::Failed(_)));
                if let Some((response, deadline)) = awaited.filter(|_| was_sent) {
                    report.heard = timeout_at(deadline, response).await.ok().and_then(Result::ok);
                }
                report
            };
        join_all(reports.into_iter().zip(self.0).map(fill)).await
    }
}
