//! English.

mod computed;
mod cues;
mod dates;
mod document_words;
mod help;
mod messages;
mod notebook;
mod own_intents;
mod periods;
mod prompts;
mod purposes;
mod quantities;
mod reasons;
mod reports;
mod states;
mod surveys;
mod timers;
mod times;
mod wording;
mod words;

use super::text::listed;
use super::{CommandFiles, Cues, DocumentWords, Language, Message, Prompts, Quantity, Unit, Word};
use crate::home::{Home, When};
use jiff::civil::Date;
use rphonetic::{Encoder, Metaphone};
use rust_stemmers::{Algorithm, Stemmer};

/// Words that say nothing about a text's subject.
const FUNCTION_WORDS: &str = "a about after also am an and any are as at be been being but by can \
    could did do does for from had has have he her his how i if in into is it its many may me much \
    must my of on or our please s she should so some than that the their them then there these \
    they this those to us was we were what when where which who whom whose why will with would you \
    your";

pub struct English;

impl Language for English {
    fn words(&self, text: &str) -> Vec<Word> {
        words::words(text)
    }

    fn stem(&self, word: &str) -> String {
        Stemmer::create(Algorithm::English).stem(word).into_owned()
    }

    fn base_form<'a>(&self, noun: &'a str) -> &'a str {
        // "James" and "James's" must meet.
        let single = noun
            .strip_suffix("es")
            .filter(|it| it.ends_with("ch"))
            .unwrap_or(noun.trim_end_matches('s'));
        let number = noun.strip_prefix('0').filter(|it| it.starts_with(char::is_numeric));
        number.unwrap_or(if single.len() > 2 { single } else { noun })
    }

    fn sound(&self, word: &str) -> String {
        let spelt = ["", "won", "to", "tree", "for"]
            .get(word.parse().unwrap_or(usize::MAX))
            .unwrap_or(&word);
        let is_plain = spelt.bytes().all(|letter| letter.is_ascii_lowercase());
        if is_plain { Metaphone::new(None).encode(spelt) } else { word.into() }
    }

    fn is_function_word(&self, word: &str) -> bool {
        listed(FUNCTION_WORDS, word)
    }

    fn quantity_at(&self, words: &[Word]) -> Option<(Quantity, usize)> {
        quantities::quantity_at(words)
    }

    fn number_at(&self, words: &[Word]) -> Option<(f64, usize)> {
        quantities::number_at(words)
    }

    fn period_at(
        &self,
        words: &[&str],
        today: Option<Date>,
    ) -> Option<(Vec<super::Period>, usize)> {
        periods::period_at(words, today)
    }

    fn multiplier(&self, word: &str) -> Option<f64> {
        quantities::multiplier(word)
    }

    fn date_at(&self, words: &[&str], today: Option<Date>) -> Option<(Option<Date>, usize)> {
        dates::date_at(words, today)
    }

    fn when_at(&self, words: &[&str]) -> Option<(When, usize)> {
        times::when_at(words)
    }

    fn distinct_names(&self, home: &Home, ids: &[usize]) -> Vec<String> {
        wording::distinct_names(home, ids)
    }

    fn examples(&self, home: &Home) -> Vec<String> {
        help::examples(home)
    }

    fn unit_named(&self, word: &str) -> Option<Unit> {
        quantities::unit_named(word)
    }

    fn plural(&self, noun: &str) -> String {
        format!("{noun}{}", if noun.ends_with("ch") { "es" } else { "s" })
    }

    fn looks_past(&self, word: &str) -> bool {
        word.ends_with("ed") && !word.ends_with("eed")
    }

    fn with_digits(&self, text: &str) -> String {
        text2num::replace_numbers_in_text(text, &text2num::Language::english(), 0.0)
    }

    fn cues(&self) -> &'static Cues {
        &cues::CUES
    }

    fn document_words(&self) -> &'static DocumentWords {
        &document_words::DOCUMENT_WORDS
    }

    fn prompts(&self) -> &'static Prompts {
        &prompts::PROMPTS
    }

    fn say(&self, message: &Message) -> String {
        messages::say(message)
    }

    fn command_files(&self) -> CommandFiles {
        CommandFiles {
            home_intents: include_str!("home.toml"),
            dictated_intents: include_str!("dictated.toml"),
            negatives: include_str!("negatives.txt"),
            kinds: include_str!("kinds.toml"),
            phrases: include_str!("phrases.toml"),
        }
    }
}
