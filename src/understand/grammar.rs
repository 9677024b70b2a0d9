//! What the closed classes of words tell of a clause's form.

use super::catalogue::Entry;
use super::mentions::{Item, Mark};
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

/// What in a clause's form speaks against carrying an entry out: a question, a negation or a
/// quotation, unless its examples are worded so. Such a reading is at most a guess.
pub fn doubt(entry: &Entry, items: &[Item]) -> Option<Reason> {
    let all = unnamed(items);
    let said = &all[opening(&all)..];
    let has = |list| unusual(entry, list, said);
    let exception = PHRASES.exception.find(said).map_or(0, |found| found.end);
    let asks = PHRASES.question.starting(said).or(asks_leave(said).then_some(2));
    if entry.question || !entry.built_in && entry.habits.asks {
        None
    } else if asks.is_some_and(|length| !entry.opens_with(&said[..said.len().min(length + 1)])) {
        Some(Reason::Question)
    } else if has(&PHRASES.negation).is_some_and(|at| at + 1 != exception) {
        Some(Reason::Negated)
    } else {
        has(&PHRASES.report).map(|_| Reason::Statement)
    }
}

/// "Can I open the gate by hand" asks what is possible, and "can I have some light" asks for it.
pub fn asks_leave(said: &[impl AsRef<str>]) -> bool {
    let is = |at: usize, list| said.get(at).is_some_and(|word| listed(list, word.as_ref()));
    is(0, CUES.permission_modals) && is(1, CUES.speaker) && !is(2, CUES.obtaining_verbs)
}

/// A terse question in its full form, as the examples have it. Any other clause stays as it is.
pub fn with_verb(items: &[Item], text: &str) -> Vec<Item> {
    let name =
        items.iter().position(|item| !item.is_determiner()).filter(|at| items[*at].is_target());
    let verb = name.filter(|at| is_terse_question(&items[..=*at], text)).map(|_| {
        let start = items[0].word.span.start;
        let word = Word { text: CUES.question_verb.into(), span: start..start };
        Item::unspoken(word)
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

/// Whether a clause tells how things are, as "it is cold" and "too loud" do.
pub fn is_complaint(items: &[Item]) -> bool {
    is_statement(&unnamed(items)) || items.iter().any(|item| item.is(CUES.complaint_words))
}

pub fn is_content(item: &Item) -> bool {
    item.mark == Mark::Word && !item.word.is_pause() && !is_function_word(&item.word.text)
}
