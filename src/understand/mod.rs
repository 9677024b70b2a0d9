//! Commands: from what was said to intents with checked targets and values.
//!
//! `turn` has the whole way. `read` makes *tokens* of a sentence: code finds its names and numbers, and a
//! trained tagger tells its request from its *asides*. The producers in `propose` each offer *candidates*
//! for what is meant. `check` refuses some and gives others *doubts*, and `decide` acts, asks or declines.
//!
//! "Mute the Sonos, the phone's ringing" becomes the command "mute the Sonos" and an aside. Its likeliest
//! candidate is `HassMediaPlayerMute` on that speaker, with the doubt `DroppedWords`. So the language model
//! reads the whole sentence, and only then is it carried out.

mod candidate;
mod catalogue;
mod check;
mod decide;
mod dialogue;
mod doubt;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod guests;
mod learn;
mod outcome;
mod propose;
mod read;
mod routing;
mod setting;
mod stored;
#[cfg(test)]
mod tests;
mod thresholds;
mod turn;
mod verdict;

pub use catalogue::{CatalogueFiles, Loaded, Reader, Stamps, plain_example};
pub use dialogue::{Dialogue, News};
pub use guests::Tools;
pub use outcome::{Parsed, Referral, Scored, Verdict};
pub use read::Tagger;
pub use routing::agreement;
pub use stored::{Bindings, Guess, Guesses, Holder, Lesson, Lessons, Remembered, Taught};

use crate::classify::Classifier;
use crate::config::{self, Config};
use crate::engine::{Context, Pace};
use crate::home::{Definition, Home};
use crate::models::{Grade, Models};
use crate::probe::{Checker, Probe};
use crate::slots::Filler;
use anyhow::Result;
use indexmap::IndexMap;
use learn::Recogniser;
use read::names::HomeIndex;
use serde::Serialize;
use serde_json::json;
use setting::Setting;
use std::{cell::RefCell, rc::Rc, sync::Arc};

/// How many unmatched intents of the devices file health lists.
const MAX_UNMATCHED: usize = 20;

#[derive(Clone, Copy)]
pub struct Said<'a> {
    pub text: &'a str,
    /// The speaker's room.
    pub area: Option<&'a str>,
    /// The result will be carried out, so the checks are stricter.
    pub acts: bool,
    pub today: Option<jiff::civil::Date>,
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
#[derive(Default)]
pub struct Knowledge {
    recognisers: Vec<Recogniser>,
    /// The owner's intents and routines that it was learnt from.
    definitions: IndexMap<String, Definition>,
}

impl Knowledge {
    /// This needs no `Parser`, so one can go on answering from `pace` meanwhile.
    pub fn learn(loaded: Loaded, models: &Models, pace: &mut Pace) -> Result<Self> {
        let learn = |(scope, catalogue)| Recogniser::learn(catalogue, scope, models, pace);
        let recognisers = loaded.catalogues.into_iter().map(learn).collect::<Result<_>>()?;
        Ok(Self { recognisers, definitions: loaded.owner_files.intents })
    }

    /// Those for a request that `acts`, or for one that is only parsed.
    fn recognisers(&self, acts: bool) -> &[Recogniser] {
        let is_skipped = |recogniser: &&Recogniser| recogniser.catalogue.only_acts && !acts;
        &self.recognisers[self.recognisers.iter().take_while(is_skipped).count()..]
    }

    /// Whether any of its intents is for devices.
    fn knows_home(&self) -> bool {
        self.recognisers.iter().any(Recogniser::knows_home)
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
    tagger: Tagger,
    filler: Rc<Filler>,
    classifier: Classifier,
    context: RefCell<Context>,
    /// None when the model stage is off.
    checker: Option<Checker>,
    /// None unless the owner allows it.
    remembered: Option<Remembered>,
    taught: Taught,
    stored: stored::Stored,
    /// A request has brought tools of its own.
    has_guests: bool,
    /// The model has failed its exam, so what it approves of still takes a yes.
    pub only_guesses: bool,
}

impl Parser {
    pub fn new(
        knowledge: Knowledge,
        home: Arc<Home>,
        config: &Config,
        (models, tagger, filler): (&Models, Tagger, Rc<Filler>),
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
            tagger,
            filler,
            classifier: Classifier::new(models),
            has_guests: false,
            only_guesses: Grade::of(models).is_some_and(|grade| grade.failure().is_some()),
            context: context.into(),
        };
        parser.note_change();
        Ok(parser)
    }

    pub fn set_knowledge(&mut self, knowledge: Knowledge) {
        let before = self.fingerprint;
        self.knowledge = knowledge;
        self.note_change();
        self.revision += u64::from(self.fingerprint != before);
    }

    /// Returns whether it is another home than before. Nothing has to be learnt for that.
    pub fn set_home(&mut self, home: Arc<Home>) -> bool {
        let is_new = !Arc::ptr_eq(&home, &self.home.home);
        if is_new {
            self.revision += u64::from(home.devices() != self.home.devices());
            self.home = HomeIndex::new(home);
            self.note_change();
        }
        is_new
    }

    /// For a sentence that is read by itself.
    fn setting<'a>(&'a self, &Said { text, area, acts, today }: &Said<'a>) -> Setting<'a> {
        let (recognisers, memory) = (self.knowledge.recognisers(acts), &dialogue::BLANK_MEMORY);
        Setting { text, here: area, acts, today, home: &self.home, recognisers, memory }
    }

    fn note_change(&mut self) {
        let described = self.home.devices().iter().map(|it| {
            json!([it.id, it.name, it.aliases, it.domain, it.area, it.floor, it.confirm])
                .to_string()
        });
        let texts = self
            .knowledge
            .recognisers
            .iter()
            .map(|recogniser| recogniser.catalogue.fingerprint.clone());
        let sums = described.chain(texts).map(|text| crc32fast::hash(text.as_bytes()));
        self.fingerprint = sums.fold(0, u32::wrapping_add);
        self.stored.note_change();
    }

    pub fn lacks_probe(&self) -> bool {
        self.checker.as_ref().is_some_and(|checker| checker.probe().is_none())
    }

    pub fn probe(&self) -> Option<&Probe> {
        self.checker.as_ref()?.probe()
    }

    /// Does one short step towards the model's probe. Returns false when there was none left.
    pub fn fit_probe(&mut self, pace: &mut Pace) -> Result<bool> {
        let is_needed = self.lacks_probe() && (self.has_intents() || self.has_guests);
        let Some(checker) = self.checker.as_mut().filter(|_| is_needed) else { return Ok(false) };
        checker.fit(&self.models, self.context.get_mut(), pace).map(|()| true)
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
        !self.knowledge.recognisers.is_empty()
    }

    pub fn status(&self) -> ParserStatus {
        let recognisers = &self.knowledge.recognisers;
        let knows_home = self.knowledge.knows_home();
        ParserStatus {
            intents: count_intents(recognisers.iter().map(|recogniser| &recogniser.catalogue)),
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
    let specs = catalogues.filter(|it| !it.only_acts).flat_map(|catalogue| &catalogue.specs);
    let names = specs.map(|spec| &spec.name);
    names.collect::<std::collections::HashSet<_>>().len()
}
