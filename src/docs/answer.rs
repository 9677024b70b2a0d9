//! The model reads the best sentences and answers briefly. Its answer picks the one to quote.

use super::{Answer, retrieve::Hit};
use crate::engine::{Context, Pace, Prefix, Role, Token};
use crate::{models::Models, text};
use anyhow::Result;

/// Room for the examples, the sentences and the longest question, even at a token a byte.
const CONTEXT_TOKENS: usize = 4096;
const SENTENCES: usize = 3;
/// Below this retrieval score, the documents are taken not to say.
const MIN_SCORE: f32 = 0.40;
/// A sentence that scores this much below the best is not worth the time to read.
const MAX_GAP: f32 = 0.2;
/// What holding the model's answer adds to a sentence's retrieval score.
const MODEL_WEIGHT: f32 = 0.2;
const MAX_GUESS_TOKENS: usize = 10;
const MAX_ANSWER_WORDS: usize = 50;

const INSTRUCTION: &str = "Answer the question with a few words copied from the text.";
const EXAMPLES: [(&str, &str, &str); 3] = [
    (
        "The fan has three speeds.\nIts motor is guaranteed for five years.",
        "How long is the guarantee on the motor?",
        "five years",
    ),
    (
        "The harbour was built by the river guild in 1804.\nShips carried salt and timber.",
        "Who built the harbour?",
        "the river guild",
    ),
    (
        "Store the hose indoors.\nA blinking red lamp shows that the tank is empty.",
        "What does a blinking red lamp mean?",
        "the tank is empty",
    ),
];

pub struct Reader {
    models: Models,
    context: Context,
    prefix: Prefix,
}

impl Reader {
    pub fn new(models: &Models, pace: &mut Pace) -> Result<Self> {
        let mut context = Context::new(&models.model, CONTEXT_TOKENS)?;
        let (one, other) = (prompt(models, "a", "")?, prompt(models, "b", "")?);
        let prefix = context.prefix([&one, &other], &models.cache, pace)?;
        Ok(Self { models: models.clone(), context, prefix })
    }

    pub fn answer(&mut self, question: &str, hits: &[Hit], pace: &mut Pace) -> Result<Answer> {
        let hits = &hits[..hits.len().min(SENTENCES)];
        let not_found = || Answer::NotFound { nearest: hits.iter().map(Hit::source).collect() };
        let Some(best) = hits.first().filter(|best| best.score >= MIN_SCORE) else {
            return Ok(not_found());
        };
        let read: Vec<_> = hits.iter().filter(|hit| hit.score >= best.score - MAX_GAP).collect();
        let lines: Vec<_> = read.iter().map(|hit| hit.passage.text.as_str()).collect();
        let prompt = prompt(&self.models, &lines.join("\n"), question)?;
        self.context.restore(&self.prefix)?;
        let guess =
            self.context.generate(&prompt, MAX_GUESS_TOKENS, pace, |text| text.contains('\n'))?;

        // Words that only repeat the question say nothing about where the answer stands.
        let asked = text::terms(question);
        let mut news = text::terms(&guess.text);
        news.retain(|term| !asked.contains(term));
        let merit = |hit: &Hit| hit.score + MODEL_WEIGHT * share_in(&hit.passage.text, &news);
        let chosen =
            read.into_iter().rev().max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(best);
        let support = share_in(&chosen.passage.text, &news) * guess.confidence;
        let confidence = (chosen.score + MODEL_WEIGHT * support).min(1.0);
        if confidence < MIN_SCORE + MODEL_WEIGHT / 4.0 {
            return Ok(not_found());
        }
        let text = shorten(&chosen.passage.text, &news, &asked);
        Ok(Answer::Found { text, confidence, source: chosen.source() })
    }
}

fn prompt(models: &Models, sentences: &str, question: &str) -> Result<Vec<Token>> {
    let turn = |text, question| (Role::User, format!("{text}\n\nQuestion: {question}"));
    let mut messages = vec![(Role::System, INSTRUCTION.to_owned())];
    for (text, question, answer) in EXAMPLES {
        messages.extend([turn(text, question), (Role::Assistant, answer.to_owned())]);
    }
    messages.push(turn(sentences, question));
    models.chat.prompt(&messages, false, "")
}

/// The share of `terms` that a text has.
fn share_in(text: &str, terms: &[String]) -> f32 {
    let present = text::terms(text);
    terms.iter().filter(|term| present.contains(term)).count() as f32 / terms.len().max(1) as f32
}

/// The sentence, or the stretch of a long one that has most of the answer and the question.
fn shorten(sentence: &str, answer: &[String], question: &[String]) -> String {
    let words: Vec<_> = sentence.split(' ').collect();
    let stretches = words.windows(MAX_ANSWER_WORDS).map(|words| words.join(" "));
    let merit = |stretch: &str| 2.0 * share_in(stretch, answer) + share_in(stretch, question);
    stretches.max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or_else(|| sentence.into())
}
