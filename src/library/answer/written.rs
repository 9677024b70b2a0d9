//! An answer in the model's own words. A sentence is passed on only if the sources bear it out.

use super::super::passages::sentences;
use super::{grounds::Facts, quote::Quote};
use crate::engine::{Context, Pace, Prefix, Role, Token};
use crate::language::PROMPTS;
use crate::models::Models;
use anyhow::Result;

/// By estimate, a Pi 4 writes this many in 20 seconds.
const MAX_TOKENS: usize = 96;

pub struct Writer {
    models: Models,
    /// Read when it is first needed, since most boxes never write.
    prefix: Option<Prefix>,
}

impl Writer {
    pub fn new(models: &Models) -> Self {
        Self { models: models.clone(), prefix: None }
    }

    /// The quote in the model's words, unless not even one sentence is borne out.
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

        let (mut passed, mut failed) = (Vec::<String>::new(), false);
        // Only the start of the next sentence shows that one is finished.
        let mut take = |written: &str, is_finished: bool| {
            let mut all: Vec<_> =
                written.lines().flat_map(sentences).filter(|one| !one.is_empty()).collect();
            all.pop_if(|_| !is_finished);
            for sentence in all.into_iter().skip(passed.len()) {
                failed |=
                    !facts.bear_out(sentence) || passed.iter().any(|earlier| earlier == sentence);
                if !failed {
                    partial(sentence);
                    passed.push(sentence.into());
                }
            }
            failed
        };
        let written = context.generate(&prompt, MAX_TOKENS, pace, |text| take(text, false))?;
        take(&written.text, written.ended);
        pace.trace.is_valid = Some(!failed && !passed.is_empty());
        Ok(Some(passed.join(" ")).filter(|text| !text.is_empty()))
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
        let turn = |notes, question| {
            (Role::User, format!("Notes:\n{notes}\n\n{}: {question}", PROMPTS.question_label))
        };
        let messages = [
            (Role::System, PROMPTS.write_answer.into()),
            turn(PROMPTS.write_answer_example[0], PROMPTS.write_answer_example[1]),
            (Role::Assistant, PROMPTS.write_answer_example[2].into()),
            turn(notes, question),
        ];
        self.models.chat.prompt(&messages, false, "")
    }
}
