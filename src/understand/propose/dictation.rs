//! Requests that are known by their first words: reminders, notes, and calling something off.
//!
//! What follows those words is text, and is never read as a command.

use super::{Proposal, Request, examples};
use crate::engine::Pace;
use crate::home::{Action, Day, DayPart, When};
use crate::language::text::is_function_word;
use crate::language::{CUES, PHRASES, Quantity, Reason, join, words};
use crate::understand::candidate::Candidate;
use crate::understand::catalogue::DICTATED;
use crate::understand::decide::Decision;
use crate::understand::doubt::Doubt;
use crate::understand::learn::Scope;
use crate::understand::read::grammar::{self, trimmed};
use crate::understand::read::times::{self, Time, loose_time_of, time_of};
use crate::understand::read::{Entity, Tag, Token, span, values};
use crate::understand::{Parser, Setting};
use anyhow::Result;
use serde_json::Value;

/// Fewer words tell nothing that is worth a note: "remember me".
const MIN_NOTE_WORDS: usize = 3;

/// In minutes on a twelve-hour clock. Whoever wants waking at a later hour means the morning.
const NAPS_END: u32 = 5 * 60;

pub struct Dictation {
    pub candidate: Result<Candidate, Reason>,
    /// A timer, or one of the owner's intents, may be asked for in the same words.
    has_rival: bool,
}

pub fn propose(parser: &Parser, request: &Request, pace: &mut Pace) -> Result<Option<Proposal>> {
    let setting = request.setting;
    let dictation = || read(trimmed(&request.tokens), setting).or_else(|| after_aside(request));
    let Some(Dictation { candidate, has_rival }) = setting.acts.then(dictation).flatten() else {
        return Ok(None);
    };
    let is_rival = |it: &Candidate| {
        !it.intent.built_in || it.action().is_about_timers() && !it.intent.question
    };
    if has_rival
        && let Decision::Act(all) =
            parser.understand(&[examples::whole, examples::by_clause], request, pace)?.decision
        && all.iter().all(|it| is_rival(it) && it.timing.start.is_none())
    {
        return Ok(None);
    }
    Ok(Some(Proposal::only(candidate.map(|it| vec![it]), setting)))
}

pub fn read(tokens: &[Token], setting: Setting) -> Option<Dictation> {
    let early = times::leading(tokens, time_of);
    let (early, tokens) = early.map_or((None, tokens), |(time, rest)| (Some(time), trimmed(rest)));
    let mut leads = Vec::from_iter(
        DICTATED.specs.iter().filter_map(|it| Some((it.leads.starting(tokens)?, it))),
    );
    // "Forget the alarm" is about no note, though "forget the alarm code" is.
    if leads.iter().any(|it| it.1.action() == Action::CancelScheduled) && names_a_schedule(tokens) {
        leads.retain(|it| it.1.action() != Action::ForgetNote);
    }
    let (length, intent) = leads.into_iter().max_by_key(|lead| lead.0)?;
    let (lead, rest) = tokens.split_at(length);
    let rest = &rest[rest.iter().take_while(|token| token.word.is_pause()).count()..];
    let mut candidate = Candidate::certain(intent);
    let candidate = match intent.action() {
        Action::Remind => reminder(candidate, lead, rest, early, setting)?,
        _ if early.is_some() => return None,
        Action::CancelScheduled => Ok(cancellation(candidate, rest, setting)?),
        action => {
            // "Forget about the milk" may only mean "never mind".
            let is_vague =
                action == Action::ForgetNote && !tokens.iter().any(|it| it.is(CUES.note));
            candidate.doubt_if(is_vague, Doubt::Ambiguous);
            Ok(note(candidate, rest, setting)?)
        }
    };
    let key_word = lead.iter().rfind(|it| !is_function_word(it.as_ref()) && !it.word.is_pause())?;
    let names_a_timer =
        intent.action() == Action::CancelScheduled && rest.iter().any(|it| it.is(CUES.timers));
    let is_owners = setting.intents(Scope::Own).iter().any(|it| it.says(&[key_word.as_ref()]));
    Some(Dictation { candidate, has_rival: names_a_timer || is_owners })
}

/// In "I must post the letter, remind me at 4", the aside is what the reminder is about.
fn after_aside(request: &Request) -> Option<Dictation> {
    let (aside, rest) = request.tokens.split_at(request.clauses.first()?.place.start);
    let (aside, mut dictation) = (trimmed(aside), read(rest, request.setting)?);
    for candidate in dictation.candidate.iter_mut() {
        if aside.len() > 1
            && candidate.action() == Action::Remind
            && candidate.value("name").is_none()
        {
            let about =
                format!("{} {}", CUES.stand_ins.statement_opener, text(aside, request.setting));
            candidate.set("name", Value::from(about));
        }
        request.note_asides(candidate);
    }
    Some(dictation)
}

/// Right after the schedule was read out, "remove the kettle one" takes that off it.
pub fn removal(tokens: &[Token], setting: Setting) -> Option<Candidate> {
    let mut cancelling = DICTATED.specs.iter().filter(|it| it.action() == Action::CancelScheduled);
    let length = cancelling.clone().find_map(|it| it.leads.starting(tokens))?;
    cancellation(Candidate::certain(cancelling.next()?), &tokens[length..], setting)
}

fn names_a_schedule(tokens: &[Token]) -> bool {
    let ends_its_noun =
        |at: usize| tokens.get(at + 1).is_none_or(|it| is_function_word(it.as_ref()));
    !tokens.iter().any(|token| token.is(CUES.note))
        && (0..tokens.len()).any(|at| tokens[at].word.is(CUES.schedule_kinds) && ends_its_noun(at))
}

fn text<'a>(tokens: &[Token], setting: Setting<'a>) -> &'a str {
    &setting.text[span(tokens)]
}

fn asks(tokens: &[Token]) -> bool {
    tokens.first().is_some_and(|token| token.is(CUES.open_question_words))
}

fn reminder(
    mut candidate: Candidate,
    lead: &[Token],
    mut rest: &[Token],
    mut time: Option<Time>,
    setting: Setting,
) -> Option<Result<Candidate, Reason>> {
    let has_no_minute = |time| matches!(time, Time::At(When { minute: None, .. }));
    // In "remind me what is due tomorrow", the day is the question's.
    let ends_in_day = times::trailing(rest, time_of).is_some_and(|it| has_no_minute(it.0));
    if time.is_none() && asks(rest) && ends_in_day {
        return None;
    }
    // Once the time is whole, another one is a part of the text: "at 6, that dinner is at 7".
    let mut add = |part: Time| {
        time = Some(match (time, part) {
            (None, part) => part,
            (Some(Time::At(first)), Time::At(second)) if first.minute.is_none() => {
                Time::At(first.joined(second)?)
            }
            _ => return None,
        });
        Some(())
    };
    rest = times::leading(rest, loose_time_of)
        .and_then(|(part, after)| add(part).map(|()| after))
        .unwrap_or(rest);
    rest = times::trailing(rest, time_of)
        .and_then(|(part, before)| add(part).map(|()| before))
        .unwrap_or(rest);
    let is_pause = |token: &&Token| token.word.is_pause();
    rest = &rest[rest.iter().take_while(is_pause).count()..];
    rest = &rest[..rest.len() - rest.iter().rev().take_while(is_pause).count()];

    if time.is_none_or(has_no_minute) && PHRASES.condition.find(&grammar::unnamed(rest)).is_some() {
        return (!asks(rest) || rest.iter().any(|it| it.is(CUES.to)))
            .then_some(Err(Reason::Condition));
    }
    let spec = candidate.intent.clone();
    let has_opener = rest.first().is_some_and(|token| token.is(CUES.reminder_openers));
    // "Set the alarm" may be for a burglar alarm, and "remind me where…" asks a question.
    let is_other =
        lead.iter().any(|token| token.is_device() || token.is(CUES.definite)) || asks(rest);
    let is_only_alarm = !spec.slots.contains_key("name");
    if time.is_none() && is_other || is_only_alarm && !rest.is_empty() && !has_opener {
        return None;
    }
    if let Some(Time::At(when)) = time.as_mut().filter(|_| spec.slots.contains_key("part")) {
        // On any day, "at 2" may end a nap.
        let may_be_a_nap = when.day == Day::Any && when.minute.is_some_and(|it| it < NAPS_END);
        when.part = when.part.or(Some(DayPart::Morning).filter(|_| !may_be_a_nap));
    }
    if !rest.is_empty() {
        candidate.intent =
            DICTATED.specs.iter().find(|it| it.key == Action::Remind.name())?.clone();
        let opener =
            if has_opener { String::new() } else { format!("{} ", CUES.stand_ins.reminder_opener) };
        candidate.set("name", Value::from(opener + text(rest, setting)));
    }
    candidate.timing.start = time.or(Some(Time::At(When::default())));
    Some(Ok(candidate))
}

fn note(mut candidate: Candidate, rest: &[Token], setting: Setting) -> Option<Candidate> {
    let adds = candidate.action() == Action::AddNote;
    // "Remember to lock up" is no fact, and "remember where it is?" is a question.
    let is_no_fact =
        asks(rest) || rest.first().is_some_and(|it| it.is(CUES.to)) || setting.text.ends_with('?');
    let is_too_short = !rest.is_empty() && text(rest, setting).split(' ').count() < MIN_NOTE_WORDS;
    if adds && (is_no_fact || is_too_short)
        || !adds && !rest.iter().any(|it| !is_function_word(it.as_ref()))
    {
        return None;
    }
    if let Some(first) = rest.first() {
        // To the very end, since words that are only polite elsewhere may belong to a note.
        let end = span(rest).end;
        let tail = &setting.text[end..];
        let end =
            end + tail.find(|c: char| c.is_whitespace() || ",.!".contains(c)).unwrap_or(tail.len());
        candidate.set("text", Value::from(&setting.text[first.word.span.start..end]));
    }
    Some(candidate)
}

fn cancellation(mut candidate: Candidate, rest: &[Token], setting: Setting) -> Option<Candidate> {
    let rest = trimmed(
        &rest[..rest
            .iter()
            .rposition(|it| it.tag() != Tag::Aside)
            .map_or(rest.len(), |last| last + 1)],
    );
    // What is taken off a list may be called anything.
    if rest.iter().any(|token| token.is(CUES.list)) {
        return None;
    }
    let is_everything = |token: &Token| token.word.is(CUES.everything);
    let is_plural = |token: &Token| token.word.is(CUES.plural_schedule_words);
    let is_for_all = PHRASES.all.find(rest).is_some()
        || rest.iter().any(|it| is_everything(it) || is_plural(it));
    let mut about = rest.to_vec();
    about
        .iter_mut()
        .filter(|token| token.word.is(CUES.alarm))
        .for_each(|token| token.entity = Entity::Word);
    values::fill(&candidate.intent, &mut about, &mut candidate.values, setting).ok()?;
    if candidate.missing().is_some() {
        return None;
    }
    let is_time = |token: &Token| matches!(token.entity, Entity::Quantity(Quantity::Time(_)));
    let times =
        (0..about.len()).filter(|at| is_time(&about[*at]) || *at > 0 && about[at - 1].is(CUES.at));
    if let Some((at, minute)) =
        times.clone().find_map(|at| Some((at, times::hour_of(&about[at..=at])?.minute?)))
    {
        about.remove(at);
        candidate.set("minute", Value::from(minute));
    }
    about.retain(|token| {
        !token.word.is(CUES.vague_schedule_words) && !token.is_one() && !token.is(CUES.timers)
    });
    let names_nothing = |token: &Token| is_function_word(token.as_ref()) || token.word.is_pause();
    let is_vague = about.iter().all(names_nothing) && candidate.values.is_empty();
    if is_vague && !is_for_all {
        return None;
    }
    let names: Vec<_> = about.iter().filter(|token| token.is_target()).cloned().collect();
    candidate.targets.ids = setting.home.matching(&names).unwrap_or_default();
    // As they were said: what looks like a typo of a device's name may be a word of a reminder.
    let said: Vec<_> = about.chunks(1).map(|token| join(&words(text(token, setting)))).collect();
    candidate.set("about", Value::from(said.join(" ")));
    if is_for_all {
        candidate.set("all", Value::from(true));
    }
    // "Cancel everything" would take much with it that can't be brought back.
    candidate.doubt_if(is_vague, Doubt::Ambiguous);
    Some(candidate)
}
