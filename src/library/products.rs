//! Settles which product a question is about, and so which documents may answer it.

use super::index::{Doc, Index};
use super::phrases::{self, Found, PRODUCTS, Word};
use super::{terms, things};
use crate::language::DOCUMENT_WORDS;
use anyhow::Result;
use std::collections::BTreeSet;

/// Enough of a word's places to tell which documents have it.
const MAX_PLACES: u32 = 10_000;

/// Words of the question, by their numbers.
type Mention = BTreeSet<usize>;

pub struct Settled<'a> {
    /// In the order of their ids.
    pub docs: Vec<Source<'a>>,
    /// The question as the manual would put it, which hardly ever names its own product.
    pub rest: String,
    /// The words that name the product, as they were said.
    pub product: String,
    /// Those that the querier takes for the thing that it is about, which need have no document of its own.
    pub thing: String,
    /// Whether those are all that was said.
    pub is_only_product: bool,
}

/// A document that may answer.
pub struct Source<'a> {
    pub doc: &'a Doc,
    /// Whether the question has any word of its name or cover.
    pub is_hinted: bool,
    /// Whether the question is about what the document is named for.
    pub is_named: bool,
    /// If the question names something else, a passage must have one of these sets of terms.
    pub needs: Vec<Vec<String>>,
}

/// How the question's words meet one document's name and cover.
struct Naming<'a> {
    doc: &'a Doc,
    by_name: Mention,
    by_cover: Mention,
    /// Those that surely mean this document. "Water" alone does not mean the water heater.
    sure: Mention,
}

/// What a document's passages are about without saying so.
pub fn identity(doc: &Doc) -> String {
    format!("{} | {}", name_in_words(&doc.name), doc.title)
}

/// Whether a document looks like one product's manual, rather than notes or an article.
pub fn is_of_a_product(doc: &Doc) -> bool {
    doc.pages.is_some() || !PRODUCTS.find(&phrases::words(&identity(doc))).is_empty()
}

fn name_in_words(name: &str) -> String {
    name.rsplit_once('.').map_or(name, |(name, _)| name).replace(['_', '/', '-'], " ")
}

/// A document as it is called in a sentence.
pub fn spoken_name(name: &str) -> String {
    name_in_words(name.rsplit('/').next().unwrap_or(name))
}

pub fn settle<'a>(
    question: &str,
    thing: &str,
    docs: &[&'a Doc],
    index: &Index,
) -> Result<Settled<'a>> {
    let words = phrases::words(question);
    let said = Said { kinds: PRODUCTS.find(&words), words };
    let holders = |word: &Word| -> Result<BTreeSet<i64>> {
        let terms = terms::of_question(word.text).terms;
        let places =
            if terms.is_empty() { Vec::new() } else { index.with_terms(&terms, MAX_PLACES)? };
        Ok(places.into_iter().map(|place| place.0).collect())
    };
    let holders = said.words.iter().map(holders).collect::<Result<Vec<_>>>()?;
    let all: Vec<_> = docs.iter().map(|doc| said.naming(doc, &holders)).collect();
    let lacks =
        |naming: &Naming, at: &usize| !naming.has(*at) && !holders[*at].contains(&naming.doc.id);

    let named: Vec<_> = all.iter().filter(|naming| !naming.sure.is_empty()).collect();
    let beats = |a: &Naming, b: &Naming| {
        let is_by_owner = |it: &Naming| !it.by_name.is_disjoint(&it.sure);
        let knows_more =
            a.sure.iter().any(|at| lacks(b, at)) && !b.sure.iter().any(|at| lacks(a, at));
        a.sure.is_superset(&b.sure) && (a.sure != b.sure || is_by_owner(a) && !is_by_owner(b))
            || knows_more
    };
    let mut chosen = named.clone();
    chosen.retain(|naming| !named.iter().any(|other| beats(other, naming)));
    let mut mention: Mention = chosen.iter().flat_map(|naming| naming.sure.clone()).collect();
    // "The Acme toaster" is not the toaster whose manual never speaks of Acme.
    let makers: Vec<_> =
        mention.iter().filter_map(|at| at.checked_sub(1)).filter(|at| said.is_name(*at)).collect();
    chosen.retain(|naming| !makers.iter().any(|at| lacks(naming, at)));
    mention.extend(makers);

    // Notes may speak of any product, but only in passages that name it.
    let unshelved = said.kinds.iter().find(|kind| said.is_definite(kind.words.start));
    let wordings = |kind: &Found| {
        Vec::from_iter(PRODUCTS.phrases(kind.group).iter().map(|it| terms::of_text(it.text)))
    };
    let aliases = chosen.iter().flat_map(|it| it.doc.about.aliases.clone());
    let needs = match (mention.is_empty(), unshelved) {
        (false, _) => [said.text_of(&mention)]
            .into_iter()
            .chain(aliases)
            .map(|it| terms::of_question(&it).terms)
            .collect(),
        (true, kind) => kind.map(wordings).unwrap_or_default(),
    };
    let source = |naming: &Naming<'a>| {
        let doc = naming.doc;
        let is_named = chosen.iter().any(|it| it.doc.id == doc.id);
        let is_hinted = !(naming.by_name.is_empty() && naming.by_cover.is_empty());
        let speaks_of_it = !mention.is_empty()
            && doc.pages.is_none()
            && !mention.iter().any(|at| lacks(naming, at));
        // A procedure says once what it is for.
        let is_runbook = speaks_of_it
            && doc.about.has_steps
            && !chosen.iter().any(|it| things::are_alike(it.doc, doc));
        let needs = if is_named || is_runbook { Vec::new() } else { needs.clone() };
        let may_answer = is_named || speaks_of_it || mention.is_empty() || !is_of_a_product(doc);
        let is_twins = !is_named && chosen.iter().any(|it| things::are_twins(it.doc, doc));
        (may_answer && !is_twins).then_some(Source { doc, is_hinted, is_named, needs })
    };
    // An article on a subject does name it, and so do notes.
    let of_manuals = chosen.iter().filter(|it| is_of_a_product(it.doc)).map(|it| it.sure.clone());
    let in_all = of_manuals.reduce(|a, b| &a & &b).unwrap_or_default();
    let is_filler = |word: &Word| !word.has_meaning() || word.is(DOCUMENT_WORDS.determiners);
    Ok(Settled {
        docs: all.iter().filter_map(source).collect(),
        rest: said.without(question, &in_all),
        product: said.text_of(&mention),
        thing: thing.into(),
        is_only_product: (0..said.words.len())
            .all(|at| mention.contains(&at) || is_filler(&said.words[at])),
    })
}

impl Naming<'_> {
    fn has(&self, at: usize) -> bool {
        self.by_name.contains(&at) || self.by_cover.contains(&at)
    }
}

struct Said<'a> {
    words: Vec<Word<'a>>,
    kinds: Vec<Found>,
}

/// "Washing" may name a product where "wash" does not, so only plurals are evened out.
fn singular<'a>(word: &'a Word) -> &'a str {
    word.folded
        .strip_suffix('s')
        .filter(|one| one.len() > 2 && !one.ends_with('s'))
        .unwrap_or(&word.folded)
}

fn can_name(word: &&Word) -> bool {
    word.has_meaning()
        && word.folded.len() > 1
        && word.folded.contains(char::is_alphabetic)
        && !crate::language::text::listed(DOCUMENT_WORDS.generic_title_words, singular(word))
}

impl Said<'_> {
    fn is_definite(&self, at: usize) -> bool {
        at == 0 || self.words[at - 1].is(DOCUMENT_WORDS.determiners)
    }

    /// Whether a word is written like a maker's name.
    fn is_name(&self, at: usize) -> bool {
        let text = self.words[at].text;
        at > 0
            && self.is_definite(at)
            && text.starts_with(char::is_uppercase)
            && text.contains(char::is_lowercase)
    }

    fn text_of(&self, mention: &Mention) -> String {
        Vec::from_iter(mention.iter().map(|at| self.words[*at].text)).join(" ")
    }

    /// The words that a name or a cover has, or whose kind of product it names in any way.
    fn meeting(&self, own: &[Word], kinds: &[Found]) -> Mention {
        let is_own = |at: &usize| {
            own.iter().filter(can_name).any(|it| singular(it) == singular(&self.words[*at]))
        };
        let same_kind =
            self.kinds.iter().filter(|kind| kinds.iter().any(|it| it.group == kind.group));
        (0..self.words.len())
            .filter(is_own)
            .chain(same_kind.flat_map(|kind| kind.words.clone()))
            .collect()
    }

    /// `holders` has, for each word, the documents with it in their text.
    fn naming<'a>(&self, doc: &'a Doc, holders: &[BTreeSet<i64>]) -> Naming<'a> {
        let name = name_in_words(&doc.name);
        let (name, cover) = (phrases::words(&name), phrases::words(&doc.title));
        let (name_kinds, cover_kinds) = (PRODUCTS.find(&name), PRODUCTS.find(&cover));
        let by_name = self.meeting(&name, &name_kinds);
        let mut by_cover = self.meeting(&cover, &cover_kinds);
        let is_in_kind = |at: usize| self.kinds.iter().find(|kind| kind.words.contains(&at));
        // A model's number names the manual that has it, on its cover or not.
        let is_model = |at: usize| terms::is_model(&self.words, at);
        by_cover.extend(
            (0..self.words.len()).filter(|at| is_model(*at) && holders[*at].contains(&doc.id)),
        );

        // So does a maker's name that only one manual has.
        let is_own_word = |at: usize| holders[at].iter().all(|holder| *holder == doc.id);
        by_cover.extend(
            (0..self.words.len())
                .filter(|at| self.is_name(*at) && !holders[*at].is_empty() && is_own_word(*at)),
        );
        // A plain word after the product's kind begins the question proper, though the cover has it.
        let follows_kind =
            |at: usize| at > 0 && is_in_kind(at - 1).is_some() && is_in_kind(at).is_none();
        by_cover.retain(|at| {
            !follows_kind(*at)
                || is_model(*at)
                || self.words[*at].text.starts_with(char::is_uppercase)
        });

        let met = Vec::from_iter(&by_name | &by_cover);
        let is_sure = |run: &&[usize]| {
            let (first, last) = (run[0], run[run.len() - 1]);
            let is_whole_kind = |at: &usize| {
                is_in_kind(*at).is_some_and(|kind| kind.words.clone().all(|it| run.contains(&it)))
            };
            let ends_phrase = self.words.get(last + 1).is_none_or(|next| !next.has_meaning());
            let is_marked = first > 0 && self.words[first].text.starts_with(char::is_uppercase)
                || is_model(first);
            let is_by_owner = run.iter().any(|at| by_name.contains(at));
            run.iter().any(is_whole_kind)
                || is_in_kind(last).is_none()
                    && (is_marked
                        || is_by_owner && run.len() > 1
                        || self.is_definite(first)
                            && (is_own_word(first) || is_by_owner && ends_phrase))
        };
        let sure = met.chunk_by(|a, b| a + 1 == *b).filter(is_sure).flatten().copied().collect();
        Naming { doc, by_name, by_cover, sure }
    }

    /// "On the Acme" goes altogether, and "the Acme" becomes "the unit". A model's number stays.
    fn without(&self, question: &str, mention: &Mention) -> String {
        let starts_a_number = |at: usize| {
            let rest = question[self.words[at].span.end..].strip_prefix('-');
            rest.is_some_and(|rest| rest.starts_with(char::is_numeric))
        };
        let stays = |at: &usize| terms::is_model(&self.words, *at) || starts_a_number(*at);
        let named = Vec::from_iter(mention.iter().copied().filter(|at| !stays(at)));
        let change = |run: &[usize]| {
            let (first, last) = (run[0], run[run.len() - 1]);
            let lead =
                first.checked_sub(2).filter(|at| self.words[*at].is(DOCUMENT_WORDS.product_leads));
            let next = self.words.get(last + 1);
            let ends_phrase = next.is_none_or(|next| !next.has_meaning() && next.folded != "s");
            let end = self.words[last].span.end;
            // In "what is in the Acme", the question would be left hanging.
            let follows_word =
                |at: &usize| at.checked_sub(1).is_none_or(|it| self.words[it].has_meaning());
            match lead
                .filter(follows_word)
                .filter(|at| ends_phrase && self.is_definite(first) && !mention.contains(at))
            {
                Some(lead) => (self.words[lead].span.start..end, ""),
                None => (self.words[first].span.start..end, DOCUMENT_WORDS.any_product),
            }
        };
        phrases::replaced(question, named.chunk_by(|a, b| a + 1 == *b).map(change))
    }
}
