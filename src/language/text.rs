//! Words as both commands and documents compare them.

use super::LANGUAGE;

/// Whether a list of words, separated by spaces, has this one.
pub fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn is_function_word(word: &str) -> bool {
    LANGUAGE.is_function_word(word)
}

/// Lower case, without accents.
pub fn fold(text: &str) -> String {
    deunicode::deunicode(text).to_lowercase()
}

pub fn stem(word: &str) -> String {
    LANGUAGE.stem(word)
}

/// The stems of the words that carry meaning.
pub fn terms(text: &str) -> Vec<String> {
    let text = fold(text);
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty() && !is_function_word(word)).map(stem).collect()
}

/// An identifier as words: "SetAlarm" and "set_alarm" are both "set alarm".
pub fn spoken(name: &str) -> String {
    let mut spaced = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if c.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    spaced.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}
