//! Routines: each step is a sentence, and is read as if the speaker had said it.

use super::clauses::without_courtesy;
use super::decide::Decision;
use super::draft::Draft;
use super::{Parser, Said, dialogue, grammar, learn::Scope, skill::Skill};
use crate::engine::Pace;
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
                // A timer holds no timers.
                Ok(later) if later.iter().any(|it| !it.later.is_empty()) => {
                    return Ok(Err(Reason::UnclearDelay));
                }
                Ok(later) => draft.later = later,
                Err(reason) => return Ok(Err(reason)),
            }
            let has_steps = std::mem::replace(&mut draft.has_steps, true);
            all.push(draft);
            for step in steps.into_iter().filter(|_| !has_steps) {
                match self.step(&Said { text: &step, ..*said }, pace)? {
                    Ok(drafts) => all.extend(drafts),
                    Err(why) => return Ok(Err(Reason::BadStep { routine, step, why: why.into() })),
                }
            }
        }
        Ok(Ok(all))
    }

    fn step(&mut self, said: &Said, pace: &mut Pace) -> Result<Decision> {
        let decision = self.attempt(said, pace)?.decision;
        let (skills, setting) = (self.knowledge.skills(said.acts), self.setting(said));
        let is_plain = |draft: &Draft| {
            let is_routine = Draft::innermost(std::slice::from_ref(draft))
                .any(|it| !it.entry(skills).steps.is_empty());
            !draft.is_guess && !is_routine && dialogue::question(draft, skills, setting).is_none()
        };
        Ok(decision.and_then(|drafts| {
            if drafts.iter().all(is_plain) { Ok(drafts) } else { Err(Reason::NoPlainCommand) }
        }))
    }

    /// Why each of these steps could not be carried out, wherever it were said.
    pub fn check_steps(
        &mut self,
        routine: &str,
        steps: &[String],
        pace: &mut Pace,
    ) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        for step in steps {
            if let Err(why) = self.step(&Said { text: step, area: None, acts: true }, pace)? {
                let reason = Reason::BadStep {
                    routine: routine.into(),
                    step: step.clone(),
                    why: why.into(),
                };
                problems.push(reason.to_string());
            }
        }
        Ok(problems)
    }

    /// Checks the next routine that has not been checked since the devices or intents changed.
    /// Returns false when there was none left.
    pub fn check_a_routine(&mut self, pace: &mut Pace) -> Result<bool> {
        let entries = self.knowledge.skills(true).iter().flat_map(|skill| &skill.catalogue.entries);
        let next = entries.filter(|entry| !entry.steps.is_empty()).nth(self.routine_problems.len());
        let Some((name, steps)) = next.map(|entry| (entry.key.clone(), entry.steps.clone())) else {
            return Ok(false);
        };
        let problems = self.check_steps(&name, &steps, pace)?;
        self.routine_problems.push(problems.into_iter().next());
        Ok(true)
    }

    /// What is wrong with the routines that have been checked.
    pub fn routine_problem(&self) -> Option<String> {
        Some(Vec::from_iter(self.routine_problems.iter().flatten().cloned()).join(" "))
            .filter(|it| !it.is_empty())
    }
}
