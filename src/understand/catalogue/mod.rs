//! What may be asked for: the built-in home intents and the user's own, in one format.

mod example;
mod slot;
mod tools;

pub use example::Example;
pub use slot::{Slot, SlotType};

use crate::base::files::Source;
use crate::base::template::Template;
use crate::home::Action;
use crate::language::LANGUAGE;
use crate::language::text::spoken;
use crate::language::{Duration, Quantity};
use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

const VERSION: u32 = 1;
const MAX_INTENTS: usize = 500;
const MAX_EXAMPLES: usize = 4000;
const MAX_SLOTS: usize = 24;
const MAX_LABEL_WORDS: usize = 8;

/// One way of asking for an intent. Several entries may give the same intent, as "open" and "lock"
/// both give HassTurnOn.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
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
    pub slots: IndexMap<String, Slot>,
    /// The domains of the devices that it acts on. Without any, it has no targets.
    pub domains: Vec<String>,
    /// The domain that is meant when only a room, or nothing, is named.
    pub implies: Option<String>,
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
    #[serde(skip)]
    pub built_in: bool,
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
    intents: IndexMap<Spanned<String>, Entry>,
}

#[derive(Default)]
pub struct Catalogue {
    pub entries: Vec<Entry>,
    /// Sentences that look like the intents and are not.
    pub negatives: Vec<String>,
    /// All the text that it was read from. What is learnt from it is kept until this changes.
    pub fingerprint: String,
}

impl Catalogue {
    pub fn home() -> Self {
        let source =
            Source { name: "home.toml".into(), text: LANGUAGE.command_files().home_intents.into() };
        let mut home = Self::read(&source).expect("the built-in intents are valid");
        home.entries.iter_mut().for_each(|entry| entry.built_in = true);
        home
    }

    pub fn read(source: &Source) -> Result<Self> {
        let is_json = source.name.to_lowercase().ends_with(".json");
        let File { version, negatives, intents } =
            if is_json { tools::read(source)? } else { source.toml()? };
        // A file that states only its version is empty on purpose, not by accident.
        ensure!(version.is_some() || !intents.is_empty(), "{} has no intents", source.name);
        ensure!(intents.len() <= MAX_INTENTS, "{} has over {MAX_INTENTS} intents", source.name);
        let examples =
            negatives.len() + intents.values().map(|entry| entry.written.len()).sum::<usize>();
        ensure!(examples <= MAX_EXAMPLES, "{} has over {MAX_EXAMPLES} examples", source.name);
        let mut entries = Vec::new();
        for (key, mut entry) in intents {
            let at = key.span().start;
            (entry.key, entry.offset) = (key.into_inner(), at);
            entry
                .check()
                .map_err(|problem| source.mistake(at, format!("{}: {problem:#}", entry.key)))?;
            for written in &entry.written {
                let example = Example::parse(written.get_ref(), &entry.slots);
                entry.examples.push(example.map_err(|e| source.mistake(written.span().start, e))?);
            }
            entry.wording =
                entry.examples.iter().map(|example| example.wording(&entry.slots)).collect();
            entries.push(entry);
        }
        Ok(Self { entries, negatives, fingerprint: source.text.clone() })
    }

    /// The keys of the entries that have `confirm = true`.
    pub fn guarded_keys(&self) -> std::collections::HashSet<String> {
        self.entries.iter().filter(|entry| entry.confirm).map(|entry| entry.key.clone()).collect()
    }

    /// Takes over the other's entries that act on devices.
    pub fn adopt_targeted(&mut self, other: &mut Self) {
        let before = self.entries.len();
        self.entries.extend(other.entries.extract_if(.., |entry| !entry.domains.is_empty()));
        if self.entries.len() > before {
            self.fingerprint += &other.fingerprint;
        }
    }
}

impl Entry {
    fn check(&mut self) -> Result<()> {
        if self.name.is_empty() {
            self.name.clone_from(&self.key);
        }
        let allowed = |c: char| c.is_alphanumeric() || "_-. ".contains(c);
        ensure!(
            self.name.contains(char::is_alphanumeric)
                && self.name.len() <= 64
                && self.name.chars().all(allowed),
            "a name has up to 64 letters, digits, spaces, '_', '-' and '.'"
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
        Ok(())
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

    pub fn spoken_key(&self) -> String {
        spoken(&self.key)
    }

    /// A few plain words that stand for it in the model's prompt.
    pub fn label(&self) -> String {
        let words: Vec<_> = self.description.split_whitespace().collect();
        let short = (1..=MAX_LABEL_WORDS).contains(&words.len()) && self.description.len() <= 80;
        if short { words.join(" ").trim_end_matches('.').to_lowercase() } else { self.spoken_key() }
    }

    /// Whether an example has these words in a row.
    pub fn says(&self, words: &[&str]) -> bool {
        self.wording.contains(&format!(" {} ", words.join(" ")))
    }

    /// Whether an example starts with these words.
    pub fn opens_with(&self, words: &[&str]) -> bool {
        format!("|{}", self.wording).contains(&format!("| {} ", words.join(" ")))
    }

    pub fn has_area_slot(&self) -> bool {
        self.slots.values().any(|slot| slot.kind == SlotType::Area)
    }

    pub fn takes_durations(&self) -> bool {
        self.slots
            .values()
            .any(|slot| slot.value(Quantity::Duration(Duration::default())).is_some())
    }

    /// The names of the text slots that its examples mark, sorted.
    pub fn taught_slots(&self) -> Vec<String> {
        let marked =
            |at: usize| self.examples.iter().any(|e| e.values.iter().any(|value| value.0 == at));
        let taught = self
            .slots
            .iter()
            .enumerate()
            .filter(|(at, (_, s))| s.kind == SlotType::Text && marked(*at));
        let mut names: Vec<_> = taught.map(|(_, (name, _))| name.clone()).collect();
        names.sort();
        names
    }
}
