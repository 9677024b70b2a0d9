//! What becomes of a request that was declined: it goes to the upstream model, if there is one, and
//! is otherwise published for whoever can help.

use super::documents::answered;
use super::pipeline::Commands;
use super::{Body, Kind, Reply, Service, Stage, lock, queue::Job, say};
use crate::docs::{Source, proposal};
use crate::{brief::Brief, engine::Pace};
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

/// What is kept of a command's `ttl` for checking a proposal and carrying it out.
const MARGIN: Duration = Duration::from_secs(1);

/// A larger model elsewhere.
pub trait Upstream: Send + Sync {
    /// The model's reply, or why there is none. It blocks for at most `patience`.
    fn consult(&self, brief: &Brief, patience: Duration) -> Result<String, String>;
}

/// What the upstream model would be given.
pub enum Case {
    Command(Brief),
    Question(Vec<Source>),
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Answered,
    Declined,
    Invalid,
    Failed,
}

/// Finishes a request, unless it was declined and the upstream model may do better.
pub fn settle(service: &Arc<Service>, mut job: Job, reply: Reply) {
    if !matches!(reply.body, Body::Unknown { .. }) {
        return service.finish(job, reply);
    }
    lock(&service.health).declined += 1;
    let Some((upstream, case)) = service.upstream.get().cloned().zip(job.case.take()) else {
        return publish(service, job, reply, None);
    };
    let (brief, passages, patience) = match case {
        Case::Command(brief) => {
            (brief, None, service.ttl_of(&job).saturating_sub(job.received.elapsed() + MARGIN))
        }
        Case::Question(passages) => {
            (proposal::brief(&job.request.text, &passages), Some(passages), Duration::MAX)
        }
    };
    let (service, mut stopping) = (service.clone(), service.stopping.subscribe());
    service.runtime.clone().spawn(async move {
        let consulted = tokio::task::spawn_blocking(move || upstream.consult(&brief, patience));
        let proposed = tokio::select! {
            proposed = consulted => proposed.unwrap_or_else(|error| Err(error.to_string())),
            _ = stopping.wait_for(|stopping| *stopping) => Err("piwit is stopping".into()),
        };
        match (proposed, passages) {
            (Err(why), _) => give_up(&service, job, reply, Outcome::Failed, &why),
            (Ok(text), Some(passages)) => {
                let answer = proposal::vet(&job.request.question(), &passages, &text);
                conclude(&service, job, reply, answer.map(|answer| answer.map(answered)));
            }
            // Only the worker has the catalogue.
            (Ok(text), None) => {
                job.proposal = Some((reply.into(), text));
                service.enqueue(job);
            }
        }
    });
}

/// Checks what the upstream model proposes for a command that got `declined` from ours.
pub fn resume(
    service: &Arc<Service>,
    job: Job,
    (declined, text): (Box<Reply>, String),
    commands: &Commands,
    pace: &mut Pace,
) {
    let parser = commands.parser.as_ref().expect("it made the brief");
    let vetted = parser.vet(&job.request.said(job.kind == Kind::Say), &text, pace);
    let intents = vetted.unwrap_or_else(|error| Err(format!("{error:#}")));
    let body = intents.map(|intents| (!intents.is_empty()).then(|| Body::of_intents(intents)));
    conclude(service, job, *declined, body);
}

fn conclude(
    service: &Arc<Service>,
    job: Job,
    declined: Reply,
    vetted: Result<Option<Body>, String>,
) {
    let body = match vetted {
        Ok(Some(body)) => body,
        Ok(None) => return give_up(service, job, declined, Outcome::Declined, "it declined too"),
        Err(why) => {
            let why = format!("its proposal was refused: {why}");
            return give_up(service, job, declined, Outcome::Invalid, &why);
        }
    };
    lock(&service.health).upstream[Outcome::Answered as usize] += 1;
    let reply = Reply { stage: Some(Stage::Escalated), ..declined.with(body) };
    match job.kind {
        Kind::Say => say::as_command(service, job, reply),
        _ => service.finish(job, reply),
    }
}

fn give_up(service: &Service, job: Job, declined: Reply, outcome: Outcome, why: &str) {
    lock(&service.health).upstream[outcome as usize] += 1;
    publish(service, job, declined, Some(why));
}

fn publish(service: &Service, job: Job, reply: Reply, upstream: Option<&str>) {
    let (request, Body::Unknown { reason, sources }) = (&job.request, &reply.body) else {
        unreachable!("only what was declined gets here");
    };
    let notice = json!({
        "kind": job.kind.name(),
        "text": request.text,
        "id": request.id,
        "area": request.area,
        "session": request.session,
        "node": service.node,
        "reason": reason,
        "candidates": reply.candidates.as_deref().unwrap_or_default(),
        "sources": sources.as_deref().unwrap_or_default(),
        "upstream": upstream,
    });
    service.outlets.announce(super::Announcement::Escalated(notice.to_string()));
    service.finish(job, reply);
}
