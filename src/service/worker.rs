//! The one thread that owns the models. Commands come first, then questions, then upkeep.

use super::pipeline::Commands;
use super::{Code, Pipeline, Reply, Service, lock, queue::Job};
use crate::config::Config;
use crate::docs::Shelf;
use crate::engine::{Cancelled, Pace, heartbeat};
use crate::intent::{Knowledge, Parser};
use anyhow::Result;
use std::time::{Duration, Instant};

/// How often an idle worker proves that it is alive.
const IDLE_BEAT: Duration = Duration::from_millis(250);
/// How often the catalogues and documents are checked for changes.
const RELOAD_EVERY: Duration = Duration::from_secs(1);
const RESCAN_EVERY: Duration = Duration::from_secs(30);
/// How long start-up may spend on reading documents, so that a small shelf is whole at `online`.
const HEAD_START: Duration = Duration::from_secs(2);

/// Serves the queue until it closes.
pub fn run(config: &Config, service: &Service) -> Result<()> {
    match serve(config, service) {
        Err(error) if error.is::<Cancelled>() => Ok(()),
        other => other,
    }
}

fn serve(config: &Config, service: &Service) -> Result<()> {
    let Pipeline { mut commands, mut documents, mut sources, models } =
        Pipeline::open(config, &mut Pace::new(&mut || still_open(service)))?;
    let started = Instant::now();
    while let Some(shelf) = documents.shelf.as_mut().filter(|shelf| shelf.unread() > 0)
        && started.elapsed() < HEAD_START
    {
        shelf.work(&mut Pace::new(&mut || still_open(service)))?;
    }
    lock(&service.health).commands = commands.parser.as_ref().map(Parser::state);
    service.ready.send_replace(true);

    let (mut reloaded, mut rescanned) = (Instant::now(), Instant::now());
    let (mut calibrating, mut indexing) = (commands.parser.is_some(), documents.shelf.is_some());
    loop {
        heartbeat();
        serve_commands(service, &mut commands)?;
        if let Some(job) = service.queue.pop_other() {
            let mut overtake = || serve_commands(service, &mut commands);
            let pace = &mut Pace::new(&mut overtake);
            handle(service, job, |job| {
                documents.reply(job.kind, &job.request, &mut |partial| (job.respond)(partial), pace)
            });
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

fn serve_commands(service: &Service, commands: &mut Commands) -> Result<(), Cancelled> {
    while let Some(job) = service.queue.pop_command() {
        let mut check = || still_open(service);
        handle(service, job, |job| commands.reply(&job.request, &mut Pace::new(&mut check)));
    }
    still_open(service)
}

fn handle(service: &Service, job: Job, reply: impl FnOnce(&Job) -> Reply) {
    heartbeat();
    let (waited, ttl) = (job.received.elapsed().as_secs_f32(), job.ttl.as_secs_f32());
    let reply = if waited > ttl {
        Reply::error(
            Code::Expired,
            format!("The request waited {waited:.1} s; its ttl is {ttl} s."),
        )
    } else {
        reply(&job)
    };
    service.finish(job, reply);
}

/// Whether background work has more to do. A failure is reported once, and tried again later.
fn upkeep(service: &Service, part: &'static str, step: Result<bool>) -> Result<bool, Cancelled> {
    still_open(service)?;
    let problems = &mut lock(&service.health).problems;
    let problem = step.as_ref().err().map(|error| format!("{error:#}"));
    match problem {
        Some(problem) if problems.insert(part, problem.clone()).as_ref() != Some(&problem) => {
            log::error!("{problem}");
        }
        Some(_) => {}
        None => drop(problems.remove(part)),
    }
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
