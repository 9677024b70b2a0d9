//! Fragments that go on from the session's last command: "a bit more", "and the hall", "make that 30".
//!
//! Such a fragment says nothing but a step, a device, a value or a time. It is laid over the last
//! command, so it needs no classifier.

mod steps;
mod targets;
mod times;
mod values;

pub use steps::step;

use super::{Proposal, Request, aim::take_tagged_text, dictation};
use crate::engine::Pace;
use crate::home::Action;
use crate::language::{CUES, PHRASES};
use crate::understand::candidate::Candidate;
use crate::understand::doubt::Doubt;
use crate::understand::learn::Scope;
use crate::understand::read::{Entity, Reading, Token, clauses, grammar, span};
use crate::understand::{Parser, Setting};
use anyhow::Result;
use serde_json::Value;

/// "And two large tins of tomatoes" has no more.
const MAX_ITEM_WORDS: usize = 8;

/// How the words around a fragment tie it to the last command.
#[derive(Clone, Copy, Default)]
struct Tone {
    corrects: bool,
    extends: bool,
}

pub fn propose(_: &Parser, request: &Request, _: &mut Pace) -> Result<Option<Proposal>> {
    let wider = || beside_asides(&request.read_as(Reading::Wide)?, read);
    Ok(beside_asides(request, read).or_else(|| request.clauses.is_empty().then(wider)?))
}

/// "And butter", after something was put on a list or taken off it. It comes last, since most words could be an item.
pub fn another_item(_: &Parser, request: &Request, _: &mut Pace) -> Result<Option<Proposal>> {
    let read = |tokens: &[Token], setting: Setting| {
        let (rest, tone) = peeled(tokens);
        item(rest, tone, setting)
    };
    Ok(beside_asides(request, read))
}

/// Reads all the words, or else the one clause with as much as can be read of what leads up to it.
fn beside_asides(
    request: &Request,
    read: impl Fn(&[Token], Setting) -> Option<Vec<Candidate>>,
) -> Option<Proposal> {
    let Request { tokens, clauses, setting, asides } = request;
    let without_asides = || {
        let [clause] = &clauses[..] else { return None };
        let names_another = !clauses::last_names(&tokens[..clause.place.start]).is_empty();
        let mut starts = (0..=clause.place.start).filter(|_| !names_another && !asides.withdraws);
        let mut all = starts.find_map(|start| read(&tokens[start..clause.place.end], *setting))?;
        all.iter_mut()
            .filter(|it| it.action() != Action::Undo)
            .for_each(|it| request.note_asides(it));
        Some(all)
    };
    read(tokens, *setting).or_else(without_asides).map(|all| Proposal::only(Ok(all), *setting))
}

/// None if the words are no fragment, or don't fit the last command.
pub fn read(tokens: &[Token], setting: Setting) -> Option<Vec<Candidate>> {
    let (mut tone, mut rest, memory) = (Tone::default(), tokens, setting.memory);
    loop {
        if let Some(all) = set_phrase(rest, setting) {
            return Some(all);
        }
        let Some(inner) = peel(rest, &mut tone) else { break };
        rest = inner;
    }
    let rest = without_rejected(rest, &mut tone);
    let first = memory.commands.first()?;
    let has_one_time = memory.commands.iter().all(|it| it.timing.start == first.timing.start);
    if rest.is_empty() || tone.corrects && !memory.is_fresh || !has_one_time {
        return None;
    }
    // After a list, "and coffee" is no command for the coffee machine.
    let as_item = || item(rest, tone, setting).filter(|_| clauses::only_names(rest));
    let mut all = times::retimed(rest, tone, setting)
        .or_else(|| changed(rest, tone, setting))
        .or_else(as_item)?;
    // "And the hall" may go on from what was missed, rather than from the command before that.
    all.iter_mut().for_each(|it| it.doubt_if(!memory.is_fresh, Doubt::StaleContext));
    Some(all)
}

/// "The same in the hall", right after another command of the sentence.
pub fn same_again(tokens: &[Token], setting: Setting) -> Option<Candidate> {
    targets::retargeted(setting.memory.commands.last()?, peeled(tokens).0, setting)
        .filter(|_| peeled(tokens).1.extends || clauses::only_names(tokens))
}

/// A step, a repeat or a cancellation.
fn set_phrase(tokens: &[Token], setting: Setting) -> Option<Vec<Candidate>> {
    let (phrases, commands, is_fresh) =
        (&PHRASES.follow_up, &setting.memory.commands, setting.memory.is_fresh);
    if phrases.cancel.is(tokens) {
        let has_timer = commands
            .iter()
            .any(|it| it.timing.start.is_some() || it.action() == Action::StartTimer);
        let only_timers = has_timer
            && commands.iter().all(|it| it.timing.start.is_some() || it.timing.end.is_none());
        return Some(vec![
            undo(only_timers, setting).filter(|_| is_fresh && !only_asked(setting))?,
        ]);
    }
    if let Some(undo) = undo(false, setting).filter(|it| it.intent.fragments.is(tokens)) {
        return Some(vec![undo]);
    }
    let has_read_schedule =
        is_fresh && commands.iter().any(|it| it.action() == Action::ListScheduled);
    if has_read_schedule
        && tokens.iter().any(Token::is_one)
        && let Some(removal) = dictation::removal(tokens, setting)
    {
        return Some(vec![removal]);
    }
    if phrases.again.is(tokens) && !commands.is_empty() {
        let again = |mut it: Candidate| {
            // After "down by two", "one more" may be one degree or two.
            let has_size = it.action() == Action::SetTemperatureRelative && !it.values.is_empty();
            it.doubt_if(tokens[0].is_one() && has_size, Doubt::Ambiguous);
            it.doubt_if(!is_fresh, Doubt::StaleContext);
            it.timing.has_begun = false;
            it
        };
        return Some(commands.iter().cloned().map(again).collect());
    }
    Some(vec![step(tokens, setting).or_else(|| steps::onward(tokens, setting))?])
}

fn only_asked(setting: Setting) -> bool {
    setting.memory.commands.iter().all(|it| it.intent.question)
}

/// Only piwit itself can take something back.
fn undo(only_timers: bool, setting: Setting) -> Option<Candidate> {
    let mut undo = setting.candidate_for(&Action::Undo).filter(|_| setting.acts)?;
    if only_timers {
        undo.set("only_timers", Value::from(true));
    }
    Some(undo)
}

/// The last command for other devices, with other values, or both.
fn changed(tokens: &[Token], tone: Tone, setting: Setting) -> Option<Vec<Candidate>> {
    let (first, others) = setting.memory.commands.split_first()?;
    let has_timer = first.timing.is_set();
    if others.iter().any(|it| it.intent.key != first.intent.key) || has_timer && !setting.acts {
        return None;
    }
    let is_tied = tone.corrects || tone.extends;
    let (mut command, is_for_another) = match values::revalued(first, tokens, is_tied, setting) {
        Some(revalued) => revalued,
        None if is_tied => (targets::retargeted(first, tokens, setting)?, true),
        None => return None,
    };
    command.timing = super::Timing { has_begun: false, command: None, ..first.timing.clone() };
    let replaces = !tone.extends && setting.memory.is_fresh && !only_asked(setting);
    let undo = match (is_for_another, has_timer) {
        (true, _) if replaces && tone.corrects => undo(false, setting),
        (_, true) if replaces => undo(true, setting),
        _ => None,
    };
    Some(undo.into_iter().chain([command]).collect())
}

fn item(tokens: &[Token], tone: Tone, setting: Setting) -> Option<Vec<Candidate>> {
    let mut command = setting.memory.commands.last().filter(|_| setting.memory.is_fresh)?.clone();
    let said = grammar::unnamed(tokens);
    let is_sentence = PHRASES
        .question
        .starting(&said)
        .or(PHRASES.negation.find(&said).map(|it| it.end))
        .is_some()
        || [CUES.command_verbs, CUES.subjects, CUES.pronouns, CUES.auxiliaries]
            .iter()
            .any(|list| tokens.iter().any(|it| it.is(list)));
    let is_fit = (tone.extends || tone.corrects)
        && !is_sentence
        && (1..=MAX_ITEM_WORDS).contains(&tokens.len());
    if !is_fit || command.intent.scope != Scope::Home || !command.intent.slots.contains_key("item")
    {
        return None;
    }
    command.set("item", Value::from(&setting.text[span(tokens)]));
    if tokens.iter().all(|it| it.tag() == super::Tag::Text || it.is(CUES.list_joints)) {
        take_tagged_text(&mut command, tokens, setting.text);
    }
    Some(undo(false, setting).filter(|_| !tone.extends).into_iter().chain([command]).collect())
}

/// Without all the phrases that only tie the fragment to the last command.
fn peeled(mut tokens: &[Token]) -> (&[Token], Tone) {
    let mut tone = Tone::default();
    while let Some(inner) = peel(tokens, &mut tone) {
        tokens = inner;
    }
    (tokens, tone)
}

/// Takes one of those phrases off its start or its end.
fn peel<'a>(tokens: &'a [Token], tone: &mut Tone) -> Option<&'a [Token]> {
    let phrases = &PHRASES.follow_up;
    // Of phrases that are as long, the later list's counts.
    let lists = [
        (&PHRASES.request, false, false),
        (&phrases.idle, false, false),
        (&phrases.correcting, true, false),
        (&phrases.extending, false, true),
    ];
    let at_start = lists
        .iter()
        .filter_map(|list| Some((list.0.starting(tokens)?, list)))
        .max_by_key(|it| it.0);
    let at_end =
        lists.iter().filter_map(|list| Some((list.0.ending(tokens)?, list))).max_by_key(|it| it.0);
    let (inner, (_, corrects, extends)) = at_start
        .map(|(length, list)| (&tokens[length..], list))
        .or(at_end.map(|(length, list)| (&tokens[..tokens.len() - length], list)))?;
    tone.extends = tone.extends && !corrects || *extends;
    tone.corrects |= corrects;
    Some(inner)
}

/// "Not the hall, the landing" and "the landing, not the hall" are both "the landing".
fn without_rejected<'a>(tokens: &'a [Token], tone: &mut Tone) -> &'a [Token] {
    let Some(not) = tokens.iter().position(|token| token.is(CUES.not)) else { return tokens };
    let end = not + tokens[not..].iter().take_while(|token| !token.word.is_pause()).count();
    let rejected = &tokens[not + 1..end];
    let is_only_a_part = clauses::only_names(rejected)
        || matches!(rejected, [Token { entity: Entity::Quantity(_), .. }]);
    let wanted = match (not, end == tokens.len()) {
        (0, false) if is_only_a_part => &tokens[end..],
        (1.., true) if is_only_a_part => &tokens[..not],
        _ => return tokens,
    };
    *tone = Tone { corrects: true, extends: false };
    peeled(wanted).0
}
