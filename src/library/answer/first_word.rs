//! The language model reads the best candidates, and its first word picks one.
//!
//! It is asked for an answer in a few copied words. Nothing is written: the chance that it would
//! begin with a word from a candidate, rather than with "unknown", is read off after one reading.

use crate::engine::{Context, Pace, Prefix, Role, Token, log_sum_exp};
use crate::language::{PROMPTS, text};
use crate::models::Models;
use anyhow::Result;
use std::collections::BTreeSet;

/// Of a long procedure or sentence, the start is enough to tell what it is about.
const MAX_WORDS: usize = 70;
const MAX_BYTES: usize = 700;
const MAX_TOKENS: usize = 170;
/// Smaller chances than this are noise.
const LEAST: f32 = 0.02;

/// What the model makes of one candidate. Both are logarithms.
pub struct Opinion {
    /// How much less likely it is than the likeliest candidate: 0 or below.
    pub rank: f32,
    /// The odds that it answers the question, against that nothing does.
    pub odds: f32,
}

pub struct FirstWordScorer {
    models: Models,
    prefix: Prefix,
}

impl FirstWordScorer {
    pub fn new(models: &Models, context: &mut Context, pace: &mut Pace) -> Result<Self> {
        let samples = [prompt(models, "a", "")?, prompt(models, "b", "")?];
        let prefix = context.prefix([&samples[0], &samples[1]], &models.cache, pace)?;
        Ok(Self { models: models.clone(), prefix })
    }

    /// Changes with the model and the prompt.
    pub fn id(&self) -> String {
        format!(
            "{} {copy_answer} {copy_answer_examples:?}",
            self.models.model.id(),
            copy_answer = PROMPTS.copy_answer,
            copy_answer_examples = PROMPTS.copy_answer_examples
        )
    }

    /// One opinion for each text.
    pub fn read(
        &self,
        context: &mut Context,
        question: &str,
        texts: &[String],
        pace: &mut Pace,
    ) -> Result<Vec<Opinion>> {
        let lines: Vec<_> = texts.iter().map(|text| excerpt(&self.models, text)).collect();
        context.restore(&self.prefix)?;
        let logits = context.logits(&prompt(&self.models, &lines.join("\n"), question)?, pace)?;
        let total = log_sum_exp(logits.iter().copied());
        let chance = |words: &mut dyn Iterator<Item = &str>| -> f32 {
            let spellings = words.flat_map(|word| [word.to_owned(), word.to_lowercase()]);
            let first = |word: String| self.models.model.vocab().text(&word).first().copied();
            let firsts: BTreeSet<_> = spellings.filter_map(first).collect();
            firsts.into_iter().map(|token| (logits[token as usize] - total).exp()).sum()
        };

        // Words that only repeat the question say nothing about where the answer stands.
        let asked = text::terms(question);
        let is_news = |word: &&str| text::terms(word).iter().any(|term| !asked.contains(term));
        let of_line =
            |line: &String| chance(&mut line.split(|c: char| !c.is_alphanumeric()).filter(is_news));
        let chances: Vec<_> = lines.iter().map(of_line).collect();
        let best = chances.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let (yes_or_no, none) = (
            chance(&mut PROMPTS.yes_and_no.into_iter()),
            chance(&mut [PROMPTS.no_answer].into_iter()),
        );
        let opinion = |own: &f32| Opinion {
            rank: (own / best).max(LEAST).ln(),
            odds: ((own + yes_or_no + LEAST) / (none + LEAST)).ln(),
        };
        Ok(chances.iter().map(opinion).collect())
    }
}

/// The start of a text, on one line.
pub fn excerpt(models: &Models, text: &str) -> String {
    let mut line = text.split_whitespace().take(MAX_WORDS).collect::<Vec<_>>().join(" ");
    line.truncate(line.floor_char_boundary(MAX_BYTES));
    while models.model.vocab().text(&line).len() > MAX_TOKENS {
        line.truncate(line.floor_char_boundary(line.len() * 7 / 8));
    }
    line
}

fn prompt(models: &Models, lines: &str, question: &str) -> Result<Vec<Token>> {
    let turn =
        |text, question| (Role::User, format!("{text}\n\n{}: {question}", PROMPTS.question_label));
    let mut messages = vec![(Role::System, PROMPTS.copy_answer.to_owned())];
    for [text, question, answer] in PROMPTS.copy_answer_examples {
        messages.extend([turn(text, question), (Role::Assistant, answer.to_owned())]);
    }
    messages.push(turn(lines, question));
    models.chat.prompt(&messages, false, "")
}
