//! The seam between piwit and a human language.
//!
//! Every word list, example, prompt and spoken message is in `en/`. That module is private, so the
//! rest of piwit reaches it only through the `Language` trait. The files beside this one hold the
//! types that cross the seam.

mod brief;
pub mod computed;
mod cues;
mod document_words;
mod en;
mod message;
mod period;
mod phrases;
mod prompts;
mod quantity;
mod reason;
pub mod text;
mod word;

pub use brief::Brief;
pub use message::{MAX_CHOICES, Message, Reading, SlotInWords, ValueKind};
pub use period::Period;
pub use phrases::{PHRASES, Phrasebook, Phrases};
pub use prompts::ProbeTask;
pub use quantity::{Duration, Quantity, Unit};
pub use reason::{Reason, ValueProblem};
pub use word::{Word, extent, join};

use crate::home::{Home, NameHints, When};
use cues::Cues;
use document_words::DocumentWords;
use jiff::civil::Date;
use prompts::Prompts;
use std::sync::LazyLock;

/// The language in use.
pub static LANGUAGE: &dyn Language = &en::English;

pub static CUES: LazyLock<&Cues> = LazyLock::new(|| LANGUAGE.cues());
pub static DOCUMENT_WORDS: LazyLock<&DocumentWords> = LazyLock::new(|| LANGUAGE.document_words());
pub static PROMPTS: LazyLock<&Prompts> = LazyLock::new(|| LANGUAGE.prompts());

pub trait Language: NameHints {
    /// Splits a text into words, with contractions expanded and numbers in digits.
    fn words(&self, text: &str) -> Vec<Word>;

    fn stem(&self, word: &str) -> String;

    /// A word of a name without the ending of a plural or a possessive, or a number's leading zero.
    fn base_form<'a>(&self, noun: &'a str) -> &'a str;

    /// The same for words that sound alike.
    fn sound(&self, word: &str) -> String;

    /// Whether a word says nothing about a text's subject.
    fn is_function_word(&self, word: &str) -> bool;

    /// The quantity that `words` start with, and how many of them it takes up.
    fn quantity_at(&self, words: &[Word]) -> Option<(Quantity, usize)>;

    /// The same for a number, whatever its unit.
    fn number_at(&self, words: &[Word]) -> Option<(f64, usize)>;

    /// What a word after a number multiplies it by, as "k" does.
    fn multiplier(&self, word: &str) -> Option<f64>;

    /// How many words a date at their start takes up, and the date unless it is ambiguous.
    fn date_at(&self, words: &[&str], today: Option<Date>) -> Option<(Option<Date>, usize)>;

    /// The same for a stretch of days. If its year is not said, it may be one of several, the likeliest first.
    fn period_at(&self, words: &[&str], today: Option<Date>) -> Option<(Vec<Period>, usize)>;

    /// The day or time of day that `words` start with, and how many of them it takes up.
    fn when_at(&self, words: &[&str]) -> Option<(When, usize)>;

    /// The names of these devices, told apart by their rooms where they are equal.
    fn distinct_names(&self, home: &Home, ids: &[usize]) -> Vec<String>;

    /// A few things that can be said in this home.
    fn examples(&self, home: &Home) -> Vec<String>;

    fn unit_named(&self, word: &str) -> Option<Unit>;

    fn plural(&self, noun: &str) -> String;

    /// Whether a word has the form of a regular verb's past tense.
    fn looks_past(&self, word: &str) -> bool;

    /// A text with its spelt-out numbers in digits.
    fn with_digits(&self, text: &str) -> String;

    fn command_files(&self) -> CommandFiles;

    fn cues(&self) -> &'static Cues;

    fn document_words(&self) -> &'static DocumentWords;

    fn prompts(&self) -> &'static Prompts;

    /// The words for a message to a person.
    fn say(&self, message: &Message) -> String;
}

/// The texts of the data files by which commands are understood.
pub struct CommandFiles {
    /// The built-in intents, in the format of a user's intents file.
    pub home_intents: &'static str,
    /// Those that are known by their first words.
    pub dictated_intents: &'static str,
    /// Sentences that are no command, one a line.
    pub negatives: &'static str,
    pub kinds: &'static str,
    phrases: &'static str,
}

pub fn words(text: &str) -> Vec<Word> {
    LANGUAGE.words(text)
}
