//! Reading a stored sentence for what it was made for, and keeping the `Bindings` up to date.

use super::bindings::{Binding, Bindings, BoundDevice, Holder, MadeFor};
use super::{Guess, remembered};
use crate::base::{state_folder::StateFolder, stores::Store};
use crate::engine::Pace;
use crate::home::{Device, Ids, Intent, Need};
use crate::language::Reason;
use crate::understand::candidate::Candidate;
use crate::understand::decide::Decision;
use crate::understand::learn::Scope;
use crate::understand::propose::OUT_OF_CONTEXT;
use crate::understand::{Parser, Said, Setting};
use anyhow::Result;
use std::collections::HashMap;

/// A change to any of these calls for a new review.
const WATCHED: [Store; 3] = [Store::Bindings, Store::Taught, Store::Guesses];

/// The bindings as they are on the disk, and how far the present review of them has got.
pub struct Stored {
    state: StateFolder,
    bindings: Bindings,
    stamps: [Option<String>; 3],
    is_unsaved: bool,
    /// The sentences that are still to be reviewed. None if no review has started since the last change.
    unreviewed: Option<Vec<(Holder, String)>>,
}

impl Stored {
    pub fn new(state: StateFolder) -> Self {
        let (bindings, stamps) = Default::default();
        Self { state, bindings, stamps, is_unsaved: false, unreviewed: None }
    }

    pub fn note_change(&mut self) {
        self.unreviewed = None;
    }

    /// Takes in a restore, a new lesson or a new guess.
    pub fn catch_up(&mut self) {
        let stamps = WATCHED.map(|store| self.state.stamp(store));
        if stamps[0] != self.stamps[0] {
            // A damaged file is set aside, and what is in memory takes its place.
            match self.state.read() {
                Ok(bindings) if stamps[0].is_some() => self.bindings = bindings,
                _ => self.is_unsaved = !self.bindings.bindings.is_empty(),
            }
        }
        if std::mem::replace(&mut self.stamps, stamps) != self.stamps {
            self.note_change();
        }
    }

    fn change(&mut self, change: impl FnOnce(&mut Bindings)) {
        let before = self.bindings.clone();
        change(&mut self.bindings);
        self.is_unsaved |= self.bindings != before;
    }

    fn save(&mut self) -> Result<()> {
        if self.is_unsaved {
            self.state.keep(&self.bindings)?;
            (self.is_unsaved, self.stamps[0]) = (false, self.state.stamp(Store::Bindings));
        }
        Ok(())
    }
}

/// A sentence's commands as they were decided, or why it was declined.
type Commands = Result<Vec<Candidate>, Reason>;

impl Parser {
    /// Reads a routine's step or a lesson's meaning.
    pub(in crate::understand) fn read_stored(
        &self,
        holder: &Holder,
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Commands> {
        let binding = self.stored.bindings.find(holder, setting.text, &self.home);
        let mut commands = self.read_alone(setting, pace)?;
        let made_for = binding.and_then(|it| it.made_for.as_ref());
        let Some(made_for) = made_for.filter(|it| !self.keeps_to(it, &commands)) else {
            return Ok(commands);
        };
        if let Some(routine) = self.renamed_routine(made_for, setting) {
            return Ok(Ok(vec![routine]));
        }
        if let Some(numbers) = made_for.numbers(&self.home) {
            // The devices that its words now fit instead are out of sight.
            let rivals = commands.iter().flat_map(|all| self.singled_out(all)).map(|at| (at, None));
            let then = self.home.with_others(&rivals.chain(self.as_they_were(made_for)).collect());
            commands = self.read_alone(
                Setting { home: then.as_ref().unwrap_or(&self.home), ..setting },
                pace,
            )?;
            // Where its words fit several devices, the ones that it was made for are meant.
            for targets in commands.iter_mut().flatten().map(|it| &mut it.targets) {
                if targets.is_ambiguous && targets.ids.iter().any(|at| numbers.contains(at)) {
                    targets.ids.retain(|at| numbers.contains(at));
                    targets.is_ambiguous = targets.ids.len() > 1;
                }
            }
        }
        if self.keeps_to(made_for, &commands) {
            return Ok(commands);
        }
        let needs = made_for.needs();
        let missing = Vec::from_iter(needs.iter().filter(|need| need.is_missing(&self.home)));
        let named = if missing.is_empty() { needs.iter().collect() } else { missing };
        Ok(Err(Reason::MadeForOther(named.into_iter().map(|it| it.label().into()).collect())))
    }

    fn read_alone(&self, setting: Setting, pace: &mut Pace) -> Result<Commands> {
        Ok(match self.understand(&OUT_OF_CONTEXT, &self.read(setting, pace)?, pace)?.decision {
            Decision::Decline(reason) => Err(reason),
            other => Ok(other.candidates()),
        })
    }

    /// Whether a reading is of just what a sentence was made for. One that singled nothing out is
    /// free to be read as the home now is.
    fn keeps_to(&self, made_for: &MadeFor, commands: &Commands) -> bool {
        let Ok(all) = commands else { return made_for.needs().is_empty() };
        let keys = made_for.intents.iter().map(|it| Some(self.home.definition(it)?.0));
        let numbers = made_for.numbers(&self.home).map(sorted);
        keys.collect::<Option<Vec<_>>>() == Some(own_keys(all).collect())
            && (made_for.devices.is_empty() || numbers == Some(self.singled_out(all)))
    }

    fn renamed_routine(&self, made_for: &MadeFor, setting: Setting) -> Option<Candidate> {
        let [only] = &made_for.intents[..] else { return None };
        let (key, _) = self
            .home
            .definition(only)
            .filter(|it| !it.1.steps.is_empty() && !made_for.is_delayed)?;
        setting.intents(Scope::Own).iter().find(|it| it.key == *key).map(Candidate::certain)
    }

    fn singled_out(&self, all: &[Candidate]) -> Ids {
        sorted(
            all.iter()
                .flat_map(|it| self.home.singled_out(&it.words.unused, &it.targets.ids))
                .collect(),
        )
    }

    /// Those of a sentence's devices that have been renamed or moved, as they were.
    fn as_they_were(&self, made_for: &MadeFor) -> HashMap<usize, Option<Device>> {
        let then = |bound: &BoundDevice| {
            let at = self.home.find(&bound.device)?;
            Some((at, Some(bound.as_it_was(&self.home.devices()[at]))))
        };
        made_for.devices.iter().filter_map(then).collect()
    }

    /// The devices of the guesses that are remembered for some words, as they were.
    pub(in crate::understand) fn guessed_devices(
        &self,
        text: &str,
    ) -> HashMap<usize, Option<Device>> {
        let said = self.remembered.as_ref().map(|_| remembered::bare(text));
        let is_for_these = |it: &&Binding| {
            matches!(it.holder, Holder::Guess(_)) && Some(&it.sentence) == said.as_ref()
        };
        let bindings = self.stored.bindings.bindings.iter().filter(is_for_these);
        bindings.flat_map(|it| &it.made_for).flat_map(|it| self.as_they_were(it)).collect()
    }

    /// Whether it has been agreed that these words mean these intents, on the same hardware.
    pub(in crate::understand) fn is_remembered(&mut self, text: &str, intents: &[Intent]) -> bool {
        let Some(remembered) = self.remembered.clone() else { return false };
        let today = Guess::new(text, intents);
        let holds = |known: &Guess| {
            let binding = self.stored.bindings.find(
                &Holder::Guess(known.meant.clone()),
                &known.said,
                &self.home,
            );
            let bound = binding.iter().flat_map(|it| &it.made_for).flat_map(|it| &it.devices);
            let id_today = |it: &BoundDevice| {
                Some((it.id.clone(), &self.home.devices()[self.home.find(&it.device)?].id))
            };
            let ids: HashMap<_, _> = bound.map(id_today).collect::<Option<_>>()?;
            let meant = known.meant.split_inclusive([' ', ';']).map(|word| {
                let id = word.trim_end_matches([' ', ';']);
                ids.get(id).map_or(word.into(), |now| word.replacen(id, now, 1))
            });
            Some(meant.collect::<String>() == today.meant)
        };
        let verdicts =
            Vec::from_iter(remembered.all().iter().filter(|it| it.said == today.said).map(holds));
        // Its hardware is gone, so a yes to the question that now comes is to start afresh.
        if verdicts.contains(&None)
            && !verdicts.contains(&Some(true))
            && remembered.forget(Some(text)).is_ok()
        {
            let is_stale =
                |it: &Binding| matches!(it.holder, Holder::Guess(_)) && it.sentence == today.said;
            self.stored.change(|all| all.bindings.retain(|it| !is_stale(it)));
        }
        verdicts.contains(&Some(true))
    }

    /// Reviews the next stored sentence that has not been since the last change: binds it if it is
    /// new, follows renames, and notes what is wrong. Returns false when there was none left.
    pub fn review_stored(&mut self, pace: &mut Pace) -> Result<bool> {
        self.stored.catch_up();
        // What is read with half of the devices, or with yesterday's intents, may be misread.
        if !self.is_up_to_date() {
            return Ok(false);
        }
        if self.stored.unreviewed.is_none() {
            self.stored.unreviewed = Some(self.stored_sentences());
        }
        let Some((holder, sentence)) = self.stored.unreviewed.iter().flatten().last().cloned()
        else {
            return self.stored.save().map(|()| false);
        };
        self.review(holder, sentence, pace)?;
        if self
            .stored
            .unreviewed
            .as_mut()
            .is_some_and(|left| left.pop().is_some() && left.is_empty())
        {
            self.drop_unused_bindings();
        }
        Ok(true)
    }

    fn stored_sentences(&mut self) -> Vec<(Holder, String)> {
        let steps = self.home.intents.iter().flat_map(|(key, routine)| {
            routine.steps.iter().map(|step| (Holder::Routine(key.clone()), step.clone()))
        });
        let lessons = self
            .taught
            .all()
            .into_iter()
            .filter_map(|it| Some((Holder::Lesson(it.said), it.meant?)));
        let guesses = self
            .remembered
            .iter()
            .flat_map(|all| all.all())
            .map(|it| (Holder::Guess(it.meant), it.said));
        let all = Vec::from_iter(guesses.chain(lessons).chain(steps));
        if all.is_empty() {
            self.stored.change(|bindings| bindings.bindings.clear());
        }
        all
    }

    fn drop_unused_bindings(&mut self) {
        let used = self.stored_sentences();
        let is_used = |it: &Binding| {
            used.iter().any(|(holder, sentence)| (holder, sentence) == (&it.holder, &it.sentence))
        };
        self.stored.change(|all| all.bindings.retain(is_used));
    }

    fn review(&mut self, holder: Holder, sentence: String, pace: &mut Pace) -> Result<()> {
        let known = self.stored.bindings.find(&holder, &sentence, &self.home);
        let (mut made_for, mut problem) =
            known.map(|it| (it.made_for.clone(), it.problem.clone())).unwrap_or_default();
        let said = Said { text: &sentence, area: None, acts: true, today: None };
        if let Holder::Guess(meant) = &holder {
            let devices = meant.split([' ', ';']).filter_map(|id| self.home.device(id));
            let bound = || MadeFor {
                devices: devices.map(BoundDevice::of).collect(),
                ..MadeFor::default()
            };
            made_for = made_for.or_else(|| self.home.is_complete.then(bound));
        } else {
            let decision = self.stored_command(&holder, self.setting(&said), pace)?;
            if let Some(candidates) =
                decision.as_ref().ok().filter(|_| made_for.is_none() && self.home.is_complete)
            {
                made_for = Some(self.made_for(
                    &Vec::from_iter(candidates.iter().map(|it| Candidate::clone(it))),
                    &said,
                ));
            }
            if decision.is_ok() || self.home.is_complete {
                problem = decision.err().map(|why| why.to_string());
            }
        }
        made_for.iter_mut().for_each(|it| it.follow(&self.home));
        self.stored.change(|all| all.set(Binding { holder, sentence, made_for, problem }));
        Ok(())
    }

    fn made_for(&self, candidates: &[Candidate], said: &Said) -> MadeFor {
        // A step that is a taught sentence goes by that lesson's own binding.
        if self.taught.find(said.text).is_some_and(|it| it.meant.as_deref() != Some(said.text)) {
            return MadeFor::default();
        }
        let devices = self
            .singled_out(candidates)
            .into_iter()
            .map(|at| BoundDevice::of(&self.home.devices()[at]));
        MadeFor {
            devices: devices.collect(),
            intents: own_keys(candidates).map(|key| self.home.intent_ref(key)).collect(),
            is_delayed: candidates.iter().any(|it| it.timing.start.is_some()),
        }
    }

    /// The owner has just saved these sentences, so each that no longer works, or with `anew` each
    /// one, means what its words name today.
    pub fn rebind(
        &mut self,
        holder: &Holder,
        sentences: &[String],
        anew: bool,
        pace: &mut Pace,
    ) -> Result<()> {
        self.stored.catch_up();
        for sentence in sentences {
            let is_broken = |it: &Binding| {
                it.problem.is_some()
                    || it
                        .made_for
                        .iter()
                        .flat_map(MadeFor::needs)
                        .any(|need: Need| need.is_missing(&self.home))
            };
            let is_stale = |it: &Binding| {
                (&it.holder, &it.sentence) == (holder, sentence) && (anew || is_broken(it))
            };
            self.stored.change(|all| all.bindings.retain(|it| !is_stale(it)));
            self.review(holder.clone(), sentence.clone(), pace)?;
        }
        self.stored.save()
    }
}

fn own_keys(all: &[Candidate]) -> impl Iterator<Item = &String> {
    all.iter().filter(|it| !it.intent.built_in).map(|it| &it.intent.key)
}

fn sorted(mut ids: Ids) -> Ids {
    ids.sort_unstable();
    ids.dedup();
    ids
}
