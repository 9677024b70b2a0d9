//! An example sentence, in which `[text](slot)` marks a slot's value.

use super::{Slot, SlotType};
use crate::language::words;
use anyhow::{Result, ensure};
use indexmap::IndexMap;
use std::ops::Range;

const MAX_BYTES: usize = 500;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Example {
    pub text: String,
    /// Each marked value's slot, by its number, and its place in `text`.
    pub values: Vec<(usize, Range<usize>)>,
}

impl Example {
    pub fn plain(text: &str) -> Self {
        Self { text: text[..text.floor_char_boundary(MAX_BYTES)].into(), values: Vec::new() }
    }

    /// The stretches of its text that fill text slots.
    pub fn quoted(&self, slots: &IndexMap<String, Slot>) -> Vec<Range<usize>> {
        let texts = self.values.iter().filter(|(slot, _)| slots[*slot].kind == SlotType::Text);
        texts.map(|(_, span)| span.clone()).collect()
    }

    /// Its words with a bar for each one in a text slot, and a bar at the end.
    pub(super) fn wording(&self, slots: &IndexMap<String, Slot>) -> String {
        let quoted = self.quoted(slots);
        let is_free = |at| quoted.iter().any(|span| span.contains(&at));
        let each = words(&self.text).into_iter().map(|word| {
            if is_free(word.span.start) { " |".into() } else { format!(" {}", word.text) }
        });
        each.collect::<String>() + " |"
    }

    pub fn parse(written: &str, slots: &IndexMap<String, Slot>) -> Result<Self> {
        ensure!(written.len() <= MAX_BYTES, "an example is longer than {MAX_BYTES} bytes");
        let (mut example, mut rest) = (Self::default(), written);
        while let Some((head, tail)) = rest.split_once("](") {
            let (Some((before, value)), Some((name, after))) =
                (head.rsplit_once('['), tail.split_once(')'))
            else {
                anyhow::bail!("mark a value as [text](slot) in {written:?}");
            };
            let Some(slot) = slots.get_index_of(name.trim()) else {
                anyhow::bail!(
                    "the example marks the slot {name:?}, which the intent does not have"
                );
            };
            example.text += before;
            example.values.push((slot, example.text.len()..example.text.len() + value.len()));
            example.text += value;
            rest = after;
        }
        example.text += rest;
        ensure!(example.text.contains(char::is_alphanumeric), "an example has no words");
        Ok(example)
    }
}

/// A written example as it would be said.
pub fn plain_example(written: &str) -> Option<String> {
    let names = written.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0.trim()));
    let slots = names.map(|name| (name.to_owned(), Slot::default())).collect();
    Some(Example::parse(written, &slots).ok()?.text)
}
