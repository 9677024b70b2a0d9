//! One request within its session: an answer, a follow-up or a new command.

use super::bindings::Holder;
use super::catalogue::SlotType;
use super::decide::{self, Decider, Decision};
use super::draft::{Draft, Setting};
use super::follow_up::{FollowUp, Last};
use super::learn::Scope;
use super::mentions::Item;
use super::text_answer::TextAnswer;
use super::timing::{self, Timed};
use super::{Dialogue, Guess, Parsed, Parser, Referral, Said, Scored, Verdict};
use super::{clauses, dialogue, reading, remarks, routing, skill::Skill};
use crate::engine::Pace;
use crate::home::{Action, Ids, Intent};
use crate::language::text::spoken;
use crate::language::{CUES, Reason, extent};
use anyhow::Result;
use serde_json::Value;

/// How many of the owner's intents the reply to "what can you do?" names.
const MAX_NAMED_ABILITIES: usize = 12;

/// What came of reading one text.
pub(super) struct Attempt {
    pub decision: Decision,
    candidates: Vec<Scored>,
    aside: Option<String>,
}

impl From<Decision> for Attempt {
    fn from(decision: Decision) -> Self {
        Self { decision, candidates: Vec::new(), aside: None }
    }
}

impl Parser {
    pub fn parse(
        &mut self,
        said: &Said,
        dialogue: &mut Dialogue,
        pace: &mut Pace,
    ) -> Result<Parsed> {
        self.stored.catch_up();
        let guessed = self.guessed_devices(said.text);
        self.among(&guessed, |parser| parser.turn(said, dialogue, pace))
    }

    fn turn(&mut self, said: &Said, dialogue: &mut Dialogue, pace: &mut Pace) -> Result<Parsed> {
        let (skills, setting) = (self.knowledge.skills(said.acts), self.setting(said));
        let open = dialogue.begin(self.revision, skills, setting);
        let was_guess = open.iter().any(|draft| draft.is_guess);
        let items = reading::items(skills, &self.models, setting, pace)?;
        let answered = self.as_answer(open, &items, said, pace)?;
        let is_answer = answered.is_some();
        if !is_answer {
            dialogue.said = said.text.into();
        }
        let Attempt { mut decision, candidates, aside } = match answered {
            Some(decision) => decision.into(),
            None if routing::is_thanks(said.text) => Err(Reason::Thanks).into(),
            None => match self.as_taught(said, Some(&items), pace)? {
                Some(attempt) => attempt,
                None => self.in_context(said, &items, dialogue, pace)?,
            },
        };
        if let Ok(drafts) = decision {
            decision = self.with_steps(drafts, said, pace)?;
        }
        let skills = self.knowledge.skills(said.acts);
        if decision.as_ref().is_err_and(Reason::is_no_command) && routing::asks_for_state(said.text)
        {
            decision = Err(Reason::NoState);
        }
        let referral = match is_answer {
            true => Referral::No,
            false => routing::referral(
                said.text,
                &decision,
                routing::is_like_a_command(said.text, skills),
                skills,
            ),
        };
        let aside = aside.filter(|_| decision.is_ok());
        let verdict = decision.and_then(|drafts| self.verdict(drafts, said, dialogue));
        match (&verdict, &self.remembered) {
            (Ok(Verdict::Intents(intents)), Some(remembered)) if was_guess && is_answer => {
                remembered.add(Guess::new(&dialogue.said, intents));
            }
            (Err(reason), _) => dialogue.note_miss(reason, &items),
            _ => {}
        }
        let asks = routing::asks(said.text);
        Ok(Parsed {
            verdict: verdict.unwrap_or_else(Verdict::Declined),
            candidates,
            referral,
            aside,
            asks,
        })
    }

    /// None unless the words have been taught, alone or with a time or a period.
    pub(super) fn as_taught(
        &mut self,
        said: &Said,
        items: Option<&[Item]>,
        pace: &mut Pace,
    ) -> Result<Option<Attempt>> {
        let (mut lesson, mut timed) = (self.taught.find(said.text), Timed::default());
        if lesson.is_none() && self.taught.has_any() {
            let read = || {
                reading::items(
                    self.knowledge.skills(said.acts),
                    &self.models,
                    self.setting(said),
                    pace,
                )
            };
            let items = items.map(<[Item]>::to_vec).map_or_else(read, Ok)?;
            let started = timing::split_start(clauses::trimmed(&items), said.acts);
            let (start, rest) = started.map_or((None, items), |(start, rest)| (Some(start), rest));
            let lasting = timing::split_period(&rest).filter(|_| said.acts);
            let (end, command) = lasting.map_or((None, &rest[..]), |(end, rest)| (Some(end), rest));
            // Words that were trimmed, such as a first "now", may be a part of what was taught.
            let own = (!command.is_empty()).then(|| extent(command.iter().map(|item| &item.word)));
            let texts =
                own.into_iter().flat_map(|own| [&said.text[own.clone()], &said.text[..own.end]]);
            lesson =
                texts.filter(|_| start.or(end).is_some()).find_map(|text| self.taught.find(text));
            timed = Timed { start, end, ..timed };
        }
        let Some(lesson) = lesson else { return Ok(None) };
        let Some(meant) = &lesson.meant else {
            return Ok(Some(Err(Reason::TaughtToIgnore).into()));
        };
        let mut attempt = self.read_stored(
            &Holder::Lesson(lesson.said.clone()),
            &Said { text: meant, ..*said },
            pace,
        )?;
        if timed.start.or(timed.end).is_some() {
            let skills = self.knowledge.skills(said.acts);
            let fits = |it: &Draft| {
                let entry = it.entry(skills);
                !entry.question
                    && !entry.action().is_about_timers()
                    && it.period.is_none()
                    && (timed.end.is_none() || it.can_last(skills))
            };
            attempt.decision = attempt.decision.and_then(|commands| {
                let drafts = commands
                    .iter()
                    .all(fits)
                    .then(|| Timed { commands, ..timed.clone() }.drafts(skills));
                let mut drafts = drafts.flatten().ok_or(Reason::UnclearDelay)?;
                // A caller that only parses gets a delayed command as words.
                drafts[0].set("conversation_command", Value::from(&**meant).into(), skills);
                Ok(drafts)
            });
        }
        Ok(Some(attempt))
    }

    /// Takes a request as the answer to the question on `open`. None means that it is a new request.
    fn as_answer(
        &mut self,
        open: Vec<Draft>,
        items: &[Item],
        said: &Said,
        pace: &mut Pace,
    ) -> Result<Option<Decision>> {
        let skills = self.knowledge.skills(said.acts);
        let answered = dialogue::answer(open.clone(), items, skills, self.setting(said));
        let Some(Ok(mut drafts)) = answered else { return Ok(answered) };
        let text_answer = self.weigh_text_answer(&open, said, pace)?;
        drafts.iter_mut().for_each(|it| it.is_guess |= text_answer == TextAnswer::Doubted);
        Ok((text_answer != TextAnswer::NewRequest).then_some(Ok(drafts)))
    }

    /// A request that answers no question, read in the light of the last command.
    fn in_context(
        &mut self,
        said: &Said,
        items: &[Item],
        dialogue: &Dialogue,
        pace: &mut Pace,
    ) -> Result<Attempt> {
        let (last, has_pronoun) = (&dialogue.last, clauses::pronoun(items).is_some());
        let mut attempt = match self.follow_up(last, said).read(items) {
            Some(drafts) => Ok(drafts).into(),
            None => self.attempt_on(said, items, &last.devices, pace)?,
        };
        // "Make it warmer" is about the room, even after a lamp.
        if attempt.decision.is_err() && has_pronoun && !last.devices.is_empty() {
            let again = self.attempt_on(said, items, &Ids::new(), pace)?;
            let skills = self.knowledge.skills(said.acts);
            let domains: Vec<_> =
                last.devices.iter().map(|id| &self.home.devices()[*id].domain).collect();
            let is_about_the_air = |draft: &Draft| {
                let entry = draft.entry(skills);
                let is_idle_it =
                    entry.implies.as_deref() == Some("climate") || draft.targets.is_empty();
                is_idle_it
                    && draft.later.is_empty()
                    && !entry.domains.iter().any(|it| domains.contains(&it))
            };
            if again.decision.as_ref().is_ok_and(|drafts| drafts.iter().all(is_about_the_air)) {
                attempt = again;
            }
        }
        if let Some(text) =
            self.with_subject(said, items, last).filter(|_| !self.is_settled(&attempt, said))
        {
            let again = self.attempt(&Said { text: &text, ..*said }, pace)?;
            let is_own = |draft: &Draft| {
                Draft::innermost(std::slice::from_ref(draft)).all(|it| it.scope == Scope::Own)
            };
            let is_cancellation =
                |draft: &Draft| draft.scope == Scope::Dictated && draft.later.is_empty();
            if again
                .decision
                .as_ref()
                .is_ok_and(|drafts| drafts.iter().all(|it| is_own(it) && !is_cancellation(it)))
            {
                attempt = again;
            }
        }
        if let Some(again) = self.on_the_list(said, items, last, &attempt, pace)? {
            attempt = again;
        }
        if !self.is_settled(&attempt, said) {
            let is_no_command =
                attempt.decision.as_ref().is_ok_and(|it| it.iter().all(|it| it.is_guess))
                    || attempt.decision.is_err();
            if let Some(drafts) =
                self.follow_up(last, said).another_item(items).filter(|_| is_no_command)
            {
                attempt.decision = Ok(drafts);
            }
        }
        let skills = self.knowledge.skills(said.acts);
        for draft in attempt.decision.iter_mut().flatten() {
            draft.is_guess |=
                dialogue.doubts_pronoun && has_pronoun && !draft.entry(skills).question;
            // "Add rope" and "clear the list" go on with the list that was named last.
            let list = last.drafts.last().and_then(|it| it.value("list", skills));
            let names_a_list = draft.value("list", skills).is_some()
                || items.iter().any(|it| it.word.is(CUES.shopping));
            if let Some(list) = list.filter(|_| !names_a_list && draft.targets.is_empty()) {
                draft.set("list", list.clone(), skills);
            }
            // "Pause it" goes on with the timer that was named last.
            let is_for_timer = |it: &Draft| it.entry(skills).action().is_about_timers();
            let timer = last.drafts.last().filter(|it| is_for_timer(it) && last.is_fresh);
            let is_unnamed = is_for_timer(draft)
                && draft.entry(skills).action() != Action::StartTimer
                && ["name", "start", "area"].iter().all(|it| draft.value(it, skills).is_none());
            if let Some(name) = timer.and_then(|it| it.value("name", skills)).filter(|_| is_unnamed)
            {
                draft.set("name", name.clone(), skills);
            }
        }
        Ok(attempt)
    }

    /// Right after talk of a list, "take the rice off" and "add soap" need not name it.
    fn on_the_list(
        &mut self,
        said: &Said,
        items: &[Item],
        last: &Last,
        first: &Attempt,
        pace: &mut Pace,
    ) -> Result<Option<Attempt>> {
        let has_list = |draft: &Draft, skills: &[Skill]| {
            draft.entry(skills).built_in && draft.entry(skills).slots.contains_key("list")
        };
        let was_list = last.drafts.iter().any(|it| has_list(it, self.knowledge.skills(said.acts)));
        let request = remarks::without(items).unwrap_or(items);
        let is_open = !self.is_settled(first, said) && !items.iter().any(|it| it.is(CUES.list));
        if !was_list || !last.is_fresh || !is_open {
            return Ok(None);
        }
        let request = &said.text[extent(request.iter().map(|item| &item.word))];
        for ending in CUES.list_endings {
            let text = format!("{request} {ending}");
            let again = self.attempt(&Said { text: &text, ..*said }, pace)?;
            let is_plain = |it: &Draft| {
                it.explained && !it.is_guess && has_list(it, self.knowledge.skills(said.acts))
            };
            if again.decision.as_ref().is_ok_and(|drafts| drafts.iter().all(is_plain)) {
                return Ok(Some(again));
            }
        }
        Ok(None)
    }

    fn follow_up<'a>(&'a self, last: &'a Last, said: &Said<'a>) -> FollowUp<'a> {
        FollowUp { last, skills: self.knowledge.skills(said.acts), setting: self.setting(said) }
    }

    /// Whether it can be carried out without any question.
    fn is_settled(&self, attempt: &Attempt, said: &Said) -> bool {
        let (skills, setting) = (self.knowledge.skills(said.acts), self.setting(said));
        let is_open =
            |draft: &Draft| draft.is_guess || dialogue::question(draft, skills, setting).is_some();
        attempt.decision.as_ref().is_ok_and(|drafts| !drafts.iter().any(is_open))
    }

    /// The request with "it" spelt out, if the last command was one of the owner's: after "start
    /// pump 2", both "stop it" and "stop" are "stop pump 2".
    fn with_subject(&self, said: &Said, items: &[Item], last: &Last) -> Option<String> {
        let earlier = Draft::innermost(&last.drafts).last().filter(|it| it.scope == Scope::Own)?;
        let entry = earlier.entry(self.knowledge.skills(said.acts));
        let picked = earlier.values.iter().find_map(|(at, filling)| {
            let (name, slot) = entry.slots.get_index(*at)?;
            let (name, value) = (spoken(name), filling.in_words(slot));
            match slot.kind {
                SlotType::Integer if slot.unit.is_none() => Some(format!("{name} {value}")),
                SlotType::List if entry.says(&[&value, &name]) || entry.says(&[&name]) => {
                    Some(format!("{} {value} {name}", CUES.definite_article))
                }
                SlotType::List => Some(format!("{} {value}", CUES.definite_article)),
                _ => None,
            }
        });
        let by_key =
            || Some(format!("{} {}", CUES.definite_article, entry.spoken_key().split_once(' ')?.1));
        let subject = picked.or_else(by_key).filter(|_| entry.steps.is_empty())?;
        let place = match (clauses::pronoun(items), clauses::trimmed(items)) {
            (Some(at), _) => items[at].word.span.clone(),
            (None, [verb]) if verb.is(CUES.command_verbs) => verb.word.span.end..verb.word.span.end,
            _ => return None,
        };
        Some(format!(
            "{} {subject}{}",
            said.text[..place.start].trim_end(),
            &said.text[place.end..]
        ))
    }

    /// Reads a text by itself.
    pub(super) fn attempt(&mut self, said: &Said, pace: &mut Pace) -> Result<Attempt> {
        let items = reading::items(
            self.knowledge.skills(said.acts),
            &self.models,
            self.setting(said),
            pace,
        )?;
        self.attempt_on(said, &items, &Ids::new(), pace)
    }

    fn attempt_on(
        &mut self,
        said: &Said,
        items: &[Item],
        recent: &Ids,
        pace: &mut Pace,
    ) -> Result<Attempt> {
        let mut decider = Decider {
            skills: self.knowledge.skills(said.acts),
            models: &self.models,
            settings: &self.settings,
            setting: Setting {
                text: said.text,
                home: &self.home,
                here: said.area,
                acts: said.acts,
            },
            recent: recent.clone(),
            checker: self.checker.as_ref(),
            sentence: said.text,
            aside: None,
            context: &mut self.context,
            pace,
            candidates: Vec::new(),
        };
        let decision = decider.decide(items)?;
        Ok(Attempt { decision, candidates: decider.candidates, aside: decider.aside })
    }

    /// Notes in `dialogue` what the next words may refer to.
    fn verdict(
        &mut self,
        mut drafts: Vec<Draft>,
        said: &Said,
        dialogue: &mut Dialogue,
    ) -> Result<Verdict, Reason> {
        let (skills, setting) = (self.knowledge.skills(said.acts), self.setting(said));
        if !said.acts && drafts.iter().any(|draft| self.knowledge.needs_say(draft)) {
            return Err(Reason::OnlyOnSay);
        }
        if let Some(question) = drafts.iter().find_map(|it| dialogue::question(it, skills, setting))
        {
            let choices = dialogue::choices(&drafts, skills, setting);
            (dialogue.open, dialogue.last.is_fresh) = (drafts, false);
            return Ok(Verdict::Clarify(question, choices));
        }
        for draft in drafts.iter_mut().filter(|it| it.entry(skills).action() == Action::Help) {
            let own =
                skills.iter().flat_map(|skill| &skill.catalogue.entries).filter(|it| !it.built_in);
            let labels = own.take(MAX_NAMED_ABILITIES).map(|entry| entry.ability());
            draft.set("own", labels.collect::<Value>().into(), skills);
        }
        let intents = self.intents(drafts.clone(), said)?;
        dialogue.note_command(&drafts, skills);
        if !drafts.iter().any(|it| it.is_guess) || self.is_remembered(&dialogue.said, &intents) {
            return Ok(Verdict::Intents(intents));
        }
        // A guess that would be carried out waits at the gate.
        dialogue.open = if said.acts { Vec::new() } else { drafts };
        Ok(Verdict::Guess(intents))
    }

    /// Complete drafts as intents, without what should stay on, and marked where they are guarded.
    pub(super) fn intents(
        &self,
        mut drafts: Vec<Draft>,
        said: &Said,
    ) -> Result<Vec<Intent>, Reason> {
        drafts.iter_mut().try_for_each(|draft| draft.spare(&self.home))?;
        let (skills, home) = (self.knowledge.skills(said.acts), &self.home);
        let drafts = drafts.into_iter().flat_map(|draft| draft.finished(skills, home));
        let mut intents: Vec<_> = drafts.map(|draft| draft.intent(skills, home)).collect();
        // A routine's steps have a limit of their own, and so has a list of things to note down.
        let is_own_limit = |it: &Intent| it.is_step || said.acts && it.is_for_notebook();
        let most = if intents.iter().any(is_own_limit) {
            decide::MAX_INTENTS
        } else {
            decide::MAX_CLAUSES
        };
        if intents.len() > most {
            return Err(Reason::TooManyParts(most));
        }
        self.home.home.mark(&mut intents, said.area);
        Ok(intents)
    }
}
