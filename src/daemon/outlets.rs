//! The ways out for what has passed the gate, and the wait for their receipts.

use crate::act::{Delivery, Receipt, Step};
use crate::home::{Failure, IntentReport, Outlet};
use futures_util::future::join_all;
use std::time::{Duration, Instant};
use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::sync::oneshot;

/// Deliveries that may wait at one outlet.
const MAX_WAITING: usize = 4096;
/// How long the broker or Home Assistant has to acknowledge one.
const PATIENCE: Duration = Duration::from_secs(10);

/// A delivery, and where its receipt goes. If that is dropped, the outcome counts as uncertain.
pub type Shipment = (Delivery, oneshot::Sender<Receipt>);

/// The deliveries for one connection.
pub struct OutletQueue {
    outlet: Outlet,
    shipments: mpsc::Receiver<Shipment>,
}

pub fn channel(outlet: Outlet) -> (mpsc::Sender<Shipment>, OutletQueue) {
    let (sender, shipments) = mpsc::channel(MAX_WAITING);
    (sender, OutletQueue { outlet, shipments })
}

impl OutletQueue {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Option<Shipment> {
        self.shipments.recv().await
    }
}

/// What still waits when a connection ends has certainly not been sent.
impl Drop for OutletQueue {
    fn drop(&mut self) {
        self.shipments.close();
        while let Ok((_, receipt)) = self.shipments.try_recv() {
            let _ = receipt.send(Err(Failure::NotConnected(self.outlet)));
        }
    }
}

#[derive(Default)]
pub struct Outlets {
    /// By `Outlet`.
    senders: [Option<mpsc::Sender<Shipment>>; 2],
}

impl Outlets {
    pub fn open(&mut self, outlet: Outlet, sender: mpsc::Sender<Shipment>) {
        self.senders[outlet as usize] = Some(sender);
    }

    pub fn connected(&self) -> Vec<Outlet> {
        let is_open = |outlet: &Outlet| {
            self.senders[*outlet as usize].as_ref().is_some_and(|it| !it.is_closed())
        };
        [Outlet::Broker, Outlet::HomeAssistant].into_iter().filter(is_open).collect()
    }

    /// Hands every delivery to its outlet now, in order. The future tells what came of them.
    pub fn send(&self, steps: Vec<Step>) -> impl Future<Output = Vec<IntentReport>> + use<> {
        let posted =
            steps.into_iter().map(|step| step.send(|delivery| self.post(delivery)).receipts());
        let receipts = join_all(posted.collect::<Vec<_>>());
        async {
            receipts.await.into_iter().map(|step| step.report(|it| it, Instant::now())).collect()
        }
    }

    pub fn post(&self, delivery: Delivery) -> impl Future<Output = Receipt> + use<> {
        let (outlet, (sender, receipt)) = (delivery.outlet(), oneshot::channel());
        let queue = self.senders[outlet as usize].as_ref();
        let posted = match queue.map(mpsc::Sender::try_reserve) {
            Some(Ok(room)) => {
                room.send((delivery, sender));
                Ok(tokio::time::timeout(PATIENCE, receipt))
            }
            Some(Err(TrySendError::Full(_))) => Err(Failure::Overloaded(outlet)),
            _ => Err(Failure::NotConnected(outlet)),
        };
        async move {
            posted?.await.ok().and_then(Result::ok).unwrap_or(Err(Failure::Unacknowledged(outlet)))
        }
    }
}
