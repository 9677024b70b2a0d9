//! Free text that runs to the end of the sentence, as in "note that …". A few examples can't teach
//! a tagger where it starts, but they do show the words that lead up to it.

use crate::language::text::{is_function_word, stem};
use crate::language::{CUES, Word, extent, words};
use crate::understand::catalogue::IntentSpec;
use crate::understand::read::grammar::opening;
use std::ops::Range;

pub struct Text {
    pub span: Range<usize>,
    /// The intent's own words lead up to it, and then one such as "that".
    pub is_announced: bool,
}

/// Where the text stands, if the intent has one slot, with which all its examples end.
pub fn text(spec: &IntentSpec, said: &[Word]) -> Option<Text> {
    let ends_with_it = |example: &crate::understand::catalogue::Example| {
        let quoted = example.quoted(&spec.slots);
        quoted.iter().all(|span| words(&example.text[span.end..]).is_empty())
    };
    let has_only_text = spec.slots.len() == 1 && spec.taught_slots().len() == 1;
    if spec.built_in || !has_only_text || !spec.examples.iter().all(ends_with_it) {
        return None;
    }
    let about = words(&format!("{} {} {}", spec.spoken_key(), spec.description, spec.wording));
    let leads = |word: &Word| {
        !word.is_pause()
            && !is_function_word(&word.text)
            && about.iter().any(|it| stem(&it.text) == stem(&word.text))
    };
    let said = &said[opening(&Vec::from_iter(said.iter().map(AsRef::as_ref)))..];
    // The first word may be any verb.
    let in_lead = |(at, word): &(usize, &Word)| {
        (*at == 0 || leads(word) || is_function_word(&word.text) || word.is(CUES.verb_particles))
            && !word.is(CUES.text_openers)
    };
    let lead = said.iter().enumerate().take_while(in_lead).count();
    let is_opened = lead > 0 && said.get(lead).is_some_and(|word| word.is(CUES.text_openers));
    let start = match is_opened {
        true => lead + 1,
        false => 1 + said[..lead].iter().rposition(|it| leads(it) || it.is(CUES.verb_particles))?,
    };
    // What the examples have between that word and the text belongs to the lead too.
    let follows = |at: &usize| spec.says(&[&said[at - 1].text, &said[*at].text]);
    let start = start + (start..said.len()).take_while(follows).count();
    let rest: Vec<_> = said[start..].iter().skip_while(|word| word.is_pause()).collect();
    let is_own_lead = spec.opens_with(&[&said[0].text]) || said[..lead].last().is_some_and(leads);
    let is_announced = is_opened && is_own_lead && said[..lead].iter().any(leads);
    let goes_on_as_command = rest.iter().rev().take(2).all(|word| leads(word));
    (!rest.is_empty() && !goes_on_as_command)
        .then(|| Text { span: extent(rest.into_iter()), is_announced })
}
