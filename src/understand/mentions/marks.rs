//! Marks the words of a sentence that name devices, places and quantities.

use super::{HomeIndex, Level, kinds::KINDS, kinds::KindName};
use crate::home::Ids;
use crate::language::text::is_function_word;
use crate::language::{CUES, LANGUAGE, PHRASES, Quantity, Word, join};

use std::ops::Range;

const MAX_NAME_WORDS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    Word,
    /// The whole of a name or alias.
    Name(Ids),
    /// One word of a name.
    Part,
    Kind {
        word: &'static str,
        plural: bool,
    },
    Place(usize),
    Here,
    House,
    /// "It", for the devices of an earlier command.
    Pronoun(Ids),
    Quantity(Quantity),
}

/// One or more words with one meaning.
#[derive(Clone, Debug)]
pub struct Item {
    pub mark: Mark,
    pub word: Word,
    /// It is not marked, but sounds like a place or a device.
    pub thing: bool,
    /// A word of it is not the one that was heard, but sounds like it.
    pub misheard: bool,
}

impl AsRef<str> for Item {
    fn as_ref(&self) -> &str {
        &self.word.text
    }
}

impl Item {
    fn new(mark: Mark, words: &[Word]) -> Self {
        let span = words[0].span.start..words[words.len() - 1].span.end;
        Self { mark, word: Word { text: join(words), span }, thing: false, misheard: false }
    }

    /// For a word that the speaker left out.
    pub fn unspoken(word: Word) -> Self {
        Self::new(Mark::Word, &[word])
    }

    pub fn is(&self, list: &str) -> bool {
        self.mark == Mark::Word && self.word.is(list)
    }

    pub fn is_device(&self) -> bool {
        matches!(self.mark, Mark::Name(_) | Mark::Part | Mark::Kind { .. } | Mark::Pronoun(_))
    }

    pub fn is_place(&self) -> bool {
        matches!(self.mark, Mark::Place(_) | Mark::Here | Mark::House)
    }

    pub fn is_target(&self) -> bool {
        self.is_device() || self.is_place()
    }

    /// Whether it is the word "one", which need not be a number.
    pub fn is_one(&self) -> bool {
        self.word.text == "1" && self.word.span.len() > 1
    }

    pub fn overlaps(&self, spans: &[Range<usize>]) -> bool {
        spans.iter().any(|span| span.start < self.word.span.end && self.word.span.start < span.end)
    }

    pub fn is_determiner(&self) -> bool {
        self.is(CUES.determiners)
    }
}

/// Items for a catalogue that knows no devices.
pub fn plain_items(words: &[Word]) -> Vec<Item> {
    marked(words, |_| None)
}

/// At each word, the longer of a quantity and what `find` gives.
fn marked(words: &[Word], find: impl Fn(usize) -> Option<(Mark, usize)>) -> Vec<Item> {
    let (mut items, mut at) = (Vec::new(), 0);
    while at < words.len() {
        let quantity = LANGUAGE.quantity_at(&words[at..]);
        let options =
            [quantity.map(|(quantity, length)| (Mark::Quantity(quantity), length)), find(at)];
        let longest = options.into_iter().flatten().max_by_key(|option| option.1);
        let (mark, length) = longest.unwrap_or((Mark::Word, 1));
        items.push(Item::new(mark, &words[at..at + length]));
        at += length;
    }
    items
}

impl HomeIndex {
    /// `common` tells the words that commands are built from. Alone, they don't name a device.
    pub fn mark(&self, words: &[Word], common: &dyn Fn(&str) -> bool) -> Vec<Item> {
        let mut items = marked(words, |at| self.longest_at(words, at, common));
        // From the right, so that in "left desk lamp" each word sees that the next one counts.
        for at in (0..items.len()).rev() {
            let (before, after) = (at.checked_sub(1).map(|at| &items[at]), items.get(at + 1));
            let item = &items[at];
            let bare = matches!(item.mark, Mark::Word | Mark::Quantity(Quantity::Number(_, None)));
            if !bare
                || is_function_word(&item.word.text)
                || !self.by_word.contains_key(&item.word.text)
            {
                continue;
            }
            let in_phrase = before.is_some_and(|b| b.is_determiner() || b.is_target());
            let before_noun =
                after.is_some_and(|a| matches!(a.mark, Mark::Kind { .. } | Mark::Part));
            let is_part = if item.mark != Mark::Word || common(&item.word.text) {
                before_noun && (in_phrase || item.mark != Mark::Word || self.has_pair(item, after))
            } else {
                let purpose = at > 1
                    && items[at - 2].is(CUES.purpose)
                    && items[..at].iter().any(Item::is_device);
                let elsewhere = at > 1
                    && items[at - 2].is(CUES.in_)
                    && !self.by_place.keys().any(|place| place.contains(&item.word.text));
                before_noun
                    || in_phrase && !purpose && !elsewhere
                    || after.is_some_and(|a| a.is(CUES.after_a_name))
                    || before.is_some_and(|b| b.is(CUES.on_off))
            };
            if is_part {
                items[at].mark = Mark::Part;
            }
        }
        items
    }

    /// Whether some name has these two words side by side.
    fn has_pair(&self, first: &Item, second: Option<&Item>) -> bool {
        let pair = format!("{} {}", first.word.text, second.map_or("", |item| &item.word.text));
        self.by_word[&first.word.text].iter().any(|id| self.about[*id].has(&pair))
    }

    fn longest_at(
        &self,
        words: &[Word],
        at: usize,
        common: &dyn Fn(&str) -> bool,
    ) -> Option<(Mark, usize)> {
        let (rest, mut key) = (&words[at..], String::new());
        let after_determiner = at > 0
            && (words[at - 1].is(CUES.determiners)
                || !words[at - 1].is_pause()
                    && !is_function_word(&words[at - 1].text)
                    && !common(&words[at - 1].text));
        let mut found = None;
        for (length, word) in
            (1..=MAX_NAME_WORDS).zip(rest).take_while(|(_, word)| !word.is_pause())
        {
            key += &word.text;
            let is_other = |kind: &KindName| {
                kind.not_in
                    .starting(rest)
                    .or(kind.verbs.starting(rest).filter(|_| !after_determiner))
                    .is_some()
            };
            if let Some(&(word, plural)) = self.kind_words.get(&key) {
                // "A shade darker" is an amount.
                let is_amount = at > 0
                    && words[at - 1].is(CUES.indefinite)
                    && rest.get(length).is_some_and(|next| next.is(CUES.comparatives));
                if is_amount || KINDS.called(word).any(is_other) {
                    continue;
                }
                found = Some((Mark::Kind { word, plural }, length));
            } else if let Some(&place) = self.by_place.get(&key) {
                let suffix = if self.places[place].level == Level::Floor {
                    CUES.floor_suffixes
                } else {
                    CUES.room_suffixes
                };
                let suffixed = rest.get(length).is_some_and(|word| word.is(suffix));
                found = Some((Mark::Place(place), length + usize::from(suffixed)));
            } else if let Some(ids) = self.by_name.get(&key).filter(|_| length > 1 || !common(&key))
            {
                found = Some((Mark::Name(ids.clone()), length));
            }
        }
        let owned = at > 0 && words[at - 1].is(CUES.before_a_building);
        let building = owned.then_some((Mark::House, &PHRASES.building));
        let phrases = [(Mark::Here, &PHRASES.here), (Mark::House, &PHRASES.house)]
            .into_iter()
            .chain(building);
        let phrases = phrases.filter_map(|(mark, list)| Some((mark, list.starting(rest)?)));
        phrases.chain(found).max_by_key(|option| option.1)
    }

    /// The one known word that a misspelt word is nearest to.
    pub fn respell<'a>(
        &'a self,
        word: &str,
        common: impl Iterator<Item = &'a String>,
    ) -> Option<&'a String> {
        let known = self.by_word.contains_key(word)
            || self.by_name.contains_key(word)
            || self.by_place.contains_key(word);
        if word.len() < 4
            || known
            || self.kind_words.contains_key(word)
            || !word.bytes().all(|b| b.is_ascii_lowercase())
        {
            return None;
        }
        let allowed = if word.len() >= 9 { 2 } else { 1 };
        let all = self
            .by_word
            .keys()
            .chain(self.kind_words.keys())
            .chain(self.by_place.keys())
            .chain(common);
        // A typo keeps the first letter; that also keeps "unlock" and "lock" apart.
        let near = all.filter(|k| {
            k.len().abs_diff(word.len()) <= allowed && k.bytes().next() == word.bytes().next()
        });
        // Of two words equally near, the one with the same letters is the likelier.
        let letters = |word: &str| word.bytes().map(u32::from).sum::<u32>();
        let scored = near.map(|known| {
            ((strsim::osa_distance(known, word), letters(known) != letters(word)), known)
        });
        let mut near: Vec<_> = scored.filter(|(distance, _)| distance.0 <= allowed).collect();
        near.sort();
        let &(distance, best) = near.first()?;
        // "ligts" may be "light" or "lights", but a tie between different words is no answer.
        near.iter().all(|other| other.0 > distance || other.1.starts_with(best)).then_some(best)
    }
}
