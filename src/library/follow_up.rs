//! A question that leans on the one before it in its session: "and its part number?"

use super::answer::Found;
use super::phrases::{self, Word};
use super::products::Settled;
use super::{index::Doc, querier::Purpose, things};
use crate::language::{DOCUMENT_WORDS, text::listed};

/// What a session's last question was about.
#[derive(Clone, Debug, Default)]
pub struct Topic {
    /// In full, and without its product.
    pub(super) whole: String,
    question: String,
    product: String,
    pub(super) thing: String,
    /// The session's last reply, if that came from the documents.
    pub(super) last: Option<Last>,
}

#[derive(Clone, Debug)]
pub(super) enum Last {
    Answer(Box<Found>),
    NoAnswer,
    /// To a double question, so that a correction could be meant for either half.
    TwoAnswers(Box<Found>),
    /// This was noted.
    Note(String),
}

impl Topic {
    pub(super) fn of(whole: &str, settled: &Settled) -> Self {
        let Settled { rest, product, thing, .. } = settled;
        Self {
            whole: whole.into(),
            question: rest.clone(),
            product: product.clone(),
            thing: thing.clone(),
            last: None,
        }
    }

    /// Whether the next words may be a remark on the last reply, such as "say that again".
    pub fn is_fresh(&self) -> bool {
        self.last.is_some()
    }

    /// Once something else has been said.
    pub fn stale(self) -> Self {
        Self { last: None, ..self }
    }

    /// The question in full, if it is a follow-up. `settled` is what it names by itself.
    pub(super) fn complete(
        &self,
        question: &str,
        purpose: Purpose,
        settled: &Settled,
        docs: &[&Doc],
    ) -> Option<String> {
        let words = phrases::words(question);
        let telling = words.iter().filter(|it| {
            it.has_meaning() && !it.is(DOCUMENT_WORDS.stand_ins) && !it.is(DOCUMENT_WORDS.other)
        });
        let ends_in_one = words.last().is_some_and(|it| it.is(DOCUMENT_WORDS.stand_ins));
        if words.iter().any(|it| it.is(DOCUMENT_WORDS.other)) && telling.clone().count() == 0 {
            let twin = things::only_twin(&self.product, docs)?;
            return Some(self.whole.replacen(&self.product, &twin, 1));
        }
        // "The red one" is never a question by itself.
        let is_other = purpose == Purpose::Other || ends_in_one && telling.count() == 1;
        let has_things = !settled.thing.is_empty() && !self.thing.is_empty();
        if is_other && has_things && self.whole.contains(&self.thing) {
            return Some(self.whole.replacen(
                &self.thing,
                &with_kind(&settled.thing, &self.thing),
                1,
            ));
        }
        let on = |question: &str, product: &str| match product {
            "" => question.to_owned(),
            _ => format!("{} {} {product}", question.trim_end_matches('?'), DOCUMENT_WORDS.on_the),
        };
        if !settled.product.is_empty() {
            // The answer to "which one?", or "and the other make?"
            return settled.is_only_product.then(|| on(&self.question, &settled.product));
        }
        let pronoun = words.iter().find(|word| word.is(DOCUMENT_WORDS.pronouns));
        let leads_on = words.iter().take(2).any(|word| word.is(DOCUMENT_WORDS.follow_up_leads));
        // In "does the lamp flash when it is full", the pronoun is the lamp's.
        let pronoun =
            pronoun.filter(|it| subject(&phrases::words(&question[..it.span.start])).is_none());
        let thing = (self.product.is_empty() && !self.thing.is_empty())
            .then(|| format!("{} {}", DOCUMENT_WORDS.the, self.thing));
        let is_named = thing.is_some() && pronoun.is_some();
        let earlier = thing.clone().or_else(|| subject(&phrases::words(&self.question)));
        let filled = phrases::replaced(question, pronoun.map(|it| it.span.clone()).zip(earlier));
        let is_lead = |word: &&str| listed(DOCUMENT_WORDS.follow_up_leads, &word.to_lowercase());
        let rest = Vec::from_iter(filled.split(' ').skip_while(is_lead)).join(" ");
        // "And the part number" asks what that is.
        let is_bare =
            listed(DOCUMENT_WORDS.determiners, rest.split(' ').next().unwrap_or_default());
        let whole = if is_bare { format!("{} {rest}", DOCUMENT_WORDS.what_is) } else { rest };
        let lacks_thing = thing.is_some() && !is_named && settled.thing.is_empty();
        (pronoun.is_some() || leads_on)
            .then(|| on(&whole, if lacks_thing { &self.thing } else { &self.product }))
    }
}

/// After "the big pump", "the small one" is "the small pump".
fn with_kind(thing: &str, earlier: &str) -> String {
    match thing.rsplit_once(' ').filter(|it| listed(DOCUMENT_WORDS.stand_ins, it.1)) {
        Some((which, _)) => format!("{which} {}", earlier.rsplit(' ').next().unwrap_or_default()),
        None => thing.into(),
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
