//! What the closed classes of words tell of a clause's form.

use super::{Entity, Token};
use crate::language::text::{is_function_word, listed};
use crate::language::{CUES, PHRASES, Phrases, Word, words};
use crate::understand::catalogue::IntentSpec;

pub fn without_courtesy(mut words: Vec<Word>) -> Vec<Word> {
    while let Some(found) = PHRASES.courtesy.find(&words) {
        let pause = found.start > 0 && words[found.start - 1].is_pause();
        words.drain(found.start - usize::from(pause)..found.end);
    }
    let tag = (1..words.len()).find(|at| PHRASES.tag.is(&words[*at..]));
    words.truncate(tag.unwrap_or(words.len()));
    words
}

/// Without the words that only open or close it.
pub fn trimmed(tokens: &[Token]) -> &[Token] {
    let tokens = &tokens[opening(&unnamed(tokens))..];
    &tokens[..tokens.len() - tokens.iter().rev().take_while(|it| it.is(CUES.closers)).count()]
}

/// The tokens' words, with a blank for each name, so that a scene called "Sunset" is not a time.
pub fn unnamed(tokens: &[Token]) -> Vec<&str> {
    tokens
        .iter()
        .map(|token| if token.entity == Entity::Word { token.as_ref() } else { "" })
        .collect()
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

/// Where the first of these phrases stands. One that the intent's own examples use with the same
/// word before it, as in "the song before", is no warning.
pub fn unusual(spec: &IntentSpec, list: &Phrases, said: &[&str]) -> Option<usize> {
    (0..said.len()).find(|at| {
        list.starting(&said[*at..])
            .is_some_and(|length| !spec.says(&said[at.saturating_sub(1)..at + length]))
    })
}

/// "Can I open the gate by hand" asks what is possible, and "can I have some light" asks for it.
pub fn asks_leave(said: &[impl AsRef<str>]) -> bool {
    let is = |at: usize, list| said.get(at).is_some_and(|word| listed(list, word.as_ref()));
    is(0, CUES.permission_modals) && is(1, CUES.speaker) && !is(2, CUES.obtaining_verbs)
}

/// A terse question in its full form, as the examples have it. Any other clause stays as it is.
pub fn with_verb(tokens: &[Token], text: &str) -> Vec<Token> {
    let name =
        tokens.iter().position(|token| !token.is_determiner()).filter(|at| tokens[*at].is_target());
    let verb = name.filter(|at| is_terse_question(&tokens[..=*at], text)).map(|_| {
        let start = tokens[0].word.span.start;
        let word = Word { text: CUES.question_verb.into(), span: start..start };
        Token::unspoken(word)
    });
    verb.into_iter().chain(tokens.iter().cloned()).collect()
}

/// Whether only a question mark tells that the clause is a question, as in "lamp on?".
fn is_terse_question(tokens: &[Token], text: &str) -> bool {
    const SENTENCE_ENDS: [char; 5] = ['.', '!', '?', ';', '\n'];
    let first = tokens.iter().position(|token| !token.is_determiner());
    tokens.iter().enumerate().filter(|(_, token)| token.is_target()).any(|(at, name)| {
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

/// Whether a clause tells how things are, as "it is cold" and "too loud" do.
pub fn is_complaint(tokens: &[Token]) -> bool {
    tokens.iter().any(|it| it.is(CUES.complaint_words) || it.is(CUES.auxiliaries))
}

pub fn is_content(token: &Token) -> bool {
    token.entity == Entity::Word && !token.word.is_pause() && !is_function_word(&token.word.text)
}
