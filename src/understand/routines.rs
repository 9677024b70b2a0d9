//! Routines: each step is a sentence, and is read as if the speaker had said it.

use super::bindings::Holder;
use super::clauses::without_courtesy;
use super::decide::Decision;
use super::draft::Draft;
use super::{Parser, Said, dialogue, grammar, learn::Scope, skill::Skill};
use crate::engine::Pace;
use crate::home::Intent;
use crate::language::{Reason, Word, words};
use anyhow::Result;

/// The routine that these words are a phrase of, but for courtesy and punctuation.
pub fn named(said: &[Word], skills: &[Skill]) -> Option<Draft> {
    let bare = |words: Vec<Word>| {
        let texts =
            without_courtesy(words).into_iter().filter(|it| !it.is_pause()).map(|it| it.text);
        Vec::from_iter(texts)
    };
    let said = bare(said.to_vec());
    let opening = grammar::opening(&Vec::from_iter(said.iter().map(String::as_str)));
    let is_said =
        |phrase: Vec<String>| !phrase.is_empty() && (0..=opening).any(|at| said[at..] == phrase);
    skills
        .iter()
        .find(|skill| skill.scope == Scope::Own)?
        .catalogue
        .entries
        .iter()
        .enumerate()
        .find_map(|(number, entry)| {
            let is_named = !entry.steps.is_empty()
                && entry.examples.iter().any(|it| is_said(bare(words(&it.text))));
            is_named.then(|| Draft { confidence: 1.0, ..Draft::empty(Scope::Own, number) })
        })
}

impl Parser {
    /// The drafts with each routine's steps after it, also within a timer.
    pub(super) fn with_steps(
        &mut self,
        drafts: Vec<Draft>,
        said: &Said,
        pace: &mut Pace,
    ) -> Result<Decision> {
        let mut all = Vec::new();
        for mut draft in drafts {
            let entry = draft.entry(self.knowledge.skills(said.acts));
            let (routine, steps) = (entry.key.clone(), entry.steps.clone());
            match self.with_steps(std::mem::take(&mut draft.later), said, pace)? {
                Ok(later) => draft.later = later,
                Err(reason) => return Ok(Err(reason)),
            }
            let has_steps = std::mem::replace(&mut draft.has_steps, true);
            all.push(draft);
            match self.steps(&routine, if has_steps { &[] } else { &steps }, said, pace)? {
                Ok(drafts) => all.extend(drafts),
                Err(reason) => return Ok(Err(reason)),
            }
        }
        Ok(Ok(all))
    }

    fn steps(
        &mut self,
        routine: &str,
        steps: &[String],
        said: &Said,
        pace: &mut Pace,
    ) -> Result<Decision> {
        let (holder, mut all) = (Holder::Routine(routine.into()), Vec::new());
        for step in steps {
            match self.stored_command(&holder, &Said { text: step, ..*said }, pace)? {
                Ok(drafts) => {
                    all.extend(drafts.into_iter().map(|it| Draft { is_step: true, ..it }))
                }
                Err(why) => {
                    let (routine, step) = (routine.into(), step.clone());
                    return Ok(Err(Reason::BadStep { routine, step, why: why.into() }));
                }
            }
        }
        Ok(Ok(all))
    }

    /// Reads a step or a lesson's meaning, which must need no question. A step may be a taught
    /// sentence, and must be no routine.
    pub(super) fn stored_command(
        &mut self,
        holder: &Holder,
        said: &Said,
        pace: &mut Pace,
    ) -> Result<Decision> {
        let is_step = matches!(holder, Holder::Routine(_));
        let taught = if is_step { self.as_taught(said, None, pace)? } else { None };
        let decision = taught.map_or_else(|| self.read_stored(holder, said, pace), Ok)?.decision;
        let (skills, setting) = (self.knowledge.skills(said.acts), self.setting(said));
        let is_plain = |draft: &Draft| {
            let is_routine = Draft::innermost(std::slice::from_ref(draft))
                .any(|it| !it.entry(skills).steps.is_empty());
            let is_nested = is_routine && is_step;
            !draft.is_guess && !is_nested && dialogue::question(draft, skills, setting).is_none()
        };
        Ok(decision.and_then(|drafts| {
            if drafts.iter().all(is_plain) { Ok(drafts) } else { Err(Reason::NoPlainCommand) }
        }))
    }

    /// The intents of a routine that is due, as its steps and the devices are now.
    pub fn read_routine(
        &mut self,
        routine: &str,
        area: Option<&str>,
        pace: &mut Pace,
    ) -> Result<Result<Vec<Intent>, Reason>> {
        self.stored.catch_up();
        let steps = self.home.intents.get(routine).map(|it| it.steps.clone()).unwrap_or_default();
        let said = Said { text: "", area, acts: true };
        let drafts = self.steps(routine, &steps, &said, pace)?;
        Ok(drafts.and_then(|drafts| self.intents(drafts, &said)))
    }

    /// Why each of these steps could not be carried out, wherever it were said.
    pub fn check_steps(
        &mut self,
        routine: &str,
        steps: &[String],
        pace: &mut Pace,
    ) -> Result<Vec<String>> {
        let (said, mut problems) = (Said { text: "", area: None, acts: true }, Vec::new());
        for step in steps.chunks(1) {
            problems
                .extend(self.steps(routine, step, &said, pace)?.err().map(|why| why.to_string()));
        }
        Ok(problems)
    }
}
