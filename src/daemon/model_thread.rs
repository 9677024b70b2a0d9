//! The one thread that owns the models. Commands come first, then questions, then `generate`, then
//! upkeep. Longer work lets what is more urgent through between two of its batches.

use super::{Daemon, Documents, Examiner, Pipeline, examination, lock};
use super::{commands::Commands, generation::Writers};
use crate::config::Config;
use crate::engine::{Cancelled, Pace, heartbeat};
use crate::models::{Grade, Models, choice};
use crate::understand::{CatalogueFiles, Knowledge, Parser};
use anyhow::Result;
use std::time::{Duration, Instant};

/// How often an idle thread proves that it is alive.
const IDLE_BEAT: Duration = Duration::from_millis(250);
/// How often the catalogues are checked for changes.
const RELOAD_EVERY: Duration = Duration::from_secs(1);
/// How often the folder of documents is checked for changes.
const RESCAN_EVERY: Duration = Duration::from_secs(30);
/// How long start-up may spend on reading documents, so that a small shelf is whole at `online`.
const HEAD_START: Duration = Duration::from_secs(2);
/// The exam goes on once there has been no request for this long.
const IDLE: Duration = Duration::from_secs(60);

/// Serves the queue until the daemon stops. The `examiner` is for a model that has no grade yet.
pub fn run(config: &Config, daemon: &Daemon, examiner: Option<Box<dyn Examiner>>) -> Result<()> {
    match ModelThread::open(config, daemon, examiner).and_then(ModelThread::serve) {
        Err(error) if error.is::<Cancelled>() => Ok(()),
        other => other,
    }
}

struct ModelThread<'a> {
    daemon: &'a Daemon,
    models: Models,
    catalogue_files: CatalogueFiles,
    commands: Commands,
    documents: Documents,
    writers: Writers,
    examiner: Option<Box<dyn Examiner>>,
}

impl<'a> ModelThread<'a> {
    fn open(
        config: &Config,
        daemon: &'a Daemon,
        examiner: Option<Box<dyn Examiner>>,
    ) -> Result<Self> {
        let mut check = || still_open(daemon);
        let pace = &mut Pace::new(&mut check);
        let choice = choice::settle(config, pace)?;
        let config = Config { model: choice.model, ..config.clone() };
        lock(&daemon.health).model.clone_from(&config.model);
        daemon.set_problem("model", choice.refusal);
        let Pipeline { mut commands, mut documents, writers, catalogue_files, models, .. } =
            Pipeline::open(&config, pace)?;
        choice::remember(&config, &config.model);
        // The page and `piwit/escalated` show the readings that were weighed.
        commands.explain = true;
        commands.upstream_context = config.upstream.as_ref().map(|it| it.context.0 as usize);
        let grade = Grade::of(&models);
        let examiner = examiner.filter(|_| !grade.as_ref().is_some_and(Grade::is_of_this_release));
        examination::report(daemon, &models, grade.as_ref(), examiner.is_some());
        let started = Instant::now();
        while let Some(shelf) = documents.shelf.as_mut().filter(|shelf| shelf.unread() > 0)
            && started.elapsed() < HEAD_START
        {
            shelf.work(pace)?;
        }
        Ok(Self { daemon, models, catalogue_files, commands, documents, writers, examiner })
    }

    fn serve(mut self) -> Result<()> {
        follow_home(self.daemon, &mut self.commands);
        self.report_documents(None);
        self.daemon.ready.send_replace(true);
        let (mut reloaded, mut rescanned) = (Instant::now(), Instant::now());
        let (mut fitting, mut indexing) = (true, true);
        loop {
            serve_commands(self.daemon, &mut self.commands)?;
            if serve_documents(self.daemon, &mut self.commands, &mut self.documents)
                || self.generate()
            {
                // The request may have changed the folder, or met damage in the index.
                indexing = true;
                continue;
            }
            if is_due(&mut reloaded, RELOAD_EVERY) && self.catalogue_files.changed() {
                lock(&self.daemon.health).is_learning = true;
                fitting |= self.reload()?;
                lock(&self.daemon.health).is_learning = false;
            }
            let checking = self.review_stored()?;
            fitting = (fitting || self.commands.has_had_tools) && self.fit_probe()?;
            let has_cause = self.documents.shelf.as_ref().is_some_and(|shelf| shelf.needs_rescan());
            let rescan = is_due(&mut rescanned, RESCAN_EVERY) || has_cause;
            indexing = (indexing || rescan) && self.index(rescan)?;
            if !checking && !fitting && !indexing && !self.examine()? {
                self.daemon.queue.wait(IDLE_BEAT);
            }
        }
    }

    /// Serves one `generate` request. Between two of its batches, every command and one request
    /// about the documents are served. Returns whether there was one.
    fn generate(&mut self) -> bool {
        let Some((task, cancelled)) = self.daemon.queue.pop_generation() else { return false };
        let mut overtake = || {
            serve_commands(self.daemon, &mut self.commands)?;
            serve_documents(self.daemon, &mut self.commands, &mut self.documents);
            if cancelled.is_cancelled() { Err(Cancelled) } else { Ok(()) }
        };
        task(&mut self.writers, &mut Pace::new(&mut overtake));
        true
    }

    /// Learns the intents anew. Returns whether that worked.
    fn reload(&mut self) -> Result<bool, Cancelled> {
        let mut overtake = || serve_commands(self.daemon, &mut self.commands);
        let pace = &mut Pace::new(&mut overtake);
        let learnt =
            self.catalogue_files.load().and_then(|it| Knowledge::learn(it, &self.models, pace));
        let adopted = learnt.map(|knowledge| {
            log::info!("reloaded the devices and intents");
            self.commands.parser.as_mut().map(|parser| parser.set_knowledge(knowledge)).is_some()
        });
        lock(&self.daemon.health).commands = self.commands.parser.as_ref().map(Parser::status);
        self.settle("catalogue", adopted)
    }

    /// Returns whether there is more to do.
    fn review_stored(&mut self) -> Result<bool, Cancelled> {
        let (daemon, Some(parser)) = (self.daemon, &mut self.commands.parser) else {
            return Ok(false);
        };
        let mut give_way = || give_way(daemon);
        let step = parser.review_stored(&mut Pace::new(&mut give_way));
        self.settle("review", step.or_else(|error| error.downcast().map(|Cancelled| true)))
    }

    /// Returns whether there is more to do.
    fn fit_probe(&mut self) -> Result<bool, Cancelled> {
        let Commands { parser, for_guests, has_had_tools, .. } = &mut self.commands;
        let (daemon, Some(fitted)) = (self.daemon, parser.as_mut().or(for_guests.as_mut())) else {
            return Ok(false);
        };
        let mut give_way = || give_way(daemon);
        let step = fitted.fit_probe(&mut Pace::new(&mut give_way));
        (lock(&daemon.health).commands, *has_had_tools) =
            (parser.as_ref().map(Parser::status), false);
        self.settle("calibration", step.or_else(|error| error.downcast().map(|Cancelled| true)))
    }

    /// Returns whether there is more to do.
    fn index(&mut self, rescan: bool) -> Result<bool, Cancelled> {
        let Some(shelf) = &mut self.documents.shelf else { return Ok(false) };
        let mut overtake = || serve_commands(self.daemon, &mut self.commands);
        let pace = &mut Pace::new(&mut overtake);
        let scanned = if rescan { shelf.rescan(pace) } else { Ok(()) };
        let step = scanned.and_then(|()| self.documents.work(pace));
        still_open(self.daemon)?;
        self.report_documents(step.as_ref().err());
        Ok(step.unwrap_or(false))
    }

    /// Returns whether there is more to do at once.
    fn examine(&mut self) -> Result<bool, Cancelled> {
        let is_idle = lock(&self.daemon.health).last_reply.elapsed() >= IDLE;
        let Some(examiner) = self.examiner.as_mut().filter(|_| is_idle) else { return Ok(false) };
        let mut overtake = || {
            serve_commands(self.daemon, &mut self.commands)?;
            serve_documents(self.daemon, &mut self.commands, &mut self.documents);
            Ok(())
        };
        let step = examiner.step(&self.models, &mut Pace::new(&mut overtake));
        if let Ok(None) = step {
            return Ok(true);
        }
        self.examiner = None;
        if let Ok(Some(grade)) = &step {
            let Commands { parser, for_guests, .. } = &mut self.commands;
            for parser in [parser, for_guests].into_iter().flatten() {
                parser.only_guesses = grade.failure().is_some();
            }
            examination::report(self.daemon, &self.models, Some(grade), false);
        }
        self.settle("examination", step.map(|_| false))
    }

    fn report_documents(&self, error: Option<&anyhow::Error>) {
        let absence = || self.documents.shelf.as_ref()?.problem();
        self.daemon
            .set_problem("documents", error.map(|error| format!("{error:#}")).or_else(absence));
        lock(&self.daemon.health).documents = self.documents.counts();
    }

    /// A failure of background work is reported once, and counts as nothing more to do.
    fn settle(&self, part: &'static str, step: Result<bool>) -> Result<bool, Cancelled> {
        still_open(self.daemon)?;
        self.daemon.set_problem(part, step.as_ref().err().map(|error| format!("{error:#}")));
        Ok(step.unwrap_or(false))
    }
}

fn serve_commands(daemon: &Daemon, commands: &mut Commands) -> Result<(), Cancelled> {
    loop {
        heartbeat();
        let task = daemon.queue.pop_command();
        follow_home(daemon, commands);
        let Some(task) = task else { return still_open(daemon) };
        task(commands, &mut Pace::new(&mut || still_open(daemon)));
    }
}

/// Serves one request about the documents. Returns whether there was one.
fn serve_documents(daemon: &Daemon, commands: &mut Commands, documents: &mut Documents) -> bool {
    let Some(task) = daemon.queue.pop_documents() else { return false };
    task(documents, &mut Pace::new(&mut || serve_commands(daemon, commands)));
    true
}

/// Gives the parser the devices as the coordinator has them.
fn follow_home(daemon: &Daemon, commands: &mut Commands) {
    let home = daemon.home.borrow().clone();
    if let Some(parser) = &mut commands.parser
        && parser.set_home(home)
    {
        lock(&daemon.health).commands = Some(parser.status());
    }
}

/// For work that uses the commands' own context. It gives way altogether, and is tried again.
fn give_way(daemon: &Daemon) -> Result<(), Cancelled> {
    if daemon.queue.depth() > 0 { Err(Cancelled) } else { still_open(daemon) }
}

fn still_open(daemon: &Daemon) -> Result<(), Cancelled> {
    if daemon.stopping.is_cancelled() { Err(Cancelled) } else { Ok(()) }
}

fn is_due(last: &mut Instant, every: Duration) -> bool {
    let due = last.elapsed() >= every;
    if due {
        *last = Instant::now();
    }
    due
}
