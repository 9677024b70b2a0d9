//! When a statement was made, and whether it is marked as out of date.

use super::about::About;
use super::index::Doc;
use super::passages::Passage;
use super::readers::{Block, Kind};
use super::tables;
use crate::language::text::{is_function_word, listed};
use crate::language::{DOCUMENT_WORDS, Period, Word, words};

/// A document dates itself within so many of its first lines, each of at most so many words beside the date.
const OPENING_BLOCKS: usize = 4;
const LABEL_WORDS: usize = 3;

/// What is known of a statement's age.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Age {
    pub date: Option<Period>,
    pub is_obsolete: bool,
    /// It tells of a change, as "the code is now 1234" does.
    pub is_news: bool,
}

/// Takes "Updated 9 November 2026" or "OBSOLETE" from a document's first lines.
pub fn note_opening(blocks: &[Block], about: &mut About) {
    for block in blocks.iter().take(OPENING_BLOCKS) {
        let said = words(&block.text[..block.text.floor_char_boundary(200)]);
        let is_dating = |at: usize| {
            at <= LABEL_WORDS && said[..at].iter().any(|it| it.is(DOCUMENT_WORDS.dating))
        };
        let dates = Period::all_in(&said, None).into_iter();
        let mut dates = dates.filter(|(place, _)| {
            is_dating(place.start) || place.len() > 1 && place.len() == said.len()
        });
        about.date = about.date.or(dates.next().map(|it| it.1[0].last));
        // "Old" opens many a sentence that marks nothing.
        let is_mark = |it: &Word| {
            it.is(DOCUMENT_WORDS.obsolete)
                && (it.text.len() > 3
                    || block.text[it.span.clone()].chars().all(char::is_uppercase))
        };
        about.is_obsolete |= block.kind != Kind::Row
            && said.iter().take(LABEL_WORDS + 1).any(is_mark)
            && said
                .iter()
                .take_while(|it| !is_mark(it))
                .all(|it| is_idle(it) || it.is(DOCUMENT_WORDS.generic_title_words));
    }
}

fn is_idle(word: &Word) -> bool {
    word.is_pause() || is_function_word(&word.text) || word.is(DOCUMENT_WORDS.asides)
}

/// The most exact date in a file's name, a heading or the like.
fn date_in(text: &str) -> Option<Period> {
    let whole = text
        .split(['/', ' ', '_'])
        .find_map(tables::date_in_cell)
        .map(Period::day)
        .filter(|it| it.first.day() > 1);
    let all = Period::all_in(&words(&text.replace('_', " ")), None).into_iter().map(|it| it.1[0]);
    whole.or(all.min_by_key(|it| it.last.duration_since(it.first)))
}

/// "Old" marks a folder, or the end of a name, and not "Old barn".
fn is_marked(name: &str) -> bool {
    let said = Vec::from_iter(name.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty()));
    let marks = |(at, word): (usize, &&str)| {
        listed(DOCUMENT_WORDS.obsolete, &word.to_lowercase())
            && (word.len() > 3 || at + 1 == said.len() || word.chars().all(char::is_uppercase))
    };
    said.iter().enumerate().any(marks)
}

impl Age {
    /// By its row, its own first words, its headings, its document, or that one's path.
    pub fn of(doc: &Doc, passage: &Passage) -> Self {
        let (path, said) =
            (doc.name.rsplit_once('.').map_or(&*doc.name, |it| it.0), words(&passage.text));
        let own = match passage.kind {
            Kind::Row if !passage.before.is_empty() => {
                passage.text.split('\t').find_map(tables::date_in_cell).map(Period::day)
            }
            _ => Period::all_in(&said, None)
                .first()
                .filter(|it| it.0.start == 0 && it.0.len() > 1)
                .map(|it| it.1[0]),
        };
        // A manual's heading may have a model's number that looks like a year.
        let headings = || passage.headings.lines().rev().filter(|_| doc.pages.is_none());
        let is_day = |it: &Period| it.first == it.last;
        let (in_heading, in_path) =
            (headings().find_map(date_in), path.rsplit('/').find_map(date_in));
        let written = doc.about.date.map(Period::day);
        Self {
            date: own
                .or(in_heading.filter(is_day))
                .or(written)
                .or(in_path.filter(is_day))
                .or(in_heading)
                .or(in_path),
            is_obsolete: doc.about.is_obsolete || path.split('/').chain(headings()).any(is_marked),
            is_news: said.iter().any(|it| it.is(DOCUMENT_WORDS.changes)),
        }
    }

    /// Whether this statement takes the place of another one on the same matter.
    pub fn supersedes(&self, other: &Self) -> bool {
        match (self.date, other.date) {
            _ if self.is_obsolete != other.is_obsolete => other.is_obsolete,
            (Some(own), Some(other)) => own.is_after(&other),
            // A note that nobody dates is taken to stand until one of a certain day, or one that
            // tells of a change, says otherwise.
            (own, _) => own.is_some_and(|it| self.is_news || it.first == it.last),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library::{passages, readers};

    /// Of the last sentence of a note.
    fn age(name: &str, markdown: &str) -> Age {
        let document = readers::read_markdown(markdown);
        let doc = Doc { name: name.into(), about: document.about, ..Doc::default() };
        Age::of(&doc, passages::split(&document.blocks).last().unwrap())
    }

    #[test]
    fn a_statement_has_the_nearest_date() {
        for (name, text, wanted) in [
            ("2024/diary.md", "# Diary\n## 3 May 2026\nIt leaks.", "2026-05-03"),
            (
                "2024/diary.md",
                "---\ncreated: 2020-01-01\nupdated: 2026-05-03T09:00\n---\nIt leaks.",
                "2026-05-03",
            ),
            ("roof.md", "Last updated: 3 May 2026.\n\nIt leaks.", "2026-05-03"),
            ("daily/2026-05-03.md", "# Sun 3 May\nIt leaks.", "2026-05-03"),
            ("log.md", "- 2026-05-03: it leaks.", "2026-05-03"),
            ("2025/roof.md", "It was laid on 1 June 1999.", "2025-01-01"),
        ] {
            assert_eq!(age(name, text).date.unwrap().first.to_string(), wanted, "{name}");
        }
    }

    #[test]
    fn a_path_a_status_or_a_first_line_marks_it_as_obsolete() {
        for (name, text) in [
            ("old/a.md", "Hi."),
            ("a-old.md", "Hi."),
            ("a.md", "---\nstatus: Archived\n---\nHi."),
            ("a.md", "This note is obsolete.\n\nHi."),
        ] {
            assert!(age(name, text).is_obsolete, "{name}: {text}");
        }
        assert!(!age("Old barn.md", "Old beams hold it up. Dad retired in May.").is_obsolete);
    }

    #[test]
    fn the_later_statement_wins_and_an_undated_one_yields_to_a_diary() {
        let [undated, plain, news] = [
            age("a.md", "It is 4."),
            age("2026-01-05.md", "It is 5."),
            age("2026-02-05.md", "It is now 6."),
        ];
        assert!(
            news.supersedes(&plain)
                && news.supersedes(&undated)
                && undated.supersedes(&age("archive/2027.md", "It is 7."))
        );
        assert!(
            plain.supersedes(&undated) && !undated.supersedes(&plain) && !plain.supersedes(&news)
        );
        assert!(!age("2025/a.md", "It is 8.").supersedes(&undated));
    }
}
