//! What becomes of a request that was declined: it goes to the upstream model, if there is one.
//! Otherwise it is published for whoever can help, if the owner has turned that on.

use super::commands::Commands;
use super::documents::answered;
use super::job::Job;
use super::{Announcement, Body, Operation, Reply, Request, Stage, lock};
use crate::engine::Pace;
use crate::language::{Brief, Message, Reason};
use crate::library::{Source, proposal};
use crate::understand::Verdict;
use serde_json::json;
use std::sync::Arc;
use std::time::{Duration, Instant};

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

/// Why the upstream model was of no help.
#[derive(Debug, thiserror::Error)]
pub enum Setback {
    #[error("it declined too")]
    Declined,
    #[error("its proposal was refused: {0}")]
    Invalid(String),
    #[error("{0}")]
    Failed(String),
}

/// The same reply, unless it is `unknown` and the upstream model does better.
pub async fn escalate(job: &Job, reply: Reply, case: Option<Case>) -> Reply {
    if reply.is_as_wished || reply.is_remark || !matches!(reply.body, Body::Unknown { .. }) {
        return reply;
    }
    lock(&job.daemon.health).declined += 1;
    let mut setback = None;
    if let Some((upstream, case)) = job.daemon.upstream.get().cloned().zip(case) {
        let proposed = propose(job, upstream, case).await;
        lock(&job.daemon.health).upstream.count(proposed.as_ref().err());
        match proposed {
            Ok(body) => return Reply { stage: Some(Stage::Escalated), ..reply.with(body) },
            Err(why) => setback = Some(why),
        }
    }
    if job.daemon.settings.publish_escalated {
        publish(job, &reply, setback);
    }
    reply
}

async fn propose(job: &Job, upstream: Arc<dyn Upstream>, case: Case) -> Result<Body, Setback> {
    let consult = async |brief: Brief, patience| {
        let consulted = tokio::task::spawn_blocking(move || upstream.consult(&brief, patience));
        let proposal = match job.daemon.stopping.run_until_cancelled(consulted).await {
            Some(joined) => joined.unwrap_or_else(|crash| Err(crash.to_string())),
            None => Err("piwit is stopping".into()),
        };
        proposal.map_err(Setback::Failed)
    };
    match case {
        Case::Question(passages) => {
            let text =
                consult(proposal::brief(&job.request.text, &passages), Duration::MAX).await?;
            let answer = proposal::vet(&job.request.question(), &passages, &text)
                .map_err(Setback::Invalid)?;
            answer.map(|it| answered(it).body).ok_or(Setback::Declined)
        }
        Case::Command(brief) => {
            let patience = job.deadline().saturating_duration_since(Instant::now() + MARGIN);
            let (text, acts) = (consult(brief, patience).await?, job.operation == Operation::Say);
            let vet = move |commands: &mut Commands, request: &Request, pace: &mut Pace| {
                let parser = commands.parser.as_ref().expect("it made the brief");
                let vetted = parser.vet(&request.said(acts), &text, pace);
                vetted.unwrap_or_else(|error| Err(format!("{error:#}")))
            };
            let vetted = job.with_commands(vet).await;
            let vetted = vetted
                .map_err(|refusal| Setback::Failed(refusal.miss().unwrap_or_default().into()))?;
            match vetted.map_err(Setback::Invalid)? {
                Verdict::Intents(intents) => Ok(Body::of_intents(intents)),
                // Only the gate can still ask, since the session's turn has ended.
                Verdict::Guess(guess) if acts => {
                    let question = Message::Confirm(&job.home(), &guess).to_string();
                    Ok(Body::of_guess(question, guess, String::new()))
                }
                Verdict::Declined(Reason::NoMatch) => Err(Setback::Declined),
                Verdict::Declined(reason) => Err(Setback::Invalid(reason.to_string())),
                Verdict::Guess(_) | Verdict::Clarify(..) => {
                    Err(Setback::Invalid(Reason::Unclear.to_string()))
                }
            }
        }
    }
}

fn publish(job: &Job, reply: &Reply, setback: Option<Setback>) {
    let (request, Body::Unknown { reason, sources }) = (&job.request, &reply.body) else { return };
    let notice = json!({
        "kind": job.operation.name(),
        "text": request.text,
        "id": request.id,
        "area": request.area,
        "session": request.session,
        "node": job.daemon.node,
        "reason": reason,
        "candidates": reply.candidates.as_deref().unwrap_or_default(),
        "sources": sources.as_deref().unwrap_or_default(),
        "upstream": setback.map(|setback| setback.to_string()),
    });
    let _ = job.daemon.announcements.send(Announcement::Escalated(notice.to_string()));
}
