//! `piwit fit-answers`, for `scripts/fit-answers`.

use super::lines;
use crate::config::Config;
use crate::engine::Pace;
use crate::eval::Set;
use crate::library::fitting::{self, Example, Outcome};
use anyhow::{Context, Result};
use std::{io::Write, path::PathBuf};

#[derive(clap::Args)]
pub struct FitAnswers {
    /// Folders with cases.jsonl beside docs/
    #[arg(required = true)]
    sets: Vec<PathBuf>,
}

impl FitAnswers {
    /// Prints the weights, and logs how each set fares when its documents are left out in turn.
    pub fn run(self, config: &Config) -> Result<()> {
        let sets = self.sets.iter().map(|path| Set::find(path)).collect::<Result<Vec<_>>>()?;
        let (mut examples, mut answerer, pace) = (Vec::new(), None, &mut Pace::default());
        for set in sets.iter().flatten() {
            let documents = lines::prepare(&set.configure(config)?)?.documents;
            let (shelf, opened) =
                documents.shelf.zip(documents.answerer).context("a set has no questions")?;
            for case in &set.cases {
                let survey = shelf.survey(&opened, &case.request.text, pace)?;
                // A question without an answer goes with the document that comes nearest.
                let nearest = survey.blocks.first().map(|block| &*block.doc);
                let group = case.doc().or(nearest).unwrap_or_default().into();
                examples.push(Example {
                    survey,
                    group,
                    is_right: Box::new(|doc, text| case.is_answered_by(doc, text)),
                });
            }
            answerer = Some(opened);
        }
        let (weights, outcomes) =
            fitting::fit(&examples, &mut answerer.context("there is no set")?, pace)?;
        let mut outcomes = outcomes.into_iter();
        for (path, sets) in self.sets.iter().zip(&sets) {
            let cases = sets.iter().flat_map(|set| &set.cases);
            let all: Vec<_> = cases.map(|case| case.has_answer()).zip(outcomes.by_ref()).collect();
            log::info!(
                "{} without the model: {}",
                path.display(),
                figures(&all, |it| it.without_model)
            );
            log::info!("{} with the model: {}", path.display(), figures(&all, |it| it.with_model));
        }
        Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(&weights)?)?)
    }
}

/// Each outcome comes with whether its question has an answer.
fn figures(all: &[(bool, Outcome)], answered: fn(&Outcome) -> Option<bool>) -> String {
    let share = |has_answer: bool, is_right: bool| {
        let cases = || all.iter().filter(|it| it.0 == has_answer);
        cases().filter(|it| answered(&it.1) == Some(is_right)).count() as f32
            / cases().count().max(1) as f32
    };
    format!(
        "right {:.3}, wrong {:.3}, accepted {:.3}",
        share(true, true),
        share(true, false),
        share(false, false)
    )
}
