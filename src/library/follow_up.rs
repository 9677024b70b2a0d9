//! A question that leans on the one before it in its session: "and its part number?"

use super::phrases::{self, Word};
use super::products::Settled;
use crate::language::{DOCUMENT_WORDS, text::listed};

/// What a session's last question was about.
#[derive(Clone, Debug, Default)]
pub struct Topic {
    /// Without its product.
    question: String,
    product: String,
}

impl Topic {
    pub(super) fn of(settled: &Settled) -> Self {
        Self { question: settled.rest.clone(), product: settled.product.clone() }
    }

    /// The question in full, if it is a follow-up. `settled` is what it names by itself.
    pub(super) fn complete(&self, question: &str, settled: &Settled) -> Option<String> {
        let on = |question: &str, product: &str| match product {
            "" => question.to_owned(),
            _ => format!("{} {} {product}", question.trim_end_matches('?'), DOCUMENT_WORDS.on_the),
        };
        if !settled.product.is_empty() {
            // The answer to "which one?", or "and the other make?"
            return settled.is_only_product.then(|| on(&self.question, &settled.product));
        }
        let words = phrases::words(question);
        let pronoun = words.iter().find(|word| word.is(DOCUMENT_WORDS.pronouns));
        let leads_on = words.iter().take(2).any(|word| word.is(DOCUMENT_WORDS.follow_up_leads));
        // In "does the lamp flash when it is full", the pronoun is the lamp's.
        let pronoun =
            pronoun.filter(|it| subject(&phrases::words(&question[..it.span.start])).is_none());
        let earlier = subject(&phrases::words(&self.question));
        let filled = phrases::replaced(question, pronoun.map(|it| it.span.clone()).zip(earlier));
        let is_lead = |word: &&str| listed(DOCUMENT_WORDS.follow_up_leads, &word.to_lowercase());
        let rest = Vec::from_iter(filled.split(' ').skip_while(is_lead)).join(" ");
        // "And the part number" asks what that is.
        let is_bare =
            listed(DOCUMENT_WORDS.determiners, rest.split(' ').next().unwrap_or_default());
        let whole = if is_bare { format!("{} {rest}", DOCUMENT_WORDS.what_is) } else { rest };
        (pronoun.is_some() || leads_on).then(|| on(&whole, &self.product))
    }
}

/// The first thing that is named with an article, unless that is the product itself.
fn subject(words: &[Word]) -> Option<String> {
    let article = words.iter().position(|word| word.is(DOCUMENT_WORDS.determiners))?;
    // In "the unit's filter", it is the filter.
    let has_owner = matches!(&words[article + 1..], [owner, s, ..] if owner.is(DOCUMENT_WORDS.any_product) && !s.has_meaning() && s.text.len() == 1);
    let name = words[article + if has_owner { 3 } else { 1 }..]
        .iter()
        .take_while(|it| it.has_meaning() && !it.is(DOCUMENT_WORDS.any_product));
    let name: Vec<_> = name.map(|word| word.text).collect();
    (!name.is_empty()).then(|| format!("{} {}", words[article].text, name.join(" ")))
}
