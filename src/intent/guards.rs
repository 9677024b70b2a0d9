//! Checks that hold whatever the classifier or the model thinks. Each one only ever declines.

use super::catalogue::Entry;
use super::home::{Item, Mark};
use super::language::{PHRASES, Phrases, join, words};
use super::{learn::Scope, obstacle::Obstacle};
use crate::text::is_function_word;

/// The items' words, with a blank for each name, so that a scene called "Sunset" is not a time.
pub fn unnamed(items: &[Item]) -> Vec<&str> {
    items.iter().map(|item| if item.mark == Mark::Word { item.as_ref() } else { "" }).collect()
}

/// Refuses what is not a command for now: a question, a statement, a negation or a condition.
pub fn check_mood(entry: &Entry, scope: Scope, items: &[Item]) -> Result<(), Obstacle> {
    let all = unnamed(items);
    let said = &all[opening(&all)..];
    // A word that the entry's own examples use, as "before" in "the song before", is no warning.
    let unusual = |list: &Phrases, from: usize| {
        (from..said.len()).find(|at| {
            list.starting(&said[*at..]).is_some_and(|length| {
                let phrase = format!(" {} ", said[*at..at + length].join(" "));
                !entry
                    .examples
                    .iter()
                    .any(|e| format!(" {} ", join(&words(&e.text))).contains(&phrase))
            })
        })
    };
    let is_question = PHRASES.question.starting(said).is_some();
    let refuse = |reason: &str| Err(Obstacle::plain(reason));

    if scope == Scope::Own {
        // Nothing says whether a user's intent acts, or what its free words may be. So only the
        // plainest cases are refused.
        let asks = |at: usize| {
            said[..at]
                .iter()
                .any(|word| crate::text::listed("tell know check see ask find wonder", word))
        };
        let yes_or_no = |first: &str| crate::text::listed("is are was were did has why", first);
        let asked_in_examples =
            || entry.examples.iter().any(|e| PHRASES.question.starting(&words(&e.text)).is_some());
        return match said {
            ["do", "not", ..] | ["never", ..] if unusual(&PHRASES.negation, 0).is_some() => {
                refuse(NEGATED)
            }
            _ if entry.question => Ok(()),
            [first, ..]
                if yes_or_no(first) && !entry.examples.is_empty() && !asked_in_examples() =>
            {
                refuse(QUESTION)
            }
            _ if !is_question
                && !asked_in_examples()
                && unusual(&PHRASES.strict_condition, 0).is_some_and(|at| !asks(at)) =>
            {
                refuse(CONDITION)
            }
            _ => Ok(()),
        };
    }
    if unusual(&PHRASES.other_time, 0).is_some() {
        return refuse(
            "Only now, or a delay such as \"in ten minutes\", can be given as the time.",
        );
    }
    if entry.question {
        return Ok(());
    }
    let exception = PHRASES.exception.find(said).map_or(0, |found| found.end);
    if is_question {
        Err(Obstacle::misfit(QUESTION))
    } else if unusual(&PHRASES.negation, 0).is_some_and(|at| at + 1 != exception) {
        refuse(NEGATED)
    } else if unusual(&PHRASES.condition, 0).is_some() {
        refuse(CONDITION)
    } else if unusual(&PHRASES.report, 0).is_some() || !entry.remark && is_statement(said) {
        Err(Obstacle::misfit("That is a statement, not a command."))
    } else {
        Ok(())
    }
}

const QUESTION: &str = "That is a question, not a command.";
const NEGATED: &str = "That says what not to do.";
pub const CONDITION: &str = "Conditions are not supported.";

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

/// Whether the words tell of something, in the present or the past.
pub fn is_statement(said: &[&str]) -> bool {
    let is = |at: usize, list| said.get(at).is_some_and(|word| crate::text::listed(list, word));
    let describes = !said.starts_with(&["make", "sure"])
        && (0..said.len()).any(|at| {
            is(at, "is are was were been has had did") && !(at > 0 && is(at - 1, "that which"))
        });
    let verb = 1 + (1..said.len()).take_while(|at| is(*at, "just have also")).count();
    let past = said.get(verb).is_some_and(|word| word.ends_with("ed") && !word.ends_with("eed"))
        || is(verb, "left shut put set will");
    describes
        || past
            && (is(0, "i we you")
                || said.first() == Some(&"") && said.len() > 2 && !is(verb, "set"))
        || is(0, "he she they")
}

/// Whether a word is neither a name nor one that commands are built from.
pub fn is_strange(item: &Item, known: &dyn Fn(&str) -> bool) -> bool {
    item.mark == Mark::Word
        && !item.word.is_pause()
        && !is_function_word(&item.word.text)
        && !known(&item.word.text)
}

/// Refuses words that may name a room or device that we don't know, so that nothing else is
/// switched in its place.
pub fn check_names(items: &[Item], known: &dyn Fn(&str) -> bool) -> Result<(), Obstacle> {
    let anchored = items.iter().any(|item| {
        matches!(item.mark, Mark::Name(_) | Mark::Place(_) | Mark::Here | Mark::Pronoun(_))
    });
    for (at, item) in items.iter().enumerate() {
        let (before, after) = (&items[..at], items.get(at + 1));
        let before_noun =
            after.is_some_and(|next| matches!(next.mark, Mark::Kind { .. } | Mark::Part));
        let follows = |test: fn(&Item) -> bool| before.last().is_some_and(test);
        let in_phrase = follows(|last| last.is("the my our in at") || last.is_place());
        let suspect = if is_strange(item, known) {
            // With only a kind to go by, any later word could be what tells the devices apart.
            let after_noun =
                !anchored && before.iter().any(|item| item.is_device() || item.is_determiner());
            in_phrase || before_noun || after_noun || at > 0 && after.is_some_and(Item::is_device)
        } else {
            let modifier = item.mark == Mark::Word
                && !is_function_word(&item.word.text)
                && !item.is_determiner()
                && !item.is("whole entire on off");
            before_noun && follows(|last| last.is("the my our")) && modifier
        };
        if suspect {
            return Err(Obstacle::plain(format!(
                "There is no room or device called {}.",
                item.word.text
            )));
        }
    }
    Ok(())
}

/// Refuses a number or time that no slot took, since it was surely meant to change something.
pub fn check_leftovers(items: &[Item]) -> Result<(), Obstacle> {
    let is_one = |item: &&Item| item.word.text == "1" && item.word.span.len() > 1;
    match items.iter().find(|item| matches!(item.mark, Mark::Quantity(_)) && !is_one(item)) {
        Some(item) => {
            Err(Obstacle::misfit(format!("It is not clear what \"{}\" is for.", item.word.text)))
        }
        None => Ok(()),
    }
}
