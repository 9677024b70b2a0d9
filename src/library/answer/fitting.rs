//! Fits the weights on labelled questions. Every figure, and every feature that comes from earlier
//! weights, is from a fit that left the question's own manual out.

use super::Answerer;
use super::verdict::{Judged, Survey};
use super::weights::{Choice, Declining, Linear, Verdict, Weights};
use crate::engine::Pace;
use anyhow::Result;
use std::collections::BTreeSet;

/// A wrong answer costs this many right ones. It sets each threshold.
const COST_OF_A_WRONG_ANSWER: f32 = 1.0;
/// The share of the gain that may be given up to spare the language model.
const SPARING: f32 = 0.02;
/// Confidences that the language model is never asked beyond.
const WIDEST_DOUBT: [f32; 2] = [0.1, 0.9];
/// Thresholds are tried in steps of one in so many.
const STEPS: usize = 20;

/// Whether a text from a document is a right answer.
pub type IsRight<'a> = Box<dyn Fn(&str, &str) -> bool + 'a>;

pub struct Example<'a> {
    pub survey: Survey,
    pub is_right: IsRight<'a>,
    /// Questions of one group are left out together.
    pub group: String,
}

/// What a question got from weights that were fitted without its group: whether it was right, if
/// it got an answer.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub without_model: Option<bool>,
    pub with_model: Option<bool>,
}

/// The best quote's confidence, and whether it is right.
type Best = (f32, bool);

pub fn fit(
    examples: &[Example],
    answerer: &mut Answerer,
    pace: &mut Pace,
) -> Result<(Weights, Vec<Outcome>)> {
    let passages = |example: &Example| -> Choice {
        let all = example
            .survey
            .blocks
            .iter()
            .flat_map(|block| block.candidates.iter().map(move |it| (block, it)));
        all.map(|(block, it)| {
            (it.features.clone(), (example.is_right)(&block.doc, &it.passage.spoken()))
        })
        .collect()
    };
    let (passage, held_out) =
        cross_fit(examples, &Vec::from_iter(examples.iter().map(passages)), Declining::Never);
    let judge = |(example, weights): (&Example, &Linear)| {
        example.survey.judge(weights, &answerer.judges, pace)
    };
    let judged = examples.iter().zip(&held_out).map(judge).collect::<Result<Vec<_>>>()?;
    let (without_model, first, held_out) = fit_verdict(examples, &judged);

    let mut checked = Vec::new();
    for (at, linear) in held_out.into_iter().enumerate() {
        let ranked = Verdict { linear, threshold: 0.0 }.rank(&judged[at]);
        checked.push(match (WIDEST_DOUBT[0]..WIDEST_DOUBT[1]).contains(&first[at].0) {
            true => answerer.check(&examples[at].survey.question, &judged[at], &ranked, pace)?,
            false => Vec::new(),
        });
    }
    let (with_model, second, _) = fit_verdict(examples, &checked);

    let outcomes = |[hopeless, sure]: [f32; 2]| {
        let outcome = |(first, second): (&Best, &Best)| {
            let without = answered(*first, without_model.threshold);
            let is_unsure = (hopeless..sure).contains(&first.0) && second.0 > 0.0;
            let with_model =
                if is_unsure { answered(*second, with_model.threshold) } else { without };
            Outcome { without_model: without, with_model }
        };
        Vec::from_iter(first.iter().zip(&second).map(outcome))
    };
    let gain_with = |range| gain(outcomes(range).iter().map(|it| it.with_model));
    let enough = gain_with(WIDEST_DOUBT) * (1.0 - SPARING);
    let within = || thresholds().filter(|it| (WIDEST_DOUBT[0]..=WIDEST_DOUBT[1]).contains(it));
    let hopeless = within().rfind(|low| {
        *low < without_model.threshold
            && gain_with([*low, WIDEST_DOUBT[1]]) >= gain_with(WIDEST_DOUBT)
    });
    let hopeless = hopeless.unwrap_or(WIDEST_DOUBT[0]);
    let sure = within()
        .find(|high| *high > without_model.threshold && gain_with([hopeless, *high]) >= enough);
    let unsure = [hopeless, sure.unwrap_or(WIDEST_DOUBT[1])];
    let outcomes = outcomes(unsure);
    Ok((Weights { passage, without_model, with_model, unsure }, outcomes))
}

/// The weights from all examples, and for each example those from the other groups.
fn cross_fit(
    examples: &[Example],
    choices: &[Choice],
    declining: Declining,
) -> (Linear, Vec<Linear>) {
    let without = |group: Option<&String>| {
        let others = choices.iter().zip(examples).filter(|it| Some(&it.1.group) != group);
        Linear::fit(&Vec::from_iter(others.map(|it| it.0)), declining)
    };
    let groups: BTreeSet<_> = examples.iter().map(|it| &it.group).collect();
    let fits: std::collections::BTreeMap<_, _> =
        groups.into_iter().map(|it| (it, without(Some(it)))).collect();
    (without(None), examples.iter().map(|it| fits[&it.group].clone()).collect())
}

fn fit_verdict(examples: &[Example], judged: &[Vec<Judged>]) -> (Verdict, Vec<Best>, Vec<Linear>) {
    let choice = |(example, all): (&Example, &Vec<Judged>)| -> Choice {
        all.iter()
            .map(|it| {
                (it.features.clone(), (example.is_right)(&it.quote.sources[0].doc, &it.quote.text))
            })
            .collect()
    };
    let choices: Vec<_> = examples.iter().zip(judged).map(choice).collect();
    let (linear, held_out) = cross_fit(examples, &choices, Declining::Allowed);
    let best = |(choice, linear): (&Choice, &Linear)| {
        let chances = linear.chances(choice.iter().map(|it| &it.0), Declining::Allowed);
        chances
            .into_iter()
            .zip(choice.iter().map(|it| it.1))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap_or_default()
    };
    let best: Vec<Best> = choices.iter().zip(&held_out).map(best).collect();
    let gain_at = |threshold: &f32| gain(best.iter().map(|it| answered(*it, *threshold)));
    let threshold =
        thresholds().max_by(|a, b| gain_at(a).total_cmp(&gain_at(b))).unwrap_or_default();
    (Verdict { linear, threshold }, best, held_out)
}

fn thresholds() -> impl DoubleEndedIterator<Item = f32> {
    (1..STEPS).map(|step| step as f32 / STEPS as f32)
}

fn answered((confidence, is_right): Best, threshold: f32) -> Option<bool> {
    (confidence >= threshold).then_some(is_right)
}

fn gain(outcomes: impl Iterator<Item = Option<bool>>) -> f32 {
    outcomes.flatten().map(|is_right| if is_right { 1.0 } else { -COST_OF_A_WRONG_ANSWER }).sum()
}
