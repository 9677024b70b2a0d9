//! Requests that are known by their first words: reminders, notes, and calling something off.
//!
//! What follows those words is text, and is never read as a command.

use super::catalogue::{DICTATED, Entry};
use super::clauses::trimmed;
use super::decide::Decision;
use super::draft::{Draft, Setting};
use super::learn::Scope;
use super::mentions::{Item, Mark};
use super::timing::{self, Timing};
use super::{grammar, remarks, skill::Skill, slots};
use crate::home::{Action, Day, DayPart, When};
use crate::language::text::is_function_word;
use crate::language::{CUES, PHRASES, Quantity, Reason, extent, join, words};
use serde_json::Value;

/// Fewer words tell nothing that is worth a note: "remember me".
const MIN_NOTE_WORDS: usize = 3;

/// In minutes on a twelve-hour clock. Whoever wants waking at a later hour means the morning.
const NAPS_END: u32 = 5 * 60;

pub struct Dictation {
    pub decision: Decision,
    /// A timer, or one of the owner's intents, may be asked for in the same words.
    pub has_rival: bool,
}

pub fn read(items: &[Item], skills: &[Skill], setting: Setting) -> Option<Dictation> {
    let early = timing::leading(items, time_of);
    let (early, items) = early.map_or((None, items), |(time, rest)| (Some(time), trimmed(rest)));
    let leads = DICTATED.entries.iter().enumerate();
    let leads =
        leads.filter_map(|(number, entry)| Some((entry.leads.starting(items)?, number, entry)));
    let mut leads: Vec<_> = leads.collect();
    // "Forget the alarm" is about no note, though "forget the alarm code" is.
    if leads.iter().any(|it| it.2.action() == Action::CancelScheduled) && names_a_schedule(items) {
        leads.retain(|it| it.2.action() != Action::ForgetNote);
    }
    let (length, number, entry) = leads.into_iter().max_by_key(|lead| lead.0)?;
    let (lead, rest) = items.split_at(length);
    let rest = &rest[rest.iter().take_while(|item| item.word.is_pause()).count()..];
    let draft = Draft { confidence: 1.0, ..Draft::empty(Scope::Dictated, number) };
    let decision = match entry.action() {
        Action::Remind => reminder(draft, lead, rest, early, setting)?,
        _ if early.is_some() => return None,
        Action::CancelScheduled => cancellation(draft, entry, rest, setting).map(Ok)?,
        action => {
            // "Forget about the milk" may only mean "never mind".
            let is_guess = action == Action::ForgetNote && !items.iter().any(|it| it.is(CUES.note));
            note(Draft { is_guess, ..draft }, entry, rest, setting).map(Ok)?
        }
    };
    let key_word =
        lead.iter().rfind(|item| !is_function_word(item.as_ref()) && !item.word.is_pause())?;
    let mut own =
        skills.iter().filter(|it| it.scope == Scope::Own).flat_map(|it| &it.catalogue.entries);
    let names_a_timer =
        entry.action() == Action::CancelScheduled && rest.iter().any(|it| it.is(CUES.timers));
    let has_rival = names_a_timer || own.any(|entry| entry.says(&[key_word.as_ref()]));
    Some(Dictation { decision: decision.map(|draft| vec![draft]), has_rival })
}

/// "I must post the letter, remind me at 4": the remark is what the reminder is about.
pub fn after_remark(items: &[Item], skills: &[Skill], setting: Setting) -> Option<Dictation> {
    let request = remarks::after_opening(items);
    let remark = &items[..(items.len() - request.len()).checked_sub(1)?];
    let mut dictation = read(trimmed(request), skills, setting)?;
    for draft in dictation.decision.iter_mut().flatten() {
        if remark.len() > 1 && draft.value("name", skills).is_none() {
            let about = format!("{} {}", CUES.stand_ins.statement_opener, text(remark, setting));
            draft.set("name", Value::from(about).into(), skills);
        }
    }
    Some(dictation)
}

/// Right after the schedule was read out, "remove the kettle" takes that off it.
pub fn removal(items: &[Item], setting: Setting) -> Option<Draft> {
    let cancels = |entry: &&Entry| entry.action() == Action::CancelScheduled;
    let length = DICTATED.entries.iter().filter(cancels).find_map(|it| it.leads.starting(items))?;
    let number = DICTATED.number_of(&Action::CancelScheduled)?;
    let draft = Draft { confidence: 1.0, ..Draft::empty(Scope::Dictated, number) };
    cancellation(draft, &DICTATED.entries[number], &items[length..], setting)
}

fn names_a_schedule(items: &[Item]) -> bool {
    let ends_its_noun =
        |at: usize| items.get(at + 1).is_none_or(|it| is_function_word(it.as_ref()));
    !items.iter().any(|item| item.is(CUES.note))
        && (0..items.len()).any(|at| items[at].word.is(CUES.schedule_kinds) && ends_its_noun(at))
}

fn time_of(items: &[Item]) -> Option<Timing> {
    timing::delay_of(items).map(Timing::After).or_else(|| timing::when_of(items).map(Timing::At))
}

/// Right after "set an alarm", there is "for 7" and "for ten minutes" too.
pub fn loose_time_of(items: &[Item]) -> Option<Timing> {
    let is_led = items.first()?.is(CUES.period_leads);
    let after_lead = || timing::delay_of(&items[1..]).map(Timing::After);
    let loose = || {
        timing::period_of(items)
            .or_else(after_lead)
            .or_else(|| timing::hour_of(items).map(Timing::At))
    };
    time_of(items).or_else(|| is_led.then(loose)?)
}

fn text<'a>(items: &[Item], setting: Setting<'a>) -> &'a str {
    &setting.text[extent(items.iter().map(|item| &item.word))]
}

fn asks(items: &[Item]) -> bool {
    items.first().is_some_and(|item| item.is(CUES.open_question_words))
}

fn reminder(
    mut draft: Draft,
    lead: &[Item],
    mut rest: &[Item],
    mut time: Option<Timing>,
    setting: Setting,
) -> Option<Result<Draft, Reason>> {
    let has_no_minute = |time| matches!(time, Timing::At(When { minute: None, .. }));
    // In "remind me what is due tomorrow", the day is the question's.
    let ends_in_day = timing::trailing(rest, time_of).is_some_and(|it| has_no_minute(it.0));
    if time.is_none() && asks(rest) && ends_in_day {
        return None;
    }
    // Once the time is whole, another one is a part of the text: "at 6, that dinner is at 7".
    let mut add = |part: Timing| {
        time = Some(match (time, part) {
            (None, part) => part,
            (Some(Timing::At(first)), Timing::At(second)) if first.minute.is_none() => {
                Timing::At(first.joined(second)?)
            }
            _ => return None,
        });
        Some(())
    };
    rest = timing::leading(rest, loose_time_of)
        .and_then(|(part, after)| add(part).map(|()| after))
        .unwrap_or(rest);
    rest = timing::trailing(rest, time_of)
        .and_then(|(part, before)| add(part).map(|()| before))
        .unwrap_or(rest);
    let is_pause = |item: &&Item| item.word.is_pause();
    rest = &rest[rest.iter().take_while(is_pause).count()..];
    rest = &rest[..rest.len() - rest.iter().rev().take_while(is_pause).count()];

    if time.is_none_or(has_no_minute) && PHRASES.condition.find(&grammar::unnamed(rest)).is_some() {
        return (!asks(rest) || rest.iter().any(|it| it.is(CUES.to)))
            .then_some(Err(Reason::Condition));
    }
    let entry = draft.entry(&[]);
    let has_opener = rest.first().is_some_and(|item| item.is(CUES.reminder_openers));
    // "Set the alarm" may be for a burglar alarm, and "remind me where…" asks a question.
    let is_other = lead.iter().any(|item| item.is_device() || item.is(CUES.definite)) || asks(rest);
    let is_only_alarm = !entry.slots.contains_key("name");
    if time.is_none() && is_other || is_only_alarm && !rest.is_empty() && !has_opener {
        return None;
    }
    if let Some(Timing::At(when)) = time.as_mut().filter(|_| entry.slots.contains_key("part")) {
        // On any day, "at 2" may end a nap.
        let may_be_a_nap = when.day == Day::Any && when.minute.is_some_and(|it| it < NAPS_END);
        when.part = when.part.or(Some(DayPart::Morning).filter(|_| !may_be_a_nap));
    }
    if !rest.is_empty() {
        draft.entry = DICTATED.number_of(&Action::Remind)?;
        let opener =
            if has_opener { String::new() } else { format!("{} ", CUES.stand_ins.reminder_opener) };
        draft.set("name", Value::from(opener + text(rest, setting)).into(), &[]);
    }
    draft.set_timing(time.unwrap_or(Timing::At(When::default())), &[]);
    Some(Ok(draft))
}

fn note(mut draft: Draft, entry: &Entry, rest: &[Item], setting: Setting) -> Option<Draft> {
    let adds = entry.action() == Action::AddNote;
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
        let end = extent(rest.iter().map(|item| &item.word)).end;
        let tail = &setting.text[end..];
        let end =
            end + tail.find(|c: char| c.is_whitespace() || ",.!".contains(c)).unwrap_or(tail.len());
        draft.set("text", Value::from(&setting.text[first.word.span.start..end]).into(), &[]);
    }
    Some(draft)
}

fn cancellation(mut draft: Draft, entry: &Entry, rest: &[Item], setting: Setting) -> Option<Draft> {
    let rest = &rest[..remarks::closing(rest).unwrap_or(rest.len())];
    // What is taken off a list may be called anything.
    if rest.iter().any(|item| item.is(CUES.list)) {
        return None;
    }
    let is_everything = |item: &Item| item.word.is(CUES.everything);
    let is_plural = |item: &Item| item.word.is(CUES.plural_schedule_words);
    let is_for_all = PHRASES.all.find(rest).is_some()
        || rest.iter().any(|it| is_everything(it) || is_plural(it));
    let mut about = rest.to_vec();
    about
        .iter_mut()
        .filter(|item| item.word.is(CUES.alarm))
        .for_each(|item| item.mark = Mark::Word);
    slots::fill(entry, &mut about, &mut draft.values, setting).ok()?;
    if draft.missing(entry).is_some() {
        return None;
    }
    let is_time = |item: &Item| matches!(item.mark, Mark::Quantity(Quantity::Time(_)));
    let times =
        (0..about.len()).filter(|at| is_time(&about[*at]) || *at > 0 && about[at - 1].is(CUES.at));
    if let Some((at, minute)) =
        times.clone().find_map(|at| Some((at, timing::hour_of(&about[at..=at])?.minute?)))
    {
        about.remove(at);
        draft.set("minute", Value::from(minute).into(), &[]);
    }
    about.retain(|item| {
        !item.word.is(CUES.vague_schedule_words) && !item.is_one() && !item.is(CUES.timers)
    });
    let names_nothing = |item: &Item| is_function_word(item.as_ref()) || item.word.is_pause();
    let is_vague = about.iter().all(names_nothing) && draft.values.is_empty();
    if is_vague && !is_for_all {
        return None;
    }
    let names: Vec<_> = about.iter().filter(|item| item.is_target()).cloned().collect();
    draft.targets = setting.home.matching(&names).unwrap_or_default();
    // As they were said: what looks like a typo of a device's name may be a word of a reminder.
    let said: Vec<_> = about.chunks(1).map(|item| join(&words(text(item, setting)))).collect();
    draft.set("about", Value::from(said.join(" ")).into(), &[]);
    if is_for_all {
        draft.set("all", Value::from(true).into(), &[]);
    }
    // "Cancel everything" would take much with it that can't be brought back.
    Some(Draft { is_guess: is_vague, ..draft })
}
