//! From a request to its reply. The daemon and the command line both go through here.

use super::{Body, Code, Kind, Reply, Request, Stage};
use crate::config::Config;
use crate::docs::{Answer, Shelf};
use crate::engine::{Cancelled, Pace, cpu_path};
use crate::intent::{Knowledge, Outcome, Parser, Said, Sources};
use crate::models::Models;
use anyhow::Result;

const USUAL_RESULTS: usize = 5;

/// The two halves have a context each, so that a command can interrupt a question.
pub struct Pipeline {
    pub commands: Commands,
    pub documents: Documents,
    pub sources: Sources,
    pub models: Models,
}

pub struct Commands {
    pub parser: Option<Parser>,
    pub explain: bool,
}

pub struct Documents {
    pub shelf: Option<Shelf>,
}

impl Pipeline {
    pub fn open(config: &Config, pace: &mut Pace) -> Result<Self> {
        let models = config.store()?.load(&config.model, config.threads.0 as usize)?;
        log::info!("{} on {} with {} threads", config.model, cpu_path(), config.threads.0);
        let parses = config.devices.is_some() || config.intents.is_some();
        let mut sources = Sources::new(config);
        let knowledge =
            parses.then(|| Knowledge::learn(&mut sources, config, &models, pace)).transpose()?;
        let parser =
            knowledge.map(|knowledge| Parser::new(knowledge, config, &models)).transpose()?;
        let shelf =
            config.docs.as_ref().map(|docs| Shelf::open(docs, &models, pace)).transpose()?;
        let commands = Commands { parser, explain: false };
        Ok(Self { commands, documents: Documents { shelf }, sources, models })
    }

    pub fn reply(&mut self, kind: Kind, request: &Request) -> Reply {
        match kind {
            Kind::Intent => self.commands.reply(request, &mut Pace::default()),
            _ => self.documents.reply(kind, request, &mut Pace::default()),
        }
    }
}

impl Commands {
    pub fn reply(&mut self, request: &Request, pace: &mut Pace) -> Reply {
        let Some(parser) = &mut self.parser else {
            return Reply::error(Code::NotConfigured, "Start piwit with --devices or --intents.");
        };
        let Request { text, area, session, .. } = request;
        let said = Said { text, area: area.as_deref(), session: session.as_deref() };
        let parsed = match parser.parse(&said, pace) {
            Ok(parsed) => parsed,
            Err(error) => return failure(&error),
        };
        let body = match parsed.outcome {
            Outcome::Intents(intents) => {
                Body::Intents { confirm: intents.iter().any(|intent| intent.confirm), intents }
            }
            Outcome::Clarify(question) => Body::Clarify { question },
            Outcome::Unknown(reason) => Body::Unknown { reason, sources: None },
        };
        let candidates = self.explain.then_some(parsed.candidates);
        Reply { session: parsed.session, candidates, ..decided(body, pace) }
    }
}

impl Documents {
    pub fn reply(&mut self, kind: Kind, request: &Request, pace: &mut Pace) -> Reply {
        let Some(shelf) = &mut self.shelf else {
            return Reply::error(Code::NotConfigured, "Start piwit with --docs.");
        };
        let body = if kind == Kind::Search {
            let limit = request.limit.unwrap_or(USUAL_RESULTS);
            shelf.search(&request.text, limit, pace).map(|sources| Body::Passages { sources })
        } else {
            shelf.ask(&request.text, pace).map(|answer| match answer {
                Answer::Found { text, confidence, source } => {
                    Body::Answer { answer: text, confidence, sources: vec![source] }
                }
                Answer::NotFound { nearest } => Body::Unknown {
                    reason: "The documents don't say.".into(),
                    sources: Some(nearest),
                },
            })
        };
        match (body, shelf.unread()) {
            (Ok(Body::Unknown { .. }), unread @ 1..) => Reply::error(
                Code::NotReady,
                format!("No answer yet; {unread} files are still unread."),
            ),
            (Ok(body), _) => decided(body, pace),
            (Err(error), _) => failure(&error),
        }
    }
}

fn decided(body: Body, pace: &Pace) -> Reply {
    let stage = if pace.usage.passes > 0 { Stage::Model } else { Stage::Fast };
    Reply { stage: Some(stage), usage: Some(pace.usage), ..Reply::new(body) }
}

fn failure(error: &anyhow::Error) -> Reply {
    if error.is::<Cancelled>() {
        return Reply::stopping();
    }
    log::error!("{error:#}");
    Reply::error(Code::Internal, format!("{error:#}"))
}
