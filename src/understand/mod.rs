//! Commands: from what was said to intents with checked targets and values.
//!
//! `reading` marks names and values, `decide` divides the sentence into `clauses`, `weigh` lists
//! what each could mean as checked `draft`s, and `stages` has the classifier or the model pick.

mod calibration;
mod catalogue;
mod clauses;
mod decide;
mod draft;
mod extract;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod guards;
mod label_scorer;
mod lint;
mod mentions;

mod dialogue;
mod learn;
mod obstacle;
mod outcome;
mod proposal;
mod reading;
mod routing;

mod catalogue_files;
mod skill;
mod slots;
mod stages;
mod weigh;

pub use catalogue_files::{CatalogueFiles, Loaded, Reader, Stamps};
pub use dialogue::Dialogue;
pub use outcome::{Parsed, Referral, Scored, Verdict};
pub use routing::agreement;

use crate::config::{self, Config};
use crate::engine::{Context, Pace};
use crate::home::{Home, Intent};
use crate::language::Reason;
use crate::models::Models;
use anyhow::Result;
use draft::Draft;
use learn::Scope;
use mentions::HomeIndex;
use serde::Serialize;
use serde_json::json;
use skill::Skill;
use std::sync::Arc;

/// How many unmatched entries of the devices file health lists.
const MAX_UNMATCHED: usize = 20;

pub struct Said<'a> {
    pub text: &'a str,
    /// The speaker's room.
    pub area: Option<&'a str>,
    /// The result will be carried out, so the checks are stricter.
    pub acts: bool,
}

/// For the health report.
#[derive(Clone, Debug, Serialize)]
pub struct ParserStatus {
    pub intents: usize,
    pub devices: usize,
    pub calibrated: bool,
    /// Of the intents, and of what the devices are called and where they are.
    fingerprint: String,
    /// The first few ids in the devices file that add to a device which no bridge has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_found: Vec<String>,
}

/// All that is learnt from the intents. A change replaces it whole.
pub struct Knowledge {
    skills: Vec<Skill>,
}

impl Knowledge {
    /// This needs no `Parser`, so one can go on answering from `pace` meanwhile.
    pub fn learn(
        loaded: Loaded,
        config: &Config,
        models: &Models,
        pace: &mut Pace,
    ) -> Result<Self> {
        let mut context = config.commands.stages.model.then(|| new_context(models)).transpose()?;
        let learn =
            |(scope, catalogue)| Skill::learn(catalogue, scope, models, context.as_mut(), pace);
        Ok(Self { skills: loaded.catalogues.into_iter().map(learn).collect::<Result<_>>()? })
    }
}

fn new_context(models: &Models) -> Result<Context> {
    Context::new(&models.model, label_scorer::CONTEXT_TOKENS)
}

pub struct Parser {
    knowledge: Knowledge,
    home: HomeIndex,
    /// Counts the changes to the devices and intents. Each ends the open dialogues.
    revision: u64,
    fingerprint: u32,
    models: Models,
    settings: config::Commands,
    context: Context,
}

impl Parser {
    pub fn new(
        knowledge: Knowledge,
        home: Arc<Home>,
        config: &Config,
        models: &Models,
    ) -> Result<Self> {
        let (context, settings) = (new_context(models)?, config.commands.clone());
        let (home, models) = (HomeIndex::new(home), models.clone());
        let mut parser =
            Self { knowledge, home, revision: 0, fingerprint: 0, models, settings, context };
        parser.note_change();
        Ok(parser)
    }

    pub fn set_knowledge(&mut self, knowledge: Knowledge) {
        self.knowledge = knowledge;
        self.note_change();
    }

    /// Returns whether it is another home than before. Nothing has to be learnt for that.
    pub fn set_home(&mut self, home: Arc<Home>) -> bool {
        let is_new = !Arc::ptr_eq(&home, &self.home.home);
        if is_new {
            self.home = HomeIndex::new(home);
            self.note_change();
        }
        is_new
    }

    fn note_change(&mut self) {
        let described = self.home.devices().iter().map(|it| {
            json!([it.id, it.name, it.aliases, it.domain, it.area, it.floor, it.confirm])
                .to_string()
        });
        let texts = self.knowledge.skills.iter().map(|skill| skill.catalogue.fingerprint.clone());
        let sums = described.chain(texts).map(|text| crc32fast::hash(text.as_bytes()));
        self.fingerprint = sums.fold(0, u32::wrapping_add);
        self.revision += 1;
    }

    /// Does one short step of calibration. Returns false when there was none left.
    pub fn calibrate(&mut self, pace: &mut Pace) -> Result<bool> {
        let Some(skill) = self.knowledge.skills.iter_mut().find(|skill| !skill.is_calibrated())
        else {
            return Ok(false);
        };
        skill.calibrate(&self.models, &mut self.context, pace).map(|()| true)
    }

    pub fn has_intents(&self) -> bool {
        !self.knowledge.skills.is_empty()
    }

    pub fn status(&self) -> ParserStatus {
        let skills = &self.knowledge.skills;
        // A home's first devices can't be spoken to until the built-in intents are learnt.
        let knows_home = skills.iter().any(|skill| skill.scope == Scope::Home);
        ParserStatus {
            intents: count_intents(skills.iter().map(|skill| &skill.catalogue)),
            devices: if knows_home { self.home.devices().len() } else { 0 },
            calibrated: skills.iter().all(Skill::is_calibrated),
            fingerprint: format!("{:08x}", self.fingerprint),
            not_found: self.home.unmatched.iter().take(MAX_UNMATCHED).cloned().collect(),
        }
    }

    pub fn parse(
        &mut self,
        said: &Said,
        dialogue: &mut Dialogue,
        pace: &mut Pace,
    ) -> Result<Parsed> {
        let skills = &self.knowledge.skills;
        let setting =
            draft::Setting { text: said.text, home: &self.home, here: said.area, acts: said.acts };
        let fresh = Dialogue { acts: said.acts, revision: self.revision, ..Dialogue::default() };
        // After a request that was not understood, "it" stands for nothing.
        let earlier =
            Some(std::mem::replace(dialogue, fresh)).filter(|it| it.revision == self.revision);
        let Dialogue { recent, open, acts, .. } = earlier.unwrap_or_default();
        let open = if acts == said.acts { open } else { Vec::new() };

        let items = reading::items(skills, &self.models, setting, pace)?;
        let mut decider = decide::Decider {
            skills,
            models: &self.models,
            settings: &self.settings,
            setting,
            recent: &recent,
            context: &mut self.context,
            pace,
            candidates: Vec::new(),
        };
        let decision = match dialogue::answer(open, &items, skills, setting) {
            Some(answered) => answered,
            None => decider.decide(&items)?,
        };
        let (candidates, referral) =
            (decider.candidates, routing::referral(said.text, &decision, skills));

        let question =
            decision.iter().flatten().find_map(|it| dialogue::question(it, skills, setting));
        let verdict = match (decision, question) {
            (Err(reason), _) => Verdict::Declined(reason),
            (Ok(drafts), Some(question)) => {
                dialogue.open = drafts;
                Verdict::Clarify(question)
            }
            (Ok(drafts), None) => match self.intents(drafts, said) {
                Ok(intents) => {
                    let targets = intents.last().into_iter().flat_map(|intent| &intent.targets);
                    dialogue.recent = targets.filter_map(|id| self.home.number(id)).collect();
                    dialogue.recent.sort_unstable();
                    Verdict::Intents(intents)
                }
                Err(reason) => Verdict::Declined(reason),
            },
        };
        Ok(Parsed { verdict, candidates, referral })
    }

    /// Complete drafts as intents, without what should stay on, and marked where they are guarded.
    fn intents(&self, mut drafts: Vec<Draft>, said: &Said) -> Result<Vec<Intent>, Reason> {
        drafts.iter_mut().try_for_each(|draft| draft.spare(&self.home))?;
        let intent = |draft: &Draft| draft.intent(&self.knowledge.skills, &self.home);
        let mut intents: Vec<_> = drafts.iter().map(intent).collect();
        self.home.home.mark(&mut intents, said.area);
        Ok(intents)
    }
}

fn count_intents<'a>(catalogues: impl Iterator<Item = &'a catalogue::Catalogue>) -> usize {
    let names = catalogues.flat_map(|catalogue| &catalogue.entries).map(|entry| &entry.name);
    names.collect::<std::collections::HashSet<_>>().len()
}
