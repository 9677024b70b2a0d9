//! Commands: from what was said to intents with checked targets and values.
//!
//! `reading` marks names and values, `decide` divides the sentence into `clauses`, `weigh` lists
//! what each could mean as checked `draft`s, and `stages` has the classifier or the model pick.

mod calibration;
mod catalogue;
mod chooser;
mod clauses;
mod decide;
mod draft;
mod extract;
mod guards;
mod home;
mod language;
mod learn;
mod obstacle;
mod outcome;
mod reading;
mod session;
mod settings;
mod skill;
mod slots;
mod sources;
mod stages;
mod weigh;

pub use outcome::{Intent, Outcome, Parsed, Scored};
pub use settings::{Caution, Stages};
pub use sources::Sources;

use crate::config::Config;
use crate::engine::{Context, Pace};
use crate::models::Models;
use anyhow::Result;
use draft::Setting;
use serde::Serialize;
use skill::Skill;

pub struct Said<'a> {
    pub text: &'a str,
    /// The speaker's room.
    pub area: Option<&'a str>,
    pub session: Option<&'a str>,
}

/// For the health report.
#[derive(Clone, Debug, Serialize)]
pub struct State {
    pub intents: usize,
    pub devices: usize,
    pub calibrated: bool,
}

/// All that comes from the devices and intents files. A change replaces it whole.
pub struct Knowledge {
    home: home::Home,
    skills: Vec<Skill>,
}

impl Knowledge {
    /// This needs no `Parser`, so one can go on answering from `pace` meanwhile.
    pub fn learn(
        sources: &mut Sources,
        config: &Config,
        models: &Models,
        pace: &mut Pace,
    ) -> Result<Self> {
        let sources::Loaded { home, catalogues } = sources.load()?;
        let mut context = config.commands.stages.model.then(|| new_context(models)).transpose()?;
        let learn =
            |(scope, catalogue)| Skill::learn(catalogue, scope, models, context.as_mut(), pace);
        Ok(Self { home, skills: catalogues.into_iter().map(learn).collect::<Result<_>>()? })
    }
}

fn new_context(models: &Models) -> Result<Context> {
    Context::new(&models.model, chooser::CONTEXT_TOKENS)
}

pub struct Parser {
    knowledge: Knowledge,
    models: Models,
    config: Config,
    context: Context,
    sessions: session::Sessions,
}

impl Parser {
    pub fn new(knowledge: Knowledge, config: &Config, models: &Models) -> Result<Self> {
        let (context, sessions) = (new_context(models)?, session::Sessions::default());
        Ok(Self { knowledge, models: models.clone(), config: config.clone(), context, sessions })
    }

    /// Open sessions end, since they refer to the old devices and intents.
    pub fn adopt(&mut self, knowledge: Knowledge) {
        (self.knowledge, self.sessions) = (knowledge, session::Sessions::default());
    }

    /// Does one short step of calibration. Returns false when there was none left.
    pub fn calibrate(&mut self, pace: &mut Pace) -> Result<bool> {
        let Some(skill) = self.knowledge.skills.iter_mut().find(|skill| !skill.is_calibrated())
        else {
            return Ok(false);
        };
        skill.calibrate(&self.models, &mut self.context, pace).map(|()| true)
    }

    pub fn state(&self) -> State {
        let Knowledge { home, skills } = &self.knowledge;
        State {
            intents: count_intents(skills.iter().map(|skill| &skill.catalogue)),
            devices: home.devices.len(),
            calibrated: skills.iter().all(Skill::is_calibrated),
        }
    }

    pub fn parse(&mut self, said: &Said, pace: &mut Pace) -> Result<Parsed> {
        let Knowledge { home, skills } = &self.knowledge;
        let setting = Setting { text: said.text, home, here: said.area };
        let mut session = self.sessions.take(said.session);
        let items = reading::items(skills, &self.models, setting, pace)?;
        let mut decider = decide::Decider {
            skills,
            models: &self.models,
            settings: &self.config.commands,
            setting,
            recent: &session.recent,
            context: &mut self.context,
            pace,
            candidates: Vec::new(),
        };
        let decision =
            match session::answer(std::mem::take(&mut session.open), &items, skills, setting) {
                Some(answered) => answered,
                None => decider.decide(&items)?,
            };
        let candidates = decider.candidates;

        let mut id = said.session.map(str::to_owned);
        // After a request that was not understood, "it" is whatever that one was about.
        session.recent.clear();
        let outcome = match decision {
            Err(reason) => Outcome::Unknown(reason),
            Ok(drafts) => {
                match drafts.iter().find_map(|draft| session::question(draft, skills, home)) {
                    Some(question) => {
                        id.get_or_insert_with(|| {
                            format!("{}:{}", self.config.node.0, uuid::Uuid::new_v4().simple())
                        });
                        session.open = drafts;
                        Outcome::Clarify(question)
                    }
                    None => {
                        session.recent =
                            drafts.last().map(|draft| draft.targets.clone()).unwrap_or_default();
                        Outcome::Intents(
                            drafts.iter().map(|draft| draft.intent(skills, home)).collect(),
                        )
                    }
                }
            }
        };
        if let Some(id) = &id {
            self.sessions.put(id.clone(), session);
        }
        Ok(Parsed { outcome, session: id, candidates })
    }
}

/// Reads the files as `serve` would, and returns how many intents and devices they give.
pub fn check(config: &Config) -> Result<(usize, usize)> {
    let loaded = Sources::new(config).load()?;
    Ok((
        count_intents(loaded.catalogues.iter().map(|(_, catalogue)| catalogue)),
        loaded.home.devices.len(),
    ))
}

fn count_intents<'a>(catalogues: impl Iterator<Item = &'a catalogue::Catalogue>) -> usize {
    let names = catalogues.flat_map(|catalogue| &catalogue.entries).map(|entry| &entry.name);
    names.collect::<std::collections::HashSet<_>>().len()
}
