//! One thing that is said to the documents, from its words to its answer.

use super::answer::{Answer, Answerer, Bounds, Found, Question, Style, Wanted};
use super::corrections::Correction;
use super::dating::Age;
use super::follow_up::{Last, Topic};
use super::querier::Gist;
use super::tables::{Computed, Verdict};
use super::{Shelf, Source, things};
use crate::engine::Pace;
use crate::language::{CUES, PHRASES, Period, text::listed, words};
use anyhow::Result;

/// Stands for the corrections where a source names its document. With no ending, it is no document's name.
const CORRECTIONS: &str = "(corrections)";
/// A table is asked under so many of a thing's names.
const MAX_WORDINGS: usize = 4;
/// From this confidence, a count or a total is given without a look at what the notes say.
const BEYOND_DOUBT: f32 = 0.85;
/// From this confidence, rows yield only to news. They account for every word, which a statement need not.
const FIRM_ROWS: f32 = 0.55;

impl Shelf {
    /// `partial` gets each sentence of a written answer as soon as it is checked.
    pub fn ask(
        &mut self,
        answerer: &mut Answerer,
        question: &Question,
        partial: &mut dyn FnMut(&str),
        pace: &mut Pace,
    ) -> Result<(Answer, Topic)> {
        if let Some(reply) = self.remark(answerer, question, pace)? {
            return Ok(reply);
        }
        let gist = answerer.querier.gist(question.text, pace)?;
        let halves = gist.second.and_then(|at| halves(question.text, at));
        let (answer, mut topic) = self.with_index(pace, |shelf, pace| {
            let Some([first, second]) = halves else {
                return shelf.answer(answerer, question, partial, pace);
            };
            let (one, topic) =
                shelf.answer(answerer, &Question { text: first, ..*question }, partial, pace)?;
            let (other, last) = shelf.answer(
                answerer,
                &Question { text: second, earlier: Some(&topic), ..*question },
                partial,
                pace,
            )?;
            let half = |found: Box<Found>, lacking: &str| {
                Answer::Found(Found { unanswered: Some(lacking.into()), ..*found }.into())
            };
            Ok(match (one, other) {
                (Answer::Found(one), Answer::Found(other)) => {
                    (Answer::Found(joined(*one, *other).into()), last)
                }
                (Answer::Found(one), _) => (half(one, second), topic),
                (_, Answer::Found(other)) => (half(other, first), last),
                (neither, _) => (neither, topic),
            })
        })?;
        topic.last = Some(match &answer {
            Answer::Found(found) if halves.is_some() && found.unanswered.is_none() => {
                Last::TwoAnswers(found.clone())
            }
            Answer::Found(found) => Last::Answer(found.clone()),
            _ => Last::NoAnswer,
        });
        Ok((answer, topic))
    }

    /// To one question.
    fn answer(
        &mut self,
        answerer: &mut Answerer,
        question: &Question,
        partial: &mut dyn FnMut(&str),
        pace: &mut Pace,
    ) -> Result<(Answer, Topic)> {
        let docs = self.in_scope(question.scope)?;
        let read = |text: &str, pace: &mut Pace| -> Result<_> {
            let wordings = things::wordings(text, &docs);
            let gist = answerer.querier.gist(&wordings[0], pace)?;
            let thing = gist.thing.clone().map_or("", |it| &wordings[0][it]);
            Ok((super::products::settle(&wordings[0], thing, &docs, &self.index)?, wordings, gist))
        };
        let (settled, wordings, gist) = read(question.text, pace)?;
        let completed = question
            .earlier
            .and_then(|it| it.complete(&wordings[0], gist.purpose, &settled, &docs));
        let (settled, wordings, Gist { purpose, .. }) =
            completed.map_or(Ok((settled, wordings, gist)), |text| read(&text, pace))?;
        let (text, today, topic) =
            (&*wordings[0], question.today, Topic::of(&wordings[0], &settled));
        let search = self.retrieve(settled, pace)?;

        let mut verdict = Verdict::default();
        for wording in wordings.iter().take(MAX_WORDINGS) {
            let models = (&answerer.querier, &*self.embedder);
            let own = self.tables.borrow_mut().ask(
                (wording, today),
                &search,
                &self.index,
                models,
                pace,
            )?;
            verdict = if wording == text || own.computed.is_some() { own } else { verdict };
            if verdict.computed.is_some() || !verdict.is_for_a_table {
                break;
            }
        }
        let (computed, corrections) = (verdict.computed.take(), &self.corrections.all);
        let computed = computed
            .map(from_table)
            .filter(|it| !corrections.withholds(text, &topic.thing, &it.0.text));
        let answer = match computed {
            Some((found, false)) if found.confidence >= BEYOND_DOUBT => Answer::Found(found.into()),
            computed => {
                let rules_out = &|doc: &_, passage: &super::passages::Passage| {
                    verdict.rules_out(doc, passage)
                        || corrections.withholds(text, &topic.thing, &passage.text)
                };
                let period = Period::all_in(&words(text), today).first().map(|it| it.1[0]);
                let bounds = Bounds { wanted: Wanted { purpose, period }, rules_out };
                // What is written can't be taken back once it has been streamed.
                let style = if computed.is_some() { Style::Quoted } else { question.style };
                let read = answerer.answer(
                    (&Question { text, style, ..*question }, &bounds),
                    &search,
                    &self.index,
                    partial,
                    pace,
                )?;
                better_of(computed.map(|it| it.0), read, verdict.reason.clone())
            }
        };
        let found = if let Answer::Found(found) = &answer { Some(&**found) } else { None };
        let correction = corrections.find(text, &topic.thing, found.map(Found::statement));
        Ok((correction.and_then(|it| corrected(it, found)).unwrap_or(answer), topic))
    }
}

impl Found {
    /// What a correction knows it by.
    pub(super) fn statement(&self) -> &str {
        self.lead
            .as_ref()
            .filter(|_| self.style != Style::Computed)
            .map_or(&self.text, |it| &it.0.text)
    }
}

/// The two questions on either side of a place, if each has the form of one.
fn halves(text: &str, at: usize) -> Option<[&str; 2]> {
    let (first, second) = text.split_at(at);
    let first = first.trim_end();
    let first = first
        .rsplit_once(' ')
        .filter(|it| listed(CUES.sequence_joints, it.1))
        .map_or(first, |it| it.0);
    let halves = [first.trim_end_matches(','), second];
    halves.iter().all(|it| PHRASES.question.find(&words(it)).is_some()).then_some(halves)
}

fn joined(one: Found, other: Found) -> Found {
    if one.text.contains(&other.text) && one.gist.contains(&other.gist) {
        return one;
    }
    Found {
        text: if one.text.contains(&other.text) {
            one.text
        } else {
            format!("{}\n{}", one.text, other.text)
        },
        gist: format!("{} {}", one.gist, other.gist),
        style: if other.style == Style::Quoted { one.style } else { other.style },
        confidence: one.confidence.min(other.confidence),
        sources: [one.sources, other.sources].concat(),
        conflicts: [one.conflicts, other.conflicts].concat(),
        ..other
    }
}

/// With whether it only picks rows.
fn from_table(Computed { told, confidence, sources, is_look_up, date }: Computed) -> (Found, bool) {
    let lead = Some((Default::default(), Age { date, ..Age::default() }));
    let (text, gist, items) = (told.text, told.gist, (told.rest, 0));
    (
        Found {
            text,
            gist,
            style: Style::Computed,
            confidence,
            sources,
            lead,
            items,
            ..Found::default()
        },
        is_look_up,
    )
}

/// Of a table's rows and a statement elsewhere: the one that is later, or else surer.
fn better_of(computed: Option<Found>, read: Answer, reason: Option<String>) -> Answer {
    match (computed, read) {
        (Some(rows), Answer::Found(statement)) => {
            let [of_rows, of_statement] =
                [&rows, &*statement].map(|it| it.lead.as_ref().map(|it| it.1).unwrap_or_default());
            let is_news = of_statement.is_news && of_statement.supersedes(&of_rows);
            let is_surer = rows.confidence < FIRM_ROWS && statement.confidence > rows.confidence;
            Answer::Found(if is_news || is_surer { statement } else { rows.into() })
        }
        (Some(rows), _) => Answer::Found(rows.into()),
        (None, Answer::NotFound { nearest, is_close, .. }) => {
            Answer::NotFound { nearest, is_close, reason }
        }
        (None, read) => read,
    }
}

/// The owner's own answer, if a correction has one. What the documents say is then a conflict.
fn corrected(correction: &Correction, instead: Option<&Found>) -> Option<Answer> {
    let text = correction.right.clone()?;
    let (heading, quote) = (Some(correction.question.clone()), text.clone());
    let sources = vec![Source {
        doc: CORRECTIONS.into(),
        page: None,
        heading,
        quote,
        context: None,
        score: 1.0,
    }];
    let conflicts = Vec::from_iter(instead.and_then(|it| it.sources.first()).cloned());
    let lead = instead.and_then(|it| it.lead.clone());
    Some(Answer::Found(
        Found {
            gist: text.clone(),
            text,
            confidence: 1.0,
            sources,
            conflicts,
            lead,
            ..Found::default()
        }
        .into(),
    ))
}
