//! A token is one or more words with one meaning: a name, a quantity, or any other word.

use super::names::is_purpose;
use super::tagger::{Tag, Tagged};
use crate::home::Ids;
use crate::language::{CUES, Duration, LANGUAGE, Quantity, Word, extent, join};
use std::{ops::Range, sync::Arc};

/// What code has found a token to be.
#[derive(Clone, Debug, PartialEq)]
pub enum Entity {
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
    /// How many devices are meant, as in "all three spots".
    Count(usize),
    Quantity(Quantity),
}

#[derive(Clone, Debug)]
pub struct Token {
    pub entity: Entity,
    pub word: Word,
    /// None for a word that the tagger has not read.
    pub tagged: Option<Arc<Tagged>>,
    /// See `asides::mark`.
    pub is_aside: bool,
    /// A word of it is not the one that was heard, but sounds like it.
    pub is_misheard: bool,
    /// It is "up" for "down" or the like, for the sake of an awning.
    pub is_turned: bool,
}

impl AsRef<str> for Token {
    fn as_ref(&self) -> &str {
        &self.word.text
    }
}

impl Token {
    pub fn new(entity: Entity, words: &[Word]) -> Self {
        let word = Word { text: join(words), span: extent(words.iter()) };
        Self { entity, word, tagged: None, is_aside: false, is_misheard: false, is_turned: false }
    }

    /// For a word that the speaker left out.
    pub fn unspoken(word: Word) -> Self {
        Self::new(Entity::Word, &[word])
    }

    pub fn tag(&self) -> Tag {
        if self.is_aside {
            Tag::Aside
        } else {
            self.tagged.as_ref().map_or(Tag::Request, |it| it.tag)
        }
    }

    /// Whether it is one of these words, and no name.
    pub fn is(&self, list: &str) -> bool {
        self.entity == Entity::Word && self.word.is(list)
    }

    pub fn is_device(&self) -> bool {
        matches!(
            self.entity,
            Entity::Name(_) | Entity::Part | Entity::Kind { .. } | Entity::Pronoun(_)
        )
    }

    pub fn is_place(&self) -> bool {
        matches!(self.entity, Entity::Place(_) | Entity::Here | Entity::House)
    }

    pub fn is_target(&self) -> bool {
        self.is_device() || self.is_place()
    }

    /// Whether it tells what a device is for, as "coffee" does, and not what it is.
    pub fn is_purpose(&self) -> bool {
        matches!(self.entity, Entity::Kind { word, .. } if is_purpose(word))
    }

    pub fn is_quantity(&self) -> bool {
        matches!(self.entity, Entity::Quantity(_))
    }

    pub fn duration(&self) -> Option<Duration> {
        if let Entity::Quantity(Quantity::Duration(it)) = self.entity { Some(it) } else { None }
    }

    /// Whether it is the word "one", which need not be a number.
    pub fn is_one(&self) -> bool {
        self.is_quantity() && self.word.text == "1" && self.word.span.len() > 1 || self.is(CUES.one)
    }

    pub fn is_determiner(&self) -> bool {
        self.is(CUES.determiners)
    }

    pub fn overlaps(&self, spans: &[Range<usize>]) -> bool {
        spans.iter().any(|span| span.start < self.word.span.end && self.word.span.start < span.end)
    }
}

/// The stretch of text that holds the tokens.
pub fn span(tokens: &[Token]) -> Range<usize> {
    extent(tokens.iter().map(|token| &token.word))
}

/// Tokens for a catalogue that knows no devices.
pub fn plain_tokens(words: &[Word]) -> Vec<Token> {
    tokens_with(words, |_| None)
}

/// At each word, the longer of a quantity and what `find` gives.
pub fn tokens_with(words: &[Word], find: impl Fn(usize) -> Option<(Entity, usize)>) -> Vec<Token> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while at < words.len() {
        let quantity =
            LANGUAGE.quantity_at(&words[at..]).map(|(it, length)| (Entity::Quantity(it), length));
        let longest = quantity.into_iter().chain(find(at)).max_by_key(|option| option.1);
        let (entity, length) = longest.unwrap_or((Entity::Word, 1));
        tokens.push(Token::new(entity, &words[at..at + length]));
        at += length;
    }
    tokens
}
