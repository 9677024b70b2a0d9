//! An answer in the model's own words. A sentence is passed on only if the sources bear it out.

use super::super::{Source, passages::sentences};
use super::{candidates::Candidate, first_word::excerpt, grounds::Facts, quote};
use crate::engine::{Context, Pace, Prefix, Role, Token};
use crate::language::{PROMPTS, text};
use crate::models::Models;
use anyhow::Result;

const NOTES: usize = 4;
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

    /// The text and its sources, unless not even one sentence is borne out. The first candidate is
    /// the chosen one, and only those of its document are read with it.
    pub fn write<'a>(
        &mut self,
        context: &mut Context,
        question: &str,
        candidates: impl Iterator<Item = &'a Candidate<'a>>,
        partial: &mut dyn FnMut(&str),
        pace: &mut Pace,
    ) -> Result<Option<(String, Vec<Source>)>> {
        let mut notes: Vec<&Candidate> = Vec::new();
        for candidate in candidates.filter(|candidate| !candidate.is_procedure()) {
            let (doc, position) = (candidate.hit.doc.id, candidate.hit.passage.position);
            let is_new =
                |note: &&Candidate| note.hit.doc.id == doc && note.hit.passage.position != position;
            if notes.len() < NOTES && notes.iter().all(is_new) {
                notes.push(candidate);
            }
        }
        let lines: Vec<_> = notes.iter().map(|note| excerpt(&self.models, &note.text())).collect();
        let facts = Facts::new(&format!("{}\n{}", notes[0].subject(), lines.join("\n")), question);
        let prompt = self.prompt(&lines.join("\n"), question)?;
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
        let text = passed.join(" ");
        Ok((!text.is_empty()).then(|| (text.clone(), cited(&text, &notes))))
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

/// The first note, and each further one that has a word of the text which those before it lack.
fn cited(text: &str, notes: &[&Candidate]) -> Vec<Source> {
    let (mut unsourced, mut sources) = (text::terms(text), Vec::new());
    for note in notes {
        let (terms, before) = (text::terms(&note.text()), unsourced.len());
        unsourced.retain(|term| !terms.contains(term));
        if sources.is_empty() || unsourced.len() < before {
            sources.extend(quote::sources(&note.hit));
        }
    }
    sources
}
