//! Takes a sentence apart into one clause for each command, with self-corrections applied.

use super::grammar::{opening, unnamed};
use super::mentions::{Item, Mark, place_lead};
use crate::home::Ids;
use crate::language::{CUES, Duration, PHRASES, Quantity, Word};

pub type Clause = Vec<Item>;

pub fn without_courtesy(mut words: Vec<Word>) -> Vec<Word> {
    while let Some(found) = PHRASES.courtesy.find(&words) {
        let pause = found.start > 0 && words[found.start - 1].is_pause();
        words.drain(found.start - usize::from(pause)..found.end);
    }
    let tag =
        (1..words.len()).find(|at| PHRASES.tag.starting(&words[*at..]) == Some(words.len() - at));
    words.truncate(tag.unwrap_or(words.len()));
    words
}

/// With the pauses that the grammar calls for, since speech-to-text leaves them out and puts them
/// where someone only hesitates.
pub fn repunctuated(items: Vec<Item>) -> Vec<Item> {
    let starts_command = |at: usize| {
        let (before, rest) = items.split_at(at);
        let (ends_with_state, ends_with_name) = match before {
            [.., name, state] if state.is(CUES.on_off) => (name.is_device(), false),
            _ => (false, before.last().is_some_and(Item::is_target)),
        };
        let named = rest.iter().skip_while(|item| item.is(CUES.definite_or_all));
        let length = named.clone().take_while(|item| item.is_target()).count();
        // "Fan on lamp off", but not "the fan on the top floor off".
        let is_terse = ends_with_state
            && place_lead(&items, at - 1) == 0
            && length > 0
            && named.clone().nth(length).is_some_and(|item| item.is(CUES.on_off));
        // "Open the blind turn on the lamp".
        let has_verb = matches!(rest, [verb, next, ..] if verb.is(CUES.command_verbs)
            && (next.is(CUES.definite) || next.is(CUES.on_off)))
            && rest.iter().any(Item::is_device)
            && before.iter().any(|item| item.is(CUES.command_verbs) || item.is(CUES.on_off));
        is_terse || has_verb && (ends_with_state || ends_with_name)
    };
    let mut all: Vec<Item> = Vec::new();
    for (at, item) in items.iter().enumerate() {
        if starts_command(at) {
            all.push(Item::unspoken(Word::pause(item.word.span.start)));
        }
        if !(item.word.is_pause() && all.last().is_some_and(|last| last.is(CUES.definite))) {
            all.push(item.clone());
        }
    }
    all
}

/// "In about ten minutes" is "in ten minutes".
pub fn without_hedges(mut items: Vec<Item>) -> Vec<Item> {
    let is_hedged = |three: &[Item]| {
        three[0].is(CUES.quantity_leads)
            && three[1].is(CUES.hedges)
            && matches!(three[2].mark, Mark::Quantity(_))
    };
    while let Some(at) = items.windows(3).position(is_hedged) {
        items.remove(at + 1);
    }
    items
}

/// Without the words that only open or close it.
pub fn trimmed(items: &[Item]) -> &[Item] {
    let items = &items[opening(&unnamed(items))..];
    &items[..items.len() - items.iter().rev().take_while(|item| item.is(CUES.closers)).count()]
}

/// Splits off a delay at the start or the end, as in "in an hour, …".
pub fn delay(items: &[Item]) -> Option<(Duration, &[Item])> {
    items.iter().enumerate().find_map(|(at, item)| match item.mark {
        Mark::Quantity(Quantity::Duration(duration)) => Some((duration, without_delay(items, at)?)),
        _ => None,
    })
}

/// The other items, if the duration at `at` is a delay.
fn without_delay(items: &[Item], at: usize) -> Option<&[Item]> {
    let lead = usize::from(
        at > 0
            && items[at - 1].is(if at == 1 { CUES.opening_delay_leads } else { CUES.delay_leads }),
    );
    let (before, after) = (&items[..at - lead], &items[at + 1..]);
    let tail = after.iter().take_while(|item| item.is(CUES.delay_tails)).count();
    let rest = match (before, &after[tail..]) {
        _ if lead == 0 && !after.first().is_some_and(|item| item.is(CUES.from)) => return None,
        ([], rest) | (rest, []) => trimmed(rest),
        _ => return None,
    };
    (!rest.is_empty()).then_some(rest)
}

/// The clauses, or None if the speaker took it all back.
pub fn split(items: &[Item]) -> Option<Vec<Clause>> {
    let words = unnamed(items);
    if PHRASES.withdrawal.find(&words).is_some() {
        return None;
    }
    let corrects = |at: usize| {
        // A bare "no" or "wait" needs a pause before it, or is just a word.
        let bare = items[at].is(CUES.bare_corrections) && !items[at - 1].word.is_pause();
        PHRASES.correction.starting(&words[at..]).filter(|length| *length > 1 || !bare)
    };
    let Some(start) = (1..items.len()).find(|at| corrects(*at).is_some()) else {
        return Some(sequence(items));
    };
    let mut end = start;
    while let Some(length) =
        items.get(end).and_then(|item| corrects(end).or(item.word.is_pause().then_some(1)))
    {
        end += length;
    }
    let (mut clauses, mut corrections) = (sequence(&items[..start]), split(&items[end..])?);
    if let [alone] = &corrections[..]
        && alone.iter().all(|item| item.is(CUES.bare_negation))
    {
        return None;
    }
    let (wrong, right) = (clauses.pop().unwrap_or_default(), corrections.first_mut()?);
    *right = corrected(wrong, std::mem::take(right));
    clauses.extend(corrections);
    clauses.retain(|clause| !clause.is_empty());
    Some(clauses)
}

/// Whether splitting would leave the items as they are.
pub fn is_single(items: &[Item]) -> bool {
    let unchanged =
        |clauses: Vec<Clause>| matches!(&clauses[..], [one] if one.len() == trimmed(items).len());
    items.is_empty() || split(items).is_some_and(unchanged)
}

/// Whether the speaker pauses and then corrects something.
pub fn is_corrected(items: &[Item]) -> bool {
    (1..items.len()).any(|at| {
        items[at - 1].word.is_pause()
            && PHRASES
                .correction
                .starting(&items[at..])
                .is_some_and(|length| at + length < items.len())
    })
}

pub fn is_filler(item: &Item) -> bool {
    item.is_determiner()
        || item.is(CUES.value_leads)
        || item.mark == Mark::Word && PHRASES.filler.starting(&[item]).is_some()
        || item.is_one()
}

/// Whether the items name devices or places, and say nothing about them.
pub fn only_names(items: &[Item]) -> bool {
    items.iter().any(Item::is_target)
        && items.iter().all(|item| item.is_target() || is_filler(item))
}

/// A correction that gives only a device, a place, a value or a state replaces just that.
fn corrected(mut wrong: Clause, right: Clause) -> Clause {
    let same_sort: [fn(&Item) -> bool; 4] = [
        Item::is_place,
        Item::is_target,
        |item| matches!(item.mark, Mark::Quantity(_)),
        |item| item.is(CUES.on_off),
    ];
    for is_sort in same_sort {
        if right.iter().any(is_sort)
            && right.iter().all(|item| is_sort(item) || is_filler(item))
            && let Some(at) = wrong.iter().position(is_sort)
        {
            wrong.retain(|item| !is_sort(item));
            wrong.splice(at..at, right.into_iter().filter(is_sort));
            return wrong;
        }
    }
    // "…, no, turn it off" keeps the device.
    with_antecedent(right, &wrong)
}

fn sequence(items: &[Item]) -> Vec<Clause> {
    let words = unnamed(items);
    let (mut clauses, mut at, mut joint): (Vec<Clause>, _, _) = (Vec::new(), 0, 0);
    let divider = |at: usize| {
        PHRASES.connector.starting(&words[at..]).or(items[at].word.is_pause().then_some(1))
    };
    while at < items.len() {
        if let Some(length) = divider(at) {
            at += length;
            continue;
        }
        let end = (at..items.len()).find(|at| divider(*at).is_some()).unwrap_or(items.len());
        let piece = &items[at..end];
        match clauses.last_mut() {
            Some(last) if continues(last, &items[joint..at], piece) => {
                last.extend_from_slice(&items[joint..end])
            }
            last => {
                let piece = trimmed(piece).to_vec();
                let piece = last.map_or(piece.clone(), |last| with_antecedent(piece, last));
                clauses.extend(Some(piece).filter(|piece| !piece.is_empty()));
            }
        }
        (at, joint) = (end, end);
    }
    clauses
}

/// Whether a piece after a comma or "and" belongs to the clause before it.
fn continues(clause: &[Item], joint: &[Item], piece: &[Item]) -> bool {
    let tells_state = |item: &Item| item.is(CUES.on_off) || matches!(item.mark, Mark::Quantity(_));
    let excepts = PHRASES.exception.find(&unnamed(&[&joint[joint.len() - 1..], piece].concat()));
    if let Some(exception) = excepts.filter(|found| found.start <= 1) {
        let rest = &piece[exception.end.saturating_sub(1)..];
        if rest.iter().all(|item| item.is_target() || is_filler(item) || item.is(CUES.on_off_alone))
            && (exception.len() > 1 || only_names(rest) || exception.start == 1)
        {
            return true;
        }
    }
    let starts_with_name = piece.iter().find(|item| !is_filler(item)).is_some_and(Item::is_target);
    let unfinished = clause.last().is_some_and(Item::is_target) && !clause.iter().any(tells_state);
    let only_state = piece.iter().all(|item| tells_state(item) || is_filler(item));
    let open_verb = clause
        .iter()
        .all(|item| item.is_target() || is_filler(item) || item.is(CUES.open_clause_words));
    only_names(piece)
        || only_names(clause)
        || only_state
        || unfinished && open_verb && starts_with_name
}

/// Where "it" stands for a device: not in "it is dark" or "is it chilly".
pub fn pronoun(clause: &[Item]) -> Option<usize> {
    let is = |at: Option<usize>, list| {
        at.and_then(|at| clause.get(at)).is_some_and(|item| item.is(list))
    };
    let stands_in = |at: &usize| {
        let asked = is(at.checked_sub(1), CUES.copulas) && !is(Some(at + 1), CUES.state_words);
        clause[*at].is(CUES.pronouns) && !is(Some(at + 1), CUES.not_after_a_pronoun) && !asked
    };
    if clause.iter().any(Item::is_target) { None } else { (0..clause.len()).find(stands_in) }
}

fn with_antecedent(mut clause: Clause, earlier: &[Item]) -> Clause {
    let there = clause.windows(2).position(|pair| pair[0].is(CUES.in_) && pair[1].is(CUES.there));
    if let Some((at, place)) = there.zip(earlier.iter().find(|item| item.is_place())) {
        clause[at + 1].mark = place.mark.clone();
    }
    if let Some(at) = pronoun(&clause).filter(|_| earlier.iter().any(Item::is_device)) {
        // In "Ann left the lamp on", it is not Ann.
        let subject = earlier[0].is_device()
            && earlier.get(1).is_some_and(|next| !next.is_target() && !next.is(CUES.and));
        let skipped = usize::from(subject && earlier[1..].iter().any(Item::is_device));
        let first = skipped + earlier[skipped..].iter().position(Item::is_target).unwrap_or(0);
        let names = earlier[first..].iter().filter(|item| item.is_target() || item.is(CUES.and));
        clause.splice(at..=at, names.cloned());
    }
    clause
}

/// Lets "it" stand for the devices of the session's last command.
pub fn recall(clause: &mut Clause, devices: &Ids) {
    if let Some(at) = pronoun(clause).filter(|_| !devices.is_empty()) {
        clause[at].mark = Mark::Pronoun(devices.clone());
    }
}
