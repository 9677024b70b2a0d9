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
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod guards;
mod home;
mod language;
mod learn;
mod obstacle;
mod outcome;
mod proposal;
mod reading;
mod routing;
mod session;
mod settings;
mod skill;
mod slots;
mod sources;
mod stages;
mod weigh;

pub use catalogue::{spoken, whole_if_it_is};
pub use home::{Home, devices, devices::Device};
pub use outcome::{Intent, Outcome, Own, Parsed, Referral, Scored};
pub use routing::agreement;
pub use settings::{Caution, Stages};
pub use sources::Sources;

use crate::config::Config;
use crate::engine::{Context, Pace};
use crate::models::Models;
use anyhow::Result;
use draft::Setting;
use serde::Serialize;
use serde_json::json;
use skill::Skill;
use stages::{NO_MATCH, UNCLEAR};
use std::sync::Arc;

pub struct Said<'a> {
    pub text: &'a str,
    /// The speaker's room.
    pub area: Option<&'a str>,
    pub session: Option<&'a str>,
    /// The result will be carried out, so the checks are stricter.
    pub acts: bool,
}

/// For the health report.
#[derive(Clone, Debug, Serialize)]
pub struct State {
    pub intents: usize,
    pub devices: usize,
    pub calibrated: bool,
    /// Of the intents, and of what the devices are called and where they are.
    fingerprint: String,
    /// The first few ids in the devices file that add to a device which no bridge has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_found: Vec<String>,
}

/// All that comes from the devices and intents files. A change replaces it whole.
pub struct Knowledge {
    written: Vec<Device>,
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
        let sources::Loaded { devices: written, catalogues } = sources.load()?;
        let mut context = config.commands.stages.model.then(|| new_context(models)).transpose()?;
        let learn =
            |(scope, catalogue)| Skill::learn(catalogue, scope, models, context.as_mut(), pace);
        Ok(Self { written, skills: catalogues.into_iter().map(learn).collect::<Result<_>>()? })
    }
}

fn new_context(models: &Models) -> Result<Context> {
    Context::new(&models.model, chooser::CONTEXT_TOKENS)
}

pub struct Parser {
    knowledge: Knowledge,
    /// The devices that the bridges have found.
    found: Vec<Device>,
    pub home: Arc<Home>,
    strays: Vec<String>,
    fingerprint: u32,
    models: Models,
    config: Config,
    context: Context,
    sessions: session::Sessions,
}

impl Parser {
    pub fn new(knowledge: Knowledge, config: &Config, models: &Models) -> Result<Self> {
        let (context, models, config) = (new_context(models)?, models.clone(), config.clone());
        let (found, home, strays, fingerprint, sessions) = Default::default();
        let mut parser =
            Self { knowledge, found, home, strays, fingerprint, models, config, context, sessions };
        parser.rebuild();
        Ok(parser)
    }

    pub fn adopt(&mut self, knowledge: Knowledge) {
        self.knowledge = knowledge;
        self.rebuild();
    }

    /// Takes the bridges' devices. Nothing has to be learnt for that.
    pub fn meet(&mut self, found: Vec<Device>) {
        self.found = found;
        self.rebuild();
    }

    /// Open sessions end, since they refer to the old devices and intents.
    fn rebuild(&mut self) {
        let (devices, strays) = home::merge(&self.knowledge.written, &self.found);
        let described = devices.iter().map(|it| {
            json!([it.id, it.name, it.aliases, it.domain, it.area, it.floor, it.confirm])
                .to_string()
        });
        let texts = self.knowledge.skills.iter().map(|skill| skill.catalogue.fingerprint.clone());
        let sums = described.chain(texts).map(|text| crc32fast::hash(text.as_bytes()));
        self.fingerprint = sums.fold(0, u32::wrapping_add);
        (self.home, self.strays) = (Arc::new(Home::new(devices)), strays);
        self.sessions = session::Sessions::default();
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
        let (home, skills) = (&self.home, &self.knowledge.skills);
        State {
            intents: count_intents(skills.iter().map(|skill| &skill.catalogue)),
            devices: home.devices.len(),
            calibrated: skills.iter().all(Skill::is_calibrated),
            fingerprint: format!("{:08x}", self.fingerprint),
            not_found: self.strays.iter().take(20).cloned().collect(),
        }
    }

    pub fn parse(&mut self, said: &Said, pace: &mut Pace) -> Result<Parsed> {
        let (home, skills) = (&*self.home, &self.knowledge.skills);
        let setting = Setting { text: said.text, home, here: said.area, acts: said.acts };
        let mut session = self.sessions.take(said.session);
        if std::mem::replace(&mut session.acts, said.acts) != said.acts {
            session.open.clear();
        }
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
        let (candidates, referral) =
            (decider.candidates, routing::referral(said.text, &decision, skills));

        let is_unsure = matches!(&decision, Err(why) if [NO_MATCH, UNCLEAR].contains(&&**why));
        let mut id = said.session.map(str::to_owned);
        // After a request that was not understood, "it" is whatever that one was about.
        session.recent.clear();
        let outcome = match decision {
            Err(reason) => Outcome::Unknown(reason),
            Ok(drafts) => {
                match drafts.iter().find_map(|draft| session::question(draft, skills, home)) {
                    Some(question) => {
                        id.get_or_insert_with(|| new_session(&self.config.node.0));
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
        Ok(Parsed { outcome, session: id, candidates, referral, is_unsure })
    }
}

pub fn new_session(node: &str) -> String {
    format!("{node}:{}", uuid::Uuid::new_v4().simple())
}

/// The node that issued a session, unless the session is a client's own.
pub fn node_of_session(session: &str) -> Option<&str> {
    let (node, random) = session.rsplit_once(':')?;
    (random.len() == 32 && hex::decode(random).is_ok()).then_some(node)
}

/// Reads the files as `serve` would, and returns how many intents and devices they give.
pub fn check(config: &Config) -> Result<(usize, usize)> {
    let loaded = Sources::new(config).load()?;
    Ok((
        count_intents(loaded.catalogues.iter().map(|(_, catalogue)| catalogue)),
        loaded.devices.len(),
    ))
}

fn count_intents<'a>(catalogues: impl Iterator<Item = &'a catalogue::Catalogue>) -> usize {
    let names = catalogues.flat_map(|catalogue| &catalogue.entries).map(|entry| &entry.name);
    names.collect::<std::collections::HashSet<_>>().len()
}
