//! Finds the passages nearest to a question, by its words and by its meaning.
//!
//! Every passage gets a rough score from FTS5's lists and the signs in memory. Only the best are
//! read from disk and scored properly.

use super::index::vectors::{self, Signs};
use super::index::{Doc, Index};
use super::products::{self, Settled, Source};
use super::{passages::Passage, readers::Kind, terms};
use crate::engine::{Embedder, Pace};
use anyhow::Result;

const POOL: usize = 80;
/// A term in this many passages says too little to be worth reading its list.
const COMMON: u32 = 10_000;
/// A term that nearly every passage has still counts for this.
const LEAST_WEIGHT: f32 = 0.1;
/// What a question's word counts for when only the title or a heading, or the text before, has it.
const FROM_SUBJECT: f32 = 0.7;
const FROM_BEFORE: f32 = 0.5;
/// Until a passage is embedded, its cosine is taken to be this share of its coverage.
const USUAL_COSINE: f32 = 0.65;
/// What remains of the score of a passage that lacks the code, or does not name the product.
const INEXACT: f32 = 0.5;

#[derive(Clone)]
pub struct Hit<'a> {
    pub doc: &'a Doc,
    pub passage: Passage,
    /// For each term of the question, how far it is there.
    pub worths: Vec<f32>,
    /// The share of the question's terms that are there, with rare ones counting most.
    pub coverage: f32,
    pub cosine: f32,
    /// Whether it has every code that the question has, and is about the right product.
    pub may_answer: bool,
    /// From 0 to 1. It does not depend on the language model.
    pub score: f32,
}

pub struct Search<'a> {
    /// The best first.
    pub hits: Vec<Hit<'a>>,
    /// The question without its product.
    pub question: String,
    /// Each term's share of the whole.
    pub shares: Vec<f32>,
    /// The words of it that name what it is about.
    pub thing: String,
    asked: terms::Asked,
    vector: Vec<u8>,
    shelf: Vec<Shelved<'a>>,
}

/// A document that is searched.
struct Shelved<'a> {
    source: Source<'a>,
    /// The terms of its name and title, if the question has any.
    identity: Vec<String>,
    /// The rough coverage of each passage.
    coverage: Vec<f32>,
}

pub fn search<'a>(
    index: &Index,
    settled: Settled<'a>,
    embedder: &Embedder,
    pace: &mut Pace,
) -> Result<Search<'a>> {
    let shelve = |source: Source<'a>| {
        let identity = source.is_hinted.then(|| terms::of_text(&products::identity(source.doc)));
        let coverage = vec![0.0; source.doc.passages as usize];
        Shelved { source, identity: identity.unwrap_or_default(), coverage }
    };
    let mut shelf: Vec<_> = settled.docs.into_iter().map(shelve).collect();
    let total: f32 = shelf.iter().map(|it| it.source.doc.stored as f32).sum();
    let (question, mut weights) = (settled.rest, Vec::new());
    let asked = terms::to_look_for(&question);
    for term in &asked.terms {
        pace.pause()?;
        weights.push(tally(term, &mut shelf, total, index)?);
    }
    let sum = weights.iter().sum::<f32>().max(f32::EPSILON);
    let shares = weights.iter().map(|weight| weight / sum).collect();
    let vector = vectors::compact(&embedder.embed(&question, pace)?);
    let mut search =
        Search { hits: Vec::new(), question, shares, thing: settled.thing, asked, vector, shelf };
    let mut hits = Vec::new();
    for (shelved, position) in roughly_best(&search.shelf, sum, &Signs::of(&search.vector)) {
        let doc = shelved.source.doc;
        for passage in index.passages(doc.id, position..position + 1)? {
            hits.push(search.weigh(doc, passage, index)?);
        }
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    search.hits = hits;
    Ok(search)
}

/// Adds a term's weight to the coverage of each passage that has it, among so many. Returns that weight.
fn tally(term: &String, shelf: &mut [Shelved], total: f32, index: &Index) -> Result<f32> {
    let places = index.with_terms(std::slice::from_ref(term), COMMON)?;
    let on_shelf = |(doc, position): &(i64, u32)| {
        Some((shelf.binary_search_by_key(doc, |it| it.source.doc.id).ok()?, *position as usize))
    };
    let (shelved, is_common) =
        (Vec::from_iter(places.iter().filter_map(on_shelf)), places.len() == COMMON as usize);
    let rarity = ((total + 1.0) / (shelved.len() as f32 + 0.5)).ln();
    let weight = if is_common { rarity / 2.0 } else { rarity }.max(LEAST_WEIGHT);
    for (at, position) in shelved.into_iter().filter(|_| !is_common) {
        if !shelf[at].identity.contains(term) {
            shelf[at].coverage.get_mut(position).into_iter().for_each(|sum| *sum += weight);
        }
    }
    // A word of a document's name holds for all its passages.
    for named in shelf.iter_mut().filter(|it| it.identity.contains(term)) {
        named.coverage.iter_mut().for_each(|sum| *sum += weight);
    }
    Ok(weight)
}

/// Among equals, the name decides, so that the order in which files were indexed plays no part.
fn roughly_best<'s, 'a>(
    shelf: &'s [Shelved<'a>],
    sum: f32,
    signs: &Signs,
) -> Vec<(&'s Shelved<'a>, u32)> {
    let mut best: Vec<(f32, &Shelved, u32)> = Vec::new();
    let order = |a: &(f32, &Shelved, u32), b: &(f32, &Shelved, u32)| {
        b.0.total_cmp(&a.0)
            .then_with(|| (&a.1.source.doc.name, a.2).cmp(&(&b.1.source.doc.name, b.2)))
    };
    let (mut least, scale) = (f32::MIN, sum.recip());
    for shelved in shelf {
        for (position, found) in shelved.coverage.iter().enumerate() {
            let (coverage, own) = (found * scale, shelved.source.doc.signs.get(position));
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

impl<'a> Search<'a> {
    /// The share of the question that terms of these worths make up.
    pub fn coverage(&self, worths: &[f32]) -> f32 {
        worths.iter().zip(&self.shares).map(|(worth, share)| worth * share).sum()
    }

    /// What a document is called, if it is on the very thing that is asked about, and so need not name it.
    pub fn subject_of(&self, doc: &Doc) -> Option<String> {
        let is_named = self.shelf.iter().any(|it| it.source.doc.id == doc.id && it.source.is_named);
        (is_named && doc.pages.is_none()).then(|| products::spoken_name(&doc.name))
    }

    /// Any passage of a document that was searched, as a hit.
    pub fn weigh(&self, doc: &'a Doc, passage: Passage, index: &Index) -> Result<Hit<'a>> {
        let shelved = &self.shelf[self.shelf.partition_point(|it| it.source.doc.id < doc.id)];
        let [mut text, before, headings] = [&passage.text, &passage.before, &passage.section()]
            .map(|it| terms::among(it, &self.asked.terms));
        if passage.kind == Kind::Row {
            text.extend(before.clone());
        }
        let places = [
            (&text, 1.0),
            (&headings, FROM_SUBJECT),
            (&shelved.identity, FROM_SUBJECT),
            (&before, FROM_BEFORE),
        ];
        let worth = |term| {
            places.iter().filter(|it| it.0.contains(term)).map(|it| it.1).fold(0.0, f32::max)
        };
        let worths = Vec::from_iter(self.asked.terms.iter().map(worth));
        let coverage = self.coverage(&worths);
        let vector = index.vector(doc.id, passage.position)?;
        let cosine =
            vector.map_or(USUAL_COSINE * coverage, |own| vectors::cosine(&own, &self.vector));

        // The sentence before may be about another code than this one is.
        let has_code = |code| {
            [&text, &headings, &shelved.identity].iter().any(|terms| terms.contains(code))
                || before.contains(code) && !terms::has_code(&passage.text)
        };
        let needs = &shelved.source.needs;
        let names_product = needs.is_empty() || {
            let own = terms::of_text(&format!(
                "{} | {} | {}",
                passage.headings, passage.before, passage.text
            ));
            needs.iter().any(|terms| terms.iter().all(|term| own.contains(term)))
        };
        let is_twins = !shelved.source.is_named && doc.pages.is_none() && {
            let around =
                format!("{} | {} | {}", passage.section(), passage.before, products::identity(doc));
            super::things::is_about_another(&self.thing, &passage.text, &around)
        };
        let may_answer = self.asked.codes.iter().all(has_code) && names_product && !is_twins;
        let score = f32::midpoint(cosine.clamp(0.0, 1.0), coverage)
            * if may_answer { 1.0 } else { INEXACT };
        Ok(Hit { doc, passage, worths, coverage, cosine, may_answer, score })
    }
}
