//! Collects what a reader finds, so that every format gives the same blocks.

use super::marks::{self, tidy};
use crate::library::{about::About, dating};
use anyhow::{Result, anyhow, ensure};
use std::{collections::HashSet, sync::Arc};

const MAX_HEADING_CHARS: usize = 200;
const MAX_HEADING_DEPTH: usize = 8;
const MAX_BLOCKS: usize = 200_000;
/// The text of all blocks, with the column names that each row repeats.
const MAX_BYTES: usize = 32 << 20;
const MAX_TITLE_BYTES: usize = 200;
/// The level of a heading that is only known by being bold.
pub const LOWEST: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Prose,
    /// An item of a numbered list. Its text starts with the number.
    Step,
    Bullet,
    Code,
    /// A table row. Its cells are separated by tabs.
    Row,
}

impl Kind {
    /// The index stores a kind as its place in this list.
    pub const ALL: [Self; 5] = [Self::Prose, Self::Step, Self::Bullet, Self::Code, Self::Row];
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// From the outermost to the nearest, one a line.
    pub headings: Arc<str>,
    pub page: Option<u32>,
    pub kind: Kind,
    pub text: String,
    /// The names of a row's columns, separated by tabs.
    pub columns: Arc<str>,
}

#[derive(Debug)]
pub struct Document {
    /// What the document calls itself, on its cover and in running headers: one phrase a line.
    pub title: String,
    pub pages: Option<u32>,
    /// What could not be read, if the rest could.
    pub warning: Option<String>,
    pub about: About,
    pub blocks: Vec<Block>,
    /// Whether it has pages that were left for OCR.
    pub has_unread_scans: bool,
    /// Whether the warning has a cause outside the file.
    pub is_worth_retrying: bool,
}

#[derive(Default)]
pub struct Outline {
    pub page: Option<u32>,
    pub titles: Vec<String>,
    pub about: About,
    /// Names with their values, which come under the first heading.
    pub properties: Vec<[String; 2]>,
    pub warnings: Vec<String>,
    pub has_unread_scans: bool,
    pub is_worth_retrying: bool,
    /// Each open heading's level, text and page.
    open: Vec<(usize, String, Option<u32>)>,
    headings: Arc<str>,
    /// Whether the nearest heading has nothing under it yet.
    bare: bool,
    aside: String,
    blocks: Vec<Block>,
    bytes: usize,
}

impl Outline {
    /// A smaller level is further out.
    pub fn heading(&mut self, level: usize, text: &str) {
        let text = marks::cell(text);
        let is_step = marks::step_number(&text).is_some() && text.starts_with(['S', 's']);
        let is_numeral = self.page.is_some() && !marks::names_a_subject(&text);
        if is_step
            || is_numeral
            || marks::is_aside(&text)
            || text.chars().count() > MAX_HEADING_CHARS
        {
            return self.paragraph(&text);
        }
        if text.chars().any(char::is_alphanumeric) {
            if self.blocks.is_empty() && self.open.is_empty() {
                self.titles.push(text.clone());
            }
            if !self.open.is_empty() {
                self.write_properties();
            }
            self.close(level);
            self.open.truncate(MAX_HEADING_DEPTH - 1);
            self.open.push((level, text, self.page));
            self.join_headings();
            self.bare = true;
        }
    }

    /// Ends the sections of this level and those within. A heading with nothing under it is kept
    /// as text, since it may have been a line in bold.
    pub fn close(&mut self, level: usize) {
        if let Some((_, text, page)) = self.open.pop_if(|nearest| self.bare && nearest.0 >= level) {
            self.join_headings();
            self.push(Block { text, page, ..Block::default() });
        }
        if self.open.extract_if(.., |outer| outer.0 >= level).count() > 0 {
            self.join_headings();
        }
    }

    fn write_properties(&mut self) {
        for cells in std::mem::take(&mut self.properties) {
            self.row("".into(), &cells.map(|it| tidy(&it)));
        }
    }

    /// Takes in a document that this one holds, such as a mail's attachment, under a heading.
    pub fn attach(&mut self, name: &str, document: Document) {
        self.heading(2, name);
        let outer = self.headings.clone();
        for section in document.blocks.chunk_by(|a, b| a.headings == b.headings) {
            self.headings = format!("{outer}\n{}", section[0].headings).trim().into();
            section.iter().for_each(|block| self.push(Block { page: None, ..block.clone() }));
        }
        self.join_headings();
        self.warnings.extend(document.warning.map(|it| format!("{name}: {it}")));
        self.has_unread_scans |= document.has_unread_scans;
        self.is_worth_retrying |= document.is_worth_retrying;
    }

    fn join_headings(&mut self) {
        let headings: Vec<_> = self.open.iter().map(|heading| heading.1.as_str()).collect();
        self.headings = headings.join("\n").into();
    }

    /// A paragraph or, if it starts with a number or a bullet, an item of a list.
    pub fn paragraph(&mut self, text: &str) {
        let text = tidy(text);
        if marks::is_aside(&text) {
            let signal =
                text.split(' ').filter(|word| word.contains(char::is_alphabetic) && word.len() > 1);
            self.aside = signal.map(|word| format!("{word} ")).collect();
            return;
        }
        let (kind, text) = match marks::after_bullet(&text) {
            Some(item) => (Kind::Bullet, std::mem::take(&mut self.aside) + item),
            None if marks::step_number(&text).is_some() => (Kind::Step, text),
            None if text.is_empty() => return,
            None => (Kind::Prose, std::mem::take(&mut self.aside) + &text),
        };
        self.push(Block {
            kind,
            text: marks::without_icons(&text),
            page: self.page,
            ..Block::default()
        });
    }

    /// A paragraph with line breaks, with which people also type lists. `mark` goes before it.
    pub fn lines<'a>(&mut self, lines: impl Iterator<Item = &'a str>, mut mark: &str) {
        let lines: Vec<_> = lines.map(tidy).collect();
        for item in lines
            .chunk_by(|line, next| !(marks::starts_item(next) || marks::are_labelled(line, next)))
        {
            self.paragraph(&format!("{}{}", std::mem::take(&mut mark), item.join(" ")));
        }
    }

    pub fn code(&mut self, text: &str) {
        let lines: Vec<_> = text.lines().map(tidy).filter(|line| !line.is_empty()).collect();
        let (kind, text) = (Kind::Code, lines.join("\n"));
        self.push(Block { kind, text, page: self.page, ..Block::default() });
    }

    pub(super) fn push(&mut self, block: Block) {
        self.write_properties();
        if block.text.chars().any(char::is_alphanumeric) {
            self.bytes += block.text.len() + block.columns.len();
            (self.bare, self.aside) = (false, String::new());
            if !self.is_full() {
                self.blocks.push(Block { headings: self.headings.clone(), ..block });
            }
        }
    }

    fn is_full(&self) -> bool {
        self.bytes > MAX_BYTES || self.blocks.len() > MAX_BLOCKS
    }

    pub fn finish(mut self) -> Result<Document> {
        self.write_properties();
        self.close(0);
        ensure!(
            !self.is_full(),
            "too large; the limit is {} MiB of text in {MAX_BLOCKS} paragraphs or rows",
            MAX_BYTES >> 20
        );
        let warning = Some(self.warnings.join("; ")).filter(|warning| !warning.is_empty());
        if self.blocks.is_empty() && !self.has_unread_scans {
            let problem = warning.unwrap_or("it has no text".into());
            return Err(if self.is_worth_retrying {
                super::NotNow(problem).into()
            } else {
                anyhow!(problem)
            });
        }
        let on_cover = |block: &&Block| {
            block.kind == Kind::Prose
                && block.text.len() <= 60
                && !marks::ends_sentence(&block.text)
                && (self.page.is_some() || !block.text.contains(": "))
        };
        let cover = self.blocks.iter().take(3).take_while(on_cover).map(|block| &block.text);
        let titles: indexmap::IndexSet<_> = self.titles.iter().chain(cover).cloned().collect();
        let mut title = Vec::from_iter(titles).join("\n");
        title.truncate(title.floor_char_boundary(MAX_TITLE_BYTES));
        if let Some(maker) = super::maker::of(&self.blocks).filter(|_| self.page.is_some()) {
            title.extend(["\n", &maker]);
        }
        self.about.has_steps = self.blocks.iter().any(|it| it.kind == Kind::Step);
        dating::note_opening(&self.blocks, &mut self.about);
        let Self { page: pages, about, has_unread_scans, is_worth_retrying, .. } = self;
        let blocks = without_contents(self.blocks);
        Ok(Document { title, pages, warning, about, blocks, has_unread_scans, is_worth_retrying })
    }
}

/// A table of contents matches every question and answers none. Its lines repeat the headings.
fn without_contents(blocks: Vec<Block>) -> Vec<Block> {
    const FEWEST_LINES: usize = 3;
    let letters = |text: &str| text.replace(|c: char| !c.is_alphabetic(), "").to_lowercase();
    let sections = blocks.chunk_by(|a, b| a.headings == b.headings);
    let headings: HashSet<_> = sections.flat_map(|s| s[0].headings.lines().map(letters)).collect();
    let repeats = |block: &Block| {
        let (is_data, letters) =
            (!block.columns.is_empty() || block.text.ends_with('.'), letters(&block.text));
        // The steps of a quick start may be named like the sections that explain them.
        let is_step = block.kind == Kind::Step && !block.text.ends_with(char::is_numeric);
        !is_data && !is_step && !letters.is_empty() && headings.contains(&letters)
    };
    let repeated: Vec<_> = blocks.iter().map(repeats).collect();
    let runs = repeated.chunk_by(|a, b| a == b);
    let kept = runs.flat_map(|run| run.iter().map(|repeats| !repeats || run.len() < FEWEST_LINES));
    blocks.into_iter().zip(kept).filter_map(|(block, kept)| kept.then_some(block)).collect()
}

#[cfg(test)]
mod tests {
    use super::super::shown;

    #[test]
    fn only_a_table_of_contents_is_left_out() {
        let blocks = shown(|outline| {
            for line in ["Oiling ..... 2", "Storage ..... 3", "Noise ..... 3"] {
                outline.paragraph(line);
            }
            for (level, heading, text) in [
                (1, "Oiling", "Use bar oil."),
                (2, "Warning!", "Wear gloves."),
                (1, "Never lend it out", ""),
                (1, "Storage", "Keep it dry."),
                (1, "Noise", "• It is loud."),
            ] {
                outline.heading(level, heading);
                outline.paragraph(text);
            }
        });
        let expected = [
            "Oiling|Use bar oil.",
            "Oiling|Warning! Wear gloves.",
            "|Never lend it out",
            "Storage|Keep it dry.",
            "Noise|It is loud.",
        ];
        assert_eq!(blocks, expected);
    }
}
