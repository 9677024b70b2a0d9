//! Questions that are worked out from a table: the latest, a count, a total, the rows that meet a condition.
//!
//! `table` loads it, `offer` lists what its columns and cells allow, the querier makes its `choice`, SQLite
//! runs the `query`, and `answer` tells the outcome.

mod answer;
mod cell;
mod choice;
mod offer;
mod query;
mod table;

use super::index::{Doc, Index};
use super::{
    Source, passages::Passage, products, querier::Querier, readers::Kind, retrieve::Search,
};
use crate::engine::{Embedder, Pace};
use crate::language::{Message, Period, computed::Operation};
use anyhow::Result;
use jiff::civil::Date;
use offer::{Offer, Value};
use query::Operand;
use serde_json::json;
use std::cmp::Ordering;
pub use table::Content;
use table::{Builder, Table};

/// The tables of so many of the best hits are asked.
const MAX_ASKED: usize = 4;
/// Tables stay loaded up to this many rows in all, which take about 25 MB, and to this many tables.
const KEPT_ROWS: usize = 200_000;
const KEPT_TABLES: usize = 64;
const PASSAGES_A_STEP: u32 = 4096;
/// Fewer rows are read as text.
const FEWEST_ROWS: usize = 3;
const CITED_ROWS: usize = 5;
/// The confidence that a query needs. On held-out tables, a lower one adds more wrong queries than right ones.
const SURE_ENOUGH: f32 = 0.4;
/// The most confidence that a query gets if it lists all the rows on one thing, or shares no word
/// with a cell. A note often has the answer instead.
const VAGUE: f32 = 0.5;
/// From this chance that a question is for a table, none of its rows may stand as the answer by itself.
const RELEVANT: f32 = 0.5;
/// From this chance, a query that leaves no word over is run.
const WORTH_ASKING: f32 = 0.3;

/// The tables that were asked last, the latest first.
#[derive(Default)]
pub struct Tables(Vec<Loaded>);

struct Loaded {
    doc: i64,
    /// One of its rows, by which the others are known.
    sample: Passage,
    table: Table,
}

/// What the tables make of a question.
#[derive(Default)]
pub struct Verdict {
    pub computed: Option<Computed>,
    /// Why the likeliest table has no answer.
    pub reason: Option<String>,
    pub is_for_a_table: bool,
    /// A row of each table whose rows may not be quoted, with its document.
    claimed: Vec<(i64, Passage)>,
}

pub struct Computed {
    pub told: answer::Told,
    pub confidence: f32,
    pub sources: Vec<Source>,
    /// Whether it only picks rows, so that a statement elsewhere may be as good an answer.
    pub is_look_up: bool,
    /// That of its latest row.
    pub date: Option<Period>,
}

impl Verdict {
    /// Whether this is a row that would be passed off as its whole table.
    pub fn rules_out(&self, doc: &Doc, passage: &Passage) -> bool {
        self.claimed
            .iter()
            .any(|(id, sample)| *id == doc.id && table::is_same_table(sample, passage))
    }
}

impl Tables {
    pub fn ask(
        &mut self,
        (question, today): (&str, Option<Date>),
        search: &Search,
        index: &Index,
        (querier, embedder): (&Querier, &Embedder),
        pace: &mut Pace,
    ) -> Result<Verdict> {
        let (mut asked, mut choices) = (Vec::<(&Doc, &Passage)>::new(), Vec::new());
        let mut verdict = Verdict::default();
        let rows = search
            .hits
            .iter()
            .filter(|it| it.passage.kind == Kind::Row && !it.passage.before.is_empty());
        for hit in rows {
            let is_new = !asked
                .iter()
                .any(|it| it.0.id == hit.doc.id && table::is_same_table(it.1, &hit.passage));
            asked.extend((is_new && asked.len() < MAX_ASKED).then_some((hit.doc, &hit.passage)));
        }
        for (doc, sample) in asked {
            let table = self.load(doc, sample, index, pace)?;
            // A manual's tables give faults and specifications, which the reader is trained for.
            // So do the two columns of names and values in a note.
            let has = |content| table.columns.iter().any(|it| it.content == content);
            let is_record = has(Content::Date)
                || doc.pages.is_none() && (table.columns.len() > 2 || has(Content::Number));
            if table.rows >= FEWEST_ROWS && is_record {
                let name = format!(
                    "{} {}",
                    products::spoken_name(&doc.name),
                    sample.headings.lines().next_back().unwrap_or_default()
                );
                let offer = Offer::new(question, &name, table, today, embedder, pace)?;
                let choice = choice::choose(
                    querier,
                    &querier.states(&offer.pieces, pace)?,
                    (&offer, offer.words_in(&search.thing)),
                    table,
                    today,
                );
                // What was done on one day says nothing of how things are.
                if doc.pages.is_none() && table.columns[0].content == Content::Date {
                    verdict.claimed.push((doc.id, sample.clone()));
                }
                choices.push((doc, sample, choice));
            }
        }
        choices
            .retain(|it| it.2.relevance >= if it.2.is_complete { WORTH_ASKING } else { RELEVANT });
        // Of a log with the machine and the job, and a bill with both in one cell, the log knows when.
        let standing =
            |it: &choice::Choice| (it.known_words, it.query.filters.len(), it.confidence);
        choices
            .sort_by(|a, b| standing(&b.2).partial_cmp(&standing(&a.2)).unwrap_or(Ordering::Equal));
        let most_known = choices.first().map_or(0, |it| it.2.known_words);
        verdict.is_for_a_table = !choices.is_empty();

        for (
            doc,
            sample,
            choice::Choice { query, confidence, is_complete, unknown, known_words, .. },
        ) in choices
        {
            let table = self.load(doc, sample, index, pace)?;
            let is_log = table.columns.iter().any(|it| it.content == Content::Date);
            let is_sure = confidence >= SURE_ENOUGH && is_complete && query.is_whole(table);
            // A row of a plain list may still be quoted, for a question that only looks up what it has.
            if is_sure || is_log || query.operation != Operation::List || !unknown.is_empty() {
                verdict.claimed.push((doc.id, sample.clone()));
            }
            if !is_sure {
                let names_a_cell =
                    query.filters.iter().any(|it| matches!(it.operand, Operand::Texts(_)));
                let is_about_it = !unknown.is_empty() && names_a_cell;
                let reason = is_about_it.then(|| {
                    Message::NotInTable(&products::spoken_name(&doc.name), &unknown).to_string()
                });
                verdict.reason = verdict.reason.or(reason);
            } else if verdict.computed.is_none() && known_words == most_known {
                match compute(&query, table, doc, today, index)? {
                    Ok(computed) => {
                        let confidence = confidence.min(computed.confidence);
                        verdict.computed = Some(Computed { confidence, ..computed })
                    }
                    Err(reason) => verdict.reason = verdict.reason.or(Some(reason)),
                }
            }
        }
        Ok(verdict)
    }

    fn load(
        &mut self,
        doc: &Doc,
        sample: &Passage,
        index: &Index,
        pace: &mut Pace,
    ) -> Result<&Table> {
        let known = self
            .0
            .iter()
            .position(|it| it.doc == doc.id && table::is_same_table(&it.sample, sample));
        let loaded = match known {
            Some(at) => self.0.remove(at),
            None => {
                let mut builder = Builder::default();
                for start in (0..doc.passages).step_by(PASSAGES_A_STEP as usize) {
                    pace.pause()?;
                    let passages = index.passages(doc.id, start..start + PASSAGES_A_STEP)?;
                    passages
                        .iter()
                        .filter(|it| table::is_same_table(sample, it))
                        .for_each(|it| builder.add(it));
                }
                Loaded { doc: doc.id, sample: sample.clone(), table: builder.finish(pace)? }
            }
        };
        let mut rows = loaded.table.rows;
        self.0.retain(|it| {
            rows += it.table.rows;
            rows <= KEPT_ROWS && index.doc(it.doc).is_some()
        });
        self.0.truncate(KEPT_TABLES - 1);
        self.0.insert(0, loaded);
        Ok(&self.0[0].table)
    }
}

/// The answer, or why there is none.
fn compute(
    query: &query::Query,
    table: &Table,
    doc: &Doc,
    today: Option<Date>,
    index: &Index,
) -> Result<Result<Computed, String>> {
    let outcome = query.run(table, today)?;
    let told = answer::tell(query, table, &outcome);
    if let Some(reason) =
        answer::flaw(query, table, &outcome).or((outcome.count == 0).then(|| told.text.clone()))
    {
        return Ok(Err(reason));
    }
    let mut sources = Vec::new();
    for (position, _) in outcome.rows.iter().take(CITED_ROWS) {
        sources.extend(
            index
                .passages(doc.id, *position..position + 1)?
                .iter()
                .map(|it| Source::new(doc, it, 1.0)),
        );
    }
    let dated = table.columns.iter().position(|it| it.content == Content::Date);
    let days = dated.into_iter().flat_map(|at| {
        outcome.rows.iter().filter_map(move |row| table.columns[at].values[row.1[at] as usize])
    });
    let date = days.reduce(f64::max).and_then(cell::date_of).map(Period::day);
    let is_look_up =
        matches!(query.operation, Operation::List | Operation::Latest | Operation::Next);
    let only_names =
        matches!(&query.filters[..], [only] if matches!(only.operand, Operand::Texts(_)));
    let is_vague = query.operation == Operation::List && only_names && outcome.count > 1;
    let confidence = if is_vague { VAGUE } else { 1.0 };
    Ok(Ok(Computed { told, confidence, sources, is_look_up, date }))
}

/// The date that is all of a text, if it can be read in only one way.
pub fn date_in_cell(text: &str) -> Option<Date> {
    match cell::moment(text) {
        [Some(a), Some(b)] if a != b => None,
        [a, b] => cell::date_of(a.or(b)?),
    }
}

pub fn of_passages(passages: &[Passage]) -> Result<Table> {
    let mut builder = Builder::default();
    passages.iter().filter(|it| it.kind == Kind::Row).for_each(|it| builder.add(it));
    builder.finish(&mut Pace::default())
}

/// All that the querier would be given for each question on a CSV text, for `training/querier/prepare.py`.
pub fn for_training(
    name: &str,
    csv: &str,
    questions: &[String],
    today: Date,
    embedder: &Embedder,
) -> Result<serde_json::Value> {
    let table = of_passages(&super::passages::split(&super::readers::read_csv(csv)?.blocks))?;
    let describe = |question: &String| {
        let offer =
            Offer::new(question, name, &table, Some(today), embedder, &mut Pace::default())?;
        let conditions = offer.conditions.iter().map(|it| {
            let column = &table.columns[it.column];
            let value = match &it.value {
                Value::Texts(texts) => {
                    json!(Vec::from_iter(texts.iter().map(|it| &column.texts[*it as usize])))
                }
                Value::Number(number) => json!(number),
                Value::Period(_) => json!(null),
            };
            json!({ "column": column.name, "value": value, "mask": it.mask })
        });
        let starts =
            Vec::from_iter(offer.words.iter().map(|it| question[..it.span.start].chars().count()));
        let columns = Vec::from_iter(offer.columns.iter().map(|at| &table.columns[*at].name));
        Ok(
            json!({ "pieces": offer.pieces, "starts": starts, "columns": columns, "conditions": Vec::from_iter(conditions) }),
        )
    };
    questions.iter().map(describe).collect()
}
