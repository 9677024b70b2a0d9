//! A routine, as the intents file has it. It becomes an intent whose examples are its phrases.

use super::{Example, IntentSpec};
use crate::base::template::Template;
use crate::language::CUES;
use crate::language::text::spoken;
use anyhow::{Result, ensure};
use serde::Deserialize;

const MAX_STEPS: usize = 32;
const MAX_PHRASES: usize = 32;
const MAX_SENTENCE_BYTES: usize = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Routine {
    /// Its name is one too.
    #[serde(default)]
    phrases: Vec<String>,
    steps: Vec<String>,
    reply: Option<Template>,
    #[serde(default)]
    confirm: bool,
}

impl Routine {
    pub fn into_spec(self, key: &str) -> Result<IntentSpec> {
        let Self { phrases, steps, reply, confirm } = self;
        ensure!((1..=MAX_STEPS).contains(&steps.len()), "a routine has 1 to {MAX_STEPS} steps");
        ensure!(phrases.len() <= MAX_PHRASES, "it has over {MAX_PHRASES} phrases");
        let is_sentence =
            |it: &String| it.len() <= MAX_SENTENCE_BYTES && it.contains(char::is_alphanumeric);
        ensure!(
            phrases.iter().chain(&steps).all(is_sentence),
            "a phrase or a step has some words, and up to {MAX_SENTENCE_BYTES} bytes"
        );
        let (name, the, routine) = (spoken(key), CUES.definite_article, CUES.routine);
        let by_name = CUES
            .routine_verbs
            .iter()
            .flat_map(|verb| [format!("{verb} {name}"), format!("{verb} {the} {name} {routine}")]);
        let all =
            phrases.into_iter().chain([name.clone(), format!("{name} {routine}")]).chain(by_name);
        let examples = all.map(|phrase| Example::plain(&phrase)).collect();
        Ok(IntentSpec { examples, steps, reply, confirm, ..IntentSpec::default() })
    }
}
