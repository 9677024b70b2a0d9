//! One clause is settled: by the fast stage if it is sure, and otherwise with the model.

use super::learn::Scope;
use super::{Scored, decide::Decider, draft::Draft, extract, skill::Skill, weigh::Weighed};
use crate::config::Caution;
use crate::language::text::{is_function_word, stem};
use crate::language::{Reason, join, words};
use anyhow::Result;
use serde_json::Value;

/// Below this, the model is not asked: its opinion could not lift a reading to be acted on.
pub const HOPELESS: f32 = 0.1;

/// From here on, the fast stage answers without the model.
fn sure_threshold(caution: Caution) -> f32 {
    [0.98, 0.9, 0.8][caution as usize]
}

/// Whether the two stages' combined reading is taken, given its probability and that of "none".
/// Among a user's intents, which may overlap, the lead may be smaller than for a device.
fn accepts(caution: Caution, scope: Scope, best: f32, none: f32) -> bool {
    let least = if scope == Scope::Home { [0.9, 0.75, 0.5] } else { [0.85, 0.6, 0.4] };
    best >= least[caution as usize] && none <= [0.1, 0.3, 0.5][caution as usize]
}

impl Decider<'_, '_> {
    /// Takes the fast stage's reading if it is sure, and otherwise asks the model.
    pub fn settle(&mut self, weighed: Weighed) -> Result<Result<Draft, Reason>> {
        let Weighed { skill, heard, mut drafts, refusal, reason } = weighed;
        let (stages, caution) = (self.settings.stages, self.settings.caution);
        let best = drafts.first().map_or(0.0, |draft| draft.confidence);
        let sure = stages.fast && best >= sure_threshold(caution) && drafts[0].familiar;
        let mut options: Vec<_> = drafts.iter().map(|draft| (draft.confidence, f32::NAN)).collect();
        options.push((refusal, f32::NAN));
        let mut combined: Vec<_> = options.iter().map(|option| option.0).collect();

        let scorer = skill
            .scorer
            .as_ref()
            .filter(|_| !sure && best > if stages.fast { HOPELESS } else { 0.0 });
        if let Some(scorer) = scorer {
            let classes =
                drafts.iter().map(|draft| draft.entry).chain([skill.catalogue.entries.len()]);
            let example = |class| {
                (
                    class,
                    skill.learnt.samples[skill.learnt.nearest(&heard.prediction, class, None)]
                        .0
                        .as_str(),
                )
            };
            let shortlist: Vec<_> = classes.map(example).collect();
            let opinion = scorer.choose(
                &join(&heard.words),
                &shortlist,
                self.models,
                self.context,
                self.pace,
            )?;
            options.iter_mut().zip(opinion).for_each(|(option, opinion)| option.1 = opinion);
            combined = skill.fusion.apply(&options);
        }
        for (at, (option, combined)) in options.iter().zip(&combined).enumerate() {
            let intent = drafts
                .get(at)
                .map(|draft| draft.intent(self.skills, self.setting.home).to_string());
            self.candidates.push(Scored {
                heard: join(&heard.words),
                reading: intent
                    .or(reason.as_ref().map(Reason::to_string))
                    .unwrap_or_else(|| "none".into()),
                likeness: heard.prediction.strength,
                fast: option.0,
                model: scorer.map(|_| option.1),
                combined: *combined,
            });
        }

        let none = combined[drafts.len()];
        drafts.iter_mut().zip(combined).for_each(|(draft, combined)| draft.confidence = combined);
        let chosen = drafts.into_iter().max_by(|a, b| a.confidence.total_cmp(&b.confidence));
        let Some(mut draft) = chosen.filter(|d| {
            sure || scorer.is_some() && accepts(caution, skill.scope, d.confidence, none)
        }) else {
            let unsure = if refusal > 0.5 { Reason::NoMatch } else { Reason::Unclear };
            return Ok(Err(reason.unwrap_or(unsure)));
        };
        if stages.model {
            self.fill_untaught(&mut draft, skill)?;
        }
        Ok(Ok(draft))
    }

    fn fill_untaught(&mut self, draft: &mut Draft, skill: &Skill) -> Result<()> {
        let (entry, text) = (draft.entry(self.skills), self.setting.text);
        let about: Vec<_> = words(&format!("{} {}", entry.spoken_key(), entry.description))
            .iter()
            .map(|word| stem(&word.text))
            .collect();
        // The words that name the intent are no part of a value.
        draft
            .unused
            .retain(|word| is_function_word(&word.text) || !about.contains(&stem(&word.text)));
        let common = |word: &str| skill.learnt.frequent.contains(word) || entry.says(&[word]);
        for number in draft.untaught(entry) {
            let (name, slot) = entry.slots.get_index(number).expect("the number is the entry's");
            let candidates = extract::candidates(text, &draft.unused, &common);
            if !candidates.is_empty()
                && let Some(span) = extract::extract(
                    name,
                    slot,
                    text,
                    &candidates,
                    self.models,
                    self.context,
                    self.pace,
                )?
            {
                draft.unused.retain(|word| !span.contains(&word.span.start));
                draft.values.insert(number, Value::from(&text[span]).into());
            }
        }
        Ok(())
    }
}
