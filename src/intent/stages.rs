//! One clause is settled: by the fast stage if it is sure, and otherwise with the model.

use super::language::{join, words};
use super::{Scored, decide::Decider, draft::Draft, extract, skill::Skill, weigh::Weighed};
use crate::text::{is_function_word, stem};
use anyhow::Result;
use serde_json::Value;

/// Below this, the model is not asked: its opinion could not lift a reading to be acted on.
pub const HOPELESS: f32 = 0.1;
pub const UNCLEAR: &str = "It is not clear enough what is meant.";
pub const NO_MATCH: &str = "That is none of the known commands.";

impl Decider<'_, '_> {
    /// Takes the fast stage's reading if it is sure, and otherwise asks the model.
    pub fn settle(&mut self, weighed: Weighed) -> Result<Result<Draft, String>> {
        let Weighed { skill, heard, mut drafts, refusal, reason } = weighed;
        let (stages, caution) = (self.settings.stages, self.settings.caution);
        let best = drafts.first().map_or(0.0, |draft| draft.confidence);
        let sure = stages.fast && best >= caution.sure() && drafts[0].familiar;
        let mut options: Vec<_> = drafts.iter().map(|draft| (draft.confidence, f32::NAN)).collect();
        options.push((refusal, f32::NAN));
        let mut combined: Vec<_> = options.iter().map(|option| option.0).collect();

        let chooser = skill
            .chooser
            .as_ref()
            .filter(|_| !sure && best > if stages.fast { HOPELESS } else { 0.0 });
        if let Some(chooser) = chooser {
            let classes =
                drafts.iter().map(|draft| draft.entry).chain([skill.catalogue.entries.len()]);
            let example = |class| {
                (
                    class,
                    skill.learnt.samples[skill.learnt.nearest(&heard.verdict, class, None)]
                        .0
                        .as_str(),
                )
            };
            let shortlist: Vec<_> = classes.map(example).collect();
            let opinion = chooser.choose(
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
                reading: intent.or(reason.clone()).unwrap_or_else(|| "none".into()),
                likeness: heard.verdict.strength,
                fast: option.0,
                model: chooser.map(|_| option.1),
                combined: *combined,
            });
        }

        let none = combined[drafts.len()];
        drafts.iter_mut().zip(combined).for_each(|(draft, combined)| draft.confidence = combined);
        let chosen = drafts.into_iter().max_by(|a, b| a.confidence.total_cmp(&b.confidence));
        let Some(mut draft) = chosen.filter(|d| {
            sure || chooser.is_some() && caution.accepts(skill.scope, d.confidence, none)
        }) else {
            let unsure = if refusal > 0.5 { NO_MATCH } else { UNCLEAR };
            return Ok(Err(reason.unwrap_or_else(|| unsure.into())));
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
            .spare
            .retain(|word| is_function_word(&word.text) || !about.contains(&stem(&word.text)));
        let common = |word: &str| skill.learnt.frequent.contains(word) || entry.says(&[word]);
        for number in draft.untaught(entry) {
            let (name, slot) = entry.slots.get_index(number).expect("the number is the entry's");
            let candidates = extract::candidates(text, &draft.spare, &common);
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
                draft.spare.retain(|word| !span.contains(&word.span.start));
                draft.values.insert(number, Value::from(&text[span]).into());
            }
        }
        Ok(())
    }
}
