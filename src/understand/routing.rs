//! What only `say` has to tell apart: commands, questions for the documents, and a yes or a no.

use super::catalogue::Entry;
use super::clauses::without_courtesy;
use super::decide::Decision;
use super::guards;
use super::mentions::Item;
use crate::language::{CUES, PHRASES, Phrases, Reason, Word, words};

use super::{Referral, obstacle::Obstacle, skill::Skill};
use crate::language::text::listed;

/// The words without those that are only polite.
fn bare(words: Vec<Word>) -> Vec<String> {
    let polite = without_courtesy(words);
    let all: Vec<_> = polite.iter().map(AsRef::as_ref).collect();
    all[guards::opening(&all)..].iter().map(|word| word.to_string()).collect()
}

/// Whether it ends in a question mark that no polite words account for.
fn is_marked_as_question(text: &str) -> bool {
    text.ends_with('?') && bare(words(text)).len() == words(text).len()
}

/// "Can I open the gate by hand" asks what is possible, and "can I have some light" asks for it.
pub fn asks_leave(text: &str) -> bool {
    matches!(&bare(words(text))[..], [can, i, verb, ..] if listed(CUES.permission_modals, can) && listed(CUES.speaker, i) && !listed(CUES.obtaining_verbs, verb))
}

pub fn referral(text: &str, decision: &Decision, skills: &[Skill]) -> Referral {
    let said = bare(words(text));
    let asks = PHRASES.question.starting(&said).is_some()
        || is_marked_as_question(text)
        || asks_leave(text);
    match decision {
        Err(Reason::NoMatch | Reason::Unclear | Reason::Question | Reason::Statement) if asks => {
            Referral::Only
        }
        Err(Reason::NoMatch | Reason::Statement) => Referral::First,
        Err(_) if asks => Referral::First,
        Err(_) => Referral::No,
        // "What temperature suits tomatoes" is not about the thermostat, though it reads like it.
        Ok(drafts) => {
            let is_open = said.first().is_some_and(|word| listed(CUES.open_question_words, word));
            let only_asks = drafts.iter().all(|draft| draft.entry(skills).question);
            let doubtful = is_open && only_asks && drafts.iter().any(|draft| !draft.familiar);
            if doubtful { Referral::First } else { Referral::No }
        }
    }
}

/// Refuses to carry out a user's intent for a question, a negation or a tale, unless its own
/// examples are of that kind.
pub fn check_own_action(entry: &Entry, items: &[Item], text: &str) -> Result<(), Obstacle> {
    if entry.question {
        return Ok(());
    }
    let examples: Vec<_> =
        entry.examples.iter().map(|example| bare(words(&example.text))).collect();
    let said = bare(items.iter().map(|item| item.word.clone()).collect());
    let questions = examples.iter().filter(|example| PHRASES.question.starting(example).is_some());
    let mostly_asks = 2 * questions.count() > examples.len();
    let tells = |said: &[String]| guards::is_statement(&borrowed(said));
    let opener = PHRASES.question.starting(&said).map(|length| &said[..said.len().min(length + 1)]);
    let asks = match opener {
        Some(opener) => !examples.iter().any(|example| example.starts_with(opener)),
        None => is_marked_as_question(text) || asks_leave(text),
    };
    if asks && !mostly_asks {
        Err(Obstacle::plain(Reason::Question))
    } else if !mostly_asks && guards::unusual(entry, &PHRASES.negation, &borrowed(&said)).is_some()
    {
        Err(Obstacle::plain(Reason::Negated))
    } else if !entry.remark && tells(&said) && !examples.iter().any(|example| tells(example)) {
        Err(Obstacle::plain(Reason::Statement))
    } else {
        Ok(())
    }
}

fn borrowed(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}

/// Whether the text is a yes or a no, if it is nothing else.
pub fn agreement(text: &str) -> Option<bool> {
    let mut said = without_courtesy(words(text));
    said.retain(|word| !word.is_pause());
    let is_made_of = |lists: &[&Phrases]| {
        let mut rest = &said[..];
        while let Some(length) = lists.iter().filter_map(|list| list.starting(rest)).max() {
            rest = &rest[length..];
        }
        rest.is_empty() && !said.is_empty()
    };
    if is_made_of(&[&PHRASES.agreement]) && !text.contains('?') {
        return Some(true);
    }
    is_made_of(&[&PHRASES.refusal, &PHRASES.withdrawal]).then_some(false)
}

#[cfg(test)]
mod tests {
    use super::agreement;

    #[test]
    fn only_a_plain_yes_agrees() {
        for yes in ["Yes.", "yes please", "OK, go ahead", "yeah, I'm sure"] {
            assert_eq!(agreement(yes), Some(true), "{yes}");
        }
        for no in ["No!", "no thanks", "no, don't", "never mind"] {
            assert_eq!(agreement(no), Some(false), "{no}");
        }
        for other in ["sure?", "not sure", "yes, no", "yes but the other one", "on", "thanks"] {
            assert_eq!(agreement(other), None, "{other}");
        }
    }
}
