//! The other statements on the matter of the best one, such as the diary entry that changes a note's figure.

use super::ranking::{Candidate, Weights};
use super::{CLEAR_WIN, SURE_ENOUGH, conflict};
use crate::library::index::{Index, vectors};
use crate::library::{Source, dating::Age, products};
use anyhow::Result;

/// Two statements are on one matter from this cosine on, if the reader is in two minds about the second.
const SAME_MATTER: f32 = 0.65;
/// What a unit of the reader's fit counts for, as a cosine. That comes from a logistic fit on five shelves, where a
/// lower `SAME_MATTER` let as many unrelated statements win as it found changes.
const FIT_AS_COSINE: f32 = 0.047;
/// It takes this confidence by itself for a block to be held against an answer that is not known to be later.
const CONTRADICTS: f32 = 0.75;
const MAX_CONFLICTS: usize = 3;

/// What else has answered a question.
#[derive(Default)]
pub struct Rivals {
    pub conflicts: Vec<Source>,
    /// The document of one that may hold just as well.
    pub undecided: Option<String>,
    /// That one of them all is right.
    pub confidence: f32,
}

impl Rivals {
    /// If statements of different ages answer, puts the one first that holds, with the shares of all.
    pub fn settle(
        question: &str,
        ranked: &mut Vec<Candidate>,
        wanted: conflict::Wanted,
        weights: &Weights,
        index: &Index,
    ) -> Result<Self> {
        let group = on_one_matter(ranked, weights, index)?;
        if group.len() == 1 {
            return Ok(Self::default());
        }
        let ages = Vec::from_iter(group.iter().map(|at| age(&ranked[*at])));
        let chosen = conflict::choose(&ages, wanted);
        let (winner, share) =
            (&ranked[group[chosen]], group.iter().map(|at| ranked[*at].share()).sum::<f32>());
        let others = group
            .iter()
            .map(|at| &ranked[*at])
            .zip(&ages)
            .filter(|it| conflict::differ(question, it.0, winner));
        let is_undecided = |it: &(_, &Age)| {
            !it.1.supersedes(&ages[chosen])
                && !ages[chosen].supersedes(it.1)
                && weights.confidence(it.0, CLEAR_WIN) >= CONTRADICTS
        };
        let rivals = Self {
            undecided: others.clone().find(is_undecided).map(|it| it.0.block.doc.name.clone()),
            conflicts: others
                .take(MAX_CONFLICTS)
                .map(|(it, _)| Source::new(it.block.doc, it.lead(), it.block.score))
                .collect(),
            confidence: weights.confidence(&ranked[0], share),
        };
        let mut all = Vec::from_iter(std::mem::take(ranked).into_iter().enumerate());
        all.retain(|(at, _)| *at == group[chosen] || !group.contains(at));
        all.sort_by_key(|it| it.0 != group[chosen]);
        ranked.extend(all.into_iter().map(|it| it.1));
        ranked[0].merit = share.ln();
        Ok(rivals)
    }
}

fn age(candidate: &Candidate) -> Age {
    Age::of(candidate.block.doc, candidate.lead())
}

/// The places of the first block, and of those that may take its place or yield to it.
fn on_one_matter(ranked: &[Candidate], weights: &Weights, index: &Index) -> Result<Vec<usize>> {
    let vector = |it: &Candidate| index.vector(it.block.doc.id, it.lead().position);
    let (best, first, meaning) = (ranked[0].block.doc, age(&ranked[0]), vector(&ranked[0])?);
    let mut group = vec![0];
    for (at, other) in ranked.iter().enumerate().skip(1) {
        let (own, alone) = (age(other), weights.confidence(other, CLEAR_WIN));
        // Two manuals differ since their products do.
        let are_notes = other.block.doc.id != best.id
            && [other.block.doc, best].iter().all(|it| !products::is_of_a_product(it));
        if !(own.supersedes(&first) || first.supersedes(&own) || are_notes && alone >= CONTRADICTS)
        {
            continue;
        }
        let is_same_matter = match meaning.as_ref().zip(vector(other)?) {
            Some((a, b)) => {
                vectors::cosine(a, &b) + FIT_AS_COSINE * other.reading.fit >= SAME_MATTER
            }
            None => alone >= CONTRADICTS,
        };
        let is_in_force = first.is_obsolete && !own.is_obsolete && alone >= SURE_ENOUGH;
        group.extend((is_same_matter || is_in_force).then_some(at));
    }
    Ok(group)
}
