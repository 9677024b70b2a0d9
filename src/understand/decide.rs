//! From a sentence to checked drafts: its time, its clauses, and all of them or none.

use super::clauses::{self, Clause};
use super::draft::{Draft, Setting};
use super::learn::Scope;
use super::mentions::{Item, Mark};

use super::timing;
use super::weigh::{Weighed, weigh};
use super::{Scored, dictation, grammar, remarks, routines, skill::Skill};
use crate::config::Commands;
use crate::engine::{Context, Pace};
use crate::home::Action;
use crate::probe::Checker;

use crate::home::Ids;
use crate::language::text::listed;
use crate::language::{CUES, PHRASES, Quantity, Reason, Word, extent, words};
use crate::models::Models;
use anyhow::Result;

pub const MAX_CLAUSES: usize = 8;
/// For a routine, or a list of things.
pub const MAX_INTENTS: usize = 64;
/// With more support than this for some reading, a clause looks like a command.
const ATTEMPT: f32 = 0.1;

/// The drafts to carry out, or why there are none.
pub type Decision = Result<Vec<Draft>, Reason>;

pub struct Decider<'a, 'p> {
    pub skills: &'a [Skill],
    pub models: &'a Models,
    pub settings: &'a Commands,
    pub setting: Setting<'a>,
    /// What "it" stands for.
    pub recent: Ids,
    /// None when the model stage is off.
    pub checker: Option<&'a Checker>,
    /// What the model reads: all that was said, but for a delay.
    pub sentence: &'a str,
    /// A question beside the commands that is none of the intents.
    pub aside: Option<String>,
    pub context: &'a mut Context,
    pub pace: &'a mut Pace<'p>,
    pub candidates: Vec<Scored>,
}

impl<'a> Decider<'a, '_> {
    pub fn decide(&mut self, items: &[Item]) -> Result<Decision> {
        let items = clauses::trimmed(items);
        if let Some(routine) = routines::named(&words(self.setting.text), self.skills) {
            return Ok(Ok(vec![routine]));
        }
        let dictation = self.setting.acts.then(|| {
            dictation::read(items, self.skills, self.setting)
                .or_else(|| dictation::after_remark(items, self.skills, self.setting))
        });
        let Some(dictation) = dictation.flatten() else { return self.commands(items) };
        if dictation.has_rival
            && let Ok(drafts) = self.commands(items)?
            && drafts.iter().all(|it| {
                let entry = it.entry(self.skills);
                !it.is_guess
                    && it.later.is_empty()
                    && (!entry.built_in || entry.action().is_about_timers() && !entry.question)
            })
        {
            return Ok(Ok(drafts));
        }
        Ok(dictation.decision)
    }

    fn commands(&mut self, items: &[Item]) -> Result<Decision> {
        let delayed = self.timed(items)?;
        if let Some(decision @ Ok(_)) = delayed {
            return Ok(decision);
        }
        if let Some(request) = remarks::without(items)
            && let Some(decision @ Ok(_)) = self.timed(clauses::trimmed(request))?
        {
            return Ok(decision);
        }
        (self.sentence, self.aside) = (self.setting.text, None);
        let mut decision = self.sentence(items, &words(self.setting.text))?;
        if decision.is_err() {
            decision = self.beside_remark(items)?.map_or(decision, Ok);
        }
        let has_periods = |draft: &Draft| draft.entry(self.skills).habits.has_periods;
        let is_about_time = |draft: &Draft| {
            has_periods(draft) || draft.entry(self.skills).action().is_about_timers()
        };
        // A delay that can't be kept must not be taken for how long something is to run.
        let misreads_delay = |draft: &Draft| {
            let is_delay = |pair: &[Item]| {
                pair[0].is(CUES.delay_leads)
                    && matches!(pair[1].mark, Mark::Quantity(Quantity::Duration(_)))
                    && !draft.quotes(&pair[1])
                    && draft.values.values().any(|value| value.duration().is_some())
            };
            !is_about_time(draft) && items.windows(2).any(is_delay)
        };
        // "Lamp on at 7" gives a time, though a caller that only parses can't be given one.
        let misreads_hour = |draft: &Draft| {
            let time = timing::trailing(items, timing::when_of).filter(|it| it.0.minute.is_some());
            let switches = |(_, command): (_, &[Item])| command.iter().any(|it| it.is(CUES.on_off));
            let sets_a_level =
                matches!(draft.entry(self.skills).action(), Action::LightSet | Action::FanSetSpeed);
            sets_a_level && time.is_some_and(switches)
        };
        Ok(match (decision, delayed) {
            (Ok(drafts), _) if drafts.iter().any(misreads_hour) => Err(Reason::OtherTime),
            (Ok(drafts), _) if drafts.iter().any(misreads_delay) => Err(Reason::UnclearDelay),
            (Err(Reason::UnusedValue(_) | Reason::OtherTime), Some(refusal)) => refusal,
            (decision, _) => decision,
        })
    }

    /// Another try at a sentence that may have been declined for a remark in it.
    fn beside_remark(&mut self, items: &[Item]) -> Result<Option<Vec<Draft>>> {
        if let Some(paused) = remarks::set_apart(items)
            && let Ok(drafts) = self.sentence(&paused, &words(self.setting.text))?
        {
            return Ok(Some(drafts));
        }
        // What switches nothing is read as if the remark had not been made.
        let Some(request) = remarks::without(items).filter(|_| self.setting.acts) else {
            return Ok(None);
        };
        let drafts = self.sentence(request, &self.said(request))?.ok();
        let switches_nothing = |draft: &Draft| {
            let entry = draft.entry(self.skills);
            draft.explained
                && entry.built_in
                && (entry.question || entry.slots.contains_key("item"))
        };
        Ok(drafts.filter(|drafts| drafts.iter().all(switches_nothing)))
    }

    pub fn sentence(&mut self, items: &[Item], said: &[Word]) -> Result<Decision> {
        if let Some(routine) = routines::named(said, self.skills) {
            return Ok(Ok(vec![routine]));
        }
        let mut all = items.to_vec();
        clauses::recall(&mut all, &self.recent);
        let whole = self.weigh(&all, said)?;
        // "Add salt and pepper" is one command: words within a text slot divide nothing.
        let mut outside = all.clone();
        outside.retain(|item| {
            !whole.drafts.first().is_some_and(|draft| {
                draft.confidence > 0.5 && draft.quotes(item) && self.stays_whole(draft, items)
            })
        });
        if clauses::is_single(&outside) {
            return Ok(self.settle(whole, true)?.map(|draft| vec![draft]));
        }

        let Some(mut clauses) = clauses::split(items) else {
            // Taking something back may itself be one of the user's intents.
            return Ok(
                if whole.skill.scope == Scope::Own && PHRASES.withdrawal.starting(items).is_some() {
                    self.settle(whole, true)?.map(|draft| vec![draft])
                } else {
                    Err(Reason::TakenBack)
                },
            );
        };
        if clauses.len() > MAX_CLAUSES {
            return Ok(Err(Reason::TooManyParts(MAX_CLAUSES)));
        }
        clauses.iter_mut().for_each(|clause| clauses::recall(clause, &self.recent));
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
            part.is_plain() && parts.iter().all(Weighed::is_plain)
                || part.confidence() > 0.95
                    && part.heard.prediction.strength > 0.6
                    && !parts[..at].iter().any(same)
        };
        let for_home = |(clause, part): (&Clause, &Weighed)| {
            part.skill.scope == Scope::Home && clause.iter().any(Item::is_device)
        };
        let must_split =
            clauses.iter().zip(&parts).any(for_home) || clauses::is_corrected(&outside);
        // Values that one intent has no room for may be those of a second.
        let has_too_many = whole.confidence() < ATTEMPT
            && matches!(whole.reason, Some(Reason::SeveralValues(_) | Reason::UnusedValue(_)));
        if whole.skill.scope == Scope::Own
            && !must_split
            && !has_too_many
            && !parts.iter().enumerate().all(apart)
        {
            return Ok(self.settle(whole, true)?.map(|draft| vec![draft]));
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
        let all_plain = parts.iter().all(Weighed::is_plain);
        let mut passable_guesses = Vec::new();
        for (at, (clause, part)) in clauses.iter().zip(parts).enumerate() {
            let words = grammar::unnamed(clause);
            let binds = [&PHRASES.condition, &PHRASES.other_time, &PHRASES.report]
                .iter()
                .any(|list| list.find(&words).is_some());
            let can_pass = !binds
                && self.is_aside(clauses, at, part.reason.is_some() || part.confidence() > ATTEMPT);
            let asks = PHRASES.question.starting(&words).is_some();
            let talks = asks || grammar::is_statement(&words) && clause[0].is(CUES.subjects);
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
            match self.settle(part, all_plain)? {
                Ok(draft) if inherited && !draft.entry(self.skills).question => {
                    return Ok(Err(Reason::Statement));
                }
                Ok(draft) if draft.is_guess && can_pass => passable_guesses.push(draft),
                Ok(draft) if !binds || !draft.entry(self.skills).question => drafts.push(draft),
                Ok(_) => return Ok(Err(Reason::Condition)),
                Err(reason) if asks && !binds && reason.is_no_command() => {
                    let said = extent(clause.iter().map(|item| &item.word));
                    (self.aside, passed) = (Some(self.setting.text[said].into()), Some(reason));
                }
                Err(reason) if can_pass => passed = Some(reason),
                Err(reason) => return Ok(Err(reason)),
            }
        }
        if drafts.is_empty() {
            drafts = passable_guesses;
        }
        // "It's dark, open the blinds" asks for no lamp.
        let is_remark =
            |draft: &Draft| draft.entry(self.skills).remark && grammar::is_complaint(&draft.unused);
        if !drafts.iter().all(is_remark) {
            drafts.retain(|draft| !is_remark(draft));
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
        let (clause, said) = (&clauses[at], grammar::unnamed(&clauses[at]));
        let is_last = at + 1 == clauses.len();
        let joint = if is_last {
            self.joint(&clauses[at.saturating_sub(1)], clause)
        } else {
            self.joint(clause, &clauses[at + 1])
        };
        let set_apart = !joint.iter().any(|word| word.is(CUES.adding_joints));
        let tells = grammar::is_statement(&said)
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
    pub fn said(&self, items: &[Item]) -> Vec<Word> {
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
        let items = &grammar::with_verb(items, self.setting.text);
        weigh(self.skills, items, said, self.setting, &self.models.embedder, self.pace)
    }
}
