//! Candidates from the intents' examples: for the sentence as it was said, and for each clause that the tagger finds.

use super::timed::{ATTEMPT, Timed, words_of};
use super::{Command, MAX_COMMANDS, Proposal, Request, follow_up};
use crate::engine::Pace;
use crate::home::Day;
use crate::language::{Reason, words};
use crate::understand::candidate::Candidate;
use crate::understand::doubt::Doubt;
use crate::understand::learn::Scope;
use crate::understand::read::times::Time;
use crate::understand::read::{
    Reading, Token, clauses,
    grammar::{is_complaint, trimmed},
    span,
};
use crate::understand::{Parser, Setting};
use anyhow::Result;

/// An owner's intent may well have "and" in it, so it takes this confidence in each part to divide it.
const APART: f32 = 0.95;

/// With all of its words. That is for a plain command, and for an owner's intent, which the tagger doesn't know.
pub fn whole(parser: &Parser, request: &Request, pace: &mut Pace) -> Result<Option<Proposal>> {
    let (setting, clauses) = (request.setting, &request.clauses);
    if !setting.has_examples() {
        return Ok(None);
    }
    let mut timed =
        [parser.timed(trimmed(&request.tokens), &words(setting.text), setting, pace)?];
    let (command, is_own) = (&timed[0].command, timed[0].scope == Scope::Own);
    let is_divided = clauses.len() > 1 || clauses.iter().any(|it| it.is_corrected);
    let is_wanted = match is_divided {
        true if is_own => !is_plainly_divided(parser, request, command, pace)?,
        true => command.is_plain() && is_one_breath(request),
        false => is_own || command.is_plain() || clauses.is_empty(),
    };
    // Without anything to set aside, the one clause would be read in just the same way.
    let is_final =
        !is_divided && !request.asides.has_words && is_own && command.confidence() > ATTEMPT;
    let is_final =
        is_final && command.candidates.iter().all(|it| !it.doubts.contains(&Doubt::AsideMayMatter));
    note_commands(&mut timed, setting);
    Ok(is_wanted.then(|| Proposal { is_final, ..proposal(timed.into(), request) }))
}

/// Whether nothing but the tagger's view divides it.
fn is_one_breath(Request { clauses, .. }: &Request) -> bool {
    clauses.windows(2).all(|two| two[0].place.end == two[1].place.start)
        && clauses.iter().all(|it| !it.is_corrected)
}

fn is_plainly_divided(
    parser: &Parser,
    request: &Request,
    whole: &Command,
    pace: &mut Pace,
) -> Result<bool> {
    let parts = each_clause(parser, request, pace)?;
    let is_for_devices =
        |it: &Timed| it.scope == Scope::Home && it.tokens.iter().any(Token::is_device);
    let keys = Vec::from_iter(
        parts.iter().flat_map(|it| it.command.candidates.first()).map(|it| &it.intent.key),
    );
    let are_different = parts.iter().all(|it| it.command.confidence() > APART)
        && keys.windows(2).all(|it| it[0] != it[1]);
    Ok(whole.confidence() < ATTEMPT
        || parts.iter().any(is_for_devices)
        || parts.iter().all(|it| it.command.is_plain())
        || are_different)
}

/// Without the asides. All of the commands are carried out, or none.
pub fn by_clause(parser: &Parser, request: &Request, pace: &mut Pace) -> Result<Option<Proposal>> {
    let (setting, asides) = (request.setting, &request.asides);
    let refused =
        |reason| Ok(Some(Proposal { is_final: false, ..Proposal::only(Err(reason), setting) }));
    match request.clauses.len() {
        _ if !setting.has_examples() => return Ok(None),
        _ if asides.withdraws => return refused(Reason::TakenBack),
        0 => return Ok(None),
        1..=MAX_COMMANDS => {}
        _ => return refused(Reason::TooManyParts(MAX_COMMANDS)),
    }
    let mut parts = each_clause(parser, request, pace)?;
    if asides.sets_a_condition && parts.iter().any(|it| it.scope == Scope::Own) {
        return refused(Reason::Condition);
    }
    let is_unclear = share_times(&mut parts, request);
    if is_unclear && !setting.acts {
        return refused(Reason::UnclearDelay);
    }
    for candidate in parts.iter_mut().flat_map(|it| &mut it.command.candidates) {
        request.note_asides(candidate);
        // The tagger doesn't know an owner's intents, and may take a part of one for an aside.
        candidate.doubt_if(!candidate.intent.built_in && asides.is_unmarked, Doubt::AsideMayMatter);
        // "It's dark" asks for light if it is all that is said, and may be mere talk among other words.
        let is_remark =
            candidate.intent.remark && is_complaint(&candidate.words.unused) && asides.has_words;
        candidate.doubt_if(is_unclear || is_remark, Doubt::Ambiguous);
        // "All the lights off, Ines needs hers."
        let is_mentioned =
            |id: &usize| asides.mentioned.contains(id) && !asides.spared.contains(id);
        let (some, all) = (
            candidate.targets.ids.iter().any(is_mentioned),
            candidate.targets.ids.iter().all(is_mentioned),
        );
        candidate.doubt_if(some && !all, Doubt::AsideMayMatter);
        // "All the lights off, but don't touch the lamp."
        let ids = &mut candidate.targets.ids;
        if ids.iter().any(|id| !asides.spared.contains(id)) {
            ids.retain(|id| !asides.spared.contains(id));
        }
    }
    note_commands(&mut parts, setting);
    Ok(Some(proposal(parts, request)))
}

pub fn read_as(
    reading: Reading,
    parser: &Parser,
    request: &Request,
    pace: &mut Pace,
) -> Result<Option<Proposal>> {
    let Some(other) = request.read_as(reading) else { return Ok(None) };
    let mut proposal = by_clause(parser, &other, pace)?;
    let commands = proposal.iter_mut().flat_map(|it| &mut it.commands);
    for candidate in commands.flat_map(|it| &mut it.candidates) {
        // Whoever asks to leave one of the devices alone is asking for the others.
        let spares_one = !other.asides.spared.is_empty() && candidate.is_explained();
        candidate.doubt_if(request.clauses.is_empty() && !spares_one, Doubt::SeemsTalk);
    }
    Ok(proposal)
}

/// A clause may go on from the one before it, as "off at eight" and "the same in the hall" do.
fn each_clause(parser: &Parser, request: &Request, pace: &mut Pace) -> Result<Vec<Timed>> {
    let (mut memory, mut parts) = (request.setting.memory.clone(), Vec::<Timed>::new());
    for clause in request.clauses.iter().take(MAX_COMMANDS) {
        let (elsewhere, setting) = (request.place_for(clause), request.setting);
        let tokens = &[&clause.tokens, elsewhere.as_slice()].concat();
        let named =
            setting.home.matching(&clauses::last_names(&request.tokens[..clause.place.start]));
        if let Some(ids) = named.filter(|ids| ids.len() == 1 && parts.is_empty()) {
            memory.note_devices(ids);
        }
        let setting = Setting { memory: &memory, ..setting };
        let mut part = match follow_up::same_again(tokens, setting).filter(|_| !parts.is_empty()) {
            Some(same) => {
                let command = Command::only(Ok(same), &setting.text[span(tokens)]);
                Timed { command, scope: Scope::Home, tokens: tokens.clone() }
            }
            None => parser.timed(tokens, &words_of(tokens, setting.text), setting, pace)?,
        };
        let is_against_room = elsewhere.is_some() && setting.here.is_some();
        part.command
            .candidates
            .iter_mut()
            .for_each(|it| it.doubt_if(is_against_room, Doubt::Ambiguous));
        if let Some(first) = part.command.candidates.first() {
            memory.note_commands(vec![first.clone().remembered()]);
        }
        parts.push(part);
    }
    Ok(parts)
}

/// A time that opens a sentence holds for the commands after it. Returns whether one that ends it has been
/// taken for all of them, though it may be meant for the last alone.
fn share_times(parts: &mut [Timed], request: &Request) -> bool {
    let timing = |part: &Timed| {
        part.command.candidates.first().map(|it| it.timing.clone()).unwrap_or_default()
    };
    let leads = |at: usize| span(&request.clauses[at].tokens).start < span(&parts[at].tokens).start;
    let has_target = |at: usize| parts[at].tokens.iter().any(Token::is_target);
    let (mut timings, last) = (Vec::from_iter(parts.iter().map(timing)), parts.len() - 1);
    let is_last_alone =
        timings[..last].iter().all(|it| !it.is_set()) && has_target(last) && !leads(last);
    let is_unclear = last > 0 && is_last_alone && timings[last].start.is_some();
    let mut is_led = false;
    for at in 0..parts.len() {
        match (timings[at.saturating_sub(1)].start.filter(|_| at > 0), &mut timings[at].start) {
            // In "every day on at 6 and off at 8", the second time comes after the first on each day.
            (Some(Time::At(earlier)), Some(Time::At(when)))
                if !has_target(at) || earlier.day != Day::Any =>
            {
                when.follow(earlier)
            }
            (earlier, own @ None) if is_led => *own = earlier,
            (_, own) => is_led = own.is_some() && leads(at),
        }
    }
    let shared = timings[last].start.filter(|_| is_unclear);
    for (part, timing) in parts.iter_mut().zip(timings) {
        let can_wait = |it: &&mut Candidate| !it.intent.question && !it.action().is_about_timers();
        part.command
            .candidates
            .iter_mut()
            .filter(can_wait)
            .for_each(|it| it.timing.start = shared.or(timing.start));
    }
    is_unclear
}

/// Notes the words for what each timer is to do. "It" would mean nothing in them when they are due.
fn note_commands(parts: &mut [Timed], setting: Setting) {
    let start = |part: &Timed| part.command.candidates.first().and_then(|it| it.timing.start);
    for group in
        parts.chunk_by_mut(|a, b| start(a) == start(b)).filter(|it| start(&it[0]).is_some())
    {
        let tokens = Vec::from_iter(group.iter().flat_map(|it| it.tokens.clone()));
        let has_pronoun = clauses::pronoun(&tokens).is_some() && !setting.memory.devices.is_empty();
        if has_pronoun && !setting.acts {
            group[0].command = Command::only(Err(Reason::UnclearDelay), &group[0].command.heard);
        }
        for first in group[0]
            .command
            .candidates
            .iter_mut()
            .filter(|it| it.timing.end.is_none() && !has_pronoun)
        {
            first.timing.command = Some(setting.text[span(&tokens)].into());
        }
    }
}

/// The language model judges what is wanted now, so it is not shown the times that were taken off.
fn proposal(parts: Vec<Timed>, request: &Request) -> Proposal {
    let is_timed = parts.iter().flat_map(|it| &it.command.candidates).any(|it| it.timing.is_set());
    let kept =
        Vec::from_iter(parts.iter().flat_map(|it| &it.tokens).map(|it| it.word.span.clone()));
    let is_time = |it: &&Token| is_timed && it.tag() != super::Tag::Aside && !it.overlaps(&kept);
    let mut sentence = request.setting.text.to_owned();
    for time in request.tokens.iter().filter(is_time) {
        sentence.replace_range(time.word.span.clone(), &" ".repeat(time.word.span.len()));
    }
    let commands = parts.into_iter().map(|it| it.command).collect();
    Proposal { commands, sentence, is_final: false, is_answer: false }
}
