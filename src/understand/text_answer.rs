//! An answer to a question for free text, such as "What should be added?", that is itself a command.

use super::catalogue::SlotType;
use super::draft::{Draft, Setting};
use super::learn::Scope;
use super::{Parser, Said, dialogue, skill::Skill};
use crate::engine::Pace;
use crate::home::Action;
use anyhow::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum TextAnswer {
    /// It is the text that was asked for, or no text was asked for.
    Taken,
    /// It may be the text, as "water the lawn" is on a list of jobs. The speaker has to agree.
    Doubted,
    /// The speaker has moved on.
    NewRequest,
}

impl Parser {
    /// `open` are the drafts of the question that was asked.
    pub(super) fn weigh_text_answer(
        &mut self,
        open: &[Draft],
        said: &Said,
        pace: &mut Pace,
    ) -> Result<TextAnswer> {
        let skills = self.knowledge.skills(said.acts);
        let Some(asked) = awaiting_text(open, skills, self.setting(said)) else {
            return Ok(TextAnswer::Taken);
        };
        let is_shopping = matches!(
            asked.entry(skills).action(),
            Action::ShoppingListAddItem | Action::ShoppingListCompleteItem
        ) && asked.value("list", skills).is_none();
        let Ok(drafts) = self.attempt(said, pace)?.decision else { return Ok(TextAnswer::Taken) };
        let skills = self.knowledge.skills(said.acts);
        let is_command = |it: &Draft| !it.is_guess && it.missing(it.entry(skills)).is_none();
        if !drafts.iter().all(is_command) {
            return Ok(TextAnswer::Taken);
        }
        // Nobody buys a command, but a job, a title or a message may well read like one.
        let is_plain = drafts.iter().all(|draft| draft.explained);
        Ok(if is_shopping && is_plain { TextAnswer::NewRequest } else { TextAnswer::Doubted })
    }
}

/// The draft whose question asks for free text. What is dictated or announced may say anything.
fn awaiting_text<'a>(open: &'a [Draft], skills: &[Skill], setting: Setting) -> Option<&'a Draft> {
    let draft =
        Draft::innermost(open).find(|it| dialogue::question(it, skills, setting).is_some())?;
    let entry = draft.entry(skills);
    let wants_text = !draft.ambiguous && entry.slots[draft.missing(entry)?].kind == SlotType::Text;
    let is_message = draft.scope == Scope::Dictated || entry.action() == Action::Broadcast;
    (wants_text && !is_message).then_some(draft)
}
