//! The last command at another time: "make that twenty", "no, tomorrow", "just for ten minutes".

use super::{Tone, only_asked, targets::retargeted, undo};
use crate::home::Action;
use crate::language::{CUES, Quantity, text::listed};
use crate::understand::read::times::{self, Time, Timing};
use crate::understand::read::{Entity, Token};
use crate::understand::{Setting, candidate::Candidate};

pub fn retimed(tokens: &[Token], tone: Tone, setting: Setting) -> Option<Vec<Candidate>> {
    if !setting.acts || only_asked(setting) || !setting.memory.is_fresh {
        return None;
    }
    let mut commands = setting.memory.commands.clone();
    let Timing { mut start, mut end, .. } = commands[0].timing;
    let length = commands[0].value("duration").and_then(|it| it.duration());
    let length = length.filter(|_| commands[0].action() == Action::StartTimer);
    if let Some(Time::After(_)) = length.map(Time::After).or(start).or(end)
        && let Some(extension) = extension(tokens, setting)
    {
        return Some(vec![extension]);
    }
    // "And at 9" is another time, and a bare "five" can only be a better one.
    let adds = tone.extends && tokens.len() > 1;
    let replaced = |only_timers| undo(only_timers, setting).filter(|_| !adds);
    let only_switches =
        commands.iter().all(|it| matches!(it.action(), Action::TurnOn | Action::TurnOff));
    let (period, is_tied) =
        (times::period_of(tokens).filter(|_| only_switches), tone.corrects || tone.extends);
    let undo = match (length, start, end) {
        (Some(old), ..) => {
            let Time::After(length) = revised(Time::After(old), tokens)? else { return None };
            commands[0].set("duration", length);
            replaced(true)
        }
        _ if period.is_some() => {
            start.or(std::mem::replace(&mut end, period)).and(undo(true, setting))
        }
        (_, Some(old), _) => {
            let (time, names) = times::trailing(tokens, |it| revised(old, it))?;
            if !names.is_empty() {
                let is_led = tokens[names.len()].entity == Entity::Word;
                commands =
                    vec![retargeted(&commands[0], names, setting).filter(|_| is_tied && is_led)?];
            }
            start = Some(time);
            replaced(true)
        }
        (_, None, Some(old)) if only_switches => {
            end = Some(revised(old, tokens)?);
            undo(true, setting)
        }
        (_, None, None) if is_tied => {
            start = Some(times::time_of(tokens)?);
            replaced(false)
        }
        _ => return None,
    };
    // What has been done already is not done again for the sake of its end.
    let timing =
        Timing { start, end, has_begun: start.is_none() && length.is_none(), command: None };
    let commands = commands.into_iter().map(|it| Candidate { timing: timing.clone(), ..it });
    timing.is_possible().then(|| undo.into_iter().chain(commands).collect())
}

/// "Five more minutes" adds to what is left, where "five minutes" would take its place.
fn extension(tokens: &[Token], setting: Setting) -> Option<Candidate> {
    let mut words = tokens.iter().flat_map(|token| token.word.text.split(' '));
    let rest = tokens.iter().filter(|it| !it.is(CUES.additions) && !it.is(CUES.period_leads));
    let [length] = Vec::from_iter(rest)[..] else { return None };
    let mut candidate = setting.candidate_for(&Action::IncreaseTimer)?;
    candidate.set("duration", length.duration()?);
    words.any(|word| listed(CUES.additions, word)).then_some(candidate)
}

/// The time that the tokens give in place of an old one, if they give nothing else.
fn revised(old: Time, tokens: &[Token]) -> Option<Time> {
    let bare = &tokens
        [tokens.iter().take_while(|it| it.is(CUES.to) || it.is(CUES.period_leads)).count()..];
    let amount = match (bare, old) {
        (
            [Token { entity: Entity::Quantity(Quantity::Duration(duration)), .. }],
            Time::After(_),
        ) => Some(*duration),
        (
            [Token { entity: Entity::Quantity(Quantity::Number(number, None)), .. }],
            Time::After(old),
        ) => Some(old.with_amount(*number)),
        _ => times::delay_of(tokens),
    };
    let when = || match old {
        Time::At(old) => times::hour_of(tokens).map(|new| old.revised(new)),
        Time::After(_) => times::when_of(tokens),
    };
    amount.map(Time::After).or_else(|| when().map(Time::At))
}
