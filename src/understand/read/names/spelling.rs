//! Other words for a home's rooms and devices: synonyms, typos, and what speech-to-text splits or mishears.

use super::{HomeIndex, base, key, kinds::KINDS};
use crate::language::text::is_function_word;
use crate::language::{LANGUAGE, Word, extent, join, words};
use crate::understand::read::Tag;
use std::{collections::BTreeSet, ops::Range};

/// "T r v" has no more.
const MAX_SPLIT_PARTS: usize = 4;
/// A shorter word is too like others for a typo in it to be found, and a longer one may have two.
const SHORT_WORD: usize = 4;
const LONG_WORD: usize = 9;
/// With fewer consonants, a word sounds like too many others.
const LEAST_SOUNDS: usize = 2;

impl HomeIndex {
    /// For each set of synonyms of which the home uses one: the others, each with that one. The longest come first.
    pub(super) fn synonyms_in_use(&self) -> Vec<(Vec<String>, Vec<String>)> {
        let texts = |phrase: &String| Vec::from_iter(words(phrase).into_iter().map(|it| it.text));
        let mut pairs = Vec::new();
        for synonyms in &KINDS.synonyms {
            let (used, others): (Vec<_>, Vec<_>) =
                synonyms.iter().partition(|it| self.place(it).is_some() || self.has_phrase(it));
            // A home with a Back Yard uses "yard" too.
            let holds_all = |it: &&&String| used.iter().all(|other| key(it).contains(&key(other)));
            if let Some(own) = used.iter().find(holds_all) {
                pairs.extend(others.into_iter().map(|other| (texts(other), texts(own))));
            }
        }
        pairs.sort_by_key(|(other, _)| std::cmp::Reverse(other.len()));
        pairs
    }

    fn knows(&self, word: &str) -> bool {
        !self.with_word(word).is_empty()
            || self.by_name.contains_key(word)
            || self.by_place.contains_key(word)
            || self.kind_words.contains_key(word)
    }

    /// The words as the home's names have them. `common` are those of the intents' examples.
    pub fn respelt(
        &self,
        said: Vec<Word>,
        is_real: &dyn Fn(&str) -> bool,
        common: &BTreeSet<String>,
    ) -> Vec<Word> {
        let (mut own, mut rest) = (Vec::new(), &said[..]);
        while let Some(first) = rest.first() {
            let opens_with = |(other, _): &&(Vec<String>, _)| {
                rest.get(..other.len())
                    .is_some_and(|start| base(&join(start)) == base(&other.join(" ")))
            };
            let synonym = self.synonyms.iter().find(opens_with).map(|(other, own)| {
                // A plural stays one.
                let (last, mut own) = (&rest[other.len() - 1].text, own.clone());
                own.last_mut().into_iter().for_each(|it| {
                    *it += last.strip_prefix(&other[other.len() - 1]).unwrap_or_default()
                });
                (other.len(), own)
            });
            let mended = || {
                let typo = || self.typo(&first.text, common).filter(|_| !is_real(&first.text));
                let is_unknown = !self.knows(&first.text) && !common.contains(&first.text);
                Some((1, is_unknown.then(|| self.split(&first.text).or_else(typo))??))
            };
            let as_it_is = (1, vec![first.text.clone()]);
            let (length, texts) = self.joined(rest).or(synonym).or_else(mended).unwrap_or(as_it_is);
            let span = extent(rest[..length].iter());
            own.extend(texts.into_iter().map(|text| Word { text, span: span.clone() }));
            rest = &rest[length..];
        }
        own
    }

    /// The first words as one, if a name has them so: "dish washer", "nano leaf".
    fn joined(&self, said: &[Word]) -> Option<(usize, Vec<String>)> {
        (2..=said.len().min(MAX_SPLIT_PARTS)).rev().find_map(|length| {
            let (parts, whole) =
                (&said[..length], String::from_iter(said[..length].iter().map(|it| &*it.text)));
            let is_numbers = parts.iter().any(|it| it.text.starts_with(char::is_numeric));
            let is_only_grammar = parts.iter().all(|it| is_function_word(&it.text));
            let is_one = !self.with_word(&whole).is_empty() && !self.has_phrase(&join(parts));
            (is_one && !is_numbers && !is_only_grammar).then(|| (length, vec![whole]))
        })
    }

    /// Whether these words stand in a row in some name.
    fn has_phrase(&self, phrase: &str) -> bool {
        let devices = self.with_word(phrase.split(' ').next().unwrap_or_default());
        devices.iter().any(|id| self.about[*id].has(phrase))
    }

    /// A word as two, if a name has it so: "floodlight".
    fn split(&self, word: &str) -> Option<Vec<String>> {
        let mut halves =
            (1..word.len().min(2 * LONG_WORD)).filter_map(|at| word.split_at_checked(at));
        halves
            .find(|(a, b)| self.has_phrase(&format!("{a} {b}")))
            .map(|(a, b)| vec![a.into(), b.into()])
    }

    /// The one known word that a misspelt word is nearest to.
    fn typo(&self, word: &str, common: &BTreeSet<String>) -> Option<Vec<String>> {
        if word.len() < SHORT_WORD || !word.bytes().all(|it| it.is_ascii_lowercase()) {
            return None;
        }
        let allowed = if word.len() >= LONG_WORD { 2 } else { 1 };
        let all = self.by_word.keys().chain(self.kind_words.keys()).chain(self.by_place.keys());
        // A typo keeps the first letter; that also keeps "unlock" and "lock" apart.
        let is_near =
            |it: &&String| it.len().abs_diff(word.len()) <= allowed && it.starts_with(&word[..1]);
        // Of two words equally near, the one with the same letters is the likelier.
        let letters = |word: &str| word.bytes().map(u32::from).sum::<u32>();
        let distance = |it: &String| (strsim::osa_distance(it, word), letters(it) != letters(word));
        let mut near =
            Vec::from_iter(all.chain(common).filter(is_near).map(|it| (distance(it), it)));
        near.sort();
        let &(least, best) = near.first().filter(|it| it.0.0 <= allowed)?;
        // "Ligts" may be "light" or "lights", but a tie between different words is no answer.
        near.iter().all(|it| it.0 > least || it.1.starts_with(best)).then(|| vec![best.clone()])
    }

    /// Where the tagger sees a name and the home has no such word, puts the one that sounds like it, and returns
    /// those places. Two words may be one: "die son". A real word is taken for another only beside the rest of its name.
    pub fn mend_by_sound(
        &self,
        said: &mut Vec<Word>,
        tag_of: &dyn Fn(&Word) -> Tag,
        is_real: &dyn Fn(&str) -> bool,
    ) -> Vec<Range<usize>> {
        let is_name = |word: &Word| {
            matches!(tag_of(word), Tag::Name | Tag::Place | Tag::Part | Tag::Value)
                && !word.is_pause()
        };
        let is_other_room = |word: &str| KINDS.synonyms.iter().flatten().any(|it| it == word);
        let (mut mended, mut at) = (Vec::new(), 0);
        while at < said.len() {
            let meant = |length: usize| {
                let heard = said.get(at..at + length).filter(|it| {
                    it.iter().all(|it| is_name(it) && !it.text.starts_with(char::is_numeric))
                })?;
                let word = String::from_iter(heard.iter().map(|it| &*it.text));
                if heard.iter().all(|it| self.knows(&it.text)) || is_other_room(&word) {
                    return None;
                }
                let beside = [at.checked_sub(1), Some(at + length)]
                    .into_iter()
                    .filter_map(|at| said.get(at?));
                let beside =
                    beside.filter(|it| is_name(it)).flat_map(|it| self.with_word(&it.text));
                let names =
                    beside.flat_map(|id| &self.about[*id].names).flat_map(|name| name.split(' '));
                let sound = LANGUAGE.sound(base(&word));
                let is_anywhere = |it: &&str| {
                    sound.len() >= LEAST_SOUNDS && (length > 1 || !is_real(&word) || !is_real(it))
                };
                let any = self
                    .by_word
                    .keys()
                    .map(String::as_str)
                    .filter(|it| LANGUAGE.sound(it) == sound)
                    .filter(is_anywhere);
                let is_one_letter_off = |it: &str| {
                    word.len() >= SHORT_WORD
                        && tag_of(&heard[0]) != Tag::Value
                        && it.get(..2) == word.get(..2)
                        && strsim::hamming(it, &word) == Ok(1)
                };
                let near = BTreeSet::from_iter(
                    names
                        .map(base)
                        .filter(|it| is_one_letter_off(it) || LANGUAGE.sound(it) == sound),
                );
                let alike = if near.is_empty() { any.collect() } else { near };
                alike.first().filter(|_| alike.len() == 1).map(|it| (length, it.to_string()))
            };
            if let Some((length, text)) = meant(2).or_else(|| meant(1)) {
                let span = extent(said[at..at + length].iter());
                said.splice(at..at + length, [Word { text, span: span.clone() }]);
                mended.push(span);
            }
            at += 1;
        }
        mended
    }
}
