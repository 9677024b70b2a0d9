//! The passages and procedures that might answer a question.

use super::super::index::Index;
use super::super::{passages::Passage, readers::Kind, retrieve::Hit, terms};
use crate::language::DOCUMENT_WORDS;
use crate::language::text::{self, listed};
use anyhow::Result;
use std::collections::HashSet;

const PASSAGES: usize = 6;
const PROCEDURES: usize = 2;
/// A hit that scores this much below the best is not worth the judges' time.
const MAX_GAP: f32 = 0.25;
/// A longer list is a part of a book rather than an answer.
const MAX_LIST_PASSAGES: usize = 200;

#[derive(Clone)]
pub struct Candidate<'a> {
    pub hit: Hit<'a>,
    /// All of the procedure, if that is the candidate rather than the hit alone.
    pub procedure: Vec<Passage>,
}

impl Candidate<'_> {
    pub fn is_procedure(&self) -> bool {
        !self.procedure.is_empty()
    }

    pub fn text(&self) -> String {
        if self.is_procedure() { joined(&self.procedure) } else { self.hit.passage.spoken() }
    }

    /// The document's title and the nearest headings.
    pub fn subject(&self) -> String {
        let (doc, section) = (self.hit.doc, self.hit.passage.section());
        let name = doc.name.rsplit('/').next().and_then(|name| name.split('.').next());
        let mut lines = doc.title.lines();
        let mut title = lines.next().or(name).unwrap_or_default().to_owned();
        // A cover may have the brand on a line of its own.
        if let Some(more) = lines.next().filter(|_| !title.contains(' ')) {
            title = format!("{title} {more}");
        }
        if section.contains(&title) { section } else { format!("{title}, {section}") }
    }

    /// What to read before the text.
    pub fn lead(&self) -> &str {
        let passage = &self.hit.passage;
        if self.is_procedure() || passage.kind == Kind::Row { "" } else { &passage.before }
    }
}

pub fn gather<'a>(question: &str, hits: &[Hit<'a>], index: &Index) -> Result<Vec<Candidate<'a>>> {
    let hits: Vec<_> = hits.iter().filter(|hit| hit.exact && !hit.of_other_product).collect();
    let near = hits.iter().take_while(|hit| hit.score >= hits[0].score - MAX_GAP);
    let (wants_steps, asked) = (wants_steps(question), terms::of_question(question).terms);
    let mut found: Vec<Candidate> = Vec::new();
    let mut wordings = HashSet::new();
    for hit in near {
        let procedures = found.iter().filter(|one| one.is_procedure()).count();
        let same_list = |one: &Candidate| {
            one.is_procedure()
                && (one.hit.doc.id, &one.hit.passage.list) == (hit.doc.id, &hit.passage.list)
        };
        if found.iter().any(same_list) {
            continue;
        }
        let mut procedure = if wants_steps { list_of(hit, index)? } else { Vec::new() };
        if !is_procedure(&procedure, &asked) {
            procedure.clear();
        }
        let candidate = Candidate { hit: (*hit).clone(), procedure };
        let has_room = if candidate.is_procedure() {
            procedures < PROCEDURES
        } else {
            found.len() - procedures < PASSAGES
        };
        // A shelf may hold one book in two formats.
        if has_room && wordings.insert(text::terms(&candidate.text())) {
            found.push(candidate);
        }
    }
    Ok(found)
}

/// The list that a hit is in or introduces, if any.
pub fn list_of(hit: &Hit, index: &Index) -> Result<Vec<Passage>> {
    let list = hit.passage.list.clone();
    if list.len() > MAX_LIST_PASSAGES { Ok(Vec::new()) } else { index.passages(hit.doc.id, list) }
}

/// The passages as they stand in the document, an item a line.
pub fn joined(passages: &[Passage]) -> String {
    let parted =
        |passage: &Passage| format!("{}{}", if passage.follows { ' ' } else { '\n' }, passage.text);
    passages.iter().map(parted).collect::<String>().trim_start().replace('\t', " | ")
}

/// Whether it asks how something is done, or only names a task, as in a search box.
fn wants_steps(question: &str) -> bool {
    let question = text::fold(question);
    let words: Vec<_> = question.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let asks_how = |pair: &[&str]| {
        listed(DOCUMENT_WORDS.how, pair[0]) && listed(DOCUMENT_WORDS.after_how, pair[1])
            || pair == DOCUMENT_WORDS.way_to
    };
    words.windows(2).any(asks_how)
        || words.iter().any(|word| listed(DOCUMENT_WORDS.for_steps, word))
        || question.contains(DOCUMENT_WORDS.what_i_do)
        || !words.iter().any(|word| listed(DOCUMENT_WORDS.question_words, word))
}

/// Bullets are steps only if what stands over them names the task.
fn is_procedure(list: &[Passage], asked: &[String]) -> bool {
    let items = |kind| list.iter().filter(|item| item.kind == kind && !item.follows).count();
    let names_task = |first: &Passage| {
        let lead = if first.kind == Kind::Prose { &first.text } else { "" };
        let over = terms::of_text(&format!(
            "{} {lead}",
            first.headings.lines().next_back().unwrap_or_default()
        ));
        asked.iter().any(|term| over.contains(term))
    };
    items(Kind::Step) > 1 || items(Kind::Bullet) > 1 && names_task(&list[0])
}
