//! Which documents a question names, by their file names and titles.

use super::{index::Doc, terms};
use crate::language::DOCUMENT_WORDS;
use crate::language::text::{self, listed};
use std::collections::BTreeSet;

/// How a document stands to the names in a question.
#[derive(Clone, Default)]
pub struct Naming {
    /// The question's words that are in the document's name or title.
    pub own: BTreeSet<String>,
    /// The further words by which another document is named, if one has all of this one's too.
    pub lacking: Vec<String>,
}

/// One for each document.
pub fn named(question: &str, docs: &[&Doc]) -> Vec<Naming> {
    let asked = naming_words(question);
    let own: Vec<BTreeSet<_>> = docs
        .iter()
        .map(|doc| {
            let identity = identity(doc);
            // Most documents fail this quick test, which matters on a shelf of thousands.
            let plain = text::fold(&identity).replace(['-', ' '], "");
            let may_match = asked.iter().any(|word| plain.contains(word));
            if may_match { &naming_words(&identity) & &asked } else { BTreeSet::new() }
        })
        .collect();
    let distinct: BTreeSet<_> = own.iter().collect();
    let naming = |own: &BTreeSet<String>| {
        let rival = distinct.iter().filter(|other| other.is_superset(own)).max_by_key(|o| o.len());
        let lacking = rival.into_iter().flat_map(|rival| rival.difference(own));
        Naming {
            own: own.clone(),
            lacking: lacking.flat_map(|word| terms::of_question(word).terms).collect(),
        }
    };
    own.iter().map(naming).collect()
}

/// What a document's passages are about without saying so.
pub fn identity(doc: &Doc) -> String {
    let name = doc.name.rsplit_once('.').map_or(&*doc.name, |(name, _)| name);
    format!("{} | {}", name.replace(['_', '/'], " "), doc.title)
}

/// They are not stemmed, since "washing" may name a product and "wash" does not.
fn naming_words(text: &str) -> BTreeSet<String> {
    let folded = text::fold(text);
    let words = folded.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter(|word| word.len() > 1 && !word.contains(char::is_numeric));
    let words = words.filter(|word| !text::is_function_word(word)).map(|word| {
        word.strip_suffix('s').filter(|one| one.len() > 2 && !one.ends_with('s')).unwrap_or(word)
    });
    let words =
        words.filter(|word| !listed(DOCUMENT_WORDS.generic_title_words, word)).map(str::to_owned);
    words.chain(terms::of_text(text).into_iter().filter(|term| terms::has_code(term))).collect()
}
