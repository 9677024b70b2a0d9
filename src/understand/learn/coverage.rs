//! Whether a reading explains every word, in the way that the examples use them.
//!
//! Words alone don't do: "the generator stopped" and "the light is on" have little else. So a
//! sentence is reduced to its shape, and each step from one word to the next must be a known one.

use crate::language::text::{is_function_word, listed};
use crate::language::{CUES, LANGUAGE, PHRASES};
use crate::understand::catalogue::IntentSpec;
use crate::understand::read::{Entity, Token, names::place_lead, units};

use std::collections::BTreeSet;
use std::ops::Range;

const NAME: &str = "<name>";
const VALUE: &str = "<value>";
const TEXT: &str = "<text>";
/// Stands before a shape's first word and after its last.
const EDGE: &str = "|";

/// A sentence with a placeholder for each name and value, and without articles and the like.
/// "Dim all the lamps in the hall to 5%" is "dim <name> to <value>".
pub fn shape<'a>(spec: &IntentSpec, tokens: &'a [Token], quoted: &[Range<usize>]) -> Vec<&'a str> {
    let (mut shape, mut at) = (vec![EDGE], 0);
    while at < tokens.len() {
        let (word, length) = stand_in(spec, tokens, at, quoted);
        at += length;
        let Some(word) = word else { continue };
        // A list of names is one name.
        let joint = shape.iter().rposition(|it| *it == word).map(|last| &shape[last + 1..]);
        match joint.filter(|joint| [NAME, VALUE, TEXT].contains(&word) && joins(word, joint)) {
            Some(joint) => shape.truncate(shape.len() - joint.len()),
            None => shape.push(word),
        }
    }
    shape.push(EDGE);
    shape
}

/// Whether it stands in a shape for something else than a word.
pub fn is_placeholder(word: &str) -> bool {
    [NAME, VALUE, TEXT, EDGE].contains(&word)
}

/// Whether these words, between two placeholders of a kind, make them one.
fn joins(placeholder: &str, between: &[&str]) -> bool {
    let lists = matches!(between, [word] if *word == CUES.and);

    match placeholder {
        NAME => between.is_empty() || lists,
        VALUE => lists,
        _ => between.is_empty(),
    }
}

/// What the tokens from `at` on stand for in a shape, and how many of them that takes up.
fn stand_in<'a>(
    spec: &IntentSpec,
    tokens: &'a [Token],
    at: usize,
    quoted: &[Range<usize>],
) -> (Option<&'a str>, usize) {
    let (token, lead) = (&tokens[at], place_lead(tokens, at));
    let named = spec.slots.values().flat_map(|slot| &slot.named);
    let value = named.filter_map(|(_, words)| words.starting(&tokens[at..])).max();
    let exception = exception_length(&tokens[at..]);
    match token.entity {
        _ if token.overlaps(quoted) => (Some(TEXT), 1),
        _ if !spec.domains.is_empty() && exception > 0 => (None, exception),
        // Where it is to happen may stand anywhere.
        _ if lead > 0 => {
            (None, lead + tokens[at + lead..].iter().take_while(|it| it.is_place()).count())
        }
        Entity::House | Entity::Here if tokens.iter().any(Token::is_device) => (None, 1),
        Entity::Kind { word, .. } if token.is_purpose() => (Some(word), 1),
        Entity::Count(_) => (None, 1),
        _ if token.is_target() => (Some(NAME), 1),
        Entity::Quantity(_) => {
            let has_unit = tokens.get(at + 1).is_some_and(|next| is_unit_of_a_slot(spec, next));
            (Some(VALUE), 1 + usize::from(has_unit))
        }
        _ if value.is_some() => (Some(VALUE), value.unwrap_or(1)),
        _ if token.word.is_pause() || token.is(CUES.idle_words) => (None, 1),
        _ => (Some(&token.word.text), 1),
    }
}

/// Whether a slot's value may be given in this unit, as millilitres may be in litres.
fn is_unit_of_a_slot(spec: &IntentSpec, token: &Token) -> bool {
    let mut wanted = spec.slots.values().filter_map(|slot| slot.own_unit());
    wanted.any(|wanted| units::convert(1.0, &token.word.text, &wanted).is_some())
}

/// The number of tokens in an exception such as "apart from the porch", which the targets take up.
fn exception_length(tokens: &[Token]) -> usize {
    let Some(lead) = PHRASES.exception.starting(tokens) else { return 0 };
    let in_list =
        |token: &&Token| token.is_target() || token.is(CUES.idle_words) || token.is(CUES.and);
    let names: Vec<_> = tokens[lead..].iter().take_while(in_list).collect();
    if names.last().is_some_and(|last| last.is_target()) { lead + names.len() } else { 0 }
}

/// Every pair of neighbours in a shape, and its first two words, which set a sentence's mood.
fn steps<'a>(shape: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    shape.windows(2).chain(shape.get(..3))
}

/// The words and steps of each intent's examples.
pub struct Coverage {
    by_entry: Vec<BTreeSet<String>>,
    /// The steps of all built-in commands, and of all built-in questions. An intent may take these
    /// between words of its own.
    shared: [BTreeSet<String>; 2],
}

impl Coverage {
    pub fn new(specs: usize) -> Self {
        Self { by_entry: vec![BTreeSet::new(); specs], shared: Default::default() }
    }

    pub fn learn(&mut self, number: usize, spec: &IntentSpec, shape: &[&str]) {
        let steps: Vec<_> = steps(shape).map(|step| step.join(" ")).collect();
        if spec.built_in && !spec.remark && !shape.contains(&TEXT) {
            self.shared[usize::from(spec.question)].extend(steps.clone());
        }
        self.by_entry[number].extend(shape.iter().map(|word| word.to_string()).chain(steps));
    }

    /// Whether the intent's examples have every word that carries meaning. A past tense may be
    /// that of a report.
    pub fn knows_words(&self, number: usize, shape: &[&str]) -> bool {
        let is_known = |word: &&str| {
            self.by_entry[number].contains(*word) && !LANGUAGE.looks_past(word)
                || is_function_word(word) && !listed(CUES.auxiliaries, word)
                || *word == VALUE
        };
        shape.iter().all(is_known)
    }

    pub fn explains(&self, number: usize, spec: &IntentSpec, shape: &[&str]) -> bool {
        let (own, shared) = (&self.by_entry[number], &self.shared[usize::from(spec.question)]);
        let is_known = |step: &[&str]| {
            let step = step.join(" ");
            own.contains(&step) || spec.built_in && shared.contains(&step)
        };
        shape.iter().all(|word| own.contains(*word)) && steps(shape).all(is_known)
    }
}
