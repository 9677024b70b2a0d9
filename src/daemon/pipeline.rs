//! The models and what works with them. The daemon and the command line both open one.

use super::commands::Commands;
use super::sessions::{Sessions, new_token};
use super::{Body, Documents, Operation, Reply, Request, Status};
use super::{generation::Writers, sidecar};
use crate::config::Config;
use crate::engine::{Pace, cpu_path, side_by_side};
use crate::home::Home;
use crate::language::{LANGUAGE, Message};
use crate::models::{Models, QUERIER, READER, Store, TAGGER};
use crate::understand::{CatalogueFiles, Knowledge, Parser, Tagger};
use crate::{classify::Classifier, extract::Extractor, generate::Generator, slots::Filler};
use anyhow::Result;
use std::{rc::Rc, time::Instant};

/// The two halves have a context each, so that a command can interrupt a question.
pub struct Pipeline {
    pub commands: Commands,
    pub documents: Documents,
    pub(super) writers: Writers,
    pub catalogue_files: CatalogueFiles,
    pub models: Models,
    /// For `reply`. In the daemon, the coordinator has the sessions.
    sessions: Sessions,
}

impl Pipeline {
    pub fn open(config: &Config, pace: &mut Pace) -> Result<Self> {
        let (store, threads) = (Store::of(config)?, config.threads.0 as usize);
        let pipeline = Self::with(config, &store, || store.load(&config.model, threads), pace)?;
        log::info!("{} on {} with {threads} threads", config.model, cpu_path());
        Ok(pipeline)
    }

    /// A second one, with files and a state folder of its own, on models that are loaded.
    pub fn beside(config: &Config, models: &Models, pace: &mut Pace) -> Result<Self> {
        Self::with(config, &Store::new(&models.state_dir), || Ok(models.clone()), pace)
    }

    fn with(
        config: &Config,
        store: &Store,
        load: impl FnOnce() -> Result<Models>,
        pace: &mut Pace,
    ) -> Result<Self> {
        let threads = config.threads.0 as usize;
        let has_commands =
            config.devices.is_some() || config.intents.is_some() || config.finds_devices();
        let trained = || {
            [
                (&READER, config.docs.is_some()),
                (&QUERIER, config.docs.is_some()),
                (&TAGGER, has_commands),
            ]
            .map(|(difference, is_needed)| {
                is_needed.then(|| store.load_trained(difference, threads))
            })
        };
        let (models, [reader, querier, tagger]) = side_by_side(load, trained);
        let (models, reader) = (models?, reader.transpose()?.zip(querier.transpose()?));
        let mut catalogue_files = CatalogueFiles::new(config);
        let (mut parser, filler) = (None, Rc::new(Filler::new(&models)));
        if let Some(tagger) = tagger.transpose()? {
            let loaded = catalogue_files.load()?;
            let home = Home::new(&loaded.owner_files, &[], LANGUAGE).into();
            let knowledge = Knowledge::learn(loaded, &models, pace)?;
            parser = Some(Parser::new(
                knowledge,
                home,
                config,
                (&models, Tagger::new(tagger)?, filler.clone()),
                pace,
            )?);
        }
        let open_for_guests = {
            let (config, models, filler) = (config.clone(), models.clone(), filler.clone());
            Box::new(move |pace: &mut Pace| {
                let tagger =
                    Tagger::new(Store::new(&models.state_dir).load_trained(&TAGGER, threads)?)?;
                Parser::new(
                    Knowledge::default(),
                    Default::default(),
                    &config,
                    (&models, tagger, filler.clone()),
                    pace,
                )
            })
        };
        let writers = Writers {
            generator: Generator::new(&models),
            extractor: Extractor::new(&models, filler),
        };
        let documents = match config.docs.as_ref().zip(reader) {
            Some((folder, reader)) => {
                Documents::open(folder, config.state()?, &models, reader.into(), pace)?
            }
            None => Documents::default(),
        };
        let node = config.node.0.clone();
        let commands = Commands {
            parser,
            for_guests: None,
            open_for_guests,
            has_had_tools: false,
            classifier: Classifier::new(&models),
            explain: false,
            upstream_context: None,
            node,
        };
        Ok(Self {
            commands,
            documents,
            writers,
            catalogue_files,
            models,
            sessions: Sessions::default(),
        })
    }

    /// The reply to a request to the documents, which may be streamed.
    pub fn consult(
        &mut self,
        operation: Operation,
        request: &Request,
        partial: &mut dyn FnMut(Reply),
        pace: &mut Pace,
    ) -> Reply {
        let now = Instant::now();
        let earlier = request.session.as_ref().and_then(|it| self.sessions.topic(it, now).clone());
        let mut reply = self.documents.reply(operation, request, earlier.as_ref(), partial, pace);
        if let Body::Intents { .. } = reply.body {
            reply = reply
                .with(Body::Unknown { reason: Message::CannotNote.to_string(), sources: None });
        }
        if let Some((session, topic)) = reply.topic_to_keep(request, &self.commands.node) {
            *self.sessions.topic(&session, now) = Some(topic);
        }
        reply
    }

    /// A reply on the calling thread. Nothing is carried out or escalated.
    pub fn reply(&mut self, operation: Operation, request: &Request) -> Reply {
        self.reply_at(operation, request, &mut Pace::default())
    }

    /// The same for work that gives way to other work.
    pub fn reply_at(&mut self, operation: Operation, request: &Request, pace: &mut Pace) -> Reply {
        let now = Instant::now();
        match operation {
            Operation::Intent => {}
            Operation::Classify => {
                return sidecar::classified(&mut self.commands.classifier, request, pace);
            }
            Operation::Extract => {
                return sidecar::extracted(&mut self.writers.extractor, request, pace);
            }
            _ => return self.consult(operation, request, &mut |_| (), pace),
        }
        let mut session = request.session.clone();
        let mut dialogue =
            session.as_ref().map(|it| self.sessions.lend(it, now)).unwrap_or_default();
        let reply = self.commands.read(request, false, &mut dialogue, pace).reply;
        if reply.status == Status::Clarify {
            session.get_or_insert_with(|| new_token(&self.commands.node));
        }
        if let Some(name) = &session {
            self.sessions.take_back(name, dialogue, now);
        }
        Reply { session, ..reply }
    }
}
