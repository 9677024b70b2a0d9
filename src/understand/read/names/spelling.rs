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
                rest.get(..other.len()).is_some_and(|start| join(start) == other.join(" "))
            };
            let synonym =
                self.synonyms.iter().find(opens_with).map(|it| (it.0.len(), it.1.clone()));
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

    /// Where the tagger sees a name and the home has no such word, puts the one that sounds like it, and
    /// returns those places. A real word is changed only where its neighbour is of the same name.
    pub fn mend_by_sound(
        &self,
        said: &mut [Word],
        tag_of: &dyn Fn(&Word) -> Tag,
        is_real: &dyn Fn(&str) -> bool,
    ) -> Vec<Range<usize>> {
        let is_name = |word: &Word| matches!(tag_of(word), Tag::Name | Tag::Place);
        let mut mended = Vec::new();
        for at in 0..said.len() {
            let word = said[at].text.as_str();
            let is_other_room = KINDS.synonyms.iter().flatten().any(|it| it == word);
            if !is_name(&said[at])
                || self.knows(word)
                || is_other_room
                || word.starts_with(char::is_numeric)
            {
                continue;
            }
            let beside =
                [at.checked_sub(1), Some(at + 1)].into_iter().filter_map(|at| said.get(at?));
            let beside = beside.filter(|it| is_name(it)).flat_map(|it| self.with_word(&it.text));
            let names =
                beside.flat_map(|id| &self.about[*id].names).flat_map(|name| name.split(' '));
            let any = self.by_word.keys().map(String::as_str).filter(|_| !is_real(word));
            let sound = LANGUAGE.sound(base(word));
            let is_one_letter_off = |it: &&str| {
                word.len() >= SHORT_WORD
                    && it.get(..2) == word.get(..2)
                    && strsim::hamming(it, word) == Ok(1)
            };
            let mut alike = BTreeSet::from_iter(names.clone().filter(is_one_letter_off).map(base));
            alike.extend(names.chain(any).map(base).filter(|it| LANGUAGE.sound(it) == sound));
            if let [meant] = Vec::from_iter(alike)[..] {
                said[at].text = meant.into();
                mended.push(said[at].span.clone());
            }
        }
        mended
    }
}
