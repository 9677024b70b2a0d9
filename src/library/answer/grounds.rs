//! Whether a sentence that the model wrote is borne out by what it read.

use super::super::terms;
use crate::language::text::{self, listed};
use crate::language::{DOCUMENT_WORDS, LANGUAGE};
use std::collections::HashSet;

/// The share of a sentence's meaningful words that one source sentence, its subject or the question
/// must have. A conclusion from several sentences, or from none, has fewer.
const MIN_BORNE_OUT: f32 = 0.8;

pub struct Facts {
    statements: Vec<Statement>,
    /// A question's words may be repeated, but not as names or numbers.
    asked: Vec<String>,
}

/// One sentence of the source.
struct Statement {
    numbers: HashSet<String>,
    /// With those of what it stands under.
    terms: Vec<String>,
    is_negated: bool,
    force: Force,
}

/// How binding a sentence is.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Force {
    Advice,
    Plain,
    Absolute,
}

fn force(sentence: &str) -> Force {
    let has = |list| LANGUAGE.words(sentence).iter().any(|word| word.is(list));
    match (has(DOCUMENT_WORDS.absolutes), has(DOCUMENT_WORDS.hedges)) {
        (true, _) => Force::Absolute,
        (_, true) => Force::Advice,
        _ => Force::Plain,
    }
}

fn is_negated(sentence: &str) -> bool {
    let sentence = LANGUAGE.words(&text::fold(sentence));
    sentence.iter().any(|word| listed(DOCUMENT_WORDS.negations, &word.text))
}

impl Facts {
    pub fn new(subject: &str, source: &str, question: &str) -> Self {
        let (mut statements, mut is_forbidden) = (Vec::new(), false);
        for sentence in source.lines().flat_map(super::super::passages::sentences) {
            let terms = terms::of_text(&format!("{subject} | {sentence}"));
            let is_negated = is_forbidden || is_negated(sentence);
            // "Never:" holds for the items under it.
            is_forbidden |= is_negated && sentence.ends_with(':');
            statements.push(Statement {
                numbers: numbers(sentence),
                terms,
                is_negated,
                force: force(sentence),
            });
        }
        Self { statements, asked: terms::of_text(question) }
    }

    /// Whether one sentence of the source says all that this one does, with the same "not", and no more firmly.
    pub fn bear_out(&self, sentence: &str) -> bool {
        self.statements.iter().any(|statement| statement.bears_out(sentence, &self.asked))
    }
}

impl Statement {
    fn bears_out(&self, sentence: &str, asked: &[String]) -> bool {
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
        // Whether it is negated is compared by itself.
        let spelt_out = LANGUAGE.words(&text::fold(sentence)).into_iter().map(|word| word.text);
        let spelt_out =
            Vec::from_iter(spelt_out.filter(|word| !listed(DOCUMENT_WORDS.negations, word)));
        let mut meaningful = text::terms(&spelt_out.join(" "));
        meaningful.retain(|term| !listed(DOCUMENT_WORDS.sentence_openers, term));
        let known =
            meaningful.iter().filter(|term| self.terms.contains(term) || asked.contains(term));
        // A bare "Yes", or the question said back, is a conclusion.
        let repeats_source =
            meaningful.iter().any(|term| self.terms.contains(term) && !asked.contains(term));
        names_hold
            && repeats_source
            && is_negated(sentence) == self.is_negated
            && force(sentence) >= self.force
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
    fn a_rule_does_not_come_out_weaker() {
        let facts =
            Facts::new("", "Never run the pump dry. Oil the shaft monthly.", "Can I run it dry?");
        assert!(facts.bear_out("No, never run the pump dry."));
        assert!(!facts.bear_out("Running the pump dry is not recommended."));
        assert!(!facts.bear_out("You should oil the shaft monthly."));
    }

    #[test]
    fn a_number_or_name_that_the_notes_lack_fails_its_sentence() {
        let notes = "Keep the Torvik pump above -5 °C at 2.5 bar. Fit seal K-12 every six months.";
        let facts = Facts::new("", notes, "Does Marta fit the seal every 9 months?");
        for sentence in
            ["Yes, fit the K12 seal every 6 months.", "Keep the Torvik pump at 2.5 bar."]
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

    #[test]
    fn a_dropped_not_or_a_conclusion_fails_its_sentence() {
        let source =
            "Do not rinse the drum with bleach. The lid weighs 2 kg.\nNever:\nboil the strap";
        let facts = Facts::new("Care", source, "Can I rinse the drum?");
        assert!(facts.bear_out("No, don't rinse the drum with bleach."));
        for sentence in [
            "Rinse the drum with bleach.",
            "Yes.",
            "No.",
            "The drum weighs 2 kg and takes bleach.",
            "Boil the strap.",
            "The lid does not weigh 2 kg.",
        ] {
            assert!(!facts.bear_out(sentence), "{sentence}");
        }
    }
}
