//! What is said to the documents and is no question: "next step", "that's wrong", "remember that…".

use super::answer::{Answer, Answerer, Found, Question, Style};
use super::corrections::Correction;
use super::follow_up::{Last, Topic};
use super::querier::Purpose;
use super::{Shelf, products};
use crate::engine::Pace;
use crate::language::{Message, text, words};
use anyhow::Result;

/// So many items are told for "what else", and so many documents named.
const MORE_ITEMS: usize = 5;
const SPOKEN_NAMES: usize = 10;
const LISTED_NAMES: usize = 40;
/// With no answer to go on from, what has more meaningful words is taken for a question.
const BARE_WORDS: usize = 2;

impl Shelf {
    /// None if it is a question after all.
    pub fn remark(
        &mut self,
        answerer: &Answerer,
        question: &Question,
        pace: &mut Pace,
    ) -> Result<Option<(Answer, Topic)>> {
        self.corrections.catch_up();
        let gist = answerer.querier.gist(question.text, pace)?;
        let (mut topic, fact) = (
            question.earlier.cloned().unwrap_or_default(),
            gist.fact.map(|it| question.text[it].to_owned()),
        );
        let not_done = |message: Message| Answer::NotDone(message.to_string());
        let is_bare = text::terms(question.text).len() <= BARE_WORDS;
        let said = words(question.text).iter().filter(|it| !it.is_pause()).count();
        // A code that is typed by itself is looked up. A correction says "no" or the like.
        let is_only_a_fact = fact.as_deref().is_none_or(|it| words(it).len() >= said);
        let answer = match (gist.purpose, &mut topic.last) {
            (Purpose::Correct, last) if last.is_none() || is_only_a_fact => return Ok(None),
            (purpose, _) if purpose.is_question() => return Ok(None),
            (Purpose::Thanks, _) => not_done(Message::Welcome),
            (Purpose::Shelf, _) => self.inventory(question.scope)?,
            (Purpose::Remember, last) => {
                let Some(fact) = fact else { return Ok(None) };
                *last = Some(Last::Note(fact.clone()));
                Answer::Note(fact)
            }
            (Purpose::Undo, Some(Last::Note(note))) => Answer::ForgetNote(note.clone()),
            (Purpose::Undo, last) => match self
                .corrections
                .take_back(last.is_some().then_some(&topic.whole))?
            {
                Some(it) => Answer::Done(Message::CorrectionTakenBack(&it.question).to_string()),
                None => not_done(Message::NoCorrection),
            },
            (
                purpose @ (Purpose::Wrong | Purpose::Correct),
                Some(last @ (Last::Answer(_) | Last::NoAnswer)),
            ) => {
                let wrong = if let Last::Answer(found) = last {
                    vec![found.statement().into()]
                } else {
                    Vec::new()
                };
                let right = fact.filter(|_| purpose == Purpose::Correct);
                if wrong.is_empty() && right.is_none() {
                    return Ok(None);
                }
                let done = Message::Corrected(&topic.whole, right.as_deref()).to_string();
                self.corrections.add(Correction {
                    question: topic.whole.clone(),
                    thing: topic.thing.clone(),
                    wrong,
                    right,
                })?;
                Answer::Done(done)
            }
            (Purpose::Wrong | Purpose::Correct, Some(Last::TwoAnswers(_))) => {
                not_done(Message::WhichHalf)
            }
            (purpose, Some(Last::Answer(found) | Last::TwoAnswers(found))) => {
                go_on(found, purpose).map_or_else(not_done, |()| Answer::Found(found.clone()))
            }
            _ if is_bare => not_done(Message::NothingToGoOn),
            _ => return Ok(None),
        };
        Ok(Some((answer, topic)))
    }

    fn inventory(&self, scope: Option<&str>) -> Result<Answer> {
        let docs = self.in_scope(scope)?.into_iter().filter(|it| it.problem.is_none());
        let mut docs = Vec::from_iter(docs);
        // Manuals come first, since notes may be hundreds.
        docs.sort_by_key(|it| (!products::is_of_a_product(it), &it.name));
        let names = Vec::from_iter(
            docs.iter().take(LISTED_NAMES).map(|it| products::spoken_name(&it.name)),
        );
        let [text, gist] = [LISTED_NAMES, SPOKEN_NAMES].map(|most| {
            Message::Inventory(docs.len(), &names[..names.len().min(most)]).to_string()
        });
        Ok(Answer::Found(
            Found { text, gist, style: Style::Computed, confidence: 1.0, ..Found::default() }
                .into(),
        ))
    }
}

/// Makes the last answer into the next.
fn go_on(found: &mut Found, purpose: Purpose) -> Result<(), Message<'static>> {
    let (items, told) = &mut found.items;
    let next = match purpose {
        Purpose::Back => told.checked_sub(2).map(|at| at..at + 1).ok_or(Message::NoEarlierStep)?,
        Purpose::Next if *told < items.len() => *told..*told + 1,
        Purpose::Next => return Err(Message::NoFurtherStep),
        Purpose::More if *told < items.len() => *told..items.len().min(*told + MORE_ITEMS),
        Purpose::More => return Err(Message::NothingElse),
        _ => return Ok(()),
    };
    (*told, found.text) = (next.end, items[next].join("\n"));
    found.gist.clone_from(&found.text);
    found.sources.truncate(1);
    found.sources.iter_mut().for_each(|it| it.quote.clone_from(&found.text));
    found.style = if found.style == Style::Computed { Style::Computed } else { Style::Quoted };
    (found.conflicts, found.unanswered) = Default::default();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_procedure_is_gone_through_both_ways_and_has_its_ends() {
        let found = &mut Found {
            items: (["1. Stop.", "2. Wait.", "3. Open."].map(Into::into).into(), 1),
            ..Found::default()
        };
        use Purpose::*;
        let said = [Back, Next, Again, Back, More, Next]
            .map(|it| go_on(found, it).map_or_else(|why| why.to_string(), |()| found.gist.clone()));
        assert_eq!(
            said,
            [
                "That was the first step.",
                "2. Wait.",
                "2. Wait.",
                "1. Stop.",
                "2. Wait.\n3. Open.",
                "That was the last step."
            ]
        );
    }
}
