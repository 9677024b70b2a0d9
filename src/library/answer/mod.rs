//! From the nearest passages to an answer, or to none.
//!
//! `candidates` → `quote` → `verdict`, all by fitted `weights`. Where that leaves doubt, the
//! language model checks the best quotes.

mod candidates;
pub mod fitting;
mod grounds;
pub mod proposal;
mod quote;
mod verdict;
mod weights;
mod written;

use super::{Source, Topic, index::Index, products, retrieve::Search};
use crate::engine::{Context, Pace};
use crate::language::PROMPTS;
use crate::models::{Judges, Models};
use crate::probe::Checker;
use anyhow::Result;
use serde::{Deserialize, Serialize};
pub use verdict::Survey;
use verdict::{EVIDENCE_RANGE, Judged};
use weights::{FITTED, Verdict};
use written::Writer;

/// The language model reads so many quotes, and of each so many words.
const CHECKED: usize = 2;
const CHECKED_WORDS: usize = 60;
/// It does not read a runner-up with less than this share of the best one's chance.
const WORTH_CHECKING: f32 = 0.2;
/// Two manuals fit equally if the second has this share of the first one's chance.
const RIVAL: f32 = 0.4;
/// With a smaller chance, the nearest passage is not worth pointing to.
const WORTH_POINTING_TO: f32 = 0.05;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    #[default]
    Quoted,
    Written,
}

pub struct Question<'a> {
    pub text: &'a str,
    /// The folder or file to which it is limited.
    pub scope: Option<&'a str>,
    pub style: Style,
    /// What the last question in its session was about.
    pub earlier: Option<&'a Topic>,
}

#[derive(Debug)]
pub enum Answer {
    /// `gist` is the part to be spoken.
    Found {
        text: String,
        gist: String,
        style: Style,
        confidence: f32,
        sources: Vec<Source>,
    },
    /// The manuals of these two products each have an answer.
    Ambiguous {
        products: [String; 2],
    },
    NotFound {
        nearest: Vec<Source>,
        is_close: bool,
    },
}

pub struct Answerer {
    judges: Judges,
    models: Models,
    context: Context,
    checker: Checker,
    writer: Writer,
}

impl Answerer {
    pub fn new(models: &Models, judges: Judges, pace: &mut Pace) -> Result<Self> {
        let mut context = Checker::context(models)?;
        let checker = Checker::new(&PROMPTS.check_answer, models, &mut context, pace)?;
        Ok(Self { judges, models: models.clone(), context, checker, writer: Writer::new(models) })
    }

    /// Does one short step towards the model's probe. Returns false when there was none left.
    pub fn fit_probe(&mut self, pace: &mut Pace) -> Result<bool> {
        let is_needed = self.checker.probe().is_none();
        self.checker.fit(&self.models, &mut self.context, pace).map(|()| is_needed)
    }

    pub(super) fn survey(&self, search: &Search, index: &Index, pace: &mut Pace) -> Result<Survey> {
        Survey::new(search, index, &self.judges, pace)
    }

    pub(super) fn answer(
        &mut self,
        question: &Question,
        search: &Search,
        index: &Index,
        partial: &mut dyn FnMut(&str),
        pace: &mut Pace,
    ) -> Result<Answer> {
        let survey = self.survey(search, index, pace)?;
        let all = survey.judge(&FITTED.passage, &self.judges, pace)?;
        let first = FITTED.without_model.rank(&all);
        let [hopeless, sure] = FITTED.unsure;
        let checked = match first.first() {
            Some(best) if (hopeless..sure).contains(&best.1) => {
                self.check(&survey.question, &all, &first, pace)?
            }
            _ => Vec::new(),
        };
        let (verdict, judged) = match checked.is_empty() {
            true => (&FITTED.without_model, &all),
            false => (&FITTED.with_model, &checked),
        };
        let ranked = verdict.rank(judged);
        if let Some(products) = rival_products(verdict, judged, &ranked) {
            return Ok(Answer::Ambiguous { products });
        }
        let Some(&(best, confidence)) = ranked.first().filter(|best| best.1 >= verdict.threshold)
        else {
            let quotes =
                ranked.iter().map(|it| &judged[it.0]).chain(first.iter().map(|it| &all[it.0]));
            let sources = quotes.map(|it| it.quote.sources[0].clone());
            let nearest = different_places(sources.chain(search.hits.iter().map(Source::of)));
            let is_close = ranked.first().is_some_and(|best| best.1 >= WORTH_POINTING_TO);
            return Ok(Answer::NotFound { nearest, is_close });
        };
        let quote = judged[best].quote.clone();
        // No summary of a procedure is as good as all its steps.
        if question.style == Style::Written
            && !quote.is_list
            && let Some(text) =
                self.writer.write(&mut self.context, question.text, &quote, partial, pace)?
        {
            let (gist, sources) = (text.clone(), quote.sources);
            return Ok(Answer::Found { text, gist, style: Style::Written, confidence, sources });
        }
        let quote::Quote { text, gist, sources, .. } = quote;
        Ok(Answer::Found { text, gist, style: Style::Quoted, confidence, sources })
    }

    /// The likeliest quotes with the language model's evidence, or none until it has its probe.
    fn check(
        &mut self,
        question: &str,
        all: &[Judged],
        ranked: &[(usize, f32)],
        pace: &mut Pace,
    ) -> Result<Vec<Judged>> {
        let mut checked = Vec::new();
        for (at, _) in ranked.iter().take(CHECKED).filter(|it| it.1 >= WORTH_CHECKING * ranked[0].1)
        {
            let mut one = all[*at].clone();
            let words = one.quote.text.split_whitespace().take(CHECKED_WORDS);
            let text = format!("{}: {}", one.quote.subject, Vec::from_iter(words).join(" "));
            let opinion =
                self.checker.check(question, &text, &self.models, &mut self.context, pace)?;
            let Some(opinion) = opinion else { break };
            one.features.insert(
                "the model's evidence",
                (opinion.evidence / EVIDENCE_RANGE).clamp(-1.0, 1.0),
            );
            checked.push(one);
        }
        Ok(checked)
    }
}

/// The names of two manuals between which the chance of an answer is split.
fn rival_products(
    verdict: &Verdict,
    all: &[Judged],
    ranked: &[(usize, f32)],
) -> Option<[String; 2]> {
    let [first, second, ..] = ranked else { return None };
    let quotes = [first, second].map(|it| &all[it.0].quote);
    let names = quotes.map(|quote| products::spoken_name(&quote.sources[0].doc));
    let are_rivals = names[0] != names[1] && quotes.iter().all(|quote| quote.is_of_a_product);
    (are_rivals && second.1 >= RIVAL * first.1 && first.1 + second.1 >= verdict.threshold)
        .then_some(names)
}

/// The first three that differ in their document, or in their page or else their heading.
fn different_places(sources: impl Iterator<Item = Source>) -> Vec<Source> {
    let mut seen = std::collections::HashSet::new();
    let is_new = |it: &Source| {
        seen.insert((it.doc.clone(), it.page, it.heading.clone().filter(|_| it.page.is_none())))
    };
    sources.filter(is_new).take(3).collect()
}
