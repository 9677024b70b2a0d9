//! Ends the timers that are due, and tells of them.

use super::{Service, lock};
use crate::act::{Ended, Report};
use serde_json::json;
use std::{sync::Arc, time::Duration};

const TICK: Duration = Duration::from_millis(250);
/// The time that the bridges get to connect after a start, before anything is carried out.
const SETTLING: Duration = Duration::from_secs(1);

pub async fn run(service: Arc<Service>) {
    drop(service.ready.subscribe().wait_for(|ready| *ready).await);
    tokio::time::sleep(SETTLING).await;
    loop {
        let ended = service.actor().ended_timers();
        for (ended, steps) in ended {
            let (report, service) = (service.outlets.send(steps), service.clone());
            tokio::spawn(async move { tell(&service, ended, report.await) });
        }
        if service.actor().timers().is_empty() {
            service.new_timers.notified().await;
        }
        tokio::time::sleep(TICK).await;
    }
}

fn tell(service: &Service, Ended { timer, missed }: Ended, report: Report) {
    let title = timer.title();
    let speech = match missed {
        Some(why) if timer.about.is_empty() => format!("The {title} was missed: {why}."),
        Some(why) => format!("I did not {}: {why}.", timer.about),
        None if report.results.is_empty() => format!("The {title} has finished."),
        None => report.speech,
    };
    if missed.is_some() || report.failed {
        let mut health = lock(&service.health);
        health.missed_timers += 1;
        health.miss(&format!("The {title}"), &speech);
    }
    let notice = json!({
        "speech": speech,
        "name": timer.name,
        "area": timer.area,
        "seconds": timer.seconds,
        "results": report.results,
    });
    service
        .outlets
        .notify(if missed.is_some() { "missed" } else { "finished" }, notice.to_string());
}
