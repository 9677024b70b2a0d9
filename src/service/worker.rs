//! The one thread that owns the models. Commands come first, then questions, then `generate`, then upkeep.

use super::escalation::{self, Case};
use super::pipeline::{Commands, Reading};
use super::{
    Body, Code, Documents, Kind, Pipeline, Reply, Service, generation, lock, queue::Job, say,
};
use crate::config::Config;
use crate::docs::Shelf;
use crate::engine::{Cancelled, Pace, heartbeat};
use crate::generate::Generator;
use crate::intent::Knowledge;
use crate::models::choice;
use anyhow::Result;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often an idle worker proves that it is alive.
const IDLE_BEAT: Duration = Duration::from_millis(250);
/// How often the catalogues and documents are checked for changes.
const RELOAD_EVERY: Duration = Duration::from_secs(1);
const RESCAN_EVERY: Duration = Duration::from_secs(30);
/// How long start-up may spend on reading documents, so that a small shelf is whole at `online`.
const HEAD_START: Duration = Duration::from_secs(2);

/// Serves the queue until it closes.
pub fn run(config: &Config, service: &Arc<Service>) -> Result<()> {
    match serve(config, service) {
        Err(error) if error.is::<Cancelled>() => Ok(()),
        other => other,
    }
}

fn serve(config: &Config, service: &Arc<Service>) -> Result<()> {
    let choice = choice::settle(config, &mut Pace::new(&mut || still_open(service)))?;
    let config = &Config { model: choice.model, ..config.clone() };
    lock(&service.health).model.clone_from(&config.model);
    service.set_problem("model", choice.refusal);
    let Pipeline { mut commands, mut documents, mut sources, models } =
        Pipeline::open(config, &mut Pace::new(&mut || still_open(service)))?;
    choice::remember(config, &config.model);
    // What is declined is published with its candidates.
    (commands.explain, commands.has_upstream) = (true, config.upstream.is_some());
    let mut generator = Generator::new(&models);
    let started = Instant::now();
    while let Some(shelf) = documents.shelf.as_mut().filter(|shelf| shelf.unread() > 0)
        && started.elapsed() < HEAD_START
    {
        shelf.work(&mut Pace::new(&mut || still_open(service)))?;
    }
    share_devices(service, &mut commands);
    lock(&service.health).documents = documents.shelf.as_ref().map(Shelf::counts);
    service.ready.send_replace(true);

    let (mut reloaded, mut rescanned) = (Instant::now(), Instant::now());
    let (mut calibrating, mut indexing) = (commands.parser.is_some(), documents.shelf.is_some());
    loop {
        heartbeat();
        serve_commands(service, &mut commands)?;
        let mut has_served = serve_other(service, &mut commands, &mut documents);
        if !has_served && let Some(job) = service.queue.pop_generation() {
            generate(service, job, &mut generator, &mut commands, &mut documents);
            has_served = true;
        }
        if has_served {
            // The request may have changed the folder, or met damage in the index.
            indexing = documents.shelf.is_some();
            continue;
        }

        if is_due(&mut reloaded, RELOAD_EVERY) && sources.changed() {
            let mut overtake = || serve_commands(service, &mut commands);
            let learnt =
                Knowledge::learn(&mut sources, config, &models, &mut Pace::new(&mut overtake));
            let adopted = learnt.map(|knowledge| {
                log::info!("reloaded the devices and intents");
                commands.parser.as_mut().map(|parser| parser.adopt(knowledge)).is_some()
            });
            calibrating |= upkeep(service, "catalogue", adopted)?;
        }
        if let Some(parser) = commands.parser.as_mut().filter(|_| calibrating) {
            // It uses the commands' own context, so it gives way altogether and is tried again.
            let mut give_way =
                || if service.queue.depth() > 0 { Err(Cancelled) } else { still_open(service) };
            let step = parser.calibrate(&mut Pace::new(&mut give_way));
            let step = step.or_else(|error| error.downcast().map(|Cancelled| true));
            calibrating = upkeep(service, "calibration", step)?;
            lock(&service.health).commands = Some(parser.state());
        }
        let rescan = is_due(&mut rescanned, RESCAN_EVERY);
        if let Some(shelf) = documents.shelf.as_mut().filter(|_| indexing || rescan) {
            let mut overtake = || serve_commands(service, &mut commands);
            let pace = &mut Pace::new(&mut overtake);
            let scanned = if rescan { shelf.rescan(pace) } else { Ok(()) };
            indexing = upkeep(service, "documents", scanned.and_then(|()| documents.work(pace)))?;
            lock(&service.health).documents = documents.shelf.as_ref().map(Shelf::counts);
        }
        if !calibrating && !indexing {
            service.queue.wait(IDLE_BEAT);
        }
    }
}

fn serve_commands(service: &Arc<Service>, commands: &mut Commands) -> Result<(), Cancelled> {
    loop {
        let job = service.queue.pop_command();
        share_devices(service, commands);
        let Some(job) = job else { return still_open(service) };
        let Some(mut job) = unexpired(service, job) else { continue };
        let mut check = || still_open(service);
        let pace = &mut Pace::new(&mut check);
        if let Some(proposal) = job.proposal.take() {
            escalation::resume(service, job, proposal, commands, pace);
        } else if job.kind == Kind::Say {
            say::begin(service, job, commands, pace);
        } else {
            let Reading { reply, brief, .. } = commands.read(&job.request, false, pace);
            job.case = brief.map(Case::Command);
            escalation::settle(service, job, reply);
        }
    }
}

/// Serves one request about the documents. Returns whether there was one.
fn serve_other(service: &Arc<Service>, commands: &mut Commands, documents: &mut Documents) -> bool {
    let Some(job) = service.queue.pop_other() else { return false };
    let Some(mut job) = unexpired(service, job) else { return true };
    let has_upstream = commands.has_upstream;
    let mut overtake = || serve_commands(service, commands);
    let pace = &mut Pace::new(&mut overtake);
    let kind = if job.kind == Kind::Say { Kind::Ask } else { job.kind };
    let reply = documents.reply(kind, &job.request, &mut |partial| (job.respond)(partial), pace);
    if has_upstream && job.case.is_none() && matches!(reply.body, Body::Unknown { .. }) {
        job.case = documents.nearest(&job.request, pace).map(Case::Question);
    }
    lock(&service.health).documents = documents.shelf.as_ref().map(Shelf::counts);
    say::conclude(service, job, reply);
    true
}

/// Between two of its batches, every command and one other request are served.
fn generate(
    service: &Arc<Service>,
    job: Job,
    generator: &mut Generator,
    commands: &mut Commands,
    documents: &mut Documents,
) {
    let Some(job) = unexpired(service, job) else { return };
    let mut overtake = || {
        serve_commands(service, commands)?;
        serve_other(service, commands, documents);
        if service.queue.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    };
    let reply =
        generation::reply(generator, &job.request, &job.respond, &mut Pace::new(&mut overtake));
    service.finish(job, if service.queue.is_cancelled() { Reply::cancelled() } else { reply });
}

/// Gives the parser what the bridges have found, and the actor what the parser made of it.
fn share_devices(service: &Service, commands: &mut Commands) {
    let Some(parser) = &mut commands.parser else { return };
    let news = service.actor().house.take_news();
    if let Some(found) = news {
        parser.meet(found);
    }
    let old = std::mem::replace(&mut service.actor().house.home, parser.home.clone());
    if !Arc::ptr_eq(&old, &parser.home) {
        lock(&service.health).commands = Some(parser.state());
        service.new_devices.notify_one();
    }
}

/// The job, unless it has waited too long, which is then its reply.
fn unexpired(service: &Service, job: Job) -> Option<Job> {
    heartbeat();
    lock(&service.health).waits.write(job.queued.elapsed().as_millis() as u32);
    let (waited, ttl) = (job.received.elapsed().as_secs_f32(), job.ttl.as_secs_f32());
    if waited <= ttl {
        return Some(job);
    }
    let message = format!("The request waited {waited:.1} s; its ttl is {ttl} s.");
    service.finish(job, Reply::error(Code::Expired, message));
    None
}

/// Whether background work has more to do. A failure is reported once, and tried again later.
fn upkeep(service: &Service, part: &'static str, step: Result<bool>) -> Result<bool, Cancelled> {
    still_open(service)?;
    service.set_problem(part, step.as_ref().err().map(|error| format!("{error:#}")));
    Ok(step.unwrap_or(false))
}

fn still_open(service: &Service) -> Result<(), Cancelled> {
    if service.queue.is_closed() { Err(Cancelled) } else { Ok(()) }
}

fn is_due(last: &mut Instant, every: Duration) -> bool {
    let due = last.elapsed() >= every;
    if due {
        *last = Instant::now();
    }
    due
}
