//! What only `say` has to tell apart: commands, questions for the documents, and a yes or a no.
//!
//! A question that reads as one on a device goes to the documents first if it has words that the
//! examples lack. They are never asked about a present state or a command.

use super::Referral;
use super::decide::Decision;
use super::propose::Request;
use super::read::Token;
use super::read::grammar::{self, without_courtesy};
use super::{Parser, Setting};
use crate::language::text::{is_function_word, listed};
use crate::language::{CUES, DOCUMENT_WORDS, PHRASES, Phrases, Reason, Word, words};

/// The words without those that are only polite.
fn bare(words: Vec<Word>) -> Vec<String> {
    let polite = without_courtesy(words);
    let all: Vec<_> = polite.iter().map(AsRef::as_ref).collect();
    all[grammar::opening(&all)..].iter().map(|word| word.to_string()).collect()
}

/// Whether it ends in a question mark that no polite words account for.
fn is_marked_as_question(text: &str) -> bool {
    text.ends_with('?') && bare(words(text)).len() == words(text).len()
}

/// Whether it has the form of a question.
pub fn asks(text: &str) -> bool {
    let said = bare(words(text));
    let recalls = PHRASES.recollection.starting(&said).is_some();
    PHRASES.question.starting(&said).is_some()
        || recalls
        || is_marked_as_question(text)
        || grammar::asks_leave(&said)
}

/// Whether it is nothing but thanks.
pub fn is_thanks(text: &str) -> bool {
    let is_idle = |word: &String| PHRASES.follow_up.idle.is(&[word]) || PHRASES.request.is(&[word]);
    PHRASES.thanks.find(&words(text)).is_some() && bare(words(text)).iter().all(is_idle)
}

/// Whether it asks how something is just now, as in "is the pump still running".
fn asks_for_state(text: &str) -> bool {
    let said = bare(words(text));
    let is = |word: Option<&String>, list| word.is_some_and(|word| listed(list, word));
    let ending = said.iter().rfind(|word| !listed(CUES.present_time, word));
    // "Is it safe to leave the pump running" has a clause of its own for that word.
    let is_simple =
        !said.iter().any(|word| listed(CUES.to, word)) && PHRASES.condition.find(&said).is_none();
    is_simple && is(said.first(), CUES.copulas) && is(ending, CUES.state_words)
        || PHRASES.question.starting(&said).is_some()
            && said.iter().any(|word| listed(CUES.copulas, word))
            && (is(said.last(), CUES.present_time)
                || PHRASES.at_present.find(&words(text)).is_some())
}

/// "And the big chest freezer" has no more.
const FRAGMENT_WORDS: usize = 5;

/// The tagger must be this sure that a sentence is in another language.
const FOREIGN: f32 = 0.8;

impl Parser {
    pub(super) fn is_foreign(&self, tokens: &[Token]) -> bool {
        self.tagger.leaning(tokens).is_some_and(|it| it.to("Foreign") > FOREIGN)
    }

    /// What is not understood may be in another language, or ask for a reading that piwit does not have.
    pub(super) fn with_truest_reason(&self, decision: Decision, request: &Request) -> Decision {
        match decision {
            Decision::Decline(reason)
                if !reason.is_as_wished() && self.is_foreign(&request.tokens) =>
            {
                Decision::Decline(Reason::OtherLanguage)
            }
            Decision::Decline(reason)
                if reason.is_no_command() && asks_for_state(request.setting.text) =>
            {
                Decision::Decline(Reason::NoState)
            }
            other => other,
        }
    }
}

pub fn referral(decision: &Decision, setting: Setting) -> Referral {
    let (text, is_like_a_command) = (setting.text, is_like_a_command(setting));
    let said = bare(words(text));
    let asks = asks(text);
    // "And the kettle" may follow on from a question to the documents.
    let leads_on =
        |word: &Word| word.is(DOCUMENT_WORDS.follow_up_leads) || word.is(CUES.definite_article);
    let is_fragment = !is_like_a_command
        && words(text).first().is_some_and(leads_on)
        && said.len() <= FRAGMENT_WORDS;
    match decision {
        _ if asks_for_state(text) => Referral::No,
        Decision::Decline(reason) => match reason {
            Reason::OtherLanguage => Referral::No,
            Reason::TaughtToIgnore if !asks => Referral::No,
            _ if asks && reason.is_no_command() => Referral::Only,
            Reason::NoMatch | Reason::Statement if !is_like_a_command => Referral::First,
            _ if asks || is_fragment => Referral::First,
            _ => Referral::No,
        },
        // "What temperature suits tomatoes" is not about the thermostat, though it reads like it.
        _ => {
            let all = decision.commands();
            let is_open = said.first().is_some_and(|word| listed(CUES.open_question_words, word));
            let is_loose =
                all.iter().all(|it| it.intent.question) && all.iter().any(|it| !it.was_plain());
            let is_guess = all.iter().any(|it| !it.doubts.is_empty());
            if is_open && is_loose || asks && is_guess { Referral::First } else { Referral::No }
        }
    }
}

/// Whether it opens with a command's verb and an object, as "stop it" does and "stop valve" doesn't.
fn is_like_a_command(Setting { text, recognisers, .. }: Setting) -> bool {
    let [verb, object, ..] = &bare(words(text))[..] else { return false };
    let mut specs = recognisers.iter().flat_map(|recogniser| &recogniser.catalogue.specs);
    let has_object =
        [CUES.pronouns, CUES.determiners, CUES.on_off].iter().any(|it| listed(it, object));
    has_object && !is_function_word(verb) && specs.any(|it| !it.question && it.opens_with(&[verb]))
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
        for yes in ["Yes.", "y", "yes please", "OK, go ahead", "yeah, I'm sure"] {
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
