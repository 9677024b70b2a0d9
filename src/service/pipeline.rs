//! From a request to its reply. The daemon and the command line both go through here.

use super::{Body, Code, Documents, Kind, Reply, Request, Stage};
use crate::brief::Brief;
use crate::config::Config;
use crate::docs::Refused;
use crate::engine::{Cancelled, Pace, cpu_path, side_by_side};
use crate::intent::{Knowledge, Outcome, Parser, Referral, Sources};
use crate::models::Models;
use anyhow::Result;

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
    pub has_upstream: bool,
}

pub(super) struct Reading {
    pub reply: Reply,
    pub referral: Referral,
    /// If the upstream model may understand what ours did not.
    pub brief: Option<Brief>,
}

impl Pipeline {
    pub fn open(config: &Config, pace: &mut Pace) -> Result<Self> {
        let (store, threads) = (config.store()?, config.threads.0 as usize);
        let judges = || config.docs.as_ref().map(|_| store.judge_weights(threads));
        let (models, judges) = side_by_side(|| store.load(&config.model, threads), judges);
        let models = models?;
        log::info!("{} on {} with {} threads", config.model, cpu_path(), config.threads.0);
        let parses = config.devices.is_some() || config.intents.is_some() || config.finds_devices();
        let mut sources = Sources::new(config);
        let knowledge =
            parses.then(|| Knowledge::learn(&mut sources, config, &models, pace)).transpose()?;
        let parser =
            knowledge.map(|knowledge| Parser::new(knowledge, config, &models)).transpose()?;
        let documents = match config.docs.as_ref().zip(judges) {
            Some((folder, judges)) => Documents::open(folder, &models, judges, pace)?,
            None => Documents::default(),
        };
        let commands = Commands { parser, explain: false, has_upstream: false };
        Ok(Self { commands, documents, sources, models })
    }

    pub fn reply(&mut self, kind: Kind, request: &Request) -> Reply {
        match kind {
            Kind::Intent => self.commands.reply(request, &mut Pace::default()),
            _ => self.documents.reply(kind, request, &mut |_| (), &mut Pace::default()),
        }
    }
}

impl Commands {
    pub fn reply(&mut self, request: &Request, pace: &mut Pace) -> Reply {
        self.read(request, false, pace).reply
    }

    /// `acts` tells that the intents will be carried out.
    pub(super) fn read(&mut self, request: &Request, acts: bool, pace: &mut Pace) -> Reading {
        let plain = |reply, referral| Reading { reply, referral, brief: None };
        let lacking = |message| plain(Reply::error(Code::NotConfigured, message), Referral::Only);
        let Some(parser) = &mut self.parser else {
            return lacking("Start piwit with --devices or --intents.");
        };
        if parser.state().intents == 0 {
            return lacking("There are no devices or intents yet.");
        }
        let said = request.said(acts);
        let parsed = match parser.parse(&said, pace) {
            Ok(parsed) => parsed,
            Err(error) => return plain(failure(&error), Referral::No),
        };
        let body = match parsed.outcome {
            Outcome::Intents(intents) => Body::of_intents(intents),
            Outcome::Clarify(question) => Body::Clarify { question },
            Outcome::Unknown(reason) => Body::Unknown { reason, sources: None },
        };
        let is_open = self.has_upstream && parsed.is_unsure;
        let brief = is_open.then(|| parser.brief(&said, pace).ok()).flatten();
        let candidates = self.explain.then_some(parsed.candidates);
        let reply = Reply { session: parsed.session, candidates, ..decided(body, pace) };
        Reading { reply, referral: parsed.referral, brief }
    }
}

pub(super) fn decided(body: Body, pace: &Pace) -> Reply {
    let stage = if pace.usage.passes > 0 { Stage::Model } else { Stage::Fast };
    Reply { stage: Some(stage), usage: Some(pace.usage), trace: pace.trace, ..Reply::new(body) }
}

pub(super) fn failure(error: &anyhow::Error) -> Reply {
    if error.is::<Cancelled>() {
        return Reply::stopping();
    }
    if let Some(Refused(message)) = error.downcast_ref() {
        return Reply::error(Code::BadRequest, message);
    }
    log::error!("{error:#}");
    Reply::error(Code::Internal, format!("{error:#}"))
}
