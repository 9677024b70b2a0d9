//! Commands: from what was said to intents with checked targets and values.
//!
//! Code proposes: `reading` marks names and values, `decide` divides the sentence into `clauses`,
//! and `weigh` lists what each could mean as `draft`s. Then `stages` takes one whose `coverage` is
//! full, or has the model `check` the likeliest.

mod allowance;
mod catalogue;
mod catalogue_files;
mod clauses;
mod coverage;
mod decide;
mod dialogue;
mod draft;
mod extract;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gloss;
mod grammar;
mod guards;
mod learn;
mod lint;
mod mentions;
mod obstacle;
mod outcome;
mod proposal;
mod reading;
mod remembered;
mod routing;
mod skill;
mod slots;
mod stages;
mod units;
mod weigh;

pub use catalogue_files::{CatalogueFiles, Loaded, Reader, Stamps};
pub use dialogue::Dialogue;
pub use outcome::{Parsed, Referral, Scored, Verdict};
pub use remembered::{Guess, Remembered};
pub use routing::agreement;

use crate::config::{self, Config};
use crate::engine::{Context, Pace};
use crate::home::{Home, Intent};
use crate::language::Reason;
use crate::models::Models;
use crate::probe::Checker;
use anyhow::Result;
use draft::Draft;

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
}

impl Knowledge {
    /// This needs no `Parser`, so one can go on answering from `pace` meanwhile.
    pub fn learn(loaded: Loaded, models: &Models, pace: &mut Pace) -> Result<Self> {
        let learn = |(scope, catalogue)| Skill::learn(catalogue, scope, models, pace);
        Ok(Self { skills: loaded.catalogues.into_iter().map(learn).collect::<Result<_>>()? })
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
        let mut parser = Self {
            knowledge,
            home: HomeIndex::new(home),
            revision: 0,
            fingerprint: 0,
            models: models.clone(),
            checker: checker.transpose()?,
            remembered: settings.remember.then(|| Remembered::new(&models.state_dir)),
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

    pub fn has_intents(&self) -> bool {
        !self.knowledge.skills.is_empty()
    }

    pub fn status(&self) -> ParserStatus {
        let skills = &self.knowledge.skills;
        // A home's first devices can't be spoken to until the built-in intents are learnt.
        let mut entries = skills.iter().flat_map(|skill| &skill.catalogue.entries);
        let knows_home = entries.any(|entry| !entry.domains.is_empty());
        ParserStatus {
            intents: count_intents(skills.iter().map(|skill| &skill.catalogue)),
            devices: if knows_home { self.home.devices().len() } else { 0 },
            calibrated: !self.lacks_probe(),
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
        let for_mode =
            dialogue::mode_draft(&dialogue.awaiting_mode, skills, &self.home).filter(|_| said.acts);
        // After a request that was not understood, "it" stands for nothing.
        let earlier =
            Some(std::mem::replace(dialogue, fresh)).filter(|it| it.revision == self.revision);
        let Dialogue { recent, open, acts, said: first_said, .. } = earlier.unwrap_or_default();
        let open =
            for_mode.map_or(if acts == said.acts { open } else { Vec::new() }, |it| vec![it]);
        let was_guess = open.iter().any(|draft| draft.is_guess);

        let items = reading::items(skills, &self.models, setting, pace)?;
        let mut decider = decide::Decider {
            skills,
            models: &self.models,
            settings: &self.settings,
            setting,
            recent: &recent,
            checker: self.checker.as_ref(),
            sentence: said.text,
            aside: None,
            context: &mut self.context,
            pace,
            candidates: Vec::new(),
        };
        let answered = dialogue::answer(open, &items, skills, setting);
        let is_answer = answered.is_some();
        dialogue.said = if is_answer { first_said } else { said.text.into() };
        let mut decision = answered.map_or_else(|| decider.decide(&items), Ok)?;
        if decision.as_ref().is_err_and(Reason::is_no_command) && routing::asks_for_state(said.text)
        {
            decision = Err(Reason::NoState);
        }
        let decide::Decider { candidates, aside, .. } = decider;
        let is_like_a_command = routing::is_like_a_command(said.text, skills);
        let referral = match is_answer {
            true => Referral::No,
            false => routing::referral(said.text, &decision, is_like_a_command, skills),
        };
        let aside = aside.filter(|_| decision.is_ok());
        let verdict = decision.and_then(|drafts| self.verdict(drafts, said, dialogue));
        if let (Ok(Verdict::Intents(intents)), Some(remembered)) = (&verdict, &self.remembered)
            && was_guess
            && is_answer
        {
            remembered.add(Guess::new(&dialogue.said, intents));
        }
        Ok(Parsed {
            verdict: verdict.unwrap_or_else(Verdict::Declined),
            candidates,
            referral,
            aside,
        })
    }

    /// Notes in `dialogue` what the next words may refer to.
    fn verdict(
        &self,
        drafts: Vec<Draft>,
        said: &Said,
        dialogue: &mut Dialogue,
    ) -> Result<Verdict, Reason> {
        let (skills, setting) = (&self.knowledge.skills, self.setting(said));
        if let Some(question) = drafts.iter().find_map(|it| dialogue::question(it, skills, setting))
        {
            dialogue.open = drafts;
            return Ok(Verdict::Clarify(question));
        }
        let intents = self.intents(drafts.clone(), said)?;
        let targets = intents.last().into_iter().flat_map(|intent| &intent.targets);
        dialogue.recent = targets.filter_map(|id| self.home.number(id)).collect();
        dialogue.recent.sort_unstable();
        let is_remembered = |all: &Remembered| all.has(&Guess::new(&dialogue.said, &intents));
        if !drafts.iter().any(|it| it.is_guess) || self.remembered.iter().any(is_remembered) {
            return Ok(Verdict::Intents(intents));
        }
        // A guess that would be carried out waits at the gate.
        dialogue.open = if said.acts { Vec::new() } else { drafts };
        Ok(Verdict::Guess(intents))
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Complete drafts as intents, without what should stay on, and marked where they are guarded.
    fn intents(&self, mut drafts: Vec<Draft>, said: &Said) -> Result<Vec<Intent>, Reason> {
        drafts.iter_mut().try_for_each(|draft| draft.spare(&self.home))?;
        let (skills, home) = (&self.knowledge.skills, &self.home);
        let drafts = drafts.into_iter().flat_map(|draft| draft.finished(skills, home));
        let mut intents: Vec<_> = drafts.map(|draft| draft.intent(skills, home)).collect();
        if intents.len() > decide::MAX_CLAUSES {
            return Err(Reason::TooManyParts(decide::MAX_CLAUSES));
        }
        self.home.home.mark(&mut intents, said.area);
        Ok(intents)
    }
}

fn count_intents<'a>(catalogues: impl Iterator<Item = &'a catalogue::Catalogue>) -> usize {
    let names = catalogues.flat_map(|catalogue| &catalogue.entries).map(|entry| &entry.name);
    names.collect::<std::collections::HashSet<_>>().len()
}
