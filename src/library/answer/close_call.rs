//! The language model settles a close call, by how likely it finds the question after each block.
//!
//! Only the differences between those likelihoods count, so no model needs fitting for this.

use super::ranking::{Candidate, reorder};
use crate::engine::{Context, Pace, cpu_path};
use crate::language::PROMPTS;
use anyhow::Result;

/// A block contends if it has this share of the best one's chance.
const CLOSE: f32 = 0.25;
const MAX_CONTENDERS: usize = 3;
/// What a unit of mean log-probability adds to a merit. On held-out questions, 2 and 3 did best.
const WEIGHT: f32 = 2.5;
/// Each takes a row of logits, which is half a megabyte with MiniCPM5.
const MAX_QUESTION_TOKENS: usize = 20;
/// With less of each block, a contender is dropped instead.
const LEAST_BLOCK_TOKENS: usize = 40;

/// The tokens that a close call may take. By estimate, a Pi 4 reads its budget in 4 seconds, and a Pi 5 in under 3.
fn budget() -> usize {
    if cpu_path() == "neon" { 160 } else { 360 }
}

/// Returns whether the call was close. Otherwise nothing has changed.
pub fn settle(
    question: &str,
    ranked: &mut [Candidate],
    context: &mut Context,
    pace: &mut Pace,
) -> Result<bool> {
    let model = context.model().clone();
    let tokenize = |text: &str| model.vocab().tokenize(text, false, false);
    let [opening, closing] = PROMPTS.question_after_block;
    let (opening, closing) = (model.vocab().tokenize(opening, true, false), tokenize(closing));
    let mut question = tokenize(&format!(" {question}"));
    question.truncate(MAX_QUESTION_TOKENS);

    let close =
        ranked.iter().take(MAX_CONTENDERS).filter(|it| it.share() >= CLOSE * ranked[0].share());
    let Some((count, room)) = shared_out(budget(), close.count(), closing.len() + question.len())
    else {
        return Ok(false);
    };
    let mut likelihoods = Vec::new();
    for candidate in &ranked[..count] {
        let block = excerpt(candidate, room, |text| tokenize(text).len());
        let prompt = opening
            .iter()
            .copied()
            .chain(tokenize(&block).into_iter().take(room))
            .chain(closing.clone());
        likelihoods.push(context.likelihood(&Vec::from_iter(prompt), &question, pace)?);
    }
    let mean = likelihoods.iter().sum::<f32>() / count as f32;
    for (candidate, likelihood) in ranked.iter_mut().zip(likelihoods) {
        candidate.merit += WEIGHT * (likelihood - mean);
    }
    reorder(ranked);
    Ok(true)
}

/// How many contenders a budget pays for, if two or more, and the tokens that each one's block gets.
fn shared_out(budget: usize, contenders: usize, overhead: usize) -> Option<(usize, usize)> {
    let count = contenders.min(budget / (overhead + LEAST_BLOCK_TOKENS));
    (count > 1).then(|| (count, budget / count - overhead))
}

/// A block on one line. Its less likely end is left out until it fits.
fn excerpt(candidate: &Candidate, room: usize, length: impl Fn(&str) -> usize) -> String {
    let (Candidate { block, reading, .. }, mut kept) =
        (candidate, 0..candidate.block.passages.len());
    loop {
        let parts = Vec::from_iter(block.passages[kept.clone()].iter().map(|it| it.spoken()));
        let text =
            format!("{}: {}", block.subject(), parts.join(" ")).replace(char::is_control, " ");
        match reading.picks[kept.start] < reading.picks[kept.end - 1] {
            _ if kept.len() == 1 || length(&text) <= room => return text,
            true => kept.start += 1,
            false => kept.end -= 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_never_overdrawn_and_a_lone_block_is_not_read() {
        assert_eq!(shared_out(360, 3, 30), Some((3, 90)));
        assert_eq!(shared_out(160, 3, 30), Some((2, 50)));
        assert_eq!(shared_out(160, 3, 50), None);
        assert_eq!(shared_out(360, 1, 30), None);
    }
}
