//! When a command is to start and to end: the words for that, and the timers that they come to.

use super::catalogue::DICTATED;
use super::clauses::{self, trimmed};
use super::draft::Draft;
use super::learn::Scope;
use super::mentions::{Item, Mark};
use super::skill::Skill;
use crate::home::{Action, Period, When};
use crate::language::{CUES, Duration, LANGUAGE, Quantity};

/// "On Mondays and Fridays at half past 7 in the evening" has no more.
const MAX_TIME_ITEMS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    After(Duration),
    At(When),
}

impl Timing {
    /// The period that ends so.
    pub fn period(self) -> Period {
        match self {
            Self::After(length) => Period { seconds: length.seconds(), ..Period::default() },
            Self::At(when) => Period { until: Some(when), ..Period::default() },
        }
    }
}

/// Commands with their times.
#[derive(Clone, Default)]
pub struct Timed {
    pub commands: Vec<Draft>,
    pub start: Option<Timing>,
    /// When they are taken back. A duration counts from the start.
    pub end: Option<Timing>,
}

impl Timed {
    /// None if the drafts have several starts.
    pub fn of(drafts: &[Draft], skills: &[Skill]) -> Option<Self> {
        let end = Draft::innermost(drafts).find_map(|draft| draft.period);
        match drafts {
            [timer] if !timer.later.is_empty() => {
                Some(Self { commands: timer.later.clone(), start: timer.timing(skills), end })
            }
            _ if drafts.iter().any(|draft| !draft.later.is_empty()) => None,
            _ => Some(Self { commands: drafts.to_vec(), start: None, end }),
        }
    }

    /// The commands, or their timer. None if the two times don't go together.
    pub fn drafts(self, skills: &[Skill]) -> Option<Vec<Draft>> {
        let lasting = |command| Draft { period: self.end, has_begun: false, ..command };
        let commands = self.commands.into_iter().map(lasting).collect();
        match (self.start, self.end) {
            (None, _) => Some(commands),
            (Some(_), Some(Timing::At(_))) => None,
            (Some(start), _) => Some(vec![Draft::waiting(commands, start, skills)]),
        }
    }
}

impl Draft {
    /// A timer that holds commands. It needs no catalogue, so it serves without any devices.
    fn waiting(later: Vec<Self>, timing: Timing, skills: &[Skill]) -> Self {
        let action =
            if matches!(timing, Timing::At(_)) { Action::Schedule } else { Action::StartTimer };
        let entry = DICTATED.number_of(&action).expect("it is built in");
        let mut timer = Self {
            confidence: later.iter().map(|draft| draft.confidence).fold(1.0, f32::min),
            is_guess: later.iter().any(|draft| draft.is_guess),
            later,
            ..Self::empty(Scope::Dictated, entry)
        };
        timer.set_timing(timing, skills);
        timer
    }

    /// Whether it is a command for devices that a period can take back.
    pub fn can_last(&self, skills: &[Skill]) -> bool {
        let entry = self.entry(skills);
        let has_own_end = self.missing(entry).is_some() || entry.action() == Action::StopMoving;
        entry.built_in && !entry.question && !self.targets.is_empty() && !has_own_end
    }

    /// Of a timer, a schedule or a reminder.
    pub fn timing(&self, skills: &[Skill]) -> Option<Timing> {
        let is_timer = matches!(self.entry(skills).action(), Action::StartTimer | Action::Remind);
        let duration = self.values.values().find_map(|value| value.duration()).filter(|_| is_timer);
        self.when.map(Timing::At).or(duration.map(Timing::After))
    }

    pub fn set_timing(&mut self, timing: Timing, skills: &[Skill]) {
        self.values.retain(|_, value| value.duration().is_none());
        self.when = None;
        match timing {
            Timing::At(when) => self.when = Some(when),
            Timing::After(duration) => self.set("duration", duration.into(), skills),
        }
    }
}

/// The time, if the items are one and no more.
pub fn when_of(items: &[Item]) -> Option<When> {
    let words: Vec<_> = items.iter().flat_map(|item| item.word.text.split(' ')).collect();
    LANGUAGE.when_at(&words).filter(|(_, length)| *length == words.len()).map(|(when, _)| when)
}

/// The same where a bare number can only be an hour, as in "an alarm for 7".
pub fn hour_of(items: &[Item]) -> Option<When> {
    let start =
        items.iter().take_while(|item| item.is(CUES.period_leads) || item.is(CUES.to)).count();
    let words = items[start..].iter().flat_map(|item| item.word.text.split(' '));
    let words: Vec<_> = [CUES.at].into_iter().chain(words).collect();
    let as_hour = LANGUAGE.when_at(&words).filter(|(_, length)| *length == words.len());
    when_of(items).or(as_hour.map(|(when, _)| when))
}

pub fn duration_of(item: &Item) -> Option<Duration> {
    if let Mark::Quantity(Quantity::Duration(duration)) = item.mark { Some(duration) } else { None }
}

/// "In ten minutes" or "ten minutes from now", and no more.
pub fn delay_of(items: &[Item]) -> Option<Duration> {
    let at = items.iter().position(|item| duration_of(item).is_some())?;
    let (before, after) = (&items[..at], &items[at + 1..]);
    let is_marked = before.first().is_some_and(|it| it.is(CUES.delay_leads)) || !after.is_empty();
    let is_whole = before.iter().all(|it| it.is(CUES.delay_leads) || it.is(CUES.approximations))
        && after.iter().all(|it| it.is(CUES.delay_tails));
    duration_of(&items[at]).filter(|_| is_marked && is_whole)
}

/// "For ten minutes" or "until 7", and no more.
pub fn period_of(items: &[Item]) -> Option<Timing> {
    match items {
        [lead, time @ ..] if lead.is(CUES.until) => hour_of(time).map(Timing::At),
        [lead, between @ .., length] if lead.is(CUES.period_leads) => {
            let is_whole = between.iter().all(|item| item.is(CUES.approximations));
            duration_of(length).filter(|_| is_whole).map(Timing::After)
        }
        _ => None,
    }
}

/// The longest stretch at the start that `read` takes, and the items after it.
pub fn leading<T>(items: &[Item], read: impl Fn(&[Item]) -> Option<T>) -> Option<(T, &[Item])> {
    let mut lengths = (1..=items.len().min(MAX_TIME_ITEMS)).rev();
    lengths.find_map(|length| Some((read(&items[..length])?, &items[length..])))
}

/// The longest stretch at the end that `read` takes, and the items before it.
pub fn trailing<T>(items: &[Item], read: impl Fn(&[Item]) -> Option<T>) -> Option<(T, &[Item])> {
    let mut starts = items.len().saturating_sub(MAX_TIME_ITEMS)..items.len();
    starts.find_map(|start| Some((read(&items[start..])?, &items[..start])))
}

/// Takes the time off a command. A part of it may stand at each end: "tomorrow, … at 7".
fn split_when(items: &[Item]) -> Option<(When, &[Item])> {
    let (first, rest) =
        leading(items, when_of).map_or((None, items), |(it, rest)| (Some(it), rest));
    let Some((last, command)) = trailing(rest, when_of) else { return Some((first?, rest)) };
    // In "turn the heating on tomorrow", the "on" is the command's.
    let has_own_verb =
        command.iter().any(|it| it.is(CUES.command_verbs) && !it.is(CUES.switching_verbs));
    let lacks_state = !has_own_verb && !command.iter().any(|item| item.is(CUES.on_off));
    let keeps_on = rest[command.len()].is(CUES.on) && lacks_state;
    let when = first.map_or(Some(last), |first| first.joined(last))?;
    Some((when, &rest[..command.len() + usize::from(keeps_on)]))
}

/// Takes off how long a command is to hold.
pub fn split_period(items: &[Item]) -> Option<(Timing, &[Item])> {
    let (end, command) = trailing(items, period_of).or_else(|| leading(items, period_of))?;
    Some((end, trimmed(command)))
}

/// Takes off when a command is to start. A period may follow that, and stays with the command.
/// A time of day counts only `by_clock`.
pub fn split_start(items: &[Item], by_clock: bool) -> Option<(Timing, Vec<Item>)> {
    let split = |items| {
        let delay = clauses::delay(items).map(|(delay, rest)| (Timing::After(delay), rest));
        let when = || {
            split_when(items).filter(|_| by_clock).map(|(it, rest)| (Timing::At(it), trimmed(rest)))
        };
        delay.or_else(when).filter(|(_, rest)| !rest.is_empty())
    };
    let before_period = trailing(items, period_of).map(|(_, before)| before).filter(|_| by_clock);
    // The time in "until 8:15" is no start.
    let before = before_period.unwrap_or(items);
    let (timing, rest) = split(before)?;
    Some((timing, [rest, &items[before.len()..]].concat()))
}
