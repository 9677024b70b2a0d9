//! From a sentence to checked drafts: its delay, its clauses, and all of them or none.

use super::clauses::{self, Clause};
use super::draft::{Draft, Setting};
use super::learn::Scope;
use super::mentions::{Item, Mark};
use super::stages::HOPELESS;
use super::weigh::{Weighed, weigh};
use super::{Scored, guards, skill::Skill};
use crate::config::Commands;
use crate::engine::{Context, Pace};
use crate::home::Action;
use crate::home::Ids;
use crate::language::text::listed;
use crate::language::{CUES, PHRASES, Reason, Word, extent, words};
use crate::models::Models;
use anyhow::Result;
use serde_json::Value;

pub const MAX_CLAUSES: usize = 8;

/// The drafts to carry out, or why there are none.
pub type Decision = Result<Vec<Draft>, Reason>;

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
        // A delay at the end may be meant for the last command alone, and "it" means nothing later.
        let trails = command[0].word.span == items[0].word.span;
        let unclear = trails && drafts.len() > 1
            || clauses::pronoun(command).is_some() && !self.recent.is_empty();
        if unclear || !drafts.iter().all(can_wait) {
            return Ok(None);
        }
        let entry = home
            .catalogue
            .entries
            .iter()
            .position(|entry| entry.action() == Action::StartTimer)
            .expect("it is built in");
        let slot =
            |name| home.catalogue.entries[entry].slots.get_index_of(name).expect("it is built in");
        let text = &self.setting.text[extent(command.iter().map(|item| &item.word))];
        let values = [
            (slot("duration"), delay.into()),
            (slot("conversation_command"), Value::from(text).into()),
        ];

        let confidence = drafts.iter().map(|draft| draft.confidence).fold(1.0, f32::min);
        Ok(Some(Draft {
            values: values.into(),
            confidence,
            later: drafts,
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
        if clauses::is_single(&outside) {
            return Ok(self.settle(whole)?.map(|draft| vec![draft]));
        }

        let Some(mut clauses) = clauses::split(items) else {
            // Taking something back may itself be one of the user's intents.
            return Ok(
                if whole.skill.scope == Scope::Own && PHRASES.withdrawal.starting(items).is_some() {
                    self.settle(whole)?.map(|draft| vec![draft])
                } else {
                    Err(Reason::TakenBack)
                },
            );
        };
        if clauses.len() > MAX_CLAUSES {
            return Ok(Err(Reason::TooManyParts(MAX_CLAUSES)));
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
                && part.heard.prediction.strength > 0.6
                && !parts[..at].iter().any(same)
        };
        let for_home = |(clause, part): (&Clause, &Weighed)| {
            part.skill.scope == Scope::Home && clause.iter().any(Item::is_device)
        };
        let must_split =
            clauses.iter().zip(&parts).any(for_home) || clauses::is_corrected(&outside);
        if whole.skill.scope == Scope::Own && !must_split && !parts.iter().enumerate().all(apart) {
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
            .skip_while(|item| !item.is(CUES.sequence_joints))
            .any(|item| item.is_device() || item.is(CUES.second_command_words));
        let pauses = quoted.iter().any(|item| item.word.is_pause());
        let preamble = pauses && items.first().is_some_and(|first| draft.quotes(first));
        !(preamble || second && (open_ended || pauses))
    }

    /// All of the commands or none. Asides, and commands that are negated, are passed over.
    fn several(&mut self, clauses: &[Clause], parts: Vec<Weighed<'a>>) -> Result<Decision> {
        let (mut drafts, mut passed, mut spared) = (Vec::new(), None, Ids::new());
        // "Did you close A and open B" asks about both, and "I will close A and open B" tells of both.
        let mut only_talk = false;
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
            let talks = PHRASES.question.starting(&words).is_some()
                || guards::is_statement(&words) && clause[0].is(CUES.subjects);
            let inherited = only_talk
                && self
                    .joint(&clauses[at - 1], clause)
                    .iter()
                    .all(|word| !word.is(CUES.contrast_joints));
            only_talk = talks || inherited;
            if PHRASES.negation.find(&words).is_some() || clause[0].is(CUES.leaving_verbs) {
                let home = self.setting.home;
                spared.extend(home.with_relatives(home.matching(clause).unwrap_or_default()));
            }
            match self.settle(part)? {
                Ok(draft) if inherited && !draft.entry(self.skills).question => {
                    return Ok(Err(Reason::Statement));
                }
                Ok(draft) if !binds || !draft.entry(self.skills).question => drafts.push(draft),
                Ok(_) => return Ok(Err(Reason::Condition)),
                Err(reason) if can_pass => passed = Some(reason),
                Err(reason) => return Ok(Err(reason)),
            }
        }
        if drafts.iter().any(|draft| !draft.entry(self.skills).remark) {
            drafts.retain(|draft| !draft.entry(self.skills).remark);
        }
        // "All the lights off, but don't touch the lamp."
        for draft in drafts.iter_mut().filter(|draft| draft.targets.len() > 1) {
            draft.targets.retain(|id| !spared.contains(id));
            if draft.targets.is_empty() {
                return Ok(Err(Reason::NoDeviceLeft));
            }
        }
        let mut seen = Vec::new();
        drafts.retain(|draft| {
            let effect = (draft.scope, draft.entry, draft.targets.clone(), draft.values.clone());
            let new = !seen.contains(&effect);
            seen.push(effect);
            new
        });
        Ok(if drafts.is_empty() { Err(passed.unwrap_or(Reason::NoMatch)) } else { Ok(drafts) })
    }

    /// Whether a clause that was not understood can be passed over without changing what the others
    /// mean. `attempt` tells that it looks like a command.
    fn is_aside(&self, clauses: &[Clause], at: usize, attempt: bool) -> bool {
        let (clause, said) = (&clauses[at], guards::unnamed(&clauses[at]));
        let is_last = at + 1 == clauses.len();
        let joint = if is_last {
            self.joint(&clauses[at.saturating_sub(1)], clause)
        } else {
            self.joint(clause, &clauses[at + 1])
        };
        let set_apart = !joint.iter().any(|word| word.is(CUES.adding_joints));
        let tells = guards::is_statement(&said)
            || clause[0].is(CUES.aside_subjects)
            || said.get(1).is_some_and(|word| listed(CUES.past_of_leave, word));
        if PHRASES.negation.find(&said).is_some() {
            // "Don't open A and close B" may forbid both, and a last "I don't want that" withdraws.
            return set_apart
                && (!is_last
                    || clause.iter().any(Item::is_device) && !tells
                    || tells && !clause.iter().any(|item| item.is(CUES.intending_verbs)));
        }
        let names = clause
            .iter()
            .any(|item| item.thing || item.is_place() || matches!(item.mark, Mark::Quantity(_)));
        tells
            || set_apart
                && (clause[0].is(CUES.leaving_verbs)
                    || !attempt && !names && !clause.iter().any(Item::is_device))
    }

    /// The words and pauses between two clauses.
    fn joint(&self, first: &Clause, second: &Clause) -> Vec<Word> {
        let end = extent(first.iter().map(|item| &item.word)).end;
        let between = self.setting.text.get(end..second[0].word.span.start).unwrap_or_default();
        words(&format!("x{between}x"))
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
        let items = &guards::with_verb(items, self.setting.text);
        weigh(self.skills, items, said, self.setting, &self.models.embedder, self.pace)
    }
}
