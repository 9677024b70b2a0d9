//! Finds the passages nearest to a question, by its words and by its meaning.
//!
//! Every passage gets a rough score from FTS5's lists and the signs in memory. Only the best are
//! read from disk and scored properly.

use super::index::vectors::{self, Signs};
use super::index::{Doc, Index};
use super::products::{self, Settled, Source};
use super::query::{Concept, Query};
use super::{measures, passages::Passage, phrases, readers::Kind, terms};
use crate::engine::{Embedder, Pace};
use anyhow::Result;
use std::{collections::BTreeSet, ops::Range};

const POOL: usize = 80;
/// A term in this many passages says too little to be worth reading its list.
const COMMON: u32 = 10_000;
/// What a question's word counts for when only the title or a heading, or the text before, has it.
const FROM_SUBJECT: f32 = 0.7;
const FROM_BEFORE: f32 = 0.5;
/// Until a passage is embedded, its cosine is taken to be this share of its coverage.
const USUAL_COSINE: f32 = 0.65;
/// What remains of the score of a passage that lacks the code, or does not name the product.
const INEXACT: f32 = 0.5;
/// What remains of it without a quantity of the kind that is asked for.
const UNMEASURED: f32 = 0.8;

#[derive(Clone)]
pub struct Hit<'a> {
    pub doc: &'a Doc,
    pub passage: Passage,
    /// For each concept of the question, how far it is there.
    pub worths: Vec<f32>,
    /// The share of the question's concepts that are there, with rare ones counting most.
    pub coverage: f32,
    /// The same for its headings alone.
    pub heading_coverage: f32,
    pub cosine: f32,
    /// Whether it has every code that the question has, and is about the right product.
    pub may_answer: bool,
    /// Whether it states a quantity of the kind that is asked for.
    pub has_measure: bool,
    pub is_hinted: bool,
    /// From 0 to 1. It does not depend on the language model.
    pub score: f32,
}

pub struct Search<'a> {
    /// The best first.
    pub hits: Vec<Hit<'a>>,
    /// The question without its product, and with the documents' word beside any that they lack.
    pub question: String,
    pub query: Query,
    /// The share of the question's concepts that no document has, with rare ones counting most.
    pub foreign: f32,
    /// Whether one of those is written like a name.
    pub foreign_name: bool,
    /// Each concept's share of the whole.
    pub shares: Vec<f32>,
    terms: Vec<String>,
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
    let query = Query::new(&settled.rest);

    let (mut weights, mut foreign, mut foreign_name, mut rewordings) =
        (Vec::new(), 0.0, false, Vec::new());
    for concept in &query.concepts {
        pace.pause()?;
        let (places, counts) = places_of(concept, &shelf, index)?;
        let is_common = counts.contains(&(COMMON as usize));
        let rarity = ((total + 1.0) / (places.len() as f32 + 0.5)).ln();
        let weight = if is_common { rarity / 2.0 } else { rarity }.max(0.1);
        weights.push(weight);
        let mut is_known = !places.is_empty();
        for (at, position) in places.into_iter().filter(|_| !is_common) {
            if concept.worth_in(&shelf[at].identity) == 0.0 {
                shelf[at]
                    .coverage
                    .get_mut(position as usize)
                    .into_iter()
                    .for_each(|sum| *sum += weight);
            }
        }
        for shelved in shelf.iter_mut().filter(|it| concept.worth_in(&it.identity) > 0.0) {
            is_known = true;
            shelved.coverage.iter_mut().for_each(|sum| *sum += weight);
        }
        foreign += if is_known { 0.0 } else { weight };
        foreign_name |= !is_known && concept.is_name;
        let usual = concept
            .wordings
            .iter()
            .zip(&counts)
            .filter(|it| !it.0.text.is_empty())
            .rev()
            .max_by_key(|it| it.1);
        let instead = usual.filter(|(_, count)| counts[0] == 0 && **count > 0).map(|it| it.0.text);
        let beside = |(span, other): (Range<usize>, _)| (span.end..span.end, format!(" ({other})"));
        rewordings.extend(concept.span.clone().zip(instead).map(beside));
    }
    let sum = weights.iter().sum::<f32>().max(f32::EPSILON);
    let question = phrases::replaced(&settled.rest, rewordings);
    let mut search = Search {
        hits: Vec::new(),
        vector: vectors::compact(&embedder.embed(&question, pace)?),
        question,
        terms: query.terms(),
        query,
        foreign: foreign / sum,
        foreign_name,
        shares: weights.iter().map(|weight| weight / sum).collect(),
        shelf,
    };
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

/// A passage, as its document's number on the shelf and its own position.
type Place = (usize, u32);

/// The passages that have a concept, and how many have each wording.
fn places_of(
    concept: &Concept,
    shelf: &[Shelved],
    index: &Index,
) -> Result<(BTreeSet<Place>, Vec<usize>)> {
    let (mut all, mut counts) = (BTreeSet::new(), Vec::new());
    for wording in &concept.wordings {
        let places = index.with_terms(&wording.terms, COMMON)?;
        let on_shelf = |(doc, position): &(i64, u32)| {
            Some((shelf.binary_search_by_key(doc, |it| it.source.doc.id).ok()?, *position))
        };
        let shelved: Vec<_> = places.iter().filter_map(on_shelf).collect();
        counts.push(if places.len() == COMMON as usize { places.len() } else { shelved.len() });
        all.extend(shelved);
    }
    Ok((all, counts))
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
    /// The share of the question that concepts of these worths make up.
    pub fn coverage(&self, worths: &[f32]) -> f32 {
        worths.iter().zip(&self.shares).map(|(worth, share)| worth * share).sum()
    }

    /// Any passage of a document that was searched, as a hit.
    pub fn weigh(&self, doc: &'a Doc, passage: Passage, index: &Index) -> Result<Hit<'a>> {
        let shelved = &self.shelf[self.shelf.partition_point(|it| it.source.doc.id < doc.id)];
        let [mut text, before, headings] = [&passage.text, &passage.before, &passage.section()]
            .map(|it| terms::among(it, &self.terms));
        if passage.kind == Kind::Row {
            text.extend(before.clone());
        }
        let places = [
            (&text, 1.0),
            (&headings, FROM_SUBJECT),
            (&shelved.identity, FROM_SUBJECT),
            (&before, FROM_BEFORE),
        ];
        let worth = |concept: &Concept| {
            places.iter().map(|(terms, worth)| worth * concept.worth_in(terms)).fold(0.0, f32::max)
        };
        let worths: Vec<_> = self.query.concepts.iter().map(worth).collect();
        let coverage = self.coverage(&worths);
        let in_headings: Vec<_> =
            self.query.concepts.iter().map(|it| it.worth_in(&headings)).collect();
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
        let may_answer = self.query.codes.iter().all(has_code) && names_product;
        let has_measure =
            self.query.measure.is_some_and(|it| measures::is_stated(it, &passage.spoken()));
        let score = f32::midpoint(cosine.clamp(0.0, 1.0), coverage)
            * if may_answer { 1.0 } else { INEXACT }
            * if has_measure || self.query.measure.is_none() { 1.0 } else { UNMEASURED };
        let (heading_coverage, is_hinted) = (self.coverage(&in_headings), shelved.source.is_hinted);
        Ok(Hit {
            doc,
            passage,
            worths,
            coverage,
            heading_coverage,
            cosine,
            may_answer,
            has_measure,
            is_hinted,
            score,
        })
    }
}
