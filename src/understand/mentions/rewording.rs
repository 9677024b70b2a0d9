//! Other words for a home's rooms and devices: synonyms, and what speech-to-text mishears.

use super::{HomeIndex, key, kinds::KINDS};
use crate::language::{LANGUAGE, Word, extent, join, words};

impl HomeIndex {
    /// For each set of synonyms of which the home uses just one: the others, each with that one.
    pub(super) fn synonyms_in_use(&self) -> Vec<(Vec<String>, Vec<String>)> {
        let texts = |phrase: &String| Vec::from_iter(words(phrase).into_iter().map(|it| it.text));
        let is_used = |phrase: &&String| {
            let first = self.by_word.get(&texts(phrase)[0]).map_or(&[][..], Vec::as_slice);
            self.by_place.contains_key(&key(phrase))
                || first.iter().any(|id| self.about[*id].has(phrase))
        };
        let mut pairs = Vec::new();
        for synonyms in &KINDS.synonyms {
            if let [used] = synonyms.iter().filter(is_used).collect::<Vec<_>>()[..] {
                let others = synonyms.iter().filter(|other| *other != used);
                pairs.extend(others.map(|other| (texts(other), texts(used))));
            }
        }
        pairs.sort_by_key(|(other, _)| std::cmp::Reverse(other.len()));
        pairs
    }

    /// The words with the home's own in place of their synonyms.
    pub fn without_synonyms(&self, mut said: &[Word]) -> Vec<Word> {
        let mut own = Vec::new();
        while let Some(first) = said.first() {
            let fits = |(other, _): &&(Vec<String>, _)| {
                said.get(..other.len()).is_some_and(|start| join(start) == other.join(" "))
            };
            let (length, texts) = match self.synonyms.iter().find(fits) {
                Some((other, used)) => (other.len(), &used[..]),
                None => (1, std::slice::from_ref(&first.text)),
            };
            let span = extent(said[..length].iter());
            own.extend(texts.iter().map(|text| Word { text: text.clone(), span: span.clone() }));
            said = &said[length..];
        }
        own
    }

    /// The word of a name that sounds like this one, where the word beside it is that name's too.
    pub fn misheard(&self, said: &[Word], at: usize) -> Option<String> {
        let word = &said[at].text;
        if self.by_word.contains_key(word) || self.kind_words.contains_key(word) {
            return None;
        }
        let sound = LANGUAGE.sound(word);
        let neighbours = [(at.checked_sub(1), false), (Some(at + 1), true)];
        neighbours.into_iter().find_map(|(beside, follows)| {
            let beside = &said.get(beside?)?.text;
            let beside = self.kind_words.get(beside).map_or(&**beside, |kind| kind.0);
            let names = self.by_word.get(beside)?.iter().flat_map(|id| &self.about[*id].names);
            names.into_iter().find_map(|name| {
                let name: Vec<_> = name.split(' ').collect();
                let place = name.iter().position(|it| *it == beside)?;
                let meant = name.get(if follows { place.checked_sub(1)? } else { place + 1 })?;
                (LANGUAGE.sound(meant) == sound).then(|| meant.to_string())
            })
        })
    }
}
