//! From a sentence to checked drafts: clause by clause, the fast stage first and then the model.

use super::clauses::{self, Clause};
use super::draft::{Draft, Setting};
use super::home::{Ids, Item, Mark};
use super::language::{PHRASES, Word, extent, join, words};
use super::learn::Scope;
use super::weigh::{Weighed, weigh};
use super::{Scored, extract, guards, skill::Skill};
use crate::config::Commands;
use crate::engine::{Context, Pace};
use crate::models::Models;
use crate::text::{is_function_word, stem};
use anyhow::Result;
use serde_json::Value;

const MAX_CLAUSES: usize = 8;
/// Below this, the model is not asked: its opinion could not lift a reading to be acted on.
const HOPELESS: f32 = 0.1;
const TIMER: &str = "HassStartTimer";

/// The drafts to carry out, or why there are none.
pub type Decision = Result<Vec<Draft>, String>;

pub struct Decider<'a, 'p> {
    pub skills: &'a [Skill],
    pub models: &'a Models,
    pub settings: &'a Commands,
    pub setting: Setting<'a>,
    /// What "it" stands for.
    pub recent: &'a Ids,
    pub context: &'a mut Context,
    pub pace: &'a mut Pace<'p>,
    pub candidates: Vec<Scored>,
}

/// A request's words, with typos mended and names marked.
pub fn items(
    skills: &[Skill],
    models: &Models,
    Setting { text, home, .. }: Setting,
    pace: &mut Pace,
) -> Result<Vec<Item>> {
    let Some(skill) = skills.iter().find(|skill| skill.scope == Scope::Home) else {
        return Ok(super::home::plain_items(&words(text)));
    };
    let mut words = clauses::without_courtesy(words(text));
    for word in &mut words {
        if !skill.learnt.is_common(&word.text) && !models.embedder.knows(&word.text) {
            word.text =
                home.respell(&word.text, skill.learnt.common.iter()).unwrap_or(&word.text).clone();
        }
    }
    let mut items = home.mark(&words, &|word| skill.learnt.frequent.contains(word));
    let things = skill.learnt.things.as_ref().expect("the home has them");
    for item in items.iter_mut().filter(|item| guards::is_content(item)) {
        item.thing = things.has(&item.word.text, &models.embedder, pace)?;
    }
    Ok(items)
}

impl<'a> Decider<'a, '_> {
    pub fn decide(&mut self, items: &[Item]) -> Result<Decision> {
        let items = clauses::trimmed(items);
        if let Some(timer) = self.delayed(items)? {
            return Ok(Ok(vec![timer]));
        }
        self.sentence(items, &words(self.setting.text))
    }

    /// A command with a delay is a timer that holds the command's words.
    fn delayed(&mut self, items: &[Item]) -> Result<Option<Draft>> {
        let home = self.skills.iter().find(|skill| skill.scope == Scope::Home);
        let (Some(home), Some((delay, command))) = (home, clauses::delay(items)) else {
            return Ok(None);
        };
        let Ok(drafts) = self.sentence(command, &self.said(command))? else { return Ok(None) };
        let can_wait = |draft: &Draft| {
            let entry = draft.entry(self.skills);
            !entry.question && !entry.takes_durations() && draft.missing(entry).is_none()
        };
        if !drafts.iter().all(can_wait) {
            return Ok(None);
        }
        let entry = home
            .catalogue
            .entries
            .iter()
            .position(|entry| entry.name == TIMER)
            .expect("it is built in");
        let slot =
            |name| home.catalogue.entries[entry].slots.get_index_of(name).expect("it is built in");
        let text = &self.setting.text[extent(command.iter().map(|item| &item.word))];
        let values = [
            (slot("duration"), delay.into()),
            (slot("conversation_command"), Value::from(text).into()),
        ];
        let confirm =
            drafts.iter().any(|draft| draft.needs_confirmation(self.skills, self.setting.home));
        let confidence = drafts.iter().map(|draft| draft.confidence).fold(1.0, f32::min);
        Ok(Some(Draft {
            values: values.into(),
            confirm,
            confidence,
            ..Draft::empty(Scope::Home, entry)
        }))
    }

    fn sentence(&mut self, items: &[Item], said: &[Word]) -> Result<Decision> {
        let mut all = items.to_vec();
        clauses::recall(&mut all, self.recent);
        let whole = self.weigh(&all, said)?;
        // "Add salt and pepper" is one command: words within a text slot divide nothing.
        let mut outside = all.clone();
        outside.retain(|item| {
            !whole.drafts.first().is_some_and(|draft| {
                draft.confidence > 0.5 && draft.quotes(item) && self.stays_whole(draft, items)
            })
        });
        let plain = clauses::split(&outside).is_some_and(|clauses| matches!(&clauses[..], [one] if one.len() == clauses::trimmed(&outside).len()));
        if plain || outside.is_empty() {
            return Ok(self.settle(whole)?.map(|draft| vec![draft]));
        }

        let Some(mut clauses) = clauses::split(items) else {
            return Ok(if whole.skill.scope == Scope::Own && whole.heard.verdict.strength > 0.5 {
                self.settle(whole)?.map(|draft| vec![draft])
            } else {
                Err("The command was taken back.".into())
            });
        };
        if clauses.len() > MAX_CLAUSES {
            return Ok(Err(format!("A request may have at most {MAX_CLAUSES} parts.")));
        }
        clauses.iter_mut().for_each(|clause| clauses::recall(clause, self.recent));
        let mut parts = Vec::new();
        for clause in &clauses {
            parts.push(self.weigh(clause, &self.said(clause))?);
        }
        // A user's intent may well have "and" in it. It is split only into plainly different ones.
        let apart = |(at, part): (usize, &Weighed)| {
            let same = |other: &Weighed| {
                other.skill.scope == part.skill.scope
                    && other.drafts[0].entry == part.drafts[0].entry
            };
            part.confidence() > 0.95
                && part.heard.verdict.strength > 0.6
                && !parts[..at].iter().any(same)
        };
        if whole.skill.scope == Scope::Own && !parts.iter().enumerate().all(apart) {
            return Ok(self.settle(whole)?.map(|draft| vec![draft]));
        }
        self.several(&clauses, parts)
    }

    /// Whether a text slot's words are really its own, and not a second command.
    fn stays_whole(&self, draft: &Draft, items: &[Item]) -> bool {
        let quoted: Vec<_> = items.iter().filter(|item| draft.quotes(item)).collect();
        let open_ended = items.last().is_some_and(|last| draft.quotes(last));
        let second = quoted
            .iter()
            .skip_while(|item| !item.is("and then ,"))
            .any(|item| item.is_device() || item.is("timer volume it"));
        !(second && (open_ended || quoted.iter().any(|item| item.word.is_pause())))
    }

    /// All of the commands or none. Asides, and commands that are negated, are passed over.
    fn several(&mut self, clauses: &[Clause], parts: Vec<Weighed<'a>>) -> Result<Decision> {
        let (mut drafts, mut passed) = (Vec::new(), None);
        for (at, (clause, part)) in clauses.iter().zip(parts).enumerate() {
            let words = guards::unnamed(clause);
            let binds = [&PHRASES.condition, &PHRASES.other_time, &PHRASES.report]
                .iter()
                .any(|list| list.find(&words).is_some());
            let can_pass = !binds
                && self.is_aside(
                    clauses,
                    at,
                    part.reason.is_some() || part.confidence() > HOPELESS,
                );
            match self.settle(part)? {
                Ok(draft) if !binds || !draft.entry(self.skills).question => drafts.push(draft),
                Ok(_) => return Ok(Err(guards::CONDITION.into())),
                Err(reason) if can_pass => passed = Some(reason),
                Err(reason) => return Ok(Err(reason)),
            }
        }
        if drafts.iter().any(|draft| !draft.entry(self.skills).remark) {
            drafts.retain(|draft| !draft.entry(self.skills).remark);
        }
        let mut seen = Vec::new();
        drafts.retain(|draft| {
            let effect = (draft.scope, draft.entry, draft.targets.clone(), draft.values.clone());
            let new = !seen.contains(&effect);
            seen.push(effect);
            new
        });
        Ok(if drafts.is_empty() {
            Err(passed.unwrap_or_else(|| NO_MATCH.into()))
        } else {
            Ok(drafts)
        })
    }

    /// Whether a clause that was not understood can be passed over without changing what the others
    /// mean. `attempt` tells that it looks like a command.
    fn is_aside(&self, clauses: &[Clause], at: usize, attempt: bool) -> bool {
        let (clause, said) = (&clauses[at], guards::unnamed(&clauses[at]));
        let joint = |first: &Clause, second: &Clause| {
            let end = extent(first.iter().map(|item| &item.word)).end;
            let between = self.setting.text.get(end..second[0].word.span.start).unwrap_or_default();
            words(&format!("x{between}x"))
        };
        let is_last = at + 1 == clauses.len();
        let joint = if is_last {
            joint(&clauses[at.saturating_sub(1)], clause)
        } else {
            joint(clause, &clauses[at + 1])
        };
        let set_apart = !joint.iter().any(|word| word.is("and plus also then"));
        let tells = guards::is_statement(&said) || clause[0].is("i it we");
        if PHRASES.negation.find(&said).is_some() {
            // "Don't open A and close B" may forbid both, and a last "I don't want that" withdraws.
            return set_apart
                && (!is_last
                    || clause.iter().any(Item::is_device) && !tells
                    || tells && !clause.iter().any(|item| item.is("want mean")));
        }
        let names = clause
            .iter()
            .any(|item| item.thing || item.is_place() || matches!(item.mark, Mark::Quantity(_)));
        tells
            || set_apart
                && (clause[0].is("leave keep")
                    || !attempt && !names && !clause.iter().any(Item::is_device))
    }

    /// The words of the request that some items were made from.
    fn said(&self, items: &[Item]) -> Vec<Word> {
        let all = words(self.setting.text);
        let mut said: Vec<Word> = Vec::new();
        for (at, item) in items.iter().enumerate() {
            if at == 0 || items[at - 1].word.span != item.word.span {
                said.extend(
                    all.iter().filter(|word| item.word.span.contains(&word.span.start)).cloned(),
                );
            }
        }
        said
    }

    fn weigh(&mut self, items: &[Item], said: &[Word]) -> Result<Weighed<'a>> {
        weigh(self.skills, items, said, self.setting, &self.models.embedder, self.pace)
    }

    /// Takes the fast stage's reading if it is sure, and otherwise asks the model.
    fn settle(&mut self, weighed: Weighed) -> Result<Result<Draft, String>> {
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

        drafts.iter_mut().zip(combined).for_each(|(draft, combined)| draft.confidence = combined);
        let chosen = drafts.into_iter().max_by(|a, b| a.confidence.total_cmp(&b.confidence));
        let Some(mut draft) =
            chosen.filter(|d| sure || chooser.is_some() && d.confidence >= caution.enough())
        else {
            let unsure =
                if refusal > 0.5 { NO_MATCH } else { "It is not clear enough what is meant." };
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

const NO_MATCH: &str = "That is none of the known commands.";
