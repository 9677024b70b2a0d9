//! What may be asked for: the built-in home intents and the user's own, in one format.

mod example;
mod files;
mod habits;
mod lint;
mod own;
mod routine;
mod tools;

pub use crate::slots::{Slot, SlotType};
pub use example::{Example, plain_example};
pub use files::{CatalogueFiles, Loaded, Reader, Stamps};

use super::learn::Scope;
use crate::base::files::Source;
use crate::base::template::Template;
use crate::home::{Action, Definition};
use crate::language::Duration;
use crate::language::text::spoken;
use crate::language::{LANGUAGE, Phrases};
use anyhow::{Result, ensure};
use habits::Habits;
use indexmap::IndexMap;
use serde::Deserialize;
use std::sync::{Arc, LazyLock};
use toml::Spanned;

const VERSION: u32 = 1;
const MAX_INTENTS: usize = 500;
const MAX_EXAMPLES: usize = 4000;
const MAX_SLOTS: usize = 48;
/// The longest wait for a response, in seconds.
const MAX_TIMEOUT: u32 = 60;

pub static BUILT_IN: LazyLock<Catalogue> =
    LazyLock::new(|| built_in(LANGUAGE.command_files().home_intents, Scope::Home));
/// The built-in intents that are known by their `leads`, and need no examples.
pub static DICTATED: LazyLock<Catalogue> =
    LazyLock::new(|| built_in(LANGUAGE.command_files().dictated_intents, Scope::Dictated));

fn built_in(text: &str, scope: Scope) -> Catalogue {
    let source = Source { name: "built in".into(), text: text.into() };
    let mut catalogue =
        Catalogue::parse(&source, &[], false).expect("the built-in intents are valid");
    catalogue
        .specs
        .iter_mut()
        .map(Arc::make_mut)
        .for_each(|it| (it.built_in, it.scope) = (true, scope));
    catalogue
}

/// An intent as a catalogue defines it. Several may have one name, as "open" and "lock" are both HassTurnOn.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IntentSpec {
    #[serde(skip)]
    pub key: String,
    /// The name in replies. The default is the key.
    pub name: String,
    pub description: String,
    #[serde(rename = "examples")]
    written: Vec<Spanned<String>>,
    #[serde(skip)]
    pub examples: Vec<Example>,
    /// The examples' words outside their text slots, with a space before and after each.
    #[serde(skip)]
    pub wording: String,
    #[serde(skip)]
    pub habits: Habits,
    /// The number of the built-in intent to which it only adds examples.
    #[serde(skip)]
    pub extends: Option<usize>,

    pub slots: IndexMap<String, Slot>,
    /// The domains of the devices that it acts on. Without any, it has no targets.
    pub domains: Vec<String>,
    /// The domain that is meant when only a room, or nothing, is named.
    pub implies: Option<String>,
    /// The class of sensor that answers where there is no device of that domain.
    pub or_sensor: Option<String>,
    /// A sensor or a cover must be of one of these.
    pub classes: Vec<String>,
    /// Where no place is named, a device must have one of these words in its name or its room's.
    pub called: Vec<String>,
    /// A function that not all devices of its domains have, such as "tilt".
    pub needs: Option<String>,
    /// Words for that function.
    pub claims: Phrases,
    /// The tagger's label for it, where that is not its key.
    pub tagged_as: Option<String>,
    /// It takes in every such device of a place or of the home.
    pub surveys: bool,
    /// These ask for it by themselves, for the devices of the session's last command.
    pub fragments: Phrases,
    /// After one of these, the rest of a sentence is its text.
    pub leads: Phrases,
    /// Whether a device or place must be named, as in "turn on", but not in "pause".
    pub named: bool,
    /// It changes nothing, so a question may give it.
    pub question: bool,
    /// It is a remark that suggests an action, and gives way to a plain command.
    pub remark: bool,
    pub confirm: bool,
    /// Where it is published when it is carried out.
    pub topic: Option<Template>,
    pub payload: Option<Template>,
    pub reply: Option<Template>,
    /// Its reply is filled from the last message on the first, or from the next on the second.
    pub state_topic: Option<Template>,
    pub response_topic: Option<Template>,
    pub timeout: Option<crate::config::Within<MAX_TIMEOUT>>,
    /// The sentences that it stands for, if it is a routine.
    #[serde(skip)]
    pub steps: Vec<String>,
    #[serde(skip)]
    pub built_in: bool,
    /// It came with a request, so nothing has been learnt from its examples.
    #[serde(skip)]
    pub is_guest: bool,
    /// The owner has added examples to it.
    #[serde(skip)]
    pub is_extended: bool,
    #[serde(skip)]
    pub scope: Scope,
    /// Where it starts in its file, in bytes.
    #[serde(skip)]
    pub offset: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<crate::config::Within<VERSION>>,
    /// Sentences that are none of the intents.
    #[serde(default)]
    negatives: Vec<String>,
    #[serde(default)]
    intents: IndexMap<Spanned<String>, IntentSpec>,
    #[serde(default)]
    routines: IndexMap<Spanned<String>, routine::Routine>,
    #[serde(skip)]
    left_out: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Catalogue {
    pub specs: Vec<Arc<IntentSpec>>,
    /// Sentences that look like the intents and are not.
    pub negatives: Vec<String>,
    /// All the text that it was read from. What is learnt from it is kept until this changes.
    pub fingerprint: String,
    /// Why each tool that can't be used was left out, with its file and line.
    pub left_out: Vec<String>,
    /// It is not for a caller that only parses.
    pub only_acts: bool,
}

impl Catalogue {
    pub fn read(source: &Source) -> Result<Self> {
        Self::parse(source, &BUILT_IN.specs, source.name.to_lowercase().ends_with(".json"))
    }

    pub fn of_tools(source: &Source) -> Result<Self> {
        Self::parse(source, &BUILT_IN.specs, true)
    }

    fn parse(source: &Source, built_in: &[Arc<IntentSpec>], is_json: bool) -> Result<Self> {
        let File { version, negatives, mut intents, routines, left_out } =
            if is_json { tools::read(source)? } else { source.toml()? };
        for (key, routine) in routines {
            let mistake = |problem: &dyn std::fmt::Display| {
                source.mistake(key.span().start, format!("{}: {problem:#}", key.get_ref()))
            };
            ensure!(!intents.contains_key(&key), mistake(&"an intent has this name too"));
            let spec = routine.into_spec(key.get_ref()).map_err(|problem| mistake(&problem))?;
            intents.insert(key, spec);
        }
        // A file that states only its version is empty on purpose, not by accident.
        ensure!(version.is_some() || !intents.is_empty(), "{} has no intents", source.name);
        ensure!(intents.len() <= MAX_INTENTS, "{} has over {MAX_INTENTS} intents", source.name);
        let examples =
            negatives.len() + intents.values().map(|spec| spec.written.len()).sum::<usize>();
        ensure!(examples <= MAX_EXAMPLES, "{} has over {MAX_EXAMPLES} examples", source.name);
        let mut specs = Vec::new();
        for (key, mut spec) in intents {
            let at = key.span().start;
            (spec.key, spec.offset) = (key.into_inner(), at);
            spec.check(built_in.is_empty())
                .map_err(|problem| source.mistake(at, format!("{}: {problem:#}", spec.key)))?;
            spec.extends = spec.extended(built_in).filter(|_| !is_json);
            let slots = spec.extends.map_or(&spec.slots, |number| &built_in[number].slots);
            for written in &spec.written {
                let example = Example::parse(written.get_ref(), slots);
                spec.examples.push(example.map_err(|e| source.mistake(written.span().start, e))?);
            }
            spec.slots = slots.clone();
            spec.study();
            specs.push(Arc::new(spec));
        }
        Ok(Self { specs, negatives, fingerprint: source.text.clone(), left_out, only_acts: false })
    }

    /// The MQTT filters under which its intents find their answers.
    pub fn answer_filters(&self) -> Vec<String> {
        self.specs.iter().filter_map(|it| it.answer_topic()).map(Template::filter).collect()
    }

    /// Its intents by their keys, but for those that only add examples to a built-in one.
    pub fn definitions(&self) -> IndexMap<String, Definition> {
        let own = self.specs.iter().filter(|spec| spec.extends.is_none());
        own.map(|spec| (spec.key.clone(), spec.definition())).collect()
    }

    /// Takes over the other's intents that act on devices, and its examples of built-in intents.
    pub fn adopt(&mut self, other: &mut Self) {
        let before = other.specs.len();
        let is_for_home =
            |spec: &mut Arc<IntentSpec>| !spec.domains.is_empty() || spec.extends.is_some();
        for spec in other.specs.extract_if(.., is_for_home).map(Arc::unwrap_or_clone) {
            match spec.extends.map(|number| Arc::make_mut(&mut self.specs[number])) {
                Some(extended) => {
                    extended.examples.extend(spec.examples);
                    extended.is_extended = true;
                    extended.study();
                }
                None => self.specs.push(IntentSpec { scope: Scope::Home, ..spec }.into()),
            }
        }
        if other.specs.len() < before {
            self.fingerprint += &other.fingerprint;
        }
    }
}

impl IntentSpec {
    /// The built-in intent with its key or else its name, if it has nothing of its own but examples.
    fn extended(&self, built_in: &[Arc<IntentSpec>]) -> Option<usize> {
        let only_has_examples = self.slots.is_empty()
            && self.domains.is_empty()
            && self.topic.is_none()
            && self.reply.is_none()
            && self.steps.is_empty()
            && !self.confirm;
        let named = || built_in.iter().enumerate().filter(|(_, it)| it.name == self.name);
        let found = named().find(|(_, it)| it.key == self.key).or(named().next());
        found.map(|(number, _)| number).filter(|_| only_has_examples)
    }

    fn study(&mut self) {
        self.wording = self.examples.iter().map(|example| example.wording(&self.slots)).collect();
        self.habits = Habits::of(self);
    }

    fn check(&mut self, is_built_in: bool) -> Result<()> {
        let has_inner_keys = self.surveys
            || !(self.fragments.is_empty() && self.leads.is_empty() && self.called.is_empty())
            || self.needs.is_some()
            || !self.claims.is_empty()
            || self.tagged_as.is_some();
        ensure!(
            is_built_in || !has_inner_keys,
            "`surveys`, `fragments`, `leads`, `called`, `needs`, `claims` and `tagged_as` are for built-in intents"
        );
        if self.name.is_empty() {
            self.name.clone_from(&self.key);
        }
        let allowed = |c: char| c.is_alphanumeric() || "_-. ".contains(c);
        ensure!(
            self.name.contains(char::is_alphanumeric)
                && self.name.len() <= 128
                && self.name.chars().all(allowed),
            "a name has up to 128 letters, digits, spaces, '_', '-' and '.'"
        );
        ensure!(self.slots.len() <= MAX_SLOTS, "it has over {MAX_SLOTS} slots");
        ensure!(
            self.implies.as_ref().is_none_or(|domain| self.domains.contains(domain)),
            "`implies` must be one of its `domains`"
        );
        ensure!(self.topic.is_some() || self.payload.is_none(), "it has a payload but no topic");
        self.topic.iter().try_for_each(Template::check_topic)?;
        for template in self.topic.iter().chain(&self.payload) {
            template.check_names(|name| self.has_slot(name))?;
        }
        for (name, slot) in &mut self.slots {
            slot.check().map_err(|problem| problem.context(format!("slot {name}")))?;
        }
        self.check_answer()
    }

    /// Whether its intents may have a slot of this name, which may be a part of a duration.
    pub fn has_slot(&self, name: &str) -> bool {
        let has_part = |slot: &Slot| {
            let part = slot.parts.as_ref().and_then(|prefix| name.strip_prefix(prefix));
            part.is_some_and(|part| Duration::PARTS.contains(&part))
        };
        self.slots.contains_key(name) || self.slots.values().any(has_part)
    }

    pub fn action(&self) -> Action {
        self.name.clone().into()
    }

    /// "Up" or "down", for an intent that changes something by a step.
    pub fn direction(&self) -> Option<&str> {
        let default = self.slots.values().next()?.default.as_ref()?.as_str();
        default.filter(|it| ["up", "down"].contains(it))
    }

    pub fn spoken_key(&self) -> String {
        spoken(&self.key)
    }

    /// Whether an example has these words in a row.
    pub fn says(&self, words: &[&str]) -> bool {
        self.wording.contains(&format!(" {} ", words.join(" ")))
    }

    /// Whether an example starts with these words.
    pub fn opens_with(&self, words: &[&str]) -> bool {
        format!("|{}", self.wording).contains(&format!("| {} ", words.join(" ")))
    }

    /// Whether it has only its name and description to go by.
    pub fn is_only_described(&self) -> bool {
        self.scope == Scope::Own && self.examples.is_empty() || self.is_guest
    }

    pub fn has_area_slot(&self) -> bool {
        self.slots.values().any(|slot| slot.kind == SlotType::Area)
    }

    /// The names of the text slots that its examples mark, sorted. The tagger finds a built-in intent's.
    pub fn taught_slots(&self) -> Vec<String> {
        let marked =
            |at: usize| self.examples.iter().any(|e| e.values.iter().any(|value| value.0 == at));
        let taught = self
            .slots
            .iter()
            .enumerate()
            .filter(|(at, (_, s))| s.kind == SlotType::Text && !self.built_in && marked(*at));
        let mut names: Vec<_> = taught.map(|(_, (name, _))| name.clone()).collect();
        names.sort();
        names
    }
}
