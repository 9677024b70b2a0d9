//! When a command is to start and to end.

use super::{Token, grammar::trimmed};
use crate::home::{Period, When};
use crate::language::{CUES, Duration, LANGUAGE};

/// "On Mondays and Fridays at half past 7 in the evening" has no more.
const MAX_TIME_TOKENS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Time {
    After(Duration),
    At(When),
}

impl Time {
    /// The period that ends so.
    pub fn period(self) -> Period {
        match self {
            Self::After(length) => Period { seconds: length.seconds(), ..Period::default() },
            Self::At(when) => Period { until: Some(when), ..Period::default() },
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Timing {
    pub start: Option<Time>,
    /// When it is taken back. A duration counts from the start.
    pub end: Option<Time>,
    /// It was carried out just before, and only gets its end now.
    pub has_begun: bool,
    /// The words for all that waits for `start`, for a caller that reads them when they are due.
    pub command: Option<String>,
}

impl Timing {
    pub fn is_set(&self) -> bool {
        self.start.or(self.end).is_some()
    }

    /// An end at a time of day can't wait for a start.
    pub fn is_possible(&self) -> bool {
        !matches!((self.start, self.end), (Some(_), Some(Time::At(_))))
    }
}

/// A delay or a time of day, if the tokens are one and no more.
pub fn time_of(tokens: &[Token]) -> Option<Time> {
    delay_of(tokens).map(Time::After).or_else(|| when_of(tokens).map(Time::At))
}

/// Right after "set an alarm", there is "for 7" and "for ten minutes" too.
pub fn loose_time_of(tokens: &[Token]) -> Option<Time> {
    let is_led = tokens.first()?.is(CUES.period_leads);
    let after_lead = || delay_of(&tokens[1..]).map(Time::After);
    let loose = || period_of(tokens).or_else(after_lead).or_else(|| hour_of(tokens).map(Time::At));
    time_of(tokens).or_else(|| is_led.then(loose)?)
}

/// The time, if the tokens are one and no more.
pub fn when_of(tokens: &[Token]) -> Option<When> {
    let words: Vec<_> = tokens.iter().flat_map(|token| token.word.text.split(' ')).collect();
    LANGUAGE.when_at(&words).filter(|(_, length)| *length == words.len()).map(|(when, _)| when)
}

/// The same where a bare number can only be an hour, as in "an alarm for 7".
pub fn hour_of(tokens: &[Token]) -> Option<When> {
    let start =
        tokens.iter().take_while(|token| token.is(CUES.period_leads) || token.is(CUES.to)).count();
    let words = tokens[start..].iter().flat_map(|token| token.word.text.split(' '));
    let words: Vec<_> = [CUES.at].into_iter().chain(words).collect();
    let as_hour = LANGUAGE.when_at(&words).filter(|(_, length)| *length == words.len());
    when_of(tokens).or(as_hour.map(|(when, _)| when))
}

/// "In ten minutes" or "ten minutes from now", and no more.
pub fn delay_of(tokens: &[Token]) -> Option<Duration> {
    let at = tokens.iter().position(|token| token.duration().is_some())?;
    let (before, after) = (&tokens[..at], &tokens[at + 1..]);
    let is_marked = before.first().is_some_and(|it| it.is(CUES.delay_leads)) || !after.is_empty();
    let is_whole = before.iter().all(|it| it.is(CUES.delay_leads) || it.is(CUES.approximations))
        && after.iter().all(|it| it.is(CUES.delay_tails));
    tokens[at].duration().filter(|_| is_marked && is_whole)
}

/// "For ten minutes" or "until 7", and no more.
pub fn period_of(tokens: &[Token]) -> Option<Time> {
    match tokens {
        [lead, time @ ..] if lead.is(CUES.until) => hour_of(time).map(Time::At),
        [lead, between @ .., length] if lead.is(CUES.period_leads) => {
            let is_whole = between.iter().all(|token| token.is(CUES.approximations));
            length.duration().filter(|_| is_whole).map(Time::After)
        }
        _ => None,
    }
}

/// The longest stretch at the start that `read` takes, and the tokens after it.
pub fn leading<T>(tokens: &[Token], read: impl Fn(&[Token]) -> Option<T>) -> Option<(T, &[Token])> {
    let mut lengths = (1..=tokens.len().min(MAX_TIME_TOKENS)).rev();
    lengths.find_map(|length| Some((read(&tokens[..length])?, &tokens[length..])))
}

/// The longest stretch at the end that `read` takes, and the tokens before it.
pub fn trailing<T>(
    tokens: &[Token],
    read: impl Fn(&[Token]) -> Option<T>,
) -> Option<(T, &[Token])> {
    let mut starts = tokens.len().saturating_sub(MAX_TIME_TOKENS)..tokens.len();
    starts.find_map(|start| Some((read(&tokens[start..])?, &tokens[..start])))
}

/// Takes the time off a command. A part of it may stand at each end: "tomorrow, … at 7".
fn split_when(tokens: &[Token]) -> Option<(When, &[Token])> {
    let (first, rest) =
        leading(tokens, when_of).map_or((None, tokens), |(it, rest)| (Some(it), rest));
    let Some((last, command)) = trailing(rest, when_of) else { return Some((first?, rest)) };
    // In "turn the heating on tomorrow", the "on" is the command's.
    let has_own_verb =
        command.iter().any(|it| it.is(CUES.command_verbs) && !it.is(CUES.switching_verbs));
    let lacks_state = !has_own_verb && !command.iter().any(|token| token.is(CUES.on_off));
    let keeps_on = rest[command.len()].is(CUES.on) && lacks_state;
    let when = first.map_or(Some(last), |first| first.joined(last))?;
    Some((when, &rest[..command.len() + usize::from(keeps_on)]))
}

/// Takes off how long a command is to hold.
pub fn split_period(tokens: &[Token]) -> Option<(Time, &[Token])> {
    let (end, command) = trailing(tokens, period_of).or_else(|| leading(tokens, period_of))?;
    Some((end, trimmed(command)))
}

/// Takes off when a command is to start. A period may follow that, and stays with the command.
/// A time of day counts only `by_clock`.
pub fn split_start(tokens: &[Token], by_clock: bool) -> Option<(Time, Vec<Token>)> {
    let split = |tokens| {
        let delay = trailing(tokens, delay_of).or_else(|| leading(tokens, delay_of));
        let delay = delay.map(|(delay, rest)| (Time::After(delay), trimmed(rest)));
        let when = || {
            split_when(tokens).filter(|_| by_clock).map(|(it, rest)| (Time::At(it), trimmed(rest)))
        };
        delay.or_else(when).filter(|(_, rest)| !rest.is_empty())
    };
    let before_period = trailing(tokens, period_of).map(|(_, before)| before).filter(|_| by_clock);
    // The time in "until 8:15" is no start.
    let before = before_period.unwrap_or(tokens);
    let (timing, rest) = split(before)?;
    Some((timing, [rest, &tokens[before.len()..]].concat()))
}
