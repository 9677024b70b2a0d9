//! Whether one of the best quotes answers the question: the features that speak for each.

use super::candidates::{self, Block, Wants};
use super::quote::{self, Quote};
use super::weights::{Declining, Features, Linear, Verdict};
use crate::engine::Pace;
use crate::library::{index::Index, retrieve::Search};
use crate::models::Judges;
use anyhow::Result;

/// The extractive reader's margin and the language model's evidence stay within about this.
const MARGIN_RANGE: f32 = 12.0;
pub const EVIDENCE_RANGE: f32 = 5.0;
/// A quote with a smaller share is not worth the extractive reader's time.
const LEAST_SHARE: f32 = 0.03;

/// All that the search and the reranker have found on a question.
pub struct Survey {
    /// As it was searched for.
    pub question: String,
    pub blocks: Vec<Block>,
    shares: Vec<f32>,
    foreign: f32,
    foreign_name: bool,
    asks_measure: bool,
}

#[derive(Clone)]
pub struct Judged {
    pub quote: Quote,
    pub features: Features,
}

impl Survey {
    pub fn new(search: &Search, index: &Index, judges: &Judges, pace: &mut Pace) -> Result<Self> {
        Ok(Self {
            question: search.question.clone(),
            blocks: candidates::gather(search, index, &judges.reranker, pace)?,
            shares: search.shares.clone(),
            foreign: search.foreign,
            foreign_name: search.foreign_name,
            asks_measure: search.query.measure.is_some(),
        })
    }

    /// The best quotes, with what the small models make of them.
    pub fn judge(&self, weights: &Linear, judges: &Judges, pace: &mut Pace) -> Result<Vec<Judged>> {
        let wants = Wants::of(&self.question);
        let mut all = Vec::new();
        for quote in quote::best(&self.blocks, weights) {
            let is_fact = wants.fact && !quote.is_row && !quote.is_list;
            let margin = match quote.share >= LEAST_SHARE {
                true => {
                    judges.reader.margin(&self.question, &quote.subject, &quote.text, pace)?
                        / MARGIN_RANGE
                }
                false => -1.0,
            };
            let concepts = || quote.worths.iter().zip(&self.shares);
            let missing = concepts().filter(|it| *it.0 == 0.0).map(|it| *it.1);
            let features = Features::from([
                ("one", 1.0),
                ("share", quote.share.max(LEAST_SHARE / 4.0).ln() / 2.0),
                ("plain share", quote.share),
                ("asks yes or no", wants.yes_or_no.into()),
                ("fit", quote.lead["fit"].max(quote.lead["fit of its block"])),
                ("cosine", quote.lead["cosine"]),
                ("coverage", concepts().map(|(worth, share)| worth * share).sum()),
                ("largest gap", missing.fold(0.0, f32::max)),
                ("foreign words", self.foreign),
                ("foreign name", self.foreign_name.into()),
                ("has the measure", quote.has_measure.into()),
                ("lacks the measure", (self.asks_measure && !quote.has_measure).into()),
                ("is a row", quote.is_row.into()),
                ("is a list", quote.is_list.into()),
                ("asks for a cause", wants.cause.into()),
                ("asks for a fact in prose", is_fact.into()),
                ("margin", margin),
                ("margin on a fact in prose", if is_fact { margin } else { 0.0 }),
            ]);
            all.push(Judged { quote, features });
        }
        Ok(all)
    }
}

impl Verdict {
    /// Each quote's number and chance of being right, the likeliest first.
    pub fn rank(&self, all: &[Judged]) -> Vec<(usize, f32)> {
        let chances = self.linear.chances(all.iter().map(|it| &it.features), Declining::Allowed);
        let mut ranked: Vec<_> = chances.into_iter().enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }
}
