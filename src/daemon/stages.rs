//! The stages of a request, from its arrival to its reply.

use super::commands::{Commands, Reading};
use super::coordinator::{Opening, Ruling};
use super::escalation::{self, Case};
use super::job::{Job, Refused};
use super::{Body, Code, Operation, Reply, Request, sidecar};
use crate::act::Refusal;
use crate::engine::Pace;
use crate::home::IntentReport;
use crate::language::Message;
use crate::understand::{Dialogue, Referral};

pub async fn serve(job: &Job) -> Result<Reply, Refused> {
    job.check_ready()?;
    match job.operation {
        Operation::Say if !job.request.intents.is_empty() => {
            let ruling = job.put_to_gate(job.request.intents.clone(), None).await?;
            Ok(conclude(job, job.reply_without_model(), ruling).await)
        }
        Operation::Intent if job.request.is_trial => trial(job).await,
        Operation::Say | Operation::Intent => command(job).await,
        Operation::Generate | Operation::Extract => job.generate().await,
        Operation::Classify => {
            job.with_commands(|commands, request, pace| {
                sidecar::classified(&mut commands.classifier, request, pace)
            })
            .await
        }
        operation => question(job, operation).await,
    }
}

/// Tells what `say` would do with some words. It reaches no session and no gate.
async fn trial(job: &Job) -> Result<Reply, Refused> {
    let read = |commands: &mut Commands, request: &Request, pace: &mut Pace| {
        commands.read(request, true, &mut Dialogue::default(), pace).reply
    };
    let mut reply = job.with_commands(read).await?;
    if let Body::Intents { intents, .. } | Body::Guess { guess: intents, .. } = &mut reply.body {
        let now = job.daemon.clock.now();
        if let Err(failure) = intents.iter_mut().try_for_each(|intent| now.settle(intent)) {
            let reason = Message::Impossible(&failure).to_string();
            return Ok(reply.with(Body::Unknown { reason, sources: None }).spoken(Operation::Say));
        }
    }
    match &mut reply.body {
        Body::Intents { intents, .. } => {
            reply.speech = Some(Message::Trial(&job.home(), intents).to_string())
        }
        Body::Guess { guess, question, .. } => {
            *question = Message::Confirm(&job.home(), guess).to_string()
        }
        _ => {}
    }
    Ok(reply.spoken(Operation::Say))
}

/// A request to the documents. A note that has all of a question's words answers it first, and one
/// that has most of them last.
async fn question(job: &Job, operation: Operation) -> Result<Reply, Refused> {
    let may_be_noted = operation == Operation::Ask && job.request.scope.is_none();
    let mut note = if may_be_noted { job.find_note().await } else { None };
    if let Some(note) = note.take_if(|note| note.share == 1.0) {
        return Ok(job.reply_without_model().with(Body::of_note(note)));
    }
    let (reply, case) = job.consult_documents(operation).await?;
    with_note_kept(job, escalation::escalate(job, reply.or_note(note), case).await).await
}

/// Carries out what the documents' side has read as a note to add or to delete.
async fn with_note_kept(job: &Job, mut reply: Reply) -> Result<Reply, Refused> {
    let Body::Intents { intents, .. } = &mut reply.body else { return Ok(reply) };
    let ruling = job.put_to_gate(std::mem::take(intents), None).await?;
    Ok(conclude(job, reply, ruling).await)
}

/// Something that a person said. On `intent` it is only understood; on `say` it is also carried
/// out, or answered from the documents.
async fn command(job: &Job) -> Result<Reply, Refused> {
    let acts = job.operation == Operation::Say;

    // 1. The session. A yes or a no settles its open question, and needs no model.
    let mut turn = match job.begin_turn().await? {
        Opening::Turn(turn) => turn,
        Opening::Answer(ruling) => {
            return Ok(conclude(job, job.reply_without_model(), ruling).await);
        }
    };

    // After an answer, "say that again" and "next" are about that, and not about the last device.
    if acts && let Some(reply) = job.remark().await {
        return with_note_kept(job, reply).await;
    }

    // 2. Understanding, on the model thread.
    let Reading { mut reply, referral, brief, aside, asks } = job.understand(&mut turn).await?;
    let said = turn.dialogue.said.clone();
    let mut case = brief.map(Case::Command);

    let mut note =
        if acts && asks && referral != Referral::No { job.find_note().await } else { None };
    if let Some(note) = note.take_if(|note| note.share == 1.0) {
        return Ok(reply.with(Body::of_note(note)));
    }

    // The session's next request waits for this turn, so it ends before anything slow.
    let asks_documents = acts && referral != Referral::No && job.has_documents();
    let turn = (!asks_documents && case.is_none()).then_some(turn);

    // 3. The documents and then the notes, for what may be a question to them.
    if asks_documents {
        let consulted = job.consult_documents(Operation::Ask).await;
        let (answer, passages) = consulted.unwrap_or_else(|refusal| (*refusal, None));
        reply = better_of(reply, answer, referral);
        case = case.filter(|_| referral != Referral::Only).or(passages);
    }

    // 4. The upstream model, if nothing here could help.
    let mut reply = escalation::escalate(job, reply.or_note(note), case).await;

    // 5. The gate, and 6. the outlets.
    let (intents, is_guess) = match &mut reply.body {
        Body::Intents { intents, .. } if acts => (std::mem::take(intents), false),
        Body::Guess { guess, .. } if acts => (std::mem::take(guess), true),
        _ => return Ok(reply),
    };
    let ruling = job.put_to_gate(intents, is_guess.then_some(said)).await?;
    drop(turn);
    let mut reply = match ruling {
        Ruling::Asked { session, token, question, intents } if is_guess => {
            Reply { session: Some(session), ..reply.with(Body::of_guess(question, intents, token)) }
        }
        ruling => conclude(job, reply, ruling).await,
    };

    if let Some((question, news)) = reply.open_question() {
        reply.session = Some(job.await_answer(news));
        reply = Reply { speech: None, ..reply.with(Body::Clarify { question }) };
    }

    // 7. The documents again, for a question beside the commands.
    if let Some(question) = aside.filter(|_| job.has_documents()) {
        reply.also = job.answer_aside(question).await.map(Box::new).or(reply.also);
    }
    Ok(reply)
}

/// An answer from the documents wins. Otherwise a command that was understood stands.
fn better_of(mut parsed: Reply, mut answer: Reply, referral: Referral) -> Reply {
    answer.add_cost_of(&parsed);
    match (&parsed.body, &mut answer.body) {
        (_, Body::Answer { .. }) => {}
        (Body::Unknown { .. }, _) if answer.is_remark => {}
        (Body::Intents { .. } | Body::Clarify { .. } | Body::Guess { .. }, _) => {
            (parsed.usage, parsed.stage) =
                (answer.usage.or(parsed.usage), answer.stage.or(parsed.stage));
            return parsed;
        }
        (Body::Unknown { reason: first, .. }, Body::Unknown { reason, .. })
            if referral == Referral::First =>
        {
            *reason = format!("{first} {reason}");
        }
        _ => {}
    }
    Reply {
        session: parsed.session.or(answer.session.clone()),
        candidates: parsed.candidates,
        ..answer
    }
}

/// Gives a reply its body from the gate's ruling, once the outlets have their receipts.
async fn conclude(job: &Job, reply: Reply, ruling: Ruling) -> Reply {
    let error = |code, message: Message| Reply::error(code, message.to_string());
    let unknown = |message: Message| Body::Unknown { reason: message.to_string(), sources: None };
    match ruling {
        Ruling::Passed { reports, is_saved } => {
            let reports = reports.await;
            reports
                .last()
                .and_then(IntentReport::found)
                .into_iter()
                .for_each(|ids| job.note_found(ids));
            reply.with_results(&reports, &job.home(), is_saved)
        }
        Ruling::Asked { session, token, question, intents } => Reply {
            session: Some(session),
            ..reply.with(Body::Confirm { question, confirm: true, confirmation: token, intents })
        },
        Ruling::Declined => {
            Reply { is_as_wished: true, ..reply.with(unknown(Message::NothingDone)) }
        }
        Ruling::Refused(Refusal::QuestionEnded) => reply.with(unknown(Message::QuestionEnded)),
        Ruling::Refused(Refusal::AnsweredTooEarly) => {
            reply.with(unknown(Message::AnsweredTooEarly))
        }
        Ruling::Refused(Refusal::Expired) => error(Code::Expired, Message::Expired),
        Ruling::Refused(Refusal::Repeated) => error(Code::Duplicate, Message::Repeated),
        Ruling::Refused(Refusal::Busy) => error(Code::Busy, Message::TooManyCommands),
    }
}
