//! A command may come with a delay, a time or a period. That is taken off, and the rest is read as any other.

use super::{Command, follow_up, routines};
use crate::engine::Pace;
use crate::home::Action;
use crate::language::{CUES, Quantity, Reason, Word, words};
use crate::understand::candidate::Candidate;
use crate::understand::catalogue::SlotType;
use crate::understand::learn::Scope;
use crate::understand::read::times::{self, Time, Timing};
use crate::understand::read::{Entity, Tag, Token, span};
use crate::understand::{Parser, Setting};
use anyhow::Result;

/// With more confidence than this in some candidate, words look like a command.
pub const ATTEMPT: f32 = 0.1;

pub struct Timed {
    pub command: Command,
    /// Whose catalogue it is most like.
    pub scope: Scope,
    /// Its tokens without those for its times.
    pub tokens: Vec<Token>,
}

impl Parser {
    /// `said` is the clause as it was said. What looks like a time may also be a part of the command.
    pub(super) fn timed(
        &self,
        tokens: &[Token],
        said: &[Word],
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Timed> {
        let mut refusal = None;
        for (timing, rest) in timings(tokens, setting) {
            let mut timed = self.untimed(&rest, &words_of(&rest, setting.text), setting, pace)?;
            let fits = |it: &Candidate| {
                timing.start.is_none_or(|start| can_wait(it, start, tokens))
                    && (timing.end.is_none() || it.can_last())
            };
            let is_understood = timed.command.confidence() > ATTEMPT;
            if is_understood && fits(&timed.command.candidates[0]) {
                if !timing.is_possible() {
                    timed.command = Command::only(Err(Reason::OtherTime), &timed.command.heard);
                }
                timed.command.candidates.retain(fits);
                timed.command.candidates.iter_mut().for_each(|it| it.timing = timing.clone());
                return Ok(timed);
            }
            refusal = match timing.start {
                Some(_) if !is_understood => timed.command.reason.or(Some(Reason::NoMatch)),
                Some(Time::After(_)) => Some(Reason::UnclearDelay),
                _ => refusal,
            };
        }
        let mut whole = self.untimed(tokens, said, setting, pace)?;
        if matches!(whole.command.reason, Some(Reason::UnusedValue(_) | Reason::OtherTime)) {
            whole.command.reason = refusal.or(whole.command.reason);
        }
        Ok(whole)
    }

    fn untimed(
        &self,
        tokens: &[Token],
        said: &[Word],
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Timed> {
        let (command, scope) =
            match routines::named(said, setting).or_else(|| follow_up::step(tokens, setting)) {
                Some(one) => {
                    (Command::only(Ok(one.clone()), &setting.text[span(tokens)]), one.intent.scope)
                }
                None => self
                    .rank(tokens, said, setting, pace)
                    .map(|it| (it.command, it.recogniser.scope))?,
            };
        Ok(Timed { command, scope, tokens: tokens.into() })
    }
}

/// The words of the request that some tokens were made from.
pub fn words_of(tokens: &[Token], text: &str) -> Vec<Word> {
    let (all, mut spans) = (words(text), Vec::from_iter(tokens.iter().map(|it| &it.word.span)));
    spans.dedup();
    let within = |span: &std::ops::Range<usize>| {
        Vec::from_iter(all.iter().filter(|it| span.contains(&it.span.start)))
    };
    spans.into_iter().flat_map(within).cloned().collect()
}

/// The ways to take times off a clause, each with the tokens that it leaves. The one that takes most comes first.
pub fn timings(tokens: &[Token], setting: Setting) -> Vec<(Timing, Vec<Token>)> {
    // "Set it at six to 20 degrees" has its time in the middle.
    let lead = tokens.iter().take_while(|it| it.tag() == Tag::Time).count();
    let (inner, others): (Vec<_>, Vec<_>) =
        tokens[lead..].iter().cloned().partition(|it| it.tag() == Tag::Time);
    let started = times::split_start(tokens, setting.acts)
        .or_else(|| times::split_start(&[&tokens[..lead], &others, &inner].concat(), setting.acts));
    let (start, rest) = started.map_or((None, tokens.into()), |(start, rest)| (Some(start), rest));
    let may_last =
        setting.acts && setting.home.has_devices() && !rest.iter().any(|it| it.is(CUES.timers));
    let lasting = times::split_period(&rest).filter(|(_, command)| may_last && !command.is_empty());
    let lasting = lasting.map(|(end, command)| {
        (Timing { start, end: Some(end), ..Timing::default() }, command.into())
    });
    lasting
        .into_iter()
        .chain(start.map(|_| (Timing { start, ..Timing::default() }, rest.clone())))
        .collect()
}

/// Whether it can be carried out later, and would not rather take the words for that time as its own.
pub fn can_wait(candidate: &Candidate, start: Time, clause: &[Token]) -> bool {
    let (intent, action) = (&candidate.intent, candidate.action());
    let last = candidate.words.all.last();
    let trails = last.zip(clause.last()).is_some_and(|(own, last)| own.word.span != last.word.span);
    let ends_in_text = trails && last.is_some_and(|it| candidate.quotes(it));
    let is_open = |wanted: &[SlotType]| {
        let mut slots = intent.slots.values().enumerate();
        slots.any(|(at, slot)| wanted.contains(&slot.kind) && !candidate.values.contains_key(&at))
    };
    let ends_in_number =
        matches!(clause, [.., Token { entity: Entity::Quantity(Quantity::Number(..)), .. }]);
    let may_be_value = ends_in_number
        && intent.says(&[CUES.at])
        && is_open(&[SlotType::Integer, SlotType::Number]);
    let is_own_time = match start {
        Time::At(when) if intent.built_in => ends_in_text && when.minute.is_none(),
        _ if intent.built_in => false,
        Time::After(_) => ends_in_text || intent.habits.has_periods,
        Time::At(_) => {
            ends_in_text
                || intent.habits.has_times
                || is_open(&[SlotType::Time, SlotType::Date])
                || may_be_value
        }
    };
    let is_instant = intent.question
        || !intent.built_in && intent.habits.asks
        || action.is_about_timers()
        || action.is_piwits_own() && action != Action::ClearList;
    !is_instant && !is_own_time && candidate.missing().is_none()
}
