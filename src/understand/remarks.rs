//! What people say beside a request: "…, it's getting dark", "… so I can see", "that's too much, …".

use super::grammar::{is_content, is_statement, unnamed};
use super::mentions::{Item, Mark};
use crate::language::text::is_function_word;
use crate::language::{CUES, PHRASES, Word};

/// Where a closing remark starts, with the pause or the word that leads up to it.
pub fn closing(items: &[Item]) -> Option<usize> {
    (1..items.len()).find(|at| {
        let (before, rest) = (&items[at - 1], &items[*at..]);
        let is_paused = rest[0].word.is_pause();
        let rest = &rest[usize::from(is_paused)..];
        // A subject after one of these words goes on with the request: "the one that I set".
        let may_end = is_paused
            || !is_function_word(before.as_ref())
            || before.mark != Mark::Word
            || before.is(CUES.closing_particles);
        PHRASES.reason.starting(&unnamed(rest)).is_some()
            || may_end && tells(rest, is_paused)
            || names_a_beneficiary(rest)
    })
}

/// Whether the items open with a subject and its verb. Without a pause before them, "it" and
/// "that" are more often objects, so that they count only with "is".
fn tells(items: &[Item], is_paused: bool) -> bool {
    let [subject, verb, ..] = items else { return false };
    let has_other_subject = is_paused
        && !subject.is(CUES.command_verbs)
        && PHRASES.question.starting(items).is_none()
        && is_statement(&unnamed(items));
    subject.is(CUES.subjects) && (is_paused || !verb.is_target())
        || subject.is(CUES.remark_subjects) && verb.is(CUES.auxiliaries)
        || has_other_subject
}

/// "For the cleaner".
fn names_a_beneficiary(items: &[Item]) -> bool {
    matches!(items, [lead, article, noun] if lead.is(CUES.purpose)
        && article.is(CUES.definite)
        && noun.mark == Mark::Word
        && !noun.is(CUES.spans_of_time))
}

/// Whether a remark leaves the request what it is.
fn is_harmless(remark: &[Item]) -> bool {
    let said = unnamed(remark);
    let binding = [&PHRASES.condition, &PHRASES.report, &PHRASES.withdrawal];
    let may_ask = |item: &Item| {
        item.is(CUES.intending_verbs)
            || item.is(CUES.command_verbs) && remark.iter().any(|it| it.is(CUES.adding_joints))
            || matches!(item.mark, Mark::Quantity(_)) && !item.is_one()
    };
    binding.iter().all(|list| list.find(&said).is_none())
        && PHRASES.correction.find(&said).is_none_or(|found| found.len() == 1)
        && !remark.iter().any(may_ask)
}

/// Without an opening remark that ends in a pause.
pub fn after_opening(items: &[Item]) -> &[Item] {
    let Some(pause) = items.iter().position(|item| item.word.is_pause()) else { return items };
    let remark = &items[..pause];
    let is_exclamation = matches!(remark, [only] if is_content(only) && !only.is(CUES.command_verbs))
        && PHRASES.other_time.find(remark).is_none();
    let is_remark = (tells(remark, true) || is_exclamation)
        && is_harmless(remark)
        && PHRASES.negation.find(&unnamed(remark)).is_none();
    if is_remark { &items[pause + 1..] } else { items }
}

/// The request alone. None if it has no remark that can be left out.
pub fn without(items: &[Item]) -> Option<&[Item]> {
    let rest = after_opening(items);
    let end = closing(rest).filter(|at| is_harmless(&rest[*at..])).unwrap_or(rest.len());
    (0 < end && end < items.len()).then(|| &rest[..end])
}

/// With a pause between the request and its remark. None if it has that, or needs none.
pub fn set_apart(items: &[Item]) -> Option<Vec<Item>> {
    let said = unnamed(items);
    let follows_a_remark = |at: &usize| {
        PHRASES.request.starting(&said[*at..]).is_some_and(|length| length > 1)
            && tells(&items[..*at], true)
    };
    let told = closing(items).filter(|at| tells(&items[*at..], false));
    let at = (1..items.len()).find(follows_a_remark).or(told)?;
    let pause = Item::unspoken(Word::pause(items[at].word.span.start));
    (!items[at - 1].word.is_pause()).then(|| [&items[..at], &[pause], &items[at..]].concat())
}
