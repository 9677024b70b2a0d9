//! What the language model adds to a checked candidate: its opinion, and any text that no example shows.

use super::{Checked, words::left_over};
use crate::engine::Pace;
use crate::language::{Message, Reading, Reason};
use crate::probe::Opinion;
use crate::understand::read::names::HomeIndex;
use crate::understand::{Parser, Setting, propose::described};
use anyhow::Result;

impl Parser {
    /// Whether a sentence asks for this. None without the model stage or its probe.
    pub(in crate::understand) fn opinion(
        &self,
        candidate: &Checked,
        sentence: &str,
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Option<Opinion>> {
        let Some(checker) = &self.checker else { return Ok(None) };
        let (action, context) = (gloss(candidate, setting.home), &mut self.context.borrow_mut());
        checker.check(sentence, &action, &self.models, context, pace)
    }

    /// Its words were let through for the sake of its open text slots, so they are checked again.
    pub(in crate::understand) fn with_free_text(
        &self,
        mut checked: Checked,
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Result<Checked, Reason>> {
        let candidate = &mut checked.candidate;
        if candidate.untaught().is_empty() || candidate.words.all.is_empty() {
            return Ok(Ok(checked));
        }
        let (open, intent) = (candidate.untaught(), candidate.intent.clone());
        let filled = self.fill(&intent, &open, setting.text, setting, pace)?;
        described::take(candidate, open.into_iter().zip(filled), 0);
        Ok(left_over(candidate, setting).map_or(Ok(checked), |it| Err(it.reason)))
    }
}

/// A candidate in the plain words that the probe's pairs have.
fn gloss(candidate: &Checked, home: &HomeIndex) -> String {
    let (spec, intent) = (&candidate.intent, candidate.to_intent(home));
    let (devices, key) =
        (home.called(&candidate.targets, &candidate.words.unused), spec.spoken_key());
    let values = candidate.values.iter().map(|(at, value)| value.in_words(&spec.slots[*at]));
    let values =
        Vec::from_iter(Some(devices.clone()).filter(|it| !it.is_empty()).into_iter().chain(values));
    let domain = candidate.targets.ids.first().map_or("", |id| &home.devices()[*id].domain);
    let reading = match &candidate.support.example {
        _ if spec.built_in => Reading::BuiltIn { intent: &intent, domain, devices: &devices },
        _ if !spec.description.is_empty() => {
            Reading::Described { description: &spec.description, values: &values }
        }
        Some(example) => Reading::ByExample { name: &key, example },
        None => Reading::Described { description: &key, values: &values },
    };
    Message::Reading(&reading).to_string()
}
