//! The conditions that a question might set on a table, and the text in which the querier is offered them.
//!
//! It lists far too many on purpose. The querier chooses, and can choose nothing else.

use super::cell;
use super::table::{Column, Content, Table, terms};
use crate::engine::{Embedder, Pace, dot};
use crate::language::text::{is_function_word, spoken};
use crate::language::{LANGUAGE, Period, Word, join, words};
use anyhow::Result;
use indexmap::IndexMap;
use jiff::civil::Date;
use std::collections::HashMap;

/// All must fit into the querier's 256 tokens.
const MAX_WORDS: usize = 48;
const MAX_COLUMNS: usize = 16;
const MAX_CONDITIONS: usize = 18;
const MAX_NAME_WORDS: usize = 4;
const MAX_TEXT_WORDS: usize = 6;
/// Of the texts that the same words match, so many are also offered singly.
const MAX_SINGLES: usize = 4;
/// A column with so few different texts is a flag, and all of those are offered.
const FLAG_VALUES: usize = 3;
/// Of the texts that no word matches, so many are offered for their meaning, from this cosine on.
const MAX_PARAPHRASES: usize = 3;
const LEAST_COSINE: f32 = 0.25;
/// A column with more different texts is not embedded, and one with more terms not searched for typos.
const MAX_EMBEDDED: usize = 100;
const MAX_SEARCHED: usize = 20_000;
/// A shorter word is no abbreviation of another, and no typo.
const SHORTEST_LOOSE: usize = 4;

/// Some of a question's words, a bit for each.
pub type Mask = u64;

#[derive(Clone, Debug)]
pub enum Value {
    /// By their numbers in the column.
    Texts(Vec<u32>),
    Number(f64),
    Period(Period),
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub column: usize,
    pub value: Value,
    /// The words that it comes from. A paraphrase has none.
    pub mask: Mask,
    /// How it is shown to the querier, after its column's name.
    shown: String,
}

pub struct Offer {
    pub words: Vec<Word>,
    /// By their numbers in the table.
    pub columns: Vec<usize>,
    pub conditions: Vec<Condition>,
    /// The words that the table's name or a column's has.
    pub naming: Mask,
    /// The words that any of its cells has.
    pub in_cells: Mask,
    /// What the querier reads: a lead, each word, the table's name, each column and each condition.
    pub pieces: Vec<String>,
}

pub fn mask(words: std::ops::Range<usize>) -> Mask {
    words.map(|at| 1 << at).sum()
}

pub fn words_of(all: &[Word], mask: Mask) -> String {
    join(&Vec::from_iter((0..all.len()).filter(|at| mask >> at & 1 == 1).map(|at| all[at].clone())))
}

fn cut(text: &str, count: usize) -> String {
    Vec::from_iter(text.split_whitespace().take(count)).join(" ")
}

impl Offer {
    pub fn meaningful(&self) -> Mask {
        let has_meaning = |it: &str| !is_function_word(it) && it.contains(char::is_alphanumeric);
        (0..self.words.len())
            .filter(|at| has_meaning(&self.words[*at].text))
            .map(|at| 1 << at)
            .sum()
    }

    /// The meaningful words that a phrase has, and that name neither the table nor a column.
    pub fn words_in(&self, phrase: &str) -> Mask {
        let own = words(phrase);
        let is_in_it = |at: &usize| own.iter().any(|it| it.text == self.words[*at].text);
        let all: Mask = (0..self.words.len()).filter(is_in_it).map(|at| 1 << at).sum();
        all & self.meaningful() & !self.naming
    }

    pub fn new(
        question: &str,
        name: &str,
        table: &Table,
        today: Option<Date>,
        embedder: &Embedder,
        pace: &mut Pace,
    ) -> Result<Self> {
        let mut words = words(question);
        words.truncate(MAX_WORDS);
        let stems = &mut HashMap::new();
        let asked = Vec::from_iter(words.iter().map(|it| terms(&it.text, stems)));
        let naming = |name: &str| {
            let own = terms(&spoken(name), &mut HashMap::new());
            let is_in_name = |at: &usize| {
                !is_function_word(&words[*at].text) && asked[*at].iter().any(|it| own.contains(it))
            };
            (0..words.len()).filter(is_in_name).map(|at| 1 << at).sum::<Mask>()
        };
        let mut conditions = Vec::new();
        for (number, column) in table.columns.iter().enumerate() {
            conditions.extend(matching_texts(number, column, &words, &asked));
        }
        // Those that account for the most words come first, in case not all fit.
        conditions.sort_by_key(|it| std::cmp::Reverse(it.mask.count_ones()));
        let in_cells = conditions.iter().fold(0, |all, it| all | it.mask);
        let figures = figures(table, &words, today);
        let paraphrases = paraphrases(table, &words, in_cells, &conditions, embedder, pace)?;
        conditions.truncate(MAX_CONDITIONS.saturating_sub(figures.len()).max(MAX_CONDITIONS / 2));
        conditions.extend(figures.into_iter().chain(paraphrases));
        conditions.truncate(MAX_CONDITIONS);

        let mut columns = Vec::from_iter(0..table.columns.len());
        columns.sort_by_key(|at| {
            naming(&table.columns[*at].name) == 0 && conditions.iter().all(|it| it.column != *at)
        });
        columns.truncate(MAX_COLUMNS);
        columns.sort_unstable();
        conditions.retain(|it| columns.contains(&it.column));
        let naming = table
            .columns
            .iter()
            .map(|it| &*it.name)
            .chain([name])
            .fold(0, |all, it| all | naming(it));

        let hinted = |(at, word): (usize, &Word)| {
            let hint = |mask: Mask, mark| if mask >> at & 1 == 1 { mark } else { "" };
            format!("{}{}{}", word.text, hint(in_cells, " *"), hint(naming, " #"))
        };
        let name_of = |at: usize| cut(&table.columns[at].name.replace('_', " "), MAX_NAME_WORDS);
        let column = |at: &usize| match &table.columns[*at] {
            Column { content: Content::Text, texts, .. } => {
                format!("| {} ( {}", name_of(*at), cut(texts.get_index(1).map_or("", |it| it), 2))
            }
            Column { content, .. } => format!("| {} [ {content:?}", name_of(*at)),
        };
        let pieces = ["table".into()]
            .into_iter()
            .chain(words.iter().enumerate().map(hinted))
            .chain([format!("/ {}", cut(name, MAX_NAME_WORDS))])
            .chain(columns.iter().map(column))
            .chain(conditions.iter().map(|it| format!("; {} {}", name_of(it.column), it.shown)));
        Ok(Self {
            pieces: pieces.map(|it| it.to_lowercase()).collect(),
            words,
            columns,
            conditions,
            naming,
            in_cells,
        })
    }
}

/// The numbers of a column's texts that have a term or, failing that, a longer or shorter or misspelt form of it.
fn holders(column: &Column, term: &str) -> Vec<u32> {
    let is_near = |own: &str| {
        let (shorter, longer) = if own.len() < term.len() { (own, term) } else { (term, own) };
        shorter.len() >= SHORTEST_LOOSE
            && (longer.starts_with(shorter)
                || longer.len() > SHORTEST_LOOSE && strsim::osa_distance(own, term) == 1)
    };
    let may_be_loose =
        column.holders.len() <= MAX_SEARCHED && term.starts_with(char::is_alphabetic);
    column.holders.get(term).cloned().unwrap_or_else(|| {
        let near = column.holders.iter().take_while(|_| may_be_loose).filter(|it| is_near(it.0));
        near.flat_map(|it| it.1.clone()).collect()
    })
}

/// For each largest set of words that a text has: all the texts with those, and the first few singly.
fn matching_texts(
    number: usize,
    column: &Column,
    words: &[Word],
    asked: &[Vec<String>],
) -> Vec<Condition> {
    let (mut masks, mut weak) = (HashMap::<u32, Mask>::new(), 0);
    for (at, own) in asked.iter().enumerate() {
        let each = Vec::from_iter(own.iter().map(|term| holders(column, term)));
        let Some((first, others)) = each.split_first() else { continue };
        for text in
            first.iter().filter(|text| others.iter().all(|it| it.binary_search(text).is_ok()))
        {
            *masks.entry(*text).or_default() |= 1 << at;
        }
        weak |= Mask::from(is_function_word(&words[at].text)) << at;
    }
    let letters: Mask =
        (0..words.len()).filter(|at| words[*at].text.len() == 1).map(|at| 1 << at).sum();
    for (text, mask) in &mut masks {
        // "May" can be all that a cell says, and "A" a part of "A1" or "Bay A".
        let (strong, is_alone) =
            (*mask & !weak, !column.texts[*text as usize].contains(|c: char| !c.is_alphabetic()));
        *mask =
            if is_alone { *mask } else { strong | *mask & letters & (strong << 1 | strong >> 1) };
    }
    let mut all = Vec::from_iter(masks.into_iter().filter(|it| it.1 != 0));
    all.sort_unstable_by_key(|(text, _)| (column.texts[*text as usize].len(), *text));
    let mut groups = IndexMap::<Mask, Vec<u32>>::new();
    all.into_iter().for_each(|(text, mask)| groups.entry(mask).or_default().push(text));

    let mut conditions = Vec::new();
    for (&mask, texts) in
        groups.iter().filter(|(own, _)| !groups.keys().any(|it| it != *own && it & *own == **own))
    {
        let condition = |texts: Vec<u32>, shown| Condition {
            column: number,
            value: Value::Texts(texts),
            mask,
            shown,
        };
        if texts.len() > 1 {
            conditions.push(condition(texts.clone(), format!("has {}", words_of(words, mask))));
        }
        for text in texts.iter().take(MAX_SINGLES) {
            let own = &column.texts[*text as usize];
            let is_whole = crate::language::text::terms(own).len() <= mask.count_ones() as usize;
            conditions.push(condition(
                vec![*text],
                format!("{} {}", if is_whole { '=' } else { '~' }, cut(own, MAX_TEXT_WORDS)),
            ));
        }
    }
    conditions
}

/// Each period with each column of dates, and each number with each column of numbers.
fn figures(table: &Table, words: &[Word], today: Option<Date>) -> Vec<Condition> {
    let of_content =
        |content| table.columns.iter().enumerate().filter(move |it| it.1.content == content);
    let (mut conditions, mut taken) = (Vec::new(), 0);
    for (place, meanings) in Period::all_in(words, today) {
        // A bare year may also be a figure.
        taken |= if place.len() > 1 { mask(place.clone()) } else { 0 };
        for (number, column) in of_content(Content::Date) {
            let (low, high) = column.range();
            let has_rows =
                |it: &&Period| cell::days(it.first) <= high && cell::days(it.last) + 1.0 > low;
            let value = Value::Period(*meanings.iter().find(has_rows).unwrap_or(&meanings[0]));
            let shown = format!("@ {}", join(&words[place.clone()]));
            conditions.push(Condition { column: number, value, mask: mask(place.clone()), shown });
        }
    }
    for at in 0..words.len() {
        let Some((figure, length)) =
            LANGUAGE.number_at(&words[at..]).filter(|_| taken >> at & 1 == 0)
        else {
            continue;
        };
        let factor = words.get(at + length).and_then(|it| LANGUAGE.multiplier(&it.text));
        let (figure, own) = (figure * factor.unwrap_or(1.0), mask(at..at + length));
        taken |= own;
        for (number, column) in of_content(Content::Number) {
            // Whether it lies among the column's own figures tells much.
            let (low, high) = column.range();
            let shown = format!(
                "{} {}",
                if (low..=high).contains(&figure) { '@' } else { '!' },
                words_of(words, own)
            );
            conditions.push(Condition {
                column: number,
                value: Value::Number(figure),
                mask: own,
                shown,
            });
        }
    }
    conditions
}

/// The texts that are nearest in meaning to a word which no cell has, and those of each flag.
fn paraphrases(
    table: &Table,
    words: &[Word],
    matched: Mask,
    offered: &[Condition],
    embedder: &Embedder,
    pace: &mut Pace,
) -> Result<Vec<Condition>> {
    let open = (0..words.len()).filter(|at| {
        matched >> at & 1 == 0 && !is_function_word(&words[*at].text) && !words[*at].is_pause()
    });
    let asked = embedder.embed_all(&Vec::from_iter(open.map(|at| &words[at].text)), pace)?;
    let (mut flags, mut nearest) = (Vec::new(), Vec::new());
    for (number, column) in table.columns.iter().enumerate() {
        if column.content != Content::Text || column.texts.len() > MAX_EMBEDDED {
            continue;
        }
        if column.vectors.get().is_none() {
            let vectors = embedder.embed_all(
                &Vec::from_iter(column.texts.iter().map(|it| cut(it, MAX_TEXT_WORDS))),
                pace,
            )?;
            column.vectors.get_or_init(|| vectors);
        }
        for (text, vector) in (0..).zip(column.vectors.get().into_iter().flatten()).skip(1) {
            if offered.iter().any(|it| {
                it.column == number && matches!(&it.value, Value::Texts(own) if *own == [text])
            }) {
                continue;
            }
            let shown = format!("? {}", cut(&column.texts[text as usize], MAX_TEXT_WORDS));
            let condition =
                Condition { column: number, value: Value::Texts(vec![text]), mask: 0, shown };
            let cosine = asked.iter().map(|it| dot(it, vector)).fold(0.0, f32::max);
            let is_flag = column.texts.len() <= FLAG_VALUES + 1 && column.texts.len() < table.rows;
            if is_flag { &mut flags } else { &mut nearest }.push((cosine, condition));
        }
    }
    nearest.retain(|it| it.0 >= LEAST_COSINE);
    for all in [&mut flags, &mut nearest] {
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
    }
    Ok(nearest
        .into_iter()
        .take(MAX_PARAPHRASES)
        .chain(flags.into_iter().take(2 * FLAG_VALUES))
        .map(|it| it.1)
        .collect())
}

#[cfg(test)]
mod tests {
    use super::super::table::tests::table;
    use super::*;

    #[test]
    fn texts_are_offered_by_the_most_words_that_they_share() {
        let table = table("Tool,Bay\nBench drill,A1\nHand drill,A2\nHand saw,B1\nHandrail,B2");
        let offered = |column: usize, question: &str| {
            let words = words(question);
            let asked = Vec::from_iter(words.iter().map(|it| terms(&it.text, &mut HashMap::new())));
            Vec::from_iter(
                matching_texts(column, &table.columns[column], &words, &asked)
                    .into_iter()
                    .map(|it| it.shown),
            )
        };
        assert_eq!(offered(0, "is the bench drill's chuck worn"), ["= Bench drill"]);
        assert_eq!(offered(0, "any drils?"), ["has drils", "~ Hand drill", "~ Bench drill"]);
        assert_eq!(offered(1, "what is in A2"), ["= A2"]);
        assert!(offered(1, "is there a saw").is_empty());
    }
}
