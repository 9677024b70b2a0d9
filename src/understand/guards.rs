//! Checks that hold whatever the classifier or the model thinks. Each one only ever declines.

use super::catalogue::{Entry, Example};
use super::clauses::without_courtesy;
use super::mentions::{Item, Mark};
use super::obstacle::Obstacle;
use crate::language::text::{is_function_word, listed};
use crate::language::{CUES, LANGUAGE, PHRASES, Phrases, Reason, Word, words};

/// The items' words, with a blank for each name, so that a scene called "Sunset" is not a time.
pub fn unnamed(items: &[Item]) -> Vec<&str> {
    items.iter().map(|item| if item.mark == Mark::Word { item.as_ref() } else { "" }).collect()
}

/// The number of words at the start that only open a request.
pub fn opening(words: &[&str]) -> usize {
    let mut at = 0;
    while let Some(length) =
        PHRASES.request.starting(&words[at..]).or((words.get(at) == Some(&",")).then_some(1))
    {
        at += length;
    }
    at
}

/// Where the first of these phrases stands. One that the entry's own examples use with the same
/// word before it, as in "the song before", is no warning.
pub fn unusual(entry: &Entry, list: &Phrases, said: &[&str]) -> Option<usize> {
    (0..said.len()).find(|at| {
        list.starting(&said[*at..])
            .is_some_and(|length| !entry.says(&said[at.saturating_sub(1)..at + length]))
    })
}

/// Refuses what is not a command to the home for now: a question, statement, negation or condition.
pub fn check_mood(entry: &Entry, items: &[Item], text: &str) -> Result<(), Obstacle> {
    let all = unnamed(items);
    let said = &all[opening(&all)..];
    let has = |list| unusual(entry, list, said);
    let exception = PHRASES.exception.find(said).map_or(0, |found| found.end);
    if has(&PHRASES.other_time).is_some() {
        Err(Obstacle::plain(Reason::OtherTime))
    } else if entry.question {
        Ok(())
    } else if PHRASES
        .question
        .starting(said)
        .is_some_and(|length| !entry.opens_with(&said[..said.len().min(length + 1)]))
        || is_terse_question(items, text)
    {
        Err(Obstacle::misfit(Reason::Question))
    } else if has(&PHRASES.negation).is_some_and(|at| {
        at + 1 != exception && !(listed(CUES.speaker, said[0]) && entry.says(&said[..=at]))
    }) {
        Err(Obstacle::plain(Reason::Negated))
    } else if has(&PHRASES.condition).is_some() {
        Err(Obstacle::plain(Reason::Condition))
    } else if has(&PHRASES.report).is_some() || !entry.remark && is_statement(said) {
        Err(Obstacle::misfit(Reason::Statement))
    } else {
        Ok(())
    }
}

/// A terse question in its full form, as the examples have it. Any other clause stays as it is.
pub fn with_verb(items: &[Item], text: &str) -> Vec<Item> {
    let name =
        items.iter().position(|item| !item.is_determiner()).filter(|at| items[*at].is_target());
    let verb = name.filter(|at| is_terse_question(&items[..=*at], text)).map(|_| {
        let start = items[0].word.span.start;
        let word = Word { text: CUES.question_verb.into(), span: start..start };
        Item { mark: Mark::Word, word, thing: false }
    });
    verb.into_iter().chain(items.iter().cloned()).collect()
}

/// Whether only a question mark tells that the clause is a question, as in "lamp on?".
fn is_terse_question(items: &[Item], text: &str) -> bool {
    const SENTENCE_ENDS: [char; 5] = ['.', '!', '?', ';', '\n'];
    let first = items.iter().position(|item| !item.is_determiner());
    items.iter().enumerate().filter(|(_, item)| item.is_target()).any(|(at, name)| {
        let (before, after) = text.split_at(name.word.span.start);
        let lead = before.rsplit(SENTENCE_ENDS).next().unwrap_or_default();
        let Some((rest, _)) = after.split_once('?') else { return false };
        let is_same_sentence = !rest.replace(". ", "!").contains(['!', ';', '\n']);
        let sentence = words(&format!("{lead}{rest}"));
        // "Could you dim the lamp, fan off?" has its question mark for politeness.
        let is_polite = PHRASES.courtesy.find(&sentence).is_some()
            || opening(&Vec::from_iter(sentence.iter().map(AsRef::as_ref))) > 1
            || PHRASES.tag.find(&sentence).is_some();
        let opens =
            Some(at) == first || words(lead).iter().all(|word| word.is(CUES.definite_or_all));
        opens && is_same_sentence && !is_polite
    })
}

/// The same for a user's own intent. Nothing says whether it acts, or what its free words may be,
/// so only the plainest cases are refused.
pub fn check_own_mood(entry: &Entry, items: &[Item]) -> Result<(), Obstacle> {
    let polite = without_courtesy(items.iter().map(|item| item.word.clone()).collect());
    let all: Vec<_> = polite.iter().map(AsRef::as_ref).collect();
    let said = &all[opening(&all)..];
    let asks = |at: usize| said[..at].iter().any(|word| listed(CUES.asking_verbs, word));
    let acts = || {
        !entry.question
            && !entry.examples.iter().any(|e| PHRASES.question.starting(&words(&e.text)).is_some())
    };
    let conditional =
        || unusual(entry, &PHRASES.strict_condition, said).is_some_and(|at| !asks(at));
    let knows_times = || {
        let has_time = |example: &Example| PHRASES.other_time.find(&words(&example.text)).is_some();
        entry.examples.is_empty() || entry.examples.iter().any(has_time)
    };
    match said {
        _ if opens_like(said, CUES.prohibitions)
            && unusual(entry, &PHRASES.negation, said).is_some() =>
        {
            Err(Obstacle::plain(Reason::Negated))
        }
        [first, ..]
            if listed(CUES.yes_no_openers, first) && !entry.examples.is_empty() && acts() =>
        {
            Err(Obstacle::plain(Reason::Question))
        }
        _ if PHRASES.question.starting(said).is_none() && conditional() && acts() => {
            Err(Obstacle::plain(Reason::Condition))
        }
        _ if opens_like(said, CUES.reluctance)
            && unusual(entry, &PHRASES.negation, said).is_some()
            && acts() =>
        {
            Err(Obstacle::plain(Reason::Negated))
        }
        _ if PHRASES.other_time.find(said).is_some() && !knows_times() && acts() => {
            Err(Obstacle::plain(Reason::OtherTime))
        }
        _ => Ok(()),
    }
}

/// Whether the words start with one of these patterns, in which `_` is any word.
fn opens_like(said: &[&str], patterns: &[&[&str]]) -> bool {
    let fits = |(wanted, word): (&&str, &&str)| ["_", word].contains(wanted);
    patterns.iter().any(|pattern| pattern.len() <= said.len() && pattern.iter().zip(said).all(fits))
}

/// Whether the words tell of something, in the present or the past.
pub fn is_statement(said: &[&str]) -> bool {
    let is = |at: usize, list| said.get(at).is_some_and(|word| listed(list, word));
    let describes = !opens_like(said, CUES.ensuring)
        && (0..said.len())
            .any(|at| is(at, CUES.auxiliaries) && !(at > 1 && is(at - 1, CUES.relative_pronouns)));
    let verb = 1 + (1..said.len()).take_while(|at| is(*at, CUES.adverbs_before_a_verb)).count();
    let past = said.get(verb).is_some_and(|word| LANGUAGE.looks_past(word))
        || is(verb, CUES.irregular_past);
    let named_subject =
        said.first() == Some(&"") && said.len() > 2 && !is(verb, CUES.past_or_imperative);
    describes
        || past && (is(0, CUES.speaker_subjects) || named_subject)
        || is(0, CUES.other_subjects)
}

pub fn is_content(item: &Item) -> bool {
    item.mark == Mark::Word && !item.word.is_pause() && !is_function_word(&item.word.text)
}

/// Refuses words that may name a room or device that we don't know, so that nothing else is
/// switched in its place. `common` tells the words that commands are built from.
pub fn check_names(
    entry: &Entry,
    items: &[Item],
    common: &dyn Fn(&str) -> bool,
) -> Result<(), Obstacle> {
    let names_device = items.iter().any(Item::is_device);
    for (at, item) in
        items.iter().enumerate().filter(|(_, item)| is_content(item) && !item.is_determiner())
    {
        let (word, before, after) =
            (item.word.text.as_str(), at.checked_sub(1).map(|at| &items[at]), items.get(at + 1));
        let qualifies =
            after.is_some_and(|next| matches!(next.mark, Mark::Kind { .. } | Mark::Part));
        let after_article = before.is_some_and(|last| last.is(CUES.definite));
        let is_verb = at == 0 && after.is_some_and(|next| next.is_determiner() || common(word));
        // "…for the dog walker" says why, once the device has been named in full.
        let is_purpose =
            items[..at].iter().rposition(|item| item.is(CUES.phrase_leads)).is_some_and(|lead| {
                items[lead].is(CUES.purpose)
                    && items[..lead].iter().any(|item| matches!(item.mark, Mark::Name(_)))
            });
        let suspect = if qualifies && after_article {
            !item.is(CUES.whole)
        } else if entry.says(&[word]) || is_verb || is_purpose {
            false
        } else {
            let is_object = !names_device && !entry.domains.is_empty() && after_article;
            let is_where = after_article
                && at > 1
                && items[at - 2].is(if common(word) { CUES.inside } else { CUES.inside_or_near });
            item.thing
                || is_where
                || !common(word)
                    && (qualifies || is_object || before.is_some_and(|last| last.is(CUES.in_or_at)))
        };
        if suspect {
            return Err(Obstacle::plain(Reason::UnknownName(word.into())));
        }
    }
    Ok(())
}

/// Refuses a value that no slot took, since it was surely meant to change something.
pub fn check_leftovers(entry: &Entry, others: &[Entry], items: &[Item]) -> Result<(), Obstacle> {
    let related = |other: &&Entry| {
        !other.question
            && other.implies.as_ref().is_some_and(|domain| entry.domains.contains(domain))
    };
    let values = others
        .iter()
        .filter(related)
        .flat_map(|other| other.slots.values().filter(|slot| slot.required));
    let is_value = |item: &Item| {
        let named = || {
            values
                .clone()
                .flat_map(|slot| &slot.named)
                .any(|named| named.1.starting(&[item]).is_some())
        };
        item.mark == Mark::Word && named() && !entry.says(&[&item.word.text])
    };
    match items
        .iter()
        .find(|item| matches!(item.mark, Mark::Quantity(_)) && !item.is_one() || is_value(item))
    {
        Some(item) => Err(Obstacle::misfit(Reason::UnusedValue(item.word.text.clone()))),
        None => Ok(()),
    }
}
