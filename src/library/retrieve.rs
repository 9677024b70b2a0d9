//! Finds the passages nearest to a question, by its words and by its meaning.
//!
//! Every passage gets a rough score from FTS5's lists and the signs in memory. Only the best are
//! read from disk and scored properly.

use super::index::vectors::{self, Signs};
use super::index::{Doc, Index};
use super::products::{self, Naming};
use super::{passages::Passage, readers::Kind, terms};
use crate::engine::{Embedder, Pace};
use anyhow::Result;
use std::collections::HashMap;

const POOL: usize = 80;
/// A term in this many passages says too little to be worth reading its list.
const COMMON: u32 = 10_000;
/// What a question's word counts for when only the title or a heading, or the text before, has it.
const FROM_SUBJECT: f32 = 0.7;
const FROM_BEFORE: f32 = 0.5;
/// Until a passage is embedded, its cosine is taken to be this share of its coverage.
const USUAL_COSINE: f32 = 0.65;
/// What remains of the score of a passage that lacks the code, or is of another product.
const INEXACT: f32 = 0.5;
const OTHER_PRODUCT: f32 = 0.8;

#[derive(Clone)]
pub struct Hit<'a> {
    pub doc: &'a Doc,
    pub passage: Passage,
    /// The share of the question's words that are there, with rare words counting most.
    pub coverage: f32,
    /// Whether it has every code that the question has.
    pub exact: bool,
    /// Whether the question names another document, in words that this passage lacks.
    pub of_other_product: bool,
    /// From 0 to 1. It does not depend on the language model.
    pub score: f32,
}

pub struct Search<'a> {
    /// The best first.
    pub hits: Vec<Hit<'a>>,
    /// The share of the question's words that no document has, with rare words counting most.
    pub foreign: f32,
    /// Whether one of those is written like a name.
    pub foreign_name: bool,
}

struct Query {
    /// Each term with its share of the whole.
    terms: Vec<(String, f32)>,
    codes: Vec<String>,
    vector: Vec<u8>,
}

/// A document that is searched.
struct Shelved<'a> {
    doc: &'a Doc,
    naming: Naming,
    /// The terms of its name and title, if the question has any.
    identity: Vec<String>,
    /// The rough coverage of each passage.
    coverage: Vec<f32>,
}

/// `docs` are in the order of their ids.
pub fn search<'a>(
    index: &Index,
    docs: &[&'a Doc],
    embedder: &Embedder,
    question: &str,
    pace: &mut Pace,
) -> Result<Search<'a>> {
    let asked = terms::of_question(question);
    let shelve = |(doc, naming): (&&'a Doc, Naming)| {
        let identity = if naming.own.is_empty() {
            Vec::new()
        } else {
            terms::of_text(&products::identity(doc))
        };
        Shelved { doc, naming, identity, coverage: vec![0.0; doc.passages as usize] }
    };
    let mut shelf: Vec<_> = docs.iter().zip(products::named(question, docs)).map(shelve).collect();
    let total: f32 = index.docs().map(|doc| doc.stored as f32).sum();

    let (mut weights, mut foreign, mut foreign_name) = (Vec::new(), 0.0, false);
    for term in &asked.terms {
        pace.pause()?;
        let places = index.with_term(term, COMMON)?;
        let is_common = places.len() == COMMON as usize;
        let rarity = ((total + 1.0) / (places.len() as f32 + 0.5)).ln();
        let weight = if is_common { rarity / 2.0 } else { rarity }.max(0.1);
        weights.push(weight);
        if !add_term(&mut shelf, term, if is_common { &[] } else { &places }, weight) && !is_common
        {
            foreign += weight;
            foreign_name |= asked.names.contains(term);
        }
    }
    let sum = weights.iter().sum::<f32>().max(f32::EPSILON);
    let terms = asked.terms.into_iter().zip(weights.iter().map(|weight| weight / sum)).collect();
    let vector = vectors::compact(&embedder.embed(question, pace)?);
    let query = Query { terms, codes: asked.codes, vector };

    let (mut hits, mut sections) = (Vec::new(), HashMap::new());
    for (shelved, position) in roughly_best(&shelf, sum, &Signs::of(&query.vector)) {
        for passage in index.passages(shelved.doc.id, position..position + 1)? {
            let headings = sections.entry(passage.headings.clone());
            let headings =
                headings.or_insert_with(|| terms::among(&passage.headings, &query.terms));
            let vector = index.vector(shelved.doc.id, position)?;
            hits.push(query.weigh(shelved, passage, headings, vector));
        }
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(Search { hits, foreign: foreign / sum, foreign_name })
}

/// Returns whether any of the documents has the term.
fn add_term(shelf: &mut [Shelved], term: &String, places: &[(i64, u32)], weight: f32) -> bool {
    let mut found = false;
    for places in places.chunk_by(|a, b| a.0 == b.0) {
        let Ok(at) = shelf.binary_search_by_key(&places[0].0, |shelved| shelved.doc.id) else {
            continue;
        };
        let Shelved { identity, coverage, .. } = &mut shelf[at];
        found = true;
        if !identity.contains(term) {
            for (_, position) in places {
                coverage.get_mut(*position as usize).into_iter().for_each(|sum| *sum += weight);
            }
        }
    }
    for shelved in shelf.iter_mut().filter(|shelved| shelved.identity.contains(term)) {
        found = true;
        shelved.coverage.iter_mut().for_each(|sum| *sum += weight);
    }
    found
}

/// Among equals, the name decides, so that the order in which files were indexed plays no part.
fn roughly_best<'s, 'a>(
    shelf: &'s [Shelved<'a>],
    sum: f32,
    signs: &Signs,
) -> Vec<(&'s Shelved<'a>, u32)> {
    let mut best: Vec<(f32, &Shelved, u32)> = Vec::new();
    let order = |a: &(f32, &Shelved, u32), b: &(f32, &Shelved, u32)| {
        b.0.total_cmp(&a.0).then_with(|| (&a.1.doc.name, a.2).cmp(&(&b.1.doc.name, b.2)))
    };
    let (mut least, scale) = (f32::MIN, sum.recip());
    for shelved in shelf {
        for (position, found) in shelved.coverage.iter().enumerate() {
            let (coverage, own) = (found * scale, shelved.doc.signs.get(position));
            if own.is_some_and(|own| coverage + own.upper_cosine(signs) < least) {
                continue;
            }
            let cosine = own.map(|own| own.rough_cosine(signs));
            let score = coverage + cosine.unwrap_or(USUAL_COSINE * coverage);
            if score >= least && (coverage > 0.0 || cosine.is_some()) {
                best.push((score, shelved, position as u32));
            }
            if best.len() == 4 * POOL {
                least = best.select_nth_unstable_by(POOL - 1, order).1.0;
                best.truncate(POOL);
            }
        }
    }
    best.sort_by(order);
    best.into_iter().take(POOL).map(|(_, shelved, position)| (shelved, position)).collect()
}

impl Query {
    fn weigh<'a>(
        &self,
        shelved: &Shelved<'a>,
        passage: Passage,
        headings: &[String],
        vector: Option<Vec<u8>>,
    ) -> Hit<'a> {
        let (text, before) =
            (terms::among(&passage.text, &self.terms), terms::among(&passage.before, &self.terms));
        let from_before = if passage.kind == Kind::Row { 1.0 } else { FROM_BEFORE };
        let places = [
            (&*text, 1.0),
            (headings, FROM_SUBJECT),
            (&shelved.identity, FROM_SUBJECT),
            (&before, from_before),
        ];
        let worth = |term: &String| {
            places.iter().find(|place| place.0.contains(term)).map_or(0.0, |place| place.1)
        };
        let coverage: f32 = self.terms.iter().map(|(term, share)| worth(term) * share).sum();
        let cosine =
            vector.map_or(USUAL_COSINE * coverage, |own| vectors::cosine(&own, &self.vector));

        // The sentence before may be about another code than this one is.
        let is_there = |code| {
            worth(code) > FROM_BEFORE || worth(code) > 0.0 && !terms::has_code(&passage.text)
        };
        let exact = self.codes.iter().all(is_there);
        let of_other_product = shelved.naming.lacking.iter().any(|term| worth(term) == 0.0);
        let score = f32::midpoint(cosine.clamp(0.0, 1.0), coverage)
            * if exact { 1.0 } else { INEXACT }
            * if of_other_product { OTHER_PRODUCT } else { 1.0 };
        Hit { doc: shelved.doc, passage, coverage, exact, of_other_product, score }
    }
}
