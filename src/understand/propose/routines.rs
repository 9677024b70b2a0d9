//! Routines: each step is a sentence, and is read as if the speaker had said it.

use super::{Proposal, Request, lessons};
use crate::engine::Pace;
use crate::home::Intent;
use crate::language::{Reason, Word, words};
use crate::understand::candidate::Candidate;
use crate::understand::check::{Checked, check};
use crate::understand::decide::Decision;
use crate::understand::learn::Scope;
use crate::understand::read::grammar::{opening, without_courtesy};
use crate::understand::verdict::{Intents, marked};
use crate::understand::{Holder, Parser, Said, Setting};
use anyhow::Result;

pub fn propose(
    _: &Parser,
    &Request { setting, .. }: &Request,
    _: &mut Pace,
) -> Result<Option<Proposal>> {
    Ok(named(&words(setting.text), setting)
        .map(|routine| Proposal::only(Ok(vec![routine]), setting)))
}

/// The routine that these words are a phrase of, but for courtesy and punctuation.
pub fn named(said: &[Word], setting: Setting) -> Option<Candidate> {
    let bare = |words| {
        Vec::from_iter(
            without_courtesy(words).into_iter().filter(|it| !it.is_pause()).map(|it| it.text),
        )
    };
    let said = bare(said.to_vec());
    let opening = opening(&Vec::from_iter(said.iter().map(String::as_str)));
    let is_said =
        |phrase: Vec<String>| !phrase.is_empty() && (0..=opening).any(|at| said[at..] == phrase);
    let mut routines = setting.intents(Scope::Own).iter().filter(|it| !it.steps.is_empty());
    routines
        .find(|it| it.examples.iter().any(|it| is_said(bare(words(&it.text)))))
        .map(Candidate::certain)
}

impl Parser {
    pub(in crate::understand) fn steps(
        &self,
        routine: &str,
        steps: &[String],
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Intents> {
        let (holder, mut all) = (Holder::Routine(routine.into()), Vec::new());
        for step in steps {
            let intents = match self.stored_command(&holder, setting.afresh(step), pace)? {
                Ok(commands) => self.intents(&commands, setting, pace)?,
                Err(why) => Err(Reason::BadStep {
                    routine: routine.into(),
                    step: step.clone(),
                    why: why.into(),
                }),
            };
            match intents {
                Ok(intents) => {
                    all.extend(intents.into_iter().map(|it| Intent { is_step: true, ..it }))
                }
                refused => return Ok(refused),
            }
        }
        Ok(Ok(all))
    }

    /// Reads a step or a lesson's meaning, which must need no question. A step may be a taught
    /// sentence, and must be no routine.
    pub(in crate::understand) fn stored_command(
        &self,
        holder: &Holder,
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Result<Vec<Checked>, Reason>> {
        let is_step = matches!(holder, Holder::Routine(_));
        let taught =
            if is_step { lessons::propose(self, &self.read(setting, pace)?, pace)? } else { None };
        let as_stored =
            || anyhow::Ok(Proposal::only(self.read_stored(holder, setting, pace)?, setting));
        let proposal = taught.map_or_else(as_stored, Ok)?;
        Ok(match self.decide(check(proposal, setting), setting, pace)?.decision {
            Decision::Act(all) if !is_step || all.iter().all(|it| it.intent.steps.is_empty()) => {
                Ok(all)
            }
            Decision::Decline(reason) => Err(reason),
            _ => Err(Reason::NoPlainCommand),
        })
    }

    /// The intents of a routine that is due, as its steps and the devices are now.
    pub fn read_routine(
        &mut self,
        routine: &str,
        area: Option<&str>,
        pace: &mut Pace,
    ) -> Result<Intents> {
        self.stored.catch_up();
        let steps = self.home.intents.get(routine).map_or(&[][..], |it| &it.steps);
        let setting = self.setting(&Said { text: "", area, acts: true, today: None });
        Ok(self.steps(routine, steps, setting, pace)?.and_then(|all| marked(all, setting)))
    }

    /// Why each of these steps could not be carried out, wherever it were said.
    pub fn check_steps(
        &self,
        routine: &str,
        steps: &[String],
        pace: &mut Pace,
    ) -> Result<Vec<String>> {
        let setting = self.setting(&Said { text: "", area: None, acts: true, today: None });
        let problem = |step| self.steps(routine, step, setting, pace).map(Result::err).transpose();
        steps.chunks(1).filter_map(problem).map(|why| Ok(why?.to_string())).collect()
    }
}
