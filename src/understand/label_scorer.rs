//! The model's part: it picks what a request asks for from a shortlist of plain-English lines.

use super::catalogue::Catalogue;
use super::learn::Learnt;
use crate::engine::{Context, Pace, Prefix, Role, Token};
use crate::language::PROMPTS;
use crate::models::Models;
use anyhow::Result;

pub const CONTEXT_TOKENS: usize = 2048;
/// With a longer list of examples than this, each request brings only those of its shortlist.
const MAX_PREFIX_TOKENS: usize = 1000;
const MAX_EXAMPLE_BYTES: usize = 100;
const MAX_REQUEST_BYTES: usize = 400;
const MAX_NEGATIVES: usize = 6;

pub struct LabelScorer {
    /// By class, all different.
    labels: Vec<String>,
    /// An example for every class, or nothing if that is too long.
    lessons: String,
    prefix: Prefix,
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn line(example: &str, label: &str) -> String {
    format!("{} => {label}\n", cut(example, MAX_EXAMPLE_BYTES))
}

/// The list stands in the assistant's own turn, so a request adds no tokens but its words. Those
/// hold only letters, digits and commas, and can't start a line of their own.
fn prompt(models: &Models, lessons: &str, request: &str) -> Result<Vec<Token>> {
    let opening = format!("{lessons}{} =>", cut(request, MAX_REQUEST_BYTES));
    models.chat.prompt(&[(Role::User, PROMPTS.choose_intent.into())], false, &opening)
}

impl LabelScorer {
    pub fn new(
        catalogue: &Catalogue,
        learnt: &Learnt,
        models: &Models,
        context: &mut Context,
        pace: &mut Pace,
    ) -> Result<Self> {
        let mut labels = vec![PROMPTS.no_intent.to_owned()];
        for (number, entry) in catalogue.entries.iter().enumerate() {
            let label = entry.label();
            labels.push(if labels.contains(&label) { format!("{label} {number}") } else { label });
        }
        labels.rotate_left(1);

        let mut lessons = Vec::new();
        for (class, label) in labels.iter().enumerate() {
            let examples = learnt.samples.iter().filter(|sample| sample.1 == class);
            lessons.extend(
                examples
                    .take(if label == PROMPTS.no_intent {
                        MAX_NEGATIVES.min(1 + labels.len() / 6)
                    } else {
                        1
                    })
                    .map(|sample| line(&sample.0, label)),
            );
        }
        // In the catalogue's order, the model would favour whatever came last.
        fastrand::Rng::with_seed(0).shuffle(&mut lessons);
        let mut lessons = lessons.concat();
        if models.model.vocab().text(&lessons).len() > MAX_PREFIX_TOKENS {
            lessons.clear();
        }
        let (one, other) = (prompt(models, &lessons, "a")?, prompt(models, &lessons, "b")?);
        let prefix = context.prefix([&one, &other], &models.cache, pace)?;
        Ok(Self { labels, lessons, prefix })
    }

    pub fn prefix_tokens(&self) -> usize {
        self.prefix.len()
    }

    /// Whether a sentence is one of the examples in the prompt.
    pub fn shows(&self, example: &str) -> bool {
        self.lessons.lines().any(|line| line.split(" =>").next() == Some(example))
    }

    /// The probability of each option, given as a class and its example nearest to the request.
    pub fn choose(
        &self,
        request: &str,
        options: &[(usize, &str)],
        models: &Models,
        context: &mut Context,
        pace: &mut Pace,
    ) -> Result<Vec<f32>> {
        let mut lessons = self.lessons.clone();
        if lessons.is_empty() {
            lessons.extend(
                options.iter().rev().map(|(class, example)| line(example, &self.labels[*class])),
            );
        }
        let vocab = models.model.vocab();
        let candidates: Vec<_> = options
            .iter()
            .map(|(class, _)| vocab.text(&format!(" {}\n", self.labels[*class])))
            .collect();
        context.choose(&self.prefix, &prompt(models, &lessons, request)?, &candidates, pace)
    }
}
