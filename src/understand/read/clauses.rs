//! A sentence's commands, as the tagger has divided it, with corrections applied and pronouns spelt out.

use super::grammar::trimmed;
use super::{Entity, Reading, Tag, Token};
use crate::language::{CUES, PHRASES};
use std::ops::Range;

pub struct Clause {
    /// Without the asides within it.
    pub tokens: Vec<Token>,
    /// From its first token to its last, among those of the sentence.
    pub place: Range<usize>,
    pub is_corrected: bool,
}

pub fn split(tokens: &[Token], reading: Reading) -> Vec<Clause> {
    let mut places: Vec<Range<usize>> = Vec::new();
    for (at, token) in tokens.iter().enumerate().filter(|(_, it)| is_asked(it)) {
        let is_after_a_joint = at > 0 && tokens[at - 1].is(CUES.sequence_joints);
        let opens = token.tagged.as_ref().is_some_and(|it| it.opens_request)
            || reading == Reading::Divided && is_after_a_joint;
        let goes_on = |last: &Range<usize>| {
            let before = &tokens[last.end - 1];
            let is_same_word = before.word.span == token.word.span;
            !opens || is_same_word || [before.tag(), token.tag()].contains(&Tag::Correction)
        };
        match places.last_mut() {
            Some(last) if goes_on(last) => last.end = at + 1,
            _ => places.push(at..at + 1),
        }
    }
    let clause = |place: Range<usize>| {
        let is_kept = |it: &&Token| is_asked(it) || it.is(CUES.list_joints) || it.is(CUES.on_off);
        let own = Vec::from_iter(tokens[place.clone()].iter().filter(is_kept).cloned());
        let mut parts =
            own.split(|it| it.tag() == Tag::Correction).map(trimmed).filter(|it| !it.is_empty());
        let first = parts.next()?.to_vec();
        let is_corrected = parts.clone().count() > 0;
        let own = parts.fold(first, |wrong, right| corrected(wrong, right.to_vec()));
        Some(Clause { tokens: with_antecedent(own, &tokens[..place.start]), place, is_corrected })
    };
    places.into_iter().filter_map(clause).collect()
}

fn is_asked(token: &Token) -> bool {
    token.tag() != Tag::Aside && !token.word.is_pause()
}

pub fn is_filler(token: &Token) -> bool {
    token.is_determiner()
        || token.is(CUES.value_leads)
        || token.entity == Entity::Word && PHRASES.filler.starting(&[token]).is_some()
        || token.is_one()
}

/// Whether the tokens name devices or places, and say nothing about them.
pub fn only_names(tokens: &[Token]) -> bool {
    tokens.iter().any(Token::is_target) && tokens.iter().all(|it| it.is_target() || is_filler(it))
}

/// A correction that gives only a place, a name, a time, a value or a state replaces just that.
fn corrected(mut wrong: Vec<Token>, right: Vec<Token>) -> Vec<Token> {
    let is_part = |it: &Token| it.entity == Entity::Part;
    let has_kind = wrong.iter().any(|it| matches!(it.entity, Entity::Kind { .. }));
    let sorts: [&dyn Fn(&Token) -> bool; 8] = [
        &Token::is_place,
        // "The left blind, I mean the right one" is still about a blind.
        &|it| has_kind && is_part(it),
        &|it| is_part(it) && it.as_ref().starts_with(char::is_numeric),
        &Token::is_target,
        &|it| it.tag() == Tag::Time,
        &|it| it.is_quantity() && !(it.is_one() && it.tag() != Tag::Value),
        &|it| matches!(it.tag(), Tag::Value | Tag::Text),
        &|it| it.is(CUES.on_off) || it.is(CUES.directions),
    ];
    for is_sort in sorts {
        if right.iter().any(is_sort)
            && right.iter().all(|token| is_sort(token) || is_filler(token))
            && let Some(at) = wrong.iter().position(is_sort)
        {
            wrong.retain(|token| !is_sort(token));
            wrong.splice(at..at, right.into_iter().filter(is_sort));
            return wrong;
        }
    }
    // "…, no, turn it off" keeps the device.
    with_antecedent(right, &wrong)
}

/// Where "it" stands for a device: not in "it is dark" or "is it chilly".
pub fn pronoun(clause: &[Token]) -> Option<usize> {
    let is =
        |at: Option<usize>, list| at.and_then(|at| clause.get(at)).is_some_and(|it| it.is(list));
    let stands_in = |at: &usize| {
        let asked = is(at.checked_sub(1), CUES.copulas) && !is(Some(at + 1), CUES.state_words);
        clause[*at].is(CUES.pronouns) && !is(Some(at + 1), CUES.not_after_a_pronoun) && !asked
    };
    if clause.iter().any(Token::is_target) { None } else { (0..clause.len()).find(stands_in) }
}

/// The last devices that are named, with their places: "the fan and the lamp in the hall".
pub fn last_names(tokens: &[Token]) -> Vec<Token> {
    let ties = |it: &Token| it.is_target() || is_filler(it) || it.is(CUES.and);
    let mut phrases = tokens.rsplit(|it| !ties(it));
    let phrase = phrases.find(|it| it.iter().any(|it| it.is_device() && !it.is_purpose()));
    let mut names = phrase.unwrap_or_default().to_vec();
    names.retain(|it| it.is_target() || it.is(CUES.and));
    while names.pop_if(|last| !last.is_target()).is_some() {}
    names
        .into_iter()
        .skip_while(|it| !it.is_target())
        .map(|it| Token { tagged: None, is_aside: false, ..it })
        .collect()
}

/// "It" and "there" go first to what the sentence itself has named.
fn with_antecedent(mut clause: Vec<Token>, earlier: &[Token]) -> Vec<Token> {
    let there = clause.windows(2).position(|pair| pair[0].is(CUES.in_) && pair[1].is(CUES.there));
    if let Some((at, place)) = there.zip(earlier.iter().rfind(|it| it.is_place())) {
        clause[at + 1].entity = place.entity.clone();
    }
    let (names, has_text) = (last_names(earlier), clause.iter().any(|it| it.tag() == Tag::Text));
    if let Some(at) = pronoun(&clause).filter(|_| !names.is_empty() && !has_text) {
        clause.splice(at..=at, names);
    }
    clause
}
