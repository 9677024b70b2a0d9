//! Commands: from what was said to intents with checked targets and values.
//!
//! `turn` first tries the words as an answer, or as a `follow_up` to the session's last command.
//! Otherwise code proposes: `reading` marks names and values, `decide` divides the sentence into `clauses`,
//! and `weigh` lists what each could mean as `draft`s. Then `stages` takes one whose `coverage` is
//! full, or has the model `check` the likeliest.

mod allowance;
mod bindings;
mod catalogue;
mod catalogue_files;
mod clauses;
mod coverage;
mod decide;
mod dialogue;
mod dictation;
mod direction;
mod draft;
mod extract;
mod follow_up;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gloss;
mod grammar;
mod guards;
mod learn;
mod lint;
mod lists;
mod mentions;
mod obstacle;
mod outcome;
mod proposal;
mod reading;
mod remarks;
mod remembered;
mod routines;
mod routing;
mod skill;
mod slots;
mod stages;
mod stored;
mod taught;
mod text_answer;
mod timed;
mod timing;
mod turn;
mod units;
mod weigh;

pub use bindings::{Bindings, Holder};
pub use catalogue::plain_example;
pub use catalogue_files::{CatalogueFiles, Loaded, Reader, Stamps};
pub use dialogue::Dialogue;
pub use outcome::{Parsed, Referral, Scored, Verdict};
pub use remembered::{Guess, Guesses, Remembered};
pub use routing::agreement;
pub use taught::{Lesson, Lessons, Taught};

use crate::config::{self, Config};
use crate::engine::{Context, Pace};
use crate::home::{Action, Definition, Home};
use crate::models::Models;
use crate::probe::Checker;
use anyhow::Result;
use draft::Draft;
use indexmap::IndexMap;
use mentions::HomeIndex;
use serde::Serialize;
use serde_json::json;
use skill::Skill;
use std::sync::Arc;

/// How many unmatched entries of the devices file health lists.
const MAX_UNMATCHED: usize = 20;

#[derive(Clone, Copy)]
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
    /// Whether the model has its probe. Until then, what it would check is asked back.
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
    /// The owner's intents and routines that it was learnt from.
    definitions: IndexMap<String, Definition>,
}

impl Knowledge {
    /// This needs no `Parser`, so one can go on answering from `pace` meanwhile.
    pub fn learn(loaded: Loaded, models: &Models, pace: &mut Pace) -> Result<Self> {
        let learn = |(scope, catalogue)| Skill::learn(catalogue, scope, models, pace);
        let skills = loaded.catalogues.into_iter().map(learn).collect::<Result<_>>()?;
        Ok(Self { skills, definitions: loaded.owner_files.intents })
    }

    /// Those for a request that `acts`, or for one that is only parsed.
    fn skills(&self, acts: bool) -> &[Skill] {
        let is_skipped = |skill: &&Skill| skill.catalogue.only_acts && !acts;
        &self.skills[self.skills.iter().take_while(is_skipped).count()..]
    }

    /// Whether any of its intents is for devices.
    fn knows_home(&self) -> bool {
        self.skills.iter().any(Skill::knows_home)
    }

    /// Whether a caller that only parses would have no use for it. One with only its own intents
    /// gets no built-in ones but those for its delays.
    fn needs_say(&self, draft: &Draft) -> bool {
        let entry = draft.entry(&self.skills);
        let is_for_delays = !draft.later.is_empty()
            || matches!(
                entry.action(),
                Action::CancelTimer | Action::CancelAllTimers | Action::TimerStatus
            );
        entry.action().is_piwits_own() || entry.built_in && !is_for_delays && !self.knows_home()
    }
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
    /// None when the model stage is off.
    checker: Option<Checker>,
    /// None unless the owner allows it.
    remembered: Option<Remembered>,
    taught: Taught,
    stored: stored::Stored,
}

impl Parser {
    pub fn new(
        knowledge: Knowledge,
        home: Arc<Home>,
        config: &Config,
        models: &Models,
        pace: &mut Pace,
    ) -> Result<Self> {
        let (mut context, settings) = (Checker::context(models)?, config.commands.clone());
        let checker = settings.stages.model.then(|| {
            Checker::new(&crate::language::PROMPTS.check_command, models, &mut context, pace)
        });
        let state = config.state()?;
        let mut parser = Self {
            knowledge,
            home: HomeIndex::new(home),
            revision: 0,
            fingerprint: 0,
            models: models.clone(),
            checker: checker.transpose()?,
            remembered: settings.remember.then(|| Remembered(state.clone())),
            taught: Taught(state.clone()),
            stored: stored::Stored::new(state),
            settings,
            context,
        };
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
        self.stored.note_change();
    }

    pub fn lacks_probe(&self) -> bool {
        self.checker.as_ref().is_some_and(|checker| checker.probe().is_none())
    }

    /// Does one short step towards the model's probe. Returns false when there was none left.
    pub fn fit_probe(&mut self, pace: &mut Pace) -> Result<bool> {
        let is_needed = self.lacks_probe() && self.has_intents();
        let Some(checker) = self.checker.as_mut().filter(|_| is_needed) else { return Ok(false) };
        checker.fit(&self.models, &mut self.context, pace).map(|()| true)
    }

    /// For measuring time: from now on the model reads every command, even if it has no probe.
    pub fn check_everything(&mut self) {
        self.settings.stages.fast = false;
        self.checker.iter_mut().for_each(|checker| checker.distrust_unless_fitted(&self.models));
    }

    /// A home's first devices can't be spoken to until the built-in intents are learnt.
    pub fn is_behind_home(&self) -> bool {
        self.home.has_devices() && !self.knowledge.knows_home()
    }

    /// Whether it has learnt the owner's intents as the home has them.
    pub fn is_up_to_date(&self) -> bool {
        self.knowledge.definitions == self.home.intents && !self.is_behind_home()
    }

    pub fn has_intents(&self) -> bool {
        !self.knowledge.skills.is_empty()
    }

    pub fn status(&self) -> ParserStatus {
        let skills = &self.knowledge.skills;
        let knows_home = self.knowledge.knows_home();
        ParserStatus {
            intents: count_intents(skills.iter().map(|skill| &skill.catalogue)),
            devices: if knows_home { self.home.devices().len() } else { 0 },
            calibrated: !self.lacks_probe(),
            fingerprint: format!("{:08x}", self.fingerprint),
            not_found: self.home.unmatched.iter().take(MAX_UNMATCHED).cloned().collect(),
        }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }
}

fn count_intents<'a>(catalogues: impl Iterator<Item = &'a catalogue::Catalogue>) -> usize {
    let entries = catalogues.filter(|it| !it.only_acts).flat_map(|catalogue| &catalogue.entries);
    let names = entries.map(|entry| &entry.name);
    names.collect::<std::collections::HashSet<_>>().len()
}
