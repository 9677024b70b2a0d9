//! Whether a sentence that the model wrote is borne out by what it read.

use super::super::terms;
use crate::language::text::{self, listed};
use crate::language::{DOCUMENT_WORDS, LANGUAGE};
use std::collections::HashSet;

/// The share of a sentence's meaningful words that the sources or the question must have.
const MIN_BORNE_OUT: f32 = 0.6;

pub struct Facts {
    numbers: HashSet<String>,
    terms: Vec<String>,
    /// A question's words may be repeated, but not as names or numbers.
    asked: Vec<String>,
}

impl Facts {
    pub fn new(notes: &str, question: &str) -> Self {
        Self {
            numbers: numbers(notes),
            terms: terms::of_text(notes),
            asked: terms::of_text(question),
        }
    }

    pub fn bear_out(&self, sentence: &str) -> bool {
        let is_stated = |word: &str| {
            terms::of_question(word).terms.iter().all(|term| self.terms.contains(term))
        };
        let words = sentence
            .split_whitespace()
            .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let names_hold = words.enumerate().all(|(at, word)| {
            let is_name = word.contains(char::is_uppercase)
                || word.contains(char::is_alphabetic) && word.contains(['@', '/', '.'])
                || terms::has_code(word);
            !is_name
                || at == 0 && listed(DOCUMENT_WORDS.sentence_openers, &word.to_lowercase())
                || is_stated(word)
        });
        let mut meaningful = text::terms(sentence);
        meaningful.retain(|term| !listed(DOCUMENT_WORDS.sentence_openers, term));
        let known =
            meaningful.iter().filter(|term| self.terms.contains(term) || self.asked.contains(term));
        names_hold
            && numbers(sentence).is_subset(&self.numbers)
            && known.count() as f32 >= MIN_BORNE_OUT * meaningful.len() as f32
    }
}

/// Every number in a text, spelt out or not, with its sign and its decimals.
fn numbers(text: &str) -> HashSet<String> {
    let text = LANGUAGE.with_digits(&text::fold(text));
    let within = |c: char| c.is_ascii_digit() || ".,:/".contains(c);
    let mut found = HashSet::new();
    for word in text.split([' ', '\n', '(']) {
        let runs =
            word.split(|c| !within(c)).map(|run| run.trim_matches(|c: char| !c.is_ascii_digit()));
        let mut sign = if word.starts_with('-') { "-" } else { "" };
        for run in runs.filter(|run| !run.is_empty()) {
            found.insert(format!("{}{run}", std::mem::take(&mut sign)));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_or_name_that_the_notes_lack_fails_its_sentence() {
        let notes = "Keep the Torvik pump above -5 °C at 2.5 bar. Fit seal K-12 every six months.";
        let facts = Facts::new(notes, "Does Marta fit the seal every 9 months?");
        for sentence in
            ["Yes, fit the K12 seal every 6 months.", "The Torvik pump needs 2.5 bar.", "No."]
        {
            assert!(facts.bear_out(sentence), "{sentence}");
        }
        for sentence in [
            "Fit the seal every 9 months.",
            "Fit the seal every nine months.",
            "Keep the pump at 5.2 bar.",
            "Keep the pump above 5 °C.",
            "Fit seal J-12 every six months.",
            "Marta fits the seal every six months.",
            "Keep the pump at pumps.example every six months.",
            "The seal is made of soft green rubber.",
        ] {
            assert!(!facts.bear_out(sentence), "{sentence}");
        }
    }
}
