//! Anything that a person says: a confirmation, a command to carry out, or a question.

use super::escalation::{self, Case};
use super::pipeline::{Commands, Reading, decided};
use super::{Announcement, Body, Code, Reply, Service, Stage, lock, queue::Job};
use crate::act::{Agreed, Answer, Held, Order};
use crate::engine::Pace;
use crate::intent::{Intent, Referral};
use std::sync::Arc;

/// Settles a request as a command, or sends it on to the documents.
pub fn begin(service: &Arc<Service>, mut job: Job, commands: &mut Commands, pace: &mut Pace) {
    let answer = service.actor().answer(job.request.session.as_deref(), &job.request.text);
    if let Some(answer) = answer {
        let declined =
            Body::Unknown { reason: "All right, I have done nothing.".into(), sources: None };
        let reply = Reply { session: job.request.session.clone(), ..decided(declined, pace) };
        let Answer::Yes(intents, area, agreed) = answer else { return service.finish(job, reply) };
        job.request.area = area;
        return carry_out(service, job, reply, intents, Some(agreed));
    }
    let Reading { reply, referral, brief } = commands.read(&job.request, true, pace);
    let has_documents = lock(&service.health)
        .documents
        .as_ref()
        .is_some_and(|counts| counts.files as usize + counts.unread > 0);
    job.case = brief.filter(|_| referral != Referral::Only || !has_documents).map(Case::Command);
    if referral == Referral::No || !has_documents {
        return as_command(service, job, reply);
    }
    job.parsed = Some((reply.into(), referral));
    service.enqueue(job);
}

/// Finishes a request that the documents have had their say on.
pub fn conclude(service: &Arc<Service>, mut job: Job, mut reply: Reply) {
    let Some((mut parsed, referral)) = job.parsed.take() else {
        return escalation::settle(service, job, reply);
    };
    if let Some((usage, more)) = reply.usage.as_mut().zip(parsed.usage) {
        (usage.tokens, usage.passes) = (usage.tokens + more.tokens, usage.passes + more.passes);
        reply.stage = Some(if usage.passes > 0 { Stage::Model } else { Stage::Fast });
        (parsed.usage, parsed.stage) = (reply.usage, reply.stage);
    }
    match (&mut reply.body, &parsed.body) {
        (Body::Answer { .. }, _) => {}
        (_, Body::Intents { .. } | Body::Clarify { .. }) => {
            return as_command(service, job, *parsed);
        }
        (Body::Unknown { reason, .. }, Body::Unknown { reason: first, .. })
            if referral == Referral::First =>
        {
            *reason = format!("{first} {reason}");
        }
        _ => {}
    }
    let session = job.request.session.clone();
    escalation::settle(service, job, Reply { session, candidates: parsed.candidates, ..reply });
}

pub fn as_command(service: &Arc<Service>, job: Job, mut reply: Reply) {
    let Body::Intents { intents, .. } = &mut reply.body else {
        return escalation::settle(service, job, reply);
    };
    let intents = std::mem::take(intents);
    carry_out(service, job, reply, intents, None);
}

/// `reply` has all but its body.
fn carry_out(
    service: &Arc<Service>,
    job: Job,
    reply: Reply,
    intents: Vec<Intent>,
    agreed: Option<Agreed>,
) {
    let request = &job.request;
    let order = Order {
        intents: intents.clone(),
        id: request.id.clone(),
        session: request.session.clone(),
        area: request.area.clone(),
        caller: request.caller,
        deadline: job.received + job.ttl,
        agreed,
    };
    let passed = service.actor().carry_out(order);
    let reply = match passed {
        Ok(steps) => {
            service.new_timers.notify_one();
            if let Some(id) =
                request.id.as_ref().filter(|_| steps.iter().any(|it| it.event.is_some()))
            {
                service.outlets.announce(Announcement::Acted(crate::template::plain(id)));
            }
            let (report, shared) = (service.outlets.send(steps), service.clone());
            service.runtime.spawn(async move {
                let report = report.await;
                shared.finish(job, reply.with_results(intents, report));
            });
            return;
        }
        Err(Held::Unconfirmed { question, session, intents }) => Reply {
            session: Some(session),
            ..reply.with(Body::Confirm { question, confirm: true, intents })
        },
        Err(Held::Expired) => {
            Reply::error(Code::Expired, "That took too long, so I have done nothing.")
        }
        Err(Held::Repeated) => Reply::error(
            Code::Duplicate,
            "I have already acted on a request with this id, and won't again.",
        ),
        Err(Held::Busy) => {
            Reply::error(Code::Busy, "There have been too many commands within a minute.")
        }
    };
    service.finish(job, reply);
}
