//! An answer in the model's own words. A sentence is passed on only if the sources bear it out.

use super::super::passages::sentences;
use super::{grounds::Facts, quote::Quote};
use crate::engine::{Context, Pace, Prefix, Role, Token};
use crate::language::PROMPTS;
use crate::models::Models;
use anyhow::Result;

/// By estimate, a Pi 4 writes this many in ten seconds.
const MAX_TOKENS: usize = 48;

pub struct Writer {
    models: Models,
    /// Read when it is first needed, since most boxes never write.
    prefix: Option<Prefix>,
}

impl Writer {
    pub fn new(models: &Models) -> Self {
        Self { models: models.clone(), prefix: None }
    }

    /// The answer as one sentence of the model's, unless that is not borne out.
    pub fn write(
        &mut self,
        context: &mut Context,
        question: &str,
        quote: &Quote,
        partial: &mut dyn FnMut(&str),
        pace: &mut Pace,
    ) -> Result<Option<String>> {
        let facts = Facts::new(
            &format!("{}\n{}", quote.sources[0].doc, quote.subject),
            &quote.text,
            question,
        );
        let prompt = self.prompt(&quote.text, question)?;
        self.restore(context, pace)?;

        // Only the start of the next sentence shows that the first is finished.
        let all = |text: &str| {
            Vec::from_iter(
                text.lines().flat_map(sentences).filter(|it| !it.is_empty()).map(str::to_owned),
            )
        };
        let written = context.generate(&prompt, MAX_TOKENS, pace, |text| all(text).len() > 1)?;
        let mut all = all(&written.text);
        all.pop_if(|_| !written.ended);
        let first = all.into_iter().next().filter(|it| facts.bear_out(it));
        first.iter().for_each(|it| partial(it));
        pace.trace.is_valid = Some(first.is_some());
        Ok(first)
    }

    fn restore(&mut self, context: &mut Context, pace: &mut Pace) -> Result<()> {
        let prefix = match self.prefix.take() {
            Some(prefix) => prefix,
            None => context.prefix(
                [&self.prompt("a", "")?, &self.prompt("b", "")?],
                &self.models.cache,
                pace,
            )?,
        };
        context.restore(self.prefix.insert(prefix))
    }

    fn prompt(&self, notes: &str, question: &str) -> Result<Vec<Token>> {
        let turn = |notes: &str, question: &str| {
            (Role::User, format!("Notes:\n{notes}\n\n{}: {question}", PROMPTS.question_label))
        };
        let worked = |[notes, question, answer]: &[&'static str; 3]| {
            [turn(notes, question), (Role::Assistant, answer.to_string())]
        };
        let mut messages = vec![(Role::System, PROMPTS.write_answer.into())];
        messages.extend(
            PROMPTS.write_answer_examples.iter().flat_map(worked).chain([turn(notes, question)]),
        );
        self.models.chat.prompt(&messages, false, "")
    }
}
