//! Finds the blocks that only make sense together: a procedure, a list, a command to type.

use super::readers::{Block, Kind, step_number};
use crate::language::DOCUMENT_WORDS;
use std::ops::Range;

/// How many notes, details and commands may stand between two steps.
const MAX_BETWEEN_STEPS: usize = 12;

pub struct List {
    pub items: Range<usize>,
    /// Whether the sentence before it leads up to it.
    pub introduced: bool,
}

pub fn find(blocks: &[Block]) -> Vec<List> {
    let (mut lists, mut offset) = (Vec::new(), 0);
    for section in blocks.chunk_by(|a, b| a.headings == b.headings) {
        let (mut at, mut taken) = (0, 0);
        while at < section.len() {
            let length = length(&section[at..]);
            if length > 0 {
                let lead = section[taken..at].last().filter(|lead| lead.kind == Kind::Prose);
                let introduced = lead.is_some_and(|lead| introduces(&lead.text, section[at].kind));
                lists.push(List { items: offset + at..offset + at + length, introduced });
                taken = at + length;
            }
            at += length.max(1);
        }
        offset += section.len();
    }
    lists
}

/// How many blocks the list that starts here has.
fn length(blocks: &[Block]) -> usize {
    let number = |block: &Block| step_number(&block.text).filter(|_| block.kind == Kind::Step);
    let run = |from: usize, belongs: &dyn Fn(Kind) -> bool| {
        from + blocks[from..].iter().take_while(|block| belongs(block.kind)).count()
    };
    let Some(mut step) = number(&blocks[0]) else {
        return match blocks[0].kind {
            Kind::Bullet => run(0, &|kind| matches!(kind, Kind::Bullet | Kind::Code)),
            _ => run(0, &|kind| kind == Kind::Code),
        };
    };
    let (mut last, mut are_titles) = (0, true);
    loop {
        let mut near = blocks.iter().enumerate().skip(last + 1).take(MAX_BETWEEN_STEPS + 1);
        match near.find_map(|(at, block)| Some((at, number(block)?))) {
            Some((at, next)) if next == step + 1 => {
                are_titles &= blocks[last + 1].kind == Kind::Prose;
                (last, step) = (at, next);
            }
            _ => break,
        }
    }
    // Where every step is explained in a paragraph under it, so is the last.
    let explained =
        are_titles && last > 0 && blocks.get(last + 1).is_some_and(|b| b.kind == Kind::Prose);
    run(last + 1 + usize::from(explained), &|kind| matches!(kind, Kind::Bullet | Kind::Code))
}

fn introduces(paragraph: &str, kind: Kind) -> bool {
    let last = paragraph.rsplit(". ").next().unwrap_or_default();
    kind == Kind::Code
        || !last.ends_with(['.', '!'])
        || DOCUMENT_WORDS.list_introducers.split(' ').any(|stem| last.contains(stem))
}
