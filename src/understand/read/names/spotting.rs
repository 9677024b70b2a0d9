//! Finds the words of a sentence that name devices and places.

use super::{HomeIndex, Level, kinds::KINDS, kinds::KindName};
use crate::language::text::is_function_word;
use crate::language::{CUES, PHRASES, Quantity, Word};
use crate::understand::learn::Recogniser;
use crate::understand::read::token::tokens_with;
use crate::understand::read::{Entity, Tag, Token};

const MAX_NAME_WORDS: usize = 12;

impl HomeIndex {
    /// A word of the `commands` that are known names no device by itself.
    pub fn spot(&self, words: &[Word], commands: &Recogniser) -> Vec<Token> {
        let is_frequent = &|word: &str| commands.frequent.contains(word);
        let mut tokens = tokens_with(words, |at| self.longest_at(words, at, is_frequent));
        for at in (0..tokens.len()).rev().chain(0..tokens.len()) {
            let token = &tokens[at];
            let is_telling =
                token.entity == Entity::Word && !commands.common.contains(token.as_ref());
            let is_paired = tokens[at.saturating_sub(1)..]
                .windows(2)
                .take(at.min(1) + 1)
                .any(|it| self.is_pair(it));
            if self.may_be_part(token)
                && !is_function_word(token.as_ref())
                && (is_telling || is_paired)
            {
                tokens[at].entity = Entity::Part;
            }
        }
        for at in 1..tokens.len() {
            let is_before_names = tokens.get(at + 1).is_some_and(Token::is_target);
            if let Entity::Quantity(Quantity::Number(count @ 2.0.., None)) = tokens[at].entity
                && tokens[at - 1].is(CUES.definite_or_all)
                && is_before_names
            {
                tokens[at].entity = Entity::Count(count as usize);
            }
        }
        tokens
    }

    /// The tagger has the last word on a part of a name: "colour" is one in "colour spot 2 off", and not in
    /// "change the colour". A whole name always counts.
    pub fn heed_tags(&self, tokens: &mut [Token]) {
        for at in (0..tokens.len()).rev() {
            let is_before_a_name = tokens.get(at + 1).is_some_and(Token::is_device);
            // "The can lights" has a name, and "the right one" has no number.
            let follows = |test: fn(&Token) -> bool| at > 0 && test(&tokens[at - 1]);
            let is_grammar = is_function_word(tokens[at].as_ref())
                && !(follows(Token::is_determiner) && is_before_a_name)
                || tokens[at].is_one() && !follows(Token::is_device);
            let token = &mut tokens[at];
            match token.tag() {
                Tag::Name | Tag::Place if self.may_be_part(token) && !is_grammar => {
                    token.entity = Entity::Part
                }
                Tag::Request | Tag::Value | Tag::Time | Tag::Condition | Tag::Correction
                    if token.entity == Entity::Part
                        && !is_before_a_name
                        && !token.as_ref().starts_with(char::is_numeric) =>
                {
                    token.entity = Entity::Word
                }
                Tag::Text if self.is_a_list(token) => token.tagged = None,
                _ => {}
            }
        }
    }

    fn is_a_list(&self, token: &Token) -> bool {
        matches!(&token.entity, Entity::Name(ids) if self.devices()[ids[0]].domain == "todo")
    }

    fn may_be_part(&self, token: &Token) -> bool {
        matches!(token.entity, Entity::Word | Entity::Quantity(Quantity::Number(_, None)))
            && !token.is(CUES.on_off)
            && !token.word.is_pause()
            && !self.with_word(token.as_ref()).is_empty()
    }

    /// Whether one of two tokens names a device, and some name has both side by side, as "socket 2".
    fn is_pair(&self, pair: &[Token]) -> bool {
        let both = format!("{} {}", pair[0].word.text, pair[1].word.text);
        let first = pair[0].word.text.split(' ').next().unwrap_or_default();
        pair.iter().any(Token::is_device)
            && self.with_word(first).iter().any(|id| self.about[*id].has(&both))
    }

    fn longest_at(
        &self,
        words: &[Word],
        at: usize,
        is_frequent: &dyn Fn(&str) -> bool,
    ) -> Option<(Entity, usize)> {
        let (rest, before, mut key) =
            (&words[at..], at.checked_sub(1).map(|at| &words[at]), String::new());
        let is_in_a_phrase = before.is_some_and(|it| {
            it.is(CUES.determiners)
                || !it.is_pause() && !is_function_word(&it.text) && !is_frequent(&it.text)
        });
        let is_other = |kind: &KindName| {
            kind.not_in
                .starting(rest)
                .or(kind.verbs.starting(rest).filter(|_| !is_in_a_phrase))
                .is_some()
        };
        let mut found = None;
        for (length, word) in (1..=MAX_NAME_WORDS).zip(rest).take_while(|(_, it)| !it.is_pause()) {
            key += &word.text;
            if let Some(&(word, plural)) = self.kind_words.get(&key) {
                // "A shade darker" is an amount.
                let is_amount = before.is_some_and(|it| it.is(CUES.indefinite))
                    && rest.get(length).is_some_and(|next| next.is(CUES.comparatives));
                if !is_amount && !KINDS.called(word).any(is_other) {
                    found = Some((Entity::Kind { word, plural }, length));
                }
            } else if let Some(&place) = self.by_place.get(&key) {
                let is_floor = self.places[place].level == Level::Floor;
                let suffixes = if is_floor { CUES.floor_suffixes } else { CUES.room_suffixes };
                let has_suffix = rest.get(length).is_some_and(|word| word.is(suffixes));
                found = Some((Entity::Place(place), length + usize::from(has_suffix)));
            } else if let Some(ids) =
                self.by_name.get(&key).filter(|_| length > 1 || !is_frequent(&key))
            {
                found = Some((Entity::Name(ids.clone()), length));
            }
        }
        let is_owned = before.is_some_and(|it| it.is(CUES.before_a_building));
        let building = is_owned.then_some((Entity::House, &PHRASES.building));
        let phrases = [(Entity::Here, &PHRASES.here), (Entity::House, &PHRASES.house)]
            .into_iter()
            .chain(building);
        let phrases = phrases.filter_map(|(entity, list)| Some((entity, list.starting(rest)?)));
        phrases.chain(found).max_by_key(|option| option.1)
    }
}
