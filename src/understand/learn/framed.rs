//! Several things in one text slot, as in "put nuts, bolts and washers on the list". A tagger loses
//! its way in so long a text, but the examples show the words on either side of it.

use crate::language::{CUES, Word, extent, words};
use crate::understand::catalogue::Entry;
use crate::understand::grammar::opening;
use std::ops::Range;

/// Where the things stand, if the words before them and those after them are each an example's.
pub fn things(entry: &Entry, text: &str, said: &[Word]) -> Option<Range<usize>> {
    let slot = entry.slots.get_index_of("item").filter(|_| entry.built_in)?;
    let said = &said[opening(&Vec::from_iter(said.iter().map(AsRef::as_ref)))..];
    if !said.iter().any(|word| word.is(CUES.list_joints)) {
        return None;
    }
    let spoken: Vec<_> = said.iter().filter(|word| !word.is_pause()).collect();
    let marked = entry.examples.iter().filter_map(|example| {
        let (_, span) = example.values.iter().find(|value| value.0 == slot)?;
        Some([&example.text[..span.start], &example.text[span.end..]].map(words))
    });
    let frames: Vec<_> = marked.filter(|[before, _]| !before.is_empty()).collect();
    let are_alike =
        |(a, b): (&Word, &&Word)| a.text == b.text || a.is(CUES.definite) && b.is(CUES.definite);
    let fits = |frame: &[Word], at: usize| {
        let there = spoken.get(at..at + frame.len());
        there.is_some_and(|there| frame.iter().zip(there).all(are_alike))
    };
    let opening = frames.iter().map(|[before, _]| before).filter(|it| fits(it, 0));
    let start = opening.map(Vec::len).max()?;
    let closes = |after: &&Vec<Word>| {
        !after.is_empty() && fits(after, spoken.len().saturating_sub(after.len()))
    };
    let length = frames.iter().map(|[_, after]| after).filter(closes).map(Vec::len).max()?;
    let span = extent(spoken.get(start..spoken.len() - length)?.iter().copied());
    // The outline has stand-ins for names, so what is inside is judged by the text itself.
    let inside = words(&text[span.clone()]);
    let starts_a_command = |pair: &[Word]| {
        let opens = |[before, _]: &[Vec<Word>; 2]| before[0].text == pair[1].text;
        pair[0].is(CUES.list_joints) && (pair[1].is(CUES.command_verbs) || frames.iter().any(opens))
    };
    let is_only_things = inside.iter().any(|word| word.is(CUES.list_joints))
        && !inside.iter().any(|word| word.is(CUES.list) || word.is(CUES.on_off))
        && !inside.windows(2).any(starts_a_command);
    is_only_things.then_some(span)
}
