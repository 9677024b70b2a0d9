//! English words, as both commands and documents compare them.

use rust_stemmers::{Algorithm, Stemmer};

/// Words that say nothing about a text's subject.
const FUNCTION_WORDS: &str = "a about after also am an and any are as at be been being but by can \
    could did do does for from had has have he her his how i if in into is it its many may me much \
    must my of on or our please s she should so some than that the their them then there these \
    they this those to us was we were what when where which who whom whose why will with would you \
    your";

/// Whether a list of words, separated by spaces, has this one.
pub fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn is_function_word(word: &str) -> bool {
    listed(FUNCTION_WORDS, word)
}

/// Lower case, without accents.
pub fn fold(text: &str) -> String {
    deunicode::deunicode(text).to_lowercase()
}

pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// The stems of the words that carry meaning.
pub fn terms(text: &str) -> Vec<String> {
    let text = fold(text);
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty() && !is_function_word(word)).map(stem).collect()
}

/// Writes a score as JSON without the digits that mean nothing.
pub fn two_places<S: serde::Serializer>(score: &f32, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64((f64::from(*score) * 100.0).round() / 100.0)
}
