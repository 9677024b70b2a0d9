//! Finds the passages nearest to a question, by its words and by its meaning.

use super::{Source, index::Index, passages::Passage};
use crate::engine::{Embedder, Pace};
use crate::text;
use anyhow::Result;

/// Passages taken from each of BM25 and the embeddings.
const POOL: u32 = 30;
/// How many of BM25's best are embedded on the spot while indexing has not reached them.
const EMBED_NOW: usize = 6;
/// What a question's word counts for when only the sentence before, or a heading, has it.
const FROM_BEFORE: f32 = 0.5;
const FROM_SUBJECT: f32 = 0.7;

pub struct Hit {
    pub passage: Passage,
    /// From 0 to 1: the mean of the cosine and of the share of the question's words that are
    /// there, with rare words counting most. It does not depend on the language model.
    pub score: f32,
}

impl Hit {
    pub fn source(&self) -> Source {
        Source {
            doc: self.passage.doc.clone(),
            heading: self.passage.headings.lines().next_back().map(str::to_owned),
            quote: self.passage.text.clone(),
            score: self.score,
        }
    }
}

/// The nearest passages, best first.
pub fn search(
    index: &mut Index,
    embedder: &Embedder,
    query: &str,
    pace: &mut Pace,
) -> Result<Vec<Hit>> {
    let mut terms = text::terms(query);
    terms.sort();
    terms.dedup();
    let total = index.counts()?.passages as f32;
    let rarity =
        |term: &String| Ok(((total + 1.0) / (index.frequency(term)? as f32 + 0.5)).ln().max(0.1));
    let weights = terms.iter().map(rarity).collect::<Result<Vec<_>>>()?;
    let vector = embedder.embed(query, pace)?;

    let mut hits: Vec<Hit> = Vec::new();
    let pool = [index.by_terms(&terms, POOL)?, index.by_vector(&vector, POOL as usize)?].concat();
    for (rank, id) in pool.into_iter().enumerate() {
        let Some(passage) = index.passage(id)? else { continue };
        if hits.iter().any(|hit| hit.passage.id == id) {
            continue;
        }
        if rank < EMBED_NOW && index.similarity(id, &vector).is_none() {
            index.set_vector(id, &embedder.embed(&passage.embedded_text(), pace)?)?;
        }
        let similarity = index.similarity(id, &vector).unwrap_or(0.0).clamp(0.0, 1.0);
        let score = f32::midpoint(similarity, coverage(&passage, &terms, &weights));
        hits.push(Hit { passage, score });
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(hits)
}

fn coverage(passage: &Passage, terms: &[String], weights: &[f32]) -> f32 {
    let places =
        [(&passage.text, 1.0), (&passage.subject(), FROM_SUBJECT), (&passage.before, FROM_BEFORE)]
            .map(|(text, worth)| (text::terms(text), worth));
    let worth =
        |term| places.iter().find(|place| place.0.contains(term)).map_or(0.0, |place| place.1);
    let found: f32 = terms.iter().zip(weights).map(|(term, weight)| worth(term) * weight).sum();
    found / weights.iter().sum::<f32>().max(f32::EPSILON)
}
